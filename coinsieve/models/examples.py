"""The bounded store of examples, from which the forests grow and the whole model can be rebuilt."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Examples = NDArray[Any]
"""Records of `example_type`, oldest first."""

UNLABELLED, REGULAR, ILLICIT, DISMISSED, CONFIRMED = range(5)
"""Kinds of example. The first three are the standings that tags give."""

MOST_ILLICIT = 4000
MOST_OTHERS = 8000
MOST_VERDICTS = 1000


def example_type(width: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("tx", "i8"),
            ("txid", "u8"),  # its first bytes, which show whether a reorg has given the id to another
            (
                "witness",
                "i8",
            ),  # the transaction whose sender's tag gives it its label: itself, or a later one
            ("owner", "i8"),
            ("weight", "f4"),  # if it is not illicit, the number of transactions that it was drawn for
            ("kind", "u1"),
            ("row", "u1", (width,)),
        ]
    )


def is_illicit(examples: Examples) -> NDArray[np.bool_]:
    return np.asarray((examples["kind"] == ILLICIT) | (examples["kind"] == CONFIRMED))


def is_verdict(examples: Examples) -> NDArray[np.bool_]:
    return np.asarray(examples["kind"] >= DISMISSED)


def turns(owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """How often each one's owner came before it."""
    order = np.argsort(owners, kind="stable")
    found = np.empty(len(owners), np.int64)
    found[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return found


def bounded(examples: Examples) -> Examples:
    """One example for each transaction: its last verdict, or else its last label. Then the newest that fit.

    Among the illicit, the owners with most examples give way first, so that a rare one is never forgotten.
    """
    newest = np.arange(len(examples))[::-1]
    by_trust = newest[np.argsort(~is_verdict(examples)[newest], kind="stable")]
    newest = np.sort(by_trust[np.unique(examples["txid"][by_trust], return_index=True)[1]])[::-1]
    kinds = examples["kind"][newest]
    illicit = newest[kinds == ILLICIT]
    illicit = illicit[np.argsort(turns(examples["owner"][illicit]), kind="stable")]
    kept = (
        illicit[:MOST_ILLICIT],
        newest[kinds < ILLICIT][:MOST_OTHERS],
        newest[kinds > ILLICIT][:MOST_VERDICTS],
    )
    return examples.take(np.sort(np.concatenate(kept)))
