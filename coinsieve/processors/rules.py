"""The rules that turn evidence into reasons for an alert. No numba here."""

import datetime
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from coinsieve.alerts import Exposure, Reason, format_btc
from coinsieve.processors.evidence import Evidence, Row, describe
from coinsieve.state.layout import INFERRED
from coinsieve.tags import SEVERITIES, Tag

MEDIUM, HIGH = SEVERITIES.index("medium"), SEVERITIES.index("high")


class Party(NamedTuple):
    """The subject of a case."""

    key: str
    name: str


class Lead(NamedTuple):
    """What a rule has found, before it is an alert."""

    tx: int
    rule: str
    slot: str
    """Tells it from the transaction's other alerts."""
    reasons: list[Reason]
    party: Party
    satoshis: int
    customer: str | None = None


def strongest(rows: Sequence[Row]) -> list[tuple[Row, int]]:
    """One row for each direction and risk, and one for a source of several risks, so that nothing is said twice.

    With each comes the further amount that is tied directly to the same risk by inference alone.
    """
    if len(rows) < 2:
        return [(row, 0) for row in rows]
    best: dict[tuple[int, int], tuple[Row, int]] = {}
    for row in sorted(rows, key=lambda row: (row.risk, row.basis == INFERRED, row.hops)):
        chosen, _ = best.setdefault((row.sent, row.risk), (row, 0))
        if chosen is not row and not chosen.hops and not row.hops:
            best[row.sent, row.risk] = chosen, row.amount
    distinct: dict[tuple[int, int, int, int], tuple[Row, int]] = {}
    for row, further in best.values():
        distinct.setdefault((row.sent, row.source, row.hops, row.amount), (row, further))
    return list(distinct.values())


def exposure_reasons(evidence: Evidence, rows: Sequence[Row]) -> list[Reason]:
    """The reasons that the exposures of one transaction give.

    An inferred tie to a party that is named on firmer grounds adds nothing: it is often a guess from this very
    transaction.
    """
    found = [(evidence.exposure(row), further) for row, further in strongest(rows)]
    firm = {exposure.label for exposure, _ in found if exposure.basis != "inferred"}
    reasons = []
    for exposure, further in found:
        if exposure.basis == "inferred" and exposure.label in firm:
            continue
        more = f" A further {format_btc(further)} is tied to that risk by inference alone." if further else ""
        reasons.append(Reason(describe(exposure) + more, severity_of(exposure), exposure))
    return reasons


def severity_of(exposure: Exposure, in_pattern: bool = False) -> str:
    """That of the source's tags, a step lower for distance and for doubt, and at most medium on a weak tie."""
    steps = (exposure.hops > 0 and not in_pattern) + exposure.perhaps_service
    level = max(0, gravity(exposure.tags) - steps)
    is_weak = exposure.basis == "inferred" or exposure.perhaps_service
    return SEVERITIES[min(level, MEDIUM) if is_weak else level]


def gravity(tags: list[Tag]) -> int:
    return max([SEVERITIES.index(tag.severity or "high") for tag in tags], default=0)


def as_of(reason: Reason, time: int) -> Reason:
    """A payment from before its party was listed broke no sanction, if the list gives the day."""
    if not reason.exposure or reason.exposure.risk != "sanctions":
        return reason
    listed = min((tag.listed for tag in reason.exposure.tags if tag.listed), default="")
    if datetime.datetime.fromtimestamp(time, datetime.UTC).date().isoformat() >= listed:
        return reason
    severity = SEVERITIES[min(HIGH, SEVERITIES.index(reason.severity))]
    return replace(reason, text=f"{reason.text} This was before its listing on {listed}.", severity=severity)


def gravest_first(reasons: Iterable[Reason]) -> list[Reason]:
    return sorted(reasons, key=lambda reason: -SEVERITIES.index(reason.severity))


def party_of(tag: Tag) -> Party:
    """A label that names no owner, such as "Sextortion spam", does not join cases either."""
    if tag.owner:
        return Party(f"owner {tag.owner}", tag.label)
    return Party(f"address {tag.address}", f"{tag.label} ({tag.address})")


def has_no_floor(reason: Reason) -> bool:
    exposure = reason.exposure
    return bool(exposure and exposure.risk == "sanctions" and not exposure.hops)
