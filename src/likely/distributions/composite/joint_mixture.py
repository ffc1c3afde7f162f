"""Mixtures of distributions of several variables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture, flattened
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.evidence import Evidence
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.gaussian.linear import Linear
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.low_rank_normal import LowRankNormal
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal, normal_of
from likely.distributions.joint import IMPOSSIBLE, NODE_COUNT, Conditioned, Joint
from likely.distributions.parameters import PROBABILITY, checked
from likely.errors import DataError

_WORTH_COMPILING = 256  # rows


class JointMixture(Mixture, Linear):
    """What `Mixture` gives when its components are joint distributions."""

    logpdf, entropy = Joint.logpdf, Joint.entropy
    covariance = Mixture._covariance

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.components[0].names

    @property
    def dimension(self) -> int:
        return self.components[0].dimension

    @property
    def mode(self) -> Any:
        """The highest of the peaks that are reached by climbing from each component's own."""
        sizes = [len(labels) for labels in self._labels.values()]
        if len(sizes) == self.dimension and math.prod(sizes) <= NODE_COUNT:
            return dict(zip(self._keys, self.to_table().mode.values(), strict=True))
        peaks = np.array([self._climbed(component) for _, component in self._live])
        return self._point(peaks[self._log_density(peaks).argmax()])

    def affine(self, matrix: Any, offset: Any = 0, names: Any = None) -> Mixture:
        parts = self._all(Linear, Elliptical)
        return Mixture(self.weights, [part.affine(matrix, offset, names) for part in parts])

    def mahalanobis(self, x: Any, y: Any = None) -> Any:
        """The distance of `x` from `y`, or from the mean, under the whole mixture's covariance."""
        return self._matched.mahalanobis(x, y)

    def whiten(self, x: Any) -> Floats:
        """`x` in coordinates where the whole mixture is centred, uncorrelated and of variance 1."""
        return self._matched.whiten(x)

    def principal_axes(self, count: int | None = None) -> tuple[Floats, Floats]:
        """The whole mixture's std along each axis, largest first, and the axes in rows."""
        return self._matched.principal_axes(count)

    def region(self, level: float = 0.95) -> "LevelSet":
        """The smallest region that holds `level` of the probability, to within about 0.002."""
        outside = 1 - checked("The level", level, PROBABILITY)
        cells, masses = self._nodes()
        with np.errstate(all="ignore"):
            logs = self._log_density(cells)
        least = np.quantile(logs, outside, weights=masses, method="inverted_cdf")
        return LevelSet(self, float(least) if outside else -math.inf)

    @cached_property
    def _matched(self) -> MultivariateNormal:
        """The normal with the same mean and covariance."""
        weights, parts = zip(*self._leaves, strict=True)
        if all(isinstance(part, LowRankNormal) for part in parts):
            gaps = np.array([part.mean for part in parts]) - self.mean
            spread = LowRank.averaged(np.array(weights), [part._spread for part in parts], gaps)
            if not spread.singular:
                return normal_of(self.mean, spread, self.names)
        return MultivariateNormal(self.mean, self.covariance, self.names)

    def _log_density(self, cells: Floats) -> Floats:
        if len(cells) >= _WORTH_COMPILING and self._rows.stackable:
            return self._rows.log_density(cells)
        return self._log_averaged(lambda component: component._log_density(cells))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._written(self._draw_cells(n, rng))

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return self._interleaved(n, rng, lambda component, count: component._draw_cells(count, rng))

    def _variable(self, position: int) -> Distribution:
        parts = [component._variable(position) for component in self.components]
        if position not in self._labels:
            return flattened(self.weights, parts)
        labels = self._labels[position]
        probabilities = np.minimum(self.weights @ [part._values for part in parts], 1)
        return Categorical(dict(zip(labels, probabilities, strict=True)))

    def _marginal(self, positions: Sequence[int]) -> Any:
        return Mixture(self.weights, [c._marginal(positions) for c in self.components])

    def _condition(self, evidence: Evidence) -> Conditioned:
        return self._reweighted(lambda component: component._condition(evidence))

    def _observe(self, matrix: Any, values: Any, noise: Any) -> Conditioned:
        return self._reweighted(lambda c: c._observe(matrix, values, noise), self._gaussians)

    def _times(self, other: Linear) -> Conditioned:
        return self._reweighted(lambda component: component._times(other), self._gaussians)

    def _plus(self, other: Any) -> Mixture:
        return Mixture(self.weights, [component._plus(other) for component in self._gaussians])

    def _added_to(self, other: Linear) -> Mixture:
        return flattened(self.weights, [c._added_to(other) for c in self._gaussians])

    @property
    def _gaussians(self) -> Sequence[Linear]:
        return self._all(Linear)

    def _all(self, *kinds: type) -> Sequence[Any]:
        for component in self.components:
            if not isinstance(component, kinds):
                raise DataError(
                    f"This is exact only for a mixture of normals, not of {component._kind}."
                )
        return self.components

    def _reweighted(
        self, update: Callable[[Any], Conditioned], components: Sequence[Joint] | None = None
    ) -> Conditioned:
        return mixed(self.weights, [update(part) for part in components or self.components])

    def _nodes(self) -> tuple[Floats, Floats]:
        return self._pooled(lambda component: component._nodes())

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return self._pooled(lambda c: c._probe(max(n // len(self.components), 64), rng))

    def _pooled(self, points: Callable[[Any], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        found = [(weight, *points(component)) for weight, component in self._live]
        masses = [weight * within for weight, _, within in found]
        return np.vstack([cells for _, cells, _ in found]), np.concatenate(masses)

    def _climbed(self, component: Joint) -> Floats:
        start = component._read(component.mode)[0][0]
        spreads = [
            0.0 if at in self._labels or one.discrete else np.ptp(one.interval(0.68)) / 2
            for at, one in enumerate(map(component.marginal, range(self.dimension)))
        ]
        if not any(spreads):
            return start

        def depth(step: Floats) -> float:
            return -self._log_density((start + step * spreads)[None])[0]

        with np.errstate(all="ignore"):
            found = scipy.optimize.minimize(depth, np.zeros_like(start), jac="3-point", tol=1e-9)
        return start + found.x * spreads if np.isfinite(found.fun) else start


@dataclass(frozen=True)
class LevelSet:
    """The points where a distribution's log density is at least `log_density`."""

    distribution: Joint
    log_density: float

    def contains(self, x: Any) -> Any:
        """Whether each point lies in the region."""
        return self.distribution.logpdf(x) >= self.log_density


def mixed(weights: Floats, results: Sequence[Conditioned]) -> Conditioned:
    """Bayes' rule over components, each of which has been conditioned on the same evidence."""
    possible = [
        (np.log(weight) + result.log_evidence, result)
        for weight, result in zip(weights, results, strict=True)
        if weight > 0 and result.log_evidence > -np.inf
    ]
    if not possible:
        return IMPOSSIBLE
    fewest = min(result.dimensions for _, result in possible)
    joint = np.array([log for log, result in possible if result.dimensions == fewest])
    parts: list[Any] = [r.distribution for _, r in possible if r.dimensions == fewest]
    odds = np.exp(joint - joint.max())
    mixture: Any = None if parts[0] is None else flattened(odds / odds.sum(), parts)
    return Conditioned(mixture, float(joint.max() + np.log(odds.sum())), fewest)
