"""Each feature's family, and how an alert words it. No numba here."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

MARKS = (
    "inherited",
    "paid_opinion",
    "from_illicit",
    "kept_by_illicit",
    "kept_by_regular",
    "rank",
    "component",
    "wallet",
    "reuse",
    "from_coinjoin",
    "peel_depth",
    "past_age",
    "past_payee",
    "past_switches",
)
"""The features that a trail holds. Each is a byte: a share of 255, an opinion, or the `level` of a quantity.
The committee takes the first as a vote."""
FIXED = (
    *("inputs", "outputs", "ratio", "sum", "mean", "deviation", "centrality", "clustering"),
    *("smallest", "fresh", "round", "same_type", "youngest", "oldest", "same_software"),
    *("locktime", "version", "sequence", "script", "fee_rate"),
    *("parent_inputs", "parent_outputs", "parent_age", "parent_reuse", "parent_wallet"),
    *("coin_share", "coin_fresh", "coin_type", "coin_round", "coin_last", "sibling"),
    *("coin_age", "coin_value", "parents", "equal", "smallest_share", "returns_change"),
)
"""Those that never change, and need no storing. Add new ones at the end: stored drivers name them by place."""
FEATURES = (*MARKS, *FIXED)

SUSPECT_COINJOIN, TAGGED_REGULAR, TAGGED_ILLICIT = 253, 254, 255
"""Drivers that are no features. Any other is 0 for none, or 1 + twice a column + whether its value was low."""

_SOFTWARE = ("its wallet software is of a kind that illicit senders have used",) * 2

# For a high value, and for a low one.
_FAMILIES = {
    "neighbours": {
        "from_illicit": ("its coins come from senders tagged as illicit", "few of its coins have a risky source"),
        "kept_by_illicit": (
            "its coins seem not to have changed hands since a sender tagged as illicit held them",
            "its coins seem not to be the change of a sender tagged as illicit",
        ),
        "kept_by_regular": (
            "its coins seem to be the change of a regular service",
            "its coins seem not to be the change of a regular service",
        ),
    },
    "curated": {
        "inputs": ("it has many inputs", "it has few inputs"),
        "outputs": ("it has many outputs", "it has few outputs"),
        "ratio": ("it has many inputs for its outputs", "it has many outputs for its inputs"),
        "sum": ("it moves a large sum", "it moves a small sum"),
        "mean": ("its outputs are large", "its outputs are small"),
        "deviation": ("its outputs differ much in value", "its outputs differ little in value"),
        "component": ("it has many recent ancestors", "it has few recent ancestors"),
        "rank": ("many recent spends lead to it", "few recent spends lead to it"),
        "centrality": ("its parents have many inputs and outputs", "its parents have few inputs and outputs"),
        "clustering": ("its parents are linked to each other", "its parents are not linked to each other"),
    },
    "embedding": {
        "past_age": ("the spends that lead to it were slow", "the spends that lead to it were quick"),
        "past_payee": (
            "the spends that lead to it paid used addresses",
            "the spends that lead to it paid new addresses",
        ),
        "past_switches": (
            "its coins seem to have changed hands lately",
            "its coins seem long to have been with one holder",
        ),
        "parent_age": ("its parent's coins had moved slowly", "its parent's coins had moved quickly"),
    },
    "opinions": {
        "inherited": ("it spends a coin whose earlier spends scored high", "its coins' earlier spends scored low"),
        "paid_opinion": (
            "it seems to spend a payment from a sender that scored high",
            "it seems to spend no payment from a sender that scored high",
        ),
    },
    "behaviour": {
        "wallet": ("the sending wallet is large", "the sending wallet is small"),
        "reuse": ("it spends from a reused address", "it spends from addresses that were hardly used"),
        "from_coinjoin": ("its coins came through a CoinJoin", "its coins came through no recent CoinJoin"),
        "peel_depth": ("it continues a long chain of change", "it continues no long chain of change"),
        "youngest": ("all its coins had rested", "it spends a coin soon after receiving it"),
        "oldest": ("it spends an old coin", "all its coins are young"),
        "smallest": ("even its smallest output is large", "it has a small output"),
        "fresh": ("it pays new addresses", "it pays used addresses"),
        "round": ("it pays round amounts", "it pays no round amounts"),
        "same_type": ("it pays addresses of its own type", "it pays addresses of other types"),
        "same_software": ("its parents were made by the same kind of software", "other software made its parents"),
        "fee_rate": ("it pays a high fee", "it pays a low or unknown fee"),
        "parent_inputs": ("its parent has many inputs", "its parent has few inputs"),
        "parent_outputs": ("its parent has many outputs", "its parent has few outputs"),
        "parent_reuse": ("its parent spent from a reused address", "its parent spent from hardly used addresses"),
        "parent_wallet": ("its parent came from a large wallet", "its parent came from a small wallet"),
        "coin_share": ("its main coin was most of its parent's value", "its main coin was a minor output"),
        "coin_fresh": ("its main coin was paid to a new address", "its main coin was paid to a used address"),
        "coin_type": ("its main coin kept its parent's address type", "its main coin changed address type"),
        "coin_round": ("its main coin is a round amount", "its main coin is no round amount"),
        "coin_last": ("its main coin was its parent's last output", "its main coin was not its parent's last output"),
        "sibling": ("its parent's other outputs were spent before", "its parent's other outputs had not moved"),
        "coin_age": ("its main coin had rested", "it spends its main coin soon after receiving it"),
        "coin_value": ("its main coin is large", "its main coin is small"),
        "parents": ("it gathers coins from many transactions", "its coins come from few transactions"),
        "equal": ("it repeats an amount", "it repeats no amount"),
        "smallest_share": ("it moves its coins whole or in like parts", "one output is a small part of its value"),
        "returns_change": ("it pays an address that it spends from", "it pays no address that it spends from"),
    },
    "software": dict.fromkeys(("locktime", "version", "sequence", "script"), _SOFTWARE),
}  # fmt: skip
_WORDS = {name: words for family in _FAMILIES.values() for name, words in family.items()}
_DRIVERS = dict(enumerate((words for name in FEATURES for words in _WORDS[name]), 1)) | {
    SUSPECT_COINJOIN: "it is a CoinJoin, and some of the coins that it mixes scored high",
    TAGGED_REGULAR: "its sender is tagged as a regular service",
    TAGGED_ILLICIT: "its sender is tagged as illicit",
}


def _columns(families: Iterable[str]) -> NDArray[np.int64]:
    return np.array([FEATURES.index(feature) for family in families for feature in _FAMILIES[family]])


COLUMNS = {name: _columns([name]) for name in _FAMILIES} | {
    "everything": _columns(_FAMILIES),
    # What is as true of an owner that has no tag as of one that has.
    "conduct": _columns(["curated", "embedding", "behaviour"]),
    # Opinions come from a model that has learnt from every owner, so the test of skill may not see them.
    "unseen": _columns(["neighbours", "curated", "embedding", "behaviour"]),
}


def in_words(drivers: Iterable[int]) -> list[str]:
    """What a trail's drivers stand for, the strongest first."""
    return list(dict.fromkeys(_DRIVERS[driver] for driver in drivers if driver))
