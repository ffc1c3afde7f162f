"""Kernel densities: a normal bell about each of some points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.empirical.bounds import checked_bounds, folded, with_images
from likely.distributions.empirical.histogram import normalised
from likely.distributions.empirical.sums import SortedSums
from likely.distributions.gaussian.covariance import Covariance, covariance_of
from likely.distributions.joint import checked_names
from likely.distributions.numerics.pointwise import log_complement, moment, pointwise, smaller_side
from likely.distributions.parameters import FINITE, POSITIVE, Real, checked, read_only
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable

_MOST_LANDMARKS = 2000


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class KernelDensity(Distribution):
    """The weighted average of a normal about each point.

    Args:
        points: a list of numbers, or for several variables an array (points, variables).
        bandwidth: the normal's standard deviation. For several variables, it is held as the
            normal's covariance matrix, and may be given as that or as standard deviations.
        weights: of the points, with any total.
        bounds: `(low, high)`, or such a pair for each variable. None is an open end.

    >>> KernelDensity([0, 2], 1).variance
    2.0
    """

    points: Any
    bandwidth: Any
    weights: Any = None
    bounds: Any = None
    names: Any = None

    def __new__(cls, points: Any = None, *_: Any, **__: Any) -> "KernelDensity":
        if cls is KernelDensity:
            nested = getattr(points, "ndim", 0) or np.ndim(np.array(points, dtype=object))
            cls = late.JointKernelDensity if nested > 1 else NumberKernelDensity
        return object.__new__(cls)

    def __post_init__(self) -> None:
        points = np.asarray(checked("Each of KernelDensity's points", self.points, FINITE))
        if points.ndim not in (1, 2) or not points.size:
            raise DataError(
                f"The points must be a list, or an array (points, variables), not {points.shape}."
            )
        cells, lone = points.reshape(len(points), -1), points.ndim == 1
        if self.weights is None:
            weights = read_only(np.full(len(points), 1 / len(points)))
        else:
            weights = normalised("KernelDensity's weights", self.weights)
        if weights.shape != (len(cells),):
            raise DataError(f"There are {len(points):,} points, but {weights.size:,} weights.")
        if lone and self.names is not None:
            raise DataError("names are for a joint KernelDensity. Give its points as rows.")
        limits = checked_bounds(self.bounds, cells.shape[1])
        bounded = bool(np.isfinite(limits).any())
        if lone and np.ndim(bandwidth := checked("The bandwidth", self.bandwidth, POSITIVE)):
            raise DataError(f"The bandwidth of one variable is one number, not {self.bandwidth}.")
        self.__dict__.update(
            points=points,
            bandwidth=bandwidth if lone else kernel_of(self.bandwidth, limits).matrix,
            weights=weights,
            bounds=None if not bounded else tuple(limits[0].tolist()) if lone else limits,
            names=checked_names(self.names, cells.shape[1]),
            _limits=limits,
        )
        live = slice(None) if weights.min() > 0 else weights > 0
        self.__dict__.update(_cells=cells[live], _weights=weights[live])
        if bounded and len(outside := np.argwhere(self._outside(self._cells))):
            row, at = outside[0]
            raise DataError(
                f"The point {self._cells[row, at]:.10g} is outside its bounds, {limits[at]}."
            )

    if TYPE_CHECKING:  # the constructor gives one of two subclasses, which have these and more

        def logpdf(self, x: Any) -> Any: ...
        def _draw(self, n: int, rng: np.random.Generator) -> Any: ...
        def entropy(self) -> Any: ...
        def __getattr__(self, name: str) -> Any: ...

    _kind = "KernelDensity"

    def __reduce__(self) -> tuple[Any, ...]:
        return KernelDensity, tuple(self.parameters.values())

    def _outside(self, cells: Floats) -> Any:
        return (cells < self._limits[:, 0]) | (cells > self._limits[:, 1])

    def _picked(self, n: int, rng: np.random.Generator) -> Floats:
        return self._cells[rng.choice(len(self._weights), n, p=self._weights)]


class NumberKernelDensity(KernelDensity, Univariate):
    """A kernel density of one number."""

    _accuracy = 1e-11

    @property
    def support(self) -> tuple[Real, Real]:
        return self.bounds or (-math.inf, math.inf)

    @moment
    def mean(self) -> Real:
        if self.bounds:
            return self.expect(lambda x: x)
        origin = self._cells[0, 0]
        return origin + self._weights @ (self._cells[:, 0] - origin)

    @moment
    def mode(self) -> Real:
        near = np.unique(self._line_points[:: 1 + len(self._line_points) // 2**14].round(1))
        x = self._origin + self.bandwidth * (near[:, None] + np.linspace(-1, 1, 5)).ravel()
        for zoom in range(10):
            x = x.clip(*self.support)
            best = x[self.logpdf(x).argmax()]
            x = best + self.bandwidth / 6**zoom * np.linspace(-0.5, 0.5, 13)
        return best

    @pointwise
    def logpdf(self, x: Real) -> Real:
        logs = self._line.log_density(self._standard(x)).reshape(np.shape(x))
        logs -= math.log(self.bandwidth)
        return np.where(self._outside(x[..., None])[..., 0], -np.inf, logs) if self.bounds else logs

    def _log_tail(self, x: Real, upper: bool) -> Real:
        flat = np.ravel(x)
        logs = self._log_side(flat, upper)
        if len(near_one := np.flatnonzero(logs > -0.1)):  # the other tail holds the digits
            logs[near_one] = smaller_side(logs[near_one], self._log_side(flat[near_one], not upper))
        return logs.reshape(np.shape(x))

    def _log_side(self, x: Floats, upper: bool) -> Floats:
        line, sign = (self._line.reversed, -1) if upper else (self._line, 1)
        end, x = self.support[upper], x.clip(*self.support)
        logs = line.log_below(sign * self._standard(x))
        if math.isfinite(end):
            beyond = line.log_below(sign * self._standard(end))
            logs += log_complement(np.minimum(beyond - logs, 0))
            # The density is level at a bound, where that difference would lose its digits.
            close = abs(x - end) < 1e-3 * self.bandwidth
            logs[close] = self.logpdf(end + (x[close] - end) / 3**0.5) + np.log(abs(x[close] - end))
        return logs

    def _bracket(self, p: Floats) -> tuple[Real, Real]:
        reach = self.bandwidth * (1 + np.sqrt(-2 * np.log(p)))
        low, high = self.support
        return np.maximum(self._cells.min() - reach, low), np.minimum(
            self._cells.max() + reach, high
        )

    def _central_moment(self, order: int, unit: float) -> float:
        if self.bounds:
            return super()._central_moment(order, unit)
        gaps, spread = (self._cells[:, 0] - self.mean) / unit, (self.bandwidth / unit) ** 2
        powers = {2: spread, 3: 0, 4: 3 * spread * (2 * gaps**2 + spread)}[order] + gaps**order
        return float(self._weights @ powers)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return folded(rng.normal(self._picked(n, rng)[:, 0], self.bandwidth), *self.support)

    def _standard(self, x: Real) -> Floats:
        z = np.ravel(x - self._origin)
        z /= self.bandwidth
        return z

    @cached_property
    def _landmarks(self) -> Floats:
        """The points, thinned out, and a ladder of steps into the gaps and the tails."""
        step = 1
        while len(marks := np.unique(np.rint(self._line_points / step))) > _MOST_LANDMARKS:
            step *= 2
        marks *= step
        ends = marks[np.diff(marks, prepend=-np.inf) > 4], marks[np.diff(marks, append=np.inf) > 4]
        ladder = np.array([2, 4, 6, 8, 10, 13, 17, 21])[:, None]
        marks = np.r_[marks, (ends[0] - ladder).ravel(), (ends[1] + ladder).ravel()]
        return np.unique((self._origin + self.bandwidth * marks).clip(*self.support))

    @cached_property
    def _origin(self) -> float:
        return float(np.median(self._cells[:: 1 + len(self._cells) // 64]))

    @property
    def _line_points(self) -> Floats:
        return self._line._points

    @cached_property
    def _line(self) -> SortedSums:
        x, weights = self._cells[:, 0], self._weights
        if self.bounds:
            images, sources = with_images(self._cells, self._limits, np.array([self.bandwidth]))
            x, weights = images[:, 0], weights[sources]
        if (x[1:] < x[:-1]).any():
            order = x.argsort(kind="stable" if self.bounds else None)  # images come in runs
            x, weights = x[order], weights[order]
        return SortedSums(self._standard(x), weights)


def kernel_of(bandwidth: Any, limits: Floats) -> Covariance:
    """The kernel's covariance, from itself or from one standard deviation or one for each."""
    given, width = checked("The bandwidth", bandwidth, FINITE), len(limits)
    if np.ndim(given) < 2:
        given = checked("The bandwidth", given, POSITIVE) ** 2
    kernel = covariance_of(given if np.ndim(given) else [given] * width, width, "bandwidth")
    if kernel.singular:
        raise DataError(
            f"The bandwidth matrix has rank {kernel.rank}, and a density of {width} variables "
            "needs it whole. Leave out a variable that the others determine, or widen it."
        )
    if np.count_nonzero(kernel.matrix[np.isfinite(limits).any(axis=1)], axis=1).max(initial=1) > 1:
        raise DataError(
            "A kernel that is tilted against a bound cannot be reflected in it. In the bandwidth "
            "matrix, give a variable with bounds no covariance with any other."
        )
    return kernel
