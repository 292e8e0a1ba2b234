"""Loading the old pages that a block is about to need, many at a time. It changes speed, and no result.

A miss in a kernel waits for the disk alone. Each kernel here follows the records that are at hand, as the later
stages will, and lists the pages at which it had to stop. Those are loaded together, and it runs again
for the ids that it has not yet struck out.
"""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.processors.change import BATCH
from coinsieve.state.layout import ADDRESSES, CLUSTERS, EDGES, OUTPUTS, TRAILS, TXS, WALLETS
from coinsieve.state.records import Graph, is_at_hand, may_be_missing, read
from coinsieve.state.writable import WritableStore


def load_coins(store: WritableStore, parents: NDArray[np.uint32], places: NDArray[np.uint32]) -> None:
    """For inputs that spend these outputs of these transactions, whose ids are only hints."""
    while len(wanted := _wanted_by_coins(store.graph, parents, places)):
        store.load_pages(wanted)


def load_holders(store: WritableStore, addresses: NDArray[np.uint32]) -> None:
    while len(wanted := _wanted_by_holders(store.graph, addresses)):
        store.load_pages(wanted)


@kernel
def _wanted_by_coins(
    graph: Graph, parents: NDArray[np.uint32], places: NDArray[np.uint32]
) -> NDArray[np.int64]:
    wanted = [0][:0]
    for at, tx_id in enumerate(parents):
        if not may_be_missing(graph, TXS, tx_id):
            continue
        before = len(wanted)
        is_at_hand(graph, TRAILS, tx_id, wanted)
        if is_at_hand(graph, TXS, tx_id, wanted):
            parent = read(graph, TXS, tx_id)
            _follow_holder(graph, parent.sender, wanted)
            is_at_hand(graph, EDGES, parent.change_edge, wanted)
            first, count = parent.first_output, int(parent.outputs)
            if count > BATCH:  # its other outputs are seldom weighed again
                first, count = first + min(count - 1, int(places[at])), 1
            for output_id in range(first, first + count):
                if is_at_hand(graph, OUTPUTS, output_id, wanted):
                    _follow_holder(graph, read(graph, OUTPUTS, output_id).address, wanted)
        if len(wanted) == before:
            parents[at] = 0
    return np.array(wanted)


@kernel
def _wanted_by_holders(graph: Graph, addresses: NDArray[np.uint32]) -> NDArray[np.int64]:
    wanted = [0][:0]
    for at, address_id in enumerate(addresses):
        before = len(wanted)
        if may_be_missing(graph, ADDRESSES, address_id):
            _follow_holder(graph, address_id, wanted)
        if len(wanted) == before:
            addresses[at] = 0
    return np.array(wanted)


@routine
def _follow_holder(graph: Graph, address_id: int, wanted: list[int]) -> None:
    if is_at_hand(graph, ADDRESSES, address_id, wanted):
        wallet_id = read(graph, ADDRESSES, address_id).wallet
        if is_at_hand(graph, WALLETS, wallet_id, wanted):
            is_at_hand(graph, CLUSTERS, read(graph, WALLETS, wallet_id).cluster, wanted)
