"""What the classifier sees of a transaction: a row of bytes that is the same whenever it is made."""

import math

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.models.committee import log_odds, name_drivers
from coinsieve.models.opinions import LOG_RATIOS, opinion_of
from coinsieve.processors.clues import Rules
from coinsieve.processors.feature_words import (
    FEATURES,
    FIXED,
    MARKS,
    SUSPECT_COINJOIN,
    TAGGED_ILLICIT,
    TAGGED_REGULAR,
)
from coinsieve.processors.heuristics import is_coinjoin
from coinsieve.processors.keeping import MOST_SIBLINGS, is_round
from coinsieve.processors.standing import ILLICIT, REGULAR, sender_standing
from coinsieve.processors.trails import FULL, MOST_READ, PAST_AGE, REUSE, WALLET, age_of, leave_trail, level
from coinsieve.state.layout import ADDRESS_TYPE, FRESH_ADDRESS, INPUTS, OUTPUTS, TRAILS, TXS, Record
from coinsieve.state.records import Graph, append, edit, read

VERSION = 1
"""Raise it when a feature changes its meaning. Stores then describe their examples again, and learn anew."""

ROW = np.dtype([("marks", "u1", len(MARKS)), *((name, "u1") for name in FIXED)])
_MARKS = len(MARKS)
_STEP = 4
"""Trees tell bytes apart in steps of this."""


@kernel
def meet(
    graph: Graph, rules: Rules, committee: Record, explained_from: float, rows: NDArray[np.void]
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """Give the newest transactions their trails, and return their log-odds and their senders' standings.

    They go one by one, as each hands its opinion on. `rows` is room for one row.
    The shape of a CoinJoin is that of its protocol, so its coins alone decide its opinion.
    """
    first = graph.count[TRAILS]
    odds, known = np.empty(graph.count[TXS] - first), np.empty(graph.count[TXS] - first, np.uint8)
    row, values, stays = rows[0], rows.view(np.uint8), np.empty(MOST_READ)
    for place in range(len(odds)):
        tx, trail = read(graph, TXS, first + place), edit(graph, TRAILS, append(graph, TRAILS))
        leave_trail(graph, rules, committee.share, first + place, trail, stays)
        if is_coinjoin(tx):
            odds[place] = LOG_RATIOS[trail.opinion] * committee.is_grown
        else:
            _describe(graph, first + place, row)
            odds[place] = log_odds(committee, values)
        trail.opinion = opinion_of(odds[place])
        known[place] = sender_standing(graph, tx)[0]
        if known[place] in (ILLICIT, REGULAR):
            trail.drivers[0] = TAGGED_ILLICIT if known[place] == ILLICIT else TAGGED_REGULAR
        elif odds[place] >= explained_from and is_coinjoin(tx):
            trail.drivers[0] = SUSPECT_COINJOIN
        elif odds[place] >= explained_from:
            name_drivers(committee, values, trail.drivers)
    return odds, known


@kernel
def _describe_all(graph: Graph, tx_ids: NDArray[np.int64], rows: NDArray[np.void]) -> None:
    for place in range(len(tx_ids)):
        _describe(graph, tx_ids[place], rows[place])


def describe(graph: Graph, tx_ids: NDArray[np.int64]) -> NDArray[np.uint8]:
    """The rows of stored transactions, as they were on arrival."""
    rows = np.zeros(len(tx_ids), ROW)
    _describe_all(graph, np.ascontiguousarray(tx_ids), rows)
    return rows.view(np.uint8).reshape(-1, len(FEATURES))


@routine
def _describe(graph: Graph, tx_id: int, row: Record) -> None:
    tx, trail = read(graph, TXS, tx_id), read(graph, TRAILS, tx_id)
    for mark in range(_MARKS):
        row.marks[mark] = trail.marks[mark]
    main_id, funds = _inputs(graph, tx, row)
    main = read(graph, OUTPUTS, main_id)
    paid = _outputs(graph, tx, main, row)
    row.fee_rate = 2 * level(min(1e4, max(0.0, funds - paid) / max(1, tx.vsize)))
    row.locktime, row.version = FULL * (tx.fingerprint & 1), _STEP * (tx.fingerprint >> 1 & 3)
    row.sequence, row.script = _STEP * (tx.fingerprint >> 3), _STEP * main.kind
    _main_coin(graph, tx_id, main_id, row)


@routine
def _inputs(graph: Graph, tx: Record, row: Record) -> tuple[int, float]:
    """Also gives the largest coin that it spends, and the value of all, or 0 if some were not read."""
    main = oldest = degrees = same = linked = parents = last_parent = 0
    largest, youngest, funds, count = -1, 1 << 20, 0.0, min(tx.inputs, MOST_READ)
    is_whole = count == tx.inputs
    for input_id in range(tx.first_input, tx.first_input + count):
        output_id = read(graph, INPUTS, input_id).output
        spent = read(graph, OUTPUTS, output_id)
        parent = read(graph, TXS, spent.tx)
        if spent.value > largest:
            main, largest = output_id, spent.value
        funds += spent.value
        is_whole &= output_id != 0
        youngest, oldest = min(youngest, age_of(tx, parent)), max(oldest, age_of(tx, parent))
        degrees += parent.inputs + parent.outputs
        same += spent.tx and parent.fingerprint == tx.fingerprint
        if spent.tx and last_parent:
            linked += _are_linked(graph, min(spent.tx, last_parent), max(spent.tx, last_parent))
        parents, last_parent = parents + (spent.tx != last_parent), spent.tx
    row.youngest, row.oldest = 2 * level(float(min(youngest, oldest))), 2 * level(float(oldest))
    row.centrality, row.clustering = level(float(degrees)), FULL * linked // max(1, count - 1)
    row.same_software, row.parents = FULL * same // max(1, count), _STEP * parents
    return main, funds * is_whole


@routine
def _are_linked(graph: Graph, earlier: int, later: int) -> bool:
    """Whether two parents are one, or the later one's first input comes from the other: a triangle."""
    first_input = read(graph, INPUTS, read(graph, TXS, later).first_input)
    return bool(earlier == later or read(graph, OUTPUTS, first_input.output).tx == earlier)


@routine
def _outputs(graph: Graph, tx: Record, main: Record, row: Record) -> float:
    total = squares = 0.0
    smallest, fresh, rounded, alike, equal, last, returns = 1e16, 0, 0, 0, 0, -1, False
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        total += output.value
        squares += float(output.value) * output.value
        smallest = min(smallest, float(output.value))
        fresh += output.votes & FRESH_ADDRESS != 0
        rounded += is_round(output.value)
        alike += output.kind == main.kind
        equal, last = equal + (output.value == last), output.value
        returns |= output.address == main.address != 0
    count = max(1, tx.outputs)
    mean, each = total / count, FULL / count
    row.inputs, row.outputs = 2 * level(min(1e4, tx.inputs)), 2 * level(min(1e4, count))
    row.ratio = level(16 * tx.inputs / count)
    row.sum, row.mean, row.smallest = level(total / 1000), level(mean / 1000), level(smallest / 1000)
    row.deviation = min(FULL, int(128 * math.sqrt(max(0.0, squares / count - mean * mean)) / (mean + 1)))
    row.fresh, row.round, row.same_type = int(each * fresh), int(each * rounded), int(each * alike)
    row.equal, row.returns_change = int(each * equal), FULL * returns
    row.smallest_share = int(FULL * min(smallest, total) / (total + 1))
    return total


@routine
def _main_coin(graph: Graph, tx_id: int, main_id: int, row: Record) -> None:
    """Where its largest coin comes from, and the signs that this was change."""
    main = read(graph, OUTPUTS, main_id)
    parent, before = read(graph, TXS, main.tx), read(graph, TRAILS, main.tx).marks
    others = rival = 0
    for output_id in range(parent.first_output, parent.first_output + min(parent.outputs, MOST_SIBLINGS)):
        if output_id != main_id:
            sibling = read(graph, OUTPUTS, output_id)
            others += sibling.value
            if 0 < sibling.spender < tx_id:
                rival = max(rival, 1 + sibling.same_fingerprint)
    row.parent_inputs = 2 * level(min(1e4, parent.inputs))
    row.parent_outputs = 2 * level(min(1e4, parent.outputs))
    row.parent_age, row.coin_value = before[PAST_AGE], level(main.value / 1000)
    row.coin_age = 2 * level(float(age_of(read(graph, TXS, tx_id), parent)))
    row.parent_reuse, row.parent_wallet = before[REUSE], before[WALLET]
    row.coin_share, row.sibling = int(FULL * (main.value / (others + main.value + 1))), _STEP * rival
    row.coin_fresh = FULL * (main.votes & FRESH_ADDRESS != 0)
    row.coin_type = FULL * (main.votes & ADDRESS_TYPE != 0)
    row.coin_round = FULL * is_round(main.value)
    row.coin_last = FULL * (main_id == parent.first_output + parent.outputs - 1)
