"""kill -9 at random moments. The work is then given again, as a user or a supervisor would give it."""

import mmap
import os
import select
import shutil
import time
from collections import Counter
from functools import partial
from random import Random

import numpy as np

from coinsieve.cli.commands.tags import import_tags
from coinsieve.processors.engine import Engine
from coinsieve.processors.hindsight import Hindsight
from coinsieve.query.alerts import alerts
from coinsieve.query.verify import verify
from coinsieve.state import backup, database, inbox
from coinsieve.state.store import Store
from coinsieve.streams.writer import Writer
from tests.cli.shell import text
from tests.faults.forks import PATIENCE, Fork, forked
from tests.faults.reckoning import Listener, assert_heard, reckon
from tests.faults.story import SETTINGS, Story, follow, verdict

TRIES = 4
"""Kills in a row, so that recovery is cut short too."""


PHASES = {
    "commit": (Writer, "commit"),
    "rollback": (Engine, "rewind"),
    "tag import": (import_tags, "callback"),
    "rescreening": (Hindsight, "catch_up"),
    "backup": (backup, "back_up"),
}


class Killer:
    """Aims at a phase. The victim says when that begins, and shared memory shows where it then died."""

    def __init__(self, rng):
        self.fell = Counter()
        self._rng = rng
        shared = np.frombuffer(mmap.mmap(-1, 16 * len(PHASES)), np.float64).reshape(2, -1)
        self._inside, self._seconds = shared

    def attempt(self, aim, work):
        """Says whether the work was cut short."""
        self._inside[:] = 0
        ours, theirs = os.pipe()
        with Fork(self._victim, aim, theirs, work) as victim:
            ready = select.select([ours, victim.pipe], [], [], PATIENCE)[0]
            assert ready, "the victim hangs"
            time.sleep(self._rng.random() * self._seconds[list(PHASES).index(aim)])
            is_killed = victim.kill()
        os.close(ours)
        os.close(theirs)
        if is_killed:
            inside = [name for name, depth in zip(PHASES, self._inside, strict=True) if depth]
            self.fell[aim if aim in inside else "elsewhere"] += 1
        return is_killed

    def time(self, work):
        """Run it to the end, which shows how long its phases last."""
        forked(self._victim, None, None, work)

    def _victim(self, aim, bell, work):
        for place, (phase, (owner, name)) in enumerate(PHASES.items()):
            marked = self._marked(getattr(owner, name), place, bell if phase == aim else None)
            setattr(owner, name, marked)
        work()

    def _marked(self, function, place, bell):
        def marked(*arguments, **named):
            self._inside[place] += 1
            start = time.monotonic()
            if bell:
                os.write(bell, b"!")
            try:
                return function(*arguments, **named)
            finally:
                self._inside[place] -= 1
                self._seconds[place] += (time.monotonic() - start - self._seconds[place]) / 2

        return marked


def drill(folder, seed, kills):
    """`kills` must fall inside the phases, an equal share in each. A twin does the same work unharmed."""
    story, killer, quota = Story(seed), Killer(Random(seed)), -(-kills // len(PHASES))
    lived, twin = Place(folder / "lived"), Place(folder / "twin")

    def play(aim, work):
        killer.time(partial(work, twin))
        for _ in range(TRIES):
            if killer.fell[aim] >= quota or not killer.attempt(aim, partial(work, lived)):
                break
            forked(lived.check)
        forked(work, lived)

    def submit(decision):
        for place in (lived, twin):
            inbox.submit(place.store, decision)

    submit(story.first_tags)
    play("commit", partial(Place.follow, blocks=story.advance(25)))
    for number in range(kills + 10):
        play("commit", partial(Place.follow, blocks=story.advance(1)))
        play("rollback", partial(Place.follow, blocks=story.stray(story.rng.randint(1, 20))))
        submit(story.tagging())
        play("rescreening", Place.follow)
        play("rollback", partial(Place.follow, blocks=story.advance(1)))
        rows = [f"{each},Market {number},darknet_market" for each in story.addresses(3)]
        (file := folder / f"tags-{number}.csv").write_text("\n".join(["address,label,category", *rows]))
        play("tag import", partial(Place.import_tags, file=file))
        submit(forked(twin.verdict, number))
        play("commit", Place.follow)
        play("backup", Place.back_up)
        forked(lived.check_copy)
        for place in (lived, twin):
            shutil.rmtree(place.copy)
        if all(killer.fell[phase] >= quota for phase in PHASES):
            break
    else:
        raise AssertionError(f"too few kills fell where they were aimed: {killer.fell}")
    return {**killer.fell, "alerts": forked(_compare, lived, twin, story.chain)}


class Place:
    """A store, with its listener and its backup."""

    def __init__(self, folder):
        folder.mkdir()
        self.store, self.copy, self.listener = folder / "store", folder / "copy", Listener(folder / "heard")

    def follow(self, blocks=()):
        follow(self.store, blocks, self.listener)

    def import_tags(self, file):
        os.environ["COINSIEVE_ALERTS_RESCREEN_BUDGET"] = str(SETTINGS.alerts.rescreen_budget)
        text(self.store, "tags", "import", file)

    def back_up(self):
        if not database.exists(self.copy):
            backup.back_up(self.store, self.copy)

    def verdict(self, seed):
        with Store.open(self.store) as store:
            return verdict(store, Random(seed))

    def check(self):
        """As a kill left it. A backup that is taken for whole must be so."""
        if database.exists(self.store):
            with Store.open(self.store) as store:
                assert not verify(store).problems
        if database.exists(self.copy):
            self.check_copy()

    def check_copy(self):
        with Store.open(self.store) as store, Store.open(self.copy) as copy:
            assert verify(copy) == verify(store)
            assert list(alerts(copy)) == list(alerts(store))


def _compare(lived, twin, chain):
    with Store.open(lived.store) as store, Store.open(twin.store) as unharmed:
        assert store.digest() == unharmed.digest(), "the kills changed the digest"
        assert list(alerts(store)) == list(alerts(unharmed)), "the kills changed the alerts"
        assert_heard(store, lived.listener.heard)
    return reckon(lived.store, SETTINGS, chain)
