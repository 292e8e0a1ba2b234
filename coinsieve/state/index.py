"""The writer's side of an index: a bounded hash table in front of RocksDB, which kernels read and fill."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.state.hashing import index_keys
from coinsieve.state.keys import Key

Fetch = Callable[[Key, NDArray[np.uint32]], NDArray[np.int64]]

ID = 3
"""The column of an entry that holds its id, after the three words of its hash."""
_FULL = 0.7
_PIECE = 1 << 12
_ALL_BITS = ~np.uint64(0)


class Index:
    """Maps hashes to ids. An id is a hint: a reorg may have freed it, so its user checks the record."""

    def __init__(self, key: Key, fetch: Fetch, size: int, is_empty: bool) -> None:
        self._key = key
        self._fetch = fetch
        self._largest = 1 << max(8, (size // 16).bit_length() - 1)
        self._elsewhere = np.zeros(self._largest // 2, np.uint64) if is_empty else np.full(1, _ALL_BITS)
        """A Bloom filter of the hashes that only RocksDB has. Of an older store's, nothing is known."""
        self._unwritten: list[NDArray[np.uint32]] = []
        self._used = 0
        self.entries = np.zeros((1 << 8, 4), np.uint32)

    def locate(self, hashes: NDArray[np.uint32], surely_new: range = range(0)) -> NDArray[np.int64]:
        """The row of `entries` for each hash, with id 0 if it is new. Rows hold until the next call.

        RocksDB is not asked about the hashes in the places `surely_new`.
        """
        if self._used + len(hashes) > _FULL * len(self.entries):
            self._make_room(len(hashes))
        rows, missing = _claim_rows(self.entries, hashes)
        self._used += len(missing)
        missing = missing[(missing < surely_new.start) | (missing >= surely_new.stop)]
        if len(missing := missing[_may_hold(self._elsewhere, hashes, missing)]):
            self.entries[rows[missing], ID] = self._fetch(self._key, hashes.take(missing, axis=0))
        return rows

    def keep(self, rows: NDArray[np.int64], first_new_id: int) -> None:
        """Write the entries among these rows that got a new id with the next commit."""
        entries = self.entries.take(rows, axis=0)
        self._unwritten.append(entries.compress(entries[:, ID] >= first_new_id, axis=0))

    def drop_from(self, first_free_id: int) -> None:
        """Do not write the entries of records that were undone."""
        while self._unwritten and (self._unwritten[-1][:, ID] >= first_free_id).all():
            self._unwritten.pop()

    def take_unwritten(self) -> Iterator[tuple[bytes, bytes]]:
        """Keys and values for a commit, in order. Of two entries with one hash, the later stands."""
        if not self._unwritten:
            return
        entries = np.concatenate(self._unwritten)
        self._unwritten.clear()
        # Sorting numbers is quick, and leaves the sort of whole keys next to nothing to do.
        rough = np.sort(entries[:, 0].astype(np.uint64) << 32 | np.arange(len(entries), dtype=np.uint64))
        entries = entries.take(rough.astype(np.uint32), axis=0)
        keys, ids = index_keys(self._key, entries[:, :ID]), entries[:, ID].copy().view("V4")
        text = keys.view(f"S{keys.itemsize}")
        order = np.argsort(text, kind="stable")
        order = np.delete(order, np.flatnonzero(text[order[:-1]] == text[order[1:]]))
        for start in range(0, len(order), _PIECE):
            piece = order[start : start + _PIECE]
            yield from zip(keys[piece].tolist(), ids[piece].tolist(), strict=True)

    def _make_room(self, room: int) -> None:
        """Grow or, at the largest size, keep only the newer entries and those that RocksDB does not have yet."""
        ids, size, lowest = self.entries[:, ID], min(4 * len(self.entries), self._largest), 1
        if len(self.entries) >= self._largest:
            sample = ids[: 1 << 12]
            lowest = int(np.quantile(sample, 1 - _FULL / 2)) + 1
            lowest = min([lowest, *(int(each[:, ID].min()) for each in self._unwritten if len(each))])
        self._used = int(np.count_nonzero(ids >= lowest))
        larger = np.zeros((max(size, 1 << (2 * (self._used + room)).bit_length()), 4), np.uint32)
        _move_entries(self.entries, larger, lowest, self._elsewhere)
        self.entries = larger


@routine
def _row_of(entries: NDArray[np.uint32], a: int, b: int, c: int) -> int:
    """By linear probing, the row that has a hash, or else the free row in which it belongs."""
    mask = len(entries) - 1
    row = b & mask
    while entries[row, 0] != a or entries[row, 1] != b or entries[row, 2] != c:
        if entries[row, 0] == 0 and entries[row, 1] == 0 and entries[row, 2] == 0:
            break
        row = (row + 1) & mask
    return row


@kernel
def _claim_rows(
    entries: NDArray[np.uint32], hashes: NDArray[np.uint32]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Find or claim the row of each hash. Also gives the hashes that claimed one."""
    rows = np.empty(len(hashes), np.int64)
    for at in range(len(hashes)):  # with no branch to wait for, the processor fetches many rows at once
        rows[at] = entries[hashes[at, 1] & (len(entries) - 1), 0]
    missing = np.empty(len(hashes), np.int64)
    misses = 0
    for at in range(len(hashes)):
        a, b, c = hashes[at, 0], hashes[at, 1], hashes[at, 2]
        rows[at] = row = _row_of(entries, a, b, c)
        if entries[row, 0] != a or entries[row, 1] != b or entries[row, 2] != c:
            entries[row, 0], entries[row, 1], entries[row, 2] = a, b, c
            missing[misses] = at
            misses += 1
    return rows, missing[:misses]


@routine
def _bits_of(word: int) -> np.uint64:
    """Five bits of one word of a filter, so that a look-up waits for memory once."""
    return np.uint64(
        1 << (word & 63)
        | 1 << (word >> 6 & 63)
        | 1 << (word >> 12 & 63)
        | 1 << (word >> 18 & 63)
        | 1 << (word >> 24 & 63)
    )


@kernel
def _may_hold(
    words: NDArray[np.uint64], hashes: NDArray[np.uint32], places: NDArray[np.int64]
) -> NDArray[np.bool_]:
    found = np.empty(len(places), np.bool_)
    for at, place in enumerate(places):
        found[at] = _bits_of(hashes[place, 2]) & ~words[hashes[place, 1] & (len(words) - 1)] == 0
    return found


@kernel
def _move_entries(
    old: NDArray[np.uint32], new: NDArray[np.uint32], lowest_id: int, forgotten: NDArray[np.uint64]
) -> None:
    for at in range(len(old)):
        if old[at, ID] >= lowest_id:
            row = _row_of(new, old[at, 0], old[at, 1], old[at, 2])
            for column in range(4):
                new[row, column] = old[at, column]
        elif old[at, ID]:
            forgotten[old[at, 1] & (len(forgotten) - 1)] |= _bits_of(old[at, 2])
