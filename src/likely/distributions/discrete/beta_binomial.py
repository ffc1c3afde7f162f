"""The beta-binomial distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.numerics.pointwise import log_cumulative, moment, plain, recomputed
from likely.distributions.numerics.saddle_point import LARGE, log_negative_binomial
from likely.distributions.parameters import COUNT, POSITIVE, Real, check
from likely.distributions.scalar.beta import Beta
from likely.registry import saveable

_MOST_SUMMED = 2_000_000


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class BetaBinomial(CountDistribution):
    """The successes in `trials` tries that share one unknown chance, drawn from Beta(a, b).

    >>> BetaBinomial(3, 1, 1).pdf([0, 1, 2, 3])
    array([0.25, 0.25, 0.25, 0.25])
    """

    trials: Real
    a: Real
    b: Real

    def __post_init__(self) -> None:
        check(self, trials=COUNT, a=POSITIVE, b=POSITIVE)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, plain(1.0 * self.trials)

    @cached_property
    def _chance(self) -> Beta:
        return Beta(self.a, self.b)

    mean = moment(lambda self: self.trials * self._chance.mean)

    @moment
    def variance(self) -> Real:
        return self.trials * (self.a + self.b + self.trials) * self._chance.variance

    @moment
    def skewness(self) -> Real:
        total = self.a + self.b
        return (
            np.divide((self.b - self.a) / total * (total + 2 * self.trials), total + 2) / self.std
        )

    @moment
    def kurtosis(self) -> Real:
        n, total = 1.0 * self.trials, np.add(self.a, self.b)
        pq = self._chance.variance * (total + 1)
        spread = 6 * n * (total + n)
        excess = total * (total - 1) + spread - pq * (6 * total**2 + spread * (5 + 1 / (total + 1)))
        return excess / ((total + 2) * (total + 3) * self.variance)

    @moment
    def mode(self) -> Real:
        return np.minimum(np.floor((self.trials + 1) * self._chance.mode), self.trials)

    def _log_mass(self, k: Real) -> Real:
        n, a, b, betaln = self.trials, self.a, self.b, scipy.special.betaln
        textbook = betaln(k + a, n - k + b) - betaln(a, b) - betaln(k + 1, n - k + 1) - np.log1p(n)
        return recomputed(textbook, n + a + b > LARGE, _at_large_counts, k, n, a, b)

    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        if self._shape:
            return self._by_parameters(lambda one, k: one._log_count_tail(k, upper), k)
        known = np.clip(np.nan_to_num(k), 0, max(self.trials - 1, 0))
        if self.trials <= _MOST_SUMMED:
            logs = self._log_sums[int(upper)][known.astype(np.intp) + 1]
        else:  # X > k when the chance exceeds the (k + 1)th least of `trials` uniform numbers
            margins = (self._chance - Beta(one + 1, self.trials - one) for one in known.flat)
            logs = np.reshape([margin._log_tail(0.0, upper) for margin in margins], k.shape)
        return np.where(np.isnan(k), k, logs)

    @cached_property
    def _log_sums(self) -> tuple[Floats, Floats]:
        return log_cumulative(self._log_mass(np.arange(self.trials + 1.0)))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.binomial(self.trials, rng.beta(self.a, self.b, (n, *self._shape)))

    def _twin(self, stats: Any) -> Any:
        return stats.betabinom(self.trials, self.a, self.b)


def _at_large_counts(k: Real, n: Real, a: Real, b: Real) -> Real:
    """The log mass, as two negative binomial counts given their total."""
    successes = log_negative_binomial(k, a, n * a / (a + b))
    failures = log_negative_binomial(n - k, b, n * b / (a + b))
    return successes + failures - log_negative_binomial(1.0 * n, a + b, n)
