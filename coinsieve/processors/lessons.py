"""Which stored transactions the classifier learns from."""

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.joint import COINJOINS
from coinsieve.chain.kernel import kernel
from coinsieve.models.committee import LEAST_SHARE
from coinsieve.models.examples import ILLICIT, UNLABELLED, Examples, example_type, turns
from coinsieve.models.opinions import RATIOS
from coinsieve.processors.clues import Rules
from coinsieve.processors.feature_words import FEATURES, TAGGED_ILLICIT
from coinsieve.processors.features import describe
from coinsieve.processors.keeping import chance_kept
from coinsieve.processors.standing import UNKNOWN, sender_standing, standings
from coinsieve.processors.trails import FULL, KEPT_BY_ILLICIT, MOST_READ
from coinsieve.state.layout import INPUTS, OUTPUTS, TRAILS, TXS
from coinsieve.state.records import Graph, read
from coinsieve.state.writable import WritableStore

EXAMPLE = example_type(len(FEATURES))
MOST_ILLICIT = 64
OTHERS = 192
MOST_PER_OWNER = 16
"""All three are for one round. Without the last, the largest exchange would be most of what is regular."""
MOST_TRACED = 8
"""The earlier spends that one tagged transaction labels."""
_TRACED_FADE, _LEAST_TRACED = 0.85, 0.5
_SURELY_TAGGED = 3


def examples_of(store: WritableStore, tx_ids: NDArray[np.int64], kinds: NDArray[np.int64] | int) -> Examples:
    examples = np.zeros(len(tx_ids), EXAMPLE)
    examples["tx"] = examples["witness"] = tx_ids
    examples["kind"], examples["weight"] = kinds, 1
    examples["txid"], examples["row"] = _txids(store, tx_ids), describe(store.graph, tx_ids)
    return examples


def described_again(store: WritableStore, old: Examples) -> Examples:
    """Examples of other features, with the present ones."""
    examples = examples_of(store, old["tx"], old["kind"])
    for field in ("witness", "owner", "weight"):
        examples[field] = old[field]
    return examples


def sample(store: WritableStore, rules: Rules, first_tx: int, end: int, late: NDArray[np.int64]) -> Examples:
    """A bounded sample of the transactions from `first_tx` up to `end`, and those that a new tag concerns.

    A CoinJoin is no lesson: its many inputs make it likely to meet a tag, and its shape is no one party's.
    """
    chance, trails = np.random.default_rng(first_tx), store.records(TRAILS, first_tx, end - first_tx)
    tagged = first_tx + chance.permutation(np.flatnonzero(trails["drivers"][:, 0] == TAGGED_ILLICIT))
    tagged = illicit_among(store, tagged)
    tagged = tagged[turns(standings(store.graph, tagged)[1]) < MOST_PER_OWNER][:MOST_ILLICIT]
    illicit = _illicit(store, rules, np.concatenate([tagged, illicit_among(store, late)]))
    examples = np.concatenate([illicit, _others(store, first_tx, trails["opinion"], illicit["tx"], chance)])
    return examples.compress(~np.isin(store.gather(TXS, examples["tx"])["joint"], list(COINJOINS)))


def reach(store: WritableStore, first_tx: int, end: int) -> float:
    """The share of these transactions whose senders are tagged as illicit, or spend the change of one that is."""
    trails = store.records(TRAILS, first_tx, end - first_tx)
    is_tagged = trails["drivers"][:, 0] == TAGGED_ILLICIT
    return float(np.where(is_tagged, FULL, trails["marks"][:, KEPT_BY_ILLICIT]).mean() / FULL)


def _others(
    store: WritableStore,
    first_tx: int,
    opinions: NDArray[np.uint8],
    without: NDArray[np.int64],
    chance: np.random.Generator,
) -> Examples:
    """Half are drawn evenly, and half by suspicion: the few that look illicit are those that teach."""
    suspicion = 1 / (1 + 1 / (LEAST_SHARE * RATIOS[opinions]))
    rates = np.minimum(1, OTHERS / 2 * (1 / len(opinions) + suspicion / suspicion.sum()))
    drawn = np.setdiff1d(first_tx + np.flatnonzero(chance.random(len(rates)) < rates), without)
    drawn = chance.permutation(drawn)
    kinds, owners = standings(store.graph, drawn)
    examples = examples_of(store, drawn, kinds)
    examples["owner"], examples["weight"] = owners, 1 / rates[drawn - first_tx]
    return np.asarray(examples[(kinds == UNLABELLED) | (kinds < ILLICIT) & (turns(owners) < MOST_PER_OWNER)])


def _illicit(store: WritableStore, rules: Rules, tagged: NDArray[np.int64]) -> Examples:
    """Transactions of tagged senders, and the earlier spends whose coins those senders seem to have kept."""
    tx_ids, sureness = _trace_back(store.graph, rules, tagged)
    witnesses, places = np.nonzero(tx_ids)
    surest = np.argsort(-sureness[witnesses, places], kind="stable")
    chosen = surest[np.sort(np.unique(tx_ids[witnesses, places][surest], return_index=True)[1])]
    witnesses, places = witnesses[chosen], places[chosen]
    examples = examples_of(store, tx_ids[witnesses, places], ILLICIT)
    examples["witness"], examples["owner"] = tagged[witnesses], standings(store.graph, tagged)[1][witnesses]
    # The more addresses a wallet has, the likelier one has a tag. Unweighted, size itself would look illicit.
    sizes = np.clip(2 ** (examples["row"][:, FEATURES.index("wallet")] / 8) - 1, 1, _SURELY_TAGGED)
    examples["weight"] = sureness[witnesses, places] / sizes
    return examples


@kernel
def _trace_back(
    graph: Graph, rules: Rules, tagged: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """A row for each: itself and its nearest such ancestors, then zeros; and how sure it is of each."""
    found, sureness = (
        np.zeros((len(tagged), 1 + MOST_TRACED), np.int64),
        np.ones((len(tagged), 1 + MOST_TRACED)),
    )
    for row in range(len(tagged)):
        found[row, 0], visited, count = tagged[row], 0, 1
        while visited < count:
            tx_id, parent = found[row, visited], 0
            tx = read(graph, TXS, tx_id)
            for input_id in range(
                tx.first_input, tx.first_input + min(tx.inputs, MOST_READ) * (tx.sender != 0)
            ):
                output_id, last = read(graph, INPUTS, input_id).output, parent
                parent = read(graph, OUTPUTS, output_id).tx
                if count > MOST_TRACED or parent == last:
                    continue
                sure = (
                    _TRACED_FADE * sureness[row, visited] * chance_kept(graph, rules, tx_id, output_id, True)
                )
                if sure > _LEAST_TRACED and sender_standing(graph, read(graph, TXS, parent))[0] == UNKNOWN:
                    found[row, count], sureness[row, count], count = parent, sure, count + 1
            visited += 1
    return found, sureness


def illicit_among(store: WritableStore, tx_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(tx_ids[standings(store.graph, tx_ids)[0] == ILLICIT])


def still_stored(store: WritableStore, examples: Examples) -> NDArray[np.bool_]:
    ids = np.where(examples["tx"] < store.count(TXS), examples["tx"], 0)
    return np.asarray(_txids(store, ids) == examples["txid"])


def upheld(store: WritableStore, examples: Examples) -> Examples:
    """Without the illicit ones whose tag has been removed, or that a deep reorg took away."""
    accused = np.flatnonzero(examples["kind"] == ILLICIT)
    is_stored = still_stored(store, examples.take(accused))
    witnesses = examples["witness"][accused]
    kinds = standings(store.graph, witnesses * (is_stored & (witnesses < store.count(TXS))))[0]
    return examples.take(np.delete(np.arange(len(examples)), accused[kinds != ILLICIT]))


def _txids(store: WritableStore, tx_ids: NDArray[np.int64]) -> NDArray[np.uint64]:
    return store.gather(TXS, tx_ids)["txid"][:, :8].copy().view(np.uint64)[:, 0]
