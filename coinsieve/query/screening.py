"""The risk of many addresses at once: what is said of each, whom it was paid by, and whom it paid."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from coinsieve.alerts import Coverage, Exposure, Money, Reason, format_btc
from coinsieve.chain.address import parse_address
from coinsieve.chain.block import SCRIPT, MalformedError
from coinsieve.chain.joint import COINJOINS
from coinsieve.processors.evidence import (
    Evidence,
    Row,
    chiefly,
    coverage,
    describe_source,
    hops_back,
    is_of_several,
    standing_rows,
    txid_texts,
)
from coinsieve.processors.holders import Holders, holders_of
from coinsieve.processors.prices import price_at, worth
from coinsieve.processors.rules import gravest_first, severity_of, strongest
from coinsieve.settings.alerts import Alerting
from coinsieve.state.layout import ADDRESSES, EXPOSURES, INFERRED, OUTPUTS, TABLES, TAGGED, TXS
from coinsieve.state.owners import owner_of, tags_of
from coinsieve.state.store import Store
from coinsieve.tags import RISKS, SANCTIONS
from coinsieve.wording import outgrown, percent

BATCH = 16_000
"""So that the pages of its addresses fit into a reader's cache."""
PAYMENTS_AT_ONCE = 20_000
"""Bounds memory: each may lie on a page of its own."""
FEW_PAYMENTS = 8
MOST_PAYMENTS = 1000
"""The payments to one address that are read, newest first."""


class Rating(msgspec.Struct, frozen=True):
    address: str
    """As it was given."""
    risk: str
    """A severity; "none found"; "unknown" if the covered heights do not show the address, only some of
    its payments were read, or its wallet outgrew a risky party's tags; or "invalid"."""
    coverage: Coverage
    reasons: list[Reason] = []
    label: str = ""
    payments: int = 0
    payments_read: int = 0
    received: int = 0
    """Satoshis, in the payments that were read."""
    worth: Money | None = None
    """Of that, at the price of the latest block's day."""
    untraced_share: float = 1.0
    """Of that: what came from outside the covered heights, a CoinJoin or a likely service."""
    error: str = ""


def screen(store: Store, addresses: Iterable[str], rules: Alerting | None = None) -> Iterator[Rating]:
    """One rating for each text, in order. "none found" goes only as far as coverage and the untraced share."""
    texts = iter(addresses)
    while batch := list(itertools.islice(texts, BATCH)):
        yield from _rate(store, rules or Alerting(), batch)


def _rate(store: Store, rules: Alerting, texts: list[str]) -> Iterator[Rating]:
    """Each address is rated once, in groups that lie close together in the store and have few payments."""
    packed, errors = [], {}
    for place, text in enumerate(texts):
        try:
            packed.append(parse_address(text, store.meta.network).tobytes())
        except MalformedError as error:
            packed.append(bytes(SCRIPT.itemsize))
            errors[place] = str(error)
    ids = store.find_addresses(np.frombuffer(b"".join(packed), SCRIPT))
    ids[list(errors)] = 0
    distinct = np.unique(ids)
    records = store.gather(ADDRESSES, distinct)
    work = records["outputs"].clip(1, MOST_PAYMENTS)
    order = np.argsort(np.where(work > FEW_PAYMENTS, work, 0), kind="stable")
    starts = np.flatnonzero(np.diff(work[order].cumsum() // PAYMENTS_AT_ONCE)) + 1
    rated: dict[int, Rating] = {}
    for places in np.split(order, starts):
        group = _Group(store, rules, distinct[places], records[places])
        rated.update(zip(distinct[places].tolist(), group.ratings(), strict=True))
    for place, (text, address_id) in enumerate(zip(texts, ids.tolist(), strict=True)):
        rating = replace(rated[address_id], address=text)
        yield replace(rating, risk="invalid", error=errors[place]) if place in errors else rating


class _Coins(NamedTuple):
    """Payments, each with the place in the group of the address that it went to."""

    places: NDArray[np.int64]
    outputs: NDArray[np.void]


class _Group:
    def __init__(
        self, store: Store, rules: Alerting, ids: NDArray[np.int64], records: NDArray[np.void]
    ) -> None:
        self._store, self._rules, self._ids, self._evidence = store, rules, ids, Evidence(store)
        self._held: Holders = holders_of(store, records)
        self._rows: defaultdict[int, list[Row]] = defaultdict(list)
        self._txids: dict[int, str] = {}
        coins = self._payments()
        self._read = np.bincount(coins.places, minlength=len(ids))
        self._received = self._sum(coins.places, coins.outputs["value"])
        self._marks = self._own_rows()
        self._untraced = self._follow(coins, sent=False)
        self._follow(coins, sent=True)

    def ratings(self) -> Iterator[Rating]:
        store, held, currency = self._store, self._held, self._rules.currency
        covered, tip = coverage(store), store.block(-1 if store.height is None else store.height)
        price = price_at(store, currency, tip.time) if tip else None
        owners = {owner: owner_of(store, owner) for owner in np.union1d(held.owner, held.outgrown).tolist()}
        shares = np.where(self._received > 0, self._untraced / np.maximum(self._received, 1), 1).round(2)
        is_tagged = (held.addresses["risks"] | held.addresses["service"] | held.addresses["owner"]) != 0
        columns = (
            held.addresses["outputs"],
            self._read,
            self._received,
            shares,
            held.risks,
            held.owner,
            is_tagged,
            held.outgrown,
        )
        for place, facts in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            payments, read, received, share, risks, owner_id, has_tag, outgrown_id = facts
            reasons = self._reasons(place) if risks or place in self._rows else []
            owner, tags = owners[owner_id], tags_of(store, self._ids[place]) if has_tag else []
            label = tags[0].label if tags else owner.label if owner else ""
            label += " (inferred)" * bool(label and not tags and held.basis[place] == INFERRED)
            risk = reasons[0].severity if reasons else "none found" if 0 < payments == read else "unknown"
            if (party := owners[outgrown_id]) and not has_tag:
                risk = risk if reasons else "unknown"
                reasons.append(Reason(outgrown(party.label), "low", kind="wallet"))
            money = worth(int(received), price, currency)
            yield Rating("", risk, covered, reasons, label, payments, read, int(received), money, share)

    def _payments(self) -> _Coins:
        """Walks all the addresses' lists of outputs side by side."""
        places, cursors = np.arange(len(self._ids)), self._held.addresses["last_output"]
        found, packed = [], []
        for _ in range(MOST_PAYMENTS):
            places, cursors = places[cursors != 0], cursors[cursors != 0]
            outputs = self._store.gather(OUTPUTS, cursors)
            found.append(places)
            packed.append(outputs.tobytes())
            if not len(cursors := outputs["previous"]):
                break
        return _Coins(np.concatenate(found), np.frombuffer(b"".join(packed), outputs.dtype))

    def _follow(self, coins: _Coins, sent: bool) -> NDArray[np.float64]:
        """Collect the exposure of the transactions that made the coins, or spent them. Returns what is untraced.

        One party to a CoinJoin answers for no other, and a service pays out with any customer's coins.
        """
        tx_ids, values = coins.outputs["spender" if sent else "tx"], coins.outputs["value"]
        is_pooled = self._held.is_service[coins.places] & sent
        txs = self._store.gather(TXS, np.where(is_pooled, 0, tx_ids))
        is_opaque = (tx_ids == 0) | np.isin(txs["joint"], list(COINJOINS))
        exposed = np.flatnonzero(~is_opaque & (txs["exposures"] != 0))
        at, rows = standing_rows(self._store, txs[exposed])
        at, rows = exposed[at[rows["sent"] == sent]], rows[rows["sent"] == sent]
        if len(rows):
            self._collect(coins.places[at], rows, values[at] * rows["share"].astype(float))
        return self._sum(coins.places, values * np.where(is_opaque, 1, txs["untraced"] / 100))

    def _collect(
        self, places: NDArray[np.int64], rows: NDArray[np.void], amounts: NDArray[np.float64]
    ) -> None:
        """Add up by address, risk and kind of evidence, with the largest part as the witness."""
        kinds = ((places * len(RISKS) + rows["risk"]) * 2 + (rows["basis"] == INFERRED)) * 2 + (
            rows["hops"] > 0
        )
        order = np.lexsort((-amounts, kinds))
        _, firsts = np.unique(kinds[order], return_index=True)
        sums = np.add.reduceat(amounts[order], firsts).round()
        sources, witnesses = rows["source"][order], rows[order[firsts]]
        mixed = np.minimum.reduceat(sources, firsts) != np.maximum.reduceat(sources, firsts)
        mixed |= is_of_several(self._store, witnesses)
        places, rows = places[order[firsts]], witnesses
        rows["amount"], rows["share"] = sums, np.minimum(1, sums / np.maximum(self._received[places], 1))
        is_direct, is_large = rows["hops"] == 0, sums >= self._store.meta.exposure.min_satoshis
        counts = is_large & (is_direct | (rows["share"] >= self._rules.min_customer_share))
        counts |= is_direct & (rows["risk"] == SANCTIONS)
        counts &= (self._held.risks[places] >> rows["risk"] & 1 == 0) | (self._held.basis[places] == INFERRED)
        spelt = self._evidence.rows(rows[counts])
        self._txids.update(
            zip(rows["tx"][counts].tolist(), txid_texts(self._store, rows["tx"][counts]), strict=True)
        )
        for place, row, is_mixed in zip(places[counts].tolist(), spelt, mixed[counts].tolist(), strict=True):
            self._rows[place].append(row._replace(several=is_mixed and not row.hops))

    def _sum(self, places: NDArray[np.int64], weights: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.bincount(places, weights.astype(float), len(self._ids)).astype(float)

    def _reasons(self, place: int) -> list[Reason]:
        reasons = []
        for row, _ in strongest(self._marks.get(place, ())):
            exposure = self._evidence.exposure(row)
            reasons.append(
                Reason(f"This is {describe_source(exposure)}.", severity_of(exposure), exposure, "tag")
            )
        for row, _ in strongest(self._rows.get(place, ())):
            exposure = self._evidence.exposure(row)
            text = _sentence(exposure, self._txids[row.tx])
            reasons.append(Reason(text, severity_of(exposure), exposure))
        return gravest_first(reasons)

    def _own_rows(self) -> dict[int, list[Row]]:
        """By place, each address as a source of its own risks."""
        held, found = self._held, defaultdict(list)
        places, risks = np.unpackbits(held.risks[:, None], axis=1, bitorder="little").nonzero()
        is_own = held.addresses["risks"][places] >> risks & 1
        rows = np.zeros(len(places), TABLES[EXPOSURES].record)
        rows["risk"], rows["amount"], rows["share"] = risks, self._received[places], 1
        rows["basis"] = np.where(is_own, TAGGED, held.basis[places])
        rows["source"], rows["owner"] = self._ids[places], np.where(is_own, 0, held.owner[places])
        for place, row in zip(places.tolist(), self._evidence.rows(rows), strict=True):
            found[place].append(row)
        return found


def _sentence(exposure: Exposure, txid: str) -> str:
    amount = f"{format_btc(exposure.satoshis)} ({percent(exposure.share)} of its receipts)"
    if exposure.direction == "sent":
        action = f"Paid {amount}{chiefly(exposure)} to"
    elif exposure.hops:
        action = f"Received {amount} that came, {hops_back(exposure)}, from"
    else:
        action = f"Received {amount}{chiefly(exposure)} from"
    return f"{action} {describe_source(exposure)}; see {txid}."
