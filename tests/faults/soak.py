"""`coinsieve run` on a live simulated node, with a mempool, reorgs, queries, verdicts and a webhook."""

import logging
import os
import re
import time
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import httpx
import msgspec

from coinsieve.alerts import Alert
from coinsieve.chain.wire import hash_to_hex
from coinsieve.query.alerts import alerts
from coinsieve.settings import Settings
from coinsieve.simulator.economy import Economy
from coinsieve.simulator.node import SimulatedNode
from coinsieve.state import inbox
from coinsieve.state.decisions.tags import AddTags
from coinsieve.state.keys import Key
from coinsieve.state.store import Store
from tests.cli.running import PATIENCE, Running
from tests.faults.reckoning import reckon
from tests.streams.kafka.webhook import SECRET, Webhook

log = logging.getLogger(__name__)

CACHE_MB = 2
"""So small that every cache is full early on, and what grows after that is a leak."""
BLOCK_SIZE = 40
RATE = 8
"""Transactions a second."""
SAMPLES = 60
SLACK_MB, SLACK_FILES, MOST_WAITING = 24, 12, 50
"""Between the middle third and the last. RocksDB's write buffer comes and goes, and so do its table files."""
PRELOAD = "import sys\nif 'run' in sys.orig_argv: import coinsieve.models.online"
"""The writer would load river at its first lesson, whenever that came, and grow by it once."""


class Sample(NamedTuple):
    writer_mb: int
    web_mb: int
    writer_files: int
    web_files: int
    outbox: int


class Analyst:
    """Asks the HTTP API about the latest block, and now and then judges an alert."""

    def __init__(self, client, economy, rng):
        self._client, self._economy, self._rng = client, economy, rng
        self.counts = Counter()

    def look_at(self, block):
        txid = hash_to_hex(self._rng.choice(block.transactions).txid)
        address, _ = self._rng.choice(self._economy.addresses(block) or [("none", None)])
        paths = [f"transactions/{txid}", f"addresses/{address}", f"clusters/{address}", f"trace/{txid}"]
        for path in [*paths, "status", "alerts?limit=5"]:
            answer = self._client.get(path)
            assert answer.status_code < 500, f"{path}: {answer.text}"
            self.counts["queries"] += answer.is_success
        if (items := answer.json().get("items")) and self._rng.random() < 0.1:
            verdict = {"finding": self._rng.choice(["confirmed", "dismissed"]), "analyst": "ann"}
            self._client.post(f"alerts/{items[0]['id']}/verdicts", json=verdict).raise_for_status()
            self.counts["verdicts"] += 1


def drill(folder, seed, seconds, history):
    """`history` is the number of blocks that the node has at the start."""
    rng, data, chain = Random(seed), folder / "store", {}
    economy = Economy(seed, history * BLOCK_SIZE, BLOCK_SIZE, reorg_rate=0.1)
    future, tags = economy.mined(endless=True), economy.tags()
    with SimulatedNode() as node, Webhook() as webhook:

        def connect(block):
            node.connect(block.raw)
            for height in range(block.height, len(chain)):
                del chain[height]
            chain[block.height] = block.raw

        while len(chain) < history:
            connect(block := next(future))
        inbox.submit(data, AddTags(tags[::2]))
        late_tags = tags[1::2]
        (folder / "sitecustomize.py").write_text(PRELOAD)
        environment = {
            "PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parents[2])]),
            "COINSIEVE_CACHE_MB": str(CACHE_MB),
            "COINSIEVE_NODE_USER": node.user,
            "COINSIEVE_NODE_PASSWORD": node.password,
            "COINSIEVE_ALERTS_WEBHOOK_URL": webhook.url,
            "COINSIEVE_ALERTS_WEBHOOK_SECRET": SECRET,
        }
        with Running(data, "run", node.url, "--from", 0, **environment) as run:
            page = run.until(lambda: re.search(r"web page is at (\S+)", run.output))[1]
            _wait_for_tip(run, block)
            with httpx.Client(base_url=f"{page}/api/", trust_env=False, timeout=PATIENCE) as client:
                analyst, samples, start = Analyst(client, economy, rng), [], time.monotonic()
                counts = analyst.counts
                while len(samples) < SAMPLES and time.monotonic() - start < seconds:
                    analyst.look_at(block)
                    block = next(future)
                    is_reorg = block.height < len(chain)
                    for transaction in () if is_reorg else block.transactions[1:]:
                        node.accept(transaction.data)
                        counts["mempool transactions"] += 1
                        time.sleep(min(1 / RATE, seconds / SAMPLES / BLOCK_SIZE))
                    connect(block)
                    counts.update(blocks=1, reorgs=is_reorg)
                    if late_tags and rng.random() < 0.1:
                        inbox.submit(data, AddTags([late_tags.pop()]))
                    if time.monotonic() - start > seconds * (len(samples) + 1) / SAMPLES:
                        samples.append(_sample(run))
                        log.info("%4.0f s  %s", time.monotonic() - start, samples[-1])
            _wait_for_tip(run, block)
            run.until(lambda: not any(inbox.waiting(data)))
            run.stop()
            assert "Traceback" not in run.output, run.output
    log.info("%s", dict(counts))
    heard = {body["id"]: body for _, body in webhook.heard}
    with Store.open(data) as store:
        assert {name: msgspec.convert(body, Alert) for name, body in heard.items()} == {
            alert.id: msgspec.json.decode(msgspec.json.encode(alert), type=Alert) for alert in alerts(store)
        }, "the webhook's view of the alerts is not the store's"
    assert len({name for name, _ in webhook.heard}) == len(webhook.heard), "a delivery was repeated"
    counts["alerts"] = reckon(data, Settings(cache_mb=64), chain.values())
    return {**counts, **_flat(samples)}


def _wait_for_tip(run, block):
    run.until_store(lambda store: store.height == block.height and store.hash_at(block.height) == block.hash)


def _sample(run):
    writer = Path(f"/proc/{run.process.pid}")
    (web,) = (Path("/proc", pid) for pid in (writer / "task" / writer.name / "children").read_text().split())
    memory = [int(re.search(r"VmRSS:\s*(\d+)", (each / "status").read_text())[1]) for each in (writer, web)]
    files = [len(list((each / "fd").iterdir())) for each in (writer, web)]
    with Store.open(run.data) as store:
        outbox = sum(1 for _ in store.scan(Key.OUTBOX(), msgspec.Raw))
    return Sample(*(kilobytes >> 10 for kilobytes in memory), *files, outbox)


def _flat(samples):
    """The peak of each measure in each third of the time."""
    thirds = [samples[len(samples) * third // 3 : len(samples) * (third + 1) // 3] for third in range(3)]
    first, middle, last = (Sample(*map(max, zip(*third, strict=True))) for third in thirds)
    peaks = dict(zip(Sample._fields, zip(first, middle, last, strict=True), strict=True))
    slack = Sample(SLACK_MB, SLACK_MB, SLACK_FILES, SLACK_FILES, MOST_WAITING)
    assert all(late <= early + more for early, late, more in zip(middle, last, slack, strict=True)), peaks
    return peaks
