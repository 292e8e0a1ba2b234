from pathlib import Path

import click

from coinsieve.cli.network import network_option
from coinsieve.cli.options import as_json, brokers_option, source_heights, with_settings
from coinsieve.errors import InputError
from coinsieve.settings import Settings
from coinsieve.state import database


@click.command("run")
@click.argument("source")
@click.option("--tags", multiple=True, metavar="PATH", help="Tags to import first. May be repeated.")
@network_option
@source_heights
@click.option(
    "--decisions",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="An older store, whose tags, verdicts, corrections and watchlists a new one takes over.",
)
@brokers_option
@as_json
@with_settings
def command(
    settings: Settings,
    source: str,
    tags: tuple[str, ...],
    network: str | None,
    start: int | None,
    allow_gaps: bool,
    decisions: Path | None,
    brokers: str | None,
    as_json: bool,
) -> None:
    """Cluster, score and screen the blocks of SOURCE, going on from where the store stands.

    SOURCE is a node's URL, which is followed until Ctrl-C; Bitcoin Core's data folder; other files of blocks;
    or "simulator:", an endless simulated economy. With --kafka, it publishes the topics too.
    """
    from coinsieve.cli.job import Job
    from coinsieve.cli.sources import open_source
    from coinsieve.streams.kafka.access import with_brokers

    if decisions and not database.exists(decisions):
        raise InputError(f"--decisions {decisions} holds no store. Name the older store's folder.")
    with open_source(source, settings) as opened:
        Job(with_brokers(settings, brokers), opened, start, allow_gaps, as_json).run(network, tags, decisions)
