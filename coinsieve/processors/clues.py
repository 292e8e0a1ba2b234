"""What the change model sees of an output, and where it keeps its tallies."""

from typing import NamedTuple

from coinsieve.chain.block import Kind
from coinsieve.chain.kernel import routine
from coinsieve.models.change import (
    AMOUNT,
    CLUES,
    DAMPING,
    FRESH,
    OPTIMAL,
    OTHER_HABITS,
    OTHER_LOCKTIME,
    PLACE,
    SAME_BUT_RETURNS,
    SAME_HABITS,
    SHAPE,
    SHORT_MEMORY,
    SILENT,
    SPENDER,
    TYPE,
    chance,
    frequency,
    learn,
    learnt_odds_of_no_change,
    likelihood_ratio,
    memory_after,
)
from coinsieve.processors.heuristics import FINGERPRINTS, RETURNS_CHANGE, grade_of
from coinsieve.settings.graph import Clustering
from coinsieve.state.layout import (
    ADDRESS_TYPE,
    ADDRESSES,
    FRESH_ADDRESS,
    LOCKTIME,
    OPTIMAL_CHANGE,
    OUTPUTS,
    POWER_OF_TEN,
    SPENT_JOINTLY,
    TALLIES,
    TOTALS,
    TXS,
    Record,
)
from coinsieve.state.records import Graph, edit, read

POSTAGE = 1000
"""A wallet leaves so little to the miner instead of making change. Such an output carries a token."""
NEIGHBOURS = 15
"""An amount is compared with so many on either side, which bounds the cost of a batch."""
_STRANGERS = CLUES
"""The place of the tallies of how often a stranger has each fingerprint."""
_NONE = CLUES + 1
"""That of the tallies of how often a transaction has no change."""
_CASES = Kind.P2TR.value + 1
"""The most tallies that a clue has for one fingerprint."""
TALLY_COUNT = (CLUES + 2) * FINGERPRINTS * _CASES


class Rules(NamedTuple):
    """`settings.graph.Clustering`, as kernels take it."""

    round_unit: int
    threshold: float
    multi_input: bool
    change: bool
    sweeps: bool
    locktime: bool
    fingerprint: bool
    clues: int
    """A bit for each clue that is switched on."""


def rules_of(settings: Clustering) -> Rules:
    is_on = {
        TYPE: settings.address_type,
        FRESH: settings.fresh_address,
        AMOUNT: settings.power_of_ten,
        OPTIMAL: settings.optimal_change,
        SPENDER: settings.locktime or settings.fingerprint,
        PLACE: settings.position,
        SHAPE: settings.peeling_chain,
    }
    return Rules(
        10**settings.round_digits,
        settings.min_change_probability,
        settings.multi_input,
        settings.change,
        settings.sweeps,
        settings.locktime,
        settings.fingerprint,
        sum(1 << clue for clue in is_on if is_on[clue]),
    )


@routine
def odds_of_change(graph: Graph, rules: Rules, tx: Record, output_id: int, now: int) -> float:
    """How much likelier an output's clues are on change than on a payment, as of transaction `now`."""
    odds = damped = 1.0
    for clue, value in enumerate(_values(graph, rules, tx, output_id, now)):
        if value != SILENT and rules.clues >> clue & 1:
            tally = read(graph, TALLIES, _tally_of(graph, clue, tx))
            ratio = likelihood_ratio(tally, clue, value, tx.outputs)
            if clue >= PLACE:
                damped *= ratio
            else:
                odds *= _beside_strangers(graph, tx, tally, value, ratio) if clue == SPENDER else ratio
    return float(odds * damped**DAMPING)


@routine
def odds_of_none(graph: Graph, tx: Record, outputs: int) -> float:
    """The odds that none of so many outputs is the sender's, on the scale of `odds_of_change`."""
    return learnt_odds_of_no_change(read(graph, TALLIES, _tally_of_none(tx, outputs)), tx.inputs, outputs)


@routine
def learn_of_none(graph: Graph, tx: Record, outputs: int, probability: float) -> None:
    if outputs <= 2:
        memory = memory_after(read(graph, TOTALS, 1).lessons, 1.0)
        learn(edit(graph, TALLIES, _tally_of_none(tx, outputs)), 0, probability, memory)


@routine
def _tally_of_none(tx: Record, outputs: int) -> int:
    return _tally(_NONE, min(outputs, 3), grade_of(tx.inputs))


@routine
def _beside_strangers(graph: Graph, tx: Record, tally: Record, value: int, ratio: float) -> float:
    """A payee shares the sender's habits at least as often as a stranger does. Where all share them, as in
    a chain of one program, they say nothing, and nor does a rare exception."""
    learnt = chance(tally, SPENDER, SAME_HABITS, False) + chance(tally, SPENDER, SAME_BUT_RETURNS, False)
    shared = max(learnt, commonness(graph, tx.fingerprint))
    if value >= SAME_HABITS:
        return ratio * learnt / shared
    return min(1.0, ratio * (1 - learnt) / (1 - shared))


@routine
def learn_from(graph: Graph, rules: Rules, tx: Record, output_id: int, now: int, probability: float) -> None:
    lessons, share = read(graph, TOTALS, 1).lessons, commonness(graph, tx.fingerprint)
    for clue, value in enumerate(_values(graph, rules, tx, output_id, now)):
        if value != SILENT and (tx.outputs == 2 or clue == PLACE):
            memory = memory_after(lessons, share if clue in (TYPE, SPENDER, PLACE) else 1.0)
            learn(edit(graph, TALLIES, _tally_of(graph, clue, tx)), value, probability, memory)


@routine
def meet_stranger(graph: Graph, tx_id: int) -> None:
    """Learn how common a fingerprint is from the transaction that happens to follow it."""
    before, tx = read(graph, TXS, tx_id - 1), read(graph, TXS, tx_id)
    if before.inputs and tx.inputs:
        tally = edit(graph, TALLIES, _tally(_STRANGERS, 0, before.fingerprint))
        learn(tally, 0, 1.0 * (tx.fingerprint == before.fingerprint), SHORT_MEMORY)


@routine
def commonness(graph: Graph, fingerprint: int) -> float:
    """The probability that a stranger has a fingerprint."""
    return frequency(read(graph, TALLIES, _tally(_STRANGERS, 0, fingerprint)), 0.5, 30)


@routine
def _tally(clue: int, case: int, fingerprint: int) -> int:
    return 1 + (clue * _CASES + case) * FINGERPRINTS + fingerprint


@routine
def _tally_of(graph: Graph, clue: int, tx: Record) -> int:
    """Where a clue's meaning depends on the sender's software, each fingerprint has tallies of its own."""
    if clue == TYPE:  # a rare type says more
        return _tally(clue, min(read(graph, ADDRESSES, tx.sender).script.kind, _CASES - 1), tx.fingerprint)
    if clue == PLACE:
        return _tally(clue, 2 if tx.outputs > 2 else int(tx.inputs > 1), tx.fingerprint)
    return _tally(clue, 0, tx.fingerprint if clue == SPENDER else 0)


@routine
def among_neighbours(graph: Graph, tx: Record, output_id: int) -> tuple[float, bool]:
    """An output's share of the value of those around it, and whether one of them has the same amount."""
    value = read(graph, OUTPUTS, output_id).value
    total = equal = 0
    end = min(tx.first_output + tx.outputs, output_id + NEIGHBOURS + 1)
    for other_id in range(max(tx.first_output, output_id - NEIGHBOURS), end):
        other = read(graph, OUTPUTS, other_id).value
        total += other
        equal += other == value
    return value / max(total, 1), equal > 1


@routine
def deliberateness(rules: Rules, output: Record) -> int:
    """How plainly somebody chose an amount: 2 for postage, 1 if it is round, and else 0."""
    if not rules.clues >> AMOUNT & 1:
        return 0
    return 2 if output.value <= POSTAGE else int(not output.votes & POWER_OF_TEN)


@routine
def _values(graph: Graph, rules: Rules, tx: Record, output_id: int, now: int) -> tuple[int, ...]:
    """The value of each clue, in the order of `models.change`."""
    output = read(graph, OUTPUTS, output_id)
    votes = int(output.votes)
    share, is_repeated = among_neighbours(graph, tx, output_id)

    fresh = 1 + int(read(graph, ADDRESSES, output.address).outputs > 1) if votes & FRESH_ADDRESS else 0
    amount = optimal = place = spender = shape = SILENT
    if tx.outputs > 1:  # whole coins less a fee are an odd amount, whoever gets them
        amount = int(output.value % 100 == 0) if votes & POWER_OF_TEN else 2
        optimal = int(votes & OPTIMAL_CHANGE != 0) if tx.inputs > 1 else SILENT
        is_last = output_id == tx.first_output + tx.outputs - 1
        place = 4 * int(is_last) + int(share > 0.1) + int(share > 0.5) + int(share > 0.9)
    if output.value <= POSTAGE or is_repeated:
        amount = 3
    # A joint transaction has the habits of its protocol, and not those of any one party.
    if 0 < output.spender <= now and output.same_fingerprint != SPENT_JOINTLY:
        spender, shape = _habits(rules, output), output.spender_shape % RETURNS_CHANGE
    return int(votes & ADDRESS_TYPE != 0), fresh, amount, optimal, spender, place, shape


@routine
def _habits(rules: Rules, output: Record) -> int:
    if rules.locktime and not output.votes & LOCKTIME:
        return OTHER_LOCKTIME
    if not rules.fingerprint:
        return SAME_HABITS
    if not output.same_fingerprint:
        return OTHER_HABITS
    return SAME_BUT_RETURNS if output.spender_shape & RETURNS_CHANGE else SAME_HABITS
