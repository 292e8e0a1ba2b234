"""What ties an address to its cluster, and how firmly."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.alerts import BASES, Basis
from coinsieve.state.layout import ADDRESSES, CLUSTERS, COSPENT, INFERRED, TAGGED, WALLETS, Record
from coinsieve.state.store import Store

Tie = Basis | Literal["self"]
"""An address is "self" if it names a cluster with no owner, and was spent with no other."""

_TIES: tuple[Tie, ...] = (*BASES, "self")
_MOST_BY_INFERENCE = 99


class Membership(NamedTuple):
    basis: Tie
    """What ties it to the cluster's owner or, in a cluster with none, to the wallet that names the cluster."""
    confidence: float
    """1 for a tag or a co-spend. For an inferred member it is below 1: the weight of its wallet's edges into
    the cluster, less the share that leads elsewhere. It judges that one step; `why` judges a whole chain."""


def memberships(store: Store, addresses: NDArray[Any]) -> tuple[list[Tie], list[float]]:
    """The fields of Membership as columns, for the ADDRESSES records of addresses that the chain has shown."""
    wallets = store.gather(WALLETS, addresses["wallet"])
    clusters = store.gather(CLUSTERS, wallets["cluster"])
    is_namesake = store.gather(ADDRESSES, clusters["name"])["wallet"] == addresses["wallet"]
    is_firm = np.where(clusters["owner"], wallets["owner"] != 0, is_namesake | (wallets["cluster"] == 0))
    is_tagged = (addresses["owner"] != 0) & (addresses["owner"] == wallets["owner"])
    is_self = is_firm & (wallets["size"] == 1)
    basis = np.select([is_tagged, is_self, is_firm], [TAGGED, _TIES.index("self"), COSPENT], INFERRED)
    own = wallets["own"].astype(float)
    percent = np.minimum(own, _MOST_BY_INFERENCE) * own / np.maximum(wallets["total"], 1)
    confidence: list[float] = np.where(basis == INFERRED, percent.round() / 100, 1.0).tolist()
    return [_TIES[each] for each in basis.tolist()], confidence


def membership(store: Store, address: Record) -> Membership:
    (basis,), (confidence,) = memberships(store, np.array([address]))
    return Membership(basis, confidence)
