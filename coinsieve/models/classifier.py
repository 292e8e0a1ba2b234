"""The laundering classifier. Each lesson is first judged, then taught to river, and then kept for the forests."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from coinsieve.models import skill
from coinsieve.models.committee import (
    COMMITTEE,
    FORESTS,
    INHERITED,
    LEAST_SHARE,
    VOTES,
    blank_committee,
    votes_on,
)
from coinsieve.models.examples import (
    CONFIRMED,
    ILLICIT,
    REGULAR,
    UNLABELLED,
    Examples,
    bounded,
    is_illicit,
    is_verdict,
)
from coinsieve.models.forest import Targets, grow, margins
from coinsieve.models.opinions import LOG_RATIOS, logit
from coinsieve.models.status import ModelStatus

LEAST_ILLICIT = 10
LEAST_OTHERS = 50
"""With fewer examples there is no model, and a score is the prior."""
GROWTH = 0.3
"""The forests grow anew when the new examples of a class are this share of those kept."""
VERDICT_WEIGHT = 3.0

_INHERITANCE = 0.6
"""The part of its parents' log-odds that a transaction starts with. Habits repeat, and must not count at each hop."""
_PRESUMED_FROM = 0.18
"""The chance, by the first forest, from which an unlabelled example is taught to the others as illicit. It is
low, as that forest takes every owner without a tag for innocent."""
_FIRST_WEIGHTS = {"inherited": _INHERITANCE, "conduct": 1.0, "everything": 1.0}
_MOST_SHARE = 0.25
_MOST_TAUGHT = 24
"""Of each class, to river at a time."""
_ERRORS = 400
_FADING = 0.999
"""What each lesson leaves of the tallies behind precision and recall."""
_LEAST_TRUST = 0.02
_LEAST_TALLY = 20


class Checkpoint(msgspec.Struct):
    """All that the classifier has learnt, but for its examples, as plain numbers."""

    committee: bytes = b""
    errors: list[float] = []
    """On the latest illicit lessons."""
    tallies: list[float] = msgspec.field(default_factory=lambda: [0.0] * 4)
    """Other lessons and how many were flagged, and the same of illicit ones."""
    unseen_recall: float | None = None
    lessons: int = 0
    drift_events: int = 0
    has_drifted: bool = False
    """Since the forests grew."""


class Classifier:
    """`columns` names those of each forest, and under "unseen" those that the test of skill may use."""

    def __init__(self, columns: Mapping[str, NDArray[np.int64]], prior: float, saved: Checkpoint) -> None:
        self._columns = columns
        self._prior = prior
        self._state = saved
        committee = bytearray(saved.committee or blank_committee().tobytes())
        self.committee: Any = np.frombuffer(committee, COMMITTEE)[0]

    @property
    def checkpoint(self) -> Checkpoint:
        return msgspec.structs.replace(self._state, committee=self.committee.tobytes())

    @property
    def has_skill(self) -> bool:
        return (self._state.unseen_recall or 0) >= skill.LEAST_RECALL

    def learn(self, lessons: Examples, alarming: float) -> None:
        """`alarming` is the log-odds from which a lesson counts as flagged."""
        self._state.lessons += len(lessons)
        if not self.committee["is_grown"]:
            return
        votes, labels = votes_on(self.committee, lessons["row"].copy()), is_illicit(lessons)
        odds, sampled = self._weigh(votes), ~is_verdict(lessons)
        self._tally(lessons[sampled], odds[sampled] >= alarming)
        pairs = min(_MOST_TAUGHT, (sampled & labels).sum(), (sampled & ~labels).sum())
        in_turn = np.column_stack([np.flatnonzero(sampled & (labels == each))[:pairs] for each in (0, 1)])
        if len(taught := np.concatenate([in_turn.ravel(), np.flatnonzero(~sampled)])):
            from coinsieve.models import online

            weights = np.where(sampled, self._trust(lessons, odds), VERDICT_WEIGHT)
            if pairs:
                weights[in_turn] *= lessons["weight"][in_turn] / lessons["weight"][in_turn].mean(axis=0)
            online.reweigh(self.committee, votes[taught], labels[taught], weights[taught])
            state = self._state
            state.errors = (state.errors + (1 / (1 + np.exp(odds[in_turn[:, 1]]))).tolist())[-_ERRORS:]
            if pairs and online.has_worsened(state.errors):
                state.errors, state.has_drifted, state.drift_events = [], True, state.drift_events + 1

    def should_grow(self, kept: Examples, fresh: Examples) -> bool:
        old, new = (np.bincount(is_illicit(each), minlength=2) for each in (kept, fresh))
        return self._state.has_drifted or bool((new > GROWTH * old).any() or is_verdict(fresh).any())

    def grow(self, kept: Examples, fresh: Examples, reach: float) -> Examples:
        """Grow the forests anew, and give the examples to keep. After drift the older ones count half.

        `reach` is the share of recent transactions that the tags alone show to be illicit.
        """
        state = self._state
        examples = np.concatenate([kept, fresh])
        if has_drifted := state.has_drifted:
            examples["weight"][: len(kept)][kept["kind"] == ILLICIT] /= 2
        examples, state.has_drifted = bounded(examples), False
        rows, labels = examples["row"].copy(), is_illicit(examples)
        if labels.sum() < LEAST_ILLICIT or (~labels).sum() < LEAST_OTHERS:
            self.committee, state.unseen_recall = blank_committee(), None
            return examples
        committee, share = self.committee, min(_MOST_SHARE, max(LEAST_SHARE, reach))
        # What river made of the old forests says nothing of the new.
        if has_drifted or not committee["is_grown"]:
            committee["weights"], committee["intercept"] = [_FIRST_WEIGHTS.get(name, 0) for name in VOTES], 0
        chance, is_sure = np.random.default_rng(state.lessons), examples["kind"] != UNLABELLED
        tagged = Targets(labels, _weights(examples, share), is_sure, np.full(len(rows), logit(share)))
        committee["trees"] = self._forests(rows, tagged, chance)
        committee["share"], committee["is_grown"] = share, True
        state.unseen_recall = skill.unseen_recall(examples, tagged, self._columns["unseen"], chance)
        return examples

    def _forests(
        self, rows: NDArray[np.uint8], tagged: Targets, chance: np.random.Generator
    ) -> NDArray[np.void]:
        """The forest of conduct learns from tags and verdicts. The others also learn from those that it suspects.

        Left unlabelled, the owners that have no tag would teach the model to tell them from the tagged ones.
        What is presumed is never kept: each growth starts again from the tags.
        """

        def forest(name: str, targets: Targets) -> NDArray[np.void]:
            return grow(rows, targets, self._columns[name], FORESTS[name], chance)

        odds = tagged.odds + _INHERITANCE * LOG_RATIOS[rows[:, INHERITED]]
        conduct = forest("conduct", tagged._replace(odds=odds))
        odds += margins(conduct, rows)
        is_presumed = ~tagged.is_sure & (odds > logit(_PRESUMED_FROM))
        presumed = tagged._replace(labels=tagged.labels | is_presumed, is_sure=tagged.is_sure | is_presumed)
        grown = {"conduct": conduct, "everything": forest("everything", presumed._replace(odds=odds))}
        return np.concatenate([grown[name] if name in grown else forest(name, presumed) for name in FORESTS])

    def status(self, examples: Sequence[Examples], height: int | None) -> ModelStatus:
        """Precision is estimated as prior * recall / share flagged: unlabelled traffic is not known to be clean."""
        state, prior = self._state, self._prior
        others, false_alarms, illicit, found = state.tallies
        recall = found / illicit if min(others, illicit) >= _LEAST_TALLY else None
        kinds = sum(np.bincount(each["kind"], minlength=CONFIRMED + 1) for each in examples).tolist()  # type: ignore[union-attr]
        owners = np.concatenate([each["owner"][each["kind"] == ILLICIT] for each in examples])
        unseen = state.unseen_recall
        return ModelStatus(
            has_skill=self.has_skill,
            precision=min(1.0, prior * recall * others / (false_alarms + 1)) if recall else None,
            recall=recall,
            unseen_precision=None if unseen is None else min(1.0, prior * unseen / skill.FLAGGED),
            unseen_recall=unseen,
            drift_events=state.drift_events,
            lessons=state.lessons,
            illicit_examples=kinds[ILLICIT],
            regular_examples=kinds[REGULAR],
            unlabelled_examples=kinds[UNLABELLED],
            verdicts=sum(kinds[ILLICIT + 1 :]),
            illicit_owners=len(np.unique(owners)),
            height=height,
            prior=prior,
        )

    def _weigh(self, votes: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((votes * self.committee["weights"]).sum(axis=1) + self.committee["intercept"])

    def _trust(self, examples: Examples, odds: NDArray[np.float64]) -> NDArray[np.float64]:
        """An unlabelled example is not known to be clean, and counts as far as the model thinks that it is."""
        clean = 1 / (1 + np.exp(odds + logit(self.committee["share"])))
        return np.where(examples["kind"] == UNLABELLED, np.maximum(clean, _LEAST_TRUST), 1.0)

    def _tally(self, lessons: Examples, flags: NDArray[np.bool_]) -> None:
        tallies, labels = self._state.tallies, is_illicit(lessons)
        for label in np.unique(labels).tolist():
            count, its = int((labels == label).sum()), labels == label
            flagged = count * float(np.average(flags[its], weights=lessons["weight"][its]))
            for at, more in enumerate((count, flagged), 2 * label):
                tallies[at] = tallies[at] * math.pow(_FADING, count) + more


def _weights(examples: Examples, share: float) -> NDArray[np.float64]:
    """Illicit examples weigh 1 on average, and are `share` of the whole. Those of a busy owner weigh less."""
    weights, labels, verdicts = (
        examples["weight"].astype(np.float64),
        is_illicit(examples),
        is_verdict(examples),
    )
    if (tagged := labels & ~verdicts).any():
        _, places, counts = np.unique(examples["owner"][tagged], return_inverse=True, return_counts=True)
        weights[tagged] /= counts[places] ** 0.25
        weights[tagged] /= weights[tagged].mean()
    weights[verdicts] = VERDICT_WEIGHT
    if (drawn := ~labels & ~verdicts).any():
        weights[drawn] *= weights[labels].sum() / share / weights[drawn].sum()
    return weights
