"""Why two addresses are in one cluster: a chain of links, each with its transaction and its heuristics."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal

import msgspec

from coinsieve.alerts import Coverage
from coinsieve.errors import InputError
from coinsieve.processors.evidence import address_text, coverage, txid_text
from coinsieve.query.clusters import ClusterSummary, addresses_of, summary_of
from coinsieve.query.names import seen_address
from coinsieve.query.transactions import votes_of
from coinsieve.settings.graph import Clustering
from coinsieve.state.layout import (
    ADDRESSES,
    DOUBTFUL_COSPEND,
    EDGE_KINDS,
    EDGES,
    HOT_WALLET_EDGE,
    OUTPUTS,
    SPENT_JOINTLY,
    TXS,
    WALLETS,
    Record,
)
from coinsieve.state.owners import tags_of
from coinsieve.state.store import Store

MAX_EDGES = 2_000_000
MAX_STEPS = 50_000
"""Within one wallet: the co-spends followed, and the members searched for a tag."""


class Link(msgspec.Struct, frozen=True):
    first: str
    second: str
    kind: Literal["co-spend", "change", "sweep", "doubtful co-spend", "same owner", "analyst"]
    txid: str | None = None
    height: int | None = None
    heuristics: list[str] = []
    probability: float | None = None
    """Only for an inferred link."""
    tags: list[str] = []
    """What the sources call the two addresses, where they are linked by having one owner."""


class Explanation(msgspec.Struct, frozen=True):
    linked: bool
    inferred: bool
    """Whether the chain needs a link that is only probable."""
    confidence: float
    """The product of the links' probabilities: 1 if none is inferred, and 0 if there is no chain."""
    links: list[Link]
    """From the first address to the second."""
    clusters: list[ClusterSummary]
    settings: Clustering
    coverage: Coverage


def why(store: Store, first: str, second: str) -> Explanation:
    ends = seen_address(store, first), seen_address(store, second)
    clusters = [summary_of(store, _wallet(store, address)) for address in ends]
    linked = clusters[0] == clusters[1]
    links = _chain(store, *ends) if linked else []
    inferred = any(link.probability is not None for link in links)
    confidence = _confidence_of(links) if linked else 0.0
    return Explanation(
        linked, inferred, confidence, links, clusters[: 2 - linked], store.meta.clustering, coverage(store)
    )


def explain(store: Store, first: str, second: str | None = None) -> Explanation:
    """Why two addresses are linked or, given one, what ties it to a tag of its cluster, or else to its name."""
    if second:
        return why(store, first, second)
    address = seen_address(store, first)
    search = _Search(store, _wallet(store, address))
    cluster = summary_of(store, _wallet(store, address))
    for _ in itertools.islice(search.steps, MAX_EDGES if cluster.owner else 0):
        if search.seed:
            break
    if not search.seed:
        return why(store, first, cluster.id)
    tagged = _tagged_member(store, _arrival(store, address, search.ends_to(search.seed)))
    return why(store, first, address_text(store, tagged))


def _confidence_of(links: list[Link]) -> float:
    return round(math.prod((link.probability or 1.0 for link in links), start=1.0), 4)


class _Search:
    """Spreads from a wallet through its cluster, an edge at a time, until it meets a seed."""

    def __init__(self, store: Store, start: int) -> None:
        self._store = store
        self.reached_by = {start: 0}
        """The edge end, on the nearer wallet's side, by which each wallet was reached."""
        self.seed = start if store.record(WALLETS, start)["owner"] else 0
        self.steps = self._spread(start)

    def _spread(self, start: int) -> Iterator[int]:
        store, queue = self._store, [start]
        cluster = store.record(WALLETS, start)["cluster"]
        for wallet in queue:
            end = int(store.record(WALLETS, wallet)["edges"])
            while end and not self.seed:
                edge = store.record(EDGES, end >> 1)
                other = _wallet(store, edge["address"][1 - (end & 1)])
                record = store.record(WALLETS, other)
                if edge["weight"] and other not in self.reached_by and record["cluster"] == cluster:
                    self.reached_by[other] = end
                    self.seed = other if record["owner"] else 0
                    queue.append(other)
                yield other
                end = int(edge["next"][end & 1])

    def ends_to(self, wallet: int) -> list[int]:
        """The edge ends that lead from the start to a wallet."""
        ends = []
        while end := self.reached_by[wallet]:
            ends.append(end)
            wallet = _wallet(self._store, self._store.record(EDGES, end >> 1)["address"][end & 1])
        return ends[::-1]


def _chain(store: Store, first: int, second: int) -> list[Link]:
    out, back = _Search(store, _wallet(store, first)), _Search(store, _wallet(store, second))
    near, far = _meet(out, back)
    links, at = _cross(store, first, out.ends_to(near))
    ends = back.ends_to(far)
    if near != far:
        tagged = _tagged_member(store, at), _tagged_member(store, _arrival(store, second, ends))
        said = [f"{tag.label} ({tag.source})" for each in tagged for tag in tags_of(store, each) if tag.owner]
        links += _within_wallet(store, at, tagged[0])
        names = (address_text(store, each) for each in tagged)
        links.append(
            Link(next(names), next(names), "same owner", tags=said or [summary_of(store, near).label or ""])
        )
        at = tagged[1]
    rest, at = _cross(store, at, [end ^ 1 for end in reversed(ends)])
    return links + rest + _within_wallet(store, at, second)


def _arrival(store: Store, start: int, ends: list[int]) -> int:
    return int(store.record(EDGES, ends[-1] >> 1)["address"][1 - (ends[-1] & 1)]) if ends else start


def _meet(out: _Search, back: _Search) -> tuple[int, int]:
    """Where the two searches end: at one wallet, or at two seeds."""
    reached = list(out.reached_by)
    for _ in range(MAX_EDGES):
        for wallet in reached:
            if wallet in out.reached_by and wallet in back.reached_by:
                return wallet, wallet
        if out.seed and back.seed:
            return out.seed, back.seed
        reached = [next(search.steps, 0) for search in (out, back)]
    raise InputError(
        f"The addresses are in one cluster, but the link lies beyond a search of {MAX_EDGES:,} edges."
    )


def _cross(store: Store, at: int, ends: list[int]) -> tuple[list[Link], int]:
    """The links along some edges, and the address at which they arrive."""
    links = []
    for end in ends:
        edge = store.record(EDGES, end >> 1)
        here, there = int(edge["address"][end & 1]), int(edge["address"][1 - (end & 1)])
        link = _link(store, here, there, edge["tx"])
        link = msgspec.structs.replace(link, kind=EDGE_KINDS[edge["kind"]])
        if edge["kind"] != DOUBTFUL_COSPEND:
            link = msgspec.structs.replace(link, heuristics=_heuristics(store, edge))
        links += _within_wallet(store, at, here)
        links.append(msgspec.structs.replace(link, probability=int(edge["weight"]) / 100))
        at = there
    return links, at


def _heuristics(store: Store, edge: Record) -> list[str]:
    """Those that spoke for the output of a change or sweep edge, and are switched on."""
    if edge["kind"] == HOT_WALLET_EDGE:
        return ["hot wallet"]
    tx = store.record(TXS, edge["tx"])
    outputs = store.records(OUTPUTS, tx["first_output"], tx["outputs"])
    output = outputs[outputs["address"] == edge["address"][1]][0]
    names = votes_of(output) + ["fingerprint"] * int(output["same_fingerprint"] == 1)
    silent = _silent(tx, output)
    return [
        name
        for name in names
        if name not in silent and getattr(store.meta.clustering, name.replace(" ", "_"))
    ]


def _silent(tx: Record, output: Record) -> set[str]:
    """The heuristics that had nothing to judge. They rule nothing out, so their votes are no evidence."""
    silent = set()
    if tx["inputs"] == 1 or tx["outputs"] == 1:
        silent.add("optimal change")
    if tx["outputs"] == 1:
        silent.add("power of ten")
    if not output["spender"] or output["same_fingerprint"] == SPENT_JOINTLY:
        silent |= {"locktime", "peeling chain"}
    return silent


def _within_wallet(store: Store, first: int, second: int) -> list[Link]:
    """The path between two addresses in their wallet's tree of co-spends."""
    up, down = _climb(store, first, second)
    hops: list[tuple[int, int, int]] = []
    for here, there, tx in up + [(parent, address, tx) for address, parent, tx in reversed(down)]:
        if tx and hops and hops[-1][2] == tx:  # two inputs of one transaction need no third between them
            here = hops.pop()[0]
        hops.append((here, there, tx))
    return [_link(store, *hop) for hop in hops]


def _climb(store: Store, *ends: int) -> list[list[tuple[int, int, int]]]:
    """The steps from two addresses up to where they meet. They take turns, as the root can be far above."""
    paths: list[list[tuple[int, int, int]]] = [[], []]
    steps_to, at = [{end: 0} for end in ends], list(ends)
    for side in itertools.islice(itertools.cycle((0, 1)), 2 * MAX_STEPS):
        if at[side] in steps_to[1 - side]:
            return [path[: steps[at[side]]] for path, steps in zip(paths, steps_to, strict=True)]
        if (record := store.record(ADDRESSES, at[side]))["link"]:
            paths[side].append((at[side], int(record["link"]), int(record["link_tx"])))
            at[side] = int(record["link"])
            steps_to[side][at[side]] = len(paths[side])
    raise InputError(f"The addresses are in one wallet, but more than {MAX_STEPS:,} co-spends apart.")


def _link(store: Store, first: int, second: int, tx: int) -> Link:
    ends = address_text(store, first), address_text(store, second)
    if not tx:
        return Link(*ends, "analyst")
    return Link(
        *ends, "co-spend", txid_text(store, tx), int(store.record(TXS, tx)["height"]), ["multi-input"]
    )


def _tagged_member(store: Store, address: int) -> int:
    """An address of this one's wallet that has an owner tag: this one if it has, or if none is soon found."""
    members = itertools.chain(
        [address], itertools.islice(addresses_of(store, _wallet(store, address)), MAX_STEPS)
    )
    owner = store.record(WALLETS, _wallet(store, address))["owner"]
    return next((each for each in members if store.record(ADDRESSES, each)["owner"] == owner), address)


def _wallet(store: Store, address: int) -> int:
    return int(store.record(ADDRESSES, address)["wallet"])
