"""The model as scoring sees it: five forests, and the weights that river has given to their votes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.models.forest import TREE, credit, value_of
from coinsieve.models.opinions import LOG_RATIOS

FORESTS = {"neighbours": 4, "curated": 4, "embedding": 4, "conduct": 32, "everything": 48}
"""The number of trees in each. The last two add to what a transaction inherits, in this order."""
VOTES = (*FORESTS, "inherited", "either", "both")
"""The last two are the OR and AND of the curated features and the embedding."""
INHERITED = 0
"""The column of a row that holds the opinion which it inherits from its parents."""
LEAST_SHARE = 0.02
"""Of illicit transactions, as the model assumes while it learns. What it tells is a ratio, which suits any prior."""

_ENDS = tuple(np.cumsum(list(FORESTS.values())).tolist())
_VOTES, _INHERITED_VOTE = len(VOTES), VOTES.index("inherited")
COMMITTEE = np.dtype(
    [
        ("trees", TREE, _ENDS[-1]),
        ("weights", "f8", _VOTES),
        ("intercept", "f8"),
        ("share", "f8"),  # the illicit share of all transactions that it learnt with
        ("is_grown", "?"),
    ],
    align=True,
)
_LEAST_PART = 0.05


def blank_committee() -> Any:
    """One to which all rows are alike."""
    committee = np.zeros(1, COMMITTEE)[0]
    committee["share"] = LEAST_SHARE
    return committee


@routine
def _sum(committee: Any, row: NDArray[np.uint8], first: int, end: int) -> float:
    total = 0.0
    for number in range(first, end):
        total += value_of(committee.trees[number], row)
    return total


@routine
def _votes(committee: Any, row: NDArray[np.uint8]) -> tuple[float, ...]:
    neighbours, curated = _sum(committee, row, 0, _ENDS[0]), _sum(committee, row, _ENDS[0], _ENDS[1])
    embedding, conduct = _sum(committee, row, _ENDS[1], _ENDS[2]), _sum(committee, row, _ENDS[2], _ENDS[3])
    everything, inherited = _sum(committee, row, _ENDS[3], _ENDS[4]), LOG_RATIOS[row[INHERITED]]
    either, both = max(curated, embedding), min(curated, embedding)
    return neighbours, curated, embedding, conduct, everything, inherited, either, both


@routine
def log_odds(committee: Any, row: NDArray[np.uint8]) -> float:
    """The log of how much likelier a row is among illicit senders than among all others."""
    total: float = committee.intercept
    for place, vote in enumerate(_votes(committee, row)):
        total += committee.weights[place] * vote
    return total


@routine
def name_drivers(committee: Any, row: NDArray[np.uint8], drivers: NDArray[np.uint8]) -> None:
    """Fill `drivers` with 1 + the places, as `credit` counts them, that raise a row's odds most."""
    parts, forest = np.zeros(2 * len(row)), 0
    parts[2 * INHERITED] = committee.weights[_INHERITED_VOTE] * LOG_RATIOS[row[INHERITED]]
    for number in range(_ENDS[-1]):
        forest += number == _ENDS[forest]
        credit(committee.trees[number], row, committee.weights[forest], parts)
    for rank in range(len(drivers)):
        best = 0
        for place in range(len(parts)):
            best = place if parts[place] > parts[best] else best
        drivers[rank] = 1 + best if parts[best] >= _LEAST_PART else 0
        parts[best] = 0


@kernel
def votes_on(committee: Any, rows: NDArray[np.uint8]) -> NDArray[np.float64]:
    found = np.empty((len(rows), _VOTES))
    for at in range(len(rows)):
        for place, vote in enumerate(_votes(committee, rows[at])):
            found[at, place] = vote
    return found
