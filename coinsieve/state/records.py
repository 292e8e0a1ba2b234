"""Records as compiled code sees them: `read`, `edit` and `append`.

They work like a processor's address translation. Small tables of slots map the pages in use to memory, and
the page cache stands behind them. `edit` first copies the record to the journal, so that no processor needs
rollback code of its own. Never assign to a record that came from `read`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from coinsieve.chain.kernel import inlined, kernel, routine
from coinsieve.state.keys import FIRST_PAGES
from coinsieve.state.layout import TABLES, Record
from coinsieve.state.page_cache import CACHE, ask, frame_of, is_missing
from coinsieve.state.pointers import WORD, copy, put_word

SLOTS = 1 << 13
NOTED = 1 << 10

_EACH = (len(TABLES),)
GRAPH = np.dtype(
    [
        ("cache", CACHE),
        ("grow_journal", "i8"),  # a callback
        ("size", "i8", _EACH),
        ("per_page", "i8", _EACH),
        ("count", "i8", _EACH),  # the next free id
        ("floor", "i8", _EACH),  # the count when the step began; newer records need no journal
        ("journal", "i8", _EACH),  # its address; an entry is an id and the record as it was
        ("journalled", "i8", _EACH),
        ("journal_room", "i8", _EACH),
        ("noted", "i8", (*_EACH, NOTED)),  # ids that the journal has, by their low bits
        ("slots", "i8", (*_EACH, SLOTS, 2)),  # a page's tag, 2 * (page + 1) + is changed, and its address
    ]
)

Graph = Any
"""A record of type GRAPH: the handle through which kernels reach every table."""


def new_graph(counts: list[int]) -> Graph:
    graph = np.zeros(1, GRAPH)[0]
    graph["size"] = [table.record.itemsize for table in TABLES]
    graph["per_page"] = [table.per_page for table in TABLES]
    graph["count"] = counts
    return graph


@routine
def _map(graph: Graph, table: int, page: int, is_for_change: bool) -> bool:
    """Put a page in its slot."""
    frame = frame_of(graph.cache, table, page, is_for_change)
    if frame:
        graph.slots[table, page & (SLOTS - 1), 0] = 2 * (page + 1) + is_for_change
        graph.slots[table, page & (SLOTS - 1), 1] = frame
    return frame != 0


@routine
def _page_of(number: int, per_page: int) -> int:
    return int(np.int64(np.uint64(number) // np.uint64(per_page)))  # unsigned, it needs no care for rounding


@inlined
def _find(graph: Graph, table: int, number: int, per_page: int, size: int) -> int:
    """A record's address. In each caller, the table's measures fold away."""
    page = _page_of(number, per_page)
    slot = page & (SLOTS - 1)
    if graph.slots[table, slot, 0] >> 1 != page + 1 and not _map(graph, table, page, False):
        raise OSError
    address: int = graph.slots[table, slot, 1] + (number - page * per_page) * size
    return address


@routine
def _find_to_change(graph: Graph, table: int, number: int, per_page: int, size: int) -> int:
    page = _page_of(number, per_page)
    if graph.slots[table, page & (SLOTS - 1), 0] != 2 * (page + 1) + 1 and not _map(graph, table, page, True):
        raise OSError
    address = _find(graph, table, number, per_page, size)
    if number < graph.floor[table] and graph.noted[table, number & (NOTED - 1)] != number:
        full = graph.journalled[table] == graph.journal_room[table]
        if full and not ask(graph.cache, graph.grow_journal, table, 0, 0):
            raise OSError
        entry = graph.journal[table] + graph.journalled[table] * (8 + size)
        put_word(entry, number)
        copy(entry + 8, address, size)
        graph.journalled[table] += 1
        graph.noted[table, number & (NOTED - 1)] = number
    return address


def _accessor(find: Callable[..., int]) -> Callable[[Graph, int, int], Record]:
    """Make a function that gives a record the type of its table, which must be a constant."""

    def access(typing: Any, graph: Any, table: Any, number: Any) -> Any:
        if not isinstance(table, types.IntegerLiteral):
            return None
        _, layout, _, per_page = TABLES[table.literal_value]
        record, locate = numba.from_dtype(layout), numba.typeof(find)
        located = typing.resolve_function_type(locate, (graph, *[types.int64] * 4), {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = (
                values[0],
                WORD(table.literal_value),
                values[2],
                WORD(per_page),
                WORD(layout.itemsize),
            )
            address = context.get_function(locate, located)(builder, arguments)
            return builder.inttoptr(address, context.get_value_type(record))

        return record(graph, table, types.int64), generate

    accessor: Callable[[Graph, int, int], Record] = intrinsic(prefer_literal=True)(access)
    return accessor


read = _accessor(_find)
edit = _accessor(_find_to_change)


@routine
def append(graph: Graph, table: int) -> int:
    """The id of a new record, all zeros."""
    graph.count[table] += 1
    return graph.count[table] - 1  # type: ignore[no-any-return]


@routine
def may_be_missing(graph: Graph, table: int, number: int) -> bool:
    return bool(0 < number < graph.cache.horizon[table] * graph.per_page[table])


@routine
def is_at_hand(graph: Graph, table: int, number: int, wanted: list[int]) -> bool:
    """Whether a record can be read with no load. If not, the number of its page joins `wanted`."""
    page = _page_of(number, graph.per_page[table])
    if graph.slots[table, page & (SLOTS - 1), 0] >> 1 != page + 1 and is_missing(graph.cache, table, page):
        wanted.append(FIRST_PAGES[table] + page)
        return False
    return True


@kernel
def gather(graph: Graph, table: int, ids: NDArray[np.int64], records: NDArray[np.uint8]) -> None:
    """Copy records out of a table."""
    size, per_page = graph.size[table], graph.per_page[table]
    for row in range(len(ids)):
        copy(np.int64(records.ctypes.data) + row * size, _find(graph, table, ids[row], per_page, size), size)


@kernel
def scatter(graph: Graph, table: int, ids: NDArray[np.int64], records: NDArray[np.uint8]) -> None:
    """Copy records into a table. Where an id is repeated, its first record stands."""
    size, per_page = graph.size[table], graph.per_page[table]
    for row in range(len(ids) - 1, -1, -1):
        copy(
            _find_to_change(graph, table, ids[row], per_page, size),
            np.int64(records.ctypes.data) + row * size,
            size,
        )
