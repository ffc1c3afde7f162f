"""The binomial distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.numerics.incomplete import log_incomplete_beta
from likely.distributions.numerics.pointwise import moment, plain
from likely.distributions.numerics.saddle_point import log_binomial
from likely.distributions.parameters import COUNT, PROBABILITY, Real, check
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Binomial(CountDistribution):
    """The successes in `trials` independent tries: mass C(trials, k) p^k (1 - p)^(trials - k).

    >>> round(Binomial(10, 0.5).sf(7), 4)
    0.0547
    """

    trials: Real
    p: Real

    def __post_init__(self) -> None:
        check(self, trials=COUNT, p=PROBABILITY)

    @property
    def support(self) -> tuple[Real, Real]:
        return plain(self.trials * (self.p == 1)), plain(self.trials * (self.p > 0))

    mean = moment(lambda self: self.trials * self.p)
    variance = moment(lambda self: self.mean * (1 - self.p))
    skewness = moment(lambda self: np.divide(1 - 2 * self.p, self.std))
    kurtosis = moment(lambda self: np.divide(1 - 6 * self.p * (1 - self.p), self.variance))
    mode = moment(lambda self: np.minimum(np.floor((self.trials + 1) * self.p), self.trials))

    def _log_mass(self, k: Real) -> Real:
        return log_binomial(k, self.trials - k, self.p, 1 - self.p)

    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        if upper:
            return log_incomplete_beta(k + 1, self.trials - k, self.p, 1 - self.p)
        return log_incomplete_beta(self.trials - k, k + 1, 1 - self.p, self.p)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.binomial(self.trials, self.p, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.binom(self.trials, self.p)
