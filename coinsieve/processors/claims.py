"""Keeps each owner's record in line with its tags, at a cost that follows the change and not the owner's size."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from coinsieve.processors.holders import REACH_PER_TAG
from coinsieve.state.keys import Key
from coinsieve.state.labels import addresses_with, label_record
from coinsieve.state.layout import ADDRESSES, OWNERS, TABLES, WALLETS
from coinsieve.state.owners import MOST_CLAIMS, Claim, Owner, Rating, claim_key, owner_of
from coinsieve.state.writable import WritableStore
from coinsieve.tags import RISKS, Tag

_RISKY_SERVICES = ("darknet_market", "mixer")
_COUNTED_BITS = 5
"""Each change of an owner's reach reads all its addresses, so many tags are counted roughly."""


def risk_bits(risks: Iterable[str]) -> int:
    return sum(1 << RISKS.index(risk) for risk in set(risks))


def update_owners(store: WritableStore, changes: Mapping[Tag, int]) -> list[int]:
    """`changes` has tags without their addresses, and how many more addresses each is on.

    Returns the earlier owners whose reach has changed.
    """
    by_owner: dict[str, dict[Tag, int]] = defaultdict(dict)
    for said, more in changes.items():
        if said.owner and more:
            by_owner[said.owner][said] = more
    first_new = store.count(OWNERS)
    new = [name for name in by_owner if store.get(Key.OWNER_ID(name), int) is None]
    for owner_id, name in enumerate(new, first_new):
        store.put(Key.OWNER_ID(name), owner_id)
    store.extend(OWNERS, np.zeros(len(new), TABLES[OWNERS].record))

    ids = np.array([store.get(Key.OWNER_ID(name), int) for name in by_owner], np.int64)
    owners = [_update(store, at, *change) for at, change in zip(ids.tolist(), by_owner.items(), strict=True)]
    records = store.gather(OWNERS, ids)
    records["risks"] = [risk_bits(owner.risks) for owner in owners]
    records["service"] = [owner.is_service for owner in owners]
    old_reach = records["reach"].copy()
    records["reach"] = [_reach(owner) for owner in owners]
    store.scatter(OWNERS, ids, records)
    return list(ids[(records["reach"] != old_reach) & (ids < first_new)].tolist())


def misfits(store: WritableStore, owner_id: int) -> NDArray[np.int64]:
    """An owner's tagged addresses whose wallet is its seed though beyond its reach, or the reverse."""
    owner = owner_of(store, owner_id)
    assert owner is not None
    claims = owner.claims
    if sum(count for _, count in claims) < owner.tags:
        claims = [claim for _, claim in store.scan(claim_key(owner_id), Claim)]
    bearers = (
        addresses_with(store, label_record(store, each)) for each in {said.label for said, _ in claims}
    )
    ids = np.unique(np.fromiter(itertools.chain.from_iterable(bearers), np.int64))
    addresses = store.gather(ADDRESSES, ids)
    wallets, reach = store.gather(WALLETS, addresses["wallet"]), store.record(OWNERS, owner_id)["reach"]
    is_misfit = (wallets["owner"] == owner_id) != ((reach == 0) | (wallets["size"] <= reach))
    return ids.compress(is_misfit & (addresses["owner"] == owner_id) & (addresses["wallet"] != 0))


def _reach(owner: Owner) -> int:
    """The largest wallet that an owner's tags seed, or 0 for any.

    What is reported as a scammer's address is often a deposit address, which an exchange spends together
    with its other customers'. So of the risky owners, only a service is granted a wallet of any size.
    """
    risks = owner.risks
    if not risks or owner.is_service or any(risk in _RISKY_SERVICES for risk in risks):
        return 0
    step = 1 << max(0, owner.tags.bit_length() - _COUNTED_BITS)
    return min(REACH_PER_TAG * (owner.tags - owner.tags % step), 2**32 - 1)


def _update(store: WritableStore, owner_id: int, name: str, changes: dict[Tag, int]) -> Owner:
    old = owner_of(store, owner_id) or Owner(name)
    claims, ratings = dict(old.claims), Counter(dict(old.ratings))
    for said, more in changes.items():
        key = claim_key(owner_id, said)
        claims[said] = count = (store.get(key, Claim) or Claim(said, 0)).addresses + more
        store.put(key, (said, count)) if count else store.delete(key)
        ratings[Rating.of(said)] += more
    owner = Owner(name, _foremost(claims.items()), sorted((+ratings).items()))
    if _lists_too_few(owner):
        every = (claim for _, claim in store.scan(claim_key(owner_id), Claim))
        owner = Owner(name, _foremost(every), owner.ratings)
    store.put(Key.OWNER(owner_id), owner)
    return owner


def _foremost(claims: Iterable[tuple[Tag, int]]) -> list[Claim]:
    """Every rating keeps a claim, so that a risk can always be shown with a tag that gives it."""
    kept: list[Claim] = []
    shown: set[Rating] = set()
    for said, count in sorted(claims, key=lambda claim: (-claim[1], claim[0].label, claim[0].source)):
        if count and (len(kept) < MOST_CLAIMS or Rating.of(said) not in shown):
            kept.append(Claim(said, count))
            shown.add(Rating.of(said))
    return kept


def _lists_too_few(owner: Owner) -> bool:
    """Waiting until half are gone keeps removals from reading all claims each time."""
    if len({Rating.of(said) for said, _ in owner.claims}) < len(owner.ratings):
        return True
    return len(owner.claims) < MOST_CLAIMS // 2 and sum(count for _, count in owner.claims) < owner.tags
