"""Every key in a store. A change to what one holds needs a new `layout.FORMAT` and a migration."""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from coinsieve.state.layout import TABLES


class Key(bytes, Enum):
    """The first byte of each kind of key. Values are MessagePack, except pages and index entries."""

    META = b"!"  # format, network, settings, index salt
    COUNTS = b"#"  # the next free id of each table
    PAGE = b"p"  # table, page number
    ADDRESS_INDEX = b"x"  # salted hash -> id. Never undone: a reader checks the record that it points to
    TX_INDEX = b"y"
    UNDO = b"u"  # height, step within it
    HISTORY = b"%"  # the heights that can be undone, and the steps of each

    # Undone by a reorg, and part of the digest.
    SPAN = b"S"  # the heights covered
    BLOCK = b"B"  # height
    TAGS = b"T"  # address id -> its tags
    OWNER = b"O"  # owner id -> name, and what its tags say
    OWNER_ID = b"N"  # name
    CORRECTION = b"C"  # kind, and what it corrects
    RESCREENING = b"R"  # the work that rescreening has carried over

    # Undone, but outside the digest.
    EXAMPLES = b"E"  # height -> what the classifier learns once the block is deep enough
    CUSTOMER = b"U"  # the id of an own address -> its customer reference; 0 -> how many there are

    # Never undone.
    DECISION = b"d"  # number
    DECISION_HEIGHT = b"e"  # number -> the height after which it applied
    ALERT = b"a"  # alert id
    ALERT_LOG = b"l"  # severity, sequence number of its latest change -> an alert's id and status
    BLOCK_ALERTS = b"h"  # height, alert id
    UNSETTLED = b"w"  # the id of an alert whose transaction is not in the chain
    RETRACTING = b"V"  # the work that the removal of tags has carried over
    CASE = b"g"  # case id
    CASE_ALERTS = b"G"  # case id, alert id
    VERDICT = b"v"  # alert id, "/", number
    WATCH = b"W"  # kind, "/", target
    PRICE = b"$"  # currency, day
    OUTBOX = b"o"  # sequence number
    CURSOR = b"c"  # name -> how far a source or the inbox has come
    COUNTER = b"n"  # name -> the last number given out
    MODEL = b"m"  # name
    MEMPOOL = b"t"  # txid
    ACTOR = b"r"  # actor id
    LINK = b"k"  # kind, label -> what the linker, the LLM or a review said of it
    TAG_LIST = b"s"  # name -> its date and size

    def __call__(self, *parts: int | str | bytes) -> bytes:
        """The whole key. Numbers are big-endian, so that keys sort as they do."""
        key: bytes = self._value_
        for part in parts:
            if isinstance(part, str):
                key += part.encode()
            else:
                key += part if isinstance(part, bytes) else int(part).to_bytes(6)
        return key


DIGESTED_KEYS = (Key.SPAN, Key.BLOCK, Key.TAGS, Key.OWNER, Key.OWNER_ID, Key.CORRECTION, Key.RESCREENING)
UNDONE_KEYS = frozenset(key.value for key in (*DIGESTED_KEYS, Key.EXAMPLES, Key.CUSTOMER))


FIRST_PAGES = tuple(table << 40 for table in range(len(TABLES) + 1))
"""Pages are numbered across all tables, and those of each start here."""


def page_key(table: int, page: int) -> bytes:
    return (_PAGE + FIRST_PAGES[table] + page).to_bytes(7)


def page_keys(numbers: NDArray[np.int64]) -> list[bytes]:
    keys = (_PAGE + numbers).astype(">u8").view(np.uint8).reshape(-1, 8)[:, 1:]
    return list(np.ascontiguousarray(keys).view("V7").ravel().tolist())


_PAGE: int = Key.PAGE.value[0] << 48
