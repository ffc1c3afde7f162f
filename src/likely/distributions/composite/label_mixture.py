"""Mixtures of distributions that have a parameter for each label."""

from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.named import over_parameter


class LabelMixture(Mixture):
    """What `Mixture` gives when its components are Categoricals."""

    def marginal(self, label: Any) -> Any:
        if isinstance(label, list | tuple):  # a product's part is a Categorical
            pooled = Categorical(self.probabilities)
            return (over_parameter(pooled, *self._over) if self._over else pooled).marginal(label)
        return self._lone_marginal(label)

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.components[0].labels

    @property
    def probabilities(self) -> dict[Label, float]:
        """Of each label, whichever component gives it."""
        pooled = np.minimum(self._averaged(lambda component: component._values), 1)
        return dict(zip(self.labels, pooled.tolist(), strict=True))

    @property
    def mode(self) -> Label:
        return Categorical(self.probabilities).mode


class VectorMixture(Mixture):
    """What `Mixture` gives when its components are multinomials or Dirichlets."""

    labels = _pieces = property(lambda self: self.components[0].labels)

    covariance = Mixture._covariance

    @property
    def std(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def marginal(self, label: Label) -> Any:
        """The distribution of one label's count or probability."""
        return Mixture(self.weights, [component.marginal(label) for component in self.components])

    def _variable(self, position: int) -> Mixture:
        return self.marginal(self.labels[position])

    def entropy(self) -> float:
        """Averaged over 100,000 seeded draws."""
        return 0.0 - float(self.logpdf(self.sample(self._expectation_draws, seed=0)).mean())
