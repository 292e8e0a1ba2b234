"""The network of a command that may be the first to write to a store."""

from pathlib import Path

import click

from coinsieve.chain.address import NETWORKS
from coinsieve.errors import InputError
from coinsieve.settings import Settings
from coinsieve.state import database
from coinsieve.state.store import Store

network_option = click.option(
    "--network",
    type=click.Choice(list(NETWORKS), False),
    help="Where neither the source nor the store says.  [default: mainnet]",
)


def source_network(said: str | None, asked: str | None) -> str | None:
    """What a source says of itself, or else what the user says of it."""
    if said and asked and said != asked:
        raise InputError(f"--network is {asked}, but the source is {said}. Leave the option out.")
    return said or asked


def network_of(settings: Settings, asked: str | None) -> str:
    folder = Path(settings.data)
    if not database.exists(folder):
        return asked or "mainnet"
    with Store.open(folder) as store:
        if asked not in (None, store.meta.network):
            raise InputError(f"--network is {asked}, but {folder} holds {store.meta.network}.")
        return store.meta.network
