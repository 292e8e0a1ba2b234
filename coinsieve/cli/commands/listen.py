from contextlib import suppress

import click

from coinsieve.cli.network import network_option, source_network
from coinsieve.cli.options import brokers_option, source_heights, with_settings
from coinsieve.settings import Settings


@click.command("listen")
@click.argument("source")
@brokers_option
@network_option
@source_heights
@with_settings
def command(
    settings: Settings,
    source: str,
    brokers: str | None,
    network: str | None,
    start: int | None,
    allow_gaps: bool,
) -> None:
    """Send the blocks and mempool of SOURCE to Kafka, for `worker` to take."""
    from coinsieve.cli.job import stop_signal
    from coinsieve.cli.sources import open_source, own_tags
    from coinsieve.streams.kafka.access import with_brokers
    from coinsieve.streams.kafka.cluster import Cluster, StoppedError
    from coinsieve.streams.kafka.listener import Listener, announce, send_tags
    from coinsieve.streams.kafka.positions import Following, latest
    from coinsieve.streams.metrics.server import exposing

    with (
        exposing(settings.metrics),
        open_source(source, settings) as opened,
        stop_signal() as stop,
        suppress(StoppedError),
    ):
        network = source_network(opened.network, network)
        cluster = Cluster(with_brokers(settings, brokers).kafka, stop.is_set)
        cluster.prepare()
        announce(cluster, network or latest(cluster, Following).network or "mainnet")
        send_tags(cluster, own_tags(opened))
        listener = Listener(cluster, opened, start, allow_gaps)
        listener.run()
        click.echo(f"Sent {listener.blocks:,} blocks to {cluster.name('blocks')}.")
