"""What decisions about tags, their links and the risk table do to the graph."""

import gc
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from coinsieve.chain.address import parse_address
from coinsieve.chain.block import SCRIPT, MalformedError
from coinsieve.processors.attribution import attribute
from coinsieve.processors.claims import misfits, risk_bits, update_owners
from coinsieve.processors.clustering import follow_owners
from coinsieve.processors.evidence import address_text
from coinsieve.processors.ledger import record_addresses
from coinsieve.processors.risk_table import default_table, table_of
from coinsieve.state.catalogue import EDITION_KEY, TAXONOMY_KEY, read_catalogue
from coinsieve.state.decisions.tags import (
    AddActors,
    AddTags,
    ImportTags,
    LinkLabels,
    RecordLists,
    RemoveTags,
    ReviewLabel,
    SetRiskTable,
    TagDecision,
)
from coinsieve.state.keys import Key
from coinsieve.state.labels import (
    RISK_TABLE_KEY,
    Answer,
    LabelRecord,
    Question,
    addresses_with,
    label_key,
    label_record,
    own_risk_table,
    page_key,
)
from coinsieve.state.layout import ADDRESSES, TXS, WALLETS
from coinsieve.state.owners import tags_of
from coinsieve.state.writable import WritableStore
from coinsieve.tags import Tag

log = logging.getLogger(__name__)


class TagChange(NamedTuple):
    came: list[Tag]
    went: list[Tag]
    """Removed, or replaced by one that came."""
    happened: bool
    reseeded: NDArray[np.int64]
    """Tagged addresses whose wallet came within their owner's reach, or fell out of it."""


@contextmanager
def _no_collections() -> Iterator[None]:
    """A decision makes many containers and no cycles: looking for those took a fifth of an import's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_collections()
def decide_on_tags(store: WritableStore, decision: TagDecision) -> TagChange:
    """Runs inside a step."""
    edit = _Edit(store)
    match decision:
        case ImportTags():
            edit.take_answers(decision.answers, provisional=True)
            edit.add([edit.attributed(tag) for tag in decision.tags])
        case AddTags():
            edit.add([edit.attributed(tag) if edit.knows_better(tag) else tag for tag in decision.tags])
        case RemoveTags():
            edit.remove(decision.tags)
        case LinkLabels():
            edit.take_answers(decision.answers, provisional=False)
        case ReviewLabel():
            edit.review(decision)
        case SetRiskTable():
            edit.set_rules(decision.toml)
        case AddActors():
            edit.add_actors(decision)
        case RecordLists():
            for each in decision.lists:
                edit.put(each.key, each)
    return edit.finish()


class _Edit:
    """One decision's changes. Owners and wallets follow once, at the end, so no half-way state splits one."""

    def __init__(self, store: WritableStore) -> None:
        self._store = store
        self._rules = table_of(own_risk_table(store))
        self._labels: dict[str, LabelRecord] = {}
        self._labelled: dict[str, list[int]] = defaultdict(list)
        self._changed: dict[int, list[Tag]] = {}
        self._came: list[Tag] = []
        self._went: list[Tag] = []
        self._happened = False

    def put(self, key: bytes, value: object) -> None:
        if self._store.get(key, type(value)) != value:
            self._store.put(key, value)
            self._happened = True

    def attributed(self, tag: Tag) -> Tag:
        record = self._label(tag.label)
        link = record.link(Question.of(tag)) if record.answers or record.verdict else None
        return attribute(tag, self._rules, link)

    def knows_better(self, tag: Tag) -> bool:
        record, question = self._label(tag.label), Question.of(tag)
        has_own_rules = self._rules is not default_table()
        return has_own_rules or bool(record.link(question) or (tag.actor and question in record.answers))

    def add(self, tags: Sequence[Tag]) -> None:
        scripts, groups = self._by_address(tags)
        first_new = self._store.count(ADDRESSES)
        for address_id, given in zip(record_addresses(self._store, scripts).tolist(), groups, strict=True):
            old = tags_of(self._store, address_id) if address_id < first_new else []
            self._set(address_id, old, list({(tag.label, tag.source): tag for tag in old + given}.values()))
            for label in {tag.label for tag in given}.difference(tag.label for tag in old):
                self._labelled[label].append(address_id)

    def remove(self, tags: Sequence[Tag]) -> None:
        scripts, groups = self._by_address(tags)
        for address_id, given in zip(self._store.find_addresses(scripts).tolist(), groups, strict=True):
            old, gone = tags_of(self._store, address_id), {(tag.label, tag.source) for tag in given}
            self._set(address_id, old, [tag for tag in old if (tag.label, tag.source) not in gone])

    def take_answers(self, answers: Iterable[tuple[Question, Answer]], provisional: bool) -> None:
        """The ranker's answer never replaces another from the same catalogue, which may be the LLM's."""
        with self._following_links({question.label for question, _ in answers}):
            for question, answer in answers:
                stored = self._label(question.label).answers
                old = stored.get(question)
                if not old or (not provisional and (answer.model or answer.catalogue != old.catalogue)):
                    stored[question] = answer

    def review(self, verdict: ReviewLabel) -> None:
        record = self._label(verdict.label)
        with self._following_links({verdict.label}):
            record.verdict, record.analyst = verdict.link, verdict.analyst if verdict.link else ""

    def set_rules(self, toml: str) -> None:
        if toml != own_risk_table(self._store):
            self.put(RISK_TABLE_KEY, toml)
            self._rules = table_of(toml)
            for key, old in self._store.scan(Key.TAGS(), list[Tag]):
                self._set(int.from_bytes(key[1:]), old, [self.attributed(tag) for tag in old])

    def add_actors(self, decision: AddActors) -> None:
        catalogue = read_catalogue(self._store).extended(decision.actors, decision.taxonomy)
        for actor in decision.actors:
            self.put(Key.ACTOR(actor.id), catalogue.actors[actor.id])
        self.put(TAXONOMY_KEY, catalogue.taxonomy)
        self.put(EDITION_KEY, catalogue.edition)

    def finish(self) -> TagChange:
        claims = Counter(replace(tag, address="") for tag in self._came)
        claims.subtract(Counter(replace(tag, address="") for tag in self._went))
        self._save_labels(claims)
        reseeded = np.zeros(0, np.int64)
        if self._changed:
            owners = update_owners(self._store, claims)
            _mark_addresses(self._store, self._changed)
            if owners and self._store.count(TXS) > 1:
                reseeded = np.concatenate([misfits(self._store, owner) for owner in owners])
            if len(reseeded):
                follow_owners(self._store, reseeded, np.zeros(len(reseeded), np.bool_))
        return TagChange(self._came, self._went, self._happened or bool(self._changed), reseeded)

    def _label(self, label: str) -> LabelRecord:
        if label not in self._labels:
            self._labels[label] = label_record(self._store, label)
        return self._labels[label]

    @contextmanager
    def _following_links(self, labels: set[str]) -> Iterator[None]:
        """Attribute afresh the stored tags of those labels whose links the body changes."""

        def links(label: str) -> list[object]:
            return list(map(self._label(label).link, self._label(label).tags))

        before = {label: links(label) for label in sorted(labels)}
        yield
        moved = {label for label, old in before.items() if links(label) != old}
        bearers = (addresses_with(self._store, self._label(label)) for label in moved)
        for address_id in sorted(set(itertools.chain.from_iterable(bearers))):
            old = tags_of(self._store, address_id)
            self._set(address_id, old, [self.attributed(tag) if tag.label in moved else tag for tag in old])

    def _by_address(self, tags: Sequence[Tag]) -> tuple[NDArray[np.void], list[list[Tag]]]:
        """A tag of another network is left out: an error here would stop the writer at every start."""
        groups = defaultdict(list)
        for tag in tags:
            groups[tag.address].append(tag)
        scripts = bytearray()
        for address in list(groups):
            try:
                scripts += parse_address(address, self._store.meta.network).tobytes()
            except MalformedError as error:
                log.warning("Left out a tag: %s.", error)
                del groups[address]
        return np.frombuffer(scripts, SCRIPT), list(groups.values())

    def _set(self, address_id: int, old: list[Tag], new: list[Tag]) -> None:
        if new != old:
            self._came += _lacking(new, old)
            self._went += _lacking(old, new)
            self._changed[address_id] = new
            key = Key.TAGS(address_id)
            self._store.put(key, new) if new else self._store.delete(key)

    def _save_labels(self, claims: Counter[Tag]) -> None:
        for said, more in claims.items():
            counts, question = self._label(said.label).tags, Question.of(said)
            counts[question] = counts.get(question, 0) + more
        for label, record in self._labels.items():
            record.tags = {question: count for question, count in record.tags.items() if count}
            if label in self._labelled:
                self._store.put(page_key(label, record.pages), self._labelled[label])
                record.pages += 1
            if record != label_record(self._store, label):
                self._store.put(label_key(label), record)
                self._happened = True


def _lacking(these: list[Tag], those: list[Tag]) -> list[Tag]:
    if not these or not those:
        return these
    known = set(those)
    return [tag for tag in these if tag not in known]


def _mark_addresses(store: WritableStore, changed: dict[int, list[Tag]]) -> None:
    """An address that two sources give to different owners is a seed of neither."""
    ids = np.fromiter(changed, np.int64)
    records = store.gather(ADDRESSES, ids)
    old_owners = records["owner"].copy()
    named = [{tag.owner for tag in tags if tag.owner} for tags in changed.values()]
    owner_ids = {name: store.get(Key.OWNER_ID(name), int) for name in set().union(*named)}
    records["owner"] = [owner_ids[names.pop()] if len(names) == 1 else 0 for names in named]
    records["risks"] = [risk_bits(risk for tag in tags for risk in tag.risks) for tags in changed.values()]
    records["service"] = [any(tag.service for tag in tags) for tags in changed.values()]
    store.scatter(ADDRESSES, ids, records)
    moved = (records["owner"] != old_owners) & (records["wallet"] != 0)
    if moved.any():
        follow_owners(store, ids[moved], old_owners[moved] != 0)
        _warn_of_outgrown(store, ids[moved & (records["risks"] & risk_bits(["sanctions"]) != 0)])


def _warn_of_outgrown(store: WritableStore, sanctioned: NDArray[np.int64]) -> None:
    addresses = store.gather(ADDRESSES, sanctioned)
    is_seed = store.gather(WALLETS, addresses["wallet"])["owner"] == addresses["owner"]
    if len(outgrown := sanctioned[~is_seed & (addresses["owner"] != 0)]):
        log.warning(
            "Sanctioned addresses in wallets so large that they may be a service's: %d, such as %s. "
            "The rest of such a wallet raises no alert. If it is the party's own, tag more of it.",
            len(outgrown),
            address_text(store, outgrown[0]),
        )
