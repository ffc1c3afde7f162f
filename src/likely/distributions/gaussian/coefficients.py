"""The conjugate prior of a linear model's coefficients and variance."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.numerics.pointwise import plain
from likely.distributions.parameters import POSITIVE, check_single
from likely.distributions.scalar.inverse_gamma import InverseGamma, RootInverseGamma
from likely.errors import DataError
from likely.registry import saveable


@saveable
class MultivariateNormalInverseGamma(Distribution):
    """The conjugate prior of a regression's coefficients and its "variance".

    variance ~ InverseGamma(shape, scale), and coefficients ~ MultivariateNormal(location,
    variance * spread). A point is the coefficients and then the variance, or a dict of them.
    `marginal` also takes "scale", the root of the variance.

    >>> prior = MultivariateNormalInverseGamma([0, 1], [8, 2], 3, 6, names=["intercept", "x"])
    >>> prior.marginal("x")
    StudentT(df=6, location=1, scale=2)
    """

    shape: float
    scale: float
    _unit: MultivariateNormal  # the coefficients, at a variance of 1
    _expectation_draws = 2**14

    def __init__(
        self,
        location: Any,
        spread: Any,
        shape: float,
        scale: float,
        names: Sequence[str] | None = None,
    ) -> None:
        self.__dict__.update(shape=shape, scale=scale)
        self.__dict__["_unit"] = MultivariateNormal(location, spread, names)
        check_single(self, shape=POSITIVE, scale=POSITIVE)

    location = property(lambda self: self._unit.mean)
    spread = property(lambda self: self._unit.covariance)
    names = property(lambda self: self._unit.names)

    @property
    def parameters(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("location", "spread", "shape", "scale", "names")}

    @property
    def mean(self) -> Floats:
        return np.append(self._coefficients.mean, self._variance.mean)

    @property
    def mode(self) -> Floats:
        return np.append(self.location, self.scale / (self.shape + 1 + len(self.location) / 2))

    @property
    def _pieces(self) -> Sequence[Any]:
        return *(self.names or range(len(self.location))), "variance"

    def marginal(self, names: Any) -> Any:
        """Of one coefficient or a list of them, or of "variance" or "scale"."""
        if isinstance(names, str) and names not in (self.names or ()):
            if names == "variance":
                return self._variance
            if names == "scale":
                return RootInverseGamma(self.shape, self.scale)
        return self._coefficients.marginal(names)

    def logpdf(self, x: Any) -> Any:
        count = len(self.location)
        if isinstance(x, Mapping) and self.names and {*self.names, "variance"} <= x.keys():
            x = np.stack(np.broadcast_arrays(*(x[n] for n in (*self.names, "variance"))), axis=-1)
        if isinstance(x, Mapping) or np.shape(x)[-1:] != (count + 1,):
            raise DataError(f"A point is the {count} coefficients and then the variance.")
        x = np.asarray(x, dtype=float)
        variance = np.where(x[..., -1] > 0, x[..., -1], 1)
        standard = self.location + (x[..., :-1] - self.location) / np.sqrt(variance)[..., None]
        given = self._unit.logpdf(standard) - count * np.log(variance) / 2
        return plain(np.asarray(self._variance.logpdf(x[..., -1]) + given))

    def entropy(self) -> float:
        log_variance = math.log(self.scale) - scipy.special.digamma(self.shape)
        given = self._unit.entropy() + len(self.location) * log_variance / 2
        return float(self._variance.entropy() + given)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        variance = self._variance._draw(n, rng)[:, None]
        deviations = self._unit._draw(n, rng) - self.location
        return np.hstack([self.location + deviations * np.sqrt(variance), variance])

    @property
    def _variance(self) -> InverseGamma:
        return InverseGamma(self.shape, self.scale)

    @property
    def _coefficients(self) -> MultivariateStudentT:
        scale = self.spread * (self.scale / self.shape)
        return MultivariateStudentT(2 * self.shape, self.location, scale, self.names)
