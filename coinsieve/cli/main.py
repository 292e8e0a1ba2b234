"""The `coinsieve` command. Each subcommand's module is imported only when it runs, so look-ups start fast."""

import gc
import importlib
import io
import logging
import pkgutil
import sys
from typing import cast

import click

from coinsieve.cli import commands
from coinsieve.cli.terminal import plain
from coinsieve.errors import CoinsieveError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        gc.set_threshold(50_000)  # imports and compilation make millions of objects that are no garbage
        command: click.Command = importlib.import_module(f"{commands.__name__}.{name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(
                f"Put {error.option_name} after the command's name, as in `coinsieve status --data DIR`."
            )

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CoinsieveError as error:
            click.echo(f"coinsieve: {plain(str(error))}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="coinsieve")
def main() -> None:
    """Follow Bitcoin, group addresses into entities, and raise explained alerts."""
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # in any locale, as our files are
    logging.basicConfig(stream=sys.stderr, format="%(message)s")
    logging.getLogger("coinsieve").setLevel(logging.INFO)
