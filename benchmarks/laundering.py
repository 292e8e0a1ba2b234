"""The live classifier against the truth of simulated economies, beside exposure alone.

Run `python -m benchmarks.laundering [--seeds 1 2 3] [--transactions N] [--paper]` from the repository's root.
A tenth of the services' addresses are tagged, and every third service not at all. Scores are those given on
arrival, in the last two sevenths of the chain, to transactions that touch no tagged address.
COINSIEVE_* variables set the engine's settings. Economies are kept in .cache/ until the simulator changes.
"""

import argparse
import hashlib
import pickle
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from coinsieve.models.node2vec import Node2Vec
from coinsieve.processors.scoring import Scorer
from coinsieve.query.model import model_status
from coinsieve.settings import load_settings
from coinsieve.simulator.economy import Economy
from coinsieve.state.decisions.tags import AddTags
from coinsieve.state.writable import WritableStore
from coinsieve.streams.writer import Writer
from coinsieve.study.laundering import contest
from coinsieve.study.laundering.scores import Answers, score
from coinsieve.study.laundering.stored import read_store

ROOT = Path(__file__).parents[1]


def simulated(seed, transactions):
    """Blocks, tags, and for each transaction the name of the illicit owner whose coins it spends."""
    sources = b"".join(path.read_bytes() for path in sorted((ROOT / "coinsieve/simulator").glob("[!n]*.py")))
    file = (
        ROOT / ".cache" / f"laundering-{seed}-{transactions}-{hashlib.sha256(sources).hexdigest()[:8]}.pickle"
    )
    if not file.exists():
        economy, blocks, owners = Economy(seed, transactions), [], []
        for block in economy.final_mined():
            blocks.append(block.raw)
            owners += [owner.name if (owner := tx.illicit) else "" for tx in block.transactions]
        file.parent.mkdir(exist_ok=True)
        file.with_suffix(".part").write_bytes(pickle.dumps((blocks, economy.tags(), owners)))
        file.with_suffix(".part").rename(file)
    return pickle.loads(file.read_bytes())


class TimedScorer(Scorer):
    """Counts the CPU time of features, scoring and learning."""

    scoring = learning = 0.0

    def score(self):
        start = time.thread_time()
        super().score()
        self.scoring += time.thread_time() - start

    def learn(self, tip):
        start = time.thread_time()
        super().learn(tip)
        self.learning += time.thread_time() - start


@contextmanager
def engine_run(blocks, tags, settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        WritableStore.create(Path(folder, "store"), "regtest", settings) as store,
    ):
        writer = Writer(store, settings, deliver=lambda *_: None)
        screening = writer.engine.screening
        scorer = screening._scorer = screening.hindsight._scorer = TimedScorer(store, settings.model)
        writer.engine.decide(AddTags(tags))
        writer.follow(blocks)
        yield store, scorer


def measure(seed, transactions, walking):
    """For each classifier: average precision, F1, and F1 on the mixers that have no tag."""
    blocks, tags, owners = simulated(seed, transactions)
    settings, owners = load_settings(), np.array(owners)
    with engine_run(blocks, tags, settings) as (store, scorer):
        graph, status = read_store(store, 0, len(blocks)), model_status(store)
    costs = (f"{1e6 * seconds / transactions:.2f}" for seconds in (scorer.scoring, scorer.learning))
    print(
        "seed {}: {} µs a transaction to score, {} to learn; skill: {}".format(seed, *costs, status.has_skill)
    )

    graph = replace(graph, truth=(owners != "").astype(np.int8))
    split = contest.Contest(
        graph, contest.five_sevenths(graph), contest.Plan(walking or Node2Vec(), seed=seed)
    )
    scores, exposure = (graph.columns[name][split.asked] for name in ("score", "exposure"))
    answers = (split.answers(split.known) if walking else {}) | {
        contest.EVERYTHING: Answers(np.ones(len(scores), bool), np.ones(len(scores))),
        contest.EXPOSURE: Answers(exposure >= settings.alerts.min_indirect_share, exposure),
        contest.ENGINE: Answers(scores >= settings.model.min_alert_score, scores),
    }
    untouched, owners = ~graph.columns["touches_tag"][split.asked], owners[split.asked]
    left_out = np.char.startswith(owners, "Sim Mixer") & ~np.isin(owners, list({tag.owner for tag in tags}))
    found = {}
    for name, its in answers.items():
        every, mixers = (
            score(its, split.truth, untouched & among) for among in (True, left_out | (owners == ""))
        )
        found[name] = every.average_precision, every.precision, every.recall, every.f1, mixers.f1
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--transactions", type=int, default=1_000_000)
    parser.add_argument("--paper", action="store_true", help="add the paper's classifiers, which are slow")
    parser.add_argument("--walks", type=int, default=Node2Vec().walks, help="from each transaction")
    given = parser.parse_args()
    walking = Node2Vec(walks=given.walks) if given.paper else None
    with engine_run(*simulated(0, 30_000)[:2], load_settings()):
        pass  # compiles the kernels and imports river, which the figures then leave out
    rows = defaultdict(list)
    for seed in given.seeds:
        for name, figures in measure(seed, given.transactions, walking).items():
            rows[name].append(figures)
    print("| classifier | average precision | precision | recall | F1 | F1, left-out mixers |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, by_seed in rows.items():
        print("|", " | ".join([name, *map(_cell, zip(*by_seed, strict=True))]), "|")


def _cell(figures):
    """The mean over seeds, and their range."""
    if not (figures := [figure for figure in figures if figure is not None]):
        return ""
    spread = f" ({min(figures):.2f} to {max(figures):.2f})" if len(figures) > 1 else ""
    return f"{np.mean(figures):.2f}{spread}"


if __name__ == "__main__":
    main()
