import sys

import click

from coinsieve.cli.options import as_json, brokers_option, with_settings
from coinsieve.cli.terminal import show
from coinsieve.settings import Settings


@click.command("doctor")
@click.argument("node", required=False)
@brokers_option
@as_json
@with_settings
def command(settings: Settings, node: str | None, brokers: str | None, as_json: bool) -> None:
    """Check the node at the URL NODE, its ZMQ, the brokers, the LLM and the disk, and say what to mend.

    Exits 1 if anything would stop a run. It changes nothing, and asks only what you have named.
    """
    from coinsieve.cli.checkup import check_all, finding_lines
    from coinsieve.streams.kafka.access import with_brokers

    findings = check_all(with_brokers(settings, brokers), node)
    show([finding._asdict() for finding in findings], as_json, lambda _: finding_lines(findings))
    sys.exit(any(finding.level == "error" for finding in findings))
