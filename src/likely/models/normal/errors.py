"""The standard errors of a fitted multivariate normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.uncertainty import Curvature, Intervals, normal_reach
from likely.distributions.base import Distribution
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.errors import DataError

MOST_PATTERNS = 2048
_MOST_COLUMNS = 64  # the covariance of the covariances has the fourth power of this many entries


@dataclass(frozen=True)
class NormalErrors(Curvature):
    """From the expected information of the patterns of observed cells.

    Attributes:
        gaps: as in `Scatter`. The key "" marks that there were too many patterns to keep.
        independent: for a diagonal covariance, the weight behind each mean and each variance.
        shared: whether one variance serves all the columns.
        sums: for noisy rows, in place of `weight` and `gaps`. See `noisy.information`.
    """

    at: MultivariateNormal
    weight: float
    gaps: dict[str, float]
    independent: tuple[Floats, Floats] | None = None
    shared: bool = False
    sums: Floats | None = None

    def standard_errors(self) -> dict[str, Any]:
        stds = np.sqrt(self.at._spread.variances)
        if self.independent:
            mean, spread = self.independent[0] ** -0.5, np.diag(np.sqrt(2 / self.independent[1]))
        elif self.gaps or self.sums is not None:
            errors = np.hypot.reduce(self._standard_directions, axis=0)
            mean, spread = errors[: len(stds)], errors[len(stds) :].reshape(len(stds), -1)
        else:
            mean, spread = self.weight**-0.5, np.sqrt((1 + self._correlations**2) / self.weight)
        return {"mean": mean * stds, "covariance": spread * np.outer(stds, stds)}

    def intervals(self, level: float) -> Intervals:
        errors, reach = self.standard_errors(), normal_reach(level)
        mean, covariance = self.at.mean, self.at.covariance
        ends = []
        for sign in (-reach, reach):
            end = covariance + sign * errors["covariance"]
            relative = errors["covariance"].diagonal() / covariance.diagonal()
            np.fill_diagonal(end, covariance.diagonal() * np.exp(np.minimum(sign * relative, 200)))
            ends.append((mean + sign * errors["mean"], end))
        return {"mean": (ends[0][0], ends[1][0]), "covariance": (ends[0][1], ends[1][1])}

    def covariance(self) -> Floats:
        directions = self.directions()
        return directions.T @ directions

    def directions(self) -> Floats:
        stds = np.sqrt(self.at._spread.variances)
        return self._standard_directions * np.r_[stds, np.outer(stds, stds).ravel()]

    def moved(self, move: Floats) -> Distribution:
        """The covariance moves through a matrix exponential, which keeps it positive."""
        width, spread = self.at.dimension, self.at._spread
        change = spread.whiten(spread.whiten(move[width:].reshape(width, width)).T)
        values, vectors = np.linalg.eigh(change)
        root = spread.root @ (vectors * np.exp(values / 2))
        return MultivariateNormal(self.at.mean + move[:width], root @ root.T, self.at.names)

    @cached_property
    def _correlations(self) -> Floats:
        stds = np.sqrt(self.at._spread.variances)
        return self.at.covariance / stds / stds[:, None]

    @cached_property
    def _standard_directions(self) -> Floats:
        """`directions`, with every column in units of its own standard deviation."""
        width = self.at.dimension
        if width > _MOST_COLUMNS or "" in self.gaps:
            raise DataError(
                f"This needs at most {_MOST_COLUMNS} columns and {MOST_PATTERNS:,} patterns of "
                "empty cells. Fit the columns of interest alone."
            )
        a, b = (np.arange(width),) * 2 if self.independent else np.triu_indices(width)
        of_means, of_spreads = (np.linalg.cholesky(part) for part in self._information(a, b))
        moves = np.linalg.inv(of_spreads)
        if self.shared:
            moves = moves.sum(axis=0, keepdims=True)
        directions = np.zeros((width + len(moves), width + width * width))
        directions[:width, :width] = np.linalg.inv(of_means)
        directions[width:, width + a * width + b] = directions[width:, width + b * width + a] = (
            moves
        )
        return directions

    def _information(self, a: Any, b: Any) -> tuple[Floats, Floats]:
        """Of the means, and of the covariances between columns `a` and `b`."""
        if self.independent:
            return np.diag(self.independent[0]), np.diag(self.independent[1] / 2)
        width = self.at.dimension
        if self.sums is None:
            of_means, of_spreads = self._of_patterns(a, b)
        else:
            of_means, products = self.sums[-1].reshape(width, width), self.sums[:-1]
            a_rows, b_rows = a[:, None] * width, b[:, None] * width
            of_spreads = products[a_rows + a, b_rows + b] + products[a_rows + b, b_rows + a]
        if not of_spreads.diagonal().min() > 1e-9 * self.weight:
            raise DataError(
                "Some two columns are never seen together, so their covariance is unknown."
            )
        halved = np.where(a == b, 0.5, 1)
        return of_means, of_spreads * np.outer(halved, halved)

    def _of_patterns(self, a: Any, b: Any) -> tuple[Floats, Floats]:
        width = self.at.dimension
        of_means, of_spreads = np.zeros((width, width)), np.zeros((len(a), len(a)))
        complete = {"1" * width: self.weight - sum(self.gaps.values())}
        for pattern, weight in (self.gaps | complete).items():
            seen = np.ix_(*[[flag == "1" for flag in pattern]] * 2)
            p = np.zeros((width, width))
            p[seen] = np.linalg.inv(self._correlations[seen])
            of_means += weight * p
            of_spreads += weight * (p[a][:, a] * p[b][:, b] + p[a][:, b] * p[b][:, a])
        return of_means, of_spreads
