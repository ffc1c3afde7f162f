"""Mixtures of distributions that have a parameter for each label."""

from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.categorical import Categorical
from likely.distributions.labelled import EXPECTATION_DRAWS
from likely.distributions.mixture import Mixture
from likely.distributions.named import lone_marginal, over_parameter


class LabelMixture(Mixture):
    """What `Mixture` gives when its components are Categoricals."""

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

    def marginal(self, name: Any) -> Any:
        """As for a `Categorical`. A joint distribution has no part like this, so it is pooled."""
        if not isinstance(name, list | tuple):
            return lone_marginal(self, name)
        pooled = Categorical(self.probabilities)
        return lone_marginal(over_parameter(pooled, *self._over) if self._over else pooled, name)


class VectorMixture(Mixture):
    """What `Mixture` gives when its components are multinomials or Dirichlets."""

    labels = LabelMixture.labels

    covariance = Mixture._covariance

    @property
    def std(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def marginal(self, label: Label) -> Any:
        """The distribution of one label's count or probability."""
        return Mixture(self.weights, [component.marginal(label) for component in self.components])

    def entropy(self) -> float:
        """Averaged over 100,000 seeded draws."""
        return 0.0 - float(self.logpdf(self.sample(EXPECTATION_DRAWS, seed=0)).mean())
