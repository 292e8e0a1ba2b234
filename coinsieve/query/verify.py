"""Checks that a store is whole, in memory that does not grow with it."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from coinsieve.alerts import Alert, Case
from coinsieve.query.status import Status, status
from coinsieve.state import database
from coinsieve.state.decisions import decision_heights
from coinsieve.state.keys import Key, page_key
from coinsieve.state.layout import (
    ADDRESSES,
    CLUSTERS,
    EDGES,
    INPUTS,
    OUTPUTS,
    SCORES,
    TABLES,
    TALLIES,
    TOTALS,
    TXS,
    WALLETS,
)
from coinsieve.state.store import Meta, Store, StoredBlock

Checks = Iterator[tuple[str, bool | np.bool_]]

_SPARSE = TOTALS, WALLETS, TALLIES
"""Tables in which a page that nothing has touched is not stored."""


class Verdict(Status, frozen=True):
    ok: bool
    problems: list[str]
    digest: str


def verify(store: Store) -> Verdict:
    """Damage to a file or a page, which the other checks could not read past, raises StoreError."""
    _read_everything(store)
    checks = (_blocks, _transactions, _flows, _wallets, _alerts, _logs)
    problems = list(dict.fromkeys(claim for check in checks for claim, holds in check(store) if not holds))
    said = msgspec.structs.asdict(status(store))
    return Verdict(**said, ok=not problems, problems=problems, digest=store.digest())


def _read_everything(store: Store) -> None:
    """RocksDB checks each checksum as it reads."""
    if store.get(Key.META(), Meta) is None:
        raise database.damaged(store.folder, "its network and settings are missing")
    pages: Counter[int] = Counter()
    lasts = [page_key(table, (store.count(table) - 1) // each.per_page) for table, each in enumerate(TABLES)]
    with database.storage_errors(store.folder):
        cursor = store.db.iter()
        cursor.seek_to_first()
        while cursor.valid():
            if (key := cursor.key()).startswith(Key.PAGE) and key <= lasts[table := key[1]]:
                if len(cursor.value()) != TABLES[table].page_bytes:
                    raise database.damaged(
                        store.folder, f"a page of {TABLES[table].name} has the wrong length"
                    )
                pages[table] += 1
            cursor.next()
        cursor.status()
    for table, (name, _, _, per_page) in enumerate(TABLES):
        count = store.count(table)
        if table not in _SPARSE and count > 1 and pages[table] <= (count - 1) // per_page:
            raise database.damaged(store.folder, f"a page of {name} is missing")


def _blocks(store: Store) -> Checks:
    next_tx, count, previous = 1, 0, (-2, b"")
    for key, block in store.scan(Key.BLOCK(), StoredBlock):
        height = int.from_bytes(key[1:])
        yield "a block does not follow its parent", height != previous[0] + 1 or block.parent == previous[1]
        yield "the blocks' transactions are not consecutive", block.first_tx == next_tx
        next_tx, count, previous = next_tx + block.transactions, count + 1, (height, block.hash)
    span = store.span
    yield "blocks are missing", count == (span.blocks if span else 0)
    yield "the blocks and the transactions differ in number", next_tx == store.count(TXS)
    yield "a transaction has no score", store.count(SCORES) == store.count(TXS)


def _transactions(store: Store) -> Checks:
    inputs = 0
    for _, txs in store.chunks(TXS):
        inputs += int(txs["inputs"].sum())
        yield (
            "a transaction is missing from the index",
            store.find_txs(np.ascontiguousarray(txs["txid"])).all(),
        )
    yield "the transactions and the inputs differ in number", inputs == store.count(INPUTS) - 1


def _flows(store: Store) -> Checks:
    unresolved = unspent = balances = 0
    for _, inputs in store.chunks(INPUTS):
        spent = inputs["output"][inputs["output"] != 0]
        unresolved += len(inputs) - len(spent)
        yield "an input's output is not marked as spent", store.gather(OUTPUTS, spent)["spender"].all()
    yield "the count of unresolved inputs is wrong", unresolved == store.totals["unresolved_inputs"]
    for _, outputs in store.chunks(OUTPUTS):
        yield "an output is missing", outputs["kind"].all()
        unspent += sum(outputs["value"][(outputs["spender"] == 0) & (outputs["address"] != 0)].tolist())
    for start, addresses in store.chunks(ADDRESSES):
        balances += sum(addresses["balance"].tolist())
        found = store.find_addresses(np.ascontiguousarray(addresses["script"]))
        yield "an address is missing from the index", (found == start + np.arange(len(found))).all()
    yield "the balances do not add up to the unspent outputs", balances == unspent


def _wallets(store: Store) -> Checks:
    seen: Counter[str] = Counter()
    for _, addresses in store.chunks(ADDRESSES):
        wallets = addresses["wallet"][addresses["wallet"] != 0]
        seen["members"] += len(wallets)
        yield "an address is in a wallet that does not exist", store.gather(WALLETS, wallets)["size"].all()
    for _, records in store.chunks(WALLETS):
        wallets = records[records["size"] != 0]
        clustered = wallets[wallets["cluster"] != 0]
        seen.update(wallets=len(wallets), addresses=int(wallets["size"].sum()), clustered=len(clustered))
        seen["clusters"] += len(wallets) - len(clustered)
        seen["tallied"] += int(wallets["total"].sum())
        clusters = store.gather(CLUSTERS, clustered["cluster"])
        is_fixed = (clustered["owner"] == 0) | (clustered["owner"] == clusters["owner"])
        yield "a seed is outside its owner's cluster", is_fixed.all()
    for _, clusters in store.chunks(CLUSTERS):
        seen.update(
            clusters=int(np.count_nonzero(clusters["wallets"])), listed=int(clusters["wallets"].sum())
        )
    for _, edges in store.chunks(EDGES):
        near, far = (store.gather(ADDRESSES, edges["address"][:, side])["wallet"] for side in (0, 1))
        seen.update(
            edges=int(np.count_nonzero(edges["weight"])), weight=int(edges["weight"][near != far].sum())
        )
    for name in ("addresses", "wallets", "clusters", "edges"):
        yield f"the count of {name} is wrong", seen[name] == store.totals[name]
    yield "the wallets' sizes do not add up to their addresses", seen["members"] == seen["addresses"]
    yield "the clusters' sizes do not add up to their wallets", seen["listed"] == seen["clustered"]
    yield "the wallets' tallies do not add up to their edges", seen["tallied"] == 2 * seen["weight"]


def _alerts(store: Store) -> Checks:
    count = filed = 0
    for _, alert in store.scan(Key.ALERT(), Alert):
        count, filed = count + 1, filed + bool(alert.case)
        logged = store.get(Key.ALERT_LOG(alert.severity, alert.sequence), tuple[str, str])
        yield "an alert is missing from the log of alerts", logged == (alert.id, alert.status)
    yield "alerts are missing", count == (store.get(Key.COUNTER("raised"), int) or 0)
    yield (
        "the cases do not add up to the alerts",
        filed == sum(c.alerts for _, c in store.scan(Key.CASE(), Case)),
    )


def _logs(store: Store) -> Checks:
    for name, key in (("decisions", Key.DECISION), ("verdicts", Key.VERDICT)):
        count = sum(1 for _ in store.scan(key(), msgspec.Raw))
        yield f"{name} are missing", count == (store.get(Key.COUNTER(name), int) or 0)
    yield (
        "a decision has no height",
        sum(1 for _ in decision_heights(store)) == (store.get(Key.COUNTER("decisions"), int) or 0),
    )
    for height, steps in (store.get(Key.HISTORY(), dict[int, int]) or {}).items():
        yield "an undo record is missing", steps == sum(1 for _ in store.scan(Key.UNDO(height), msgspec.Raw))
