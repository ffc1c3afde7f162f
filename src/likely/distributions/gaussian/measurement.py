"""What a linear measurement says about a Gaussian, in square-root form.

With x = mean + root @ z and errors noise @ e, where z and e are standard normal, a measurement
fixes some directions of (z, e) and leaves the rest free. Working with those directions keeps every
covariance positive, and needs no inverse, so singular priors and exact measurements are ordinary.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.gaussian.covariance import EPSILON, Covariance, from_root, strays
from likely.distributions.gaussian.low_rank import LowRank


class Measured(NamedTuple):
    """A Gaussian after a measurement, and how the measurement stood with it beforehand."""

    mean: Floats
    root: Floats
    squared_distance: float  # infinite if the measurement was impossible
    log_determinant: float
    rank: int
    residuals: Floats | None = None  # each variable's own variance, beside that of `root`

    def spread(self, kept: list[int], stretch: float = 1.0) -> Covariance:
        """The covariance of `stretch` times the `kept` variables."""
        if self.residuals is None:
            return from_root(stretch * self.root[kept])
        return LowRank(self.root[kept], self.residuals[kept]).stretched(stretch)

    @property
    def log_density(self) -> float:
        return -(self.squared_distance + self.log_determinant + self.rank * math.log(math.tau)) / 2


def measure(mean: Floats, root: Floats, matrix: Floats, values: Floats, noise: Floats) -> Measured:
    """Update on seeing `values` for `matrix @ x`, with errors of covariance `noise @ noise.T`."""
    reach = np.concatenate([mapped(matrix, root), noise], axis=1)
    scales = np.hypot.reduce(reach, axis=1, initial=0.0)
    units = np.where(scales > 0, scales, 1.0)
    left, strengths, right = np.linalg.svd(reach / units[:, None])
    rank = int(np.count_nonzero(strengths > 1e3 * EPSILON * len(values)))
    left, strengths = left[:, :rank], strengths[:rank]
    surprise = values - matrix @ mean
    whitened = left.T @ (surprise / units) / strengths
    distance = (length := math.hypot(*whitened)) * length
    if rank == len(values):
        log_determinant = 2 * (np.log(strengths).sum() + np.log(units).sum())
    else:
        spanned = units[:, None] * left * strengths
        log_determinant = 2 * np.log(np.linalg.svd(spanned, compute_uv=False)).sum()
        size = abs(values) + abs(matrix) @ abs(mean)
        if strays(surprise - spanned @ whitened, scales * math.sqrt(1 + distance), size):
            distance = math.inf
    # The first column is the mean of (z, e), and the others are a root of their covariance.
    after = np.concatenate([(whitened @ right[:rank])[:, None], right[rank:].T], axis=1)
    x, errors = root @ after[: root.shape[1]], noise @ after[root.shape[1] :]
    x[:, 0] += mean
    if (sharp := np.hypot.reduce(noise, axis=1, initial=0.0) < 1e-3 * scales).any():
        _without_dust(x[:, 1:], root)
        # A variable that was measured alone, and sharply, keeps more digits as value less error.
        errors[:, 0] -= values
        for row in np.flatnonzero(sharp & (np.count_nonzero(matrix, axis=1) == 1)):
            x[matrix[row] != 0] = 0.0 - errors[row] / matrix[row].sum()
    return Measured(x[:, 0], x[:, 1:], distance, float(log_determinant), rank)


def fix(mean: Floats, covariance: Floats, values: dict[int, float]) -> Measured | None:
    """`measure`, for exact values of some variables. None unless well away from singular.

    With those variables first, the Cholesky factor's last block is a root for the others.
    """
    count = len(values)
    order = [*values, *(at for at in range(len(mean)) if at not in values)]
    arranged = covariance.take(order, 0).take(order, 1)
    lower, failed = scipy.linalg.lapack.dpotrf(arranged, lower=True)
    pivots = lower.diagonal()
    if failed or not count or np.count_nonzero(pivots * pivots <= 1e-6 * arranged.diagonal()):
        return None
    surprise = np.subtract(list(values.values()), mean.take(order[:count]))
    whitened = scipy.linalg.blas.dtrsv(lower[:count, :count], surprise, lower=True)
    after = np.zeros((len(mean), 1 + len(mean) - count))
    after[order, 0], after[order, 1:] = lower[:, :count] @ whitened, lower[:, count:]
    distance = (length := math.hypot(*whitened.tolist())) * length
    log_determinant = 2 * sum(map(math.log, pivots[:count].tolist()))
    return Measured(mean + after[:, 0], after[:, 1:], distance, log_determinant, count)


def measure_factors(
    mean: Floats, spread: LowRank, values: dict[int, float], errors: Floats
) -> Measured:
    """`measure`, for some variables of a factor model, whose errors have these variances."""
    at, seen = list(values), np.array(list(values.values()))
    blurred = LowRank(spread.loadings[at], spread.residuals[at] + errors)
    distance = float(blurred.squared_distances(seen[None], mean[at][None])[0])
    factors, root = blurred.factors_given(seen - mean[at])
    mean, root = mean + spread.loadings @ factors, spread.loadings @ root
    # Given the factors, each measured variable's own residual takes a share of what is left.
    left, residuals = errors / np.maximum(blurred.residuals, 1e-300), spread.residuals.copy()
    mean[at] = seen + left * (mean[at] - seen)
    root[at] *= left[:, None]
    residuals[at] *= left
    return Measured(mean, root, distance, blurred.log_determinant, blurred.rank, residuals)


def mapped(matrix: Floats, root: Floats) -> Floats:
    """A root of the covariance of `matrix @ x`."""
    return _without_dust(matrix @ root, abs(matrix) @ abs(root))


def _without_dust(root: Floats, terms: Floats) -> Floats:
    """Zero the rows that are only what rounding left when `terms` cancelled."""
    dust = abs(root).max(axis=1, initial=0) < 16 * EPSILON * abs(terms).max(axis=1, initial=0)
    root[dust] = 0
    return root
