"""The whole pipeline's rate from each kind of source, on the same simulated blocks.

    python -m benchmarks.catching_up [200000]

The time is the run's own, without start-up. The simulated node has its answers ready, as if it were very fast.
"""

import argparse
import functools
import json
import subprocess
import tempfile
from pathlib import Path

import msgspec

from benchmarks.speed import CACHE, COINSIEVE, NO_CHAIN, simulated
from coinsieve.chain.wire import hash_to_hex, parse_header
from coinsieve.simulator.node import SimulatedNode
from coinsieve.state import database
from coinsieve.state.store import Store
from coinsieve.streams.files import open_files
from tests.streams.files.layouts import write_core


def rate(source, tags, height):
    """A run that follows a node is stopped once its store has the tip."""
    with tempfile.TemporaryDirectory(dir=CACHE) as data:
        command = [*COINSIEVE, "run", source, "--tags", tags, "--data", data, "--json", "--from", "0"]
        with subprocess.Popen([*command, "--network", "regtest"], stdout=subprocess.PIPE) as run:
            while isinstance(source, str) and not has_block(Path(data), height):
                try:
                    raise SystemExit(f"the run ended with status {run.wait(0.2)}")
                except subprocess.TimeoutExpired:
                    continue
            if isinstance(source, str):
                run.terminate()
            summary = json.load(run.stdout)
    assert summary["height"] == height
    return summary["new_transactions"] / summary["seconds"]


def has_block(data, height):
    if not database.exists(data):
        return False
    with Store.open(data) as store:
        return store.height == height


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transactions", type=int, nargs="?", default=200_000)
    folder = simulated(parser.parse_args().transactions)
    blocks = list(open_files(folder / "blocks").events(NO_CHAIN, None))

    def report(name, source):
        print(f"{name:32}{rate(source, folder / 'tags.csv', blocks[-1].height):8,.0f} tx/s", flush=True)

    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, SimulatedNode() as node:
        for block in blocks:
            node.connect(block)
        getblock = node.methods.getblock
        answer = node.methods.getblock = functools.cache(
            lambda *asked: msgspec.Raw(msgspec.json.encode(getblock(*asked)))
        )
        with Path(scratch, "blocks.jsonl").open("wb") as lines:
            for block in blocks:
                lines.write(bytes(answer(hash_to_hex(parse_header(block.data).hash), 3)) + b"\n")
        url = f"http://{node.user}:{node.password}@{node.host}:{node.port}"
        report("raw blocks", folder / "blocks")
        report("Core's blk and rev files", write_core(Path(scratch, "core"), blocks))
        report("JSON lines", Path(scratch, "blocks.jsonl"))
        report("a node, by REST", url)
        node.rest = False
        report("a node, by getblock", url)


if __name__ == "__main__":
    main()
