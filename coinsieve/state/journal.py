"""The undo journal: what each step overwrote, record by record and key by key."""

from collections.abc import Callable
from typing import Self

import cramjam
import msgspec
import numpy as np
from numpy.typing import NDArray

from coinsieve.state.keys import Key
from coinsieve.state.layout import TABLES
from coinsieve.state.records import Graph

UNDO_DEPTH = 288

ENTRIES = [np.dtype([("id", "i8"), ("record", table.record)]) for table in TABLES]


class Undo(msgspec.Struct, array_like=True):
    """The state before one step: a block, a decision or a rollback."""

    counts: list[int]
    keys: dict[bytes, bytes | None] = {}
    records: dict[int, bytes] = {}

    def against(self, gather: Callable[[int, NDArray[np.int64]], NDArray[np.void]]) -> Self:
        """With each record XORed by what the step made of it, which leaves mostly zeros. It is its own inverse."""
        records = {}
        for table in self.records:
            entries = self.entries(table)
            rows = entries.view(np.uint8).reshape(len(entries), -1).copy()
            rows[:, 8:] ^= gather(table, entries["id"]).view(np.uint8).reshape(len(entries), -1)
            records[table] = rows.tobytes()
        return msgspec.structs.replace(self, records=records)

    def pack(self) -> bytes:
        return bytes(cramjam.lz4.compress_block(msgspec.msgpack.encode(self)))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return msgspec.msgpack.decode(bytes(cramjam.lz4.decompress_block(packed)), type=cls)

    def entries(self, table: int) -> NDArray[np.void]:
        """The `id` and old `record` of each edit, oldest first. An id may be repeated."""
        return np.frombuffer(self.records.get(table, b""), ENTRIES[table])


class Journal:
    """The buffers into which kernels copy records before they edit them."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._buffers = [np.empty(0, entry) for entry in ENTRIES]

    def grow(self, table: int) -> None:
        full = self._buffers[table]
        larger = self._buffers[table] = np.empty(max(64, 2 * len(full)), ENTRIES[table])
        larger[: len(full)] = full
        self._graph["journal"][table] = larger.ctypes.data
        self._graph["journal_room"][table] = len(larger)

    def begin(self) -> Undo:
        self._graph["floor"] = self._graph["count"]
        return Undo(self._graph["count"].tolist())

    def end(self, undo: Undo) -> None:
        for table, used in enumerate(self._graph["journalled"].tolist()):
            if used:
                undo.records[table] = self._buffers[table][:used].tobytes()
                self._graph["noted"][table] = 0
        self._graph["floor"] = self._graph["journalled"] = 0


class History:
    """Which undo records are kept: those of the last UNDO_DEPTH blocks, and of the decisions after each."""

    def __init__(self, steps: dict[int, int]) -> None:
        self.steps = steps
        """How many each height has, lowest first. The last is the tip."""

    def begin_block(self, height: int, is_kept: bool) -> list[bytes]:
        """Gives the keys that a new tip makes useless: all of them, if it cannot be undone itself."""
        expired = []
        while self.steps and ((oldest := next(iter(self.steps))) <= height - UNDO_DEPTH or not is_kept):
            expired += self._pop(oldest)
        if is_kept:
            self.steps[height] = 0
        return expired

    def add_step(self) -> bytes | None:
        """The key for one more step at the tip, unless the tip cannot be undone."""
        if not self.steps:
            return None
        tip = next(reversed(self.steps))
        self.steps[tip] += 1
        return Key.UNDO(tip, self.steps[tip] - 1)

    def reaches(self, height: int) -> bool:
        """Whether the block at this height can be undone."""
        return bool(self.steps) and next(iter(self.steps)) <= height

    def pop_above(self, height: int) -> list[bytes]:
        """Give up the keys of the steps above a height, newest first."""
        return [key for each in reversed(list(self.steps)) if each > height for key in self._pop(each)]

    def _pop(self, height: int) -> list[bytes]:
        return [Key.UNDO(height, step) for step in reversed(range(self.steps.pop(height)))]
