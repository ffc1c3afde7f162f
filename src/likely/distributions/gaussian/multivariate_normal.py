"""The multivariate normal distribution, and its algebra."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.discrete.delta import Delta
from likely.distributions.evidence import Evidence, read_noise
from likely.distributions.gaussian.covariance import Covariance, Dense
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.gaussian.linear import Linear
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.measurement import Measured, measure
from likely.distributions.joint import IMPOSSIBLE, Conditioned
from likely.distributions.parameters import FINITE, checked
from likely.distributions.rows.stack import Stack
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.registry import saveable


@saveable
class MultivariateNormal(Elliptical, Linear):
    """The Gaussian: density exp(-d² / 2) / √det(2π covariance), at Mahalanobis distance d.

    `covariance` is a matrix, or a list of variances for independent variables. A singular one
    gives a distribution on its subspace, with densities per unit of that subspace's volume.

    >>> body = MultivariateNormal([170, 70], [[100, 60], [60, 144]], names=["height", "weight"])
    >>> body.condition({"height": 190}).marginal("weight")
    Normal(mean=82, std=10.39230485)
    """

    def __init__(self, mean: Any, covariance: Any, names: Sequence[str] | None = None) -> None:
        self._set("mean", mean, "covariance", covariance, names)

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self._arguments, "covariance": self.covariance}

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"mean": self._centre, "covariance": self._spread.held, "names": self.names}

    @property
    def mean(self) -> Floats:
        return self._centre

    @property
    def covariance(self) -> Floats:
        return self._spread.matrix

    def entropy(self) -> float:
        return (self._spread.rank * math.log(math.tau * math.e) + self._spread.log_determinant) / 2

    def _log_profile(self, squared_distances: Floats, rank: int) -> Floats:
        return -(squared_distances + rank * math.log(math.tau)) / 2

    def _squared_radius(self, outside: Floats) -> Floats:
        return _chi_square_beyond(self._spread.rank, outside.tobytes()).reshape(outside.shape)

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self._centre + self._spread.colour(rng.standard_normal((n, self._spread.rank)))

    def _moved(self, centre: Floats, spread: Covariance, names: Any) -> Any:
        return normal_of(centre, spread, names)

    def _variable(self, position: int) -> Distribution:
        mean, variance = self._centre[position], self._spread.variances[position]
        return Normal(mean, math.sqrt(variance)) if variance else Delta(float(mean))

    def _condition(self, evidence: Evidence) -> Conditioned:
        return self.after(self._measured(evidence), evidence.remaining(self.dimension), self)

    def _observe(self, matrix: Any, values: Any, noise: Any) -> Conditioned:
        matrix = self._linear_map(matrix)
        values = np.array(checked("Each value", values, FINITE), ndmin=1)
        if values.shape != (len(matrix),):
            raise DataError(
                f"The matrix has {len(matrix)} rows, but the values have shape {values.shape}."
            )
        bias, errors = read_noise(0 if noise is None else noise, range(len(matrix)))
        measured = measure(self._centre, self._spread.root, matrix, values - bias, errors)
        return self.after(measured, list(range(self.dimension)), self)

    def _plus(self, other: "MultivariateNormal") -> Self:
        spread = Dense(self.covariance + other.covariance)
        return self._moved(self._centre + other.mean, spread, self.names or other.names)

    @classmethod
    def after(cls, measured: Measured, kept: list[int], prior: Elliptical) -> Conditioned:
        """The `kept` variables of `prior` after a measurement."""
        if math.isinf(measured.squared_distance):
            return IMPOSSIBLE
        spread, names = measured.spread(kept), prior._names_at(kept)
        rest = normal_of(measured.mean[kept], spread, names) if kept else None
        return Conditioned(rest, measured.log_density, measured.rank)

    @classmethod
    def _stack(cls, components: Sequence[Self]) -> Stack | None:
        return cls._gaussian_stack(components)


def normal_of(mean: Floats, spread: Covariance, names: Any) -> MultivariateNormal:
    """The normal of the class that suits this form of covariance."""
    if isinstance(spread, LowRank):
        return late.LowRankNormal(mean, spread.loadings, spread.residuals, names)
    return MultivariateNormal(mean, spread, names)


@lru_cache(maxsize=256)
def _chi_square_beyond(df: int, probabilities: bytes) -> Floats:
    """Cached, since every component of a mixture is probed at the same probabilities."""
    return scipy.special.chdtri(df, np.frombuffer(probabilities))
