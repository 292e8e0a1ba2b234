"""Stored evidence in the form that people read. Alerts freeze it, and look-ups show it. No numba here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.alerts import BASES, Coverage, Exposure, format_btc
from coinsieve.chain.address import format_address, format_addresses
from coinsieve.chain.wire import hash_to_hex
from coinsieve.processors.holders import Ids, holders, paid_by, payments_from, spent_by, spread
from coinsieve.state.layout import ADDRESSES, COSPENT, EXPOSURES, TXS, Record
from coinsieve.state.owners import owner_of, tags_of
from coinsieve.state.store import Store
from coinsieve.tags import RISKS, Tag
from coinsieve.wording import percent

MOST_TAGS = 5
MANY_INPUTS = 200

_TIES = {
    "tagged": "is tagged",
    "co-spent": "was spent together with addresses tagged",
    "inferred": "is inferred, from change guesses alone, to belong to",
}
_PERHAPS_SERVICE = ", in a wallet so large that it may be a service's, with that party as a customer"


def address_text(store: Store, address_id: int) -> str:
    return format_address(store.record(ADDRESSES, address_id)["script"], store.meta.network)


def txid_text(store: Store, tx_id: int) -> str:
    return hash_to_hex(store.record(TXS, tx_id)["txid"].tobytes())


def txid_texts(store: Store, tx_ids: Ids) -> list[str]:
    return store.gather(TXS, tx_ids)["txid"][:, ::-1].tobytes().hex(" ", 32).split()


def coverage(store: Store) -> Coverage:
    span = store.span
    if span is None:
        return Coverage(None, None)
    return Coverage(span.first, span.last, span.last - span.first + 1 - span.blocks)


class Row(NamedTuple):
    """A record of EXPOSURES as plain numbers, which Python reads many times faster."""

    tx: int
    risk: int
    sent: int
    basis: int
    hops: int
    amount: int
    share: float
    source: int
    owner: int
    via: int
    several: bool
    """A direct amount is not all the source's."""
    perhaps_service: bool


def standing_rows(store: Store, txs: NDArray[np.void]) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """The exposures of transactions that today's tags and links still bear out, each with its place in `txs`."""
    places, ids = spread(txs["first_exposure"], txs["exposures"])
    rows = store.gather(EXPOSURES, ids)
    source, by_owner = holders(store, rows["source"]), rows["owner"] != 0
    risks = np.where(by_owner, source.risks * (source.owner == rows["owner"]), source.addresses["risks"])
    rows["basis"] = np.where(by_owner, np.maximum(rows["basis"], source.basis), rows["basis"])
    stands = risks >> rows["risk"] & 1 != 0
    return places[stands], rows[stands]


def exposures_of(store: Store, tx: Record) -> list[Exposure]:
    evidence, (_, rows) = Evidence(store), standing_rows(store, np.frombuffer(tx.tobytes(), tx.dtype))
    return [evidence.exposure(row) for row in evidence.rows(rows)]


class Evidence:
    """Spells out rows. It remembers what it looks up, so it lasts only while the store stands still."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tags: dict[tuple[int, int, int], list[Tag]] = {}
        self._addresses: dict[int, str] = {}
        self._steps: dict[int, tuple[str, int]] = {}

    def tags(self, row: Row) -> list[Tag]:
        key = (row.risk, row.owner, 0 if row.owner else row.source)
        if key not in self._tags:
            owner = owner_of(self._store, row.owner)
            said = [claim for claim, _ in owner.claims] if owner else tags_of(self._store, row.source)
            self._tags[key] = [tag for tag in said if RISKS[row.risk] in tag.risks][:MOST_TAGS]
        return self._tags[key]

    def rows(self, records: NDArray[np.void]) -> list[Row]:
        """Records as rows for `exposure`. All that they refer to is looked up here, in bulk."""
        store, sources = self._store, np.unique(records["source"])
        texts = format_addresses(store.gather(ADDRESSES, sources)["script"], store.meta.network)
        self._addresses.update(zip(sources.tolist(), texts, strict=True))
        vias = records["via"].tolist()
        while vias := [via for via in set(vias) if via and via not in self._steps]:
            steps = store.gather(EXPOSURES, np.array(vias))
            earlier = steps["via"].tolist()
            self._steps.update(
                zip(vias, zip(txid_texts(store, steps["tx"]), earlier, strict=True), strict=True)
            )
            vias = earlier
        several = is_of_several(store, records).tolist()
        doubted = records["basis"] == COSPENT
        if doubted.any():
            doubted[doubted] = holders(store, records["source"][doubted]).is_large
        marked = zip(records.tolist(), several, doubted.tolist(), strict=True)
        return [Row._make((*row, *marks)) for row, *marks in marked]

    def exposure(self, row: Row) -> Exposure:
        tags, path, via = self.tags(row), [], row.via
        while via:
            txid, via = self._steps[via]
            path.append(txid)
        return Exposure(
            risk=RISKS[row.risk],
            direction="sent" if row.sent else "received",
            satoshis=row.amount,
            share=round(row.share, 4),
            hops=row.hops,
            path=path[::-1],
            address=self._addresses[row.source],
            label=tags[0].label if tags else "",
            basis=BASES[row.basis],
            tags=tags,
            several_addresses=row.several,
            perhaps_service=row.perhaps_service,
        )


def is_of_several(store: Store, rows: NDArray[np.void]) -> NDArray[np.bool_]:
    """Whether a direct amount is more than its one named address moved in that transaction."""
    several = np.zeros(len(rows), np.bool_)
    for sent in (False, True):
        (at,) = ((rows["hops"] == 0) & (rows["sent"] == sent) & (rows["tx"] != 0)).nonzero()
        if len(at):
            pairs = rows["tx"][at].astype(np.uint64) << 32 | rows["source"][at]
            _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
            several[at] = _moved(store, rows[at[firsts]], sent)[places] < rows["amount"][at]
    return several


def _moved(store: Store, rows: NDArray[np.void], sent: bool) -> NDArray[np.float64]:
    """What each row's transaction paid to its source, or spent from it."""
    txs, moved = store.gather(TXS, rows["tx"]), np.zeros(len(rows))
    for at in () if sent else np.flatnonzero(txs["inputs"] > MANY_INPUTS):
        source = store.record(ADDRESSES, rows["source"][at])
        if source["outputs"] < txs["inputs"][at] // 4:  # inputs lie scattered, so read the shorter list
            payments = payments_from(store, source["last_output"])
            moved[at] = sum(int(coin["value"]) for coin in payments if coin["spender"] == rows["tx"][at])
            txs["inputs"][at] = 0
    places, coins = (paid_by if sent else spent_by)(store, txs)
    own = coins["value"] * (coins["address"] == rows["source"][places])
    return moved + np.bincount(places, own, len(rows))


def describe(exposure: Exposure) -> str:
    """One sentence that says what the evidence is, and how strong."""
    amount = f"{format_btc(exposure.satoshis)} ({percent(exposure.share)} of its value)"
    if exposure.direction == "sent":
        return f"Pays {amount}{chiefly(exposure)} to {describe_source(exposure)}."
    if exposure.hops:
        return f"Moves {amount} that came, {hops_back(exposure)}, from {describe_source(exposure)}."
    return f"Spends {amount}{chiefly(exposure)} from {describe_source(exposure)}."


def describe_source(exposure: Exposure) -> str:
    if not exposure.tags:
        return f"{exposure.address}, whose tag for {exposure.risk.replace('_', ' ')} has since been removed"
    first = exposure.tags[0]
    risks = ", ".join(first.risks).replace("_", " ")
    sources = ", ".join(
        dict.fromkeys(tag.source for tag in exposure.tags if tag.source and tag.label == first.label)
    )
    said = f"{risks}; source: {sources}" if sources else risks
    doubt = _PERHAPS_SERVICE * exposure.perhaps_service
    return f'{exposure.address}, which {_TIES[exposure.basis]} "{exposure.label}" ({said}){doubt}'


def chiefly(exposure: Exposure) -> str:
    return ", chiefly" * exposure.several_addresses


def hops_back(exposure: Exposure) -> str:
    return f"{exposure.hops} hop{'s' * (exposure.hops > 1)} back"
