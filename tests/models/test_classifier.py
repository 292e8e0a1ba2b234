"""The classifier on rows whose truth is planted."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coinsieve.models import examples as kinds
from coinsieve.models.classifier import Checkpoint, Classifier
from coinsieve.models.committee import FORESTS, INHERITED, votes_on
from coinsieve.models.examples import bounded, example_type
from coinsieve.models.forest import Targets, grow, margins
from coinsieve.models.opinions import EVEN_OPINION

WIDTH = 12
COLUMNS = dict.fromkeys([*FORESTS, "unseen"], 1 + np.arange(WIDTH))
PRIOR = 0.02


def lessons(chance, mark, illicit=60, others=200, owners=8):
    """Random rows. `mark` gives the feature that is high in each illicit owner's. None inherits anything."""
    found = np.zeros(illicit + others, example_type(1 + WIDTH))
    found["row"], found["weight"] = chance.integers(0, 200, (len(found), 1 + WIDTH)), 1
    found["row"][:, INHERITED] = EVEN_OPINION
    found["tx"] = found["txid"] = chance.integers(1, 1 << 60, len(found))
    found["kind"][:illicit], found["owner"][:illicit] = kinds.ILLICIT, 1 + np.arange(illicit) % owners
    if mark:
        found["row"][np.arange(illicit), 1 + mark(found["owner"][:illicit])] = 250
    return found


def taught(mark, rounds=8, seed=0, **sizes):
    chance, model = np.random.default_rng(seed), Classifier(COLUMNS, PRIOR, Checkpoint())
    kept = lessons(chance, None)[:0]
    for _ in range(rounds):
        fresh = lessons(chance, mark, **sizes)
        model.learn(fresh, 2.0)
        kept = model.grow(kept, fresh, 0.0)
    return model, kept


def log_odds(model, examples):
    return (
        votes_on(model.committee, examples["row"].copy()) @ model.committee["weights"]
        + model.committee["intercept"]
    )


def test_a_forest_gives_the_likelihood_ratio_whatever_the_share_of_each_class():
    chance = np.random.default_rng(1)
    labels = np.arange(12_000) < 2_000
    rows = (255 * (chance.random((len(labels), 1)) < np.where(labels, 0.8, 0.1)[:, None])).astype(np.uint8)
    targets = Targets(
        labels, np.ones(len(labels)), np.ones(len(labels), bool), np.full(len(labels), np.log(1 / 5))
    )
    trees = grow(rows, targets, np.array([0]), 32, chance)
    assert np.exp(margins(trees, np.array([[255], [0]], np.uint8))) == pytest.approx([8, 2 / 9], rel=0.15)


def test_an_owner_without_tags_is_not_told_apart_from_those_that_it_behaves_like():
    chance, software = np.random.default_rng(2), WIDTH
    examples = lessons(chance, lambda owners: 0, 400, 6000)
    examples["row"][:400, software], untagged = 0, slice(400, 460)
    examples["row"][untagged, 1] = examples["row"][untagged, software] = 250
    model = Classifier(COLUMNS | {"conduct": np.arange(1, software)}, PRIOR, Checkpoint())
    model.grow(examples[:0], examples, 0.0)
    odds = log_odds(model, examples)
    assert np.median(odds[untagged]) > np.median(odds[:400]) - 1 > 3
    assert np.median(odds[460:]) < -1


def test_a_habit_that_owners_share_is_skill():
    model, kept = taught(lambda owners: 0)
    status = model.status([kept], None)
    assert status.has_skill
    assert min(status.recall, status.unseen_recall) > 0.9


def test_knowing_each_owner_by_a_habit_of_its_own_is_no_skill():
    model, kept = taught(lambda owners: owners)
    status = model.status([kept], None)
    assert status.recall > 0.6
    assert not status.has_skill


def test_three_owners_are_too_few_to_show_skill():
    assert not taught(lambda owners: 0, owners=3)[0].has_skill


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_mean_nothing_give_chance_results(seed):
    model, kept = taught(None, seed=seed)
    assert model.status([kept], None).unseen_recall < 0.06
    odds = log_odds(model, lessons(np.random.default_rng(99), None, 1000, 1000))
    assert (odds[:1000, None] > odds[1000:]).mean() == pytest.approx(0.5, abs=0.05)


def test_a_change_of_habit_is_noticed_and_learnt():
    (model, kept), chance = taught(lambda owners: 0), np.random.default_rng(5)
    assert model.checkpoint.drift_events == 0
    fresh = np.concatenate([lessons(chance, lambda owners: 1, others=60) for _ in range(3)])
    for batch in np.split(fresh, 3):
        model.learn(batch, 2.0)
    assert model.checkpoint.drift_events == 1
    assert model.should_grow(kept, fresh[:0])
    model.grow(kept, fresh, 0.0)
    assert np.median(log_odds(model, lessons(chance, lambda owners: 1, others=0))) > 2


def test_a_model_read_back_from_its_checkpoint_learns_exactly_as_the_original():
    model, _ = taught(lambda owners: 0, rounds=3)
    saved = msgspec.msgpack.decode(msgspec.msgpack.encode(model.checkpoint), type=Checkpoint)
    copy, before = Classifier(COLUMNS, PRIOR, saved), model.checkpoint.committee
    for each in (model, copy):
        each.learn(lessons(np.random.default_rng(3), lambda owners: 0), 2.0)
    assert model.checkpoint == copy.checkpoint
    assert model.checkpoint.committee != before


def test_a_busy_owner_cannot_push_a_rare_one_out_of_the_examples():
    examples = lessons(
        np.random.default_rng(0), None, 3 * kinds.MOST_ILLICIT, 2 * kinds.MOST_OTHERS, owners=1
    )
    examples["owner"][:5] = 7
    kept = bounded(examples)
    assert len(kept) == kinds.MOST_ILLICIT + kinds.MOST_OTHERS
    assert (kept["owner"] == 7).sum() == 5
    assert kept["txid"][-1] == examples["txid"][-1]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(kinds.UNLABELLED, kinds.CONFIRMED))))
def test_a_transaction_keeps_its_last_verdict_or_else_its_last_label(said):
    examples = np.zeros(len(said), example_type(WIDTH))
    examples["txid"], examples["kind"] = [txid for txid, _ in said], [kind for _, kind in said]
    expected = dict(said) | {txid: kind for txid, kind in said if kind >= kinds.DISMISSED}
    assert sorted(bounded(examples)[["txid", "kind"]].tolist()) == sorted(expected.items())
