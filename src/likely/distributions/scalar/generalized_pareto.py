"""The generalized Pareto distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import moment, plain, pointwise, recomputed, summary
from likely.distributions.parameters import FINITE, POSITIVE, Real, check
from likely.distributions.scalar.lifetimes import Lifetime
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedPareto(Lifetime):
    """The excess over a high threshold: P(X > x) = (1 + shape x / scale)^(-1 / shape).

    Shape 0 is the exponential. A positive shape has a heavy tail, and a negative one an upper end.

    >>> GeneralizedPareto(-0.5, 2).support
    (0.0, 4.0)
    """

    shape: Real
    scale: Real

    def __post_init__(self) -> None:
        check(self, shape=FINITE, scale=POSITIVE)

    @property
    def support(self) -> tuple[Real, Real]:
        with np.errstate(divide="ignore", over="ignore"):
            return 0.0, plain(self.scale / np.abs(np.minimum(self.shape, 0)))

    def _room(self, order: int) -> Real:
        """1 - order · shape, or 0 where the moment of that order diverges."""
        return np.maximum(1 - order * self.shape, 0)

    mean = moment(lambda self: self.scale / self._room(1))
    variance = moment(lambda self: self.mean * self.mean / self._room(2))
    mode = moment(lambda self: np.where(self.shape < -1, self.support[1], 0))

    @moment
    def skewness(self) -> Real:
        finite = 2 * (1 + self.shape) * np.sqrt(self._room(2)) / self._room(3)
        return np.where(self._room(3) > 0, finite, np.inf)

    @moment
    def kurtosis(self) -> Real:
        above = 3 * self._room(2) * (2 * self.shape * self.shape + self.shape + 3)
        return np.where(self._room(4) > 0, above / (self._room(3) * self._room(4)) - 3, np.inf)

    @summary
    def entropy(self) -> Real:
        return np.log(self.scale) + self.shape + 1

    @pointwise
    def logpdf(self, x: Real) -> Real:
        fall = (1 + self.shape) * self._cumulative_hazard(x)
        fall = recomputed(fall, self.shape == -1, lambda x: 0 * x, x)  # uniform, up to its very end
        return np.where((x < 0) | (x > self.support[1]), -np.inf, -np.log(self.scale) - fall)

    def _cumulative_hazard(self, x: Real) -> Real:
        z = x / self.scale
        general = np.log1p(np.maximum(self.shape * z, -1)) / self.shape
        return recomputed(general, abs(self.shape) < 1e-100, np.positive, z)

    def _age(self, cumulative_hazard: Real) -> Real:
        general = np.expm1(self.shape * cumulative_hazard) / self.shape
        z = recomputed(general, abs(self.shape) < 1e-100, np.positive, cumulative_hazard)
        return self.scale * z

    def _twin(self, stats: Any) -> Any:
        return stats.genpareto(self.shape, scale=self.scale)
