"""A few thousand counts that stand for a mixture of many components, as a sampled posterior gives.

A sum over every count that any of them can reach would take millions of terms for each.
"""

from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.counts import CountDistribution

_MANY = 16
_GUIDES = 3  # components by their mean, and as many by their spread
_PIECES = 48  # between two of their landmarks


def count_probe(mixture: Any) -> tuple[Floats, Floats] | None:
    """Counts and the masses about them. None for few components, or if these miss some mass."""
    parts = [part for _, part in getattr(mixture, "_live", ())]
    if len(parts) <= _MANY or not all(isinstance(part, CountDistribution) for part in parts):
        return None
    ranks = np.linspace(0, len(parts) - 1, _GUIDES).astype(int)
    guides = np.unique(np.argsort([(part.mean, part.std) for part in parts], axis=0)[ranks])
    marks = np.unique(np.concatenate([parts[at]._landmarks for at in guides]))
    marks = np.log1p(np.r_[marks[0], marks[np.isfinite(marks)] + 1])
    edges = np.unique(np.rint(np.expm1(np.linspace(marks[:-1], marks[1:], _PIECES))))
    counts = np.floor((edges[:-1] + edges[1:] - 1) / 2)
    masses = mixture.pdf(counts) * np.diff(edges)
    return (counts, masses) if abs(masses.sum() - 1) < 0.005 else None
