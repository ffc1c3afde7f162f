"""The beta distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.incomplete import inverse_incomplete_beta, log_incomplete_beta
from likely.distributions.numerics.pointwise import (
    moment,
    pointwise,
    recomputed,
    summary,
    times_log,
)
from likely.distributions.numerics.saddle_point import LARGE, log_binomial
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.gamma import gamma_entropy
from likely.distributions.univariate import Univariate
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Beta(Univariate):
    """A proportion: density x^(a - 1) (1 - x)^(b - 1) / B(a, b).

    >>> Beta(5, 2).mode
    0.8
    """

    a: Real
    b: Real

    def __post_init__(self) -> None:
        check(self, a=POSITIVE, b=POSITIVE)

    support = 0.0, 1.0

    @property
    def _total(self) -> Real:
        return np.add(self.a, self.b)

    mean = moment(lambda self: self.a / self._total)
    variance = moment(lambda self: self.mean * (self.b / self._total) / (self._total + 1))

    @moment
    def skewness(self) -> Real:
        return 2 * (self.b - self.a) / self._total / (self._total + 2) / self.std

    @moment
    def kurtosis(self) -> Real:
        return (1.5 * (self._total + 2) * self.skewness * self.skewness - 6) / (self._total + 3)

    @moment
    def mode(self) -> Real:
        """The peak, or else the edge that the density climbs to most steeply."""
        a, b = self.a, self.b
        peak = (a - 1) / (self._total - 2)
        return np.select([(a > 1) & (b > 1), (a == 1) & (b == 1), a > b], [peak, 0.5, 1], 0)

    @summary
    def entropy(self) -> Real:
        parts = gamma_entropy(self.a) + gamma_entropy(self.b)
        return parts - gamma_entropy(self._total) - scipy.special.digamma(self._total)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        a, b = self.a, self.b
        falling = recomputed((b - 1) * np.log1p(-x), b == 1, np.zeros_like, x)
        logs = times_log(a - 1, x) + falling - scipy.special.betaln(a, b)
        logs = recomputed(logs, (a + b > LARGE) & (x > 0) & (x < 1), _at_large_shapes, a, b, x)
        return np.where((x < 0) | (x > 1), -np.inf, logs)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        x = np.clip(x, 0, 1)
        if upper:
            return log_incomplete_beta(self.b, self.a, 1 - x, x)
        return log_incomplete_beta(self.a, self.b, x, 1 - x)

    def _invert(self, p: Real, upper: bool) -> Real:
        return inverse_incomplete_beta(self.a, self.b, p, upper)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.beta(self.a, self.b, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.beta(self.a, self.b)


def _at_large_shapes(a: Real, b: Real, x: Real) -> Real:
    return log_binomial(a, b, x, 1 - x) - np.log(1 / a + 1 / b) - np.log(x) - np.log1p(-x)
