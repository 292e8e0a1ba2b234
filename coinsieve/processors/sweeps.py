"""Sweeps of deposit addresses into a service's hot wallet."""

from coinsieve.chain.kernel import routine
from coinsieve.processors.clues import commonness
from coinsieve.processors.clusters import wallet_of
from coinsieve.processors.heuristics import GATHERS, SPLITS
from coinsieve.state.layout import ADDRESSES, FRESH_ADDRESS, INPUTS, OUTPUTS, TXS, Record
from coinsieve.state.records import Graph, edit, read

STREAK = 8
FEWEST_SENDERS = 3
MOST_READ = 48
WHOLE = 0.3
"""About the share of payments that are whole coins, with no change."""
ACCIDENT = 0.001
COLLECTED = 0.95
"""The probability given to such a sweep. It is not learnt."""


@routine
def is_collected(graph: Graph, tx: Record, output_id: int, now: int) -> bool:
    """Whether a transaction's only output goes to a hot wallet that its own software fills."""
    output = read(graph, OUTPUTS, output_id)
    if output.spender_shape & GATHERS and output.votes & FRESH_ADDRESS:
        return True
    return _has_hot_address(graph, tx, output_id, now)


@routine
def note_gathering(graph: Graph, tx: Record) -> None:
    """Mark a transaction's coins if all were sent with its own fingerprint, and too many whole for an accident.

    That is how a hot wallet looks that takes a new address for each sweep. Customers' deposits would be mixed.
    """
    if tx.inputs < FEWEST_SENDERS or not tx.sender:
        return
    senders = last_sender = 0
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        output = read(graph, OUTPUTS, read(graph, INPUTS, input_id).output)
        if output.same_fingerprint != 1:
            return
        parent = read(graph, TXS, output.tx)
        if parent.outputs == 1 and parent.sender:
            sender = wallet_of(graph, parent.sender)
            senders += sender != last_sender
            last_sender = sender
    # Among many coins some are whole anyway, so each that is not cancels one that is.
    by_accident = WHOLE ** max(0, 2 * senders - tx.inputs) * commonness(graph, tx.fingerprint) ** tx.inputs
    if senders >= FEWEST_SENDERS and by_accident < ACCIDENT:
        for input_id in range(tx.first_input, tx.first_input + tx.inputs):
            edit(graph, OUTPUTS, read(graph, INPUTS, input_id).output).spender_shape |= GATHERS


@routine
def _has_hot_address(graph: Graph, tx: Record, output_id: int, now: int) -> bool:
    """Whether an output goes to the address of a hot wallet that reuses it.

    The address's payments from other wallets were whole coins, sent with this fingerprint, as one program
    would and many customers would not: the last STREAK of them, or all if that is too many for an accident.
    It also pays out, with that fingerprint or with change to itself. That sets it apart from a deposit
    address that one customer fills, which is only swept.
    """
    address = read(graph, ADDRESSES, read(graph, OUTPUTS, output_id).address)
    if address.outputs < FEWEST_SENDERS:
        return False
    if read(graph, OUTPUTS, address.last_output).tx <= now:
        output_id = address.last_output
    sweeps = senders = payouts = last_sender = 0
    for _ in range(MOST_READ):
        output = read(graph, OUTPUTS, output_id)
        earlier = read(graph, TXS, output.tx)
        sender = wallet_of(graph, earlier.sender)
        if sender == address.wallet:
            payouts += earlier.outputs > 1
        elif sender and earlier.outputs == 1 and earlier.fingerprint == tx.fingerprint:
            sweeps += 1
            senders += sender != last_sender
            last_sender = sender
            payouts += output.same_fingerprint == 1 and output.spender_shape & SPLITS != 0
        else:
            return False
        if sweeps >= STREAK and payouts:
            return True
        output_id = output.previous
        if not output_id:
            by_accident = (WHOLE * commonness(graph, tx.fingerprint)) ** senders
            return payouts > 0 and senders >= FEWEST_SENDERS and by_accident < ACCIDENT
    return False
