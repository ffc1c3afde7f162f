"""Which group is the best: each one's chance of it, and what choosing it may lose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.estimator import Fit
from likely.core.uncertainty import normal_reach
from likely.distributions.discrete.delta import Delta
from likely.distributions.scalar.normal import Normal
from likely.distributions.univariate import Univariate
from likely.errors import DataError, listed, unknown
from likely.models.grouped.members import stacked
from likely.models.grouped.tables import scalars

_REACH = 6.0  # in normal scores
_MANY = 1000  # groups, beyond which the grids are coarser
_SHARED_NODES = 15


def posteriors(fits: Sequence[Fit], parameter: str | None) -> list[Univariate]:
    """Of each group's mean, or of a parameter. Without a formula, it is taken to be normal."""
    if parameter is None:
        return [fit.mean_posterior() or _of_mean(fit) for fit in fits]
    return [_of_parameter(fit, parameter) for fit in fits]


def contest(
    beliefs: Sequence[Univariate], loadings: Floats, lowest: bool
) -> tuple[Floats, Floats, Floats]:
    """Each group's mean, chance of being the best, and expected shortfall from the best.

    It is a quadrature over the distribution of the best value. The errors are independent, given
    one normal factor with these `loadings`.
    """
    many = len(beliefs) > _MANY
    scores = np.linspace(-_REACH, _REACH, 25 if many else 193)
    knots, means = _quantiles(beliefs, scores)
    if lowest:
        knots, means = -knots[:, ::-1], -means
    least = knots[:, 0].max()
    rivals = np.flatnonzero(knots[:, -1] >= least)
    grid = np.unique(knots[knots >= least])
    grid = np.r_[
        np.nextafter(least, -np.inf), grid[:: 1 + len(grid) // (500 if many else 4000)], grid[-1]
    ]
    factors, masses = scipy.special.roots_hermitenorm(_SHARED_NODES if loadings.max() > 0.1 else 1)
    masses = masses / masses.sum()

    def log_cdf(at: Any) -> Floats:
        """(factors, grid)."""
        score = np.interp(grid, knots[at], scores, -2 * _REACH, 2 * _REACH)
        shifted = (score - loadings[at] * factors[:, None]) / np.sqrt(1 - loadings[at] ** 2)
        return scipy.special.log_ndtr(shifted)

    log_best = sum(map(log_cdf, rivals[1:]), log_cdf(rivals[0]))
    # Each cell's chance of holding the best is shared out by how fast each log cdf rises there.
    rises = np.diff(log_best)
    per_rise = masses[:, None] * np.diff(np.exp(log_best)) / np.where(rises > 0, rises, 1)
    chances = np.zeros(len(beliefs))
    chances[rivals] = [(per_rise * np.diff(log_cdf(at))).sum() for at in rivals]
    leader = rivals[means[rivals].argmax()]
    behind = masses @ (np.exp(log_cdf(leader)) - np.exp(log_best))
    # Below the grid the leader is sure to be beaten.
    below = np.minimum(knots[leader], least)
    loss = np.trapezoid(behind, grid) + np.trapezoid(scipy.special.ndtr(scores), below)
    return -means if lowest else means, chances / chances.sum(), loss + (means[leader] - means)


def _quantiles(beliefs: Sequence[Univariate], scores: Floats) -> tuple[Floats, Floats]:
    """(groups, scores), and each mean. One that does not exist is that within the quantiles."""
    tails = scipy.special.ndtr(scores)
    if (every := stacked(beliefs)) is None:
        knots = np.array([one.quantile(tails) for one in beliefs])
        means = np.array([one.mean for one in beliefs], float)
    else:
        knots, means = every.quantile(tails[:, None]).T.copy(), every.mean
    knots = np.clip(knots, -1e300, 1e300)
    return knots, np.where(np.isfinite(means), means, np.trapezoid(knots, tails))


def _of_mean(fit: Fit) -> Univariate:
    if fit.width > 1 or fit.labels:
        names = listed(scalars(fit.parameters))
        raise DataError(
            "These groups have no one mean to compare. Name a parameter, as in "
            f"best(parameter=...): {names}."
        )
    low, high = fit.uncertainty.interval_of(lambda row: row.mean, 0.9)
    return _normal(fit.distribution.mean, (high - low) / 2 / normal_reach(0.9))


def _of_parameter(fit: Fit, name: str) -> Univariate:
    values = scalars(fit.parameters)
    if name not in values:
        raise unknown("parameter that every group has called", name, values)
    if fit.method == "bayes" and name in fit.parameters:
        marginal: Any = fit.posterior.marginal(name)
        if isinstance(marginal, Univariate):
            return marginal
    return _normal(values[name], scalars(fit.uncertainty.standard_errors())[name])


def _normal(mean: float, error: float) -> Univariate:
    if not np.isfinite(mean + error):
        raise DataError("A group's mean or its error is not finite. Compare a parameter instead.")
    return Normal(mean, error) if error else Delta(mean)
