"""Scores and model alerts from the real engine, on a small simulated economy."""

import random
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import average_precision_score, roc_auc_score

from coinsieve.alerts import Alert, Verdict
from coinsieve.chain.decode import decode_transactions
from coinsieve.chain.wire import hash_from_hex
from coinsieve.models.examples import ILLICIT
from coinsieve.processors import lessons, scoring
from coinsieve.processors.clues import rules_of
from coinsieve.processors.feature_words import COLUMNS, FEATURES
from coinsieve.processors.features import describe
from coinsieve.query.model import model_status, score_reasons
from coinsieve.settings import Settings
from coinsieve.settings.alerts import Alerting
from coinsieve.simulator.economy import Economy
from coinsieve.state.decisions.analysts import Judge
from coinsieve.state.decisions.tags import AddTags, RemoveTags
from coinsieve.state.keys import Key
from coinsieve.state.layout import SCORES, TRAILS, TXS
from coinsieve.state.store import Store
from tests.chain.oracle import txid
from tests.engine.chains import chain, coin, outside, pay, tag, writing

ECONOMY = Economy(seed=2, transactions=40_000, block_size=400)
PER_DAY = 36
SETTINGS = Settings(cache_mb=128, alerts=Alerting(model_alerts_per_day=PER_DAY))
MOST = 85
"""The blocks that the shared store has taken."""


def column(store, table, name):
    return store.records(table, 1, store.count(table) - 1)[name]


def rows_of(store, end):
    return describe(store.graph, np.arange(1, end))


def model_alerts(store):
    return [alert for _, alert in store.scan(Key.ALERT(), Alert) if alert.rule == "model"]


def take(writer, blocks):
    for block in blocks:
        writer.take(block.raw)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    blocks, tags, folder = list(ECONOMY.final_mined()), ECONOMY.tags(), tmp_path_factory.mktemp("scored")
    with writing(folder / "store", SETTINGS) as writer:
        writer.engine.decide(AddTags(tags))
        take(writer, blocks[:MOST])
        writer.commit()
        shutil.copytree(folder / "store", folder / "copy")
        rows = rows_of(writer.store, writer.store.count(TXS))
        take(writer, blocks[MOST:])
        writer.commit()
        scores, later_rows = column(writer.store, SCORES, "score"), rows_of(writer.store, len(rows) + 1)
    truth = np.array([tx.illicit is not None for block in blocks for tx in block.transactions])
    return SimpleNamespace(
        blocks=blocks, tags=tags, folder=folder, scores=scores, truth=truth, rows=rows, later_rows=later_rows
    )


@pytest.fixture
def resumed(world, tmp_path):
    """A folder with the store as it was after MOST blocks."""
    return shutil.copytree(world.folder / "copy", tmp_path / "store")


def test_it_finds_illicit_senders_that_no_tag_names(world):
    is_asked = (np.arange(len(world.scores)) > 28_000) & (world.scores < np.float32(scoring.TAG_TRUST))
    assert world.truth[is_asked].mean() < 0.05
    assert average_precision_score(world.truth[is_asked], world.scores[is_asked]) > 0.4


def test_a_coinjoin_scores_by_its_coins_and_not_by_its_shape(world):
    is_coinjoin = np.array([tx.coinjoin for block in world.blocks for tx in block.transactions])
    is_asked = is_coinjoin & (np.arange(len(world.scores)) > 10_000)
    assert (
        np.median(world.scores[is_asked & ~world.truth])
        < 0.1
        < np.median(world.scores[is_asked & world.truth])
    )


def test_features_are_the_same_whatever_comes_later(world):
    assert np.array_equal(world.rows, world.later_rows)


def test_scores_are_the_same_whatever_comes_later_and_through_crashes_commits_and_previews(world, tmp_path):
    chance, blocks = random.Random(1), world.blocks[:45]
    with writing(tmp_path, SETTINGS) as writer:
        writer.engine.decide(AddTags(world.tags))
        writer.commit()
    for crash in (14, 27, 38, len(blocks)):
        with writing(tmp_path, SETTINGS) as writer:
            for block in blocks[(writer.store.height or -1) + 1 : crash]:
                if waiting := [tx.data for tx in block.transactions[1:50]]:
                    writer.engine.preview(decode_transactions(waiting, None, block.height, 0))
                writer.take(block.raw)
                if chance.random() < 0.4:
                    writer.commit()
            scores = column(writer.store, SCORES, "score")
    assert len(np.unique(scores)) > 1000
    assert np.array_equal(scores, world.scores[: len(scores)])


def test_shuffled_tags_give_chance_results_and_no_alerts(world, tmp_path):
    addresses = [address for block in world.blocks for address, _ in ECONOMY.addresses(block)]
    drawn = random.Random(0).sample(addresses, len(world.tags))
    with writing(tmp_path, SETTINGS) as writer:
        writer.engine.decide(AddTags([replace(t, address=a) for t, a in zip(world.tags, drawn, strict=True)]))
        take(writer, world.blocks[:MOST])
        opinions = column(writer.store, TRAILS, "opinion")[20_000:]
        truth = world.truth[20_000:][: len(opinions)]
        assert model_status(writer.store).illicit_examples > 50
        assert average_precision_score(truth, opinions) < 2 * truth.mean()
        assert roc_auc_score(truth, opinions) < 0.65
        assert not model_status(writer.store).has_skill
        assert not model_alerts(writer.store)


def test_no_feature_shows_the_tags_of_the_senders_own_wallet(tmp_path):
    funding = pay([outside("victim")], ("thief", 6 * 10**7), ("change", 3 * 10**7))
    first = pay([coin(funding, 0)], ("shop", 10**7), ("thief", 4 * 10**7 + 1))
    second = pay([coin(first, 1)], ("next", 3 * 10**7 + 1))
    third = pay([coin(second, 0)], ("last", 2 * 10**7))
    blocks, found = chain([funding], [first], [second], [third]), []
    for name, tags in (("blind", []), ("told", [tag("thief", "Thief", "theft")])):
        with writing(tmp_path / name) as writer:
            writer.engine.decide(AddTags(tags))
            writer.follow(blocks)
            ids = np.array([writer.store.find_tx(txid(tx)) for tx in (funding, first, second, third)])
            found.append(describe(writer.store.graph, ids))
            scores, reasons = writer.store.gather(SCORES, ids)["score"], score_reasons(writer.store, ids[1])
    assert np.array_equal(found[0][:3], found[1][:3])
    assert [rows[3, FEATURES.index("from_illicit")] for rows in found] == [0, 255]
    assert scores.tolist() == pytest.approx([0.02, 0.99, 0.99, 0.02])
    assert reasons == ["its sender is tagged as illicit"]


def test_a_tag_labels_the_earlier_spends_of_its_change_but_not_those_who_paid_it(tmp_path):
    theft = pay([outside("victim")], ("loot", 6 * 10**7), ("rest", 3 * 10**7 + 1))
    peel = pay([coin(theft, 0)], ("shop", 10**7), ("change", 4 * 10**7 + 1))
    tagged = pay([coin(peel, 1)], ("exchange", 3 * 10**7 + 1))
    with writing(tmp_path) as writer:
        store, tags = writer.store, [tag("change", "Thief", "theft")]
        writer.engine.decide(AddTags(tags))
        writer.follow(chain([theft], [peel], [tagged]))
        found = lessons.sample(
            store, rules_of(store.meta.clustering), 1, store.count(TXS), np.zeros(0, np.int64)
        )
        illicit = found[found["kind"] == ILLICIT]
        assert illicit["tx"].tolist() == [store.find_tx(txid(tx)) for tx in (tagged, peel)]
        assert 1 == illicit["weight"][0] > illicit["weight"][1] > 0.5
        assert len(lessons.upheld(store, illicit)) == 2
        writer.engine.decide(RemoveTags(tags))
        assert not len(lessons.upheld(store, illicit))


def test_every_feature_has_words_and_reaches_the_model():
    assert sorted(COLUMNS["everything"].tolist()) == list(range(len(FEATURES)))


def test_alerts_are_explained_mostly_right_and_within_the_budget(world):
    with Store.open(world.folder / "store") as store:
        alerts = model_alerts(store)
        ids = [store.find_tx(hash_from_hex(alert.txid)) for alert in alerts]
        for alert, tx_id in zip(alerts, ids, strict=True):
            assert "; ".join(score_reasons(store, tx_id)) in alert.reasons[0].text
            assert score_reasons(store, tx_id)
    assert PER_DAY <= len(alerts) <= PER_DAY * (1 + len(world.blocks) / 144)
    assert world.truth[np.array(ids) - 1].mean() > 0.5


def test_dismissals_lower_the_scores_of_what_is_like_them(world, resumed):
    with writing(resumed, SETTINGS) as writer:
        names = [alert.id for alert in model_alerts(writer.store)]
        writer.engine.decide(Judge(names, Verdict("dismissed", "analyst", 0)))
        take(writer, world.blocks[MOST:])
        assert model_status(writer.store).verdicts == len(names)
        scores = column(writer.store, SCORES, "score")
    was_high = (np.arange(len(scores)) > len(world.rows)) & (world.scores > 0.25) & (world.scores < 0.98)
    assert scores[was_high].mean() < 0.9 * world.scores[was_high].mean()


def test_tags_that_come_late_teach_from_the_past(world, tmp_path):
    with writing(tmp_path, SETTINGS) as writer:
        take(writer, world.blocks[:40])
        assert column(writer.store, SCORES, "score") == pytest.approx(SETTINGS.model.prior)
        writer.engine.decide(AddTags(world.tags))
        take(writer, world.blocks[40:45])  # none of which is yet deep enough to be a lesson
        assert model_status(writer.store).illicit_examples > 30


def test_removed_tags_are_unlearnt(world, resumed):
    with writing(resumed, SETTINGS) as writer:
        writer.engine.decide(RemoveTags([tag for tag in world.tags if tag.risks]))
        take(writer, world.blocks[MOST:])
        status = model_status(writer.store)
        assert (status.illicit_examples, status.has_skill) == (0, False)
        assert column(writer.store, SCORES, "score")[-100:].max() == pytest.approx(SETTINGS.model.prior)


def test_an_upgrade_rebuilds_the_model_from_its_examples(world, resumed):
    with writing(resumed, SETTINGS) as writer:
        store, before = writer.store, model_status(writer.store)
        store.put(
            Key.MODEL("progress"), replace(store.get(Key.MODEL("progress"), scoring.Progress), edition="old")
        )
        store.put(Key.MODEL("checkpoint"), "of a form that is gone")
        writer.commit()
    with writing(resumed, SETTINGS) as writer:
        assert model_status(writer.store).illicit_examples == pytest.approx(before.illicit_examples, rel=0.05)
        take(writer, world.blocks[MOST : MOST + 5])
        scores = column(writer.store, SCORES, "score")[len(world.rows) :]
    truth, unbroken = (each[len(world.rows) :][: len(scores)] for each in (world.truth, world.scores))
    assert not np.array_equal(scores, unbroken)
    assert roc_auc_score(truth, scores) > max(0.8, roc_auc_score(truth, unbroken) - 0.05)


def test_it_goes_on_learning_after_a_reorg_deeper_than_its_lessons(world, resumed):
    with writing(resumed, SETTINGS) as writer:
        writer.engine.rewind(60)
        take(writer, world.blocks[61:80])
        assert 60 < model_status(writer.store).height <= 73


def test_starting_the_engine_does_not_import_river():
    program = "import sys, coinsieve.streams.writer; sys.exit('river' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
