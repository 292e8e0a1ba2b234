"""Scoring: every transaction on arrival, with lessons from blocks that are deep enough not to be reorged."""

import functools
import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from coinsieve.models.classifier import Checkpoint, Classifier
from coinsieve.models.committee import COMMITTEE
from coinsieve.models.examples import CONFIRMED, DISMISSED, Examples, example_type, is_verdict
from coinsieve.models.opinions import logit
from coinsieve.models.status import STATUS
from coinsieve.processors import features, lessons
from coinsieve.processors.clues import rules_of
from coinsieve.processors.feature_words import COLUMNS, FEATURES
from coinsieve.processors.standing import ILLICIT, REGULAR, UNKNOWN
from coinsieve.settings.model import Model
from coinsieve.state.keys import Key
from coinsieve.state.layout import SCORES, TABLES, TXS
from coinsieve.state.store import StoredBlock
from coinsieve.state.writable import WritableStore

LESSON_DEPTH = 6
SHORTEST_ROUND, LONGEST_ROUND = 256, 8192
"""In transactions. Lessons come in rounds, which lengthen as the store grows."""
RECENT_ROUNDS = 8
MOST_LATE = 512
"""Old transactions that one round looks at again because of new tags."""
MOST_WAITING_VERDICTS = 250
EXPLAINED_FROM = 0.1
"""The least score whose drivers are stored."""
TAG_TRUST = 0.99
"""The least score of a sender tagged as illicit, and what a regular service's tag takes off its score."""

_PROGRESS, _CHECKPOINT, _KEPT, _FRESH = map(Key.MODEL, ("progress", "checkpoint", "kept", "fresh"))
_LATE = Key.MODEL("late")
_EDITION = f"{features.VERSION} {FEATURES} {COMMITTEE}"


class Progress(msgspec.Struct):
    edition: str = _EDITION
    """What the checkpoint and the examples' rows are valid for."""
    width: int = len(FEATURES)
    next_tx: int = 1
    height: int | None = None
    has_lost_tags: bool = False
    """Since the last round."""
    reach: float = 0.0
    """The share of recent transactions that the tags alone show to be illicit."""


class Scorer:
    """Scoring never changes the model. Whatever does leaves all of it in the next commit."""

    def __init__(self, store: WritableStore, settings: Model) -> None:
        self._store = store
        self._progress = store.get(_PROGRESS, Progress) or Progress()
        self._even = -logit(settings.prior)
        self._explained_from = self._even + logit(min(EXPLAINED_FROM, settings.min_alert_score))
        self._alarming = self._even + logit(settings.min_alert_score)
        self._rules = rules_of(store.meta.clustering)
        self._row = np.zeros(1, features.ROW)
        self._suspects = np.zeros(0, np.int64)
        is_current = self._progress.edition == _EDITION
        self._classifier = Classifier(
            COLUMNS, settings.prior, (is_current and store.get(_CHECKPOINT, Checkpoint)) or Checkpoint()
        )
        if not is_current:
            self._rebuild()

    def score(self) -> None:
        """Store the scores of the transactions that have none yet."""
        store, first_tx = self._store, self._store.count(SCORES)
        odds, known = features.meet(
            store.graph, self._rules, self._classifier.committee, self._explained_from, self._row
        )
        scores = np.minimum(TAG_TRUST, 1 / (1 + np.exp(self._even - odds)))
        self._suspects = first_tx + np.flatnonzero((odds >= self._alarming) & (known == UNKNOWN))
        scores[known == ILLICIT] = TAG_TRUST
        scores[known == REGULAR] *= 1 - TAG_TRUST
        store.extend(SCORES, scores.astype(np.float32).view(TABLES[SCORES].record))

    @property
    def suspects(self) -> NDArray[np.int64]:
        """Of those just scored, the ones of untagged senders that deserve an alert.

        A model that has not shown skill on owners that it had not learnt from has none.
        """
        return self._suspects if self._classifier.has_skill else self._suspects[:0]

    def teach(self, tx_id: int, is_illicit: bool) -> None:
        """Learn from an analyst's verdict on a stored transaction. The forests take it in at the next round."""
        self._take(
            lessons.examples_of(self._store, np.array([tx_id]), CONFIRMED if is_illicit else DISMISSED)
        )
        if is_verdict(self._fresh).sum() >= MOST_WAITING_VERDICTS:
            self._grow()
        self._save()

    def reconsider(self, tx_ids: NDArray[np.int64]) -> None:
        """Late labels: a new tag may have made the senders of these old transactions illicit."""
        if len(illicit := lessons.illicit_among(self._store, tx_ids)):
            waiting = np.union1d(illicit, self._store.get(_LATE, list[int]) or illicit)
            self._store.put(_LATE, waiting[:: math.ceil(len(waiting) / MOST_LATE)].tolist())

    def doubt(self) -> None:
        """A tag or a link has been taken back. The next round unlearns what rested on it."""
        self._progress.has_lost_tags = True
        self._store.put(_PROGRESS, self._progress)

    def learn(self, tip: int) -> None:
        """Call outside any step. If enough transactions have become deep enough, hold a round of lessons."""
        store, progress = self._store, self._progress
        length = min(LONGEST_ROUND, max(SHORTEST_ROUND, progress.next_tx // 16))
        if tip < LESSON_DEPTH or 0 <= store.count(TXS) - progress.next_tx < length:
            return
        end = self._end_of(tip - LESSON_DEPTH)
        if end >= progress.next_tx + length:
            late = np.array(store.get(_LATE, list[int]) or (), np.int64)
            store.put(_LATE, late[(late >= end) & (late < store.count(TXS))].tolist())
            self._take(lessons.sample(store, self._rules, progress.next_tx, end, late[late < end]))
            progress.reach += (lessons.reach(store, progress.next_tx, end) - progress.reach) / RECENT_ROUNDS
            if self._has_lost_labels() or self._classifier.should_grow(self._kept, self._fresh):
                self._grow()
            progress.has_lost_tags = False
        elif end >= progress.next_tx:
            return
        progress.next_tx, progress.height = end, tip - LESSON_DEPTH
        self._save()

    def _has_lost_labels(self) -> bool:
        in_doubt = (self._kept, self._fresh) if self._progress.has_lost_tags else ()
        return any(len(lessons.upheld(self._store, each)) < len(each) for each in in_doubt)

    def _end_of(self, height: int) -> int:
        """The first transaction id above a height, which a chain with gaps may lack."""
        if block := self._store.block(height):
            return block.first_tx + block.transactions
        return next(self._store.scan(Key.BLOCK(), StoredBlock, Key.BLOCK(height)))[1].first_tx

    @functools.cached_property
    def _kept(self) -> Examples:
        """The examples that the forests grew from."""
        return self._read(_KEPT)

    @functools.cached_property
    def _fresh(self) -> Examples:
        return self._read(_FRESH)

    def _read(self, key: bytes) -> Examples:
        return np.frombuffer(self._store.get(key, bytes) or b"", example_type(self._progress.width))

    def _take(self, examples: Examples) -> None:
        self._classifier.learn(examples, self._alarming)
        self._fresh = np.concatenate([self._fresh, examples])

    def _grow(self) -> None:
        kept, fresh = (lessons.upheld(self._store, each) for each in (self._kept, self._fresh))
        self._kept, self._fresh = self._classifier.grow(kept, fresh, self._progress.reach), fresh[:0]
        self._store.put(_KEPT, self._kept.tobytes())

    def _rebuild(self) -> None:
        """After an upgrade: describe the examples' transactions again, and learn from them anew."""
        old = np.concatenate([self._kept, self._fresh])
        old = old[lessons.still_stored(self._store, old)]
        self._progress = msgspec.structs.replace(self._progress, edition=_EDITION, width=len(FEATURES))
        self._kept = self._fresh = np.zeros(0, lessons.EXAMPLE)
        self._take(lessons.described_again(self._store, old))
        self._grow()
        self._save()

    def _save(self) -> None:
        store, classifier = self._store, self._classifier
        store.put(_PROGRESS, self._progress)
        store.put(_CHECKPOINT, classifier.checkpoint)
        store.put(_FRESH, self._fresh.tobytes())
        status = classifier.status((self._kept, self._fresh), self._progress.height)
        store.put(Key.MODEL(STATUS), status)
