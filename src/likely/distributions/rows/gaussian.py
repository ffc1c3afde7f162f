"""Stacks of Gaussians, over the compiled kernels."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Floats, Integers, or_else
from likely.distributions.gaussian.covariance import Covariance, Diagonal
from likely.distributions.rows.conditionals import Normals
from likely.distributions.rows.stack import Stack, certain
from likely.kernels.crowded_fill import crowded_fill
from likely.kernels.diagonal import diagonal_terms
from likely.kernels.factors import factorise
from likely.kernels.gaussian_conditionals import gaussian_column, gaussian_fill
from likely.kernels.gaussian_density import gaussian_terms
from likely.kernels.patterns import EXACT_KEYS, observed_cells
from likely.kernels.tails import MOST_DEGREES, chi_square_tails
from likely.kernels.tiles import STEP, room_for, scratch

_CROWD = 8  # components, from which they fill the lanes better than rows do


class GaussianStack(Stack):
    """Gaussians with means (components, columns)."""

    means: Floats

    @abstractmethod
    def terms(self, cells: Floats, per_peak: float, per_distance: float, out: Floats) -> None:
        """Set `out` to per_peak * log peak + per_distance * squared distance, of observed cells."""

    @abstractmethod
    def conditionals(self, cells: Floats, column: int) -> Normals:
        """These may be in this thread's scratch space, and so last only until its next call."""

    def log_densities(self, cells: Floats, out: Floats) -> None:
        self.terms(cells, 1.0, -0.5, out)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        self.terms(cells, 1.0, 0.0, out)

    def squared_distances(self, cells: Floats) -> Floats:
        """(components, rows)."""
        return self.padded_distances(cells)[:, : len(cells)]

    def padded_distances(self, cells: Floats) -> Floats:
        out = np.empty((len(self.means), room_for(len(cells))))
        out[:, len(cells) :] = 0
        self.terms(cells, 0.0, 1.0, out)
        return out

    @property
    @abstractmethod
    def matrices(self) -> Floats:
        """The covariances, as (components, columns, columns)."""

    def deviations(self, components: Integers, rng: np.random.Generator) -> Floats:
        """A draw about zero from each of these components."""
        draws, matrices = rng.standard_normal((len(components), self.means.shape[1])), self.matrices
        for k in np.unique(components):
            draws[components == k] = draws[components == k] @ np.linalg.cholesky(matrices[k]).T
        return draws

    def tail_probability(self, cells: Floats) -> Floats:
        return _chi_square(self.padded_distances(cells)[0], observed_cells(cells), cells.shape)

    def tail_at(self, cells: Floats, log_density: Floats) -> Floats:
        """In a whole row, the density tells the distance: well enough, with a few columns."""
        observed = observed_cells(cells)
        if cells.shape[1] < 3 or observed[: len(cells)].min(initial=np.inf) < cells.shape[1]:
            return _chi_square(self.padded_distances(cells)[0], observed, cells.shape)
        squares = np.zeros(len(observed))
        np.subtract(self.whole_peaks[0], log_density, out=squares[: len(cells)])
        return _chi_square(squares + abs(squares), observed, cells.shape)

    @cached_property
    def whole_peaks(self) -> Floats:
        """(components, 1): the log density at each mean."""
        out = np.empty((len(self.means), room_for(1)))
        self.typical_log_densities(self.means[:1], out)
        return out[:, :1]


def _chi_square(squares: Floats, observed: Floats, shape: tuple[int, ...]) -> Floats:
    rows, width = shape
    if width > MOST_DEGREES:
        return np.fmax(scipy.special.chdtrc(np.maximum(observed, 1), squares)[:rows], 0)
    chi_square_tails(squares, observed, width, squares)
    return squares[:rows]


class CorrelatedStack(GaussianStack):
    """Gaussians whose observed cells tell of the empty ones."""

    groups_patterns = True

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        # Matheron's rule: draw a whole row, then move it by what the observed cells say.
        deviations = self.deviations(components, rng)
        responsibilities = certain(components, len(self.means))
        return or_else(cells, self.fill(cells - deviations, responsibilities) + deviations)


class FullStack(CorrelatedStack):
    """Gaussians with any covariances, each flattened to a row.

    `log_peaks` is NaN for those that are not positive definite.
    """

    def __init__(self, means: Floats, covariances: Floats) -> None:
        count, width = means.shape
        self.means, self.covariances = means, covariances
        self.whiteners, self.precisions = np.empty((2, count, width, width))
        self.log_peaks = np.empty(count)
        factorise(covariances, self.whiteners, self.precisions, self.log_peaks)

    def terms(self, cells: Floats, per_peak: float, per_distance: float, out: Floats) -> None:
        factors = self.whiteners, self.precisions, self.log_peaks
        gaussian_terms(cells, self.means, *factors, per_peak, per_distance, out)

    def conditionals(self, cells: Floats, column: int) -> Normals:
        means, stds = (scratch(len(self.means), len(cells), name) for name in ("means", "stds"))
        gaussian_column(cells, self.means, self.precisions, column, means, stds)
        return Normals(means, stds)

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        filled = np.empty_like(cells)
        gaussian_fill(cells, responsibilities, self.means, self.precisions, filled)
        return filled

    def fill_at_once(self, cells: Floats, weights: Floats) -> Floats | None:
        if len(weights) < _CROWD or cells.shape[1] > EXACT_KEYS:
            return None
        means, covariances = self._abreast
        log_weights, filled = np.full(means.shape[1], -np.inf), np.empty_like(cells)
        np.log(weights, out=log_weights[: len(weights)], where=weights > 0)
        crowded_fill(cells, log_weights, means, covariances, filled)
        return filled if np.isfinite(filled).all() else None  # else a row is absurdly far out

    @cached_property
    def _abreast(self) -> list[Floats]:
        """The means and covariances, with the components along a padded last axis."""
        places = np.arange(-(-len(self.means) // STEP) * STEP)
        return [own.T.take(places, 1, mode="clip") for own in (self.means, self.covariances)]

    @property
    def matrices(self) -> Floats:
        return np.ascontiguousarray(self.covariances).reshape(self.precisions.shape)


class DiagonalStack(GaussianStack):
    """Gaussians whose columns are independent."""

    def __init__(self, means: Floats, variances: Floats) -> None:
        self.means, self.variances = means, variances

    @property
    def matrices(self) -> Floats:
        return np.ascontiguousarray(self.variances[:, :, None] * np.eye(self.means.shape[1]))

    def terms(self, cells: Floats, per_peak: float, per_distance: float, out: Floats) -> None:
        diagonal_terms(cells, self.means, self.variances, per_peak, per_distance, out)

    def conditionals(self, cells: Floats, column: int) -> Normals:
        room = room_for(len(cells))
        means, variances = self.means[:, [column]], self.variances[:, [column]]
        return Normals(means.repeat(room, axis=1), np.sqrt(variances).repeat(room, axis=1))

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        return or_else(cells, responsibilities.T @ self.means)


def gaussian_stack(means: Sequence[Floats], spreads: Sequence[Covariance]) -> GaussianStack | None:
    """The stack of these Gaussians, unless one is singular."""
    if all(isinstance(spread, Diagonal) for spread in spreads):
        variances = np.array([spread.variances for spread in spreads])
        return DiagonalStack(np.array(means), variances) if variances.all() else None
    stack = FullStack(np.array(means), np.array([spread.matrix.ravel() for spread in spreads]))
    return stack if math.isfinite(stack.log_peaks.sum()) else None
