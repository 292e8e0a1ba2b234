"""The topics, and how long each keeps its records."""

from enum import Enum, auto
from typing import NamedTuple

from coinsieve.errors import InputError
from coinsieve.processors.events import PUBLIC_TOPICS
from coinsieve.settings.kafka import Kafka

BLOCKS, MEMPOOL, INPUTS, POSITIONS = "blocks", "mempool", "inputs", "positions"
TAGS, LINKED_TAGS, ALERTS, DEAD_LETTERS = "tags", "linked-tags", "alerts", "dead-letters"
CATALOGUE, QUESTIONS = "catalogue", "questions"

DAY_MS = 86_400_000


class Keeps(Enum):
    RECENT = auto()
    ALL = auto()
    """What no node can give again, and a consumer that was away must still find."""
    LATEST = auto()
    """For each key."""


class Layout(NamedTuple):
    keeps: Keeps
    partitions: int | None = None
    """Where order depends on it. Otherwise the setting's."""


LAYOUTS = {
    BLOCKS: Layout(Keeps.RECENT, 1),
    MEMPOOL: Layout(Keeps.RECENT, 1),
    INPUTS: Layout(Keeps.RECENT, 1),
    POSITIONS: Layout(Keeps.LATEST, 2),
    TAGS: Layout(Keeps.ALL, 1),
    LINKED_TAGS: Layout(Keeps.LATEST, 1),
    CATALOGUE: Layout(Keeps.ALL, 1),
    QUESTIONS: Layout(Keeps.RECENT),
    ALERTS: Layout(Keeps.ALL),
    "scores": Layout(Keeps.RECENT),
    "clusters": Layout(Keeps.LATEST),
    "wallets": Layout(Keeps.LATEST),
    "memberships": Layout(Keeps.LATEST),
    DEAD_LETTERS: Layout(Keeps.RECENT, 1),
}


def topic_config(topic: str, kafka: Kafka) -> dict[str, str]:
    """Kafka compacts and deletes only closed segments, so those are smaller than its usual gigabyte."""
    keeps = LAYOUTS[topic].keeps
    config: dict[str, object] = {
        "cleanup.policy": "compact" if keeps is Keeps.LATEST else "delete",
        "retention.ms": kafka.retention_days * DAY_MS if keeps is Keeps.RECENT else -1,
        "retention.bytes": kafka.retention_gb << 30 if keeps is Keeps.RECENT else -1,
        "segment.bytes": (64 if topic == POSITIONS else 256) << 20,
    }
    if keeps is Keeps.LATEST:
        config["delete.retention.ms"] = kafka.retention_days * DAY_MS  # a consumer must see each tombstone
    return {name: str(value) for name, value in config.items()}


def published(kafka: Kafka) -> list[str]:
    """The topics that `kafka.events` names."""
    names = kafka.events.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in PUBLIC_TOPICS]:
        raise InputError(
            f"kafka.events: there is no topic {unknown[0]!r}. Choose among {', '.join(PUBLIC_TOPICS)}."
        )
    return names
