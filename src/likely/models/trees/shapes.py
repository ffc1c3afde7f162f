"""The shape of the noise about a location: a table of quantiles for each stratum of rows."""

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers

SCORES = np.linspace(-6, 6, 49)  # the normal scores that a shape has its quantiles at
STRATA = 12  # 2 by how much is unknown, 3 by location and 2 by spread
_FEWEST_BEYOND = 4  # residuals beyond the last quantile that is read from them
_HALF_PSEUDO_COUNT, _STRATUM_PSEUDO_COUNT = 20, 150


def strata_cuts(lack: Floats, locations: Floats, log_spreads: Floats, natural: Flags) -> Floats:
    """For each half of the rows: the lack that parts them, two locations and a log spread."""
    cuts = np.zeros((2, 4))
    if natural.any():
        cuts[:, 0] = np.quantile(lack[natural], 0.8) + 1e-6
    for cut, half in zip(cuts, (lack <= cuts[0, 0], lack > cuts[0, 0]), strict=True):
        if half.any():
            cut[1:] = *np.quantile(locations[half], [1 / 3, 2 / 3]), np.median(log_spreads[half])
    return cuts + 1e-9  # so that rows which tie with a cut stay together, whatever the rounding


def strata_of(cuts: Floats, lack: Floats, locations: Floats, log_spreads: Floats) -> Integers:
    half = (lack > cuts[0, 0]).astype(np.int64)
    low, high, wide = cuts[:, 1:].T[:, half]
    return 6 * half + 2 * (locations > low) + 2 * (locations > high) + (log_spreads > wide)


def shapes_of(noise: Floats, weights: Floats, strata: Integers) -> Floats:
    """Each stratum's shape leans on its half's, and that on the whole's, with Student t tails."""
    size = np.sqrt(np.mean(noise**2)) if len(noise) else 1.0
    heavy = (size + 1e-9) * scipy.special.stdtrit(4, scipy.special.ndtr(SCORES))
    whole, shapes = _shape(noise, weights, heavy, 0), []
    for first in 0, STRATA // 2:
        rows = (first <= strata) & (strata < first + STRATA // 2)
        half = _shape(noise[rows], weights[rows], whole, _HALF_PSEUDO_COUNT)
        for stratum in range(first, first + STRATA // 2):
            rows = strata == stratum
            shapes.append(_shape(noise[rows], weights[rows], half, _STRATUM_PSEUDO_COUNT))
    return np.array(shapes)


def _shape(noise: Floats, weights: Floats, prior: Floats, pseudo_count: float) -> Floats:
    """The quantiles of the noise, drawn towards those of a prior, which also outlines the tails."""
    count, levels, middle = len(noise), scipy.special.ndtr(SCORES), len(SCORES) // 2
    inner = np.flatnonzero(np.minimum(levels, 1 - levels) * count >= _FEWEST_BEYOND)
    if len(inner) < 3:
        return prior
    order = noise.argsort()
    below = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    shape = np.interp(levels, below, noise[order])
    for end, tail in (inner[0], slice(inner[0])), (inner[-1], slice(inner[-1] + 1, None)):
        stretch = (shape[end] - shape[middle]) / (prior[end] - prior[middle])
        shape[tail] = shape[end] + stretch * (prior[tail] - prior[end])
    shape += (prior - shape) * pseudo_count / (pseudo_count + count)
    return shape + 1e-9 * (1 + abs(shape[middle])) * SCORES  # ties would have no inverse
