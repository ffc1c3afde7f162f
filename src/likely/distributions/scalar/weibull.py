"""The Weibull distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.pointwise import (
    moment,
    pointwise,
    recomputed,
    summary,
    times_log,
)
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.lifetimes import Lifetime
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Weibull(Lifetime):
    """A time to failure: P(X > x) = exp(-(x / scale)^shape). A shape above 1 means wear.

    >>> round(Weibull(2, 1000).quantile(0.1), 1)
    324.6
    """

    shape: Real
    scale: Real

    def __post_init__(self) -> None:
        check(self, shape=POSITIVE, scale=POSITIVE)

    mean = moment(lambda self: self.scale * scipy.special.gamma(1 + 1 / self.shape))
    variance = moment(lambda self: self.mean * self.mean * self._relative_moment(2))
    skewness = moment(lambda self: self._relative_moment(3) / self._relative_moment(2) ** 1.5)
    kurtosis = moment(lambda self: self._relative_moment(4) / self._relative_moment(2) ** 2 - 3)
    mode = moment(lambda self: self._age(np.maximum(1 - 1 / self.shape, 0)))

    def _relative_moment(self, order: int) -> Real:
        """E[(X / mean - 1)^order]."""
        power, j = 1 / np.asarray(self.shape)[..., None], np.arange(order + 1)
        log_mean = scipy.special.gammaln(1 + power)
        raw = np.exp(scipy.special.gammaln(1 + j * power) - j * log_mean)
        expanded = raw @ (scipy.special.binom(order, j) * (-1) ** (order - j))
        # That cancels at large shapes, where the trapezoid rule over t = log H(X) is exact.
        t = np.arange(-60, 5, 0.2)
        summed = np.expm1(t * power - log_mean) ** order @ np.exp(t - np.exp(t)) * 0.2
        return np.select([self.shape > 3, np.isinf(raw[..., -1])], [summed, np.inf], expanded)

    @summary
    def entropy(self) -> Real:
        return np.euler_gamma * (1 - 1 / self.shape) + np.log(self.scale / self.shape) + 1

    @pointwise
    def logpdf(self, x: Real) -> Real:
        z = x / self.scale
        logs = times_log(self.shape - 1, z) - z**self.shape + np.log(self.shape / self.scale)
        return np.where((x < 0) | (z == np.inf), -np.inf, logs)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        logs = super()._log_tail(x, upper)
        underflowed = (logs < -700) & (x > 0) & (not upper)  # there, the cdf equals H
        return recomputed(logs, underflowed, times_log, self.shape, x / self.scale)

    def _cumulative_hazard(self, x: Real) -> Real:
        return (x / self.scale) ** self.shape

    def _age(self, cumulative_hazard: Real) -> Real:
        return self.scale * cumulative_hazard ** (1 / self.shape)

    def _twin(self, stats: Any) -> Any:
        return stats.weibull_min(self.shape, scale=self.scale)
