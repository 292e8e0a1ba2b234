"""The writer's pages in memory. Kernels reach them by address, so none moves or goes while one runs."""

from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.state.keys import FIRST_PAGES, page_keys
from coinsieve.state.layout import PAGE_BYTES, TABLES, Record
from coinsieve.state.pointers import call, copy, pointer

CACHE = np.dtype(
    [
        ("load_page", "i8"),  # the two callbacks
        ("add_frames", "i8"),
        ("unanswered", "i8"),  # the callbacks that began and did not end well
        ("horizon", "i8", len(TABLES)),  # any page from here on is in memory, or else blank
        ("entries", "i8"),  # the address of a hash table of ENTRY,
        ("is_changed", "i8"),  # that of a flag for each of its rows,
        ("rows", "i8"),  # and their length
        ("free", "i8"),  # the address of a stack of free frames,
        ("spare", "i8"),  # and how many it holds
        ("changed", "i8"),
        ("clock", "i8"),
    ]
)
ENTRY = np.dtype([("number", "i8"), ("address", "i8"), ("used", "i8")])
"""A page, its frame, and the clock when it was last looked up. A free row has no frame."""

_ROWS_A_FRAME = 1.5
_LARGEST_SLAB = 1 << 15
_PIECE = 1 << 9


@routine
def ask(cache: Record, callback: int, a: int, b: int, c: int) -> bool:
    """Whether a callback ran to its end. Ctrl-C can strike before its first line, so what it returns is no proof."""
    cache.unanswered += 1
    call(callback, a, b, c)
    return bool(cache.unanswered == 0)


@routine
def _row_of(entries: NDArray[np.void], number: int) -> int:
    """By linear probing, the row that has a page, or else the free row in which it belongs."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    row = int(np.int64(mixed * np.uint64(len(entries)) >> np.uint64(32)))
    while entries[row]["address"] and entries[row]["number"] != number:
        row = row + 1 if row + 1 < len(entries) else 0
    return row


@routine
def _entries(cache: Record) -> NDArray[np.void]:
    return numba.carray(pointer(cache.entries), cache.rows, ENTRY)  # type: ignore[no-any-return]


@routine
def is_missing(cache: Record, table: int, page: int) -> bool:
    """Whether only RocksDB has a page."""
    entries = _entries(cache)
    return bool(
        page < cache.horizon[table] and not entries[_row_of(entries, FIRST_PAGES[table] + page)]["address"]
    )


@routine
def _claim(cache: Record, number: int) -> tuple[int, bool]:
    """The row of a page, or -1 for want of memory, and whether it has only now got its frame, which is blank."""
    if not cache.spare and not ask(cache, cache.add_frames, 0, 0, 0):
        return -1, False
    row = _row_of(_entries(cache), number)
    entry = _entries(cache)[row]
    entry.used = cache.clock = cache.clock + 1
    if entry.address:
        return row, False
    entry.number, entry.address = number, numba.carray(pointer(cache.free), cache.spare, np.int64)[-1]
    cache.spare -= 1
    numba.carray(pointer(entry.address), PAGE_BYTES, np.uint8)[:] = 0
    return row, True


@routine
def frame_of(cache: Record, table: int, page: int, is_for_change: bool) -> int:
    """The address of a page, which is loaded if need be, or 0 if that failed."""
    row, is_new = _claim(cache, FIRST_PAGES[table] + page)
    if row < 0:
        return 0
    entry = _entries(cache)[row]
    if is_new and page < cache.horizon[table] and not ask(cache, cache.load_page, table, page, entry.address):
        return 0
    if is_for_change:
        is_changed = numba.carray(pointer(cache.is_changed), cache.rows, np.bool_)
        cache.changed += not is_changed[row]
        is_changed[row] = True
    return int(entry.address)


class PageCache:
    """Owns the memory to which a record of type CACHE points."""

    def __init__(self, cache: Record, counts: list[int], size: int) -> None:
        cache["horizon"] = [-(-count // table.per_page) for count, table in zip(counts, TABLES, strict=True)]
        self._cache = cache
        self._most = size // (PAGE_BYTES + round(_ROWS_A_FRAME * ENTRY.itemsize))
        self._slabs: list[NDArray[np.uint8]] = []
        self._frames = 0
        self._entries, self._is_changed = np.zeros(0, ENTRY), np.zeros(0, np.bool_)
        self._free = np.zeros(0, np.int64)
        self.add_frames()

    def add_frames(self) -> None:
        count = min(max(64, self._frames), _LARGEST_SLAB, max(64, self._most // 16))
        self._frames += count
        if (needed := int(_ROWS_A_FRAME * self._frames)) > len(self._entries):
            usual = int(_ROWS_A_FRAME * self._most * 9 / 8)
            self._rebuild(min(4 * needed, usual) if needed < usual else needed * 5 // 4, used_since=0)
        self._slabs.append(np.empty((count, PAGE_BYTES), np.uint8))
        self._release(self._slabs[-1].ctypes.data + PAGE_BYTES * np.arange(count))

    def add(self, numbers: NDArray[np.int64], pages: list[bytes]) -> None:
        """Take in pages that were missing."""
        while self._cache["spare"] < len(pages):
            self.add_frames()
        _fill(self._cache, numbers, np.array(pages, f"S{PAGE_BYTES}").view(np.uint8))

    @property
    def changed(self) -> int:
        """How many pages wait for a commit."""
        return int(self._cache["changed"])

    @property
    def is_full(self) -> bool:
        """Whether it is time to commit, for memory's sake."""
        return self.changed > self._most * 2 // 3

    def take_changed(self) -> Iterator[tuple[bytes, bytes]]:
        """The key and bytes of each changed page, in order. They count as clean from now on."""
        changed = self._entries[np.flatnonzero(self._is_changed)]
        self._is_changed[:] = self._cache["changed"] = 0
        order = np.argsort(changed["number"])
        numbers, frames = changed["number"][order], changed["address"][order]
        starts = np.searchsorted(numbers, FIRST_PAGES).tolist()
        for table, first, end in zip(TABLES, starts, starts[1:], strict=False):
            for start in range(first, end, _PIECE):
                piece = slice(start, min(start + _PIECE, end))
                pages = _copied(frames[piece], table.page_bytes).view(f"V{table.page_bytes}")
                yield from zip(page_keys(numbers[piece]), pages.tolist(), strict=True)

    def trim(self) -> bool:
        """If there are too many, let the unchanged pages go that were used longest ago. Says whether any went."""
        if (held := self._frames - int(self._cache["spare"])) <= self._most:
            return False
        clean = self._entries["used"][(self._entries["address"] != 0) & ~self._is_changed]
        if (excess := min(held - self._most * 7 // 8, len(clean))) == 0:
            return False
        clean.partition(excess - 1)
        self._rebuild(len(self._entries), used_since=int(clean[excess - 1]) + 1)
        return True

    def _rebuild(self, rows: int, used_since: int) -> None:
        entries, is_changed = np.zeros(rows, ENTRY), np.zeros(rows, np.bool_)
        freed = _move_entries(self._cache, self._entries, self._is_changed, entries, is_changed, used_since)
        self._entries, self._is_changed = entries, is_changed
        self._cache["entries"], self._cache["is_changed"] = entries.ctypes.data, is_changed.ctypes.data
        self._cache["rows"] = rows
        self._release(freed)

    def _release(self, frames: NDArray[np.int64]) -> None:
        """The lowest is taken first, so that a block's new pages lie together."""
        self._free = np.concatenate([self._free[: self._cache["spare"]], np.sort(frames)[::-1]])
        self._cache["free"], self._cache["spare"] = self._free.ctypes.data, len(self._free)


@kernel
def _fill(cache: Record, numbers: NDArray[np.int64], pages: NDArray[np.uint8]) -> None:
    for at, number in enumerate(numbers):
        row = _claim(cache, number)[0]
        copy(_entries(cache)[row]["address"], np.int64(pages.ctypes.data) + at * PAGE_BYTES, PAGE_BYTES)


@kernel
def _copied(frames: NDArray[np.int64], size: int) -> NDArray[np.uint8]:
    pages = np.empty(len(frames) * size, np.uint8)
    for at in range(len(frames)):
        copy(np.int64(pages.ctypes.data) + at * size, frames[at], size)
    return pages


@kernel
def _move_entries(
    cache: Record,
    old: NDArray[np.void],
    was_changed: NDArray[np.bool_],
    new: NDArray[np.void],
    is_changed: NDArray[np.bool_],
    used_since: int,
) -> NDArray[np.int64]:
    """Gives the frames of the pages that it leaves behind."""
    freed, count = np.empty(len(old), np.int64), 0
    for at in range(len(old)):
        entry = old[at]
        if entry.address and (was_changed[at] or entry.used >= used_since):
            row = _row_of(new, entry.number)
            new[row], is_changed[row] = entry, was_changed[at]
        elif entry.address:
            freed[count] = entry.address
            count += 1
            table, page = divmod(entry.number, FIRST_PAGES[1])
            cache.horizon[table] = max(cache.horizon[table], page + 1)
    return freed[:count]
