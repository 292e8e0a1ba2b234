"""Hindsight: what a new or lost tag, link or own address does to the past and its alerts."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coinsieve.processors.alert_book import AlertBook
from coinsieve.processors.holders import holders, scripts_of
from coinsieve.processors.leads import exposure_leads
from coinsieve.processors.raising import alerts_from
from coinsieve.processors.rescreening import has_backlog, rescreen, schedule
from coinsieve.processors.retraction import Retractions
from coinsieve.processors.scoring import Scorer
from coinsieve.settings.alerts import Alerting
from coinsieve.state.keys import Key
from coinsieve.state.layout import EXPOSURES, TXS
from coinsieve.state.writable import WritableStore
from coinsieve.tags import Tag

_UNANNOUNCED = Key.CURSOR("rescreened")
"""The transactions that were rescreened while a reorg had decisions carried out again."""


class _Meaning(NamedTuple):
    """All of a tag that bears on exposure and alerts. Its date and source do not."""

    address: str
    owner: str
    risks: tuple[str, ...]
    severity: str
    service: bool
    label: str

    @classmethod
    def of(cls, tag: Tag) -> Self:
        return cls(tag.address, tag.owner, tag.risks, tag.severity, tag.service, tag.label)


class Hindsight:
    def __init__(self, store: WritableStore, rules: Alerting, alerts: AlertBook, scorer: Scorer) -> None:
        self._store, self._rules, self._alerts, self._scorer = store, rules, alerts, scorer
        self.retractions = Retractions(store, alerts)

    def after_tags(self, came: list[Tag], went: list[Tag], again: bool) -> None:
        """Inside a decision's step."""
        store = self._store
        if not (came or went) or (store.count(TXS) == 1 and not went):
            return
        new, old = set(map(_Meaning.of, came)), set(map(_Meaning.of, went))
        if lost := [tag for tag in old - new if tag.risks or tag.owner]:
            self.review({tag.address for tag in lost}, {tag.owner for tag in lost if tag.owner}, again)
        changed = sorted(tag for tag in new ^ old if tag.owner or tag.risks or tag.service)
        ids = store.find_addresses(scripts_of(store, (tag.address for tag in changed)))
        has_owner = np.array([bool(tag.owner) for tag in changed], np.bool_)
        risky = np.array([bool(tag.risks) for tag in changed], np.bool_) | (holders(store, ids).risks != 0)
        stops = np.array([tag.service for tag in changed], np.bool_) & ~risky & (store.count(EXPOSURES) > 1)
        schedule(store, self._rules, ids[stops], has_owner[stops], is_urgent=False)
        schedule(store, self._rules, ids[risky], has_owner[risky])
        if lost or (risky | stops).any():
            self.catch_up(again)

    def review(self, addresses: set[str], owners: set[str], again: bool) -> None:
        """Retract what no longer holds of these. When a reorg has it done `again`, that is already out."""
        self._scorer.doubt()
        if not again:
            self.retractions.begin(addresses, owners)

    def revisit(self, addresses: NDArray[np.int64], with_cluster: NDArray[np.bool_], again: bool) -> None:
        """Rescreen the past of addresses, starting now."""
        if len(addresses):
            schedule(self._store, self._rules, addresses, with_cluster)
            self.catch_up(again)

    def catch_up(self, again: bool) -> bool:
        """Do one budget of the work that waits, and say whether any did.

        While decisions are carried out `again`, a later one may yet remove the tag, so alerts wait for the next step.
        """
        store = self._store
        if not (has_backlog(store) or self.retractions.waiting):
            return False
        if again:
            store.put(_UNANNOUNCED, self._with_unannounced(rescreen(store, self._rules)).tolist())
        else:
            self.retractions.go_on()
            leads = list(exposure_leads(store, self._rules, self.rescreened(store.count(TXS))))
            self._alerts.enter(alerts_from(store, self._rules, leads, None))
        return True

    def rescreened(self, below: int) -> NDArray[np.int64]:
        """Do one budget of rescreening. Gives the transactions, of ids below this, that may call for alerts."""
        store = self._store
        visited = rescreen(store, self._rules) if has_backlog(store) else np.zeros(0, np.int64)
        if len(visited := self._with_unannounced(visited)):
            store.delete(_UNANNOUNCED)
        if self.retractions.waiting and not has_backlog(store):
            visited = np.union1d(visited, self.retractions.take_revised())
        if len(visited := visited[(visited > 0) & (visited < below)]):
            self._scorer.reconsider(visited)
        return visited

    def _with_unannounced(self, tx_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        waiting = self._store.get(_UNANNOUNCED, list[int])
        return np.union1d(tx_ids, waiting) if waiting else tx_ids
