"""The chance that a coin stayed with the sender who made it. Change edges cannot tell: they depend on tags."""

from coinsieve.chain.joint import Joint
from coinsieve.chain.kernel import routine
from coinsieve.processors.clues import Rules, odds_of_change, odds_of_none
from coinsieve.processors.heuristics import is_coinjoin
from coinsieve.state.layout import ADDRESS_TYPE, ADDRESSES, FRESH_ADDRESS, OUTPUTS, TXS, Record
from coinsieve.state.records import Graph, read

MOST_SIBLINGS = 8
"""So many of a parent's outputs show what the rest are like."""
_LIKE_CHANGE = ADDRESS_TYPE | FRESH_ADDRESS


@routine
def is_round(satoshis: int) -> bool:
    return satoshis % 1000 == 0


@routine
def is_own(graph: Graph, tx: Record, parent: Record, spent: Record) -> bool:
    """Whether co-spends show that a parent's sender is the one who spends its coin."""
    payer = read(graph, ADDRESSES, parent.sender).wallet
    return bool(parent.sender) and (
        payer == read(graph, ADDRESSES, tx.sender).wallet
        or payer == read(graph, ADDRESSES, spent.address).wallet
    )


@routine
def chance_kept(graph: Graph, rules: Rules, tx_id: int, output_id: int, is_careful: bool) -> float:
    """Of a coin that a transaction spends. The change model costs more, and is asked only to be careful."""
    tx, spent = read(graph, TXS, tx_id), read(graph, OUTPUTS, output_id)
    parent = read(graph, TXS, spent.tx)
    if not spent.tx or is_coinjoin(parent):
        return 0.0
    if parent.joint == Joint.TX0 or is_own(graph, tx, parent, spent):
        return 1.0
    # A CoinJoin has the habits of its protocol, whoever brings the coin.
    if parent.fingerprint != tx.fingerprint and not is_coinjoin(tx):
        return 0.0
    if parent.outputs > 2 and _fans_out(graph, parent):
        return 0.97
    if is_careful and 1 < parent.outputs <= MOST_SIBLINGS:
        return _chance_of_change(graph, rules, parent, output_id, tx_id)
    chance = (0.95 if spent.votes & ADDRESS_TYPE else 0.4) * (1.0 if spent.votes & FRESH_ADDRESS else 0.4)
    return chance * (0.7 if is_round(spent.value) else 1.0) * min(1.0, 2 / parent.outputs)


@routine
def _fans_out(graph: Graph, tx: Record) -> bool:
    """Whether it pays only new addresses of its own type, as a sender who splits coins does and a batch does not."""
    for output_id in range(tx.first_output, tx.first_output + min(tx.outputs, MOST_SIBLINGS)):
        if read(graph, OUTPUTS, output_id).votes & _LIKE_CHANGE != _LIKE_CHANGE:
            return False
    return True


@routine
def _chance_of_change(graph: Graph, rules: Rules, parent: Record, output_id: int, now: int) -> float:
    its, total = 0.0, odds_of_none(graph, parent, parent.outputs)
    for other_id in range(parent.first_output, parent.first_output + parent.outputs):
        odds = odds_of_change(graph, rules, parent, other_id, now)
        its, total = odds if other_id == output_id else its, total + odds
    return its / total
