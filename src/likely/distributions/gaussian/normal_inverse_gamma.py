"""The normal-inverse-gamma distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.composite.product import Product
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint
from likely.distributions.parameters import FINITE, POSITIVE, check_single
from likely.distributions.scalar.inverse_gamma import InverseGamma, RootInverseGamma
from likely.distributions.scalar.normal import LOG_ROOT_TWO_PI, Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False, init=False)
class NormalInverseGamma(Joint):
    """The conjugate prior of a normal's "mean" and "variance". `marginal` also takes "std".

    variance ~ InverseGamma(shape, scale), and mean ~ Normal(location, √(variance / count)).

    >>> NormalInverseGamma(0, 2, 3, 6).marginal("mean")
    StudentT(df=6, location=0, scale=1)
    """

    location: float
    count: float
    shape: float
    scale: float

    names = ("mean", "variance")
    dimension = 2

    def __init__(self, location: float, count: float, shape: float, scale: float) -> None:
        self.__dict__.update(location=location, count=count, shape=shape, scale=scale)
        # Every update of a normal makes one of these, so valid floats skip the general check.
        plain = type(location) is type(count) is type(shape) is type(scale) is float
        positive = plain and count > 0 and shape > 0 and scale > 0
        if not (positive and math.isfinite(location + count + shape + scale)):
            check_single(self, location=FINITE, count=POSITIVE, shape=POSITIVE, scale=POSITIVE)

    @property
    def covariance(self) -> Floats:
        return np.diag([self._variable(at).variance for at in range(2)])

    @property
    def mode(self) -> Floats:
        """The joint peak in (mean, variance)."""
        return np.array([self.location, self.scale / (self.shape + 1.5)])

    def entropy(self) -> float:
        log_variance = math.log(self.scale) - scipy.special.digamma(self.shape)
        of_mean = (1 + log_variance - math.log(self.count)) / 2 + LOG_ROOT_TWO_PI
        return float(self._variable(1).entropy() + of_mean)

    def marginal(self, names: Any) -> Any:
        if isinstance(names, str) and names == "std":
            return RootInverseGamma(self.shape, self.scale)
        return self._parameter(names) or super().marginal(names)

    def _log_density(self, cells: Floats) -> Floats:
        mean, variance = cells.T
        squared = self.count * (mean - self.location) ** 2 / variance
        given = -(squared + np.log(variance / self.count)) / 2 - LOG_ROOT_TWO_PI
        logs = self._variable(1).logpdf(variance) + np.where(np.isnan(given), 0, given)
        alone = np.where(np.isnan(mean), 0, self._variable(0).logpdf(mean))
        return np.select([np.isnan(variance), variance > 0], [alone, logs], -np.inf)

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        variance = self._variable(1)._draw(n, rng)
        return np.column_stack(
            [rng.normal(self.location, np.sqrt(variance / self.count)), variance]
        )

    def _variable(self, position: int) -> Univariate:
        if position == 1:
            return InverseGamma(self.shape, self.scale)
        scale = math.sqrt(self.scale / self.shape / self.count)
        return StudentT(2 * self.shape, self.location, scale)

    def _marginal(self, positions: Sequence[int]) -> Joint:
        if len(positions) == 1:
            return Product({self.names[positions[0]]: self._variable(positions[0])})
        return self if positions[0] == 0 else Product([self], positions=[[1, 0]])

    def _condition(self, evidence: Evidence) -> Conditioned:
        if evidence.noise is not None:
            raise DataError(
                "A NormalInverseGamma takes exact values. Fit the measurements instead."
            )
        mean, variance = (evidence.numbers.get(at, math.nan) for at in range(2))
        log_evidence = self.logpdf([mean, variance])
        if log_evidence == -math.inf:
            return IMPOSSIBLE
        rest: dict[str, Distribution] = {}
        if math.isnan(mean):
            rest["mean"] = Normal(self.location, math.sqrt(variance / self.count))
        elif math.isnan(variance):
            scale = self.scale + self.count * (mean - self.location) ** 2 / 2
            rest["variance"] = InverseGamma(self.shape + 0.5, scale)
        return Conditioned(Product(rest) if rest else None, log_evidence, len(evidence.numbers))
