"""The normal distribution."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.parameters import FINITE, POSITIVE, Real, check
from likely.distributions.scalar.number_algebra import NumberAlgebra
from likely.registry import saveable

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Normal(NumberAlgebra):
    """The bell curve: density exp(-z² / 2) / (std √(2π)), where z = (x - mean) / std.

    >>> round(Normal(100, 15).sf(130), 4)
    0.0228
    """

    mean: Real = field()  # without `field()`, the inherited moment would be taken for a default
    std: Real = field()

    def __post_init__(self) -> None:
        check(self, mean=FINITE, std=POSITIVE)

    support = -np.inf, np.inf

    variance = moment(lambda self: self.std * self.std)
    skewness = moment(lambda self: 0)
    kurtosis = moment(lambda self: 0)
    mode = moment(lambda self: self.mean)

    @summary
    def entropy(self) -> Real:
        return np.log(self.std) + LOG_ROOT_TWO_PI + 0.5

    @pointwise
    def logpdf(self, x: Real) -> Real:
        return -0.5 * ((x - self.mean) / self.std) ** 2 - (np.log(self.std) + LOG_ROOT_TWO_PI)

    def _tail(self, x: Real, upper: bool) -> Real:
        return scipy.special.ndtr((x - self.mean) / (-self.std if upper else self.std))

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return scipy.special.log_ndtr((x - self.mean) / (-self.std if upper else self.std))

    def _invert(self, p: Real, upper: bool) -> Real:
        return self.mean + scipy.special.ndtri(p) * (-self.std if upper else self.std)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.normal(self.mean, self.std, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.norm(self.mean, self.std)
