"""A distribution of one number or one label, seen as a joint distribution of one variable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.finite import Finite
from likely.distributions.evidence import Evidence
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.errors import DataError

_QUANTILES = 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Lone(Joint):
    """What every one-variable part of a product shares. Users never meet one."""

    only: Distribution

    names = None
    dimension = 1

    @property
    def covariance(self) -> Floats:
        mean = self.only.mean
        return np.array([[self.only.expect(lambda x: (x - mean) ** 2)]])

    @property
    def mode(self) -> Any:
        return [self.only.mode]

    def entropy(self) -> float:
        return self.only.entropy()

    @property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        return self.only._labels

    def _variable(self, position: int) -> Distribution:
        return self.only

    def _marginal(self, positions: Sequence[int]) -> Joint:
        return self

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        from likely.distributions.rows.probes import probe_variable

        return probe_variable(self.only, n)


class LoneLabel(Lone):
    """A Categorical."""

    only: Categorical

    def _log_density(self, cells: Floats) -> Floats:
        codes = np.nan_to_num(cells[:, 0], nan=-1).astype(np.intp)
        return np.log(np.append(self.only._values, 1))[codes]

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.choice(len(self.only.labels), (n, 1), p=self.only._values).astype(float)

    def _condition(self, evidence: Evidence) -> Conditioned:
        joint = self.only._values * evidence.labels[0]
        if not (total := joint.sum()):
            return IMPOSSIBLE
        if evidence.settled:
            return Conditioned(None, math.log(total))
        posterior = Categorical(dict(zip(self.only.labels, joint / total, strict=True)))
        return Conditioned(LoneLabel(posterior), math.log(total))

    def _nodes(self) -> tuple[Floats, Floats]:
        possible = self.only._values > 0
        return np.argwhere(possible).astype(float), self.only._values[possible]


class LoneNumber(Lone):
    """A Univariate."""

    only: Univariate

    @property
    def covariance(self) -> Floats:
        return np.array([[self.only.variance]])

    def _log_density(self, cells: Floats) -> Floats:
        return np.where(cells == cells, self.only.logpdf(cells), 0)[:, 0]

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self.only._draw(n, rng).astype(float)[:, None]

    def _condition(self, evidence: Evidence) -> Conditioned:
        value = evidence.numbers[0]
        if evidence.noise is None or not evidence.noise.any():
            rest = None if evidence.settled else LoneNumber(Delta(value))
            return Conditioned(rest, self.only.logpdf(value), int(not self.only.discrete))
        if self.only.discrete:
            return self._measured_count(Normal(value, math.hypot(*evidence.noise[0])))
        result = as_vector(self.only)._condition(evidence)
        rest = result.distribution and LoneNumber(result.distribution._variable(0))
        return result._replace(distribution=rest)

    def _measured_count(self, likelihood: Normal) -> Conditioned:
        values, masses = self.only._terms
        logs = np.log(masses) + likelihood.logpdf(values)
        order, total = np.argsort(values), np.logaddexp.reduce(logs)
        posterior = Finite(values[order], np.exp(logs - total)[order])
        return Conditioned(LoneNumber(posterior), float(total), 1)

    def _nodes(self) -> tuple[Floats, Floats]:
        if self.only.discrete:
            values, masses = self.only._terms
            return values[:, None], masses
        evenly = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return self.only.quantile(evenly)[:, None], np.full(_QUANTILES, 1 / _QUANTILES)


def as_vector(number: Distribution) -> Any:
    """A normal, a Student t or a mixture of them, as its twin over a vector of length 1."""
    if isinstance(number, Mixture):
        return Mixture(number.weights, [as_vector(part) for part in number.components])
    if isinstance(number, Univariate) and number._shape:
        raise DataError(f"This needs one number for each parameter, not arrays: {number}.")
    if isinstance(number, Normal | Delta):
        return MultivariateNormal([number.mean], [number.variance])
    if isinstance(number, StudentT):
        return MultivariateStudentT(number.df, [number.location], [number.scale**2])
    raise DataError(f"This needs a Normal or a mixture of them, not {number!r}.")
