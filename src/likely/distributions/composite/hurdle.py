"""An exact zero, or else a positive amount."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import (
    log_complement,
    moment,
    plain,
    pointwise,
    smaller_side,
)
from likely.distributions.parameters import PROBABILITY, Real, check
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Hurdle(Univariate):
    """0 with probability `zero`, and otherwise a draw from `rest` that is above 0.

    At 0, `pdf` is that probability, even where the rest has a density.

    >>> from likely.distributions.scalar.gamma import Gamma
    >>> cost = Hurdle(0.75, Gamma(2, 0.01))
    >>> cost.mean, cost.median
    (50.0, 0.0)
    """

    zero: Real
    rest: Univariate

    _piles = (0.0,)

    def __post_init__(self) -> None:
        check_operand("Hurdle's rest", self.rest, arrays=True)
        self.__dict__["_shape"] = self.rest._shape
        check(self, zero=PROBABILITY)
        if np.any(self.rest.support[0] < 0) or not np.all(self.rest.support[1] > 0):
            raise DataError(f"Hurdle's rest must be positive, as a Gamma is, not {self.rest}.")

    @property
    def discrete(self) -> bool:
        return self.rest.discrete

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = self.rest.support
        low = np.maximum(low, self.discrete) * (self.zero == 0)
        return plain(low), plain(np.where(self.zero < 1, high, 0))

    mean = moment(lambda self: np.exp(self._log_factor) * self.rest.mean)

    @moment
    def variance(self) -> Real:
        factor = np.exp(self._log_factor)
        return factor * (self.rest.variance + (1 - factor) * self.rest.mean**2)

    @moment
    def mode(self) -> Real:
        peak = np.maximum(self.rest.mode, self.discrete)
        beaten = self.logpdf(peak) > np.log(self.zero) if self.discrete else self.zero == 0
        return np.where(beaten, peak, 0)

    def expect(self, function: Callable[[Any], Any]) -> Real:
        def of_one(one: "Hurdle") -> float:
            above = one.rest.truncate(1) if one.discrete else one.rest
            at_zero = one.zero * function(0.0) if one.zero else 0.0
            return at_zero + (1 - one.zero) * above.expect(function)

        return self._each(of_one)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        return np.where(x == 0, np.log(self.zero), self._log_factor + self.rest.logpdf(x))

    @cached_property
    def _log_factor(self) -> Real:
        """What turns the rest's probabilities above 0 into these."""
        with np.errstate(divide="ignore"):
            return np.log1p(-self.zero) - (self.rest.logsf(0) if self.discrete else 0)

    def _log_at(self, x: Real) -> Real:
        return np.where(self.discrete | (x == 0), self.logpdf(x), -np.inf)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        inside = np.maximum(x, 0)
        above = np.minimum(self._log_factor + self.rest._log_tail(inside, upper=True), 0)
        below = self.rest._log_tail(inside, upper=False)
        if self.discrete:
            below = below + log_complement(np.fmin(self.rest.logpdf(0) - below, 0))
        below = np.logaddexp(np.log(self.zero), self._log_factor + below)
        logs = smaller_side(above, below) if upper else smaller_side(below, above)
        return np.where(x < 0, 0 if upper else -np.inf, logs)

    def _invert(self, p: Real, upper: bool) -> Real:
        factor = np.exp(self._log_factor)
        if upper:
            x = self.rest.isf(np.fmin(p / factor, 1))
        else:
            before = self.rest.cdf(0) if self.discrete else 0
            x = self.rest.quantile(np.fmin(np.fmax(before + (p - self.zero) / factor, 0), 1))
        none = p >= 1 - self.zero if upper else p <= self.zero
        return np.where(none, 0, np.maximum(x, self.discrete))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        draws = self.isf(rng.uniform(2**-54, 1, (n, *self._shape)))
        return draws.astype(np.int64) if self.discrete else draws
