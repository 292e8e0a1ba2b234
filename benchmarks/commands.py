"""Times each command, page and API call on a small store and on a large one, aimed at each store's extremes.

    python -m benchmarks.commands [--data DIR] [--only PATTERN]

The large store is --data, which no writer may hold and which stays as it is, or else a new one of 100,000
simulated transactions. A command is a whole process. A page is asked for once, from a running server.
"""

import argparse
import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks.speed import CACHE, COINSIEVE, simulated
from coinsieve.chain.address import format_addresses
from coinsieve.processors.evidence import address_text, txid_text
from coinsieve.query.alerts import alerts, cases
from coinsieve.settings import Settings
from coinsieve.state.layout import ADDRESSES, TXS, WALLETS
from coinsieve.state.store import Store
from coinsieve.web.app import create_app
from coinsieve.web.readers import Readers

SCREENED = 10_000
TAGGED = 100
LOOK_UPS = (
    *("address {busiest}", "cluster {largest}", "tx {most_inputs}", "tx {most_outputs}"),
    *("why {largest} {member}", "why {largest} {busiest}", "trace {busiest}", "trace {most_inputs}"),
    *("export graph --around {busiest}", "export graph --cluster {largest}", "screen {addresses}"),
)
COMMANDS = (
    *("status", "model", *LOOK_UPS),
    *("alerts", "alerts --severity critical", "alerts --case {case}", "alerts cases", "alerts show {alert}"),
    *("tags conflicts", "tags lists", "watch list", "corrections list"),
    *("export tags", "export alerts", "export clusters", "export transactions --format parquet"),
    *("verify", "backup {backup}"),
    *("study network --out {report}", "study laundering --walks 5 --out {report}"),
)
DECISIONS = (
    *("watch add --file {addresses}", "alerts dismiss {case}", "corrections unlink {most_inputs}"),
    *("tags import {few} --label Listed --category sanctions", "alerts rescreen"),
    *("tags remove --label Listed", "customers import {few}"),
)
"""They run in order, on a copy of the store."""
SUBJECT_PAGES = (
    *("/address/{busiest}", "/cluster/{largest}", "/cluster/{busiest}", "/tx/{most_inputs}"),
    *(
        "/tx/{most_outputs}",
        "/why?first={largest}&second={member}",
        "/trace/{busiest}",
        "/trace/{most_inputs}",
    ),
)
PAGES = (
    *("/", "/?severity=critical", "/alert/{alert}", "/cases", "/case/{case}", *SUBJECT_PAGES),
    *("/search?q=exchange", "/status", "/watchlist", "/review", "/api/actors", "/api/alerts?status=reorged"),
)


class Cost(NamedTuple):
    cpu: float
    """Seconds, those of child processes included."""
    wall: float
    refused: bool = False
    """For being past a stated limit."""


def cost_of(*arguments):
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([*COINSIEVE, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read()
    refused = process.returncode == 2 and b"raise the limit" in said.lower()
    assert process.returncode == 0 or refused, (arguments, said)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, refused)


def greatest(store, table, field):
    return max((part[field].max(), at + part[field].argmax()) for at, part in store.chunks(table))[1]


def subjects(data, scratch):
    """What the braces in commands and paths stand for."""
    with Store.open(data) as store:
        largest = member = greatest(store, WALLETS, "size")
        for _ in range(1000):
            member = store.record(ADDRESSES, member)["next_member"] or member
        ids = np.random.default_rng(1).integers(1, store.count(ADDRESSES), SCREENED)
        texts = format_addresses(store.gather(ADDRESSES, ids)["script"], store.meta.network)
        rows = ["address,reference\n", *(f"{text},{n}\n" for n, text in enumerate(dict.fromkeys(texts)))]
        (scratch / "addresses.csv").write_text("".join(rows))
        (scratch / "few.csv").write_text("".join(rows[: 1 + TAGGED]))
        alert = next(alerts(store), None)
        return {
            "busiest": address_text(store, greatest(store, ADDRESSES, "outputs")),
            "largest": address_text(store, largest),
            "member": address_text(store, member),
            "most_inputs": txid_text(store, greatest(store, TXS, "inputs")),
            "most_outputs": txid_text(store, greatest(store, TXS, "outputs")),
            "alert": alert and alert.id,
            "case": alert and max(cases(store, limit=1 << 30), key=lambda case: case.alerts).id,
            "addresses": scratch / "addresses.csv",
            "few": scratch / "few.csv",
            "backup": scratch / "backup",
            "report": scratch / "report",
        }


def costs(data, commands, decisions, pages):
    """By command and path."""
    found = {}
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        named = subjects(data, Path(scratch))
        copy = shutil.copytree(data, Path(scratch, "copy")) if decisions else None
        for command in (*commands, *decisions):
            words = (word.format(**named) for word in command.split())
            found[command] = cost_of(*words, "--data", copy if command in decisions else data)
    with contextlib.closing(Readers(Settings(data=str(data)))) as readers:
        return found | asyncio.run(page_costs(create_app(readers), pages, named))


async def page_costs(app, pages, named):
    found = {}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
        for page in ("/status", "/search?q=a"):  # opens both views
            await client.get(page)
        for page in pages:
            cpu, wall = time.process_time(), time.perf_counter()
            (await client.get(page.format(**named), follow_redirects=True)).raise_for_status()
            found[page] = Cost(time.process_time() - cpu, time.perf_counter() - wall)
    return found


def print_table(columns):
    print(f"{'ms of CPU, and on the clock (* refused)':60}" + "".join(f"{name:>17} " for name in columns))
    for work in next(iter(columns.values())):
        cells = (column[work] for column in columns.values())
        texts = (f"{1000 * cpu:9,.0f}{1000 * wall:8,.0f}{' *'[refused]}" for cpu, wall, refused in cells)
        print(f"{work:60.60}{''.join(texts)}".rstrip())


def built(transactions, data):
    source = simulated(transactions)
    cost_of("run", source / "blocks", "--tags", source / "tags.csv", "--network", "regtest", "--data", data)
    return data


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument(
        "--only", default="", help="the commands and paths that match this regular expression"
    )
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    CACHE.mkdir(exist_ok=True)
    chosen = [
        [each for each in works if re.search(given.only, each)] for works in (COMMANDS, DECISIONS, PAGES)
    ]
    columns = {}
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        for data in (
            built(5000, Path(scratch, "small")),
            given.data or built(100_000, Path(scratch, "large")),
        ):
            with Store.open(data) as store:
                columns[f"{store.count(TXS) - 1:,} txs"] = costs(data, *chosen)
    print_table(columns)


if __name__ == "__main__":
    main()
