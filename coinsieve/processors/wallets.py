"""Wallets: addresses that were spent together. This is the multi-input heuristic, with its exceptions."""

from coinsieve.chain.joint import Joint
from coinsieve.chain.kernel import kernel, routine
from coinsieve.processors.clusters import (
    add_edge,
    cluster_for,
    follow,
    label_of,
    leave,
    move,
    reweigh,
    thread_end,
    wallet_of,
)
from coinsieve.processors.waking import AFRESH, ON_BORDER, VAST, review, self_weight, wake
from coinsieve.state.layout import (
    ADDRESSES,
    CLUSTERS,
    CONFLICT,
    DOUBTFUL_COSPEND,
    EDGES,
    INPUTS,
    OUTPUTS,
    OWNERS,
    TOTALS,
    TXS,
    UNLINKED,
    WALLETS,
)
from coinsieve.state.records import Graph, append, edit, read
from coinsieve.tags import SANCTIONS

DOUBTFUL_WEIGHT = 40


@routine
def found_wallet(graph: Graph, address_id: int) -> None:
    """Make an address a wallet by itself: a seed, if a tag says whose it is."""
    address = edit(graph, ADDRESSES, address_id)
    address.wallet = address_id
    address.next_member = address.link = address.link_tx = 0
    edit(graph, WALLETS, address_id).size = 1
    totals = edit(graph, TOTALS, 1)
    totals.wallets += 1
    totals.clusters += 1
    if address.owner:
        seed(graph, address_id, address.owner)


@routine
def seed(graph: Graph, wallet: int, owner_id: int) -> None:
    """Fix a wallet in its owner's cluster."""
    if not read(graph, OWNERS, owner_id).cluster:
        cluster = edit(graph, OWNERS, owner_id).cluster = append(graph, CLUSTERS)
        edit(graph, CLUSTERS, cluster).owner = owner_id
    move(graph, wallet, read(graph, OWNERS, owner_id).cluster)
    edit(graph, WALLETS, wallet).owner = owner_id


@routine
def reaches(graph: Graph, owner_id: int, size: int) -> bool:
    """Whether an owner's tags vouch for a wallet of this many addresses."""
    reach = read(graph, OWNERS, owner_id).reach
    return bool(not reach or size <= reach)


@routine
def unseed(graph: Graph, wallet: int) -> None:
    move(graph, wallet, 0)
    note_outgrown(graph, wallet, read(graph, WALLETS, wallet).owner)
    edit(graph, WALLETS, wallet).owner = 0
    review(graph, wallet)


@routine
def note_outgrown(graph: Graph, wallet_id: int, owner_id: int) -> None:
    """Of several such owners, a wallet remembers the first, unless a later one is sanctioned."""
    if owner_id:
        wallet = edit(graph, WALLETS, wallet_id)
        if not wallet.outgrown or read(graph, OWNERS, owner_id).risks >> SANCTIONS & 1:
            wallet.outgrown = owner_id


@routine
def merge(graph: Graph, address: int, other: int, tx: int) -> None:
    """Join the wallets of two addresses, which must not have different owners. The larger keeps its name."""
    kept_id, absorbed_id = wallet_of(graph, address), wallet_of(graph, other)
    if kept_id == absorbed_id:
        return
    if read(graph, WALLETS, absorbed_id).size > read(graph, WALLETS, kept_id).size:
        address, other, kept_id, absorbed_id = other, address, absorbed_id, kept_id
    kept, absorbed = edit(graph, WALLETS, kept_id), edit(graph, WALLETS, absorbed_id)
    if kept.owner and not reaches(graph, kept.owner, kept.size + absorbed.size):
        unseed(graph, kept_id)
    if absorbed.owner and not reaches(graph, absorbed.owner, kept.size + absorbed.size):
        unseed(graph, absorbed_id)
    note_outgrown(graph, kept_id, absorbed.outgrown)
    if absorbed.owner and not kept.owner:
        seed(graph, kept_id, absorbed.owner)
    if absorbed.edges or absorbed.cluster:
        move(graph, absorbed_id, cluster_for(graph, label_of(graph, kept_id)))
        _take_edges(graph, kept_id, absorbed_id)

    _hang_tree(graph, other, address, tx)
    member, last = absorbed_id, absorbed_id
    while member:
        record = edit(graph, ADDRESSES, member)
        record.wallet = kept_id
        last, member = member, record.next_member
    head = edit(graph, ADDRESSES, kept_id)
    edit(graph, ADDRESSES, last).next_member = head.next_member
    head.next_member = absorbed_id

    leave(graph, absorbed_id)
    if kept.cluster:
        edit(graph, CLUSTERS, kept.cluster).addresses += absorbed.size
    if kept.size < VAST and self_weight(kept.size + absorbed.size) > self_weight(kept.size):
        wake(graph, kept_id, AFRESH)
    if absorbed.awake & ON_BORDER:
        wake(graph, kept_id, ON_BORDER)
    kept.size += absorbed.size
    _dissolve(graph, absorbed_id)
    review(graph, kept_id)


@routine
def _take_edges(graph: Graph, kept_id: int, absorbed_id: int) -> None:
    """Hand over the edges of a wallet of the same label. Those between the two no longer count."""
    kept, absorbed = edit(graph, WALLETS, kept_id), read(graph, WALLETS, absorbed_id)
    between = 0
    end = int(absorbed.edges)
    while end:
        other, weight, following = follow(graph, end)
        between += weight if other == kept_id else 0
        thread_end(graph, end, kept_id)
        end = following
    kept.total += absorbed.total - 2 * between
    kept.own += absorbed.own - 2 * between
    kept.rival += absorbed.rival


@routine
def _hang_tree(graph: Graph, address: int, parent: int, tx: int) -> None:
    """Hang a wallet's tree of co-spends from another by turning round the path from `address` to its root."""
    while address:
        record = edit(graph, ADDRESSES, address)
        old_parent, old_tx = int(record.link), int(record.link_tx)
        record.link, record.link_tx = parent, tx
        address, parent, tx = old_parent, address, old_tx


@routine
def _dissolve(graph: Graph, wallet_id: int) -> None:
    """End a wallet that is a cluster by itself. It keeps its place in the queue, where it is passed over."""
    wallet = edit(graph, WALLETS, wallet_id)
    wallet.size = wallet.owner = wallet.outgrown = wallet.edges = wallet.total = wallet.own = wallet.rival = 0
    totals = edit(graph, TOTALS, 1)
    totals.wallets -= 1
    totals.clusters -= 1


@routine
def _signer(graph: Graph, input_id: int) -> int:
    """The address that an input proves its signer to hold, or 0."""
    spend = read(graph, INPUTS, input_id)
    return int(read(graph, OUTPUTS, spend.output).address) if spend.links else 0


@routine
def _survey(graph: Graph, tx_id: int) -> tuple[int, int, int]:
    """The input address whose wallet leads the merge, the inputs' known owner, and a second one if any.

    The largest wallet leads. Among equals a lone one does, so that the merged wallet has to be won
    by its edges, and does not inherit a label that one of them may have brought by mistake.
    """
    tx = read(graph, TXS, tx_id)
    leader = rank = owner = second_owner = 0
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        address = _signer(graph, input_id)
        if address:
            wallet = read(graph, WALLETS, wallet_of(graph, address))
            if 2 * wallet.size + (wallet.cluster == 0) > rank:
                leader, rank = address, 2 * wallet.size + (wallet.cluster == 0)
            if wallet.owner and owner and wallet.owner != owner:
                second_owner = wallet.owner
            elif wallet.owner:
                owner = wallet.owner
    return leader, owner, second_owner


@routine
def merge_inputs(graph: Graph, tx_id: int, multi_input: bool) -> int:
    """Merge the wallets that fund a transaction of one maker. Returns one of their addresses, or 0.

    Without `multi_input` nothing merges, and only a transaction that one wallet funds has a sender.
    """
    tx = read(graph, TXS, tx_id)
    if tx.flags & UNLINKED or (tx.joint != Joint.NONE and tx.joint != Joint.TX0):
        return 0
    if tx.inputs == 1:  # most have, and this spares the wallet's page
        return _signer(graph, tx.first_input)
    leader, owner, second_owner = _survey(graph, tx_id)
    if (second_owner != 0) != (tx.flags & CONFLICT != 0):
        edit(graph, TXS, tx_id).flags ^= CONFLICT
        edit(graph, TOTALS, 1).conflicts += 1 if second_owner else -1
    if second_owner:
        edit(graph, OWNERS, owner).last_conflict = edit(graph, OWNERS, second_owner).last_conflict = tx_id
        return 0
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        address = _signer(graph, input_id)
        if address and wallet_of(graph, address) != wallet_of(graph, leader):
            if not multi_input:
                return 0
            merge(graph, leader, address, tx_id)
    return leader


@routine
def suspect_inputs(graph: Graph, tx_id: int) -> None:
    """Record the co-spend of a suspected PayJoin as light edges, which any better evidence outweighs."""
    tx = read(graph, TXS, tx_id)
    leader = _survey(graph, tx_id)[0]
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        address = _signer(graph, input_id)
        if address and wallet_of(graph, address) != wallet_of(graph, leader):
            reweigh(graph, add_edge(graph, leader, address, tx_id, DOUBTFUL_COSPEND), DOUBTFUL_WEIGHT)


@kernel
def take_apart(graph: Graph, wallet_id: int) -> tuple[list[int], list[int]]:
    """Make each address of a wallet a wallet again, the first half of a split.

    Returns the transactions that spent from it, and its edges with their weights (`id << 8 | weight`).
    """
    wallet = edit(graph, WALLETS, wallet_id)
    move(graph, wallet_id, 0)
    ends, edges = [], []
    end = int(wallet.edges)
    while end:
        _, weight, following = follow(graph, end)
        ends.append(end)
        if weight:
            edges.append(end >> 1 << 8 | weight)
            reweigh(graph, end >> 1, 0)
        end = following
    _dissolve(graph, wallet_id)

    spenders = []
    member = wallet_id
    while member:
        address = read(graph, ADDRESSES, member)
        output_id, following = address.last_output, address.next_member
        while output_id:
            output = read(graph, OUTPUTS, output_id)
            if output.spender:
                spenders.append(int(output.spender))
            output_id = output.previous
        found_wallet(graph, member)
        member = following
    for end in ends:
        thread_end(graph, end, read(graph, EDGES, end >> 1).address[end & 1])
    return spenders, edges
