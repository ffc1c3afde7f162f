"""Blending the answers of several groups, for rows that may belong to any of them."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.core.predictor import Conditional
from likely.distributions.numerics.roots import mixture_quantile

_STEPS = np.r_[0.02, np.linspace(0.3, 3, 10), 4, 5]


def blended_interval(parts: Iterable[Conditional], shares: Floats, level: float) -> Floats:
    """(2, rows): a mixture's interval, from each part's intervals at many levels.

    Between a part's known quantiles, its normal score is taken to be linear.
    """
    own = -scipy.special.ndtri((1 - level) / 2)
    steps = np.unique(np.r_[_STEPS, own, own + 1])
    levels, scores = (
        np.minimum(scipy.special.erf(steps / 2**0.5), 1 - 1e-15),
        np.r_[-steps[::-1], steps],
    )
    ends = np.array([[part.interval(one) for one in levels.tolist()] for part in parts])
    knots = np.concatenate([ends[:, ::-1, 0], ends[:, :, 1]], axis=1)  # (parts, knots, rows)
    counts = (knots == np.rint(knots)).all(axis=(0, 1))
    whole = bool(counts.all())

    def excess(tail: float, x: Floats, rows: Integers | slice) -> Floats:
        x, known = x + whole / 2, knots[..., rows]  # so that a count is the nearest to the root
        at = np.clip((known <= x).sum(axis=1, keepdims=True), 1, len(scores) - 1)
        left, right = (np.take_along_axis(known, k, axis=1) for k in (at - 1, at))
        along = np.where(right > left, (x - left) / (right - left), np.where(x < left, -9, 9))
        z = scores[at - 1] + along * (scores[at] - scores[at - 1])
        return (shares[:, rows] * scipy.special.ndtr(z[:, 0])).sum(axis=0) - tail

    bounds, tolerance = ends[:, steps.searchsorted(own)], 1e-10 * (1 - level)
    answers = [
        mixture_quantile(partial(excess, tail), bounds[:, side], shares, tolerance, whole)
        for side, tail in enumerate(((1 - level) / 2, (1 + level) / 2))
    ]
    return np.where(counts, np.rint(answers), answers)


def blended_fill(fills: Floats, shares: Floats) -> Floats:
    """The average of (parts, rows) of numbers. It is whole where they all are."""
    mean = (shares * fills).sum(axis=0)
    return np.where((fills == np.rint(fills)).all(axis=0), np.rint(mean), mean)
