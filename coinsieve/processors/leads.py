"""From the exposure of transactions to leads: one for each deposit or withdrawal, and one for the rest."""

import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from coinsieve.alerts import Exposure, Reason, format_btc
from coinsieve.chain.joint import COINJOINS
from coinsieve.processors.customers import OwnCoins, own_coins
from coinsieve.processors.evidence import Evidence, Row, address_text, standing_rows
from coinsieve.processors.patterns import PATTERNS, find_patterns
from coinsieve.processors.relevance import IF_GRAVE, NOTABLE, relevance
from coinsieve.processors.rules import (
    HIGH,
    Lead,
    Party,
    exposure_reasons,
    gravest_first,
    gravity,
    party_of,
    severity_of,
)
from coinsieve.settings.alerts import Alerting
from coinsieve.state.layout import INFERRED, TXS
from coinsieve.state.writable import WritableStore
from coinsieve.tags import SANCTIONS
from coinsieve.wording import counted


def exposure_leads(store: WritableStore, rules: Alerting, tx_ids: NDArray[np.int64]) -> Iterator[Lead]:
    txs = store.gather(TXS, tx_ids)
    exposed = txs["exposures"] != 0
    if exposed.any():
        yield from _Exposed(store, rules, tx_ids[exposed], txs[exposed]).leads()


class _Exposed:
    """Some exposed transactions. Python sees only the rows that will be part of an alert."""

    def __init__(
        self, store: WritableStore, rules: Alerting, tx_ids: NDArray[np.int64], txs: NDArray[np.void]
    ) -> None:
        self._store, self._rules, self._evidence = store, rules, Evidence(store)
        _, rows = standing_rows(store, txs)
        found = find_patterns(store, rows, rules)
        self._spent, self._paid = own_coins(store, tx_ids, txs)
        if self._paid:  # one party to a CoinJoin answers for no other
            for tx_id in tx_ids[np.isin(txs["joint"], list(COINJOINS))].tolist():
                self._paid.pop(tx_id, None)
        near = relevance(store, rows, rules)
        owned = [*self._spent, *self._paid]
        own = np.isin(rows["tx"], owned) if owned else np.zeros(len(rows), np.bool_)
        used = (near != 0) | own | (found[:, 0] != 0)
        self._patterns: dict[int, tuple[Row, int, int]] = {}
        self._near: dict[int, list[Row]] = {}
        self._own: dict[int, list[Row]] = {}
        marks = np.column_stack([near, own, found])[used].tolist()
        for row, (weight, is_own, pattern, figure) in zip(
            self._evidence.rows(rows[used]), marks, strict=True
        ):
            if weight == NOTABLE or (weight == IF_GRAVE and gravity(self._evidence.tags(row)) >= HIGH):
                self._near.setdefault(row.tx, []).append(row)
            if is_own:
                self._own.setdefault(row.tx, []).append(row)
            known = self._patterns.get(row.tx)
            if pattern and (not known or (known[0].basis == INFERRED and row.basis != INFERRED)):
                self._patterns[row.tx] = row, pattern, figure

    def leads(self) -> Iterator[Lead]:
        for tx_id in sorted({*self._near, *self._patterns, *self._own}):
            rows, has_pattern = self._near.get(tx_id, []), tx_id in self._patterns
            if tx_id in self._spent:
                if withdrawal := self._withdrawal(tx_id):
                    yield withdrawal
                    rows = [row for row in rows if not row.sent]
            elif deposits := list(self._deposits(tx_id)):
                yield from deposits
                rows, has_pattern = [row for row in rows if row.sent], False
            if reasons := self._reasons(tx_id, rows, has_pattern):
                grounds = _grounds(reasons)
                rule = PATTERNS[self._patterns[tx_id][1]][0] if has_pattern else "exposure"
                yield Lead(tx_id, rule, "exposure", reasons, party_of(grounds.tags[0]), grounds.satoshis)

    def _reasons(self, tx_id: int, rows: list[Row], has_pattern: bool) -> list[Reason]:
        reasons = []
        if has_pattern:
            row, pattern, figure = self._patterns[tx_id]
            exposure, (name, sentence) = self._evidence.exposure(row), PATTERNS[pattern]
            text = sentence.format(figure, blocks=counted(figure, "block"))
            reasons.append(Reason(text, severity_of(exposure, True), exposure, name))
            rows = rows if row in rows else [*rows, row]
        reasons += exposure_reasons(self._evidence, rows)
        return gravest_first(reason for reason in reasons if reason.exposure and reason.exposure.tags)

    def _deposits(self, tx_id: int) -> Iterator[Lead]:
        received = [row for row in self._own.get(tx_id, ()) if not row.sent]
        for coins in self._paid.get(tx_id, ()) if self._rules.deposits else ():
            rows = [row for row in received if self._reaches(row, coins)]
            if rows and (reasons := self._reasons(tx_id, rows, tx_id in self._patterns)):
                address = address_text(self._store, coins.address)
                text = f"Deposit of {format_btc(coins.satoshis)} to {_own_address(address, coins)}."
                name = f"customer {coins.reference}" if coins.reference else f"own address {address}"
                slot = "deposit-" + hashlib.blake2b(address.encode(), digest_size=5).hexdigest()
                reasons.insert(0, Reason(text, "low", kind="deposit"))
                yield Lead(
                    tx_id, "deposit", slot, reasons, Party(name, name), coins.satoshis, coins.reference
                )

    def _reaches(self, row: Row, coins: OwnCoins) -> bool:
        """Whether enough of an exposure lands on a deposit."""
        is_dust = coins.satoshis * row.share < self._store.meta.exposure.min_satoshis
        if row.hops:
            return not is_dust and row.share >= self._rules.min_customer_share
        return not is_dust or row.risk == SANCTIONS

    def _withdrawal(self, tx_id: int) -> Lead | None:
        """Its case is the payee's: an exchange funds a withdrawal with any customer's coins."""
        sent = [row for row in self._own.get(tx_id, ()) if row.sent]
        if not self._rules.withdrawals or not (reasons := self._reasons(tx_id, sent, False)):
            return None
        spent, grounds = self._spent[tx_id], _grounds(reasons)
        largest = max(spent, key=lambda coins: coins.satoshis)
        others = f" and {len(spent) - 1} more" if len(spent) > 1 else ""
        text = f"Withdrawal funded from {_own_address(address_text(self._store, largest.address), largest)}{others}."
        customer = largest.reference if len({coins.reference for coins in spent}) == 1 else None
        reasons.insert(0, Reason(text, "low", kind="withdrawal"))
        return Lead(
            tx_id, "withdrawal", "withdrawal", reasons, party_of(grounds.tags[0]), grounds.satoshis, customer
        )


def _grounds(reasons: list[Reason]) -> Exposure:
    return next(reason.exposure for reason in reasons if reason.exposure)


def _own_address(address: str, coins: OwnCoins) -> str:
    return f"own address {address}" + (f' (reference "{coins.reference}")' if coins.reference else "")
