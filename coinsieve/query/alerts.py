"""Stored alerts."""

import heapq
import time
from collections.abc import Iterable, Iterator

from coinsieve.alerts import Alert, Case, Finding, Verdict, alert_id, is_open
from coinsieve.errors import InputError
from coinsieve.query.names import NotFoundError
from coinsieve.state.decisions.analysts import Judge
from coinsieve.state.keys import Key
from coinsieve.state.store import Store
from coinsieve.tags import SEVERITIES

LONGEST_NOTE = 1000
LONGEST_NAME = 100


def alerts(
    store: Store,
    severity: str = "low",
    status: str | None = None,
    start: int | None = None,
    oldest_first: bool = False,
    case: str | None = None,
) -> Iterator[Alert]:
    """Alerts of at least this severity as they stand now, in the order of their latest change.

    `start` is the sequence number at which to begin.
    """
    members = None if case is None else set(_ids_in(store, case))
    logs = [_log(store, each, start, oldest_first) for each in SEVERITIES[SEVERITIES.index(severity) :]]
    for _, name, its_status in heapq.merge(*logs, reverse=not oldest_first):
        if status in (None, its_status) and (members is None or name in members):
            yield alert_named(store, name)


def _log(
    store: Store, severity: str, start: int | None, oldest_first: bool
) -> Iterator[tuple[bytes, str, str]]:
    """The sequence number, id and status of each alert of one severity."""
    prefix, first = Key.ALERT_LOG(severity), None if start is None else Key.ALERT_LOG(severity, start)
    for key, entry in store.scan(prefix, tuple[str, str], first, backwards=not oldest_first):
        yield key.removeprefix(prefix), *entry


def alerts_on(store: Store, txid: str) -> list[Alert]:
    return [alert for _, alert in store.scan(Key.ALERT(alert_id(txid, "")), Alert)]


def alert_named(store: Store, name: str) -> Alert:
    """By its id, or by the txid of a transaction that has no other."""
    name = name.strip().lower()
    if alert := store.get(Key.ALERT(name), Alert):
        return alert
    found = [alert for alert in alerts_on(store, name) if alert.txid == name]
    if len(found) > 1:
        names = ", ".join(alert.id for alert in found[:10])
        raise InputError(f"That transaction has {len(found):,} alerts. Name one of them: {names}.")
    if not found:
        raise NotFoundError(f"There is no alert {name[:80]!r}. `coinsieve alerts` shows their ids.")
    return found[0]


def verdicts_on(store: Store, name: str) -> list[Verdict]:
    """Every verdict ever given on an alert, oldest first."""
    return [verdict for _, verdict in store.scan(Key.VERDICT(name, "/"), Verdict)]


def cases(store: Store, offset: int = 0, limit: int = 100, only_open: bool = False) -> list[Case]:
    """The most recently changed first."""
    found = (case for _, case in store.scan(Key.CASE(), Case) if not only_open or any(case.open.values()))
    return heapq.nlargest(offset + limit, found, key=lambda case: case.sequence)[offset:]


def alerts_in(store: Store, case: str) -> Iterator[Alert]:
    """The alerts of a case, in the order of their ids."""
    return (alert_named(store, name) for name in _ids_in(store, case))


def _ids_in(store: Store, case: str) -> Iterator[str]:
    name = case.strip().lower()
    if store.get(Key.CASE(name), Case) is None:
        raise NotFoundError(f"There is no case {name[:80]!r}. `coinsieve alerts cases` shows their ids.")
    prefix = Key.CASE_ALERTS(name)
    return (key[len(prefix) :].decode() for key, _ in store.scan(prefix, bool))


def judgement(store: Store, names: Iterable[str], finding: Finding, analyst: str, note: str = "") -> Judge:
    """A checked verdict on alerts. A case's id stands for its open alerts."""
    if not 0 < len(analyst.strip()) <= LONGEST_NAME:
        raise InputError(f"A verdict needs the analyst's name, of at most {LONGEST_NAME} characters.")
    check_note(note)
    ids = []
    for name in names:
        if name.strip().lower().startswith("case-"):
            ids += [alert.id for alert in alerts_in(store, name) if is_open(alert)]
        else:
            ids.append(alert_named(store, name).id)
    return Judge(list(dict.fromkeys(ids)), Verdict(finding, analyst.strip(), int(time.time()), note))


def check_note(note: str) -> None:
    if len(note) > LONGEST_NOTE:
        raise InputError(f"A note may have at most {LONGEST_NOTE:,} characters.")


def is_rescreening(store: Store) -> bool:
    """Whether some of the past has yet to be checked against the latest tags."""
    return any(store.get(key(), object) is not None for key in (Key.RESCREENING, Key.RETRACTING))
