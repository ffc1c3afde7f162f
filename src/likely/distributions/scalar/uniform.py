"""The uniform distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, pointwise, smaller_side, summary
from likely.distributions.parameters import FINITE, Real, check
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Uniform(Univariate):
    """Every value from `low` to `high` alike, both ends included. Its `mode` is the middle.

    >>> Uniform(2, 6).cdf(3)
    0.25
    """

    low: Real
    high: Real

    def __post_init__(self) -> None:
        check(self, low=FINITE, high=FINITE)
        backward = self.low >= self.high
        if backward.any() if self._shape else backward:
            raise DataError(
                f"Uniform's low must be below its high, not {self.low} and {self.high}."
            )

    @property
    def support(self) -> tuple[Real, Real]:
        return self.low, self.high

    @property
    def _length(self) -> Real:
        return self.high - self.low

    mean = moment(lambda self: self.low + self._length / 2)
    variance = moment(lambda self: self._length * self._length / 12)
    skewness = moment(lambda self: 0)
    kurtosis = moment(lambda self: -6 / 5)
    mode = moment(lambda self: self.mean)

    @summary
    def entropy(self) -> Real:
        return np.log(self._length)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        inside = 0 * x - np.log(self._length)  # NaN where x is
        return np.where((x < self.low) | (x > self.high), -np.inf, inside)

    def _tail(self, x: Real, upper: bool) -> Real:
        return np.clip((self.high - x if upper else x - self.low) / self._length, 0, 1)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return smaller_side(np.log(self._tail(x, upper)), np.log(self._tail(x, not upper)))

    def _invert(self, p: Real, upper: bool) -> Real:
        return self.high - p * self._length if upper else self.low + p * self._length

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.uniform(self.low, self.high, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.uniform(self.low, self._length)
