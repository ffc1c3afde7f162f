"""Whether a fitted one-column family describes its own rows: a smooth test of fit.

Each row's place in the fitted distribution should be uniform, so low Legendre polynomials of it
should average 0. Fitting has already pulled those averages toward 0, along the directions of the
parameters' scores, so only what is left beside the scores is tested. The statistic is then
chi-square for any family, with no table to look up and nothing to simulate.

Counts, rounded values and censored rows are known only to lie in a range of places, and each
enters as its average over that range.
"""

import math
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.estimator import Fit
from likely.data.block import Block
from likely.data.censored import limits
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.distributions.univariate import Univariate
from likely.inference.em.components import Sums

_DEGREES = 4
_NODES = (np.arange(2000) + 0.5) / 2000
_BLOCK = 2**15


def goodness_of_fit(fit: Fit, rows: Rows) -> float:
    """The chance of a fit as poor, if the family were right. NaN if it cannot be tested."""
    fit, rows = fit.tested_on(rows)
    at, nudges = fit.distribution, fit.estimator.neighbours(fit.distribution)
    if nudges is None or not isinstance(at, Univariate):
        return math.nan
    step = 1.0 if at.discrete else _rounding(rows)

    def terms(block: Block) -> Floats:
        """(polynomials and then scores, rows)."""
        lower, upper, entry, exit_ = limits(block)
        exact = lower == upper
        below, above = (1, 0) if at.discrete else (step / 2, step / 2)
        lower, upper = np.where(exact, lower - below, lower), np.where(exact, upper + above, upper)

        def measured(one: Any) -> tuple[Floats, Floats]:
            one = fit.estimator.for_rows(one, block) or one
            ends = one.cdf(np.array([np.maximum(lower, entry), np.minimum(upper, exit_)]))
            logs = np.where(lower == upper, one.logpdf(lower), np.log(ends[1] - ends[0]))
            if not rows.censored:
                return _averages(ends), logs
            seen = one.cdf(np.array([entry, exit_]))
            return _averages(ends) - _averages(seen), logs - np.log(seen[1] - seen[0])

        with np.errstate(all="ignore"):
            scores = [measured(ahead)[1] - measured(behind)[1] for ahead, behind in nudges]
            return np.nan_to_num(np.vstack([measured(at)[0], *scores]), posinf=0, neginf=0)

    def moments(block: Block) -> Sums:
        block = block if rows.censored else block.informative()
        values = np.vstack([terms(block), np.ones(len(block))])
        return Sums(np.einsum("ar,br->ab", values * block.row_weights, values))

    seen = fold(rows, moments, _BLOCK).values
    spread = seen
    if not rows.censored and not fit.estimator.side:  # the model's own is steadier than the rows'
        typical = at.quantile(_NODES)
        typical = typical if at.discrete or not step else _rounded(typical, step, rows)
        spread = moments(Block(typical[:, None])).values * (seen[-1, -1] / len(typical))
    return _p_value(seen[-1, :-1], spread[:-1, :-1], seen[-1, -1])


def _p_value(totals: Floats, spread: Floats, weight: float) -> float:
    scales = np.sqrt(np.r_[np.full(_DEGREES, weight), spread.diagonal()[_DEGREES:] + 1e-300])
    totals, spread = totals / scales, spread / scales / scales[:, None]
    own = spread[:_DEGREES, :_DEGREES]
    cross = spread[_DEGREES:, :_DEGREES]
    scores = spread[_DEGREES:, _DEGREES:]
    slopes = np.linalg.pinv(scores, rcond=1e-8, hermitian=True) @ cross
    variances, directions = np.linalg.eigh(own - cross.T @ slopes)
    kept = variances > 0.05  # the others are all but fixed by the fit
    left = (totals[:_DEGREES] - totals[_DEGREES:] @ slopes) @ directions[:, kept]
    return (
        float(scipy.special.chdtrc(kept.sum(), left**2 @ (1 / variances[kept])))
        if kept.any()
        else 1.0
    )


def _averages(ends: Floats) -> Floats:
    """Each orthonormal Legendre polynomial's average between the two rows of `ends`."""
    nodes, weights = np.polynomial.legendre.leggauss(3)
    places = 2 * ends[0] - 1 + (ends[1] - ends[0]) * (nodes[:, None] + 1)
    values = np.polynomial.legendre.legvander(places, _DEGREES)[..., 1:]
    return (
        np.einsum("n,nrd->dr", weights / 2, values)
        * np.sqrt(np.arange(3, 2 * _DEGREES + 2, 2))[:, None]
    )


def _rounding(rows: Rows) -> float:
    """The step to which the values were rounded, judged from their ties, or else 0."""
    values = _first_values(rows)
    distinct = np.unique(values)
    return float(np.diff(distinct).min()) if 1 < len(distinct) < 0.9 * len(values) else 0.0


def _rounded(values: Floats, step: float, rows: Rows) -> Floats:
    origin = _first_values(rows)[0]
    return origin + np.round((values - origin) / step) * step


def _first_values(rows: Rows) -> Floats:
    """The exact values among the first rows, with a weight above 1 shown as a repeat."""
    for block in rows.blocks(_BLOCK):
        lower, upper, _, _ = limits(block)
        values = np.repeat(
            lower, (lower == upper) * np.minimum(np.ceil(block.row_weights), 3).astype(int)
        )
        if len(values):
            return values
    return np.zeros(1)
