"""Writing a store: steps that can be undone, and the one atomic commit."""

import ctypes
import heapq
import itertools
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import rocksdict
from numpy.typing import NDArray

from coinsieve.errors import InputError, StoreError
from coinsieve.settings import Settings
from coinsieve.state import batches, database
from coinsieve.state.callbacks import Callbacks
from coinsieve.state.hashing import SALT_BYTES
from coinsieve.state.index import ID, Index
from coinsieve.state.journal import History, Journal, Undo
from coinsieve.state.keys import UNDONE_KEYS, Key, page_keys
from coinsieve.state.layout import ADDRESSES, PAGE_BYTES, TABLES, TOTALS, TXS, Record
from coinsieve.state.page_cache import PageCache
from coinsieve.state.records import gather, new_graph, scatter
from coinsieve.state.store import Meta, Store

_MOST_UNWRITTEN = 1 << 16
"""A scan goes through them all."""
_FEW_BYTES = 8 * database.MEGABYTE

_encode = msgspec.msgpack.Encoder().encode


class WritableStore(Store):
    """The writer's view, which includes all that it has not committed yet."""

    def __init__(self, folder: Path, db: rocksdict.Rdict, resources: ExitStack, cache_mb: int) -> None:
        self._unwritten: dict[bytes, bytes | None] = {}
        self._unwritten_bytes = 0
        self._share = cache_mb * database.MEGABYTE // 32
        """Pages get 26 of these, the indexes 4, and RocksDB 2."""
        self._undo: Undo | None = None
        self._spoilage: StoreError | None = None
        super().__init__(folder, db, resources, 0)
        counts = self._stored_counts
        self.txids = Index(Key.TX_INDEX, super()._hints, self._share, is_empty=counts[TXS] == 1)
        self.scripts = Index(
            Key.ADDRESS_INDEX, super()._hints, 2 * self._share, is_empty=counts[ADDRESSES] == 1
        )
        self._history = History(self.get(Key.HISTORY(), dict[int, int]) or {})

        self.graph = new_graph(counts)
        self._cache = PageCache(self.graph["cache"], counts, 26 * self._share)
        self._journal = Journal(self.graph)
        self._callbacks = Callbacks(self.graph["cache"])
        self.graph["cache"]["load_page"] = self._callbacks.address_of(self._load_into)
        self.graph["cache"]["add_frames"] = self._callbacks.address_of(lambda *_: self._cache.add_frames())
        self.graph["grow_journal"] = self._callbacks.address_of(lambda table, *_: self._journal.grow(table))
        self._counts = self.graph["count"]

    @classmethod
    def create(cls, folder: Path, network: str | None, settings: Settings) -> Self:
        """Open the store, or make one. With no `network`, it keeps its own, and a new one is of mainnet."""
        with ExitStack() as resources:
            db = database.open_to_write(folder, settings.cache_mb // 16, resources)
            store = cls(folder, db, resources, settings.cache_mb)
            if store.get(Key.META(), Meta) is None:
                salt = secrets.token_bytes(SALT_BYTES)
                store.put(
                    Key.META(), Meta(network or "mainnet", settings.clustering, settings.exposure, salt)
                )
                store.graph["count"][TOTALS] = 2
                store.commit()
            store._check_built_with(network, settings)
            if not database.exists(folder):
                database.mark_format(folder)
            store._resources = resources.pop_all()
            return store

    def _check_built_with(self, network: str | None, settings: Settings) -> None:
        if network not in (None, self.meta.network):
            raise InputError(
                f"{self.folder} holds {self.meta.network}, but the source is {network}. "
                "Choose another folder with --data."
            )
        for section in ("clustering", "exposure"):
            built = msgspec.structs.asdict(getattr(self.meta, section))
            for name, value in msgspec.structs.asdict(getattr(settings, section)).items():
                if value != built[name]:
                    raise InputError(
                        f"{self.folder} was built with {section}.{name} = {built[name]}, but the setting is "
                        f"now {value}. Set it back, or build a new store in another folder with --data."
                    )

    # Keys

    def put(self, key: bytes, value: object) -> None:
        self._set(key, _encode(value))

    def delete(self, key: bytes) -> None:
        self._set(key, None)

    def next_numbers(self, counter: str, count: int = 1) -> int:
        """The first of `count` new numbers. A counter starts at 1, and no reorg turns it back."""
        last = self.get(Key.COUNTER(counter), int) or 0
        self.put(Key.COUNTER(counter), last + count)
        return last + 1

    def _set(self, key: bytes, packed: bytes | None) -> None:
        if self._undo and key[:1] in UNDONE_KEYS and key not in self._undo.keys:
            self._undo.keys[key] = self._get(key)
        self._unwritten_bytes += len(packed or b"") - len(self._unwritten.get(key) or b"")
        self._unwritten[key] = packed

    def _get(self, key: bytes) -> bytes | None:
        return self._unwritten[key] if key in self._unwritten else super()._get(key)

    def _scan(self, prefix: bytes, first: bytes, backwards: bool) -> Iterator[tuple[bytes, bytes]]:
        newer = {
            key: packed
            for key, packed in self._unwritten.items()
            if key.startswith(prefix) and (key <= first if backwards else key >= first)
        }
        stored = (pair for pair in super()._scan(prefix, first, backwards) if pair[0] not in newer)
        written = sorted(((key, packed) for key, packed in newer.items() if packed), reverse=backwards)
        return heapq.merge(stored, written, reverse=backwards)

    # Tables

    def count(self, table: int) -> int:
        return int(self._counts[table])

    def gather(self, table: int, ids: NDArray[np.integer[Any]]) -> NDArray[np.void]:
        records = np.empty(len(ids), TABLES[table].record)
        try:
            gather(self.graph, table, ids.astype(np.int64), records.view(np.uint8))
        except OSError as error:
            raise self._failure or error from None
        return records

    def scatter(self, table: int, ids: NDArray[np.integer[Any]], records: NDArray[np.void]) -> None:
        """Overwrite records. Where an id is repeated, its first record stands."""
        scatter(self.graph, table, ids.astype(np.int64), records.copy().view(np.uint8))

    def extend(self, table: int, records: NDArray[np.void]) -> None:
        self._counts[table] += len(records)
        self.scatter(table, np.arange(self.count(table) - len(records), self.count(table)), records)

    def _hints(self, index: Key, hashes: NDArray[np.uint32]) -> NDArray[np.int64]:
        cache = self.txids if index is Key.TX_INDEX else self.scripts
        rows = cache.locate(hashes)
        return np.array(cache.entries[rows, ID], np.int64)

    def records(self, table: int, start: int, count: int) -> NDArray[np.void]:
        return self.gather(table, np.arange(int(start), int(start) + int(count)))

    def record(self, table: int, number: int) -> Record:
        return self.records(table, number, 1)[0]

    def load_pages(self, numbers: NDArray[np.int64]) -> None:
        """Of those that `records.is_at_hand` wanted."""
        numbers = np.sort(numbers)
        numbers = numbers[np.diff(numbers, prepend=-1) != 0]
        self._cache.add(numbers, self._get_many(page_keys(numbers), b""))

    def _load_into(self, table: int, page: int, frame: int) -> None:
        if stored := self._load_page(table, page):
            ctypes.memmove(frame, stored, min(len(stored), PAGE_BYTES))

    @property
    def _failure(self) -> BaseException | None:
        return self._callbacks.failure or self._spoilage

    # Steps

    @contextmanager
    def step(self) -> Iterator[Undo]:
        """Journal every change. The caller then keeps the step, or reverts it; an exception reverts it."""
        self._trim()
        undo = self._undo = self._journal.begin()
        try:
            try:
                yield undo
            finally:
                self._undo = None
                self._journal.end(undo)
        except BaseException:
            if self._failure:
                raise self._failure from None
            self.revert(undo)
            raise

    def keep_block(self, undo: Undo | None) -> None:
        """Keep the finished step of the tip's block, for a reorg to undo. None says that no reorg will."""
        assert self.height is not None
        for key in self._history.begin_block(self.height, is_kept=undo is not None):
            self.delete(key)
        if undo:
            self.keep(undo)

    def keep(self, undo: Undo) -> None:
        """Make a finished step part of the tip's block."""
        if key := self._history.add_step():
            self.put(key, undo.against(self.gather).pack())

    def revert(self, undo: Undo) -> None:
        """Put back what the latest step overwrote."""
        for table, count in enumerate(undo.counts):
            if self.count(table) > count:
                appended = np.arange(count, self.count(table))
                self.scatter(table, appended, np.zeros(len(appended), TABLES[table].record))
            if table in undo.records:
                entries = undo.entries(table)
                self.scatter(table, entries["id"], entries["record"])
        self._counts[:] = undo.counts
        self.txids.drop_from(self.count(TXS))
        self.scripts.drop_from(self.count(ADDRESSES))
        for key, packed in undo.keys.items():
            self._set(key, packed)

    def can_undo(self, height: int) -> bool:
        return self._history.reaches(height)

    def undo_above(self, height: int) -> None:
        """Revert every kept step above a height. Run as a step, this shows what the rollback changed."""
        for key in self._history.pop_above(height):
            packed = self.get(key, bytes)
            assert packed is not None
            self.revert(Undo.unpack(packed).against(self.gather))
            self.delete(key)

    # Commits

    @property
    def is_full(self) -> bool:
        """Whether it is time to commit, for memory's sake."""
        has_many_keys = (
            len(self._unwritten) > _MOST_UNWRITTEN or self._unwritten_bytes > self._share + _FEW_BYTES
        )
        return has_many_keys or self._cache.is_full

    def spoil(self) -> None:
        """Refuse to commit from now on: what is in memory is half done."""
        self._spoilage = StoreError(f"{self.folder}: an earlier error stopped the writer.")

    @property
    def is_spoiled(self) -> bool:
        return self._failure is not None

    def commit(self) -> None:
        """Write pages, keys and index entries as one batch, and wait until the disk has it."""
        if self._failure:
            raise self._failure
        if self._unwritten or self._cache.changed:
            try:
                self._write_batch()
            except BaseException:
                self.spoil()
                raise
        self._trim()

    def _trim(self) -> None:
        if self._cache.trim():
            self.graph["slots"] = 0

    def _write_batch(self) -> None:
        counts = self._counts.tolist()
        self.put(Key.COUNTS(), counts)
        self.put(Key.HISTORY(), self._history.steps)
        is_large = self._cache.changed * PAGE_BYTES + self._unwritten_bytes > min(
            2 * self._share, 2 * _FEW_BYTES
        )
        with database.storage_errors(self.folder):
            if is_large:
                batches.ingest(self.db, self.folder, self._take_changes())
            else:
                batches.log(self.db, self._take_changes())
            database.note_commit(self.folder, self.db)
        self._stored_counts = counts

    def _take_changes(self) -> batches.Changes:
        kinds: dict[int, batches.Changes] = {
            kind: list(pairs)
            for kind, pairs in itertools.groupby(sorted(self._unwritten.items()), lambda pair: pair[0][0])
        }
        kinds[Key.PAGE[0]] = self._cache.take_changed()
        kinds[Key.ADDRESS_INDEX[0]] = self.scripts.take_unwritten()
        kinds[Key.TX_INDEX[0]] = self.txids.take_unwritten()
        self._unwritten.clear()
        self._unwritten_bytes = self.graph["slots"] = 0  # slots say which pages count as changed
        return itertools.chain.from_iterable(kinds[kind] for kind in sorted(kinds))
