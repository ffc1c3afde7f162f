"""The multivariate Student t distribution."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.composite.joint_mixture import mixed
from likely.distributions.discrete.delta import Delta
from likely.distributions.evidence import Evidence
from likely.distributions.gaussian.covariance import Covariance
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.joint import IMPOSSIBLE, Conditioned
from likely.distributions.numerics.saddle_point import log_gamma_density, log_gamma_ratio
from likely.distributions.parameters import POSITIVE_OR_INFINITE, Real, check_single
from likely.distributions.rows.stack import Stack
from likely.distributions.scalar.student_t import AS_NORMAL, StudentT, stretches
from likely.registry import saveable

_NEGLIGIBLE = 36.0  # a node this far below the best, in logs, is left out


@saveable
class MultivariateStudentT(Elliptical):
    """Heavy tails in several variables: density ∝ (1 + d² / df)^-((df + dimension) / 2).

    d is the Mahalanobis distance from `location` under the matrix `scale`. This is a normal whose
    covariance is `scale` over a Gamma(df / 2, df / 2) number. Infinite `df` gives the normal.

    >>> pair = MultivariateStudentT(3, [0, 0], [[1, 0.5], [0.5, 1]], names=["x", "y"])
    >>> pair.condition({"x": 3}).marginal("y")
    StudentT(df=4, location=1.5, scale=1.5)
    """

    df: float

    def __init__(
        self, df: float, location: Any, scale: Any, names: Sequence[str] | None = None
    ) -> None:
        self.__dict__["df"] = df
        check_single(self, df=POSITIVE_OR_INFINITE)
        self._set("location", location, "scale", scale, names)

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self._arguments, "scale": self.scale}

    @property
    def _arguments(self) -> dict[str, Any]:
        held = self._spread.held
        return {"df": self.df, "location": self._centre, "scale": held, "names": self.names}

    @property
    def location(self) -> Floats:
        return self._centre

    @property
    def scale(self) -> Floats:
        return self._spread.matrix

    @property
    def _df(self) -> float:
        return min(self.df, AS_NORMAL)

    @property
    def mean(self) -> Floats:
        return np.where((self.df > 1) | (self._spread.variances == 0), self._centre, np.inf)

    @property
    def covariance(self) -> Floats:
        if self.df > 2:
            return self.scale * (1 + 2 / (self.df - 2))
        return np.where(self.scale == 0, 0, np.copysign(np.inf, self.scale))

    def entropy(self) -> float:
        a, half, digamma = self._df / 2, self._spread.rank / 2, scipy.special.digamma
        # The expected fall from the peak, by its series where the digammas would cancel.
        fall = (a + half) * (digamma(a + half) - digamma(a))
        fall = half * (1 + (half + 1) / (2 * a)) if a > 1e5 * (1 + half) else fall
        peak = self._log_profile(np.zeros(()), self._spread.rank)
        return float(fall - peak + self._spread.log_determinant / 2)

    def _log_profile(self, squared_distances: Real, rank: int) -> Real:
        peak = log_gamma_ratio(self._df / 2, rank / 2) - rank / 2 * math.log(math.tau)
        return peak - (self._df + rank) / 2 * np.log1p(squared_distances / self._df)

    def _squared_radius(self, outside: Floats) -> Floats:
        if self.df > 1e9:
            return scipy.special.chdtri(self._spread.rank, outside)
        a, b = self._spread.rank / 2, self.df / 2  # d² / (df + d²) is Beta(a, b)
        fraction = scipy.special.betainccinv(a, b, outside)
        with np.errstate(divide="ignore", over="ignore"):
            return self.df * fraction / scipy.special.betaincinv(b, a, outside)

    def _stretched(self, normal: Floats) -> Floats:
        squared = np.einsum("ij,ij->i", normal, normal)
        radii = self._squared_radius(scipy.special.chdtrc(self._spread.rank, squared))
        return normal * np.sqrt(radii / squared)[:, None]

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        deviations = self._spread.colour(rng.standard_normal((n, self._spread.rank)))
        return self._centre + deviations * stretches(self._df, self._df, (n, 1), rng)

    def _moved(self, centre: Floats, spread: Covariance, names: Any) -> Self:
        return type(self)(self.df, centre, spread, names)

    def _variable(self, position: int) -> Distribution:
        centre, square = self._centre[position], self._spread.variances[position]
        return StudentT(self.df, centre, math.sqrt(square)) if square else Delta(float(centre))

    def _condition(self, evidence: Evidence) -> Conditioned:
        kept = evidence.remaining(self.dimension)
        if evidence.noise is not None and evidence.noise.any():
            return self._measured_with_noise(evidence, kept)
        measured = self._measured(evidence)
        distance, rank = measured.squared_distance, measured.rank
        if math.isinf(distance):
            return IMPOSSIBLE
        log_evidence = float(self._log_profile(distance, rank)) - measured.log_determinant / 2
        if not kept:
            return Conditioned(None, log_evidence, rank)
        stretch = math.sqrt((self._df + distance) / (self._df + rank))
        spread, names = measured.spread(kept, stretch), self._names_at(kept)
        rest = type(self)(self.df + rank, measured.mean[kept], spread, names)
        return Conditioned(rest, log_evidence, rank)

    def _measured_with_noise(self, evidence: Evidence, kept: list[int]) -> Conditioned:
        """A mixture of normals, by the trapezoid rule in the log of the gamma number.

        Its probabilities are right to about 1e-8.
        """
        if self.df > 1e12:
            return MultivariateNormal.after(self._measured(evidence), kept, self)
        a = self.df / 2
        step = 0.7 / math.sqrt(a + self.dimension / 2 + 2)
        highest = math.log(scipy.special.gammainccinv(a + len(evidence.numbers) / 2, 1e-16) / a)
        nodes, best = [], -math.inf
        for log_gamma in itertools.count(highest, -step):
            x = a * math.exp(log_gamma)
            log_weight = float(log_gamma_density(a, x)) + math.log(x * step)
            measured = self._measured(evidence, math.exp(-log_gamma / 2))
            nodes.append((log_weight + measured.log_density, measured))
            best = max(best, nodes[-1][0])
            # No later node can beat this bound, however well it explains the values.
            bound = log_weight + measured._replace(squared_distance=0).log_density
            if log_gamma < 0 and (bound < best - _NEGLIGIBLE or log_gamma < -200):
                break
            if best == -math.inf:
                return IMPOSSIBLE
        results = [
            MultivariateNormal.after(measured, kept, self)._replace(log_evidence=log_joint)
            for log_joint, measured in nodes
            if log_joint > best - _NEGLIGIBLE
        ]
        return mixed(np.ones(len(results)), results)

    @classmethod
    def _stack(cls, components: Sequence[Self]) -> Stack | None:
        from likely.distributions.rows.student import StudentStack

        gaussians = cls._gaussian_stack(components)
        return gaussians and StudentStack(gaussians, np.array([c._df for c in components]))
