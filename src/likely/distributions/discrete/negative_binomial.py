"""The negative binomial distribution."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.discrete.poisson import poisson_draws
from likely.distributions.numerics.incomplete import log_incomplete_beta, log_incomplete_gamma
from likely.distributions.numerics.pointwise import moment, plain, recomputed
from likely.distributions.numerics.saddle_point import log_negative_binomial
from likely.distributions.parameters import NOT_NEGATIVE, POSITIVE_OR_INFINITE, Real, check
from likely.registry import saveable

_AS_POISSON = 1e50  # stands in for an infinite size


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NegativeBinomial(CountDistribution):
    """A Poisson count whose rate is itself gamma, so that its variance is mean + mean² / size.

    Infinite `size` gives the Poisson.

    >>> NegativeBinomial(2, 4).variance
    12.0
    """

    size: Real
    mean: Real = field()

    def __post_init__(self) -> None:
        check(self, size=POSITIVE_OR_INFINITE, mean=NOT_NEGATIVE)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, plain(np.where(self.mean > 0, np.inf, 0))

    @property
    def _size(self) -> Real:
        return np.minimum(self.size, _AS_POISSON)

    variance = moment(lambda self: self.mean * (1 + self.mean / self.size))
    skewness = moment(lambda self: np.divide(1 + 2 * self.mean / self.size, self.std))
    kurtosis = moment(lambda self: 6 / self.size + np.reciprocal(self.variance))
    mode = moment(lambda self: np.floor(self.mean * np.maximum(1 - 1 / self.size, 0)))

    def _log_mass(self, k: Real) -> Real:
        return log_negative_binomial(k, self._size, self.mean)

    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        limit = self.size >= _AS_POISSON
        size = np.where(limit, np.nan, self.size)
        p, q = self.mean / (size + self.mean), size / (size + self.mean)
        logs = log_incomplete_beta(*((k + 1, size, p, q) if upper else (size, k + 1, q, p)))
        return recomputed(
            logs, limit, lambda k, mean: log_incomplete_gamma(k + 1, mean, not upper), k, self.mean
        )

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        shape = (n, *self._shape)
        return poisson_draws(rng.gamma(self._size, self.mean / self._size, shape), shape, rng)

    def _twin(self, stats: Any) -> Any:
        # SciPy's parameter rounds toward 1 at large sizes, where the Poisson is the nearer twin.
        if np.all(self.size > 1e12 * self.mean):
            return stats.poisson(self.mean)
        return stats.nbinom(self._size, self._size / (self._size + self.mean))
