"""The events of the public topics. Their JSON Schemas are made from these types."""

import hashlib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from coinsieve.alerts import Alert
from coinsieve.tags import Tag

Hash = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Size = Annotated[int, Meta(ge=0)]


class Event(msgspec.Struct, gc=False):
    schema: Literal[1]
    event_id: Annotated[str, Meta(description="The same each time that this event is delivered.")]
    sequence: Annotated[int, Meta(ge=1, description="Rises by one with each event of the topic.")]
    height: Size | None
    block_hash: Hash | None


class MembershipEvent(Event):
    """The wallet that an address is in. A tombstone means that a reorg took the address away."""

    address: str
    wallet: str


class WalletEvent(Event):
    """The cluster that a wallet is in. A wallet with no record is in the cluster of its own name."""

    wallet: str
    cluster: str


class ClusterEvent(Event):
    """A cluster, or where the address that named one went. One with no record is a lone unlabelled address."""

    cluster: str
    size: Annotated[int, Meta(ge=0, description="Its addresses; 0 with `merged_into`.")]
    wallets: Size
    merged_into: str | None
    label: str | None
    actor: str | None
    category: str | None
    confidence: Annotated[float, Meta(ge=0, le=1, description="That of the tag that gives the label.")] | None
    risks: tuple[str, ...]


class ScoreEvent(Event):
    """A transaction's score, on arrival and again when mined. A score is a lead, never a finding of guilt."""

    txid: Hash
    score: Annotated[float, Meta(ge=0, le=1)]
    status: Literal["unconfirmed", "confirmed", "reorged"]


class AlertEvent(Alert, frozen=True, kw_only=True):
    """An alert as it stands after a change. An alert is a lead, never a finding of guilt."""

    schema: Literal[1]
    event_id: Annotated[str, Meta(description="The same each time that this event is delivered.")]


class TagMessage(msgspec.Struct):
    """A new attribution tag, which anyone may send. It is read as a row of a CSV file of tags is."""

    address: str
    label: str
    category: str = ""
    source: str = "tags topic"
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1
    date: Annotated[str, Meta(description="When the source last vouched for it: 2024-01-31.")] = ""
    owner: Annotated[str, Meta(description="The holder, where that is not the label.")] = ""
    actor: Annotated[str, Meta(description="An id from the catalogue of actors.")] = ""
    is_cluster_definer: Annotated[bool, Meta(description="If false, it marks its address alone.")] = True


def tag_message(tag: Tag) -> tuple[bytes, bytes]:
    return tag.id.encode(), msgspec.json.encode(TagMessage(tag.address, tag.label, tag.category, tag.source))


class LinkedTagEvent(Tag, frozen=True, kw_only=True):
    """A tag with the ranker's link. The writer may know better, from an analyst, an LLM or its risk table."""

    schema: Literal[1]
    event_id: Annotated[str, Meta(description="The same each time that this event is delivered.")]
    sequence: Annotated[int, Meta(ge=1, description="One more than the offset of its message in `tags`.")]


def linked_tag(tag: Tag, sequence: int) -> tuple[bytes, bytes]:
    """Its key and value. A tag that is linked again to a newer catalogue may differ, and then its id does."""
    content = hashlib.blake2b(msgspec.msgpack.encode(tag), digest_size=6).hexdigest()
    event_id = f"linked-tags-{sequence}-{content}"
    event = LinkedTagEvent(**msgspec.structs.asdict(tag), schema=1, event_id=event_id, sequence=sequence)
    return tag.id.encode(), msgspec.json.encode(event)


BULK_EVENTS: dict[str, type[Event]] = {
    "clusters": ClusterEvent,
    "wallets": WalletEvent,
    "memberships": MembershipEvent,
    "scores": ScoreEvent,
}
PUBLIC_TOPICS = (*BULK_EVENTS, "alerts")
"""Those that the writer fills."""
VALUES: dict[str, type[msgspec.Struct]] = {
    **BULK_EVENTS,
    "alerts": AlertEvent,
    "tags": TagMessage,
    "linked-tags": LinkedTagEvent,
}


def json_schema(topic: str) -> dict[str, Any]:
    """The JSON Schema of a topic's values."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(VALUES[topic])}
