"""The options that commands share."""

import functools
import getpass
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from coinsieve.settings import Settings, load_settings
from coinsieve.state.store import Store

Command = Callable[..., None]

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
brokers_option = click.option(
    "--kafka", "brokers", metavar="BROKERS", help="Kafka's brokers: HOST:PORT, separated by commas."
)
COUNT = click.IntRange(min=0, max=1 << 40)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


signed = click.option("--analyst", default=_login, help="Who decides.  [default: your login]")


def paged(limit: int) -> Callable[[Command], Command]:
    first = click.option("--limit", type=COUNT, default=limit, show_default=True, help="Rows to show.")
    second = click.option("--offset", type=COUNT, default=0, help="Rows to skip.")
    return lambda command: first(second(command))


def source_heights(command: Command) -> Command:
    """Add --from, as `start`, and --allow-gaps."""
    start = click.option("--from", "start", type=COUNT, metavar="HEIGHT", help="Where a new store starts.")
    return start(click.option("--allow-gaps", is_flag=True, help="Accept blocks that skip heights.")(command))


def with_settings(command: Command) -> Command:
    """Add --data and --config, and pass the command its `settings`."""

    @click.option("--data", metavar="DIR", help="The store's folder.  [default: coinsieve-data]")
    @click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="COINSIEVE_CONFIG",
        help="The TOML file of settings.  [default: coinsieve.toml]",
    )
    @functools.wraps(command)
    def wrapper(data: str | None, config: Path | None, **arguments: Any) -> None:
        settings = load_settings(config)
        command(settings=msgspec.structs.replace(settings, data=data or settings.data), **arguments)

    return wrapper


def with_store(command: Command) -> Command:
    """Add --data and --config, and pass the command a `store` that is open for reading."""

    @with_settings
    @functools.wraps(command)
    def wrapper(settings: Settings, **arguments: Any) -> None:
        with Store.open(Path(settings.data)) as store:
            command(store=store, **arguments)

    return wrapper
