"""Sweeps of deposit addresses into a service's hot wallet."""

from coinsieve.chain.kernel import routine
from coinsieve.processors.clues import commonness
from coinsieve.processors.clusters import wallet_of
from coinsieve.processors.heuristics import SPLITS
from coinsieve.state.layout import ADDRESSES, OUTPUTS, TXS, Record
from coinsieve.state.records import Graph, read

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
    """Whether a transaction's only output goes to a hot wallet that its own software fills.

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
