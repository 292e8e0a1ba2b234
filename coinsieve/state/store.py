"""Reading a store: its keys, its records and its two indexes. Nothing here needs numba."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
import rocksdict
from numpy.typing import NDArray

from coinsieve.chain.block import Kind
from coinsieve.settings.graph import Clustering, Exposure
from coinsieve.state import database
from coinsieve.state.hashing import FAMILY, hash_scripts, hash_txids, index_keys
from coinsieve.state.keys import DIGESTED_KEYS, FIRST_PAGES, Key, page_key, page_keys
from coinsieve.state.layout import ADDRESSES, PAGE_BYTES, TABLES, TOTALS, TXS, Record
from coinsieve.state.view import View

Value = TypeVar("Value")

_MOST_THREADS = 8
"""They wait for the disk too, so there may be more than cores."""
_KEYS_A_THREAD = 250
_BLANK_PAGES = [bytes(table.page_bytes) for table in TABLES]
_decoder: Callable[[Any], msgspec.msgpack.Decoder[Any]] = functools.cache(msgspec.msgpack.Decoder)


class Meta(msgspec.Struct, frozen=True):
    """What is fixed when a store is made."""

    network: str
    clustering: Clustering
    exposure: Exposure
    salt: bytes


class Span(msgspec.Struct, frozen=True, array_like=True):
    """The heights that a store covers."""

    first: int
    last: int
    blocks: int
    """Fewer than the span if it has gaps."""


class StoredBlock(msgspec.Struct, frozen=True, array_like=True):
    hash: bytes
    parent: bytes
    time: int
    first_tx: int
    transactions: int


class Store:
    """A view of whole commits, which stands still until `refresh`. It belongs to one thread at a time."""

    def __init__(self, folder: Path, db: rocksdict.Rdict, resources: ExitStack, cache_mb: int) -> None:
        self.folder = folder
        self.db = db
        self._resources = resources
        self._view: View | None = None
        self._pages: dict[int, bytes] = {}
        self._most_pages = cache_mb * database.MEGABYTE // PAGE_BYTES
        self._stored_counts = self._read_counts()

    @classmethod
    def open(cls, folder: Path, cache_mb: int = 32) -> Self:
        """Open a store for reading, whether or not a writer is at work on it."""
        with ExitStack() as resources:
            view = resources.enter_context(closing(View(folder, cache_mb)))
            store = cls(folder, view.db, resources, cache_mb)
            store._view, store._resources = view, resources.pop_all()
            return store

    def refresh(self) -> None:
        """Catch up with the writer's last commit."""
        if self._view and self._view.catch_up():
            self.db = self._view.db
            self._pages.clear()
            self._stored_counts = self._read_counts()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Keys

    def get(self, key: bytes, kind: type[Value]) -> Value | None:
        packed = self._get(key)
        return None if packed is None else _decoder(kind).decode(packed)

    def scan(
        self, prefix: bytes, kind: type[Value], start: bytes | None = None, backwards: bool = False
    ) -> Iterator[tuple[bytes, Value]]:
        """The keys with this prefix and their values, in order, from `start` inclusive."""
        first = start or (prefix + b"\xff" * 32 if backwards else prefix)
        for key, packed in self._scan(prefix, first, backwards):
            yield key, _decoder(kind).decode(packed)

    def _get(self, key: bytes) -> bytes | None:
        try:
            return self.db.get(key)
        except Exception:
            with database.storage_errors(self.folder):  # entered only on failure, as this path is hot
                raise

    def _get_many(self, keys: list[Any], default: bytes) -> list[bytes]:
        """As last committed. RocksDB lets go of Python's lock for this call, so threads can share it."""
        threads = min(_MOST_THREADS, len(keys) // _KEYS_A_THREAD)
        with database.storage_errors(self.folder):
            if threads < 2:
                return self.db.get(keys, default) or []
            size = -(-len(keys) // threads)
            shares = (keys[first : first + size] for first in range(0, len(keys), size))
            parts = [self._threads.submit(self.db.get, share, default) for share in shares]
            return [value for part in parts for value in part.result() or ()]

    @functools.cached_property
    def _threads(self) -> ThreadPoolExecutor:
        return self._resources.enter_context(ThreadPoolExecutor(_MOST_THREADS))

    def _scan(self, prefix: bytes, first: bytes, backwards: bool) -> Iterator[tuple[bytes, bytes]]:
        with database.storage_errors(self.folder):
            cursor = self.db.iter()
            cursor.seek_for_prev(first) if backwards else cursor.seek(first)
            while cursor.valid() and (key := cursor.key()).startswith(prefix):
                yield key, cursor.value()
                cursor.prev() if backwards else cursor.next()
            cursor.status()

    # The chain

    @functools.cached_property
    def meta(self) -> Meta:
        meta = self.get(Key.META(), Meta)
        assert meta is not None
        return meta

    @property
    def span(self) -> Span | None:
        return self.get(Key.SPAN(), Span)

    @property
    def height(self) -> int | None:
        span = self.span
        return span.last if span else None

    def block(self, height: int) -> StoredBlock | None:
        return self.get(Key.BLOCK(height), StoredBlock) if height >= 0 else None

    def hash_at(self, height: int) -> bytes | None:
        block = self.block(height)
        return block.hash if block else None

    # Tables

    def count(self, table: int) -> int:
        """The next free id: records run from 1 to one below it."""
        return self._stored_counts[table]

    def record(self, table: int, number: int) -> Record:
        """A copy of one record. That of id 0 is all zeros."""
        _, record, _, per_page = TABLES[table]
        page, place = divmod(int(number), per_page)
        return np.frombuffer(self._page(table, page), record)[place]

    def records(self, table: int, start: int, count: int) -> NDArray[np.void]:
        """A copy of consecutive records."""
        _, record, _, per_page = TABLES[table]
        start, count = int(start), int(count)
        pages = range(start // per_page, (start + max(count, 1) - 1) // per_page + 1)
        joined = np.frombuffer(b"".join([self._page(table, page) for page in pages]), record)
        return joined[start % per_page :][:count]

    def gather(self, table: int, ids: NDArray[np.integer[Any]]) -> NDArray[np.void]:
        """A copy of many records, wherever they lie."""
        _, record, _, per_page = TABLES[table]
        wanted, places = np.divmod(ids.astype(np.int64), per_page)
        pages, rows = np.unique(wanted, return_inverse=True)
        joined = np.frombuffer(b"".join(self._many_pages(table, pages.tolist())), record)
        return joined.take(rows * per_page + places)

    def chunks(self, table: int, size: int = 1 << 14) -> Iterator[tuple[int, NDArray[np.void]]]:
        """A whole table, as the first id and the records of each piece."""
        for start in range(1, self.count(table), size):
            yield start, self.records(table, start, min(size, self.count(table) - start))

    @property
    def totals(self) -> Record:
        return self.record(TOTALS, 1)

    def _page(self, table: int, page: int) -> bytes:
        number = FIRST_PAGES[table] + page
        found = self._pages.get(number)
        if found is None:
            found = self._load_page(table, page) or _BLANK_PAGES[table]
            self._remember({number: found})
        return found

    def _many_pages(self, table: int, pages: list[int]) -> list[bytes]:
        """Those that are not at hand are read together."""
        first, last = FIRST_PAGES[table], (self._stored_counts[table] - 1) // TABLES[table].per_page
        known, blank = self._pages, _BLANK_PAGES[table]
        found = [known.get(first + page, b"") if page <= last else blank for page in pages]
        if missing := [first + page for page, held in zip(pages, found, strict=True) if not held]:
            loaded = self._get_many(page_keys(np.array(missing)), blank)
            self._remember(dict(zip(missing[: self._most_pages], loaded, strict=False)))
            rest = iter(loaded)
            return [held or next(rest) for held in found]
        return found

    def _remember(self, pages: dict[int, bytes]) -> None:
        if len(self._pages) + len(pages) > self._most_pages:
            self._pages.clear()
        self._pages.update(pages)

    def _load_page(self, table: int, page: int) -> bytes | None:
        if page * TABLES[table].per_page >= self._stored_counts[table]:
            return None
        return Store._get(self, page_key(table, page))

    def _read_counts(self) -> list[int]:
        return self.get(Key.COUNTS(), list[int]) or [1] * len(TABLES)

    # Indexes

    def find_txs(self, txids: NDArray[np.uint8]) -> NDArray[np.int64]:
        """The id of each txid (rows of 32 bytes, in wire order), or 0."""
        ids = self._hints(Key.TX_INDEX, hash_txids(txids, self.meta.salt))
        ids[ids >= self.count(TXS)] = 0
        return np.where((self.gather(TXS, ids)["txid"] == txids).all(axis=1), ids, 0)

    def find_tx(self, txid: bytes) -> int:
        return int(self.find_txs(np.frombuffer(txid, np.uint8).reshape(1, 32))[0])

    def find_addresses(self, scripts: NDArray[np.void]) -> NDArray[np.int64]:
        """The id of each script's address, or 0."""
        ids = self._hints(Key.ADDRESS_INDEX, hash_scripts(scripts, self.meta.salt))
        ids[ids >= self.count(ADDRESSES)] = 0
        found = self.gather(ADDRESSES, ids)
        kin = FAMILY[found["script"]["kind"]] == FAMILY[scripts["kind"]]
        for part in ("version", "length", "key"):
            same = found["script"][part] == scripts[part]
            kin &= same.all(axis=1) if part == "key" else same
        is_twin = (found["script"]["kind"] == Kind.P2WPKH) != (scripts["kind"] == Kind.P2WPKH)
        return np.where(kin, np.where(is_twin, found["twin"], ids), 0)

    def find_address(self, script: np.void) -> int:
        return int(self.find_addresses(np.array([script]))[0])

    def _hints(self, index: Key, hashes: NDArray[np.uint32]) -> NDArray[np.int64]:
        found = self._get_many(index_keys(index, hashes).tolist(), bytes(4))
        return np.frombuffer(b"".join(found), np.uint32).astype(np.int64)

    def digest(self) -> str:
        """A hash of the chain, tags, graph, clusters and exposure: of all but scores and alerts."""
        digest = hashlib.sha256()
        for table, (name, _, digested, _) in enumerate(TABLES):
            if digested:
                digest.update(f"{name} {self.count(table)}".encode())
                for _, records in self.chunks(table):
                    digest.update(records.tobytes())
        for prefix in DIGESTED_KEYS:
            for key, packed in self._scan(prefix(), prefix(), backwards=False):
                digest.update(msgspec.msgpack.encode((key, packed)))
        return digest.hexdigest()
