"""The life of an alert: it keeps its id and its evidence, while its status follows the transaction."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from coinsieve.alerts import Alert, Case, Reason, Status, is_open
from coinsieve.chain.wire import hash_from_hex, hash_to_hex
from coinsieve.state.keys import Key
from coinsieve.state.layout import TXS
from coinsieve.state.writable import WritableStore
from coinsieve.tags import SEVERITIES


class AlertBook:
    def __init__(self, store: WritableStore) -> None:
        self._store = store
        self._changes: list[Alert] = []
        self._unsettled = {key[1:].decode(): txid for key, txid in store.scan(Key.UNSETTLED(), str)}

    def take_changes(self) -> list[Alert]:
        """Each alert as it stood after each change since the last call."""
        changes, self._changes = self._changes, []
        return changes

    def get(self, alert_id: str) -> Alert | None:
        return self._store.get(Key.ALERT(alert_id), Alert)

    def unconfirmed(self) -> set[bytes]:
        """The txids of the alerts that still wait for their transaction's fate."""
        return {hash_from_hex(txid) for txid in self._unsettled.values()}

    def enter(self, found: list[Alert]) -> None:
        """Raise alerts, or bring up to date those that exist."""
        if not found:
            return
        raised = 0
        with self._writing() as write:
            for alert in found:
                known = self.get(alert.id)
                raised += known is None
                if (new := _merged(known, alert) if known else alert) != known:
                    write(known, new)
        self._store.next_numbers("raised", raised)

    def confirm(self) -> None:
        """After a block: settle the waiting alerts whose transaction is now in the chain."""
        if not self._unsettled:
            return
        waiting = list(self._unsettled.items())
        txids = np.frombuffer(b"".join(hash_from_hex(txid) for _, txid in waiting), np.uint8).reshape(-1, 32)
        for (alert_id, _), tx_id in zip(waiting, self._store.find_txs(txids).tolist(), strict=True):
            if tx_id and (alert := self.get(alert_id)):
                height = int(self._store.record(TXS, tx_id)["height"])
                block_hash = hash_to_hex(self._store.hash_at(height) or b"")
                self.write(replace(alert, status="confirmed", height=height, block_hash=block_hash))

    def disconnect(self, height: int) -> None:
        """A reorg takes away the block at this height."""
        for key, _ in list(self._store.scan(Key.BLOCK_ALERTS(height), bool)):
            alert = self.get(key[7:].decode())
            if alert and alert.status == "confirmed":
                self.write(replace(alert, status="reorged", height=None, block_hash=None))

    def remove(self, txid: bytes, status: Status) -> None:
        """A transaction left the mempool without being mined."""
        text = hash_to_hex(txid)
        for alert_id in [alert_id for alert_id, waiting in self._unsettled.items() if waiting == text]:
            if (alert := self.get(alert_id)) and alert.status != status:
                self.write(replace(alert, status=status))

    def revise(self, revised: Callable[[Alert], Alert], start: bytes, most: int) -> tuple[set[str], bytes]:
        """Put standing alerts through a revision, from the key `start` on.

        Returns the txids of those that it changed, and the key to go on from, which is empty after the last.
        """
        txids, stored = set(), self._store.scan(Key.ALERT(), Alert, start)
        with self._writing() as write:
            for _, alert in itertools.islice(stored, most):
                if alert.status != "retracted" and (new := revised(alert)) is not alert:
                    write(alert, new)
                    txids.add(alert.txid)
        return txids, next((key for key, _ in stored), b"")

    def write(self, alert: Alert) -> None:
        """Store a change, and log it."""
        with self._writing() as write:
            write(self.get(alert.id), alert)

    @contextmanager
    def _writing(self) -> Iterator[Callable[[Alert | None, Alert], None]]:
        """Takes alerts as they were and as they now are. The counter and each case are stored once, at the end."""
        store, cases = self._store, _Cases(self._store)
        numbers = itertools.count(first := store.next_numbers("alerts", 0))

        def write(known: Alert | None, alert: Alert) -> None:
            alert = replace(alert, revision=alert.revision + 1, sequence=next(numbers))
            store.put(Key.ALERT(alert.id), alert)
            self._index(known, alert)
            cases.file(known, alert)
            self._changes.append(alert)

        yield write
        store.next_numbers("alerts", next(numbers) - first)
        cases.save()

    def _index(self, known: Alert | None, alert: Alert) -> None:
        store, old_height = self._store, known.height if known else None
        if known:
            store.delete(Key.ALERT_LOG(known.severity, known.sequence))
        store.put(Key.ALERT_LOG(alert.severity, alert.sequence), (alert.id, alert.status))
        if old_height is not None and old_height != alert.height:
            store.delete(Key.BLOCK_ALERTS(old_height, alert.id))
        if alert.height is not None and alert.height != old_height:
            store.put(Key.BLOCK_ALERTS(alert.height, alert.id), True)
        if alert.status in ("unconfirmed", "reorged"):
            self._unsettled[alert.id] = alert.txid
            store.put(Key.UNSETTLED(alert.id), alert.txid)
        elif self._unsettled.pop(alert.id, None):
            store.delete(Key.UNSETTLED(alert.id))


class _Cases:
    """The cases that some changes touch."""

    def __init__(self, store: WritableStore) -> None:
        self._store = store
        self._touched: dict[str, Case | None] = {}

    def file(self, known: Alert | None, alert: Alert) -> None:
        moves = not known or known.case != alert.case
        if known and known.case:
            self._count(known, -1)
            if moves:
                self._store.delete(Key.CASE_ALERTS(known.case, known.id))
        if alert.case:
            self._count(alert, 1)
            if moves:
                self._store.put(Key.CASE_ALERTS(alert.case, alert.id), True)

    def save(self) -> None:
        for name, case in self._touched.items():
            self._store.put(Key.CASE(name), case) if case else self._store.delete(Key.CASE(name))

    def _count(self, alert: Alert, step: int) -> None:
        """Count an alert into its case, or out of it."""
        name = alert.case
        case = self._touched[name] if name in self._touched else self._store.get(Key.CASE(name), Case)
        case = case or Case(name, alert.subject, dict.fromkeys(SEVERITIES, 0))
        case.alerts += step
        case.open[alert.severity] += step * is_open(alert)
        case.sequence = max(case.sequence, alert.sequence)
        self._touched[name] = case if case.alerts else None


def _merged(known: Alert, found: Alert) -> Alert:
    """An alert keeps its evidence, and takes on only reasons that are new or stronger. Its amount and
    case are those of the reason that leads.

    A dismissal does not cover what is graver than the analyst saw, so that opens the alert again.
    """
    if known.status == "retracted":
        new = replace(found, revision=known.revision, earlier=known.earlier + known.reasons)
    else:
        new = replace(known, status=found.status, height=found.height, block_hash=found.block_hash)
        standing = {_topic(reason): _strength(reason) for reason in known.reasons if not reason.withdrawn}
        added = [each for each in found.reasons if _strength(each) > standing.get(_topic(each), (-1,))]
        if added:
            topics = set(map(_topic, added))
            reasons = [reason for reason in known.reasons if _topic(reason) not in topics] + added
            reasons.sort(key=lambda each: (each.kind not in ("deposit", "withdrawal"), -_strength(each)[0]))
            new = replace(
                new,
                rule=found.rule if known.rule == "exposure" else known.rule,
                severity=max(found.severity, known.severity, key=SEVERITIES.index),
                reasons=reasons,
                earlier=known.earlier + [reason for reason in known.reasons if _topic(reason) in topics],
            )
        headline = next((reason for reason in new.reasons if reason.exposure), None)
        if headline and (headline.withdrawn or headline in added):
            new = replace(
                new, satoshis=found.satoshis, worth=found.worth, case=found.case, subject=found.subject
            )
    is_graver = SEVERITIES.index(new.severity) > SEVERITIES.index(known.severity)
    is_reopened = is_graver and known.verdict and known.verdict.finding == "dismissed"
    return replace(new, verdict=None if is_reopened else known.verdict)


def _topic(reason: Reason) -> tuple[str, ...]:
    if reason.exposure and reason.kind == "exposure":
        return reason.exposure.risk, reason.exposure.direction
    return (reason.kind,)


def _strength(reason: Reason) -> tuple[int, ...]:
    return SEVERITIES.index(reason.severity), not reason.exposure or reason.exposure.basis != "inferred"
