"""The one way out to Kafka: an idempotent producer that never gives a record up."""

import logging
import secrets
import time
from collections.abc import Iterable
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from coinsieve.errors import ServiceError
from coinsieve.instruments import DEAD_LETTERS as REJECTED
from coinsieve.streams.kafka import chunks
from coinsieve.streams.kafka.cluster import Cluster, Record
from coinsieve.streams.kafka.topics import DEAD_LETTERS

log = logging.getLogger(__name__)

GRACE_SECONDS = 5.0
"""How long a process that is stopping still waits for brokers that answer."""
QUEUE_KB = 64 << 10
MAX_KEY_BYTES = 1000


class Publisher:
    """For one thread. Nothing is safe until `flush` returns."""

    def __init__(self, cluster: Cluster, bulk: bool = False) -> None:
        """A `bulk` publisher compresses, gathers records until `flush`, and does not learn their offsets."""
        self.ends: dict[str, int] = {}
        """For each topic of one partition, the offset after our last record that arrived."""
        self._cluster = cluster
        self._failure: KafkaError | None = None
        self._sender = secrets.token_hex(8)
        config: dict[str, Any] = {
            "enable.idempotence": True,
            "message.timeout.ms": 0,
            "partitioner": "murmur2_random",  # as Java's clients, so that topics can be joined by key
            "queue.buffering.max.kbytes": QUEUE_KB,
            "queue.buffering.max.messages": 500_000,
            "linger.ms": 10 if bulk else 0,  # flush does not linger
            "compression.type": "lz4" if bulk else "none",
            "delivery.report.only.error": bulk,
            "on_delivery": self._delivered,
        }
        self._producer = Producer(cluster.config | config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._producer.purge()
        self._producer.close()

    def send(self, topic: str, key: bytes | None, value: bytes | None, **options: Any) -> None:
        """Waits while the queue is full."""
        began = time.monotonic()
        while True:
            try:
                self._producer.produce(self._cluster.name(topic), value, key, **options)
                self._producer.poll(0)
                return
            except BufferError:
                self._producer.poll(0.02)
                self._endure(began)
            except KafkaException as failure:
                raise self._refusal(failure.args[0]) from None

    def send_all(self, topic: str, messages: Iterable[tuple[bytes, bytes | None]]) -> None:
        name, produce = self._cluster.name(topic), self._producer.produce
        for key, value in messages:
            try:
                produce(name, value, key)
            except (BufferError, KafkaException):
                self.send(topic, key, value)

    def send_whole(self, topic: str, key: bytes | None, value: bytes) -> int:
        """A value of any size, for a topic of one partition. Says how many records it took."""
        pieces = chunks.split(value, self._sender)
        for piece, headers in pieces:
            self.send(topic, key, piece, headers=headers)
        return len(pieces)

    def reject(self, record: Record, cause: str) -> None:
        """Put a record that cannot be used in `dead-letters`, with where it was and why."""
        REJECTED.inc()
        place = f"{self._cluster.name(record.topic)}, partition {record.partition}, offset {record.offset}"
        cause = cause[:1000].rstrip(".")
        log.warning("%s goes to %s: %a", place, self._cluster.name(DEAD_LETTERS), cause)
        headers = {
            "topic": self._cluster.name(record.topic),
            "partition": str(record.partition),
            "offset": str(record.offset),
            "cause": cause.encode(errors="replace"),
        }
        key, value = record.key and record.key[:MAX_KEY_BYTES], record.value and record.value[: chunks.SIZE]
        self.send(DEAD_LETTERS, key, value, headers=headers)

    def flush(self) -> None:
        began = time.monotonic()
        while self._producer.flush(0.1) or self._failure:
            self._endure(began)

    def poll(self) -> None:
        """Raise if a record was refused."""
        self._producer.poll(0)
        self._endure(time.monotonic())

    def _endure(self, began: float) -> None:
        if self._failure:
            raise self._refusal(self._failure)
        self._cluster.complain(began, "it takes no records")
        waited = time.monotonic() - began
        if waited > GRACE_SECONDS or (waited > 0.2 and self._cluster.is_past_waiting):
            self._cluster.pause(0)

    def _refusal(self, error: KafkaError) -> ServiceError:
        self._cluster.refuse_if_final(error)
        return ServiceError(
            f"{self._cluster.place} refused a record: {error.str()}. Nothing is lost. "
            "See that our topics exist and take records of 1 MB, and start again."
        )

    def _delivered(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._failure = self._failure or error
        else:
            topic = (message.topic() or "").removeprefix(self._cluster.kafka.prefix)
            self.ends[topic] = (message.offset() or 0) + 1
