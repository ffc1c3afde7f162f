"""The variational posterior of a Bayesian mixture of normals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.uncertainty import flattened
from likely.distributions.base import Distribution
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.errors import unknown
from likely.models.mixture.fitted_mixture import FittedMixture


@dataclass(frozen=True, eq=False, repr=False)
class MixturePosterior(Distribution):
    """A Dirichlet over the "weights", and a normal-inverse-Wishart for each of the "components".

    They are independent. A point is a dict of those two, with a point for each component.
    """

    fitted: FittedMixture

    @property
    def parameters(self) -> dict[str, Any]:
        fitted = self.fitted
        return {
            "weights": Dirichlet(1 + fitted.weight * fitted.weights),
            "components": fitted.posteriors,
        }

    @property
    def _pieces(self) -> Sequence[Any]:
        return tuple(self.parameters)

    def marginal(self, name: str) -> Any:
        """The Dirichlet for "weights", or the list of posteriors for "components"."""
        if name not in self.parameters:
            raise unknown("parameter", name, self.parameters)
        return self.parameters[name]

    @property
    def mean(self) -> dict[str, Any]:
        return self._each(lambda posterior: posterior.mean)

    @property
    def mode(self) -> dict[str, Any]:
        return self._each(lambda posterior: posterior.mode)

    def logpdf(self, x: Any) -> Any:
        weights, components = self.parameters.values()
        pairs = zip(components, x["components"], strict=True)
        return weights.logpdf(x["weights"]) + sum(
            posterior.logpdf(point) for posterior, point in pairs
        )

    def entropy(self) -> float:
        weights, components = self._each(lambda posterior: posterior.entropy()).values()
        return weights + sum(components)

    def expect(self, function: Any) -> Any:
        """The average of `function` of a point, over 1,000 seeded draws."""
        rng = np.random.default_rng(0)
        return np.mean([function(self._point(rng)) for _ in range(1000)], axis=0)

    def drawn(self, rng: np.random.Generator) -> FittedMixture:
        """The mixture of normals at one draw."""
        fitted = self.fitted
        return replace(fitted, kind=fitted.kind.without_prior(), table=drawn_table(fitted, rng))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self._each(lambda posterior: posterior.sample(n, rng))

    def _point(self, rng: np.random.Generator) -> dict[str, Any]:
        weights, components = self._draw(1, rng).values()
        return {
            "weights": weights[0],
            "components": [{k: v[0] for k, v in c.items()} for c in components],
        }

    def _each(self, ask: Any) -> dict[str, Any]:
        weights, components = self.parameters.values()
        return {"weights": ask(weights), "components": [ask(posterior) for posterior in components]}


def drawn_table(fitted: FittedMixture, rng: np.random.Generator) -> Floats:
    """The mixture's table with its weights and its clusters' numbers drawn from the posterior."""
    table = fitted.table.copy()
    table[:, 0] = np.log(rng.standard_gamma(1 + fitted.weight * fitted.weights) / fitted.weight)
    for row, posterior in zip(table, fitted.posteriors, strict=False):
        drawn = flattened(posterior.sample(1, rng))
        row[1 : 1 + len(drawn)] = drawn
    return table
