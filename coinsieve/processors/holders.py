"""What the tags say of many addresses at once. This is `exposure.holder_of` for readers, which have no numba."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.address import parse_address
from coinsieve.chain.block import SCRIPT
from coinsieve.state.layout import (
    ADDRESSES,
    CLUSTERS,
    COSPENT,
    INFERRED,
    INPUTS,
    OUTPUTS,
    OWNERS,
    TAGGED,
    WALLETS,
    Record,
)
from coinsieve.state.store import Store
from coinsieve.tags import RISKS

Ids = NDArray[np.integer[Any]]

FIRM_PER_TAG, REACH_PER_TAG = 10, 100
"""The addresses of a wallet, for each tag of an owner that may be a mere customer, up to which the wallet
is firmly that owner's, and perhaps."""


class Holders(NamedTuple):
    addresses: NDArray[np.void]
    cluster: NDArray[np.int64]
    """Equal for the addresses of one cluster, and 0 for those that the chain has not shown."""
    owner: NDArray[np.uint32]
    basis: NDArray[np.int64]
    """How each is tied to its owner."""
    risks: NDArray[np.uint8]
    """Its own and its owner's."""
    is_service: NDArray[np.bool_]
    is_busy: NDArray[np.bool_]
    is_large: NDArray[np.bool_]
    """Its wallet is large for its owner's few tags."""
    outgrown: NDArray[np.uint32]
    """An owner with a tag in its wallet, which is too large to be labelled by it and has no other."""


def holders(store: Store, address_ids: Ids) -> Holders:
    return holders_of(store, store.gather(ADDRESSES, address_ids))


def holders_of(store: Store, addresses: NDArray[np.void]) -> Holders:
    """For records that are at hand."""
    wallets = store.gather(WALLETS, addresses["wallet"])
    owner = np.where(wallets["owner"], wallets["owner"], store.gather(CLUSTERS, wallets["cluster"])["owner"])
    owner = np.where(addresses["owner"], addresses["owner"], owner)  # its wallet may have outgrown its tag
    owners = store.gather(OWNERS, owner)
    basis = np.where(addresses["owner"], TAGGED, np.where(wallets["owner"], COSPENT, INFERRED))
    return Holders(
        addresses,
        np.where(wallets["cluster"], wallets["cluster"], -addresses["wallet"].astype(np.int64)),
        owner,
        basis,
        addresses["risks"] | owners["risks"],
        (addresses["service"] != 0) | ((owners["service"] != 0) & (basis != INFERRED)),
        np.maximum(addresses["outputs"], wallets["size"]) >= store.meta.exposure.service_size,
        (owners["reach"] != 0) & (wallets["size"] > owners["reach"] // REACH_PER_TAG * FIRM_PER_TAG),
        np.where(wallets["owner"], 0, wallets["outgrown"]),
    )


def risk_names(bits: int) -> tuple[str, ...]:
    return tuple(risk for place, risk in enumerate(RISKS) if bits >> place & 1)


def spread(firsts: Ids, counts: Ids) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Runs of consecutive ids, laid end to end: the run that each belongs to, and the ids."""
    lengths = counts.astype(np.int64)
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, (firsts - lengths.cumsum() + lengths)[runs] + np.arange(len(runs))


def paid_by(store: Store, txs: NDArray[np.void]) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """The outputs of transactions, each with its place in `txs`."""
    places, ids = spread(txs["first_output"], txs["outputs"])
    return places, store.gather(OUTPUTS, ids)


def spent_by(store: Store, txs: NDArray[np.void]) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """The outputs that transactions spend, each with its place in `txs`. An unresolved one is all zeros."""
    places, ids = spread(txs["first_input"], txs["inputs"])
    return places, store.gather(OUTPUTS, store.gather(INPUTS, ids)["output"])


def payments_from(store: Store, output_id: int) -> Iterator[Record]:
    """An output, and those that paid its address before it."""
    while output_id:
        output = store.record(OUTPUTS, output_id)
        yield output
        output_id = output["previous"]


def scripts_of(store: Store, addresses: Iterable[str]) -> NDArray[np.void]:
    packed = b"".join([parse_address(address, store.meta.network).tobytes() for address in addresses])
    return np.frombuffer(packed, SCRIPT).copy()
