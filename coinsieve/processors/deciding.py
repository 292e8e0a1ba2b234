"""Which processor carries out each kind of decision."""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.wire import hash_from_hex
from coinsieve.processors.corrections import Corrections
from coinsieve.processors.customers import register
from coinsieve.processors.hindsight import Hindsight
from coinsieve.processors.holders import holders, scripts_of, spent_by
from coinsieve.processors.screening import Screening
from coinsieve.processors.tagging import decide_on_tags
from coinsieve.state.decisions import Decision
from coinsieve.state.decisions.analysts import Join, Judge, Register, Rescreen, SetPrices, Unlink, Watch
from coinsieve.state.decisions.tags import TagDecision
from coinsieve.state.keys import Key
from coinsieve.state.layout import TXS
from coinsieve.state.owners import owner_of
from coinsieve.state.writable import WritableStore


def carry_out(
    store: WritableStore, screening: Screening, corrections: Corrections, decision: Decision, again: bool
) -> bool:
    """Runs inside a step, and `again` after each reorg that undoes it. Says whether it changed anything."""
    if isinstance(decision, TagDecision):
        change = decide_on_tags(store, decision)
        screening.hindsight.after_tags(change.came, change.went, again)
        screening.hindsight.revisit(change.reseeded, np.ones(len(change.reseeded), np.bool_), again)
        return change.happened
    if isinstance(decision, Join | Unlink):
        return _correct(store, screening.hindsight, corrections, decision, again)
    if isinstance(decision, Register):
        changed = register(store, decision)
        screening.hindsight.revisit(changed, np.zeros(len(changed), np.bool_), again)
        return bool(len(changed))
    if isinstance(decision, Rescreen):
        return screening.hindsight.catch_up(again)
    if again:  # no reorg undoes the rest
        return False
    if isinstance(decision, Judge):
        return screening.judge(decision)
    if isinstance(decision, Watch):
        return screening.watchlist.take(decision)
    return _set_prices(store, decision)


def _correct(
    store: WritableStore, hindsight: Hindsight, corrections: Corrections, decision: Join | Unlink, again: bool
) -> bool:
    """A link to a risky owner that comes or goes has the effects of a tag that does."""
    addresses = _addresses_in(store, decision)
    before = holders(store, addresses)
    if not corrections.take(decision):
        return False
    risky = (owner_of(store, owner) for owner in np.unique(before.owner[before.risks != 0]).tolist())
    if owners := {owner.name for owner in risky if owner}:
        hindsight.review(set(), owners, again)
        hindsight.revisit(addresses, np.ones(len(addresses), np.bool_), again)
    return True


def _addresses_in(store: WritableStore, decision: Join | Unlink) -> NDArray[np.int64]:
    if isinstance(decision, Join):
        return store.find_addresses(scripts_of(store, (decision.first, decision.second)))
    txs = store.records(TXS, store.find_tx(hash_from_hex(decision.txid)), 1)
    return np.unique(spent_by(store, txs)[1]["address"]).astype(np.int64)


def _set_prices(store: WritableStore, decision: SetPrices) -> bool:
    prices = {
        Key.PRICE(decision.currency.upper(), day): float(price) for day, price in decision.prices.items()
    }
    new = {key: price for key, price in prices.items() if store.get(key, float) != price}
    for key, price in new.items():
        store.put(key, price)
    return bool(new)
