"""A one-number distribution seen through a function that keeps or reverses order."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.distributions.discrete.finite import ROUNDING
from likely.distributions.numerics.pointwise import moment, plain, pointwise, summary
from likely.distributions.numerics.quantiles import forgiving, highest_point
from likely.distributions.parameters import FINITE, Real, check
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError, unknown
from likely.registry import saveable


class _Function(NamedTuple):
    forward: Callable[[Real], Real]
    inverse: Callable[[Real], Real]
    log_slope: Callable[[Real], Real]


_FUNCTIONS = {
    "identity": _Function(np.positive, np.positive, np.zeros_like),
    "exp": _Function(np.exp, lambda y: np.log(np.maximum(y, 0)), np.positive),
    "log": _Function(np.log, np.exp, lambda x: -np.log(x)),
}


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Transformed(Univariate):
    """factor · f(X) + shift, where X is `base` and f is "exp", "log" or "identity".

    >>> from likely.distributions.scalar.student_t import StudentT
    >>> predictive = Transformed(StudentT(5, 0, 1), "exp")
    >>> predictive.median, predictive.mean
    (1.0, inf)
    """

    base: Univariate
    transform: str
    factor: Real = 1.0
    shift: Real = 0.0

    def __post_init__(self) -> None:
        check_operand("Transformed's base", self.base, arrays=True)
        if not isinstance(self.transform, str) or self.transform not in _FUNCTIONS:
            raise unknown("transform", self.transform, _FUNCTIONS)
        self.__dict__["_shape"] = self.base._shape
        check(self, factor=FINITE, shift=FINITE)
        if not (np.all(self.factor > 0) or np.all(self.factor < 0)):
            raise DataError(f"Transformed's factor must be above or below 0, not {self.factor}.")
        if self.transform == "log" and np.any(self.base.logcdf(0) > -np.inf):
            raise DataError(f"{self.base} can be 0 or less, so it has no log. Truncate it first.")

    @property
    def discrete(self) -> bool:
        return self.base.discrete

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = (plain(self._forward(edge)) for edge in self.base.support)
        return (high, low) if self._reverses else (low, high)

    @property
    def _reverses(self) -> bool:
        return bool(np.any(self.factor < 0))

    @property
    def _linear(self) -> bool:
        return self.transform == "identity"

    @moment
    def mean(self) -> Real:
        inner = self.base.mean if self._linear else self._each(lambda one: one._curved_moment(1))
        return self.factor * inner + self.shift

    @moment
    def variance(self) -> Real:
        return self.factor * self.factor * self._shape_moment("variance", 2)

    skewness = moment(lambda self: np.sign(self.factor) * self._shape_moment("skewness", 3))
    kurtosis = moment(lambda self: self._shape_moment("kurtosis", 4))

    @moment
    def mode(self) -> Real:
        if self._linear or self.discrete:
            return self._forward(self.base.mode)
        # Under a heavy lower tail, the density of exp(X) climbs without bound toward 0.
        return self._each(lambda one: one.shift if one._diverges(-1) else highest_point(one))

    @summary
    def entropy(self) -> Real:
        if self.discrete:
            return self.base.entropy()
        stretch = 0 if self._linear else self.base.expect(_FUNCTIONS[self.transform].log_slope)
        return self.base.entropy() + stretch + np.log(np.abs(self.factor))

    def expect(self, function: Callable[[Any], Any]) -> Real:
        return self._each(lambda one: one.base.expect(lambda x: function(one._forward(x))))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        origin = self._inverse(x)
        logs = self.base.logpdf(origin)
        if self.discrete:
            return logs
        stretch = _FUNCTIONS[self.transform].log_slope(origin) + np.log(np.abs(self.factor))
        return np.where(np.isneginf(logs) | np.isinf(stretch), -np.inf, logs - stretch)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        origin = self._inverse(x)
        if self._reverses:
            return self.base._log_before(origin, not upper)
        return self.base._log_tail(origin, upper)

    def _invert(self, p: Real, upper: bool) -> Real:
        if self._reverses and self.discrete:  # a tie goes to the next value, as the order flips
            p = np.clip(forgiving(forgiving(p, upper), upper), 0, 1)
        return self._forward(self.base._quantile(p, upper != self._reverses))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        if self._shape != self.base._shape:
            return super()._draw(n, rng)
        return self._forward(self.base._draw(n, rng))

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        values, masses = self.base._terms
        return self._forward(values), masses

    def _forward(self, origin: Real) -> Real:
        with np.errstate(all="ignore"):
            return self.factor * _FUNCTIONS[self.transform].forward(origin) + self.shift

    def _inverse(self, x: Real) -> Real:
        origin = _FUNCTIONS[self.transform].inverse((x - self.shift) / self.factor)
        if not self.discrete:
            return origin
        whole = np.rint(origin)  # rounding must not move a value off its count
        slack = ROUNDING * np.maximum(np.abs(x), np.abs(self.shift))
        return np.where(np.abs(self._forward(whole) - x) <= slack, whole, origin)

    def _shape_moment(self, name: str, order: int) -> Real:
        if self._linear:
            return getattr(self.base, name)
        return self._each(lambda one: one._curved_moment(order))

    def _diverges(self, power: int) -> bool:
        """Whether E[exp(power · X)] is infinite. Quadrature does not look far enough."""
        if self.transform != "exp":
            return False
        far = np.sign(power) * min(1e30 * (1 + np.abs(self.base._landmarks).max()), 1e270)
        tail = self.base.logsf(far) if power > 0 else self.base.logcdf(far)
        return bool(tail > -power * far * (1 + 1e-9))

    def _curved_moment(self, order: int) -> float:
        """The mean, variance, skewness or excess kurtosis of f(X)."""
        base, f = self.base, _FUNCTIONS[self.transform].forward
        if self._diverges(order):
            return math.inf
        mean = base.expect(f)
        if order == 1:
            return mean
        variance = base.expect(lambda x: (f(x) - mean) ** 2)
        if order == 2:
            return variance
        return base.expect(lambda x: ((f(x) - mean) / np.sqrt(variance)) ** order) - 3 * (
            order == 4
        )
