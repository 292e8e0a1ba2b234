"""Boosted oblivious trees over rows of bytes (Friedman 2001; Prokhorenkova and others 2018).

All nodes at one depth of such a tree ask the same question, so a row finds its leaf without a branch.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine

DEPTH = 5
LEAVES = 1 << DEPTH
TREE = np.dtype(
    [
        ("column", "u1", DEPTH),  # each depth asks whether this column
        ("cut", "u1", DEPTH),  # is above this value,
        ("usual", "u1", DEPTH),  # as it is in this percentage of the false examples
        ("leaf", "f4", LEAVES),
    ],
    align=True,
)

_SHIFT = 2
_BINS = 256 >> _SHIFT
_SHRINKAGE = 6.0
"""Added to a leaf's weight, so that a few examples cannot make it sure."""
_COLUMNS_TRIED = 3
"""For each question. With so few, trees rest on many features, and not on those that name the tagged owners."""
_TOTAL_RATE = 7.0
"""The learning rate times the number of trees."""


class Targets(NamedTuple):
    """What trees are to learn of each row."""

    labels: NDArray[np.bool_]
    weights: NDArray[np.float64]
    is_sure: NDArray[np.bool_]
    """Any other only lacks a label, and counts as false as far as the trees think it so (Ward and others 2009)."""
    odds: NDArray[np.float64]
    """The log-odds that the trees start from."""


def grow(
    rows: NDArray[np.uint8],
    targets: Targets,
    columns: NDArray[np.int64],
    size: int,
    chance: np.random.Generator,
) -> NDArray[np.void]:
    """Trees whose leaves add up to what the log-odds of each row lack."""
    trees = np.zeros(size, TREE)
    tried = chance.permuted(np.tile(columns, (size, DEPTH, 1)), axis=2)[:, :, :_COLUMNS_TRIED].copy()
    bins = np.ascontiguousarray(rows.T >> _SHIFT, np.uint8)
    _boost(trees, bins, targets, tried, min(0.6, _TOTAL_RATE / size))
    return trees


@routine
def leaf_of(tree: Any, row: NDArray[np.uint8]) -> int:
    leaf = 0
    for depth in range(DEPTH):
        leaf = 2 * leaf + (row[tree.column[depth]] > tree.cut[depth])
    return leaf


@routine
def value_of(tree: Any, row: NDArray[np.uint8]) -> float:
    return float(tree.leaf[np.uint64(leaf_of(tree, row))])


@routine
def credit(tree: Any, row: NDArray[np.uint8], weight: float, parts: NDArray[np.float64]) -> None:
    """Add to `parts`, at twice a column and 1 more for a no, what the usual answers there would take away."""
    leaf = leaf_of(tree, row)
    for depth in range(DEPTH):
        bit = 1 << (DEPTH - 1 - depth)
        others = 100 - tree.usual[depth] if leaf & bit else tree.usual[depth] + 0
        lost = tree.leaf[leaf] - tree.leaf[leaf ^ bit]
        parts[2 * tree.column[depth] + (leaf & bit == 0)] += weight * lost * others / 100


@kernel
def margins(trees: NDArray[np.void], rows: NDArray[np.uint8]) -> NDArray[np.float64]:
    found = np.zeros(len(rows))
    for place in range(len(rows)):
        row = rows[place]
        for number in range(len(trees)):
            found[place] += value_of(trees[number], row)
    return found


@kernel
def _boost(
    trees: NDArray[Any], bins: NDArray[np.uint8], targets: Targets, tried: NDArray[np.int64], rate: float
) -> None:
    labels, weights, is_sure, start = targets
    count, false = len(labels), 1e-9
    odds, leaves = np.empty(count), np.empty(count, np.uint16)
    slopes = np.empty(count, np.complex64)  # the gradient and its derivative, which one addition then sums
    sums, factors = np.empty(LEAVES * _BINS, np.complex64), np.empty(LEAVES)
    for at in range(count):
        odds[at], false = math.exp(start[at]), false + weights[at] * (not labels[at])
    for number in range(len(trees)):
        tree = trees[number]
        for at in range(count):
            chance = odds[at] / (1 + odds[at])
            error = labels[at] - chance if is_sure[at] else -chance * (1 - chance)
            slopes[at] = complex(weights[at] * error, weights[at] * chance * (1 - chance))
            leaves[at] = 0
        for depth in range(DEPTH):
            best, column, cut = -1.0, 0, 0
            for candidate in tried[number, depth]:
                gain, its_cut = _best_cut(bins[candidate], leaves, slopes, sums, 1 << depth)
                if gain > best:
                    best, column, cut = gain, candidate, its_cut
            tree.column[depth], tree.cut[depth] = column, ((cut + 1) << _SHIFT) - 1
            usual = 0.0
            for at in range(count):
                leaves[at] = 2 * leaves[at] + (bins[column, at] > cut)
                usual += weights[at] * ((bins[column, at] > cut) > labels[at])
            tree.usual[depth] = int(100 * usual / false)
        sums[:LEAVES] = 0
        for at in range(count):
            sums[leaves[at]] += slopes[at]
        for leaf in range(LEAVES):
            tree.leaf[leaf] = rate * max(-3.0, min(3.0, sums[leaf].real / (sums[leaf].imag + _SHRINKAGE)))
            factors[leaf] = math.exp(tree.leaf[leaf])
        for at in range(count):
            odds[at] *= factors[leaves[at]]


@routine
def _best_cut(
    bins: NDArray[np.uint8],
    leaves: NDArray[np.uint16],
    slopes: NDArray[np.complex64],
    sums: NDArray[np.complex64],
    width: int,
) -> tuple[float, int]:
    """The gain of one column's best question, and the last bin that answers no."""
    sums[: width * _BINS] = 0
    top = 0
    for at in range(len(bins)):
        sums[np.uint64(bins[at] * width + leaves[at])] += slopes[at]
        top = max(top, bins[at])
    for at in range(width, (top + 1) * width):
        sums[at] += sums[at - width]
    best, best_cut = 0.0, 0
    for cut in range(top):
        gain = 0.0
        for leaf in range(width):
            low = sums[cut * width + leaf]
            high = sums[top * width + leaf] - low
            gain += low.real**2 / (low.imag + _SHRINKAGE) + high.real**2 / (high.imag + _SHRINKAGE)
        if gain > best:
            best, best_cut = gain, cut
    return best, best_cut
