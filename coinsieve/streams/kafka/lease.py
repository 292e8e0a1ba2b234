"""One holder for a role, among all machines: the member of a consumer group who has its only partition."""

import threading
import time
from typing import Self

from confluent_kafka import Consumer, TopicPartition

from coinsieve.errors import ServiceError
from coinsieve.streams.kafka.cluster import Cluster
from coinsieve.streams.kafka.topics import BLOCKS


class Lease:
    """Sticky assignment leaves the partition with a living holder, so a newcomer gets none and is refused.

    A holder that was killed is waited for, until its session ends.
    """

    def __init__(self, cluster: Cluster, role: str) -> None:
        self._cluster, self._role = cluster, role
        self._is_held = False
        self._refusal: ServiceError | None = None
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._keep, name=f"{role} lease", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self.check()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._cluster.await_parting(self._thread)

    def check(self) -> None:
        """Return once we are the holder. During an outage nobody is."""
        began = time.monotonic()
        while not self._is_held:
            if self._refusal:
                raise self._refusal
            self._cluster.complain(began, f"the {self._role}'s place is not ours yet")
            self._cluster.pause(0.02)

    def _keep(self) -> None:
        session_ms = self._cluster.kafka.session_seconds * 1000
        consumer = self._cluster.consumer(
            group_id=self._cluster.name(f"{self._role}-lease"),
            partition_assignment_strategy="cooperative-sticky",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            max_poll_interval_ms=86_400_000,
            auto_offset_reset="latest",
        )
        try:
            consumer.subscribe([self._cluster.name(BLOCKS)], self._assigned, self._lost, self._lost)
            while not (self._released.is_set() or self._refusal):
                message = consumer.poll(0.1)
                if message is not None and (error := message.error()):
                    self._cluster.refuse_if_final(error)
        except ServiceError as refusal:
            self._refusal = refusal
        finally:
            self._is_held = False
            consumer.close()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign(partitions)
        consumer.pause(partitions)
        self._is_held |= bool(partitions)
        if not self._is_held:
            replica = " For a second copy of the store, run `worker replica`." * (self._role == "writer")
            self._refusal = ServiceError(
                f"Another process has the role of {self._role} for {self._cluster.name('*')} of {self._cluster.place}. "
                f"Stop that one, or choose another kafka.prefix.{replica}"
            )

    def _lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._is_held &= not partitions
