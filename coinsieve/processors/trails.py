"""Trails: what was known of a transaction as it arrived, and what it hands on to those that spend from it.

Wallets grow and tags come late, so these facts are written down once. All else that the classifier sees never
changes. The features of any stored transaction can thus be made again, exactly as they were on its arrival.

The tags of a transaction's own wallet are its label, so no mark reads them. Nor does one read the tags
of its payees, which would come back in its opinion as the labels of its children.
"""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import routine
from coinsieve.models.opinions import EVEN_OPINION, chance_of, opinion_from
from coinsieve.processors.clues import Rules
from coinsieve.processors.feature_words import MARKS
from coinsieve.processors.heuristics import is_coinjoin
from coinsieve.processors.keeping import chance_kept, is_own
from coinsieve.processors.standing import ILLICIT, REGULAR, UNKNOWN, standing_of
from coinsieve.state.layout import ADDRESSES, FRESH_ADDRESS, INPUTS, OUTPUTS, TRAILS, TXS, WALLETS, Record
from coinsieve.state.records import Graph, read

(
    INHERITED,
    PAID_OPINION,
    FROM_ILLICIT,
    KEPT_BY_ILLICIT,
    KEPT_BY_REGULAR,
    RANK,
    COMPONENT,
    WALLET,
    REUSE,
    FROM_COINJOIN,
    PEEL_DEPTH,
    PAST_AGE,
    PAST_PAYEE,
    PAST_SWITCHES,
) = range(len(MARKS))

FULL = 255
FADE = 0.75
"""What a hop leaves of a share."""
MEMORY = 8
"""The spends that an embedding averages over, if the coins did not change hands."""
WINDOW = 144
"""The blocks within which a parent counts towards PageRank and component size."""
DAMPING = 0.85
OLD = 4096
"""The age in blocks given to a coin from outside the stored chain, and the greatest."""
MOST_READ = 24
"""Of a transaction's inputs, and of its outputs. So many show what the rest are like."""
ACCOMPLICES = 0.2
"""The share of an illicit sender's payees that are taken to be illicit, before their own behaviour is seen."""
STRANGERS = 0.2
"""That of anyone else's, as a part of the illicit share of all transactions."""
_LEAST_CHANCE = 0.001
_HOP = 4
"""One spend, in the mark of peel depth."""

_QUANTITY = ((np.arange(FULL + 1, dtype=np.int32) + 127 * 8) << 20).view(np.float32) - 1


@routine
def level(quantity: float) -> int:
    """Eight steps to each doubling of 1 + quantity: the exponent of a float, and its next three bits."""
    return min(FULL, (np.float32(1.0 + quantity).view(np.int32) >> 20) - 127 * 8)  # type: ignore[return-value]


@routine
def age_of(tx: Record, parent: Record) -> int:
    return min(OLD, int(tx.height) - int(parent.height)) if parent.outputs else OLD


@routine
def leave_trail(
    graph: Graph, rules: Rules, share: float, tx_id: int, trail: Record, stays: NDArray[np.float64]
) -> None:
    """Write the marks of a new transaction, whose parents have their trails. `stays` is room for MOST_READ."""
    tx = read(graph, TXS, tx_id)
    home = read(graph, ADDRESSES, tx.sender).wallet
    trail.marks[WALLET] = level(float(read(graph, WALLETS, home).size))
    _carry_suspicion(graph, rules, share, tx_id, trail, stays)
    _carry_habits(graph, tx, trail, stays, _pays_used_address(graph, tx, home))


@routine
def _pays_used_address(graph: Graph, tx: Record, home: int) -> bool:
    for output_id in range(tx.first_output, tx.first_output + min(tx.outputs, MOST_READ)):
        output = read(graph, OUTPUTS, output_id)
        is_used = output.address and not output.votes & FRESH_ADDRESS
        if is_used and read(graph, ADDRESSES, output.address).wallet != home:
            return True
    return False


@routine
def _carry_suspicion(
    graph: Graph, rules: Rules, share: float, tx_id: int, trail: Record, stays: NDArray[np.float64]
) -> None:
    """What the tags say of its parents or, where they say nothing, what was handed on to those.

    This is the forward step of a hidden Markov model, whose state is whether a coin's holder is illicit. A
    transaction inherits the chance of its most suspect coin. A CoinJoin hands on the mean of its coins' chances,
    and its own opinion is the chance that any of them is illicit.
    """
    tx, marks = read(graph, TXS, tx_id), trail.marks
    value = illicit = total = most_paid = highest = 0.0
    none, reuse, count = 1.0, 0, min(tx.inputs, MOST_READ)
    for place in range(count):
        output_id = read(graph, INPUTS, tx.first_input + place).output
        spent = read(graph, OUTPUTS, output_id)
        parent, before = read(graph, TXS, spent.tx), read(graph, TRAILS, spent.tx)
        payer = read(graph, ADDRESSES, parent.sender)
        standing = UNKNOWN if is_own(graph, tx, parent, spent) else standing_of(graph, payer)[0]
        is_suspect = standing == ILLICIT or before.opinion > EVEN_OPINION
        kept = stays[place] = chance_kept(graph, rules, tx_id, output_id, is_suspect)
        suspicion = chance_of(before.opinion, share) if standing == UNKNOWN else 1.0 * (standing == ILLICIT)
        if is_coinjoin(parent):
            chance = chance_of(before.marks[INHERITED], share)
        else:
            chance = kept * suspicion + (1 - kept) * (STRANGERS * share + ACCOMPLICES * suspicion)
            most_paid = max(most_paid, (1 - kept) * suspicion)
        highest, total, none = max(highest, chance), total + chance, none * (1 - max(0.0, chance - share))
        value, reuse = value + spent.value, max(reuse, read(graph, ADDRESSES, spent.address).outputs)
        illicit += spent.value * _carry_tags(before, standing, kept, trail)
    marks[FROM_ILLICIT], marks[REUSE] = int(illicit / max(value, 1.0)), level(float(reuse))
    marks[PAID_OPINION] = opinion_from(most_paid, share)
    if is_coinjoin(tx):
        highest, trail.opinion = total / count, opinion_from(1 - none * (1 - share), share)
    marks[INHERITED] = opinion_from(max(highest, _LEAST_CHANCE), share)


@routine
def _carry_tags(before: Record, standing: int, kept: float, trail: Record) -> float:
    """Take in one parent's standing, and give the share of its coin that comes from illicit senders."""
    marks, earlier = trail.marks, before.marks
    if standing == ILLICIT:
        marks[KEPT_BY_ILLICIT] = max(marks[KEPT_BY_ILLICIT], int(kept * FULL))
        return FULL
    if standing == REGULAR:
        marks[KEPT_BY_REGULAR] = max(marks[KEPT_BY_REGULAR], int(kept * FULL))
        return 0.0
    if kept:
        for mark in (KEPT_BY_ILLICIT, KEPT_BY_REGULAR):
            marks[mark] = max(marks[mark], int(kept * earlier[mark]))
    return float(FADE * earlier[FROM_ILLICIT])


@routine
def _carry_habits(
    graph: Graph, tx: Record, trail: Record, stays: NDArray[np.float64], pays_known: bool
) -> None:
    """What needs no tags. Spends have no cycles, so one pass in their order gives PageRank.

    The embedding is a running mean along spends. A parent counts by the spends that it likely stands for.
    """
    value = mixed = age = switches = stayed = depth = past_age = past_payee = past_switches = 0.0
    rank, component, count = 1.0, 1.0, min(tx.inputs, MOST_READ)
    for place in range(count):
        spent = read(graph, OUTPUTS, read(graph, INPUTS, tx.first_input + place).output)
        parent, before = read(graph, TXS, spent.tx), read(graph, TRAILS, spent.tx).marks
        blocks, spends = age_of(tx, parent), stays[place] * (1 + before[PEEL_DEPTH] / _HOP)
        value += spent.value
        mixed += spent.value * (FULL if is_coinjoin(parent) else FADE * before[FROM_COINJOIN])
        age += 2 * level(float(blocks))
        switches += FULL * (1 - stays[place])
        if blocks < WINDOW:
            rank += DAMPING * _QUANTITY[before[RANK]] / parent.outputs
            component += _QUANTITY[before[COMPONENT]]
        stayed, depth = stayed + spends, max(depth, spends)
        past_age += spends * before[PAST_AGE]
        past_payee += spends * before[PAST_PAYEE]
        past_switches += spends * before[PAST_SWITCHES]
    marks, count = trail.marks, max(1, count)
    marks[RANK], marks[COMPONENT] = level(rank), level(component)
    marks[FROM_COINJOIN], marks[PEEL_DEPTH] = int(mixed / max(value, 1.0)), min(FULL, int(_HOP * depth + 0.5))
    new = 1 / (1 + min(depth, MEMORY))
    old = (1 - new) / max(stayed, 1e-9)
    marks[PAST_AGE] = int(old * past_age + new * age / count + 0.5)
    marks[PAST_PAYEE] = int(old * past_payee + new * FULL * pays_known + 0.5)
    marks[PAST_SWITCHES] = int(old * past_switches + new * switches / count + 0.5)
