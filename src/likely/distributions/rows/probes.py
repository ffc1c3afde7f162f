"""Fixed points and their masses, which stand for one variable far into both its tails."""

from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.gaussian.elliptical import tail_strata
from likely.distributions.rows.answers import RowWise
from likely.distributions.univariate import Univariate

_MOST_PROBED = 32  # components of one number, beyond which they share their points
_MANY = 16
_GUIDES = 3  # components by their mean, and as many by their spread
_PIECES = 48  # between two of their landmarks


def probe_variable(distribution: Any, n: int) -> tuple[Floats, Floats]:
    """About `n` cells of one column, and their masses."""
    if labels := distribution._labels.get(0):
        return np.arange(len(labels), dtype=float)[:, None], distribution.pdf(list(labels))
    if distribution.discrete:
        values, masses = _count_probe(distribution) or distribution._terms
        return values[:, None], masses
    parts = distribution._live
    many = len(parts) > _MOST_PROBED
    tails, masses = tail_strata(64 if many else max(n // len(parts), 512))
    values = [end for _, part in parts for end in (part.quantile(tails / 2), part.isf(tails / 2))]
    if many:  # their quantiles make one fine grid, on which the density gives the masses
        edges = np.unique(np.concatenate(values))
        edges = edges[np.linspace(0, len(edges) - 1, n // 4).astype(np.intp)]
        middles = edges[:-1] / 2 + edges[1:] / 2
        heights = np.exp(RowWise(distribution).log_density(middles[:, None]))
        return middles[:, None], heights * np.diff(edges)
    weighted = [weight * masses / 2 for weight, _ in parts for _ in range(2)]
    return np.concatenate(values)[:, None], np.concatenate(weighted)


def _count_probe(mixture: Univariate) -> tuple[Floats, Floats] | None:
    """A few thousand counts for a mixture of many components, as a sampled posterior gives.

    A sum over every count that they reach would take millions of terms for each. The result is
    None for few components, or if these counts miss some mass.
    """
    parts = [part for _, part in mixture._live]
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
