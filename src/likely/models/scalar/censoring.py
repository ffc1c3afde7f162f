"""Climbing the likelihood of censored rows, for any one-number estimator."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.censoring import bounded, row_log_likelihoods
from likely.data.block import Block
from likely.data.censored import limits
from likely.data.fold import Blocks, fold
from likely.data.rows import Rows
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.nelder_mead import nelder_mead
from likely.inference.optimisation.newton import Derivatives, Optimum
from likely.models.scalar.estimator import OneNumber

_BLOCK = 4096
_STEP = 1e-3  # of one row's own uncertainty in a coordinate
_TYPICAL = (np.arange(16) + 0.5) / 16


class Bounds(NamedTuple):
    """The greatest lower bound of any row, and the least upper bound."""

    lower: float
    upper: float

    def merge(self, other: "Bounds") -> "Bounds":
        return Bounds(max(self.lower, other.lower), min(self.upper, other.upper))


NO_BOUNDS = Bounds(-math.inf, math.inf)


def split(estimator: OneNumber, block: Block) -> tuple[Bounds, Block, Block]:
    """A block's bounds, its exact rows, and a value to stand in for each row that has a bound."""
    lower, upper, _, _ = limits(block)
    lower = np.where((lower < upper) & (lower <= estimator.lowest), -np.inf, lower)
    upper = np.where((lower < upper) & (upper >= estimator.highest), np.inf, upper)
    ends = np.where(np.isinf([lower, upper]), np.nan, [lower, upper])
    middle = np.fmin(*ends) / 2 + np.fmax(*ends) / 2
    exact = Block(np.where(lower == upper, lower, np.nan)[:, None], block.weights)
    return Bounds(lower.max(), upper.min()), exact, Block(middle[:, None], block.weights)


def require_maximum(bounds: Bounds, estimator: OneNumber) -> None:
    if math.isinf(bounds.lower) or math.isinf(bounds.upper):
        side = "right" if math.isinf(bounds.upper) else "left"
        raise DataError(
            f"Every row is censored on the {side}, so the likelihood has no maximum. "
            "At least one value must be exact, or bounded on that side."
        )
    if estimator.whole and bounds.lower == bounds.upper == 1:  # only a hurdle truncates counts
        raise DataError(
            "Every count above 0 is 1, so the likelihood has no maximum. Use lk.bernoulli()."
        )
    if bounds.lower <= bounds.upper and len(estimator.free) > 1:
        raise DataError(
            f"One value, {bounds.upper:.10g}, is within every row's bounds, so all values may be "
            "equal and the likelihood has no maximum. Fix a parameter."
        )


def derivatives_by_differences(estimator: OneNumber, rows: Blocks, centre: Floats) -> Derivatives:
    """The log-likelihood's derivatives at `centre`, from its values on a small grid about it."""
    size, steps = len(centre), _steps(estimator, centre)
    base = np.maximum(centre, estimator.least + steps)
    axes, pairs = np.eye(size), list(itertools.combinations(range(size), 2))
    ways = np.reshape([*axes, *(axes[a] + axes[b] for a, b in pairs)], (-1, size or 1))[:, :size]
    for _ in range(4):  # the edge of the support may run through the grid
        grid = np.vstack([centre, base, base + ways * steps, base - ways * steps])
        found = _summed(estimator, rows, grid)
        if np.isfinite(found.gradient).all() or not np.isfinite(found.gradient[0]):
            break
        steps = steps / 10
    with np.errstate(invalid="ignore"):
        ahead, behind = (found.gradient[2:] - found.gradient[1]).reshape(2, -1)
        bends = ahead + behind
        hessian = np.diag(bends[:size])
        for (a, b), bend in zip(pairs, bends[size:], strict=True):
            hessian[a, b] = hessian[b, a] = (bend - bends[a] - bends[b]) / 2
        gradient = (ahead - behind)[:size] / 2 / steps
        derivatives = found._replace(gradient=gradient, hessian=hessian / steps / steps[:, None])
        return derivatives.moved(centre - base)._replace(value=float(found.gradient[0]))


def maximise_roughly(estimator: OneNumber, rows: Rows, start: Univariate) -> Optimum:
    """For a likelihood with kinks: the simplex method, and the rows' scores for the curvature."""
    origin = estimator.coordinates(start)
    units = _steps(estimator, origin) / _STEP

    def depth(move: Floats) -> float:
        try:
            return -float(_summed(estimator, rows, (origin + move * units)[None]).gradient[0])
        except DataError:  # the parameters do not make a distribution
            return math.inf

    move, passes = np.zeros(len(origin)), 0
    for reach in (0.2, 0.02, 0.002) if len(origin) else ():  # a simplex can stick at a kink
        move, _, spent = nelder_mead(depth, move, reach, xatol=1e-9, fatol=math.inf)
        passes += spent
    point, steps = origin + move * units, np.diag(1e-6 * units)
    grid = _at_each(estimator, np.vstack([point, point + steps, point - steps]))

    def of_block(block: Block) -> Derivatives:
        block, size = bounded(block), len(point)
        logs, weights = row_log_likelihoods(grid, block), block.row_weights
        with np.errstate(invalid="ignore"):
            scores = (logs[1 : 1 + size] - logs[1 + size :]) / (2e-6 * units[:, None])
            hessian = -(scores * weights) @ scores.T
        return Derivatives(block.total_weight, len(block), logs[0] @ weights, 0 * point, hessian)

    derivatives = fold(rows, of_block, _BLOCK)
    if not np.isfinite(derivatives.hessian).all():
        derivatives = derivatives._replace(hessian=np.zeros_like(derivatives.hessian))
    return Optimum(point, derivatives, passes + 1, True)


def _steps(estimator: OneNumber, centre: Floats) -> Floats:
    at = estimator.located(centre)
    typical = Block(np.clip(at.quantile(_TYPICAL), estimator.lowest, estimator.highest)[:, None])
    steps = _STEP / np.sqrt(abs(estimator.row_information(at, typical)))  # off a peak, below 0
    return (centre + steps) - centre  # what the floats can really step by


def _summed(estimator: OneNumber, rows: Blocks, grid: Floats) -> Derivatives:
    """The log-likelihood at each point of `grid`, carried in the place of the gradient."""
    at = _at_each(estimator, grid)

    def of_block(block: Block) -> Derivatives:
        block = bounded(block)
        values = np.einsum("...r,r->...", row_log_likelihoods(at, block), block.row_weights)
        return Derivatives(
            block.total_weight, len(block), 0.0, values + np.zeros(len(grid)), grid[:0]
        )

    return fold(rows, of_block, _BLOCK)


def _at_each(estimator: OneNumber, grid: Floats) -> Univariate:
    columns: dict[str, Any] = {
        name: np.array([[t.to_parameter(u)] for u in coordinates])
        for (name, t), coordinates in zip(estimator.free.items(), grid.T.tolist(), strict=True)
    }
    return estimator.build(**columns)
