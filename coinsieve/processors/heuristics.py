"""The six change heuristics, in BlockSci's meaning: each votes for the outputs that it does not rule out.

The seventh heuristic, multi-input, is in `wallets`. To add one, write a function and give it a row in
`_votes_on_arrival` or `_votes_of_spender`, and a bit in `state.layout.VOTES`.
"""

from typing import NamedTuple

from coinsieve.chain.block import Kind
from coinsieve.chain.joint import LAST_COINJOIN, Joint
from coinsieve.chain.kernel import routine
from coinsieve.state.layout import (
    ADDRESS_TYPE,
    ADDRESSES,
    FRESH_ADDRESS,
    INPUTS,
    LOCKTIME,
    OPTIMAL_CHANGE,
    OUTPUTS,
    PEELING_CHAIN,
    PEELS,
    POWER_OF_TEN,
    SPENT_JOINTLY,
    TXS,
    Record,
)
from coinsieve.state.records import Graph, edit, read

USES_LOCKTIME = 1
FINGERPRINTS = 32
# A transaction's shape, as bits. The two between these grade its number of inputs.
SPLITS = 1  # it pays several addresses
RETURNS_CHANGE = 8  # and one is a used address of its sender's wallet
GATHERS = 16  # see sweeps.note_gathering


@routine
def fingerprint(version: int, locktime: int, sequence: int) -> int:
    """The habits by which wallet software differs: locktime use, version, and the first input's sequence."""
    return int(locktime > 0) | min(version, 3) << 1 | min(0xFFFFFFFF - sequence, 3) << 3


class Spend(NamedTuple):
    """What the heuristics know of a transaction as it arrives."""

    tx: int
    kind: int
    """The script type that all inputs share, or UNKNOWN."""
    smallest: int
    """The smallest input, or 0 if any is unresolved."""
    round_unit: int


@routine
def address_type(graph: Graph, spend: Spend, output: Record) -> bool:
    """Change has the script type of the inputs."""
    return bool(output.kind == spend.kind)


@routine
def fresh_address(graph: Graph, spend: Spend, output: Record) -> bool:
    """Change goes to a key that no earlier transaction has paid."""
    address = read(graph, ADDRESSES, output.address)
    twin_first_tx = read(graph, ADDRESSES, address.twin).first_tx
    is_first = address.first_tx == spend.tx and not address.inherited
    return bool(is_first and (twin_first_tx == 0 or twin_first_tx >= spend.tx))


@routine
def optimal_change(graph: Graph, spend: Spend, output: Record) -> bool:
    """Change is below the smallest input, or that input would not have been needed."""
    return bool(output.value < spend.smallest)


@routine
def power_of_ten(graph: Graph, spend: Spend, output: Record) -> bool:
    """Change is not a round amount."""
    return bool(output.value % spend.round_unit != 0)


@routine
def locktime(tx: Record, spender: Record) -> bool:
    """Change is spent by software that treats the locktime in the same way."""
    return bool(tx.fingerprint & USES_LOCKTIME == spender.fingerprint & USES_LOCKTIME)


@routine
def peeling_chain(tx: Record, spender: Record) -> bool:
    """Change carries a peeling chain on."""
    return has_peel_shape(tx) and has_peel_shape(spender)


@routine
def _votes_on_arrival(graph: Graph, spend: Spend, output: Record) -> int:
    return (
        ADDRESS_TYPE * address_type(graph, spend, output)
        | FRESH_ADDRESS * fresh_address(graph, spend, output)
        | OPTIMAL_CHANGE * optimal_change(graph, spend, output)
        | POWER_OF_TEN * power_of_ten(graph, spend, output)
    )


@routine
def _votes_of_spender(tx: Record, spender: Record) -> int:
    return LOCKTIME * locktime(tx, spender) | PEELING_CHAIN * peeling_chain(tx, spender)


@routine
def is_coinjoin(tx: Record) -> bool:
    return bool(Joint.NONE < tx.joint <= LAST_COINJOIN)


@routine
def has_peel_shape(tx: Record) -> bool:
    return bool(tx.inputs == 1 and tx.outputs == 2)


@routine
def grade_of(inputs: int) -> int:
    return int(inputs > 1) + int(inputs > 3) + int(inputs > 9)


@routine
def shape_of(graph: Graph, tx: Record) -> int:
    """What a spender is like. Each coin keeps it, which spares reading that transaction again."""
    home = read(graph, ADDRESSES, tx.sender).wallet
    paid = returned = 0
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        if output.address:
            paid += 1
            returned += output.previous != 0 and read(graph, ADDRESSES, output.address).wallet == home
    return grade_of(tx.inputs) << 1 | (SPLITS | RETURNS_CHANGE * (returned > 0) if paid > 1 else 0)


@routine
def cast_votes(graph: Graph, tx_id: int, round_unit: int) -> None:
    """Vote on a transaction's outputs, and cast the deferred votes on those that it spends."""
    tx = read(graph, TXS, tx_id)
    kind = smallest = 0
    shape = shape_of(graph, tx)
    for place in range(tx.inputs):
        output_id = read(graph, INPUTS, tx.first_input + place).output
        spent = read(graph, OUTPUTS, output_id)
        kind = spent.kind if place == 0 or spent.kind == kind else Kind.UNKNOWN.value
        smallest = spent.value if place == 0 else min(smallest, spent.value)
        if spent.tx:
            _cast_deferred_votes(graph, output_id, tx_id, shape)
    spend = Spend(tx_id, kind, smallest, round_unit)
    while_unspent = LOCKTIME | (PEELING_CHAIN if tx.flags & PEELS else 0)
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = edit(graph, OUTPUTS, output_id)
        if output.address:
            output.votes = _votes_on_arrival(graph, spend, output) | while_unspent


@routine
def _cast_deferred_votes(graph: Graph, output_id: int, spender_id: int, shape: int) -> None:
    output = edit(graph, OUTPUTS, output_id)
    tx, spender = read(graph, TXS, output.tx), read(graph, TXS, spender_id)
    if peeling_chain(tx, spender):
        edit(graph, TXS, spender_id).flags |= PEELS
        if not tx.flags & PEELS:  # it starts the chain, which only now shows
            edit(graph, TXS, output.tx).flags |= PEELS
            sibling = edit(graph, OUTPUTS, 2 * tx.first_output + 1 - output_id)
            if sibling.address and not 0 < sibling.spender < spender_id:
                sibling.votes |= PEELING_CHAIN
    output.votes = output.votes & ~(LOCKTIME | PEELING_CHAIN) | _votes_of_spender(tx, spender)
    output.spender_shape = shape
    is_joint = spender.joint != Joint.NONE and spender.joint != Joint.PAYJOIN
    output.same_fingerprint = SPENT_JOINTLY if is_joint else int(tx.fingerprint == spender.fingerprint)
