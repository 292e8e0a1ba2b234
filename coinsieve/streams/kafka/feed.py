"""A role's Faust agent. It reads topics on an event loop of its own, and the role's thread does the work.

Kernels, commits and LLM calls block, which on Faust's loop would cost the consumer its place in the group.
"""

import asyncio
import logging
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from typing import Any, Self

import faust
from confluent_kafka import TopicPartition
from faust.app.base import BootStrategy
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from mode import CrashingSupervisor
from mode.threads import WorkerThread

from coinsieve.streams.kafka.access import addresses, tls_context
from coinsieve.streams.kafka.cluster import CALL_SECONDS, Cluster, Record

log = logging.getLogger(__name__)

BUFFER_BYTES = 64 << 20
RECORD_BYTES = 2000
"""What Faust spends on a record, besides its value."""
AUDIT_SECONDS = 10.0
JOINING_SECONDS = 60.0
PRIVATE_SESSION_SECONDS = 120

# They log every retry with the records' contents, and every task that an outage leaves behind.
for _library in ("faust", "mode", "aiokafka", "asyncio"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


class _ConsumerThread(WorkerThread):
    """With no broker, aiokafka is slow to close and ends in a CancelledError. Neither should be seen at exit."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        with suppress(asyncio.CancelledError):
            super().run()


AIOKafkaConsumerThread.Worker = _ConsumerThread


class BrokenFeedError(Exception):
    """The feed cannot go on in order. The role looks again at where it stands, and opens another."""


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly
    logger = logging.getLogger("faust.app")

    async def on_first_start(self) -> None:
        """There are no tables, so no folders to make."""


def share(cluster: Cluster, role: str, topic: str, most: int, work: Callable[[list[Record]], None]) -> None:
    """Take a share of a topic for ever. `work` gets up to `most` records, and returns when they are safe."""
    while True:
        try:
            with Feed(cluster, role, [topic], most=most) as feed:
                while True:
                    cluster.pause(0)
                    if records := feed.take(0.1):
                        work(records)
                    feed.acknowledge()
        except BrokenFeedError as error:
            log.warning("The %s joins its group again, as %s.", role, error)
            cluster.pause(0.5)


class Feed:
    """The records of some topics, each partition in order and with none left out.

    With `starts`, the role keeps its own place: it reads from those offsets, as the only member of a group
    made for the purpose, which the brokers expire. Without, it shares the topics with the role's other
    workers, and a record comes again until it is acknowledged.
    """

    def __init__(
        self,
        cluster: Cluster,
        role: str,
        topics: Collection[str],
        starts: Mapping[str, int] | None = None,
        most: int = 20_000,
    ) -> None:
        self._cluster, self._role, self._topics = cluster, role, topics
        self._is_shared, self._most = starts is None, most
        self.group = cluster.name(role if self._is_shared else f"{role}-{secrets.token_hex(6)}")
        self._next = {(topic, 0): offset for topic, offset in (starts or {}).items()}
        self._arrived = threading.Condition()
        self._events: list[Any] = []
        self._taken: list[Any] = []
        self._size = 0
        self._failure: BaseException | None = None
        self._audited, self._owed = time.monotonic(), set[tuple[str, int]]()
        self._assigned: list[tuple[str, int]] = []
        self._closed = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name=f"{role} agent", daemon=True)

    def __enter__(self) -> Self:
        if not self._is_shared:
            self._cluster.ask(self._set_starts)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._cluster.await_parting(self._thread)

    def take(self, seconds: float) -> list[Record]:
        """What has come, after waiting this long for the first."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._events, seconds)
            events, self._events, self._size = self._events, [], 0
        if self._failure:
            raise BrokenFeedError(f"its agent stopped ({type(self._failure).__name__})")
        patience = AUDIT_SECONDS if self._assigned else JOINING_SECONDS
        if time.monotonic() - self._audited > patience and not events:
            self._audit()
        self._taken += events if self._is_shared else ()
        partitions = defaultdict(list)
        for event in events:
            record = self._record(event.message)
            partitions[record.topic, record.partition].append(record)
        return [record for where, records in partitions.items() for record in self._in_order(where, records)]

    def acknowledge(self) -> None:
        """All that was taken has had its effect, durably."""
        for event in self._taken:
            self._loop.call_soon_threadsafe(event.ack)
        self._taken = []

    def _record(self, message: Any) -> Record:
        topic = message.topic.removeprefix(self._cluster.kafka.prefix)
        headers = dict(message.headers or ())
        return Record(topic, message.partition, message.offset, message.key, message.value, headers)

    def _in_order(self, where: tuple[str, int], records: list[Record]) -> list[Record]:
        """Around a rebalance Faust repeats records, and can drop some. Compaction leaves holes too."""
        first, end = self._next.get(where, 0), max(record.offset for record in records) + 1
        if self._is_shared and records[0].offset > first:
            first = max(first, *self._cluster.committed(self.group, where[0], [where[1]]))
        self._next[where] = max(first, end)
        self._owed.discard(where)
        wanted = range(first, end)
        fresh = [record for record in records if record.offset >= first]
        if len(fresh) == len(wanted) and [record.offset for record in fresh] == list(wanted):
            return fresh
        fresh = list(self._cluster.read(where[0], wanted, where[1]))
        if not self._is_shared and first < self._cluster.offsets(*where).start:
            raise BrokenFeedError(f"{self._cluster.name(where[0])} no longer holds offset {first}")
        return fresh

    def _audit(self) -> None:
        """Silence is a fault if records were already waiting at the last audit."""
        if self._is_shared:
            backlogs = {topic: self._cluster.backlog(self._role, topic) for topic in self._topics}
            owed = {(topic, partition) for topic, partition in self._assigned if backlogs[topic][partition]}
        else:
            owed = {where for where, at in self._next.items() if at < self._cluster.offsets(*where).stop}
        if owed & self._owed:
            raise BrokenFeedError("its agent has fallen silent")
        self._owed, self._audited = owed, time.monotonic()

    def _set_starts(self) -> None:
        starts = [TopicPartition(self._cluster.name(topic), 0, at) for (topic, _), at in self._next.items()]
        with closing(self._cluster.consumer(group_id=self.group)) as consumer:
            consumer.commit(offsets=starts, asynchronous=False)

    # On the agent's thread

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                asyncio.set_event_loop(self._loop)
                runner.run(self._serve())
        except BaseException as failure:
            self._failure = failure

    async def _serve(self) -> None:
        app = self._app()
        names = map(self._cluster.name, self._topics)
        topic = app.topic(*names, key_serializer="raw", value_serializer="raw", allow_empty=True)
        app.agent(topic, name=self._role)(self._agent)
        app.on_partitions_assigned.connect(self._note_assigned, weak=True)
        starting = asyncio.ensure_future(app.start())
        try:
            while not self._closed.is_set():
                if failure := app.crash_reason or (starting.done() and starting.exception()):
                    self._failure = failure
                    break
                await asyncio.sleep(0.05)
        finally:
            starting.cancel()
            with suppress(Exception):
                await asyncio.wait_for(app.stop(), CALL_SECONDS)

    async def _note_assigned(self, *arguments: Any, **_: object) -> None:
        _app, assigned = arguments
        prefix = self._cluster.kafka.prefix
        self._assigned = [(each.topic.removeprefix(prefix), each.partition) for each in assigned]

    async def _agent(self, stream: Any) -> None:
        """Only `noack` under a crashing supervisor keeps Faust from acknowledging what was not done."""
        async for event in stream.noack().events():
            while (
                self._size > BUFFER_BYTES or len(self._events) >= self._most
            ) and not self._closed.is_set():
                await asyncio.sleep(0.005)
            with self._arrived:
                self._events.append(event)
                self._size += len(event.message.value or b"") + RECORD_BYTES
                self._arrived.notify()
            if not self._is_shared:
                event.ack()

    def _app(self) -> faust.App:
        kafka = self._cluster.kafka
        session = kafka.session_seconds if self._is_shared else PRIVATE_SESSION_SECONDS
        credentials: Any = tls_context(kafka)
        if kafka.user:
            credentials = faust.SASLCredentials(
                username=kafka.user,
                password=kafka.password,
                ssl_context=credentials,
                mechanism=kafka.sasl_mechanism,
            )
        return _App(
            self.group,
            loop=self._loop,
            env_prefix="COINSIEVE_FAUST_",  # or a stray BROKER_URL would win
            broker=[f"kafka://{address}" for address in addresses(kafka)],
            broker_credentials=credentials,
            broker_client_id="coinsieve",
            broker_session_timeout=session,
            broker_heartbeat_interval=min(3, session / 4),
            broker_request_timeout=max(session, 60),
            broker_commit_interval=1,
            consumer_auto_offset_reset="earliest",
            consumer_max_fetch_size=8 << 20,
            agent_supervisor=CrashingSupervisor,
            stream_buffer_maxsize=256,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
