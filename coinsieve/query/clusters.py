"""Clusters. Each is named by one of its addresses, and any of its addresses finds it."""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from coinsieve.alerts import Coverage
from coinsieve.chain.address import format_addresses
from coinsieve.processors.evidence import address_text, coverage, txid_text
from coinsieve.query.membership import Tie, membership
from coinsieve.query.names import seen_address
from coinsieve.state.layout import ADDRESSES, CLUSTERS, OWNERS, WALLETS, Record
from coinsieve.state.owners import Owner, owner_of, tags_of
from coinsieve.state.store import Store
from coinsieve.tags import Tag


class ClusterSummary(msgspec.Struct, frozen=True):
    id: str
    label: str | None
    owner: str | None
    risks: tuple[str, ...]
    service: bool
    size: int
    wallets: int


class Claim(msgspec.Struct, frozen=True):
    tag: Tag
    """Without an address."""
    addresses: int


class Member(msgspec.Struct, frozen=True):
    address: str
    wallet: str
    basis: Tie
    confidence: float
    """Both as in `Membership`."""
    tags: list[Tag]


class Cluster(ClusterSummary, frozen=True):
    claims: list[Claim]
    """The owner tags that give it its label."""
    last_conflict: str | None
    """The latest transaction that spent from this owner and another."""
    members: list[Member]
    coverage: Coverage


def cluster(store: Store, name: str, offset: int = 0, limit: int = 50) -> Cluster:
    """The cluster of an address, with a page of its members."""
    wallet = int(store.record(ADDRESSES, seen_address(store, name))["wallet"])
    owner_id = _cluster_record(store, wallet)["owner"]
    owner, conflict = owner_of(store, owner_id), store.record(OWNERS, owner_id)["last_conflict"]
    page = itertools.islice(member_ids(store, wallet), offset, offset + limit)
    return Cluster(
        **msgspec.structs.asdict(summary_of(store, wallet)),
        claims=[Claim(*claim) for claim in owner.claims] if owner else [],
        last_conflict=txid_text(store, conflict) if conflict else None,
        members=[_member(store, address_id) for address_id in page],
        coverage=coverage(store),
    )


def summary_of(store: Store, wallet: int) -> ClusterSummary:
    """The cluster that a wallet is in."""
    record = _cluster_record(store, wallet)
    name = address_text(store, record["name"] or wallet)
    size = record["addresses"] or store.record(WALLETS, wallet)["size"]
    return _summary(name, owner_of(store, record["owner"]), int(size), int(record["wallets"]))


def summaries_of(store: Store, ids: NDArray[Any]) -> list[ClusterSummary]:
    """`summary_of` each wallet, read in bulk."""
    wallets = store.gather(WALLETS, ids)
    clusters = store.gather(CLUSTERS, wallets["cluster"])
    names, firsts, places = np.unique(
        np.where(clusters["name"], clusters["name"], ids), return_index=True, return_inverse=True
    )
    owners = {owner: owner_of(store, owner) for owner in set(clusters["owner"].tolist())}
    distinct = list(
        map(
            _summary,
            format_addresses(store.gather(ADDRESSES, names)["script"], store.meta.network),
            map(owners.get, clusters["owner"][firsts].tolist()),
            np.where(clusters["addresses"], clusters["addresses"], wallets["size"])[firsts].tolist(),
            clusters["wallets"][firsts].tolist(),
        )
    )
    return [distinct[place] for place in places.tolist()]


def _summary(name: str, owner: Owner | None, size: int, wallets: int) -> ClusterSummary:
    return ClusterSummary(
        id=name,
        label=owner.label if owner else None,
        owner=owner.name if owner else None,
        risks=owner.risks if owner else (),
        service=bool(owner and owner.is_service),
        size=size,
        wallets=wallets or 1,
    )


def wallet_ids(store: Store, wallet: int) -> Iterator[int]:
    """The wallets in this one's cluster."""
    wallet = int(_cluster_record(store, wallet)["first_wallet"] or wallet)
    while wallet:
        yield wallet
        wallet = int(store.record(WALLETS, wallet)["after"])


def member_ids(store: Store, wallet: int) -> Iterator[int]:
    """The addresses in this wallet's cluster."""
    for each in wallet_ids(store, wallet):
        yield from addresses_of(store, each)


def addresses_of(store: Store, wallet: int) -> Iterator[int]:
    member = wallet
    while member:
        yield member
        member = int(store.record(ADDRESSES, member)["next_member"])


def _cluster_record(store: Store, wallet: int) -> Record:
    """All zeros for a wallet that is a cluster by itself."""
    return store.record(CLUSTERS, store.record(WALLETS, wallet)["cluster"])


def _member(store: Store, address_id: int) -> Member:
    address = store.record(ADDRESSES, address_id)
    return Member(
        address_text(store, address_id),
        address_text(store, address["wallet"]),
        *membership(store, address),
        tags_of(store, address_id),
    )
