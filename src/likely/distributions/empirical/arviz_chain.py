"""Weighted draws for ArviZ, which knows only chains of equal ones."""

from typing import Any

import numpy as np

from likely.arrays import Seed
from likely.distributions.base import generator
from likely.errors import optional


def as_chain(samples: Any, seed: Seed) -> Any:
    arviz = optional("arviz", "arviz", "to_arviz")
    weights, rng = samples.weights, generator(seed)
    picks = np.arange(len(weights))
    if np.ptp(weights) > 0:  # shuffled, or the copies of a draw would look like autocorrelation
        count = round(samples.effective_size)
        marks = (np.arange(count) + rng.random()) / count
        picks = rng.permutation(np.searchsorted(weights.cumsum()[:-1], marks, side="right"))
    named = samples.values if samples.names else {"x": samples.values}
    chain = {str(name): draws[picks][None] for name, draws in named.items()}
    if int(arviz.__version__.split(".")[0]) < 1:
        return arviz.from_dict(posterior=chain)
    return arviz.from_dict({"posterior": chain})
