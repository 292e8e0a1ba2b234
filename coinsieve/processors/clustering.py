"""The clustering that a block, or a change of tags, sets off."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.joint import Joint
from coinsieve.chain.kernel import kernel
from coinsieve.processors.change import weigh_again, weigh_change
from coinsieve.processors.clues import TALLY_COUNT, Rules, meet_stranger, rules_of
from coinsieve.processors.clusters import reweigh, wallet_of
from coinsieve.processors.heuristics import cast_votes, is_coinjoin
from coinsieve.processors.propagation import propagate
from coinsieve.processors.sweeps import note_gathering
from coinsieve.processors.wallets import (
    merge,
    merge_inputs,
    note_outgrown,
    reaches,
    seed,
    suspect_inputs,
    take_apart,
    unseed,
)
from coinsieve.state.layout import (
    ADDRESSES,
    DOUBTFUL_COSPEND,
    EDGES,
    INPUTS,
    TALLIES,
    TOTALS,
    TXS,
    UNLINKED,
    WALLETS,
)
from coinsieve.state.records import Graph, edit, read
from coinsieve.state.writable import WritableStore


def cluster_block(store: WritableStore, first_tx: int, joints: NDArray[np.uint8]) -> None:
    """Take in the evidence of a block that the ledger has recorded, and propagate labels."""
    _take_evidence(store.graph, first_tx, joints, rules_of(store.meta.clustering))
    settle(store)


def split(store: WritableStore, wallets: Iterable[int]) -> None:
    """Build wallets again from their transactions, under the tags and corrections that now hold."""
    spenders: list[int] = []
    edges: list[int] = []
    for wallet in sorted(set(wallets) - {0}):
        its_spenders, its_edges = take_apart(store.graph, wallet)
        spenders += its_spenders
        edges += its_edges
    if spenders or edges:
        in_order = np.unique(np.array(spenders, np.int64))
        _put_together(store.graph, in_order, np.array(edges, np.int64), rules_of(store.meta.clustering))
    settle(store)


def follow_owners(store: WritableStore, addresses: NDArray[np.int64], had_owner: NDArray[np.bool_]) -> None:
    """Bring wallets into line with addresses, all seen on the chain, whose owner or its reach has just changed."""
    split(store, _seed_wallets(store.graph, addresses, had_owner).tolist())


def join(store: WritableStore, pairs: NDArray[np.int64]) -> None:
    """Merge the wallets of pairs of addresses on an analyst's word, unless they have different owners."""
    _join(store.graph, pairs)
    settle(store)


def settle(store: WritableStore) -> None:
    propagate(store.graph, store.meta.clustering.propagation_budget)


@kernel
def _take_evidence(graph: Graph, first_tx: int, joints: NDArray[np.uint8], rules: Rules) -> None:
    graph.count[TALLIES] = 1 + TALLY_COUNT
    for tx_id in range(first_tx, first_tx + len(joints)):
        tx = edit(graph, TXS, tx_id)
        tx.joint = joints[tx_id - first_tx]
        if is_coinjoin(tx):
            edit(graph, TOTALS, 1).coinjoins += 1
        tx.sender = merge_inputs(graph, tx_id, rules.multi_input)
        cast_votes(graph, tx_id, rules.round_unit)
        meet_stranger(graph, tx_id)
        note_gathering(graph, tx)
        if tx.joint == Joint.PAYJOIN and rules.multi_input and not tx.flags & UNLINKED:
            suspect_inputs(graph, tx_id)
        for input_id in range(tx.first_input, tx.first_input + tx.inputs):
            weigh_again(graph, rules, read(graph, INPUTS, input_id).output, tx_id)
        weigh_change(graph, rules, tx_id, tx_id)


@kernel
def _put_together(graph: Graph, spenders: NDArray[np.int64], edges: NDArray[np.int64], rules: Rules) -> None:
    """The second half of a split: merge again, and give the edges that still hold their weights back."""
    regained = []
    for tx_id in spenders:
        tx = edit(graph, TXS, tx_id)
        sender = merge_inputs(graph, tx_id, rules.multi_input)
        if sender and not tx.sender:
            regained.append(tx_id)
        if not (sender and tx.sender):
            tx.sender = sender
    for packed in edges:
        edge = read(graph, EDGES, packed >> 8)
        tx = read(graph, TXS, edge.tx)
        if not tx.flags & UNLINKED and (tx.sender or edge.kind == DOUBTFUL_COSPEND):
            reweigh(graph, packed >> 8, packed & 0xFF)
    for tx_id in regained:
        weigh_change(graph, rules, tx_id, graph.count[TXS])


@kernel
def _join(graph: Graph, pairs: NDArray[np.int64]) -> None:
    for at in range(len(pairs)):
        first = read(graph, WALLETS, wallet_of(graph, pairs[at, 0]))
        second = read(graph, WALLETS, wallet_of(graph, pairs[at, 1]))
        if first.size and second.size and not (first.owner and second.owner and first.owner != second.owner):
            merge(graph, pairs[at, 0], pairs[at, 1], 0)


@kernel
def _seed_wallets(
    graph: Graph, addresses: NDArray[np.int64], had_owner: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Seed the wallets for which that is enough, and give the others, which must be split, or else 0."""
    to_split = np.zeros(len(addresses), np.int64)
    for at in range(len(addresses)):
        wallet_id, owner = wallet_of(graph, addresses[at]), read(graph, ADDRESSES, addresses[at]).owner
        present = read(graph, WALLETS, wallet_id).owner
        if had_owner[at] or (present and present != owner):
            to_split[at] = wallet_id
        elif reaches(graph, owner, read(graph, WALLETS, wallet_id).size):
            seed(graph, wallet_id, owner)
        elif present:
            unseed(graph, wallet_id)
        else:
            note_outgrown(graph, wallet_id, owner)
    return to_split
