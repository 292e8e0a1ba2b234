"""The outbox: events are committed with the state that caused them, and leave only once delivered."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from coinsieve.state.keys import Key
from coinsieve.state.writable import WritableStore

PORTION_BYTES = 32 << 20


class Message(NamedTuple):
    key: bytes
    value: bytes | None
    """None removes the key from a compacted topic."""


Deliver = Callable[[str, list[Message]], None]
"""Takes a topic and its messages, and returns only when they are safe, or raises."""


class Outbox:
    """Delivers at least once, in order. Events are made only for the topics that somebody listens to."""

    def __init__(self, store: WritableStore, topics: Collection[str]) -> None:
        self._store = store
        self.topics = frozenset(topics)
        end = store.next_numbers("outbox", 0)
        first = next((int.from_bytes(key[1:]) for key, _ in store.scan(Key.OUTBOX(), msgspec.Raw)), end)
        self._waiting = list(map(Key.OUTBOX, range(first, end)))

    def __len__(self) -> int:
        """The batches that wait."""
        return len(self._waiting)

    def add(self, topic: str, messages: Sequence[Message]) -> None:
        if messages and topic in self.topics:
            self._waiting.append(Key.OUTBOX(self._store.next_numbers("outbox")))
            self._store.put(self._waiting[-1], (topic, messages))

    def drain(self, deliver: Deliver) -> None:
        """Call only straight after a commit. The next commit forgets what was delivered."""
        keys = iter(self._waiting)
        while topics := self._portion(keys):
            for topic, messages in topics.items():
                deliver(topic, messages)
        for key in self._waiting:
            self._store.delete(key)
        self._waiting.clear()

    def _portion(self, keys: Iterator[bytes]) -> dict[str, list[Message]]:
        """The next batches, by topic. Commands that ran with no writer at work may have left any amount."""
        topics: dict[str, list[Message]] = {}
        size = 0
        for key in keys:
            topic, messages = self._store.get(key, tuple[str, list[Message]]) or ("", [])
            topics.setdefault(topic, []).extend(messages)
            if (size := size + sum(len(message.value or b"") for message in messages)) >= PORTION_BYTES:
                break
        return topics
