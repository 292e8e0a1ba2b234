"""Printing for people."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import click
import msgspec

from coinsieve.alerts import Alert
from coinsieve.tags import Tag
from coinsieve.wording import heights, percent

Result = TypeVar("Result")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """A label must not move the cursor, start a line of its own or turn the text around."""
    return _CONTROLS.sub(" ", text)


def show(result: Result, as_json: bool, lines: Callable[[Result], Iterable[str]]) -> None:
    """Print a result as JSON, or as the lines that a function makes of it."""
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(result)))
    else:
        click.echo("\n".join(plain(line).rstrip() for line in lines(result)))


def field(name: str, value: object) -> str:
    return f"{name:<19}{value:,}" if type(value) is int else f"{name:<19}{value}"


def date(seconds: int) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%d %H:%M UTC")


def tag_text(tag: Tag) -> str:
    category = "_".join(tag.category.casefold().split())
    details = [tag.category, *(risk for risk in tag.risks if risk != category), tag.source, tag.date]
    details.append(tag.listed and f"listed {tag.listed}")
    return f'"{tag.label}" ({", ".join(filter(None, details))})'


def alert_lines(alert: Alert) -> Iterator[str]:
    where = "" if alert.height is None else f" in block {alert.height}"
    worth = f"  {alert.worth}" if alert.worth else ""
    verdict = f"  ({alert.verdict.finding} by {alert.verdict.analyst})" if alert.verdict else ""
    yield f"{alert.severity.upper():<9}{alert.txid}  {alert.status}{where}{worth}{verdict}"
    yield from (f"         {'Withdrawn: ' * reason.withdrawn}{reason.text}" for reason in alert.reasons)
    untraced = f"{percent(alert.untraced_share)} of the value untraced"
    yield f"         Alert {alert.id}; {heights(alert.coverage)}; {untraced}."
