"""Which exposures are worth an alert by themselves. The others stay visible in look-ups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coinsieve.chain.kernel import kernel, routine
from coinsieve.processors.exposure import holder_of
from coinsieve.processors.patterns import pays_service
from coinsieve.settings.alerts import Alerting
from coinsieve.state.layout import INFERRED, OUTPUTS, TXS, Record
from coinsieve.state.records import Graph, read
from coinsieve.state.writable import WritableStore
from coinsieve.tags import SANCTIONS

IGNORED, IF_GRAVE, NOTABLE = range(3)
BATCH_OUTPUTS = 10
"""A transaction with this many is taken for a service's payout."""


class Bounds(NamedTuple):
    max_hops: int
    min_share: float
    min_batch_satoshis: int


def relevance(store: WritableStore, rows: NDArray[np.void], rules: Alerting) -> NDArray[np.int64]:
    found = np.zeros(len(rows), np.int64)
    if rules.exposure:
        bounds = Bounds(rules.max_indirect_hops, float(rules.min_indirect_share), rules.min_batch_satoshis)
        _weigh_all(store.graph, rows, bounds, found)
    return found


@kernel
def _weigh_all(graph: Graph, rows: NDArray[np.void], bounds: Bounds, found: NDArray[np.int64]) -> None:
    for at in range(len(rows)):
        found[at] = _weigh(graph, read(graph, TXS, rows[at].tx), rows[at], bounds)


@routine
def _weigh(graph: Graph, tx: Record, row: Record, bounds: Bounds) -> int:
    if row.hops:
        if row.hops > bounds.max_hops or row.share < bounds.min_share:
            return IGNORED
        if pays_service(graph, tx):
            return NOTABLE
        return IGNORED if row.basis == INFERRED else NOTABLE if row.hops == 1 else IF_GRAVE
    if row.risk == SANCTIONS:
        return NOTABLE
    if row.sent:
        return IF_GRAVE if tx.outputs >= BATCH_OUTPUTS and row.amount < bounds.min_batch_satoshis else NOTABLE
    return IGNORED if _stays_with(graph, tx, row.risk) else NOTABLE


@routine
def _stays_with(graph: Graph, tx: Record, risk: int) -> bool:
    """Whether all that it pays is known to have that risk already. Paying another such party is its own exposure."""
    for output_id in range(tx.first_output, tx.first_output + tx.outputs):
        output = read(graph, OUTPUTS, output_id)
        payee = holder_of(graph, output.address)
        risks = payee.own_risks | (0 if payee.basis == INFERRED else payee.owner_risks)
        if output.value and not risks >> risk & 1:
            return False
    return True
