"""The Bernoulli distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.numerics.pointwise import moment, plain, summary, times_log
from likely.distributions.parameters import PROBABILITY, Real, check
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Bernoulli(CountDistribution):
    """One toss: 1 with probability `p`, and otherwise 0.

    >>> Bernoulli(0.25).pdf([0, 1])
    array([0.75, 0.25])
    """

    p: Real

    def __post_init__(self) -> None:
        check(self, p=PROBABILITY)

    @property
    def support(self) -> tuple[Real, Real]:
        return plain(1.0 * (self.p == 1)), plain(1.0 * (self.p > 0))

    mean = moment(lambda self: self.p)
    variance = moment(lambda self: self.p * (1 - self.p))
    skewness = moment(lambda self: np.divide(1 - 2 * self.p, self.std))
    kurtosis = moment(lambda self: np.reciprocal(self.variance) - 6)
    mode = moment(lambda self: self.p >= 0.5)

    @summary
    def entropy(self) -> Real:
        failure = np.where(self.p < 1, (self.p - 1) * np.log1p(-self.p), 0)
        return failure - times_log(self.p, self.p)

    def _log_mass(self, k: Real) -> Real:
        return np.where(k == 1, np.log(self.p), np.log1p(-self.p) + 0 * k)  # NaN where k is

    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        return self._log_mass(k + upper)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return (rng.random((n, *self._shape)) < self.p).astype(np.int64)

    def _twin(self, stats: Any) -> Any:
        return stats.bernoulli(self.p)
