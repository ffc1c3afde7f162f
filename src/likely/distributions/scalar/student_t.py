"""Student's t distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.numerics.incomplete import (
    LEAST_INVERTED,
    UNDERFLOWING,
    log_incomplete_beta,
)
from likely.distributions.numerics.pointwise import moment, pointwise, recomputed, summary
from likely.distributions.parameters import FINITE, POSITIVE, POSITIVE_OR_INFINITE, Real, check
from likely.distributions.scalar.normal import LOG_ROOT_TWO_PI
from likely.distributions.univariate import Univariate
from likely.registry import saveable

AS_NORMAL = 1e15  # degrees of freedom beyond which a joint density has the normal's digits
_INFINITE_DF = 1e100  # stands in for infinite degrees of freedom
_FAR = 1e140  # beyond it, a square is near overflow and a tail is a pure power


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class StudentT(Univariate):
    """A bell with heavy tails: density ∝ (1 + z² / df)^-((df + 1) / 2), z = (x - location) / scale.

    Infinite `df` gives the normal.

    >>> StudentT(4, 0, 1).variance
    2.0
    """

    df: Real
    location: Real = 0.0
    scale: Real = 1.0

    def __post_init__(self) -> None:
        check(self, df=POSITIVE_OR_INFINITE, location=FINITE, scale=POSITIVE)

    support = -np.inf, np.inf

    @property
    def _df(self) -> Real:
        return np.minimum(self.df, _INFINITE_DF)

    mean = moment(lambda self: np.where(self.df > 1, self.location, np.inf))
    skewness = moment(lambda self: np.where(self.df > 3, 0, np.inf))
    kurtosis = moment(lambda self: 6 / np.maximum(self.df - 4, 0))
    mode = moment(lambda self: self.location)

    @moment
    def variance(self) -> Real:
        return np.square(self.scale) * (1 + 2 / np.maximum(self.df - 2, 0))

    @summary
    def entropy(self) -> Real:
        df, digamma = self._df, scipy.special.digamma
        exact = (df + 1) / 2 * (digamma((df + 1) / 2) - digamma(df / 2))
        series = 0.5 + 3 / (4 * df) + 1 / (4 * df**2) - 1 / (8 * df**3)
        return np.where(df > 1000, series, exact) - log_peak(df) + np.log(self.scale)

    @pointwise
    def logpdf(self, x: Real) -> Real:
        df = self._df
        fall = _log_fall(df, (x - self.location) / self.scale)
        return (log_peak(df) - np.log(self.scale)) - fall

    def _tail(self, x: Real, upper: bool) -> Real:
        z = (x - self.location) / (-self.scale if upper else self.scale)
        tail = scipy.special.stdtr(self.df, z)
        return recomputed(tail, z < -_FAR, lambda df, z: np.exp(_log_beyond(df, z)), self._df, z)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        z = (x - self.location) / (-self.scale if upper else self.scale)
        smaller = self._tail(self.location - np.abs(x - self.location), upper=False)
        logs = np.where(z < 0, np.log(smaller), np.log1p(-smaller))
        return recomputed(logs, (z < 0) & (smaller < UNDERFLOWING), _log_beyond, self._df, z)

    def _invert(self, p: Real, upper: bool) -> Real:
        z = scipy.special.stdtrit(self.df, p)
        z = np.where((p < LEAST_INVERTED) | (np.abs(z) > 1e50), np.nan, z)
        return self.location + z * (-self.scale if upper else self.scale)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.location + self.scale * rng.standard_t(self._df, (n, *self._shape))

    def _twin(self, stats: Any) -> Any:
        return stats.t(self.df, self.location, self.scale)


def log_peak(df: Real) -> Real:
    """The log density at 0, at unit scale."""
    gammaln = scipy.special.gammaln
    exact = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df * np.pi) / 2
    return np.where(df > 200, -LOG_ROOT_TWO_PI - (1 - 1 / (6 * df * df)) / (4 * df), exact)


def _log_fall(df: Real, z: Real) -> Real:
    """How far the log density at `z` lies below the peak."""
    logs = np.log1p(z * z / df)
    logs = recomputed(logs, logs == np.inf, lambda df, z: 2 * np.log(np.abs(z)) - np.log(df), df, z)
    return (df + 1) / 2 * logs


def _log_beyond(df: Real, z: Real) -> Real:
    """log P(T > |z|)."""
    z = np.abs(z)
    beta = log_incomplete_beta(df / 2, 0.5, df / (df + z * z), z * z / (df + z * z)) - np.log(2)
    power = log_peak(df) - _log_fall(df, z) + np.log(z / df)
    return np.select([z == np.inf, z > _FAR], [-np.inf, power], beta)


def stretches(df: Real, total: Real, shape: Any, rng: np.random.Generator) -> Floats:
    """Draws of √(total / χ²(df)): the factors that turn normal deviations into Student's."""
    return np.sqrt(total / np.maximum(rng.chisquare(df, shape), 1e-300))
