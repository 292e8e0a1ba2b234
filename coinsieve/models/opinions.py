"""An opinion is a byte: EVEN_OPINION, plus OPINION_STEPS times the log of a likelihood ratio. 0 is no opinion."""

import math

import numpy as np

from coinsieve.chain.kernel import routine

OPINION_STEPS = 16
EVEN_OPINION = 128

LOG_RATIOS = np.append(0, np.arange(1, 256) - EVEN_OPINION) / OPINION_STEPS
RATIOS = np.exp(LOG_RATIOS)


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


@routine
def opinion_of(log_ratio: float) -> int:
    return int(max(1.0, min(255.0, EVEN_OPINION + OPINION_STEPS * log_ratio + 0.5)))


@routine
def chance_of(opinion: int, share: float) -> float:
    """The chance that a sender is illicit, if this share of all senders is."""
    illicit = share * RATIOS[opinion]
    return float(illicit / (illicit + 1 - share))


@routine
def opinion_from(chance: float, share: float) -> int:
    """The reverse of `chance_of`."""
    return opinion_of(math.log(chance * (1 - share) / (share * (1 - chance) + 1e-12))) if chance else 1
