"""The packed records of a store's tables. Its keys are in `keys`.

A table is an array of records with dense ids, cut into pages that are RocksDB values. Id 0 means "none".
A change to anything here needs a new FORMAT and a migration.
"""

from typing import Any, NamedTuple

import numpy as np

from coinsieve.chain.block import SCRIPT

FORMAT = 1
PAGE_BYTES = 768
"""At most."""

Record = Any
"""One record of a table, with its fields as attributes."""


class Table(NamedTuple):
    name: str
    record: np.dtype[np.void]
    digested: bool
    per_page: int

    @property
    def page_bytes(self) -> int:
        return self.record.itemsize * self.per_page


TABLES: list[Table] = []


def _table(name: str, *fields: tuple[Any, ...], digested: bool = True) -> int:
    record = np.dtype((np.record, list(fields)))
    TABLES.append(Table(name, record, digested, PAGE_BYTES // record.itemsize))
    return len(TABLES) - 1


TOTALS = _table(  # a single record, id 1
    "totals",
    ("addresses", "i8"),  # seen on the chain; the table also holds tagged addresses that are not
    ("wallets", "i8"),
    ("clusters", "i8"),
    ("unresolved_inputs", "i8"),
    ("coinjoins", "i8"),
    ("conflicts", "i8"),
    ("edges", "i8"),  # of a weight above zero
    ("lessons", "i8"),  # transactions that the change model has learnt from
    ("first_awake", "u4"),  # the queue of wallets that propagation has yet to visit
    ("last_awake", "u4"),
)

TXS = _table(
    "transactions",
    ("txid", "u1", 32),
    ("height", "u4"),
    ("first_input", "i8"),
    ("inputs", "u4"),
    ("first_output", "i8"),
    ("outputs", "u4"),
    ("vsize", "u4"),
    ("fee", "i8"),  # -1 unless all its inputs are resolved
    ("fingerprint", "u1"),
    ("joint", "u1"),  # chain.joint.Joint
    ("flags", "u1"),
    ("sender", "u4"),  # an address of the one wallet that funded it
    ("change_edge", "u4"),
    ("first_exposure", "i8"),
    ("exposures", "u1"),
    ("untraced", "u1"),  # the percentage of its value that comes from outside the stored chain
    ("stops", "u1"),  # the kinds of place at which exposure stopped on its way here
)
PEELS = 1  # one input and two outputs, with a parent or child of that shape
CHANGE_KNOWN = 2  # it paid its own wallet, so there is nothing left to guess or learn
CONFLICT = 4  # its inputs have different known owners, so it links nothing
UNLINKED = 8  # an analyst says that it links nothing
TAUGHT = 16  # the change model has learnt from it

STOPPED_AT_SERVICE = 1
STOPPED_AT_LIKELY_SERVICE = 2
STOPPED_AT_COINJOIN = 4
STOPPED_AT_HOP_LIMIT = 8

INPUTS = _table(
    "inputs",
    ("output", "i8"),  # 0 if unresolved
    ("links", "u1"),  # whether it proves who holds its address; anyone-can-spend scripts do not
)

OUTPUTS = _table(
    "outputs",
    ("value", "i8"),
    ("address", "u4"),  # 0 for OP_RETURN
    ("tx", "u4"),  # 0 for a prevout from outside the stored chain
    ("spender", "u4"),
    ("previous", "i8"),  # the output that paid the same address before this one
    ("kind", "u1"),
    ("votes", "u1"),
    ("same_fingerprint", "u1"),  # 1 if its spender has that of its transaction, or SPENT_JOINTLY
    ("spender_shape", "u1"),  # see heuristics.shape_of
)
SPENT_JOINTLY = 2  # by a joint transaction, whose habits are those of its protocol
# Votes: the change heuristics that do not rule the output out.
ADDRESS_TYPE = 1
FRESH_ADDRESS = 2
OPTIMAL_CHANGE = 4
POWER_OF_TEN = 8
LOCKTIME = 16
PEELING_CHAIN = 32
VOTES = {
    "address type": ADDRESS_TYPE,
    "fresh address": FRESH_ADDRESS,
    "optimal change": OPTIMAL_CHANGE,
    "power of ten": POWER_OF_TEN,
    "locktime": LOCKTIME,
    "peeling chain": PEELING_CHAIN,
}

ADDRESSES = _table(
    "addresses",
    ("script", SCRIPT),  # P2PK is held as the P2PKH of its key
    ("twin", "u4"),  # the P2WPKH of the same key as this P2PKH, or the reverse
    ("first_tx", "u4"),  # 0 while only a tag knows of it
    ("inherited", "u1"),  # first seen as a prevout from outside the stored chain
    ("last_output", "i8"),
    ("outputs", "u4"),
    ("balance", "i8"),
    ("wallet", "u4"),
    ("next_member", "u4"),  # a wallet's addresses are a list that starts at the one that names it
    ("link", "u4"),  # the co-spends that built the wallet form a tree: this is the parent in it,
    ("link_tx", "u4"),  # and this the transaction that spent from both
    ("owner", "u4"),  # the last three come from its own tags
    ("risks", "u1"),
    ("service", "u1"),
)

WALLETS = _table(  # a wallet has the id of the address that names it
    "wallets",
    ("size", "u4"),  # 0 if that address names no wallet
    ("owner", "u4"),  # makes it a fixed seed
    ("outgrown", "u4"),  # an owner with a tag in it, for whose reach it is too large
    ("cluster", "u4"),  # its label; 0 for a label that it shares with none
    ("before", "u4"),  # its neighbours in the cluster's list
    ("after", "u4"),
    ("edges", "u4"),  # the first of its edge ends
    ("total", "i8"),  # the weight of its edges to other wallets,
    ("own", "i8"),  # the part that leads to its own label,
    ("rival", "i8"),  # and an upper bound on the part that leads to any one other label
    ("awake", "u1"),
    ("next_awake", "u4"),
)

CLUSTERS = _table(
    "clusters",
    ("name", "u4"),  # one of its addresses
    ("first_wallet", "u4"),
    ("wallets", "u4"),
    ("addresses", "u4"),
    ("owner", "u4"),
)

EDGES = _table(  # end e is side e % 2 of edge e // 2
    "edges",
    ("address", "u4", 2),  # the sender's, then the other
    ("next", "u4", 2),  # the next end at the same wallet
    ("tx", "u4"),
    ("weight", "u1"),  # the probability of one owner, as a percentage; 0 once withdrawn
    ("kind", "u1"),
)
CHANGE_EDGE = 0
DOUBTFUL_COSPEND = 1
SWEEP_EDGE = 2
HOT_WALLET_EDGE = 3
EDGE_KINDS = ("change", "doubtful co-spend", "sweep", "sweep")

OWNERS = _table(
    "owners",
    ("cluster", "u4"),
    ("risks", "u1"),  # bits, in the order of tags.RISKS
    ("service", "u1"),
    ("reach", "u4"),  # the largest wallet that its tags seed; 0 for any
    ("last_conflict", "u4"),  # the latest transaction that spent from it and from another owner
)

EXPOSURES = _table(
    "exposures",
    ("tx", "u4"),
    ("risk", "u1"),
    ("sent", "u1"),  # the transaction pays the source, instead of spending what came from it
    ("basis", "u1"),
    ("hops", "u1"),  # the transactions in between
    ("amount", "i8"),
    ("share", "f4"),
    ("source", "u4"),  # the risky address
    ("owner", "u4"),  # whose it was taken to be; 0 if it is risky by its own tag
    ("via", "i8"),  # the exposure of the parent transaction that contributed most
)
TAGGED = 0  # the source itself has a tag
COSPENT = 1  # it is in a wallet with a tagged address
INFERRED = 2  # it is only in the same cluster

TALLIES = _table(  # how often each value of one clue was seen on change, and on payments
    "tallies",
    ("change", "u4", 8),
    ("payment", "u4", 8),
)

SCORES = _table("scores", ("score", "f4"), digested=False)  # by transaction id

TRAILS = _table(  # by transaction id: what the classifier saw on its arrival that later blocks would change
    "trails",
    ("opinion", "u1"),  # the log-odds before the sender's own tags count: see models.opinions
    ("drivers", "u1", 3),  # what raised a high score most: see processors.feature_words
    ("marks", "u1", 14),  # see processors.trails
    digested=False,
)
