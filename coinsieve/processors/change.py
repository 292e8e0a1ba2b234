"""Change edges: the output that likely stays with a transaction's sender becomes a weighted edge from it."""

from coinsieve.chain.block import Kind
from coinsieve.chain.kernel import routine
from coinsieve.models.change import FRESH
from coinsieve.processors.clues import (
    NEIGHBOURS,
    Rules,
    among_neighbours,
    deliberateness,
    learn_from,
    learn_of_none,
    odds_of_change,
    odds_of_none,
)
from coinsieve.processors.clusters import add_edge, label_of, reweigh, wallet_of
from coinsieve.processors.sweeps import COLLECTED, is_collected
from coinsieve.processors.waking import CERTAIN, LARGE
from coinsieve.state.layout import (
    ADDRESSES,
    CHANGE_EDGE,
    CHANGE_KNOWN,
    CLUSTERS,
    EDGES,
    FRESH_ADDRESS,
    HOT_WALLET_EDGE,
    OUTPUTS,
    SWEEP_EDGE,
    TAUGHT,
    TOTALS,
    TXS,
    WALLETS,
    Record,
)
from coinsieve.state.records import Graph, edit, read

BATCH = NEIGHBOURS + 1
"""With more outputs than this, a transaction is too costly to weigh again at each spend."""
MAX_OUTPUTS = 500
SLIGHT = 2
"""An edge is not raised by so little, which would change the pages of both its wallets."""
ELSEWHERE = 0.25
"""What is left of an output's odds when it lands in a large or tagged wallet of another cluster.
That is no proof, as an owner's wallets are often not yet joined. But a known owner's is never guessed."""


@routine
def weigh_again(graph: Graph, rules: Rules, output_id: int, now: int) -> None:
    """Weigh the transaction of an output that `now` spends, unless that can tell little.

    Among several outputs, only a fresh one is worth the cost, and in a batch only one that stands out.
    """
    output = read(graph, OUTPUTS, output_id)
    tx = read(graph, TXS, output.tx)
    if tx.flags & TAUGHT or (tx.outputs > 3 and not output.votes & FRESH_ADDRESS):
        return
    if tx.outputs > BATCH:
        is_last = output_id == tx.first_output + tx.outputs - 1
        if output.same_fingerprint != 1 or not (is_last or among_neighbours(graph, tx, output_id)[0] > 0.5):
            return
    weigh_change(graph, rules, output.tx, now)


@routine
def weigh_change(graph: Graph, rules: Rules, tx_id: int, now: int) -> None:
    """Set a transaction's change edge from all that is known up to transaction `now`.

    The model learns from it once every output is spent. Before that, change, which tends to be spent
    sooner, would show its spender and payments would not.
    """
    tx = read(graph, TXS, tx_id)
    if not tx.sender or tx.flags & CHANGE_KNOWN or tx.outputs > MAX_OUTPUTS:
        return
    home = wallet_of(graph, tx.sender)
    outputs = spent = at_home = 0
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        if _has_holder(output):
            outputs += 1
            spent += 0 < output.spender <= now
            at_home += wallet_of(graph, output.address) == home
    all_odds = 0.0
    if at_home:
        if tx.change_edge and wallet_of(graph, read(graph, EDGES, tx.change_edge).address[1]) != home:
            reweigh(graph, tx.change_edge, 0)
        # One that paid its own wallet from the start teaches nothing about those that hide their change.
        if spent == outputs or now == tx_id:
            edit(graph, TXS, tx_id).flags |= CHANGE_KNOWN
    elif outputs and (rules.sweeps if outputs == 1 else rules.change):
        all_odds = _guess(graph, rules, tx_id, now, outputs, spent)
    if spent == outputs and (at_home == 1 or all_odds) and not tx.flags & TAUGHT:
        _teach(graph, rules, tx_id, now, outputs, all_odds)


@routine
def _guess(graph: Graph, rules: Rules, tx_id: int, now: int, outputs: int, spent: int) -> float:
    """Link the sender to its likeliest output. Returns the sum of all odds, or 0 if the model was not asked."""
    tx = read(graph, TXS, tx_id)
    collector = _collector(graph, tx, now) if outputs == 1 else 0
    if collector:
        _link(graph, rules, tx_id, HOT_WALLET_EDGE, collector, COLLECTED)
        return 0.0
    if not spent and not 1 < outputs <= BATCH:
        return 0.0  # only a spender can tell a move from a payment, or find the change of a batch
    best, best_odds, all_odds = _likeliest(graph, rules, tx, now, outputs)
    _link(graph, rules, tx_id, SWEEP_EDGE if outputs == 1 else CHANGE_EDGE, best, best_odds / all_odds)
    return all_odds


@routine
def _link(graph: Graph, rules: Rules, tx_id: int, kind: int, address: int, probability: float) -> None:
    """Make, move or withdraw a transaction's edge."""
    tx = read(graph, TXS, tx_id)
    edge = int(tx.change_edge)
    old = read(graph, EDGES, edge)
    is_same = edge and old.address[1] == address and old.kind == kind
    if edge and (probability < rules.threshold or not is_same):
        reweigh(graph, edge, 0)
    if probability >= rules.threshold:
        if not is_same:
            edge = edit(graph, TXS, tx_id).change_edge = add_edge(graph, tx.sender, address, tx_id, kind)
        weight = min(int(CERTAIN * probability), CERTAIN - 1)
        if not 0 < weight - read(graph, EDGES, edge).weight <= SLIGHT:
            reweigh(graph, edge, weight)


@routine
def _collector(graph: Graph, tx: Record, now: int) -> int:
    """The only address that a transaction pays, if that is its sender's hot wallet, or else 0."""
    output_id = tx.first_output
    while not _has_holder(read(graph, OUTPUTS, output_id)):
        output_id += 1
    return int(read(graph, OUTPUTS, output_id).address) if is_collected(graph, tx, output_id, now) else 0


@routine
def _likeliest(graph: Graph, rules: Rules, tx: Record, now: int, outputs: int) -> tuple[int, float, float]:
    """The address that most likely is the sender's, its odds, and those of all outputs and of none together.

    Change is what is left over. So whatever the model was taught, it is no chosen amount beside an odd one.
    """
    best = best_wallet = best_grade = 0
    lowest_grade = 2
    best_odds, all_odds = 0.0, odds_of_none(graph, tx, outputs)
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        if _has_holder(output):
            wallet, odds = wallet_of(graph, output.address), _odds(graph, rules, tx, output_id, now)
            grade = deliberateness(rules, output)
            lowest_grade = min(lowest_grade, grade)
            if wallet == best_wallet:  # whichever of the two is the change, their wallet is the sender's
                best_odds, best_grade = best_odds + odds, min(best_grade, grade)
            elif odds > best_odds and _may_be_own(graph, rules, tx, output):
                best, best_wallet, best_odds, best_grade = output.address, wallet, odds, grade
            all_odds += odds
    return best, best_odds if best_grade == lowest_grade else 0.0, all_odds


@routine
def _teach(graph: Graph, rules: Rules, tx_id: int, now: int, outputs: int, all_odds: float) -> None:
    """Learn from the model's own answer or, where `all_odds` is 0, from that which a co-spend revealed."""
    tx = edit(graph, TXS, tx_id)
    tx.flags |= TAUGHT
    edit(graph, TOTALS, 1).lessons += 1
    learn_of_none(graph, tx, outputs, odds_of_none(graph, tx, outputs) / all_odds if all_odds else 0.0)
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        if outputs > 1 and _has_holder(output):
            is_home = wallet_of(graph, output.address) == wallet_of(graph, tx.sender)
            probability = _odds(graph, rules, tx, output_id, now) / all_odds if all_odds else 1.0 * is_home
            learn_from(graph, rules, tx, output_id, now, min(probability, 1.0))


@routine
def _odds(graph: Graph, rules: Rules, tx: Record, output_id: int, now: int) -> float:
    odds = odds_of_change(graph, rules, tx, output_id, now)
    return odds * ELSEWHERE if _is_elsewhere(graph, read(graph, OUTPUTS, output_id).address, tx) else odds


@routine
def _may_be_own(graph: Graph, rules: Rules, tx: Record, output: Record) -> bool:
    """A used address is never guessed, and nor is a large or tagged wallet of another known owner."""
    if rules.clues >> FRESH & 1 and not output.votes & FRESH_ADDRESS:
        return False
    if not _is_elsewhere(graph, output.address, tx):
        return True
    return not read(graph, CLUSTERS, read(graph, WALLETS, wallet_of(graph, output.address)).cluster).owner


@routine
def _has_holder(output: Record) -> bool:
    """Nobody keeps change in an anchor, a future witness version or a non-standard script: anyone may take it."""
    return bool(Kind.P2PK <= output.kind <= Kind.P2TR)


@routine
def _is_elsewhere(graph: Graph, address_id: int, tx: Record) -> bool:
    address = read(graph, ADDRESSES, address_id)
    wallet_id = address.wallet
    if wallet_id == address_id and not (address.next_member or address.owner):
        return False  # most are alone, and this spares the wallet's page
    wallet = read(graph, WALLETS, wallet_id)
    if not wallet.owner and wallet.size < LARGE:
        return False
    return label_of(graph, wallet_id) != label_of(graph, wallet_of(graph, tx.sender))
