"""The log-normal distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.parameters import FINITE, POSITIVE, Real, check
from likely.distributions.scalar.normal import Normal
from likely.distributions.univariate import Univariate
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class LogNormal(Univariate):
    """A positive number whose logarithm is Normal(log_mean, log_std).

    >>> LogNormal(0, 2).median
    1.0
    """

    log_mean: Real
    log_std: Real

    def __post_init__(self) -> None:
        check(self, log_mean=FINITE, log_std=POSITIVE)

    support = 0.0, np.inf

    @cached_property
    def _log(self) -> Normal:
        return Normal(self.log_mean, self.log_std)

    mean = moment(lambda self: np.exp(self.log_mean + self._log.variance / 2))
    variance = moment(lambda self: self.mean * self.mean * np.expm1(self._log.variance))
    mode = moment(lambda self: np.exp(self.log_mean - self._log.variance))

    @moment
    def skewness(self) -> Real:
        spread = np.expm1(self._log.variance)
        return (spread + 3) * np.sqrt(spread)

    @moment
    def kurtosis(self) -> Real:
        spread = np.expm1(self._log.variance)
        return spread * (16 + spread * (15 + spread * (6 + spread)))

    @summary
    def entropy(self) -> Real:
        return self._log.entropy() + self.log_mean

    @pointwise
    def logpdf(self, x: Real) -> Real:
        log_x = np.log(x)
        return np.where(x <= 0, -np.inf, self._log.logpdf(log_x) - log_x)

    def _tail(self, x: Real, upper: bool) -> Real:
        return self._log._tail(np.log(np.maximum(x, 0)), upper)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return self._log._log_tail(np.log(np.maximum(x, 0)), upper)

    def _invert(self, p: Real, upper: bool) -> Real:
        return np.exp(self._log._invert(p, upper))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return np.exp(self._log._draw(n, rng))

    def _twin(self, stats: Any) -> Any:
        return stats.lognorm(self.log_std, scale=self.median)
