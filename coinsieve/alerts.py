"""Alerts, and the evidence that they are raised on. An alert is a lead, never a finding of guilt."""

import hashlib
from typing import Literal

import msgspec

from coinsieve.tags import Tag

Status = Literal["unconfirmed", "confirmed", "replaced", "dropped", "reorged", "retracted"]
Basis = Literal["tagged", "co-spent", "inferred"]
BASES: tuple[Basis, ...] = ("tagged", "co-spent", "inferred")
Finding = Literal["confirmed", "dismissed"]


class Coverage(msgspec.Struct, frozen=True):
    """The heights that an answer rests on. Nothing is known of any others."""

    first: int | None
    last: int | None
    missing_blocks: int = 0


class Exposure(msgspec.Struct, frozen=True):
    """Value that a transaction receives from, or sends to, one category of risk."""

    risk: str
    direction: Literal["received", "sent"]
    satoshis: int
    share: float
    hops: int
    """The transactions in between: 0 is direct."""
    path: list[str]
    """Their txids, from the source onwards."""
    address: str
    """The risky address that contributes most."""
    label: str
    basis: Basis
    """Whether that address is tagged itself, spent together with a tagged one, or only in its cluster."""
    tags: list[Tag]
    """What the sources say of it or, with no address, of its owner."""
    several_addresses: bool = False
    """A direct amount is not all that one address's."""
    perhaps_service: bool = False
    """That address is co-spent, in a wallet that is large for its owner's tags. The owner may be a customer."""


class Reason(msgspec.Struct, frozen=True):
    text: str
    severity: str
    exposure: Exposure | None = None
    kind: str = "exposure"
    """Or the name of a pattern, "deposit", "withdrawal", "watchlist", "model", "coinjoin", "batch" or "coverage".
    A screened address may also have "tag" or "wallet"."""
    withdrawn: bool = False
    """Its tag has since been removed."""


class Money(msgspec.Struct, frozen=True):
    amount: float
    currency: str

    def __str__(self) -> str:
        return f"{self.amount:,.2f} {self.currency}"


class Verdict(msgspec.Struct, frozen=True):
    """What an analyst made of an alert."""

    finding: Finding
    analyst: str
    time: int
    note: str = ""


class Alert(msgspec.Struct, frozen=True):
    id: str
    rule: str
    txid: str
    severity: str
    reasons: list[Reason]
    score: float
    coverage: Coverage
    untraced_share: float
    """Of the transaction's value: what came from outside the covered heights, a CoinJoin or a likely service."""
    time: int
    """When it was raised, by the block's clock."""
    status: Status = "unconfirmed"
    height: int | None = None
    block_hash: str | None = None
    revision: int = 0
    """Rises with each change."""
    sequence: int = 0
    """The place of its latest change in the log of all alerts' changes."""
    case: str = ""
    """Shared by the alerts that have one subject."""
    subject: str = ""
    """Whom it is about: a risky party, a customer, or an entry of the watchlist."""
    satoshis: int = 0
    """The amount in question."""
    worth: Money | None = None
    """That amount on the day, if a price is known."""
    customer: str | None = None
    """For a deposit or a withdrawal: the reference that the own address was registered with."""
    rescreened: bool = False
    """Raised after the fact, by a new tag or own address."""
    verdict: Verdict | None = None
    """The latest."""
    earlier: list[Reason] = []
    """Reasons as they were raised, whose place stronger or newer ones have since taken."""


class Case(msgspec.Struct):
    """The alerts that have one subject."""

    id: str
    subject: str
    open: dict[str, int]
    """By severity, how many still stand and have no verdict."""
    alerts: int = 0
    sequence: int = 0
    """That of the latest change to any of them."""


def is_open(alert: Alert) -> bool:
    return alert.verdict is None and alert.status in ("unconfirmed", "confirmed", "reorged")


def alert_id(txid: str, rule: str) -> str:
    return f"{txid[:24]}-{rule}"


def case_id(party: str) -> str:
    return "case-" + hashlib.blake2b(party.encode(), digest_size=8).hexdigest()


def format_btc(satoshis: int) -> str:
    whole, fraction = divmod(abs(satoshis), 10**8)
    return f"{'-' * (satoshis < 0)}{whole:,}.{fraction:08}".rstrip("0").rstrip(".") + " BTC"
