"""The Poisson distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.discrete.counts import CountDistribution
from likely.distributions.numerics.incomplete import log_incomplete_gamma
from likely.distributions.numerics.pointwise import moment, plain
from likely.distributions.numerics.saddle_point import log_poisson
from likely.distributions.parameters import NOT_NEGATIVE, Real, check
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Poisson(CountDistribution):
    """A count of independent events: mass rate^k e^-rate / k!.

    >>> round(Poisson(3).cdf(1), 4)
    0.1991
    """

    rate: Real

    def __post_init__(self) -> None:
        check(self, rate=NOT_NEGATIVE)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, plain(np.where(self.rate > 0, np.inf, 0))

    mean = moment(lambda self: self.rate)
    variance = moment(lambda self: self.rate)
    skewness = moment(lambda self: 1 / np.sqrt(self.rate))
    kurtosis = moment(lambda self: np.reciprocal(self.rate))
    mode = moment(lambda self: np.floor(self.rate))

    def _log_mass(self, k: Real) -> Real:
        return log_poisson(k, self.rate)

    def _log_count_tail(self, k: Real, upper: bool) -> Real:
        return log_incomplete_gamma(k + 1, self.rate, not upper)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return poisson_draws(self.rate, (n, *self._shape), rng)

    def _twin(self, stats: Any) -> Any:
        return stats.poisson(self.rate)


def poisson_draws(rate: Real, shape: tuple[int, ...], rng: np.random.Generator) -> Any:
    """Poisson counts: integers, unless they are too large for 64 bits."""
    # NumPy's sampler loses accuracy at rates where the normal limit is already exact to 1e-6.
    huge = rate > 1e11
    counts = rng.poisson(np.where(huge, 0, rate), shape)
    if not np.any(huge):
        return counts
    limit = np.where(huge, np.rint(rate + np.sqrt(rate) * rng.standard_normal(shape)), counts)
    return limit.astype(np.int64) if np.all(limit < 2.0**63) else limit
