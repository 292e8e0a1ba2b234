"""Alerts as an analyst works through them: a filtered inbox, and the changes since a sequence number."""

import itertools
from typing import Literal, get_args

import msgspec

from coinsieve.alerts import Alert, Case, Coverage, Verdict, is_open
from coinsieve.errors import InputError
from coinsieve.processors.evidence import coverage
from coinsieve.query.alerts import alert_named, alerts, alerts_in, cases, verdicts_on
from coinsieve.query.pages import Page, page_of
from coinsieve.state.keys import Key
from coinsieve.state.store import Store
from coinsieve.tags import SEVERITIES

Review = Literal["any", "open", "confirmed", "dismissed"]

MOST_READ = 20_000
"""For one page. A filter that little matches then gives a short page with a `next`, instead of a long wait."""


class Filter(msgspec.Struct, frozen=True):
    severity: str = "low"
    """The least."""
    status: str | None = None
    review: Review = "any"
    """An open alert still stands, and has no verdict."""
    text: str = ""
    """Words that must all be in its reasons, rule, subject, customer or txid."""

    def __post_init__(self) -> None:
        for given, choices in ((self.severity, SEVERITIES), (self.review, get_args(Review))):
            if given not in choices:
                raise InputError(f"Cannot filter alerts by {given!r}. Choose from {', '.join(choices)}.")

    def admits(self, alert: Alert) -> bool:
        """By review and text. The store's index sees to severity and status."""
        review = alert.verdict.finding if alert.verdict else "open" if is_open(alert) else ""
        if self.review not in ("any", review):
            return False
        said = [alert.txid, alert.rule, alert.subject, alert.customer or "", *(r.text for r in alert.reasons)]
        return not self.text or all(
            word in " ".join(said).casefold() for word in self.text.casefold().split()
        )


class Changes(msgspec.Struct, frozen=True):
    alerts: list[Alert]
    last: int
    """The sequence number after which to go on."""
    coverage: Coverage


def inbox(store: Store, wanted: Filter, start: int | None = None, limit: int = 50) -> Page[Alert]:
    """The latest changed first. `start` and `next` are sequence numbers, so new alerts shift no page."""
    found: list[Alert] = []
    for read, each in enumerate(alerts(store, wanted.severity, wanted.status, start)):
        is_wanted = wanted.admits(each)
        if read == MOST_READ or (is_wanted and len(found) == limit):
            return Page(found, each.sequence, coverage(store))
        if is_wanted:
            found.append(each)
    return Page(found, None, coverage(store))


def changes(store: Store, after: int | None, limit: int = 200) -> Changes:
    """Each alert that changed after a sequence number, once and as it stands now. None starts from now."""
    newest = store.get(Key.COUNTER("alerts"), int) or 0
    after = newest if after is None else after
    after = 0 if after > newest else after  # the number is from a store that has since been rebuilt
    found = list(itertools.islice(alerts(store, start=after + 1, oldest_first=True), limit))
    return Changes(found, found[-1].sequence if found else after, coverage(store))


def verdict_page(store: Store, alert: str, offset: int, limit: int) -> Page[Verdict]:
    return page_of(store, verdicts_on(store, alert_named(store, alert).id), offset, limit)


def case_page(store: Store, only_open: bool, offset: int, limit: int) -> Page[Case]:
    return page_of(store, cases(store, 0, offset + limit + 1, only_open), offset, limit)


def case_alerts(store: Store, case: str, offset: int, limit: int) -> Page[Alert]:
    return page_of(store, alerts_in(store, case), offset, limit)
