"""The listener: from any source to `blocks` and `mempool`, never far ahead of the writer."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from coinsieve.chain.block import MalformedError, RawBlock
from coinsieve.chain.wire import hash_to_hex, parse_header
from coinsieve.errors import InputError
from coinsieve.processors.events import tag_message
from coinsieve.state.journal import UNDO_DEPTH
from coinsieve.streams.kafka import messages
from coinsieve.streams.kafka.chunks import Joiner
from coinsieve.streams.kafka.cluster import Cluster
from coinsieve.streams.kafka.lease import Lease
from coinsieve.streams.kafka.messages import Arrived, Connect, Disconnect, Left, Move
from coinsieve.streams.kafka.positions import Following, Standing, Watch, latest, post
from coinsieve.streams.kafka.publisher import Publisher
from coinsieve.streams.kafka.topics import BLOCKS, MEMPOOL, TAGS
from coinsieve.streams.source import Event, Idle, MempoolBatch, Rewind, Source
from coinsieve.tags import Tag

log = logging.getLogger(__name__)

QUIET_SECONDS = 30.0


class ExpectedChain:
    """The chain that the writer will have once it has taken all that was sent."""

    def __init__(self, hashes: dict[int, bytes]) -> None:
        self._hashes = dict(sorted(hashes.items()))

    @property
    def height(self) -> int | None:
        return next(reversed(self._hashes), None)

    @property
    def tip(self) -> bytes | None:
        return next(reversed(self._hashes.values()), None)

    def hash_at(self, height: int) -> bytes | None:
        return self._hashes.get(height)

    def make(self, move: Move) -> None:
        if move.old_tip == self.tip:
            while self.height is not None and self.height >= move.height:
                self._hashes.popitem()
            self._hashes[move.height] = move.hash
            if len(self._hashes) > 2 * UNDO_DEPTH:
                del self._hashes[next(iter(self._hashes))]


def announce(cluster: Cluster, network: str) -> None:
    """Tell the workers the network. Topics keep theirs for good."""
    known = latest(cluster, Following).network
    if known not in ("", network):
        raise InputError(
            f"The topics {cluster.name('*')} hold {known}, not {network}. Choose another kafka.prefix."
        )
    if not known:
        with Publisher(cluster) as publisher:
            post(publisher, Following(network))
            publisher.flush()


def send_tags(cluster: Cluster, tags: Iterable[Tag]) -> None:
    """A simulated economy's, as anyone sends them."""
    with Publisher(cluster, bulk=True) as publisher:
        publisher.send_all(TAGS, map(tag_message, tags))
        publisher.flush()


class Listener:
    """Keeps no state. Each attempt starts from the writer's standing, so that a refill is only another start."""

    def __init__(self, cluster: Cluster, source: Source, start: int | None, allow_gaps: bool) -> None:
        self.blocks = 0
        """How many it has sent."""
        self._cluster, self._source, self._start, self._allow_gaps = cluster, source, start, allow_gaps
        self._node_height: int | None = None

    def run(self, until_taken: bool = False) -> None:
        """Until the source ends or, with `until_taken`, until the writer has committed its last block."""
        cluster = self._cluster
        with (
            Lease(cluster, "listener") as self._lease,
            Publisher(cluster) as self._publisher,
            Watch(cluster, Standing) as self._watch,
        ):
            self._streams = {topic: cluster.identity(topic) for topic in (BLOCKS, MEMPOOL)}
            while not self._send_all(until_taken):
                log.debug("The writer asks for a new look at the source.")

    def _send_all(self, until_taken: bool) -> bool:
        """False if the writer asks for a new attempt."""
        self._begin(self._watch.latest())
        try:
            for event in self._source.events(self._chain, self._start):
                self._cluster.pause(0)
                self._send(event)
                if not self._await_writer(self._cluster.kafka.max_lag):
                    return False
        except InputError:
            if until_taken and not self._await_writer(0):  # the good blocks before a bad file are kept
                return False
            raise
        finally:
            self._publisher.flush()
        return not until_taken or self._await_writer(0)

    def _begin(self, standing: Standing) -> None:
        self._attempt, self._topic = standing.attempt, ""
        self._chain = ExpectedChain(standing.chain)
        self._needed = 0
        for end, message in self._under_way(BLOCKS, messages.BLOCK_MESSAGES, standing):
            self._chain.make(message.move)
            self._needed = end
        self._sent = self._publisher.ends[BLOCKS]
        if hasattr(self._source, "unconfirmed"):
            changes = self._under_way(MEMPOOL, messages.MEMPOOL_MESSAGES, standing)
            arrived = {change.txid for _, change in changes if isinstance(change, Arrived)}
            self._source.unconfirmed = arrived.union(standing.unconfirmed)
        else:
            self._publisher.ends[MEMPOOL] = self._cluster.offsets(MEMPOOL).stop

    def _under_way(
        self, topic: str, decoder: msgspec.msgpack.Decoder[Any], standing: Standing
    ) -> Iterator[tuple[int, Any]]:
        """The messages that the writer has not taken yet, each with the offset after it."""
        offsets, joiner = self._cluster.offsets(topic), Joiner()
        self._publisher.ends[topic] = offsets.stop
        first = max(offsets.start, standing.taken.get(self._streams[topic], 0))
        for record in self._cluster.read(topic, range(first, offsets.stop)):
            if whole := joiner.add(record):
                try:
                    yield record.offset + 1, decoder.decode(whole.record.value or b"")
                except msgspec.DecodeError:
                    continue  # the heuristics say so

    def _send(self, event: Event) -> None:
        self._lease.check()
        self._publisher.poll()
        if isinstance(event, Idle):
            self._node_height = event.node_height
        elif isinstance(event, MempoolBatch):
            after = self._turn_to(MEMPOOL, BLOCKS)
            changes: list[Left | Arrived] = [
                *(Left(after, *r) for r in event.removals),
                *(Arrived(after, *a) for a in event.arrivals),
            ]
            for change in changes:
                self._publisher.send_whole(
                    MEMPOOL, hash_to_hex(change.txid).encode(), messages.encode(change)
                )
        else:
            message = self._message(event, self._turn_to(BLOCKS, MEMPOOL))
            key = hash_to_hex(message.move.hash).encode()
            self._sent += self._publisher.send_whole(BLOCKS, key, messages.encode(message))
            self._needed = self._sent
            self._chain.make(message.move)
            self.blocks += isinstance(message, Connect)

    def _turn_to(self, topic: str, other: str) -> int:
        """How far the other topic is written."""
        if self._topic != topic:
            self._publisher.flush()
            self._topic = topic
        return self._publisher.ends[other]

    def _message(self, event: RawBlock | Rewind, after: int) -> Connect | Disconnect:
        tip, height = self._chain.tip, self._chain.height
        if isinstance(event, Rewind):
            return Disconnect(after, Move(tip, event.height, event.hash, self._attempt, self._node_height))
        if height is not None and event.height > height + 1 and not self._allow_gaps:
            raise InputError(
                f"{event.origin}: block {event.height} does not follow the tip, {height}. "
                "Supply the blocks in between, or pass --allow-gaps."
            )
        try:
            header = parse_header(event.data)
        except MalformedError as error:
            raise InputError(f"{event.origin}: {error}.") from error
        move = Move(tip, event.height, header.hash, self._attempt, self._node_height, event.depth)
        return Connect(after, move, event.data, event.spent, event.origin)

    def _await_writer(self, lag: int) -> bool:
        """Until it is at most this many records behind. False if it asks for a new attempt instead."""
        said = time.monotonic()
        while (standing := self._watch.latest()).attempt == self._attempt:
            behind = self._needed - standing.taken.get(self._streams[BLOCKS], 0)
            if behind <= lag:
                return True
            if time.monotonic() - said > QUIET_SECONDS:
                log.warning("Waiting for the writer, which is %d records of `blocks` behind.", behind)
                said = time.monotonic()
            self._publisher.poll()
            self._cluster.pause(0.02)
        return False
