"""The Laplace distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.parameters import FINITE, POSITIVE, Real, check
from likely.distributions.univariate import Univariate
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Laplace(Univariate):
    """Two exponentials back to back: density exp(-|x - location| / scale) / (2 scale).

    >>> Laplace(0, 2).variance
    8.0
    """

    location: Real
    scale: Real

    def __post_init__(self) -> None:
        check(self, location=FINITE, scale=POSITIVE)

    support = -np.inf, np.inf
    mean = moment(lambda self: self.location)
    variance = moment(lambda self: 2 * self.scale * self.scale)
    skewness = moment(lambda self: 0)
    kurtosis = moment(lambda self: 3)
    mode = moment(lambda self: self.location)

    @summary
    def entropy(self) -> Real:
        return 1 + np.log(2 * self.scale)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        return np.abs(x - self.location) / -self.scale - np.log(2 * self.scale)

    def _tail(self, x: Real, upper: bool) -> Real:
        z = (x - self.location) / (-self.scale if upper else self.scale)
        smaller = np.exp(-np.abs(z)) / 2
        return np.abs((z > 0) - smaller)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        z = (x - self.location) / (-self.scale if upper else self.scale)
        return np.where(z < 0, z - np.log(2), np.log1p(np.exp(-z) / -2))

    def _invert(self, p: Real, upper: bool) -> Real:
        z = np.copysign(np.log(2 * np.minimum(p, 1 - p)), p - 0.5)
        return self.location + z * (-self.scale if upper else self.scale)

    def _twin(self, stats: Any) -> Any:
        return stats.laplace(self.location, self.scale)
