"""The Rayleigh distribution."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.lifetimes import Lifetime
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Rayleigh(Lifetime):
    """The length of two normal errors of std `scale`: P(X > x) = exp(-(x / scale)² / 2).

    >>> round(Rayleigh(2).median, 4)
    2.3548
    """

    scale: Real

    def __post_init__(self) -> None:
        check(self, scale=POSITIVE)

    mean = moment(lambda self: self.scale * math.sqrt(math.pi / 2))
    variance = moment(lambda self: self.scale * self.scale * (2 - math.pi / 2))
    skewness = moment(lambda self: 2 * math.sqrt(math.pi) * (math.pi - 3) / (4 - math.pi) ** 1.5)
    kurtosis = moment(lambda self: (24 * math.pi - 6 * math.pi**2 - 16) / (4 - math.pi) ** 2)
    mode = moment(lambda self: self.scale)

    @summary
    def entropy(self) -> Real:
        return 1 + np.log(self.scale / math.sqrt(2)) + np.euler_gamma / 2

    @pointwise
    def logpdf(self, x: Real) -> Real:
        z = x / self.scale
        return np.where(
            (x < 0) | (z == np.inf), -np.inf, np.log(z) - z * z / 2 - np.log(self.scale)
        )

    def _cumulative_hazard(self, x: Real) -> Real:
        return (x / self.scale) ** 2 / 2

    def _age(self, cumulative_hazard: Real) -> Real:
        return self.scale * np.sqrt(2 * cumulative_hazard)

    def _twin(self, stats: Any) -> Any:
        return stats.rayleigh(scale=self.scale)
