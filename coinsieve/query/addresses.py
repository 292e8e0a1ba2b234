"""One address: who holds it, what is said of it, and what it has received and spent."""

import itertools

import msgspec
import numpy as np

from coinsieve.alerts import Coverage
from coinsieve.errors import InputError
from coinsieve.processors.evidence import address_text, coverage, txid_text
from coinsieve.processors.holders import holders, payments_from
from coinsieve.query.clusters import ClusterSummary, summary_of
from coinsieve.query.membership import Tie, membership
from coinsieve.query.names import find_address
from coinsieve.state.layout import ADDRESSES, OUTPUTS, TXS, WALLETS
from coinsieve.state.owners import owner_of, tags_of
from coinsieve.state.store import Store
from coinsieve.tags import RISKS, Tag


class Mention(msgspec.Struct, frozen=True):
    """A transaction, and when it was mined."""

    txid: str
    height: int
    time: int


class Coin(msgspec.Struct, frozen=True):
    satoshis: int
    received: Mention | None
    """None if that was outside the covered heights."""
    spent: Mention | None


class Address(msgspec.Struct, frozen=True):
    address: str
    status: str
    """"seen", or "unknown" if the covered heights do not show it. Unknown does not mean clean."""
    tags: list[Tag]
    conflicting_tags: bool
    """Its tags name different owners, so none of them labels its cluster."""
    risks: tuple[str, ...]
    """From its own tags, and from its cluster's."""
    coverage: Coverage
    cluster: ClusterSummary | None = None
    basis: Tie | None = None
    """What ties it to the cluster."""
    confidence: float | None = None
    """In that tie: below 1 where it is inferred."""
    wallet: str | None = None
    wallet_size: int = 0
    wallet_outgrew: str | None = None
    """A risky party with a tagged address in the wallet, which is so large that the party may be a mere customer."""
    balance: int = 0
    """Satoshis received within the covered heights, and not seen spent."""
    payments: int = 0
    history: list[Coin] = []
    """Newest first."""
    next: int | None = None
    """The `start` of the next page of its history. New blocks shift no page that is found this way."""


def address(store: Store, text: str, offset: int = 0, limit: int = 20, start: int | None = None) -> Address:
    spelling, address_id = find_address(store, text)
    record, tags = store.record(ADDRESSES, address_id), tags_of(store, address_id)
    cluster = summary_of(store, record["wallet"]) if record["wallet"] else None
    risks = {risk for tag in tags for risk in tag.risks} | set(cluster.risks if cluster else ())
    said = Address(
        address=spelling,
        status="seen" if cluster else "unknown",
        tags=tags,
        conflicting_tags=len({tag.owner for tag in tags if tag.owner}) > 1,
        risks=tuple(risk for risk in RISKS if risk in risks),
        coverage=coverage(store),
    )
    if cluster is None:
        return said
    if start and (start >= store.count(OUTPUTS) or store.record(OUTPUTS, start)["address"] != address_id):
        raise InputError(f"No page of this address's history starts at {start}. Begin with the first again.")
    coins = list(
        itertools.islice(payments_from(store, start or record["last_output"]), offset, offset + limit)
    )
    basis, confidence = membership(store, record)
    outgrown = owner_of(store, holders(store, np.array([address_id])).outgrown[0])
    return msgspec.structs.replace(
        said,
        cluster=cluster,
        basis=basis,
        confidence=confidence,
        wallet=address_text(store, record["wallet"]),
        wallet_size=int(store.record(WALLETS, record["wallet"])["size"]),
        wallet_outgrew=outgrown.label if outgrown else None,
        balance=int(record["balance"]),
        payments=int(record["outputs"]),
        history=[
            Coin(int(output["value"]), mention(store, output["tx"]), mention(store, output["spender"]))
            for output in coins
        ],
        next=int(coins[-1]["previous"]) or None if coins else None,
    )


def mention(store: Store, tx_id: int) -> Mention | None:
    height = int(store.record(TXS, tx_id)["height"])
    block = store.block(height) if tx_id else None
    return Mention(txid_text(store, tx_id), height, block.time) if block else None
