"""What a store says of itself: its graph, its classifier and its RocksDB."""

import re
from collections.abc import Iterator

import numpy as np
from prometheus_client import Metric

from coinsieve.query.model import model_status
from coinsieve.query.status import status
from coinsieve.state.keys import Key
from coinsieve.state.layout import ADDRESSES, CLUSTERS, OUTPUTS, OWNERS, VOTES, WALLETS
from coinsieve.state.store import Store
from coinsieve.streams.metrics.readings import reading

SAMPLED_ADDRESSES = 256
RECENT_OUTPUTS = 5000

_STALL = re.compile(r"Cumulative stall: (\d+):(\d+):([\d.]+)")
_SIZES = {
    "files": "total-sst-files-size",
    "memtables": "cur-size-all-mem-tables",
    "cache": "block-cache-usage",
}


def totals(store: Store) -> Iterator[Metric]:
    """A few look-ups, cheap enough for every commit."""
    held = status(store)
    yield reading("height", "The store's height.", held.height)
    yield reading("transactions", "Transactions in the store.", held.transactions)
    yield reading("addresses", "Addresses seen on the chain.", held.addresses)
    yield reading("wallets", "Groups of addresses that were spent together.", held.wallets)
    yield reading("clusters", "Groups of wallets that share a label.", held.clusters)
    merges = {"co-spend": held.addresses - held.wallets, "propagation": held.wallets - held.clusters}
    yield reading("merges", "Merges that stand.", merges, "cause")
    yield reading("conflicts", "Transactions that spend from two known owners.", held.conflicts)
    yield reading("coinjoins", "CoinJoins, whose inputs are not merged.", held.coinjoins)
    yield reading("edges", "Weighted edges between addresses.", held.edges)
    yield reading(
        "change_lessons", "Transactions that the change model has learnt from.", held.change_lessons
    )
    unresolved = held.unresolved_inputs / max(held.inputs, 1)
    yield reading("unresolved_inputs_ratio", "The share of inputs whose prevout is unknown.", unresolved)
    yield reading("owners", "Owners that tags have named.", store.count(OWNERS) - 1)
    yield reading(
        "decisions", "Tag imports, verdicts and corrections.", store.get(Key.COUNTER("decisions"), int) or 0
    )

    model = model_status(store)
    yield reading("model_has_skill", "1 if the classifier may raise alerts.", model.has_skill)
    precision = {"seen": model.precision, "unseen": model.unseen_precision}
    yield reading(
        "model_precision_ratio", "On recent lessons, by whether it knew the owner.", precision, "owners"
    )
    recall = {"seen": model.recall, "unseen": model.unseen_recall}
    yield reading("model_recall_ratio", "On recent lessons, by whether it knew the owner.", recall, "owners")
    yield reading("model_drifts_total", "Times that the classifier's errors drifted.", model.drift_events)
    yield reading("model_lessons_total", "Examples that it has been taught.", model.lessons)
    examples = {
        "illicit": model.illicit_examples,
        "regular": model.regular_examples,
        "unlabelled": model.unlabelled_examples,
    }
    yield reading("model_examples", "Examples that it keeps.", examples, "kind")


class Survey:
    """Readings that take a sample of the tables, or ask RocksDB."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._random = np.random.default_rng(0)
        self._champion = 0
        """An address of the largest cluster so far."""

    def take(self) -> Iterator[Metric]:
        store = self._store
        largest = self._largest_cluster() / max(int(store.totals["addresses"]), 1)
        yield reading("largest_cluster_ratio", "Its share of all addresses.", min(largest, 1))
        first = max(1, store.count(OUTPUTS) - RECENT_OUTPUTS)
        votes = store.records(OUTPUTS, first, store.count(OUTPUTS) - first)["votes"]
        shares = {name: np.count_nonzero(votes & bit) / max(len(votes), 1) for name, bit in VOTES.items()}
        yield reading(
            "change_votes_ratio", "The share of recent outputs that may be change.", shares, "heuristic"
        )

        sizes = {part: store.db.property_int_value(f"rocksdb.{name}") for part, name in _SIZES.items()}
        yield reading("rocksdb_bytes", "RocksDB's size.", sizes, "part")
        pending = store.db.property_int_value("rocksdb.estimate-pending-compaction-bytes")
        yield reading("rocksdb_pending_compaction_bytes", "What compaction has yet to rewrite.", pending)
        stall = _STALL.search(store.db.property_value("rocksdb.dbstats") or "")
        seconds = 3600 * int(stall[1]) + 60 * int(stall[2]) + float(stall[3]) if stall else None
        yield reading("rocksdb_stall_seconds_total", "Time for which RocksDB held up writes.", seconds)

    def _largest_cluster(self) -> int:
        """The exact size of the largest that a random address or the last champion is in.

        A scan would take hours on mainnet. One survey finds a cluster of 2% of all addresses 99 times in 100.
        """
        store, end = self._store, self._store.count(ADDRESSES)
        champion = self._champion if self._champion < end else 0
        addresses = np.append(self._random.integers(0, end, SAMPLED_ADDRESSES), champion)
        wallets = store.gather(WALLETS, store.gather(ADDRESSES, addresses)["wallet"])
        sizes = np.maximum(wallets["size"], store.gather(CLUSTERS, wallets["cluster"])["addresses"])
        self._champion = int(addresses[sizes.argmax()])
        return int(sizes.max())
