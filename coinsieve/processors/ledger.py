"""The ledger: a block's transactions, outputs and addresses get their ids, and its inputs their prevouts."""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.block import KEYLESS, UNKNOWN_VALUE, Block, Kind, MalformedError
from coinsieve.chain.kernel import kernel, routine
from coinsieve.chain.wire import NULL_HASH, hash_to_hex
from coinsieve.processors.heuristics import fingerprint
from coinsieve.processors.read_ahead import load_coins, load_holders
from coinsieve.processors.wallets import found_wallet
from coinsieve.state.hashing import FAMILY, hash_scripts, hash_txids
from coinsieve.state.index import ID
from coinsieve.state.layout import ADDRESSES, INPUTS, OUTPUTS, TOTALS, TXS, WALLETS, Record
from coinsieve.state.records import Graph, append, edit, read
from coinsieve.state.writable import WritableStore

NO_SUCH_OUTPUT, OTHER_PREVOUT, OVERSPENT = 1, 2, 3
_FAULTS = {
    NO_SUCH_OUTPUT: "spends an output that its parent does not have",
    OTHER_PREVOUT: "comes with a spent output that differs from the stored one: the spent outputs do not match",
    OVERSPENT: "pays out more than its inputs hold: the spent outputs do not match",
}


def record_block(store: WritableStore, block: Block) -> Block:
    """Record a block, and return it with the prevouts that the store could add."""
    salt, first_tx, first_address = store.meta.salt, store.count(TXS), store.count(ADDRESSES)
    transactions = len(block.txid)
    # Of a block's txids, only the coinbase's can have been seen before: two early ones were.
    may_repeat = transactions if block.hash == NULL_HASH else 1
    hashes = hash_txids(np.concatenate([block.txid, block.prev_txid]), salt)
    rows = store.txids.locate(hashes, surely_new=range(may_repeat, transactions))
    load_coins(store, store.txids.entries[rows[transactions:], ID], block.prev_index)
    parents = _record_transactions(store.graph, block, store.txids.entries, rows, may_repeat)
    store.txids.keep(rows[:transactions], first_tx)

    inherited = block.in_script[(parents == 0) & (block.in_value != UNKNOWN_VALUE)]
    rows = store.scripts.locate(hash_scripts(_joined(block.out_script, inherited), salt))
    load_holders(store, store.scripts.entries[rows, ID])
    block = block._replace(in_value=block.in_value.copy(), in_script=block.in_script.copy())
    fault, place = _record_flows(store.graph, block, first_tx, parents, store.scripts.entries, rows)
    if fault:
        raise MalformedError(f"transaction {hash_to_hex(block.txid[place].tobytes())} {_FAULTS[fault]}")
    store.scripts.keep(rows, first_address)
    return block


def record_addresses(store: WritableStore, scripts: NDArray[np.void]) -> NDArray[np.int64]:
    """The ids of addresses that the chain may not have shown yet."""
    first_address = store.count(ADDRESSES)
    rows = store.scripts.locate(hash_scripts(scripts, store.meta.salt))
    ids = _intern_all(store.graph, scripts, store.scripts.entries, rows)
    store.scripts.keep(rows, first_address)
    return ids


def _joined(first: NDArray[np.void], second: NDArray[np.void]) -> NDArray[np.void]:
    """Concatenate as bytes: numpy copies structured arrays field by field, many times slower."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)


@routine
def _same_bytes(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> bool:
    difference = 0
    for at in range(len(first)):
        difference |= first[at] ^ second[at]
    return difference == 0


@routine
def _is_tx(graph: Graph, hint: int, txid: NDArray[np.uint8]) -> bool:
    return 0 < hint < graph.count[TXS] and _same_bytes(txid, read(graph, TXS, hint).txid)


@kernel
def _record_transactions(
    graph: Graph, block: Block, index: NDArray[np.uint32], rows: NDArray[np.int64], may_repeat: int
) -> NDArray[np.int64]:
    """Returns the id of each input's parent, or 0. `rows` has the txids and then the parents."""
    txids, prev_txids, in_start, out_start = block.txid, block.prev_txid, block.in_start, block.out_start
    parents = np.zeros(len(prev_txids), np.int64)
    for place in range(len(txids)):
        first, last = in_start[place], in_start[place + 1]
        for at in range(first, last):
            hint = index[rows[len(txids) + at], ID]
            if _is_tx(graph, hint, prev_txids[at]):
                parents[at] = hint
        is_repeat = place < may_repeat and _is_tx(graph, index[rows[place], ID], txids[place])
        tx_id = append(graph, TXS)
        if not is_repeat:
            index[rows[place], ID] = tx_id
        tx = edit(graph, TXS, tx_id)
        for byte in range(32):
            tx.txid[byte] = txids[place, byte]
        tx.height, tx.vsize = block.height, block.vsize[place]
        tx.inputs, tx.outputs = last - first, out_start[place + 1] - out_start[place]
        sequence = block.sequence[first] if last > first else 0xFFFFFFFF
        tx.fingerprint = fingerprint(block.version[place], block.locktime[place], sequence)
    return parents


@kernel
def _record_flows(
    graph: Graph,
    block: Block,
    first_tx: int,
    parents: NDArray[np.int64],
    index: NDArray[np.uint32],
    rows: NDArray[np.int64],
) -> tuple[int, int]:
    """Record inputs and outputs, and fill in the block's prevouts. Returns a fault and its place, or zeros."""
    in_value, in_script, out_value, out_script = (
        block.in_value,
        block.in_script,
        block.out_value,
        block.out_script,
    )
    next_row = len(out_value)
    for place in range(len(block.txid)):
        tx_id = first_tx + place
        tx = edit(graph, TXS, tx_id)
        tx.first_input = graph.count[INPUTS]
        balance, is_resolved = 0, tx.inputs > 0
        for at in range(block.in_start[place], block.in_start[place + 1]):
            spend = edit(graph, INPUTS, append(graph, INPUTS))
            if parents[at]:
                parent = read(graph, TXS, parents[at])
                if block.prev_index[at] >= parent.outputs:
                    return NO_SUCH_OUTPUT, place
                spend.output = parent.first_output + block.prev_index[at]
                if not _fits(graph, spend.output, in_value[at], in_script[at]):
                    return OTHER_PREVOUT, place
            elif in_value[at] != UNKNOWN_VALUE:
                address = _intern(graph, in_script[at], index, rows[next_row])
                spend.output = _add_output(graph, in_value[at], in_script[at].kind, address, tx_id, False)
                next_row += 1
            else:
                edit(graph, TOTALS, 1).unresolved_inputs += 1
                is_resolved = False
                continue
            in_value[at] = _spend(graph, spend.output, tx_id, in_script[at])
            spend.links = _proves_owner(in_script[at].kind, block.in_flags[at])
            balance += in_value[at]
        tx.first_output = graph.count[OUTPUTS]
        for at in range(block.out_start[place], block.out_start[place + 1]):
            address = _intern(graph, out_script[at], index, rows[at])
            _add_output(graph, out_value[at], out_script[at].kind, address, tx_id, True)
            balance -= out_value[at]
        if is_resolved and balance < 0:
            return OVERSPENT, place
        tx.fee = balance if is_resolved else -1
    return 0, 0


@routine
def _proves_owner(kind: int, flags: int) -> bool:
    """Anyone can spend an anchor, a future witness version, many a non-standard script and a keyless one."""
    if kind == Kind.P2SH or kind == Kind.P2WSH:
        return not flags & KEYLESS
    return Kind.P2PK <= kind <= Kind.P2TR


@routine
def _is_kin(first: Record, second: Record) -> bool:
    same_type = FAMILY[first.kind] == FAMILY[second.kind] and first.version == second.version
    return bool(same_type and first.length == second.length and _same_bytes(first.key, second.key))


@routine
def _copy_script(target: Record, source: Record, kind: int) -> None:
    target.kind, target.version, target.length = kind, source.version, source.length
    for byte in range(len(source.key)):
        target.key[byte] = source.key[byte]


@routine
def _fits(graph: Graph, output_id: int, value: int, script: Record) -> bool:
    if value == UNKNOWN_VALUE:
        return True
    output = read(graph, OUTPUTS, output_id)
    if output.value != value or output.kind != script.kind:
        return False
    return not output.address or _is_kin(read(graph, ADDRESSES, output.address).script, script)


@routine
def _spend(graph: Graph, output_id: int, tx: int, script: Record) -> int:
    """Mark an output as spent, copy its script out, and return its value."""
    output = edit(graph, OUTPUTS, output_id)
    if output.address:
        address = edit(graph, ADDRESSES, output.address)
        address.balance -= 0 if output.spender else output.value
        _copy_script(script, address.script, output.kind)
    output.spender = tx
    return int(output.value)


@routine
def _add_output(graph: Graph, value: int, kind: int, address_id: int, tx: int, is_own: bool) -> int:
    """Record an output of `tx` or, if it is not its own, a prevout of it from outside the stored chain."""
    output_id = append(graph, OUTPUTS)
    output = edit(graph, OUTPUTS, output_id)
    output.value, output.kind, output.address, output.tx = value, kind, address_id, tx if is_own else 0
    if address_id:
        address = edit(graph, ADDRESSES, address_id)
        output.previous, address.last_output = address.last_output, output_id
        address.outputs += 1
        address.balance += value
        if not address.first_tx:
            address.first_tx, address.inherited = tx, not is_own
            edit(graph, TOTALS, 1).addresses += 1
            found_wallet(graph, address_id)
    return output_id


@routine
def _intern(graph: Graph, script: Record, index: NDArray[np.uint32], row: int) -> int:
    """The id of a script's address, which is new if need be. OP_RETURN has none."""
    if script.kind == Kind.OP_RETURN:
        return 0
    kin = int(index[row, ID])
    if 0 < kin < graph.count[ADDRESSES] and _is_kin(read(graph, ADDRESSES, kin).script, script):
        known = read(graph, ADDRESSES, kin)
        if (known.script.kind == Kind.P2WPKH) == (script.kind == Kind.P2WPKH):
            return kin
        if known.twin:
            return int(known.twin)
    else:
        kin = 0
    address_id = append(graph, ADDRESSES)
    append(graph, WALLETS)
    address = edit(graph, ADDRESSES, address_id)
    _copy_script(address.script, script, Kind.P2PKH.value if script.kind == Kind.P2PK else script.kind)
    if kin:
        address.twin, edit(graph, ADDRESSES, kin).twin = kin, address_id
    else:
        index[row, ID] = address_id
    return address_id


@kernel
def _intern_all(
    graph: Graph, scripts: NDArray[np.void], index: NDArray[np.uint32], rows: NDArray[np.int64]
) -> NDArray[np.int64]:
    ids = np.empty(len(scripts), np.int64)
    for at in range(len(scripts)):
        ids[at] = _intern(graph, scripts[at], index, rows[at])
    return ids
