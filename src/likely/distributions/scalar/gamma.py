"""The gamma distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.incomplete import inverse_incomplete_gamma, log_incomplete_gamma
from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.numerics.saddle_point import LARGE, log_gamma_density
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.normal import LOG_ROOT_TWO_PI
from likely.distributions.univariate import Univariate
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Gamma(Univariate):
    """A positive amount: density rate^shape x^(shape - 1) exp(-rate x) / Γ(shape).

    >>> Gamma(3, 2).mean
    1.5
    """

    shape: Real
    rate: Real

    def __post_init__(self) -> None:
        check(self, shape=POSITIVE, rate=POSITIVE)

    support = 0.0, np.inf
    mean = moment(lambda self: self.shape / self.rate)
    variance = moment(lambda self: self.mean / self.rate)
    skewness = moment(lambda self: 2 / np.sqrt(self.shape))
    kurtosis = moment(lambda self: 6 / self.shape)
    mode = moment(lambda self: np.maximum(self.shape - 1, 0) / self.rate)

    @summary
    def entropy(self) -> Real:
        return gamma_entropy(self.shape) - np.log(self.rate)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        z = x * self.rate
        logs = log_gamma_density(self.shape, z) + np.log(self.rate)
        return np.where((x < 0) | (z == np.inf), -np.inf, logs)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return log_incomplete_gamma(self.shape, np.maximum(x, 0) * self.rate, upper)

    def _invert(self, p: Real, upper: bool) -> Real:
        return inverse_incomplete_gamma(self.shape, p, upper) / self.rate

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.gamma(self.shape, 1 / self.rate, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)


def gamma_entropy(shape: Real) -> Real:
    """The entropy of Gamma(shape, 1), by its series where the exact terms cancel."""
    exact = shape + scipy.special.gammaln(shape) + (1 - shape) * scipy.special.digamma(shape)
    correction = np.polyval([1 / 120, -1 / 90, -1 / 12, -1 / 3, 0.5], 1 / shape)
    return np.where(shape > LARGE, LOG_ROOT_TWO_PI + np.log(shape) / 2 + correction, exact)
