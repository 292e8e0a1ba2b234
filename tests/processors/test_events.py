import itertools
import json
from collections import defaultdict
from pathlib import Path

import jsonschema
import msgspec
import pytest
from msgspec.structs import replace

from coinsieve.chain.transaction import block_transactions
from coinsieve.chain.wire import hash_to_hex, parse_header
from coinsieve.processors.events import PUBLIC_TOPICS, VALUES, TagMessage, json_schema, linked_tag
from coinsieve.query.export import EXPORTS
from coinsieve.settings import Settings
from coinsieve.simulator.economy import Economy
from coinsieve.state.decisions.tags import AddTags, RemoveTags
from coinsieve.state.writable import WritableStore
from coinsieve.streams.deciding import decide
from coinsieve.streams.source import Rewind
from coinsieve.streams.tags.read import tag_from_message
from coinsieve.streams.writer import Writer
from coinsieve.tags import Tag
from tests.streams.arrivals import arrivals_of

SETTINGS = Settings(cache_mb=16)
SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


class Reader:
    """Keeps every event, and each topic as compaction would leave it."""

    def __init__(self):
        self.log = defaultdict(list)
        self.latest = defaultdict(dict)

    def __call__(self, topic, messages):
        for key, value in messages:
            event = value and json.loads(value)
            self.log[topic].append(event)
            self.latest[topic][key.decode()] = event
            if event is None:
                del self.latest[topic][key.decode()]

    def table(self):
        rows = {}
        for address, membership in self.latest["memberships"].items():
            wallet = membership["wallet"]
            name = self.latest["wallets"].get(wallet, {"cluster": wallet})["cluster"]
            cluster = self.latest["clusters"].get(name, {"label": None, "size": 1, "risks": []})
            rows[address] = (
                name,
                cluster["label"] or "",
                " ".join(cluster["risks"]),
                wallet,
                cluster["size"],
            )
        return rows

    def check(self, store):
        export = EXPORTS["clusters"]
        rows = [dict(zip(export.columns, row, strict=True)) for row in export.rows(store)]
        fields = ("cluster", "label", "risks", "wallet", "cluster_size")
        assert self.table() == {row["address"]: tuple(row[field] for field in fields) for row in rows}
        assert self.latest["wallets"].keys() <= {row["wallet"] for row in rows}
        living = {name for name, event in self.latest["clusters"].items() if not event["merged_into"]}
        assert living <= {row["cluster"] for row in rows}
        assert self.latest["clusters"].keys() <= {row["address"] for row in rows}


def economy(seed=1):
    return Economy(seed, 2500, block_size=100, reorg_rate=0.25)


@pytest.fixture
def store(tmp_path):
    with WritableStore.create(tmp_path, "regtest", SETTINGS) as store:
        yield store


@pytest.fixture
def reader():
    return Reader()


@pytest.fixture
def writer(store, reader):
    return Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=reader)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_topics_equal_the_export_after_every_block_decision_and_reorg(seed, store, writer, reader):
    tags = economy(seed).tags(share=0.3)
    renamed = [replace(tag, label="Renamed", source="second") for tag in tags[::2]]
    decisions = {
        5: AddTags(tags),
        12: AddTags(renamed),
        16: RemoveTags(tags[::2]),
        22: RemoveTags(tags + renamed),
    }
    for number, block in enumerate(economy(seed).blocks()):
        if number in decisions:
            writer.engine.decide(decisions[number])
        writer.follow([block])
        reader.check(store)
    assert all(None in reader.log[topic] for topic in ("memberships", "wallets", "clusters"))
    for height in (20, 9, 0):
        writer.follow([Rewind(height, store.hash_at(height))])
        reader.check(store)


def test_the_topics_follow_wallets_that_new_owner_tags_split(store, writer, reader):
    writer.follow(economy().blocks())
    wallets = defaultdict(list)
    for address, row in reader.table().items():
        wallets[row[3]].append(address)
    largest = sorted(wallets.values(), key=len)[-10:]
    tags = [Tag(address, address, owner=address) for members in largest for address in members[:2]]
    for decision in (AddTags(tags), RemoveTags(tags)):
        before = reader.table()
        writer.engine.decide(decision)
        writer.commit()
        reader.check(store)
        assert reader.table() != before


def test_a_name_that_was_merged_away_points_to_the_cluster_that_took_its_address(store, writer, reader):
    merges = 0
    for block in economy().final_blocks():
        reader.log.clear()
        writer.follow([block])
        table = reader.table()
        for event in filter(lambda event: event and event["merged_into"], reader.log["clusters"]):
            assert event["merged_into"] == table[event["cluster"]][0] != event["cluster"]
            merges += 1
    assert merges


def published_schema(topic):
    return json.loads((SCHEMAS / f"{topic}.json").read_text())


def test_the_published_schemas_are_those_of_the_types():
    assert {path.stem for path in SCHEMAS.glob("*.json")} == set(VALUES)
    for topic in VALUES:
        assert published_schema(topic) == json.loads(json.dumps(json_schema(topic))), (
            "run docs/schemas/generate.py"
        )


def test_every_field_of_the_schema_for_tags_is_read_and_the_linked_tag_fits_its_own():
    address = economy().tags()[0].address
    message = TagMessage(address, "Hot 3", "exchange", "a list", 0.5, "2024-01-31", "Kraken", "kraken", False)
    jsonschema.validate(msgspec.to_builtins(message), published_schema("tags"))
    tag = tag_from_message(msgspec.json.encode(message), "regtest")
    said = Tag(address, "Hot 3", "a list", "exchange", 0.5, "2024-01-31")
    assert tag == replace(said, stated_owner="Kraken", stated_actor="kraken", marks_only=True)

    _, value = linked_tag(tag, 1)
    jsonschema.validate(json.loads(value), published_schema("linked-tags"))
    assert msgspec.json.decode(value, type=Tag) == tag
    assert (
        json.loads(linked_tag(replace(tag, actor="kraken"), 1)[1])["event_id"]
        != json.loads(value)["event_id"]
    )


def test_real_events_fit_the_published_schemas_and_are_numbered_without_gaps(writer, reader):
    writer.engine.decide(AddTags(economy().tags(share=0.5)))
    blocks = list(economy().blocks())
    writer.follow([*blocks[:-1], arrivals_of(blocks[-1]), blocks[-1]])
    for topic in PUBLIC_TOPICS:
        events = list(filter(None, reader.log[topic]))
        validator = jsonschema.Draft202012Validator(published_schema(topic))
        for event in events[:: 1 + len(events) // 300]:
            validator.validate(event)
        assert not validator.is_valid(events[0] | {"schema": 2})
        assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
        assert len({event["event_id"] for event in events}) == len(events)


def test_a_score_follows_its_transaction_from_the_mempool_to_a_block_and_out(store, writer, reader):
    *blocks, last = itertools.islice(economy().final_blocks(), 6)
    batch = arrivals_of(last)
    one_by_one = [batch._replace(arrivals=[arrival]) for arrival in batch.arrivals]
    writer.follow([*blocks, *one_by_one, last, Rewind(4, b"")])
    block_hash = hash_to_hex(parse_header(last.data).hash)
    for transaction in block_transactions(last.data)[1:]:
        events = [event for event in reader.log["scores"] if event["txid"] == hash_to_hex(transaction.txid)]
        assert [(event["status"], event["height"], event["block_hash"]) for event in events] == [
            ("unconfirmed", None, None),
            ("confirmed", 5, block_hash),
            ("reorged", None, None),
        ]
        assert events[1]["score"] == events[2]["score"]


def test_events_whose_delivery_failed_come_again_unchanged(tmp_path, reader):
    def fail(topic, messages):
        first(topic, messages)
        raise ConnectionError

    first = Reader()
    with WritableStore.create(tmp_path, "regtest", SETTINGS) as store:
        writer = Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=fail)
        with pytest.raises(ConnectionError):
            writer.follow(itertools.islice(economy().blocks(), 5))
    with WritableStore.create(tmp_path, "regtest", SETTINGS) as store:
        Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=reader).follow(())
        reader.check(store)
    once = reader.log["memberships"]
    assert once
    assert first.log["memberships"][: len(once)] == once


def test_a_decision_taken_while_nothing_runs_is_published_by_the_next_run(tmp_path, reader):
    with WritableStore.create(tmp_path, "regtest", SETTINGS) as store:
        Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=reader).follow(economy().blocks())
    decide(replace(SETTINGS, data=str(tmp_path)), [AddTags(economy().tags())])
    with WritableStore.create(tmp_path, "regtest", SETTINGS) as store:
        Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=reader).follow(())
        reader.check(store)
    assert any(row[1] for row in reader.table().values())


def test_topics_that_join_a_store_late_get_its_whole_graph_once(store, reader, monkeypatch):
    monkeypatch.setattr("coinsieve.processors.events_publisher.RESTATED_AT_ONCE", 700)
    quiet = Writer(store, SETTINGS)
    quiet.engine.decide(AddTags(economy().tags()))
    quiet.follow(economy().blocks())
    for _ in range(2):
        Writer(store, SETTINGS, topics=PUBLIC_TOPICS, deliver=reader).follow(())
    reader.check(store)
    assert len(reader.log["memberships"]) == len(reader.table())
