"""The brokers: first contact, topics, offsets and short reads, all of which wait out an outage."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from coinsieve.errors import ServiceError
from coinsieve.settings.kafka import Kafka
from coinsieve.streams.kafka.access import client_config
from coinsieve.streams.kafka.topics import LAYOUTS, topic_config

log = logging.getLogger(__name__)

T = TypeVar("T")
CALL_SECONDS = 5.0
PARTING_SECONDS = 1.0
COMPLAINT_SECONDS = 30.0

_ACLS = "Allow this user to create, describe, read and write the topics and groups under kafka.prefix."
_REMEDIES = {
    KafkaError._AUTHENTICATION: "Check kafka.user, kafka.password and kafka.sasl_mechanism.",
    KafkaError._SSL: "Check kafka.ca_file, and that this port speaks TLS.",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.INVALID_REPLICATION_FACTOR: "Lower kafka.replicas.",
    KafkaError.INVALID_SESSION_TIMEOUT: "Set kafka.session_seconds within the broker's limits.",
    KafkaError.INVALID_CONFIG: "Create the topics yourself.",
    KafkaError.POLICY_VIOLATION: "Create the topics yourself.",
    KafkaError.TOPIC_EXCEPTION: "Choose another kafka.prefix.",
}
"""For the errors that waiting does not mend."""


class StoppedError(Exception):
    """A wait was given up, because the process is stopping."""


class Record(NamedTuple):
    topic: str
    """Without the prefix."""
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Mapping[str, Any]


class Cluster:
    """Shared by the roles of one process, which all end once `is_stopping`."""

    def __init__(self, kafka: Kafka, should_stop: Callable[[], bool] = lambda: False) -> None:
        self.kafka = kafka
        self.config = client_config(kafka)
        self.place = f"Kafka at {self.config['bootstrap.servers']}"
        self.stopped = threading.Event()
        self._should_stop = should_stop
        self._errors: dict[int, KafkaError] = {}
        self._complained = -COMPLAINT_SECONDS
        self._own = threading.local()
        self._is_away = False

    @property
    def admin(self) -> AdminClient:
        """Each thread has its own, so that `ask` can replace it without cutting off another's call."""
        if getattr(self._own, "admin", None) is None:
            errors = self._errors
            noting: dict[str, Any] = {"error_cb": lambda error: errors.update({error.code(): error})}
            self._own.admin = AdminClient(self.config | noting)
        admin: AdminClient = self._own.admin
        return admin

    def stop(self) -> None:
        self.stopped.set()

    @property
    def is_stopping(self) -> bool:
        return self.stopped.is_set() or self._should_stop()

    @property
    def is_past_waiting(self) -> bool:
        """We are stopping and no broker answers, so that no role should wait for one any longer."""
        if self.is_stopping and not self._is_away:
            try:
                self.admin.list_topics(timeout=PARTING_SECONDS)
            except KafkaException:
                self._is_away = True
        return self._is_away

    def await_parting(self, thread: threading.Thread) -> None:
        """Give a thread time to leave its group, which spares its successor a wait."""
        deadline = time.monotonic() + CALL_SECONDS
        thread.join(0 if self._is_away else 0.2)
        while thread.is_alive() and time.monotonic() < deadline and not self.is_past_waiting:
            thread.join(0.2)

    def pause(self, seconds: float = 0.05) -> None:
        """One turn of a wait."""
        if self.stopped.wait(seconds) or self.is_stopping:
            raise StoppedError

    def name(self, topic: str) -> str:
        return self.kafka.prefix + topic

    def greet(self) -> dict[str, int]:
        """The partitions of each of our topics that exists. Raises ServiceError if no broker lets us in."""
        deadline = time.monotonic() + self.kafka.wait_seconds
        while True:
            try:
                found = self.admin.list_topics(timeout=1).topics
                return {t: len(found[self.name(t)].partitions) for t in LAYOUTS if self.name(t) in found}
            except KafkaException as failure:
                self.admin.poll(0)
                for error in self._errors.values():
                    self.refuse_if_final(error)
                if time.monotonic() > deadline:
                    cause = self._errors.get(KafkaError._TRANSPORT) or failure.args[0]
                    raise ServiceError(
                        f"{self.place} does not answer: {cause.str()}. Check that it runs, "
                        "and whether the port wants TLS (kafka.tls) or a password (kafka.user)."
                    ) from None
            self.pause()

    def prepare(self) -> None:
        """Create the topics that are missing. Those that exist stay as their administrator has them."""
        found = self.greet()
        if fault := self.misfit(found):
            raise ServiceError(fault)
        if missing := [topic for topic in LAYOUTS if topic not in found]:
            self.ask(lambda: self._create(missing))

    def misfit(self, partitions: Mapping[str, int]) -> str | None:
        for topic, count in partitions.items():
            if (wanted := LAYOUTS[topic].partitions) not in (None, count):
                return (
                    f"The topic {self.name(topic)} has {count} partitions, but its order needs {wanted}. "
                    "Delete it, or choose another kafka.prefix."
                )
        return None

    def _create(self, topics: list[str]) -> None:
        kafka = self.kafka
        wanted = [
            NewTopic(
                self.name(topic),
                LAYOUTS[topic].partitions or kafka.partitions,
                kafka.replicas or -1,
                config=topic_config(topic, kafka),
            )
            for topic in topics
        ]
        for future in self.admin.create_topics(wanted, request_timeout=CALL_SECONDS).values():
            error = future.exception()
            if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise error

    def ask(self, call: Callable[[], T]) -> T:
        """Repeat a call until the brokers answer it."""
        began = time.monotonic()
        while True:
            try:
                return call()
            except KafkaException as failure:
                self.refuse_if_final(failure.args[0])
                self.complain(began, failure.args[0].str())
            self.pause(0.1)
            # librdkafka would remember a partition without a leader for good.
            self._own.admin = None

    def _result(self, future: Future[T]) -> T:
        while not wait([future], 0.2).done:
            if self.is_past_waiting:
                raise StoppedError
        return future.result()

    def refuse_if_final(self, error: KafkaError) -> None:
        if remedy := _REMEDIES.get(error.code()):
            raise ServiceError(f"{self.place} refuses us: {error.str().rstrip('.')}. {remedy}") from None

    def complain(self, began: float, cause: str) -> None:
        """About a wait that has lasted, but not too often."""
        now = time.monotonic()
        if now - began >= CALL_SECONDS and now - self._complained >= COMPLAINT_SECONDS:
            self._complained = now
            log.warning("Waiting for %s: %s.", self.place, cause.rstrip("."))

    def identity(self, topic: str) -> str:
        """What an offset belongs to. It changes when the topic is deleted and made again."""
        return f"{self.name(topic)} {self._describe(topic).topic_id}"

    def _describe(self, topic: str) -> Any:
        name = self.name(topic)
        names = TopicCollection([name])
        return self.ask(
            lambda: self._result(self.admin.describe_topics(names, request_timeout=CALL_SECONDS)[name])
        )

    def offsets(self, topic: str, partition: int = 0) -> range:
        """Those that the partition still holds."""
        where = TopicPartition(self.name(topic), partition)

        def offset(spec: Any) -> int:
            (future,) = self.admin.list_offsets({where: spec}, request_timeout=CALL_SECONDS).values()
            return int(self._result(future).offset)

        ends = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
        return self.ask(lambda: range(*map(offset, ends)))

    def committed(self, group: str, topic: str, partitions: Iterable[int]) -> list[int]:
        """The next offsets that a group needs.

        Only consumers speak to a group's coordinator: librdkafka's admin client can crash if it is away.
        """
        wanted = [TopicPartition(self.name(topic), partition) for partition in partitions]

        def fetch() -> list[int]:
            with closing(self.consumer(group_id=group)) as consumer:
                found = consumer.committed(wanted, timeout=CALL_SECONDS)
            if error := next((each.error for each in found if each.error), None):
                raise KafkaException(error)
            return [max(0, each.offset) for each in found]

        return self.ask(fetch)

    def backlog(self, role: str, topic: str) -> list[range]:
        """For each partition, the offsets that a role's consumer group has yet to finish."""
        partitions = range(len(self._describe(topic).partitions))
        done = self.committed(self.name(role), topic, partitions)
        held = [self.offsets(topic, partition) for partition in partitions]
        return [range(max(first, each.start), each.stop) for first, each in zip(done, held, strict=True)]

    def consumer(self, **config: Any) -> Consumer:
        """One that commits nothing. Underscores stand for dots."""
        usual = {"group.id": self.name("reader"), "enable.auto.commit": False, "fetch.wait.max.ms": 100}
        given = {name.replace("_", "."): value for name, value in config.items()}
        return Consumer(self.config | usual | {"auto.offset.reset": "earliest"} | given)

    def read(self, topic: str, offsets: range, partition: int = 0) -> Iterator[Record]:
        """The records that there are at these offsets."""
        if not offsets:
            return
        with closing(self.consumer(enable_partition_eof=True)) as consumer:
            consumer.assign([TopicPartition(self.name(topic), partition, offsets.start)])
            while True:
                message = consumer.poll(0.1)
                if message is None:
                    self.pause(0)
                elif error := message.error():
                    if error.code() == KafkaError._PARTITION_EOF:
                        return
                    self.refuse_if_final(error)
                elif (offset := message.offset() or 0) >= offsets.stop:
                    return
                else:
                    headers = dict(message.headers() or ())
                    yield Record(topic, partition, offset, message.key(), message.value(), headers)
                    if offset == offsets.stop - 1:
                        return
