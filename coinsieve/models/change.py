"""Which output is the change: naive Bayes over the heuristics' votes, learnt from the chain itself.

Each clue has a tally of the values that it took on change and on payments. An output counts on both sides, by
the probability that the model gives it, so the clues that are sure teach the others: this is online
expectation-maximisation (Neal and Hinton). The tallies are integers in the store, so they are exact through reorgs.
"""

import numpy as np

from coinsieve.chain.kernel import routine

TYPE, FRESH, AMOUNT, OPTIMAL, SPENDER, PLACE, SHAPE = range(7)
CLUES = 7
VALUES = 8
SILENT = -1
"""The value of a clue that says nothing of this output."""
OTHER_LOCKTIME, OTHER_HABITS, SAME_HABITS, SAME_BUT_RETURNS = range(4)
"""The values of SPENDER. The last has the transaction's fingerprint, but returns change to a used address."""

# What is believed before any lesson, as proportions: on change, and then on payments. They follow from how
# wallets work and are deliberately mild.
_BELIEFS = (
    ([5, 25], [15, 15]),  # another script type; that of the inputs
    ([1, 28, 1], [10, 15, 5]),  # used before; fresh; fresh, but paid again
    ([28.4, 1.2, 0.3, 0.1], [16, 3, 7, 4]),  # any amount; a multiple of 100; round; dust or repeated
    ([9, 21], [21, 9]),  # not below the smallest of several inputs; below it
    ([0.5, 0.5, 28.7, 0.3], [8, 8, 12, 2]),
    ([1] * VALUES, [1] * VALUES),
    ([1] * VALUES, [1] * VALUES),
)
_LESSON = 64
"""What one output adds to a tally."""
PRIOR_LESSONS = 300
"""A model that teaches itself from a few transactions would learn their accidents."""
_PRIOR = (PRIOR_LESSONS * _LESSON) * np.array(
    [[np.pad(side, (0, VALUES - len(side))) / sum(side) for side in clue] for clue in _BELIEFS]
)
SHORT_MEMORY = 4096
_LONGEST_MEMORY = 1 << 20
"""In lessons. This is about a week of mainnet."""
DAMPING = 0.7
"""The power of the evidence of PLACE and SHAPE. Nothing is known of them but what the model teaches itself, and
at full strength they would confirm its mistakes."""


@routine
def chance(tally: np.record, clue: int, value: int, is_change: bool) -> float:
    """The probability of a clue's value on change, or on a payment."""
    counts = tally["change"] if is_change else tally["payment"]
    total = PRIOR_LESSONS * _LESSON
    for each in range(VALUES):
        total += counts[each]
    return float((counts[value] + _PRIOR[clue, 0 if is_change else 1, value]) / total)


@routine
def likelihood_ratio(tally: np.record, clue: int, value: int, outputs: int) -> float:
    """How much likelier this value is on change than on a payment."""
    on_change, on_payment = chance(tally, clue, value, True), chance(tally, clue, value, False)
    if clue == PLACE and outputs == 2:  # the payment has the place that is left, which must not count again
        return 2 * on_change / (on_change + on_payment)
    return on_change / on_payment


@routine
def memory_after(lessons: int, share: float) -> int:
    """For a tally that gets this share of all lessons. A young model must forget its first guesses soon.
    An old one must not, or a few blocks full of one program's transactions would teach it their habits."""
    return max(SHORT_MEMORY, int(share * min(lessons // 16, _LONGEST_MEMORY)))


@routine
def learn(tally: np.record, value: int, probability: float, memory: int) -> None:
    """Count an output that is change with this probability. Old lessons fade, because wallets change."""
    as_change = round(_LESSON * probability)
    tally["change"][value] += as_change
    tally["payment"][value] += _LESSON - as_change
    if tally["change"][value] + tally["payment"][value] >= 2 * memory * _LESSON:
        for each in range(VALUES):
            tally["change"][each] >>= 1
            tally["payment"][each] >>= 1


@routine
def frequency(tally: np.record, belief: float, weight: int) -> float:
    """How often something is so, from its probabilities as value 0, and a belief worth `weight` lessons."""
    so, not_so = tally["change"][0], tally["payment"][0]
    return float((so + belief * weight * _LESSON) / (so + not_so + weight * _LESSON))


@routine
def odds_of_no_change(inputs: int, outputs: int) -> float:
    """The prior odds that no output is the sender's own, against those of any one output."""
    if outputs == 1:
        return 1.0 if inputs >= 4 else 3.0  # gathering many coins is more often housekeeping than a payment
    return 0.05 * outputs


@routine
def learnt_odds_of_no_change(tally: np.record, inputs: int, outputs: int) -> float:
    """The same odds after the lessons. Where the clues are weak, the model could talk itself into taking every
    payment of whole coins for a sweep, so these odds only rise; and it never rules out two payees."""
    prior = odds_of_no_change(inputs, outputs)
    none = frequency(tally, prior / (prior + outputs), PRIOR_LESSONS)
    return max(outputs * none / (1 - none), prior if outputs == 1 else prior / 4)
