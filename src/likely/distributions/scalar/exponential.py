"""The exponential distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.lifetimes import Lifetime
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Exponential(Lifetime):
    """The wait for an event that comes at a steady rate: density rate · exp(-rate x).

    >>> Exponential(0.25).mean
    4.0
    """

    rate: Real

    def __post_init__(self) -> None:
        check(self, rate=POSITIVE)

    mean = moment(lambda self: 1 / self.rate)
    variance = moment(lambda self: self.mean * self.mean)
    skewness = moment(lambda self: 2)
    kurtosis = moment(lambda self: 6)
    mode = moment(lambda self: 0)

    @summary
    def entropy(self) -> Real:
        return 1 - np.log(self.rate)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        return np.where(x < 0, -np.inf, np.log(self.rate) - self.rate * x)

    def _cumulative_hazard(self, x: Real) -> Real:
        return self.rate * x

    def _age(self, cumulative_hazard: Real) -> Real:
        return cumulative_hazard / self.rate

    def _twin(self, stats: Any) -> Any:
        return stats.expon(scale=self.mean)
