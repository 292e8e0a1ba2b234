"""Screening: from a clustered block to exposure, scores and alerts."""

import numpy as np

from coinsieve.alerts import Alert
from coinsieve.chain.block import Block
from coinsieve.chain.wire import NULL_HASH
from coinsieve.processors.alert_book import AlertBook
from coinsieve.processors.exposure import expose
from coinsieve.processors.hindsight import Hindsight
from coinsieve.processors.leads import exposure_leads
from coinsieve.processors.raising import alerts_from
from coinsieve.processors.rescreening import schedule_late_payments
from coinsieve.processors.scoring import Scorer
from coinsieve.processors.suspicions import model_leads
from coinsieve.processors.verdicts import judge, teach_waiting
from coinsieve.processors.watchlist import Watchlist
from coinsieve.settings import Settings
from coinsieve.state.decisions.analysts import Judge
from coinsieve.state.layout import TXS
from coinsieve.state.writable import WritableStore


class Screening:
    def __init__(self, store: WritableStore, settings: Settings, alerts: AlertBook) -> None:
        self._store = store
        self._rules = settings.alerts
        self._alerts = alerts
        self._scorer = Scorer(store, settings.model)
        self.hindsight = Hindsight(store, settings.alerts, alerts, self._scorer)
        self.watchlist = Watchlist(store)

    def screen(self, block: Block, first_tx: int) -> list[Alert]:
        """Inside a block's step, or a mempool batch's, which is then reverted: the alerts that it calls for."""
        store, rules, new = self._store, self._rules, np.arange(first_tx, self._store.count(TXS))
        exposed, past = new[expose(store, new)], new[:0]
        if block.hash != NULL_HASH:
            schedule_late_payments(store, exposed)
            past = self.hindsight.rescreened(first_tx)
        self._scorer.score()
        leads = list(exposure_leads(store, rules, np.concatenate([past, new])))
        late = [lead for lead in leads if lead.tx < first_tx]
        leads = [lead for lead in leads if lead.tx >= first_tx]
        suspects = self._scorer.suspects
        if len(suspects):
            suspects = suspects[~np.isin(suspects, [lead.tx for lead in leads])]
        leads += model_leads(store, self._alerts, rules.model_alerts_per_day, block.height, suspects)
        leads += self.watchlist.leads(new)
        return alerts_from(store, rules, late, None) + alerts_from(store, rules, leads, block)

    def after_block(self, height: int) -> None:
        """Outside any step: what a reorg does not undo."""
        self.hindsight.retractions.go_on()
        self._scorer.learn(height)
        teach_waiting(self._store, self._alerts, self._scorer, [])

    def judge(self, decision: Judge) -> bool:
        return judge(self._store, self._alerts, self._scorer, decision)
