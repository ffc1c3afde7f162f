"""The inverse gamma distribution, and that of its square root."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.incomplete import inverse_incomplete_gamma, log_incomplete_gamma
from likely.distributions.numerics.pointwise import moment, pointwise, summary
from likely.distributions.numerics.saddle_point import log_gamma_ratio, log_poisson
from likely.distributions.parameters import POSITIVE, Real, check
from likely.distributions.scalar.gamma import gamma_entropy
from likely.distributions.univariate import Univariate
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class InverseGamma(Univariate):
    """`scale` over a Gamma(shape, 1) number: the conjugate prior for a normal's variance.

    >>> InverseGamma(2, 6).mean, InverseGamma(2, 6).variance
    (6.0, inf)
    """

    shape: Real
    scale: Real

    def __post_init__(self) -> None:
        check(self, shape=POSITIVE, scale=POSITIVE)

    support = 0.0, np.inf

    def _room(self, order: int) -> Real:
        """shape - order, or 0 where the moment of that order diverges."""
        return np.maximum(self.shape - order, 0)

    mean = moment(lambda self: self.scale / self._room(1))
    variance = moment(lambda self: self.mean * self.mean / self._room(2))
    skewness = moment(lambda self: 4 * np.sqrt(self._room(3) + 1) / self._room(3))
    kurtosis = moment(lambda self: (30 + 24 / (self._room(4) + 1)) / self._room(4))
    mode = moment(lambda self: self.scale / (self.shape + 1))

    @summary
    def entropy(self) -> Real:
        mean_log = scipy.special.digamma(self.shape)
        return gamma_entropy(self.shape) + np.log(self.scale) - 2 * mean_log

    @pointwise
    def logpdf(self, x: Real) -> Real:
        z = self.scale / x
        constant = np.log(self.shape) + np.log1p(self.shape) - np.log(self.scale)
        return np.where(
            (x <= 0) | (z == np.inf), -np.inf, log_poisson(self.shape + 1, z) + constant
        )

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return log_incomplete_gamma(self.shape, self.scale / np.abs(np.maximum(x, 0)), not upper)

    def _invert(self, p: Real, upper: bool) -> Real:
        return self.scale / inverse_incomplete_gamma(self.shape, p, not upper)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        with np.errstate(divide="ignore", over="ignore"):
            return self.scale / rng.standard_gamma(self.shape, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)


@dataclass(frozen=True, eq=False, repr=False)
class RootInverseGamma(Univariate):
    """The square root of an InverseGamma(shape, scale) number: the prior of a normal's std.

    >>> round(RootInverseGamma(1, 1).mean ** 2, 4)
    3.1416
    """

    shape: Real
    scale: Real

    def __post_init__(self) -> None:
        check(self, shape=POSITIVE, scale=POSITIVE)

    support = 0.0, np.inf

    @cached_property
    def _square(self) -> InverseGamma:
        return InverseGamma(self.shape, self.scale)

    mode = moment(lambda self: np.sqrt(self.scale / (self.shape + 0.5)))

    @moment
    def mean(self) -> Real:
        room = np.maximum(self.shape - 0.5, 0)
        return np.where(
            room, np.sqrt(self.scale / room) / np.exp(log_gamma_ratio(room, 0.5)), np.inf
        )

    @moment
    def variance(self) -> Real:
        room = self._square._room(1)
        fraction = np.where(room > 1e6, 0.25 / room, -np.expm1(2 * log_gamma_ratio(room, 0.5)))
        return np.where(room, self._square.mean * fraction, np.inf)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        logs = self._square.logpdf(x * np.abs(x))
        return np.where(logs == -np.inf, logs, logs + np.log(2 * x))

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return self._square._log_tail(x * np.abs(x), upper)

    def _invert(self, p: Real, upper: bool) -> Real:
        return np.sqrt(self._square._invert(p, upper))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return np.sqrt(self._square._draw(n, rng))
