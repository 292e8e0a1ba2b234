"""A store, for notebooks and scripts."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import msgspec

from coinsieve.alerts import Alert, Case, Finding
from coinsieve.api.tagging import tag_addition, tag_removal
from coinsieve.errors import InputError
from coinsieve.query import alerts, feed, watchlists
from coinsieve.query.addresses import Address, address
from coinsieve.query.clusters import Cluster, cluster
from coinsieve.query.corrections import join_decision, unlink_decision
from coinsieve.query.counterparties import Counterparties, counterparties
from coinsieve.query.export import EXPORTS
from coinsieve.query.links import Explanation, explain
from coinsieve.query.model import ModelStatus, model_status
from coinsieve.query.preview import Preview, preview
from coinsieve.query.screening import Rating, screen
from coinsieve.query.search import Hit, search
from coinsieve.query.status import Status, status
from coinsieve.query.tags import find_tags
from coinsieve.query.trace import Direction, Trace, trace
from coinsieve.query.transactions import Transaction, transaction
from coinsieve.settings import Settings, load_settings
from coinsieve.settings.alerts import Severity
from coinsieve.state.decisions import Decision, decode_decision
from coinsieve.state.decisions.analysts import Watch, Watched
from coinsieve.state.store import Store
from coinsieve.streams.deciding import decide
from coinsieve.tags import Tag

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

Table = Literal["clusters", "transactions", "alerts", "tags", "graph"]
Target = Literal["address", "cluster", "actor"]


def open(data: str | os.PathLike[str] | None = None, config: str | os.PathLike[str] | None = None) -> "Sieve":
    """Open a store, whether or not `run` is at work on it. Settings are found as the command line finds them."""
    file = config or os.environ.get("COINSIEVE_CONFIG")
    settings = load_settings(Path(file) if file else None)
    return Sieve(
        msgspec.structs.replace(settings, data=str(Path(data or settings.data).expanduser().resolve()))
    )


class Sieve:
    """Each call sees whole blocks, up to the writer's last commit. Use it from one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._view = Store.open(Path(settings.data))

    def close(self) -> None:
        self._view.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _store(self) -> Store:
        self._view.refresh()
        return self._view

    def _decide(self, *decisions: Decision) -> None:
        """Python does not enforce a Literal, and the writer must never be handed what it cannot read."""
        try:
            checked = [decode_decision(msgspec.msgpack.encode(decision)) for decision in decisions]
        except msgspec.ValidationError as error:
            raise InputError(f"{error}.") from error
        decide(self._settings, checked)

    # Look-ups

    def status(self) -> Status:
        return status(self._store)

    def model(self) -> ModelStatus:
        return model_status(self._store)

    def search(self, text: str, limit: int = 50) -> list[Hit]:
        """An address, a txid, an alert's id, or owners by the words of their names."""
        return search(self._store, text, 0, limit).items

    def address(self, name: str, limit: int = 20, start: int | None = None) -> Address:
        """With `limit` coins of its history. Pass the answer's `next` as `start` for older ones."""
        return address(self._store, name, 0, limit, start)

    def cluster(self, name: str, offset: int = 0, limit: int = 50) -> Cluster:
        """The cluster of any of its addresses, with a page of its members."""
        return cluster(self._store, name, offset, limit)

    def counterparties(self, name: str, offset: int = 0, limit: int = 20) -> Counterparties:
        return counterparties(self._store, name, offset, limit)

    def transaction(self, txid: str) -> Transaction:
        return transaction(self._store, txid)

    def why(self, first: str, second: str | None = None) -> Explanation:
        """What links two addresses or, given one, ties it to its cluster's tags or name."""
        return explain(self._store, first, second)

    def trace(
        self,
        name: str,
        direction: Direction = "both",
        hops: int = 5,
        limit: int = 200,
        min_share: float = 0.01,
    ) -> Trace:
        """Follow the funds of an address or a txid, with up to `limit` coins each way."""
        return trace(self._store, name, direction, hops, limit, min_share)

    def screen(self, addresses: Iterable[str]) -> list[Rating]:
        """One rating for each address, in order. A mistyped one is rated "invalid"."""
        return list(screen(self._store, _texts(addresses), self._settings.alerts))

    def score(self, raw: str, parents: Iterable[str] = ()) -> Preview:
        """Score a transaction in hex before it is broadcast, given its unconfirmed parents."""
        return preview(self._store, self._settings, raw, _texts(parents))

    # Whole tables and graphs

    def frame(self, table: Table) -> "pd.DataFrame":
        """A table of `coinsieve export`, in memory."""
        from coinsieve.query.arrow import record_batches

        if table not in EXPORTS:
            raise InputError(f"There is no table {table!r}. Choose from {', '.join(EXPORTS)}.")
        return record_batches(self._store, EXPORTS[table]).read_pandas()

    def cluster_graph(self, name: str, limit: int = 50_000) -> "nx.MultiGraph":
        """The addresses of a cluster, and the links among them."""
        from coinsieve.query.graphs import cluster_graph

        return cluster_graph(self._store, name, limit)

    def neighbourhood_graph(self, name: str, hops: int = 1, limit: int = 50_000) -> "nx.MultiDiGraph":
        """The addresses and transactions near an address, and the coins that moved between them."""
        from coinsieve.query.graphs import neighbourhood_graph

        return neighbourhood_graph(self._store, name, hops, limit)

    # Alerts

    def alerts(
        self,
        severity: Severity = "low",
        review: feed.Review = "any",
        text: str = "",
        limit: int | None = None,
    ) -> list[Alert]:
        """Those of at least a severity that contain a text, the latest changed first."""
        wanted = feed.Filter(severity, None, review, text)
        return list(itertools.islice(filter(wanted.admits, alerts.alerts(self._store, severity)), limit))

    def alert(self, name: str) -> Alert:
        return alerts.alert_named(self._store, name)

    def cases(self, offset: int = 0, limit: int = 100, only_open: bool = False) -> list[Case]:
        return alerts.cases(self._store, offset, limit, only_open)

    def judge(self, name: str, finding: Finding, analyst: str, note: str = "") -> None:
        """Confirm or dismiss an alert, or the open alerts of a case."""
        self._decide(alerts.judgement(self._store, [name], finding, analyst, note))

    # Corrections, tags and the watchlist

    def join(self, first: str, second: str, analyst: str, note: str = "", holds: bool = True) -> None:
        """Say that two addresses have one owner or, unless it `holds`, take that back."""
        self._decide(join_decision(self._store, first, second, analyst, note, holds))

    def unlink(self, txid: str, analyst: str, note: str = "", holds: bool = True) -> None:
        """Say that a transaction links nothing or, unless it `holds`, take that back."""
        self._decide(unlink_decision(self._store, txid, analyst, note, holds))

    def tags(self, address: str = "", label: str = "", source: str = "") -> list[Tag]:
        return find_tags(self._store, address, label, source)

    def add_tags(self, rows: Iterable[Mapping[str, object]]) -> None:
        """Each row has the fields of a CSV of tags: `address`, `label`, and perhaps `category` and others."""
        self._decide(*tag_addition(self._store, rows))

    def remove_tag(self, tag: Tag) -> None:
        self._decide(*tag_removal(self._store, tag.address, tag.id))

    def watchlist(self) -> list[Watched]:
        return list(watchlists.watchlist(self._store))

    def watch(self, kind: Target, name: str, note: str = "", severity: Severity = "medium") -> None:
        self._decide(Watch([watchlists.watch_entry(self._store, kind, name, note, severity)]))

    def unwatch(self, kind: Target, name: str) -> None:
        self._decide(Watch([watchlists.watched_entry(self._store, kind, name)], holds=False))


def _texts(given: Iterable[str]) -> list[str]:
    """One text would be taken letter by letter, and a data frame's empty cell is a float."""
    return [given] if isinstance(given, str) else [each if isinstance(each, str) else "" for each in given]
