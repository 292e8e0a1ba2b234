"""Exposure: the share of a transaction's value that comes from, or goes to, each category of risk.

It follows the haircut rule: every output carries its transaction's shares. Direct and indirect exposure are
kept apart, and so is what rests on inferred links alone, so that weak evidence never borrows from strong.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.processors.clusters import label_of, wallet_of
from coinsieve.processors.heuristics import is_coinjoin
from coinsieve.state.layout import (
    ADDRESSES,
    CLUSTERS,
    COSPENT,
    EXPOSURES,
    INFERRED,
    INPUTS,
    OUTPUTS,
    OWNERS,
    STOPPED_AT_COINJOIN,
    STOPPED_AT_HOP_LIMIT,
    STOPPED_AT_LIKELY_SERVICE,
    STOPPED_AT_SERVICE,
    TAGGED,
    TXS,
    WALLETS,
    Record,
)
from coinsieve.state.records import Graph, append, edit, read
from coinsieve.state.writable import WritableStore
from coinsieve.tags import SANCTIONS

RISK_COUNT = 8
LONGEST_PEEL = 250
"""Along a peel chain the funds stay in one hand, so exposure goes on to this many hops, past the usual limit."""
RECEIVED, INHERITED, SENT = range(3)

# One sum for each route, strength of evidence and risk, with the largest part of it as its witness.
_SUM = np.dtype([(name, "i8") for name in ("amount", "largest", "basis", "hops", "source", "owner", "via")])
_PER_ROUTE = 2 * RISK_COUNT
_SUMS = 3 * _PER_ROUTE


class Limits(NamedTuple):
    max_hops: int
    min_share: float
    min_satoshis: int
    service_size: int


class Holder(NamedTuple):
    """What the tags say of an address."""

    own_risks: int
    owner: int
    owner_risks: int
    basis: int
    """How it is tied to `owner`."""
    is_service: bool
    size: int
    """Its payments or its wallet's addresses, whichever are more."""


def expose(store: WritableStore, tx_ids: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Work out the exposure of transactions, in rising order, anew. Says for which it is not what it was."""
    rules = store.meta.exposure
    limits = Limits(rules.max_hops, float(rules.min_share), rules.min_satoshis, rules.service_size)
    changed = np.zeros(len(tx_ids), np.bool_)
    _expose_all(store.graph, tx_ids, limits, np.zeros(_SUMS, _SUM), changed)
    return changed


@routine
def holder_of(graph: Graph, address_id: int) -> Holder:
    address = read(graph, ADDRESSES, address_id)
    wallet = read(graph, WALLETS, address.wallet)
    owner_id = int(address.owner or wallet.owner)
    if wallet.cluster and not owner_id:
        owner_id = int(read(graph, CLUSTERS, wallet.cluster).owner)
    basis = TAGGED if address.owner else COSPENT if wallet.owner else INFERRED
    owner_risks, is_service = 0, bool(address.service)
    if owner_id:
        owner = read(graph, OWNERS, owner_id)
        owner_risks, is_service = int(owner.risks), is_service or (bool(owner.service) and basis != INFERRED)
    return Holder(
        int(address.risks), owner_id, owner_risks, basis, is_service, max(address.outputs, wallet.size)
    )


@routine
def carries_peel_on(graph: Graph, tx: Record) -> bool:
    """Whether it has one input and two outputs, and spends the larger output of another such transaction."""
    if tx.inputs != 1 or tx.outputs != 2:
        return False
    output_id = read(graph, INPUTS, tx.first_input).output
    output = read(graph, OUTPUTS, output_id)
    parent = read(graph, TXS, output.tx)
    if parent.inputs != 1 or parent.outputs != 2:
        return False
    return bool(output.value > read(graph, OUTPUTS, 2 * parent.first_output + 1 - output_id).value)


@kernel
def _expose_all(
    graph: Graph,
    tx_ids: NDArray[np.int64],
    limits: Limits,
    sums: NDArray[np.void],
    changed: NDArray[np.bool_],
) -> None:
    for at in range(len(tx_ids)):
        tx = edit(graph, TXS, tx_ids[at])
        tx.stops = 0
        paid_in, traced, used = _sum_inputs(graph, tx, limits, sums)
        paid_out, used_by_outputs = _sum_outputs(graph, tx, sums)
        value = max(paid_in, paid_out, 1)
        tx.untraced = round(100 * (1 - traced / value)) if tx.inputs else 0
        if used or used_by_outputs or tx.exposures:
            _apply_floors(sums, value, limits)
            changed[at] = _differs(graph, tx, sums)
            _store_sums(graph, tx_ids[at], value, sums, changed[at])


@routine
def _sum_inputs(graph: Graph, tx: Record, limits: Limits, sums: NDArray[np.void]) -> tuple[int, float, bool]:
    """Returns the known inputs' value, how much of it could be traced, and whether any is exposed."""
    paid_in, traced, used = 0, 0.0, False
    for input_id in range(tx.first_input, tx.first_input + tx.inputs):
        output = read(graph, OUTPUTS, read(graph, INPUTS, input_id).output)
        paid_in += output.value
        holder = holder_of(graph, output.address)
        if holder.own_risks or holder.owner_risks:
            _add_direct(sums, RECEIVED, holder, output)
            used = True
        if holder.own_risks or (holder.owner_risks and holder.basis != INFERRED):
            traced += output.value
        elif holder.is_service:
            tx.stops |= STOPPED_AT_SERVICE
            traced += output.value
        elif holder.size >= limits.service_size:
            tx.stops |= STOPPED_AT_LIKELY_SERVICE
        elif output.tx:
            parent = read(graph, TXS, output.tx)
            if is_coinjoin(parent):
                tx.stops |= STOPPED_AT_COINJOIN
                continue
            tx.stops |= parent.stops
            traced += output.value * (1 - parent.untraced / 100)
            if parent.exposures:
                _inherit(graph, tx, parent, output.value, limits.max_hops, sums)
                used = True
    return paid_in, traced, used


@routine
def _inherit(
    graph: Graph, tx: Record, parent: Record, value: int, max_hops: int, sums: NDArray[np.void]
) -> None:
    """A row whose source is no longer what it was taken for spreads no further, rescreened or not."""
    for row_id in range(parent.first_exposure, parent.first_exposure + parent.exposures):
        row = read(graph, EXPOSURES, row_id)
        source = holder_of(graph, row.source)
        risks = source.own_risks if not row.owner else source.owner_risks * (source.owner == row.owner)
        if row.sent or not risks >> row.risk & 1:
            continue
        if row.hops >= max_hops and not (max_hops and row.hops < LONGEST_PEEL and carries_peel_on(graph, tx)):
            tx.stops |= STOPPED_AT_HOP_LIMIT
            continue
        amount = round(value * np.float64(row.share))
        basis = max(int(row.basis), source.basis) if row.owner else TAGGED
        _add(sums, INHERITED, row.risk, amount, basis, row.hops + 1, row.source, row.owner, row_id)


@routine
def _sum_outputs(graph: Graph, tx: Record, sums: NDArray[np.void]) -> tuple[int, bool]:
    paid_out, used = 0, False
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        paid_out += output.value
        holder = holder_of(graph, output.address)
        if (holder.own_risks or holder.owner_risks) and not _is_internal(graph, tx, output, holder):
            _add_direct(sums, SENT, holder, output)
            used = True
    return paid_out, used


@routine
def _is_internal(graph: Graph, tx: Record, output: Record, payee: Holder) -> bool:
    """Whether a risky party pays itself. A mere inference must not hide a payment to a tagged address."""
    sender = holder_of(graph, tx.sender)
    is_firm = payee.own_risks or payee.basis != INFERRED
    shared = sender.own_risks | (0 if is_firm and sender.basis == INFERRED else sender.owner_risks)
    together = label_of(graph, wallet_of(graph, output.address)) == label_of(
        graph, wallet_of(graph, tx.sender)
    )
    return together and not (payee.own_risks | payee.owner_risks) & ~shared


@routine
def _add_direct(sums: NDArray[np.void], route: int, holder: Holder, output: Record) -> None:
    for risk in range(RISK_COUNT):
        if holder.own_risks >> risk & 1:
            _add(sums, route, risk, output.value, TAGGED, 0, output.address, 0, 0)
        elif holder.owner_risks >> risk & 1:
            _add(sums, route, risk, output.value, holder.basis, 0, output.address, holder.owner, 0)


@routine
def _add(
    sums: NDArray[np.void],
    route: int,
    risk: int,
    amount: int,
    basis: int,
    hops: int,
    source: int,
    owner: int,
    via: int,
) -> None:
    total = sums[(2 * route + (basis == INFERRED)) * RISK_COUNT + risk]
    total.amount += amount
    if amount > total.largest or not total.source:
        total.largest, total.basis, total.hops = amount, basis, hops
        total.source, total.owner, total.via = source, owner, via


@routine
def _apply_floors(sums: NDArray[np.void], value: int, limits: Limits) -> None:
    """The floors stop unsolicited dust from tainting its receiver."""
    for place in range(_SUMS):
        total = sums[place]
        if place // _PER_ROUTE == INHERITED:
            counts = total.amount >= limits.min_satoshis and total.amount / value >= limits.min_share
        else:
            counts = total.amount >= limits.min_satoshis or place % RISK_COUNT == SANCTIONS
        if not counts:
            total.source = 0


@routine
def _differs(graph: Graph, tx: Record, sums: NDArray[np.void]) -> bool:
    """Leaves `via` out, or one new row would have every exposed descendant written again."""
    kept = 0
    for place in range(_SUMS):
        total = sums[place]
        if total.source:
            if kept == tx.exposures:
                return True
            row = read(graph, EXPOSURES, tx.first_exposure + kept)
            same = (row.risk == place % RISK_COUNT) & (row.sent == (place // _PER_ROUTE == SENT))
            same &= (row.amount == total.amount) & (row.basis == total.basis) & (row.hops == total.hops)
            if not (same & (row.source == total.source) & (row.owner == total.owner)):
                return True
            kept += 1
    return bool(kept != tx.exposures)


@routine
def _store_sums(graph: Graph, tx_id: int, value: int, sums: NDArray[np.void], is_new: bool) -> None:
    """Empty the sums, into new rows if they are new. Old rows stay, for the paths that lead through them."""
    tx = edit(graph, TXS, tx_id)
    if is_new:
        tx.first_exposure = tx.exposures = 0
    for place in range(_SUMS):
        total = sums[place]
        if is_new and total.source:
            row_id = append(graph, EXPOSURES)
            tx.first_exposure = tx.first_exposure if tx.exposures else row_id
            tx.exposures += 1
            row = edit(graph, EXPOSURES, row_id)
            row.tx, row.risk, row.sent = tx_id, place % RISK_COUNT, place // _PER_ROUTE == SENT
            row.amount, row.share = total.amount, total.amount / value
            row.basis, row.hops, row.source = total.basis, total.hops, total.source
            row.owner, row.via = total.owner, total.via
        total.amount = total.largest = total.source = 0
