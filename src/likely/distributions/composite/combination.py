"""The sum or product of two independent random numbers, by quadrature."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import moment, pointwise, recomputed
from likely.distributions.numerics.quadrature import enclosing, integrals
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError, unknown

_OPERATIONS = {"+": np.add, "*": np.multiply}
_INVERSES = {"+": np.subtract, "*": np.divide}
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Combination(Univariate):
    """`left + right` or `left * right`, for independent numbers that are not both discrete.

    The operators make one where there is no closed form. Probabilities are right to about 1e-8.

    >>> from likely.distributions.scalar.beta import Beta
    >>> round((Beta(5021, 94981) - Beta(4900, 95102)).sf(0), 4)
    0.8936
    """

    left: Univariate
    operation: str
    right: Univariate

    _accuracy = 1e-10

    def __post_init__(self) -> None:
        check_operand("Combination's left", self.left)
        check_operand("Combination's right", self.right)
        if not isinstance(self.operation, str) or self.operation not in _OPERATIONS:
            raise unknown("operation", self.operation, _OPERATIONS)
        if self.left.discrete and self.right.discrete:
            raise DataError("Combination's left and right cannot both be discrete. Use + or *.")

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = self._span(self.left.support, self.right.support)
        return float(low), float(high)

    @moment
    def mean(self) -> Real:
        mean = self._combine(self.left.mean, self.right.mean)
        return np.inf if np.isnan(mean) else mean

    variance = moment(lambda self: self._central_moment(2, 1.0))

    def _central_moment(self, order: int, unit: float) -> float:
        """Expand the power of the deviation: dx + dy, or mean_y dx + mean_x dy + dx dy."""
        x, y = self.left, self.right
        mx, my = _standard_moments(x, order), _standard_moments(y, order)
        if not np.isfinite([x.std, y.std, unit, *mx, *my]).all():
            return math.inf
        scales = [x.std, y.std, 0]
        if self.operation == "*":
            scales = [x.std * y.mean, y.std * x.mean, x.std * y.std]
        a, b, c = np.divide(scales, unit)
        return sum(
            math.comb(order, i)
            * math.comb(order - i, j)
            * a**i
            * b**j
            * c ** (order - i - j)
            * mx[order - j]
            * my[order - i]
            for i in range(order + 1)
            for j in range(order + 1 - i)
        )

    @pointwise
    def logpdf(self, x: Real) -> Real:
        outer, inner = self._ordered
        if outer.discrete:
            density = self._averaged(lambda z, u: self._given(inner, z, u), x, outer, inner)
        else:
            density = self._part(x, outer, inner) + self._part(x, inner, outer)
        return np.where(np.isinf(x), -np.inf, np.log(density))

    def _part(self, x: Real, outer: Univariate, inner: Univariate) -> Real:
        """The part of the density that is best averaged over `outer`.

        Averaging over either operand alone would meet the other's spikes and infinite edges. With
        the balance weights, both averages are of one bounded function, and they add up.
        """

        def balanced(z: Floats, u: Floats) -> Floats:
            partner = _INVERSES[self.operation](z, u)
            density = outer.pdf(u) / (np.abs(partner) if self.operation == "*" else 1)
            term = 1 / (1 / self._given(inner, z, u) + 1 / density)
            return np.where(np.isfinite(term), term, 0)

        return self._averaged(balanced, x, outer, inner)

    def _given(self, inner: Univariate, z: Floats, u: Floats) -> Floats:
        """The density at `z`, given that the other operand is `u`."""
        density = inner.pdf(_INVERSES[self.operation](z, u))
        return density if self.operation == "+" else np.where(u == 0, 0, density / np.abs(u))

    def _tail(self, x: Real, upper: bool) -> Real:
        outer, inner = self._ordered

        def given(z: Floats, u: Floats) -> Floats:
            if self.operation == "+":
                return inner._tail(z - u, upper)
            at_zero = 1.0 * ((z < 0) == upper)
            tails = recomputed(at_zero, u > 0, lambda v: inner._tail(v, upper), z / u)
            tails = recomputed(tails, u < 0, lambda v: inner._tail(v, not upper), z / u)
            return np.broadcast_arrays(tails, u)[0]

        tail = np.minimum(self._averaged(given, x, outer, inner), 1)
        return np.where(np.isinf(x), (x < 0) == upper, tail)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        tail = self._tail(x, upper)
        return recomputed(
            np.log(tail), tail > 0.999, lambda x: np.log1p(-self._tail(x, not upper)), x
        )

    def _log_at(self, x: Real) -> Real:
        """A product is exactly 0 whenever one of its operands is."""
        zero = np.logaddexp(self.left._log_at(0.0), self.right._log_at(0.0))
        return np.where((x == 0) & (self.operation == "*"), zero, -np.inf)

    def _bracket(self, p: Floats) -> tuple[Real, Real]:
        # Both operands stay in their ranges, but for a chance of at most 4 · p / 5.
        left, right = ((one.quantile(p / 5), one.isf(p / 5)) for one in (self.left, self.right))
        return self._span(left, right)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._combine(self.left._draw(n, rng), self.right._draw(n, rng))

    @cached_property
    def _landmarks(self) -> Floats:
        left, right = (
            np.quantile(one._landmarks, np.linspace(0, 1, 13), method="nearest")
            for one in (self.left, self.right)
        )
        marks = np.r_[self._combine(left, right), self._combine(left, right[::-1])]
        return enclosing(marks)

    @cached_property
    def _ordered(self) -> tuple[Univariate, Univariate]:
        """The operand to average over, then the one whose own functions are averaged."""
        left, right = self.left, self.right
        if left.discrete or (isinstance(right, Combination) and not right.discrete):
            return left, right
        return right, left

    def _combine(self, left: Real, right: Real) -> Real:
        with np.errstate(all="ignore"):
            return _OPERATIONS[self.operation](left, right)

    def _span(self, left: tuple[Real, Real], right: tuple[Real, Real]) -> tuple[Real, Real]:
        """The range of the result, from the ranges of the operands."""
        corners = np.array([self._combine(a, b) for a in left for b in right])
        return np.fmin.reduce(corners), np.fmax.reduce(corners)

    def _averaged(
        self,
        function: Callable[[Floats, Floats], Floats],
        x: Real,
        outer: Univariate,
        inner: Univariate,
    ) -> Real:
        """The mean of `function(x, U)` over U ~ `outer`, for each finite x."""

        def summed(z: Floats) -> Floats:
            values, masses = outer._terms
            return function(z[:, None], values) @ masses

        def integrated(z: Floats) -> Floats:
            # Panels end wherever either operand changes, so that none hides a narrow feature.
            marks = np.union1d(outer._landmarks, 0) if self.operation == "*" else outer._landmarks
            other = _INVERSES[self.operation](z[:, None], inner._landmarks)
            edges = np.c_[np.tile(marks, (len(z), 1)), np.nan_to_num(other)]
            edges = np.sort(np.clip(edges, *outer._landmarks[[0, -1]]))
            return integrals(outer, lambda u, which: function(z[which], u), edges).sum(axis=1)

        def in_batches(z: Floats) -> Floats:
            cells = len(z) * (len(outer._terms[0]) if outer.discrete else 1000)
            batches = np.array_split(z, min(cells // _CELLS_AT_ONCE + 1, len(z)))
            return np.concatenate([(summed if outer.discrete else integrated)(b) for b in batches])

        return recomputed(np.full(np.shape(x), np.nan), np.isfinite(x), in_batches, x)


def _standard_moments(of: Univariate, order: int) -> list[float]:
    """E[z^k] for k up to `order`, where z is in standard deviations from the mean."""
    if order == 2 or of.std == 0:
        return [1, 0, 1, 0, 0]
    return [1, 0, 1, of.skewness] + ([of.kurtosis + 3] if order == 4 else [])
