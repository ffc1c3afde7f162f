"""What every distribution of one number can do."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import cached_property
from numbers import Number
from typing import Any, Self

import numpy as np

from likely.arrays import Floats
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.formulas import GUARDS, guarded
from likely.distributions.numerics import quadrature, quantiles
from likely.distributions.numerics.accumulation import Accumulated
from likely.distributions.numerics.pointwise import (
    log_complement,
    moment,
    plain,
    points,
    pointwise,
    smaller_side,
    summary,
)
from likely.distributions.parameters import PROBABILITY, Real, checked
from likely.errors import DataError

# The tails of a normal at these many standard deviations, from 0.16 down to 3e-98.
_LANDMARK_TAILS = np.array([math.erfc(z / 2**0.5) / 2 for z in (*range(1, 9), 10, 13, 17, 21)])


class Univariate(Distribution):
    """A distribution of one number.

    A subclass is a frozen dataclass of its parameters, with `support` and `logpdf`. One of whole
    numbers also sets `discrete`. The rest follows by quadrature and search, and is quicker for any
    of `cdf`, `sf`, `logcdf`, `logsf`, `quantile`, `isf` and the moments that it defines too.
    Formulas take NumPy floats, need hold only within the support, and must broadcast over
    parameters that are arrays.

    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class HalfNormal(Univariate):
    ...     scale: float
    ...     support = (0, np.inf)
    ...
    ...     def logpdf(self, x):
    ...         return np.log(np.sqrt(2 / np.pi) / self.scale) - (x / self.scale) ** 2 / 2
    >>> round(HalfNormal(10).quantile(0.95), 4)
    19.5996
    """

    _shape: tuple[int, ...] = ()  # of the parameters, broadcast together
    _accuracy = 1e-15  # of the log tails, beyond which a search for a quantile gains nothing
    _piles: tuple[float, ...] = ()  # values at which `pdf` is a probability, beside a density
    __array_ufunc__ = None  # so that NumPy leaves `array * distribution` to the methods here

    def __init_subclass__(cls) -> None:
        """Fit out a subclass that is written with public names alone."""
        if cls._log_tail is not Univariate._log_tail or cls.logpdf is Univariate.logpdf:
            return
        cls._shape = property(lambda self: np.broadcast(0, *_numbers_in(self)).shape)  # type: ignore[assignment]
        for name in GUARDS.keys() & vars(cls).keys():
            setattr(cls, name, guarded(name, vars(cls)[name]))
        for name in inspect.get_annotations(cls).keys() & (vars(Univariate).keys() - vars(cls)):
            setattr(cls, name, field())  # or a parameter called `mean` has the moment as a default

    @property
    def discrete(self) -> bool:
        """Whether `pdf` is a mass, and not a density."""
        return False

    @property
    @abstractmethod
    def support(self) -> tuple[Real, Real]:
        """The least and the greatest possible value."""

    @moment
    def mean(self) -> Real:
        """The expected value."""
        return self.expect(lambda x: x)

    @moment
    def variance(self) -> Real:
        """The expected squared distance from the mean."""
        return self._each(lambda one: one._central_moment(2, 1.0))

    @moment
    def std(self) -> Real:
        """The standard deviation."""
        return np.sqrt(self.variance)

    @moment
    def skewness(self) -> Real:
        """The third standardised moment."""
        return self._each(lambda one: one._central_moment(3, one.std))

    @moment
    def kurtosis(self) -> Real:
        """The fourth standardised moment less 3, so that a normal's is 0."""
        return self._each(lambda one: one._central_moment(4, one.std) - 3)

    @moment
    def median(self) -> Real:
        """The quantile at one half."""
        return self.quantile(0.5)

    @moment
    def mode(self) -> Real:
        """Where the density or the mass is greatest."""
        return self._each(quantiles.highest_point)

    @summary
    def entropy(self) -> Real:
        """Minus the expected log density, in nats."""
        return self._each(lambda one: 0.0 - one.expect(one.logpdf))

    def expect(self, function: Callable[[Any], Any]) -> Real:
        """The expected value of `function` of a draw, to about eight digits."""
        with np.errstate(all="ignore"):
            return self._each(lambda one: quadrature.expectation(one, function))

    def pdf(self, x: Any) -> Real:
        """The density at `x`, or the mass for a discrete distribution."""
        return plain(super().pdf(x))

    @pointwise
    def cdf(self, x: Real) -> Real:
        """P(X ≤ x)."""
        return self._tail(x, upper=False)

    @pointwise
    def sf(self, x: Real) -> Real:
        """P(X > x), accurate where `1 - cdf(x)` would round to 0."""
        return self._tail(x, upper=True)

    @pointwise
    def logcdf(self, x: Real) -> Real:
        """log P(X ≤ x), accurate where the probability itself would underflow."""
        return self._log_tail(x, upper=False)

    @pointwise
    def logsf(self, x: Real) -> Real:
        """log P(X > x), accurate where the probability itself would underflow."""
        return self._log_tail(x, upper=True)

    @pointwise
    def hazard(self, x: Real) -> Real:
        """The rate of failing at `x` after lasting until then: the density over P(X ≥ x)."""
        log_density = self.logpdf(x)
        rate = np.exp(log_density - self._log_at_least(x))
        return np.where(log_density == -np.inf, 0, rate)

    def quantile(self, p: Any) -> Real:
        """The least x with `cdf(x) >= p`."""
        return self._quantile(points(p), upper=False)

    def isf(self, p: Any) -> Real:
        """The least x with `sf(x) <= p`: `quantile(1 - p)`, but accurate for tiny `p`."""
        return self._quantile(points(p), upper=True)

    def interval(self, level: Any = 0.95) -> tuple[Real, Real]:
        """The interval that holds `level` of the probability, with equal tails outside it."""
        tail = (1 - checked("The level", level, PROBABILITY)) / 2
        return self.quantile(tail), self.isf(tail)

    def chebyshev_interval(self, level: Any = 0.95) -> tuple[Real, Real]:
        """An interval that holds at least `level` of any distribution with this mean and std."""
        with np.errstate(all="ignore"):
            reach = self.std / np.sqrt(1 - checked("The level", level, PROBABILITY))
            reach = np.where(self.std == 0, 0, reach)
            centre = np.where(np.isinf(reach), 0, self.mean)
        return plain(centre - reach), plain(centre + reach)

    marginal = Distribution._lone_marginal

    def truncate(self, low: float | None = None, high: float | None = None) -> "Univariate":
        """This distribution, given that low ≤ X ≤ high. None leaves that end open."""

        ends = -np.inf if low is None else low, np.inf if high is None else high
        return late.Truncated(self, *ends)

    def to_scipy(self) -> Any:
        """The same distribution, as a frozen one of `scipy.stats`."""
        import scipy.stats

        return self._twin(scipy.stats)

    def __add__(self, other: Any) -> "Univariate":
        return late.add(self, other)

    def __sub__(self, other: Any) -> "Univariate":
        return late.subtract(self, other)

    def __rsub__(self, other: Any) -> "Univariate":
        return late.subtract(other, self)

    def __mul__(self, other: Any) -> "Univariate":
        return late.multiply(self, other)

    def __truediv__(self, other: Any) -> "Univariate":
        return late.divide(self, other)

    def __rtruediv__(self, other: Any) -> "Univariate":
        return late.divide(other, self)

    def __neg__(self) -> "Univariate":
        return self * -1.0

    __radd__, __rmul__ = __add__, __mul__

    # What the package's own subclasses override. Each takes NumPy floats, and runs with NumPy's
    # warnings off.

    def _log_tail(self, x: Real, upper: bool) -> Real:
        """log P(X > x) if `upper`, else log P(X ≤ x)."""
        if (logs := self._defined_log_tail(x, upper)) is not None:
            return logs
        if (other := self._defined_log_tail(x, not upper)) is None:
            return self._accumulated_log_tail(x, upper)
        if np.any(lost := other > -1e-5):  # 1 - p keeps too few digits
            return np.where(lost, self._accumulated_log_tail(x, upper), log_complement(other))
        return log_complement(other)

    def _tail(self, x: Real, upper: bool) -> Real:
        return np.exp(self._log_tail(x, upper))

    def _log_at(self, x: Real) -> Real:
        """log P(X = x)."""
        return self.logpdf(x) if self.discrete else -np.inf

    def _invert(self, p: Real, upper: bool) -> Real:
        """The inverse of `_tail` by formula, with NaN wherever it must be searched for."""
        unknown = np.full(np.broadcast_shapes(np.shape(p), self._shape), np.nan)
        same, other = ("isf", "quantile") if upper else ("quantile", "isf")
        if self._defines(same):
            return getattr(self, same)(p) + np.zeros_like(unknown)
        if self._defines(other) and not self.discrete:
            return np.where(p > 1e-5, getattr(self, other)(1 - p), unknown)
        return unknown

    def _bracket(self, p: Floats) -> tuple[Real, Real]:
        """Two points with at most `p` of the probability beyond each."""
        return self.support

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.quantile(rng.uniform(2**-54, 1, (n, *self._shape)))

    def _twin(self, stats: Any) -> Any:
        raise DataError(
            f"scipy.stats has no twin of this {type(self).__name__}. Its own pdf, cdf, quantile "
            "and sample can be passed wherever a function is wanted."
        )

    @property
    def _jumps(self) -> Floats:
        """Where the density may be discontinuous."""
        return np.array(self.support, float)

    @cached_property
    def _landmarks(self) -> Floats:
        """Sorted points that span all the probability that matters, closest where it is dense."""
        marks = np.r_[self.quantile(np.r_[_LANDMARK_TAILS, 0.5]), self.isf(_LANDMARK_TAILS)]
        return np.unique(marks) if self.discrete else quadrature.enclosing(marks)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """The values and masses that a sum over a discrete distribution runs over."""
        return quadrature.whole_terms(self)

    # Shared steps.

    def _defines(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Univariate, method)

    def _defined_log_tail(self, x: Real, upper: bool) -> Real | None:
        name = "sf" if upper else "cdf"
        if self._defines(f"log{name}"):
            return getattr(self, f"log{name}")(x)
        return np.log(getattr(self, name)(x)) if self._defines(name) else None

    def _accumulated_log_tail(self, x: Real, upper: bool) -> Real:
        def from_table(one: Self, x: Floats) -> Floats:
            if (key := tuple(map(float, _numbers_in(one)))) not in self._tables:
                self._tables[key] = Accumulated(one.logpdf, *one.support, one.discrete, repr(one))
            return self._tables[key].log_tail(x, upper)

        return self._by_parameters(from_table, x)

    @cached_property
    def _tables(self) -> dict[tuple[float, ...], Accumulated]:
        return {}

    def _quantile(self, p: Real, upper: bool) -> Real:
        if at_edge := np.count_nonzero(~((p > 0) & (p < 1))):
            checked("A probability", np.where(np.isnan(p), 0, p), PROBABILITY)
        with np.errstate(all="ignore"):
            x = self._invert(p, upper)
            if at_edge:
                first, last = self.support[:: -1 if upper else 1]
                x = np.select([p == 0, p == 1, np.isnan(p)], [first, last, np.nan], x)
            if np.count_nonzero(unknown := np.isnan(x)):
                x, unknown = np.array(x), unknown & ~np.isnan(p)
                wanted = np.broadcast_to(p, x.shape)[unknown]
                x[unknown] = quantiles.searched(self._take(unknown, x.shape), wanted, upper)
        return plain(x)

    def _log_at_least(self, x: Real) -> Real:
        """log P(X ≥ x)."""
        return np.minimum(np.logaddexp(self._log_tail(x, upper=True), self._log_at(x)), 0)

    def _log_before(self, x: Real, upper: bool) -> Real:
        """`_log_tail` just before x: log P(X ≥ x) if `upper`, else log P(X < x)."""
        mass = self._log_at(x)
        if np.all(mass == -np.inf):
            return self._log_tail(x, upper)
        below, from_x = self._log_tail(x, upper=False), self._log_at_least(x)
        below = np.where(mass >= below - 1e-14, -np.inf, below + log_complement(mass - below))
        return smaller_side(from_x, below) if upper else smaller_side(below, from_x)

    def _log_between(self, low: Real, high: Real) -> Real:
        """log P(low < X ≤ high), from whichever tail keeps more digits."""
        ends = np.stack(np.broadcast_arrays(low, high))
        below, above = self._log_tail(ends, upper=False), self._log_tail(ends, upper=True)
        whole, excess = np.where(below[1] < above[0], below[::-1], above)
        return np.where(excess >= whole, -np.inf, whole + log_complement(excess - whole))

    def _central_moment(self, order: int, unit: float) -> float:
        if math.isinf(self.mean) or math.isinf(unit):
            return math.inf
        return self.expect(lambda x: ((x - self.mean) / unit) ** order)

    def _take(self, index: Any, shape: tuple[int, ...] | None = None) -> Self:
        """The distribution of the chosen elements, with array parameters spread to `shape`."""
        if not self._shape:
            return self
        shape = shape or self._shape
        chosen = {}
        for name, value in self.parameters.items():
            if isinstance(value, Univariate):
                chosen[name] = value._take(index, shape)
            elif isinstance(value, np.ndarray):
                spread = value if value.shape == shape else np.broadcast_to(value, shape)
                chosen[name] = spread[index]
        taken = replace(self, **chosen)
        if not self._defines("_log_tail"):  # a search takes elements at every step
            taken.__dict__["_tables"] = self._tables
        return taken

    def _by_parameters(self, compute: Callable[[Self, Floats], Floats], x: Real) -> Floats:
        """`compute(one distribution, its points)`, once for each different set of parameters."""
        if not self._shape:
            return compute(self, np.ravel(x)).reshape(np.shape(x))
        x, *spread = np.broadcast_arrays(x, *_numbers_in(self))
        every = np.reshape(spread, (len(spread), x.size))
        order, answers = np.lexsort(every), np.empty(x.shape)
        for alike in np.split(order, np.flatnonzero(np.diff(every[:, order]).any(axis=0)) + 1):
            if len(alike):
                one = self._take(np.unravel_index(alike[0], x.shape), x.shape)
                answers.flat[alike] = compute(one, x.flat[alike])
        return answers

    def _each(self, compute: Callable[[Self], float]) -> Real:
        """A number from the distribution of each element of array parameters."""
        if not self._shape:
            return compute(self)
        return np.reshape([compute(self._take(at)) for at in np.ndindex(self._shape)], self._shape)


def _numbers_in(distribution: Univariate) -> Iterator[Real]:
    """Each parameter that is a number or an array, at any depth."""
    for value in distribution.parameters.values():
        if isinstance(value, Univariate):
            yield from _numbers_in(value)
        elif isinstance(value, Number | np.ndarray):
            yield value


def check_operand(name: str, value: object, arrays: bool = False) -> None:
    """Refuse what cannot be built upon: anything but a one-number distribution."""
    if not isinstance(value, Univariate):
        raise DataError(f"{name} must be a distribution of one number, not {value!r}.")
    if value._shape and not arrays:
        raise DataError(f"{name} must have one number for each parameter, not arrays: {value}.")
