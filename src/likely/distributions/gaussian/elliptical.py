"""What the multivariate normal and Student t share: a centre, a spread, and their ellipsoids."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.evidence import Evidence
from likely.distributions.gaussian.covariance import Covariance, covariance_of, from_root
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.measurement import (
    Measured,
    fix,
    mapped,
    measure,
    measure_factors,
)
from likely.distributions.joint import NODE_COUNT, Joint, checked_names, patterns, shaped
from likely.distributions.parameters import FINITE, PROBABILITY, checked, read_only
from likely.errors import DataError

if TYPE_CHECKING:
    from likely.distributions.rows.answers import RowWise
    from likely.distributions.rows.gaussian import GaussianStack

_WORTH_COMPILING = 4096  # cells; below this, NumPy answers sooner than the kernels would load


class Elliptical(Joint):
    """A distribution whose density depends only on the Mahalanobis distance from its centre."""

    _centre: Floats
    _spread: Covariance

    def _set(
        self, centre_name: str, centre: Any, spread_name: str, spread: Any, names: Any
    ) -> None:
        centre = np.array(checked(f"Each entry of the {centre_name}", centre, FINITE), ndmin=1)
        if centre.ndim != 1 or not len(centre):
            raise DataError(f"The {centre_name} must be a vector, not of shape {centre.shape}.")
        self.__dict__.update(
            _centre=read_only(centre),
            _spread=covariance_of(spread, len(centre), spread_name),
            names=checked_names(names, len(centre)),
        )

    @abstractmethod
    def _moved(self, centre: Floats, spread: Covariance, names: Any) -> Self:
        """The distribution of the same kind with another centre and spread."""

    @abstractmethod
    def _log_profile(self, squared_distances: Floats, rank: int) -> Floats:
        """The log density at these distances, where the spread's determinant is 1."""

    @abstractmethod
    def _squared_radius(self, outside: Floats) -> Floats:
        """The squared distance beyond which lies this much probability."""

    @property
    def dimension(self) -> int:
        return len(self._centre)

    @property
    def _singular(self) -> bool:
        return self._spread.singular

    @property
    def mode(self) -> Floats:
        return self._centre

    def mahalanobis(self, x: Any, y: Any = None) -> Any:
        """The distance of `x` from `y`, or from the centre, in standard deviations."""
        cells, shape = self._read(x)
        others, other_shape = (self._centre[None], ()) if y is None else self._read(y)
        if 1 not in (len(cells), len(others)) and shape != other_shape:
            raise DataError(f"x holds {len(cells)} points, but y holds {len(others)}.")
        with np.errstate(all="ignore"):
            cells, others = np.broadcast_arrays(cells, others)
            squared = self._by_pattern(cells, others, Covariance.squared_distances)
        return shaped(np.sqrt(squared), max(shape, other_shape, key=math.prod) or shape)

    def whiten(self, x: Any) -> Floats:
        """`x` in centred, uncorrelated coordinates of unit spread, as many as the rank."""
        cells, shape = self._read(x)
        return self._spread.whiten(cells - self._centre).reshape(*shape, self._spread.rank)

    def principal_axes(self, count: int | None = None) -> tuple[Floats, Floats]:
        """The spread along each axis, or the first `count`, largest first, and the axes in rows."""
        count = self.dimension if count is None else count
        if not (isinstance(count, Integral) and 0 < count <= self.dimension):
            raise DataError(f"count must be a whole number from 1 to {self.dimension}: {count!r}.")
        lengths, axes = self._spread.principal_axes(count)
        return lengths, axes * np.sign(axes[range(count), abs(axes).argmax(axis=1)])[:, None]

    def region(self, level: float = 0.95) -> "Ellipsoid":
        """The smallest region that holds `level` of the probability."""
        outside = np.array(1 - checked("The level", level, PROBABILITY))
        return Ellipsoid(self, math.sqrt(self._squared_radius(outside)) if self._spread.rank else 0)

    def affine(self, matrix: Any, offset: Any = 0, names: Any = None) -> Self:
        """The distribution of `matrix @ x + offset`."""
        matrix = self._linear_map(matrix)
        offset = checked("Each entry of the offset", offset, FINITE)
        if np.shape(offset) not in ((), (len(matrix),)):
            raise DataError(f"The offset must have shape {(len(matrix),)}, not {np.shape(offset)}.")
        spread = from_root(mapped(matrix, self._spread.root))
        return self._moved(matrix @ self._centre + offset, spread, names)

    def _linear_map(self, matrix: Any) -> Floats:
        matrix = np.array(checked("Each entry of the matrix", matrix, FINITE), ndmin=2)
        if matrix.ndim != 2 or matrix.shape[1] != self.dimension:
            raise DataError(
                f"The matrix must have {self.dimension} columns, one for each variable, "
                f"but its shape is {matrix.shape}."
            )
        return matrix

    def _log_density(self, cells: Floats) -> Floats:
        if cells.size >= _WORTH_COMPILING and self._rows.stackable:
            return self._rows.log_density(cells)

        def log_density(spread: Covariance, x: Floats, centre: Floats) -> Floats:
            distances = spread.squared_distances(x, centre)
            return self._log_profile(distances, spread.rank) - spread.log_determinant / 2

        return self._by_pattern(cells, np.broadcast_to(self._centre, cells.shape), log_density)

    @cached_property
    def _rows(self) -> "RowWise":
        from likely.distributions.rows.answers import RowWise

        return RowWise(self)

    @staticmethod
    def _gaussian_stack(components: Sequence["Elliptical"]) -> "GaussianStack | None":
        from likely.distributions.rows.gaussian import gaussian_stack
        from likely.distributions.rows.low_rank import LowRankStack

        if any(component._spread.singular for component in components):
            return None
        means, spreads = [c._centre for c in components], [c._spread for c in components]
        if len(low_rank := [one for one in spreads if isinstance(one, LowRank)]) == len(spreads):
            return LowRankStack.of(means, low_rank)
        return gaussian_stack(means, spreads)

    def _by_pattern(self, x: Floats, y: Floats, answer: Any) -> Floats:
        """`answer(spread, x, y)` on each row's observed cells, or 0 if it has none."""
        answers = np.zeros(len(x))
        for rows, columns in patterns(~(np.isnan(x) | np.isnan(y))):
            if len(columns) == self.dimension:
                answers[rows] = answer(self._spread, x[rows], y[rows])
            elif columns:
                at = np.ix_(rows, columns)
                answers[rows] = answer(self._spread.take(columns), x[at], y[at])
        return answers

    def _marginal(self, positions: Sequence[int]) -> Self:
        centre = self._centre[list(positions)]
        return self._moved(centre, self._spread.take(positions), self._names_at(positions))

    def _measured(self, evidence: Evidence, stretch: float = 1.0) -> Measured:
        """The evidence's effect on the Gaussian with this centre and `stretch` times this root."""
        if isinstance(self._spread, LowRank) and (errors := evidence.error_variances) is not None:
            spread = self._spread.stretched(stretch)
            return measure_factors(self._centre, spread, evidence.numbers, errors)
        plain = evidence.noise is None and stretch == 1
        if plain and (quick := fix(self._centre, self._spread.matrix, evidence.numbers)):
            return quick
        matrix = np.eye(self.dimension)[list(evidence.numbers)]
        noise = np.empty((len(matrix), 0)) if evidence.noise is None else evidence.noise
        values = np.array(list(evidence.numbers.values()))
        return measure(self._centre, stretch * self._spread.root, matrix, values, noise)

    def _nodes(self) -> tuple[Floats, Floats]:
        if not self._spread.rank:
            return self._centre[None], np.ones(1)
        whitened = self._stretched(_normal_nodes(self._spread.rank))
        return self._centre + self._spread.colour(whitened), np.full(NODE_COUNT, 1 / NODE_COUNT)

    def _stretched(self, normal: Floats) -> Floats:
        """Standard normal points, moved along their rays to follow this distribution."""
        return normal

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        outside, masses = tail_strata(n)
        directions = rng.standard_normal((n, self._spread.rank))
        stretch = np.sqrt(self._squared_radius(outside) / (directions**2).sum(axis=1))
        return self._centre + self._spread.colour(directions * stretch[:, None]), masses


@dataclass(frozen=True)
class Ellipsoid:
    """The points within `radius` of a distribution's centre, by Mahalanobis distance."""

    distribution: Elliptical
    radius: float

    @property
    def centre(self) -> Floats:
        return self.distribution.mode

    @property
    def axes(self) -> Floats:
        """The directions of the principal axes, in rows."""
        return self.distribution.principal_axes()[1]

    @property
    def half_lengths(self) -> Floats:
        """How far the region reaches along each axis."""
        return self.radius * self.distribution.principal_axes()[0]

    @property
    def volume(self) -> float:
        half = len(self.centre) / 2
        return float(self.half_lengths.prod() * math.pi**half / math.gamma(half + 1))

    def contains(self, x: Any) -> Any:
        """Whether each point lies in the region."""
        return self.distribution.mahalanobis(x) <= self.radius


@cache
def tail_strata(n: int) -> tuple[Floats, Floats]:
    """`n` tail probabilities, half of them spread in logs down to 1e-14, and the mass of each."""
    edges = np.r_[0, np.geomspace(1e-14, 0.03, n // 2)[:-1], np.linspace(0.03, 1, n - n // 2 + 1)]
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges)


@cache
def _normal_nodes(rank: int) -> Floats:
    """Evenly spread standard normal points, whose moments up to the third are exact."""
    half = scipy.special.ndtri(scipy.stats.qmc.Sobol(rank, rng=0).random(NODE_COUNT // 2) + 2**-31)
    half = np.linalg.solve(np.linalg.cholesky(half.T @ half / len(half)), half.T).T
    return read_only(np.vstack([half, -half]))
