"""Linkers and notifiers, which share their work as consumer groups."""

import json

from coinsieve.settings.alerts import Alerting
from coinsieve.state import inbox
from coinsieve.state.decisions.tags import AddActors, AddTags
from coinsieve.state.keys import Key
from coinsieve.state.store import Store
from coinsieve.streams.kafka.lag import lags
from coinsieve.streams.kafka.questions import shortest_queue
from coinsieve.tags import Tag
from tests.catalogue import ACTORS
from tests.fake_llm import FakeLLM
from tests.streams.kafka.linking import answers, asked_labels, llm_settings, tag_messages
from tests.streams.kafka.rig import Blocks
from tests.streams.kafka.webhook import SECRET, Webhook


def stored_tags(store):
    return [tag for _, tags in store.scan(Key.TAGS(), list[Tag]) for tag in tags]


def with_catalogue(rig):
    inbox.submit(rig.folder / "writer", AddActors(ACTORS))
    rig.until(lambda: rig.records("catalogue"))


def test_a_linker_without_a_store_links_tags_and_passes_over_malformed_ones(rig):
    (good,) = tag_messages(["Kraken.com hot wallet 3"])
    bad = [b"{", b"\xff\xfe", None, b"[" * 5000, b'{"address": "nowhere", "label": "x"}']
    with rig.running("writer", "heuristics"), rig.running("linker"):
        with_catalogue(rig)
        rig.send("tags", *bad, good)
        (tag,) = rig.until(lambda: rig.look("writer", stored_tags))
        rig.until(lambda: lags(rig.cluster)["linker", "tags"] == 0)
    (record,) = rig.records("linked-tags")
    assert tag.actor == json.loads(record.value)["actor"] == "kraken"
    assert (record.key.decode(), json.loads(record.value)["sequence"]) == (tag.id, len(bad) + 1)
    dead = rig.records("dead-letters")
    assert [record.value for record in dead] == bad
    assert b"not a Bitcoin address" in dead[-1].headers["cause"]


def test_linkers_share_the_questions_and_one_takes_over_when_the_others_llm_fails(rig):
    labels = [f"{actor.label} {kind}" for kind in ("wallet", "hot wallet") for actor in ACTORS[:10]]

    def have_answered(count):
        return sum(bool(answer.model) for answer in rig.look("writer", answers).values()) == count

    with (
        FakeLLM() as first,
        FakeLLM() as second,
        rig.running("writer", "heuristics"),
        rig.running("linker", name="first", tags=llm_settings(first)),
        rig.running("linker", name="second", tags=llm_settings(second)),
    ):
        with_catalogue(rig)
        rig.until(lambda: rig.members("llm") == 2)
        rig.send("tags", *tag_messages(labels[:10]))
        rig.until(lambda: have_answered(10))
        shares = [[label for label in asked_labels(llm) if label in labels] for llm in (first, second)]
        assert all(shares)
        assert sorted(shares[0] + shares[1]) == sorted(labels[:10])

        first.down = True
        rig.send("tags", *tag_messages(labels[10:]))
        rig.until(lambda: have_answered(20))
        assert set(labels[10:]) <= set(asked_labels(second))
    with rig.running("replica"):
        rig.await_digest("replica", rig.look("writer", Store.digest))
        rig.until(lambda: rig.look("replica", answers) == rig.look("writer", answers))


def test_a_question_that_keeps_coming_back_visits_every_idle_queue():
    assert [shortest_queue([0, 0, 0, 0], turn) for turn in range(5, 9)] == [1, 2, 3, 0]
    assert {shortest_queue([3, 1, 3, 1], turn) for turn in range(4)} == {1, 3}


def test_notifiers_share_the_alerts_and_keep_those_that_a_receiver_refuses(rig, blocks, tags):
    def to(webhook):
        return Alerting(webhook_url=webhook.url, webhook_secret=SECRET)

    with Webhook() as first, Webhook() as second, rig.running("notifier", alerts=to(first)):
        with rig.running("notifier", alerts=to(second)):
            second.is_down = True
            rig.until(lambda: rig.members("notifier-webhook") == 2)
            rig.send("alerts", b"no alert")
            rig.together(Blocks(blocks), decisions=[AddTags(tags)])
            published = set(range(1, len(rig.records("alerts"))))
            rig.until(lambda: first.heard and second.refused)
            assert first.sequences() < published
            assert lags(rig.cluster)["notifier-webhook", "alerts"]
        rig.until(lambda: first.sequences() == published)
        rig.until(lambda: lags(rig.cluster)["notifier-webhook", "alerts"] == 0)
    assert {record.value for record in rig.records("dead-letters")} == {b"no alert"}
