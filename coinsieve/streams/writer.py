"""The engine between a source and its listeners: when to commit, and in which order things become true."""

import time
from collections.abc import Callable, Collection, Iterable

from coinsieve.chain.block import RawBlock
from coinsieve.processors.engine import Engine, Step
from coinsieve.processors.events_publisher import Publisher, published_topics, unpacking
from coinsieve.processors.mempool import Mempool
from coinsieve.settings import Settings
from coinsieve.state import inbox
from coinsieve.state.keys import Key
from coinsieve.state.outbox import Deliver, Outbox
from coinsieve.state.writable import WritableStore
from coinsieve.streams.decoding import blaming, decoded
from coinsieve.streams.source import Decoded, Event, Idle, MempoolBatch, Rewind

COMMIT_SECONDS = 5.0, 20.0
"""While catching up, blocks share a commit for 30 times as long as the last one took, within these bounds.
A page is then written once for all of them."""
INBOX_SECONDS = 1.0


class Writer:
    """Owns a store until it is closed. With no `deliver`, events wait in the outbox for a writer that has one,
    on these `topics` and those that the store last published."""

    def __init__(
        self,
        store: WritableStore,
        settings: Settings,
        allow_gaps: bool = False,
        topics: Collection[str] = ("alerts",),
        deliver: Deliver | None = None,
    ) -> None:
        self.store = store
        self.engine = Engine(store, settings, allow_gaps)
        self.mempool = Mempool(self.engine, settings.node.mempool_mb)
        self.outbox = Outbox(store, topics if deliver else {*topics, *published_topics(store)})
        self.node_height: int | None = None
        self.after_commit: list[Callable[[], None]] = []
        """Called once a commit's events have left."""
        self.taken_at = time.monotonic()
        """When the latest event came."""
        self._deliver = unpacking(deliver) if deliver else None
        self._has_changed = False
        self._next_commit = self._next_inbox = time.monotonic() + COMMIT_SECONDS[0]
        publisher = Publisher(store, self.outbox, self.mempool)
        self.engine.watchers += [publisher, self._note]
        for _ in publisher.subscribe():
            self.commit()

    def follow(
        self, events: Iterable[Event | Decoded], should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        """Take events until they end, fail or should stop, and keep all the good ones."""
        try:
            self.read_inbox()
            for event in events:
                self.take(event)
                if isinstance(event, Idle) or self.is_commit_due:
                    self.settle()
                if isinstance(event, Idle) or time.monotonic() > self._next_inbox:
                    self.read_inbox()
                if should_stop():
                    break
        finally:
            if not self.store.is_spoiled:
                self.commit()
                self.store.commit()  # forgets what the first has just delivered

    def take(self, event: Event | Decoded) -> None:
        self.taken_at = time.monotonic()
        if isinstance(event, RawBlock):
            with self.engine.stopwatch("decoding"):
                event = decoded(event)
        with blaming(event.origin if isinstance(event, Decoded) else "the source"):
            if isinstance(event, Decoded):
                self.engine.connect(event.block, event.depth)
            elif isinstance(event, Rewind):
                self.engine.rewind(event.height)
            elif isinstance(event, MempoolBatch):
                self.mempool.remove([(removal.txid, removal.reason) for removal in event.removals])
                self.mempool.admit(event.arrivals, int(time.time()))
            else:
                self.node_height = event.node_height

    @property
    def is_commit_due(self) -> bool:
        return self.store.is_full or time.monotonic() > self._next_commit

    def settle(self) -> None:
        """Commit if there is something to make durable, which a quiet mempool does not bring."""
        if self._has_changed or (self._deliver and len(self.outbox)) or self.store.is_full:
            self.commit()

    def commit(self) -> None:
        """State, undo, events and cursors become durable as one batch, and only then do events leave.

        A crash before the batch loses nothing but work, which the source gives again. A crash after it
        leaves the events in the outbox, to be delivered again with the same ids.
        """
        began = time.monotonic()
        with self.engine.stopwatch("commit"):
            self.store.commit()
        least, most = COMMIT_SECONDS
        pause = min(max(30 * (time.monotonic() - began), least), most)
        self._has_changed = False
        if self._deliver:
            with self.engine.stopwatch("delivery"):
                self.outbox.drain(self._deliver)
        self._next_commit = time.monotonic() + pause
        for hook in self.after_commit:
            hook()

    def read_inbox(self) -> None:
        """Carry out each waiting decision exactly once: its name is committed with it, before its file goes."""
        self._next_inbox = time.monotonic() + INBOX_SECONDS
        for letter, decision in inbox.waiting(self.store.folder):
            done = Key.CURSOR("inbox ", letter.name)
            if self.store.get(done, bool) is None:
                self.engine.decide(decision)
                self.store.put(done, True)
                self.commit()
            inbox.discard(letter)
            self.store.delete(done)

    def _note(self, step: Step) -> None:
        self._has_changed |= bool(step.before or step.alerts)
