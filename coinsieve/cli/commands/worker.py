from contextlib import ExitStack, suppress
from pathlib import Path

import click

from coinsieve.cli.options import brokers_option, with_settings
from coinsieve.errors import InputError
from coinsieve.settings import Settings

USUAL_ROLES = ("heuristics", "writer", "linker", "notifier")


@click.command("worker")
@click.argument("roles", metavar="[ROLE]...", nargs=-1, type=click.Choice([*USUAL_ROLES, "replica"], False))
@brokers_option
@with_settings
def command(settings: Settings, roles: tuple[str, ...], brokers: str | None) -> None:
    """Work on what `listen` sends, as heuristics, writer, linker and notifier, or in the roles named.

    A replica builds a second store for queries, and publishes no events.
    """
    from coinsieve.cli.companions import showing
    from coinsieve.cli.job import print_alerts, stop_signal
    from coinsieve.state.writable import WritableStore
    from coinsieve.streams.kafka.access import with_brokers
    from coinsieve.streams.kafka.cluster import Cluster, StoppedError
    from coinsieve.streams.kafka.crew import crew, stateless_roles
    from coinsieve.streams.kafka.leader import lead
    from coinsieve.streams.kafka.positions import await_network
    from coinsieve.streams.kafka.replica import Replica
    from coinsieve.streams.metrics.server import exposing
    from coinsieve.streams.writer import Writer

    roles, settings = roles or USUAL_ROLES, with_brokers(settings, brokers)
    if {"writer", "replica"} <= set(roles):
        raise InputError(
            "A writer and a replica each need a store. Start them apart, with two --data folders."
        )
    with stop_signal() as stop, exposing(settings.metrics), suppress(StoppedError):
        cluster = Cluster(settings.kafka, stop.is_set)
        cluster.prepare()
        with crew(cluster, stateless_roles(cluster, settings, roles)), ExitStack() as stack:
            while not {"writer", "replica"} & set(roles):
                cluster.pause(0.1)
            folder = Path(settings.data)
            store = stack.enter_context(WritableStore.create(folder, await_network(cluster), settings))
            follower = (
                stack.enter_context(lead(cluster, store, settings, print_alerts))
                if "writer" in roles
                else Replica(cluster, Writer(store, settings, allow_gaps=True, topics=()))
            )
            with showing(settings, follower.writer):
                follower.run()
