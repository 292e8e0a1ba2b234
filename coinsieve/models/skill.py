"""The test that a model must pass before it raises alerts: finding owners that it has not learnt from."""

import numpy as np
from numpy.typing import NDArray

from coinsieve.models.examples import ILLICIT, Examples, is_verdict
from coinsieve.models.forest import Targets, grow, margins

FLAGGED = 0.02
"""The share of other traffic that the test may flag. It is also the recall of chance."""
LEAST_RECALL = 0.2
LEAST_OWNERS = 4
LEAST_EACH = 5
"""The examples that an owner needs in order to count."""
LEAST_OTHERS = 500
_TREES = 24


def unseen_recall(
    examples: Examples, targets: Targets, columns: NDArray[np.int64], chance: np.random.Generator
) -> float | None:
    """The mean over illicit owners of the share found, by a forest grown on the other half of the owners.

    The best owner is left out, so that one lucky likeness is not skill. None with too few examples.
    """
    labels, weights, owners = targets.labels, targets.weights, examples["owner"]
    names, counts = np.unique(owners[examples["kind"] == ILLICIT], return_counts=True)
    by_size = names[np.argsort(-counts, kind="stable")]
    judged, usable = by_size[: (counts >= LEAST_EACH).sum()], ~is_verdict(examples)
    if len(judged) < LEAST_OWNERS or (usable & ~labels).sum() < LEAST_OTHERS:
        return None
    halves = np.where(
        labels, np.isin(owners, by_size[::2]), np.where(owners, owners, examples["tx"]) % 2 == 0
    )
    found = np.zeros(len(examples), np.bool_)
    for half in (False, True):
        taught, asked = usable & (halves == half), usable & (halves != half)
        if labels[taught].all() or labels[asked].all():
            return None
        trees = grow(
            examples["row"][taught], Targets(*(each[taught] for each in targets)), columns, _TREES, chance
        )
        ranks = margins(trees, examples["row"][asked])
        others = np.where(labels[asked], 0, weights[asked])
        found[asked] = ranks > np.quantile(ranks, 1 - FLAGGED, weights=others, method="inverted_cdf")
    owners = np.where(usable & labels, owners, 0)
    recalls = sorted(
        np.average(found[its], weights=weights[its]) for its in (owners == owner for owner in judged)
    )
    return float(np.mean(recalls[:-1]))
