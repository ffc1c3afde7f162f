"""One over a continuous random number, which is how division is done."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import moment, pointwise
from likely.distributions.numerics.quadrature import enclosing
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Reciprocal(Univariate):
    """1 / X, where X is `base`. If X has density at 0, no moment is finite.

    >>> from likely.distributions.scalar.uniform import Uniform
    >>> Reciprocal(Uniform(2, 4)).support
    (0.25, 0.5)
    """

    base: Univariate

    def __post_init__(self) -> None:
        check_operand("Reciprocal's base", self.base)
        if self.base.discrete:
            raise DataError(f"Reciprocal's base must be continuous, not {self.base}.")

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = self.base.support
        if self._spans_zero:
            return -np.inf, np.inf
        return 1 / high if high else -np.inf, 1 / low if low else np.inf

    @property
    def _spans_zero(self) -> bool:
        low, high = self.base.support
        return low < 0 < high

    @moment
    def mean(self) -> Real:
        if self.base.logpdf(0) > -np.inf:
            return np.inf if self.base.support[1] > 0 else -np.inf
        return self.expect(lambda x: x)

    def expect(self, function: Callable[[Any], Any]) -> Real:
        if self._spans_zero:
            return super().expect(function)
        return self.base.expect(lambda x: function(1 / x))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        logs = self.base.logpdf(1 / x) - 2 * np.log(np.abs(x))
        return np.where((x == 0) | np.isinf(x), -np.inf, logs)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        origin = 1 / (x + 0.0)  # adding 0 turns -0 into 0
        if not self._spans_zero:
            side = 1 if self.base.support[1] > 0 else -1
            return self.base._log_tail(np.where(side * x <= 0, side * np.inf, origin), not upper)
        # 1 / X is farther from 0 than x, on the same side, when X lies between 0 and 1 / x.
        farther = self.base._log_between(np.minimum(origin, 0), np.maximum(origin, 0))
        others = np.logaddexp(
            self.base._log_tail(np.minimum(origin, 0), upper=False),
            self.base._log_tail(np.maximum(origin, 0), upper=True),
        )
        return np.where((x >= 0) == upper, farther, np.minimum(others, 0))

    def _invert(self, p: Real, upper: bool) -> Real:
        if self._spans_zero:
            return super()._invert(p, upper)
        return np.divide(1, self.base._quantile(p, not upper))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / self.base._draw(n, rng)

    @cached_property
    def _landmarks(self) -> Floats:
        marks = self.base._landmarks
        if marks[0] < 0 < marks[-1]:  # the values near 0 make the tails
            near = np.abs(marks).max() * np.logspace(-1, -13, 7)
            marks = np.r_[marks, near, -near]
        with np.errstate(divide="ignore", over="ignore"):
            return enclosing(1 / marks[np.abs(marks) > 1e-308])
