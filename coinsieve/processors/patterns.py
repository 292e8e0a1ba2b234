"""The shapes of laundering. Honest services peel, batch and sweep all day, so only exposed funds are looked at."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.processors.exposure import carries_peel_on, holder_of
from coinsieve.processors.heuristics import is_coinjoin
from coinsieve.settings.alerts import Alerting
from coinsieve.state.layout import EXPOSURES, INPUTS, OUTPUTS, TXS, Record
from coinsieve.state.records import Graph, read
from coinsieve.state.writable import WritableStore
from coinsieve.tags import RISKS

PEEL_CHAIN, PEEL_CASH_OUT, FAN, LAYERING, AFTER_MIXER = range(1, 6)
PATTERNS = {
    PEEL_CHAIN: (
        "peel-chain",
        "Peel chain: {} transactions in a row each pay out a part and pass the rest on.",
    ),
    PEEL_CASH_OUT: (
        "peel-chain",
        "Peel chain: after {} or more hops, it peels a part off to a known service.",
    ),
    FAN: ("fan-out-fan-in", "Fan-out, then fan-in: it gathers {} coins that one transaction had scattered."),
    LAYERING: ("rapid-layering", "Rapid layering: most of the funds made all those hops within {blocks}."),
    AFTER_MIXER: ("deposit-after-mixer", "Pays a known service {blocks} after the funds left a mixer."),
}
"""The name of each, and its sentence, which takes one figure."""

MIXER = RISKS.index("mixer")
MIXER_HOPS = 3
FAN_DEPTH = 3
"""The transactions that a scattered coin may pass through, counting the one that scattered it."""


class Shapes(NamedTuple):
    """A length of 0 turns its pattern off, and so does `mixer_blocks` of -1."""

    peel_hops: int
    fan_width: int
    layering_hops: int
    layering_blocks: int
    mixer_blocks: int


def find_patterns(store: WritableStore, rows: NDArray[np.void], rules: Alerting) -> NDArray[np.int64]:
    """For each exposure: the pattern that it is part of, or 0, and that pattern's figure."""
    shapes = Shapes(
        rules.peel_hops * rules.peel_chain,
        rules.fan_width * rules.fan_out_fan_in,
        rules.layering_hops * rules.rapid_layering,
        rules.layering_blocks,
        rules.mixer_blocks if rules.deposit_after_mixer else -1,
    )
    found = np.zeros((len(rows), 2), np.int64)
    _match_all(store.graph, rows, rules.min_pattern_share, shapes, found)
    return found


@kernel
def _match_all(
    graph: Graph, rows: NDArray[np.void], min_share: float, shapes: Shapes, found: NDArray[np.int64]
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        tx = read(graph, TXS, row.tx)
        if row.hops and row.share >= min_share and not is_coinjoin(tx):
            found[at, 0], found[at, 1] = _match(graph, tx, row, shapes)


@routine
def _match(graph: Graph, tx: Record, row: Record, shapes: Shapes) -> tuple[int, int]:
    """A chain is reported at the hop where it becomes one, and where it cashes out: not at every hop."""
    if row.risk == MIXER and row.hops <= MIXER_HOPS:
        blocks = _since_source(graph, tx, row)[0]
        if blocks <= shapes.mixer_blocks and pays_service(graph, tx):
            return AFTER_MIXER, blocks
    peels = _peel_length(graph, row.tx, shapes.peel_hops + 1)
    if shapes.peel_hops and peels >= shapes.peel_hops:
        if pays_service(graph, tx):
            return PEEL_CASH_OUT, shapes.peel_hops
        if peels == shapes.peel_hops:
            return PEEL_CHAIN, peels
    if 0 < shapes.fan_width <= tx.inputs and tx.outputs <= 2:
        gathered = _gathered(graph, tx, shapes.fan_width)
        if gathered >= shapes.fan_width and 2 * gathered >= tx.inputs:
            return FAN, gathered
    if row.hops == shapes.layering_hops and peels < row.hops:
        blocks, amount = _since_source(graph, tx, row)
        if blocks <= shapes.layering_blocks and 2 * row.amount >= amount:
            return LAYERING, blocks + 1
    return 0, 0


@routine
def _since_source(graph: Graph, tx: Record, row: Record) -> tuple[int, int]:
    """The blocks since the funds left their source, and how much left it."""
    first = read(graph, EXPOSURES, row.via)
    while first.via:
        first = read(graph, EXPOSURES, first.via)
    return np.int64(tx.height) - np.int64(read(graph, TXS, first.tx).height), first.amount  # type: ignore[return-value]


@routine
def pays_service(graph: Graph, tx: Record) -> bool:
    """Not as one of a batch, in which nothing says that the exposed part was meant for the service."""
    for output_id in range(tx.first_output, tx.first_output + (tx.outputs if tx.outputs <= 2 else 0)):
        payee = holder_of(graph, read(graph, OUTPUTS, output_id).address)
        if payee.is_service and not payee.own_risks | payee.owner_risks:
            return True
    return False


@routine
def _first_parent(graph: Graph, tx: Record) -> int:
    return int(read(graph, OUTPUTS, read(graph, INPUTS, tx.first_input).output).tx) if tx.inputs else 0


@routine
def _peel_length(graph: Graph, tx_id: int, most: int) -> int:
    """The exposed transactions in the peel chain that ends at this one."""
    length, tx = 1, read(graph, TXS, tx_id)
    while length < most and carries_peel_on(graph, tx):
        tx = read(graph, TXS, _first_parent(graph, tx))
        if not tx.exposures:
            break
        length += 1
    return length


@routine
def _gathered(graph: Graph, tx: Record, width: int) -> int:
    """How many inputs come from the fan-out that most of them come from, by Boyer and Moore's vote."""
    leader, lead, count = 0, 0, 0
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        fan = _fan_behind(graph, input_id, width)
        if fan:
            leader = leader if lead else fan
            lead += 1 if fan == leader else -1
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        count += leader != 0 and _fan_behind(graph, input_id, width) == leader
    return count


@routine
def _fan_behind(graph: Graph, input_id: int, width: int) -> int:
    """The nearest exposed transaction with this many outputs, along single inputs, or 0."""
    tx_id = int(read(graph, OUTPUTS, read(graph, INPUTS, input_id).output).tx)
    for _ in range(FAN_DEPTH):
        tx = read(graph, TXS, tx_id)
        if not tx.exposures or is_coinjoin(tx):
            break
        if tx.outputs >= width:
            return tx_id
        tx_id = _first_parent(graph, tx) if tx.inputs == 1 else 0
    return 0
