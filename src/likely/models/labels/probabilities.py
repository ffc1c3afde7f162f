"""What the categorical and multinomial families share: probabilities that sum to 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.core.uncertainty import Curvature, Intervals, ends_like, like, normal_reach
from likely.distributions.base import Distribution
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.labelled import multinomial_covariance
from likely.errors import DataError, listed
from likely.models.scalar.rates import wilson

REFERENCE_COUNT = 0.5


def keyed(labels: Sequence[Label], values: Any) -> Any:
    """`values` by label, or as a plain list where the labels are only positions."""
    if isinstance(labels, range):
        return values
    return dict(zip(labels, np.ravel(values).tolist(), strict=True))


def prior_counts(prior: Dirichlet | None, labels: Sequence[Label]) -> Floats:
    """The prior's count for each of `labels`: by label if it has them, else in their order."""
    if prior is None:
        return np.full(len(labels), REFERENCE_COUNT)
    named = isinstance(prior.counts, Mapping)
    if len(prior.labels) != len(labels) or (named and set(prior.labels) != set(labels)):
        raise DataError(
            f"The prior has counts for {listed(prior.labels)}, but the labels are {listed(labels)}."
        )
    return np.array([prior.counts[label] for label in labels]) if named else prior.counts


@dataclass(frozen=True)
class ProbabilityErrors(Curvature):
    """For the probabilities `estimates`, seen in `trials`. `model` is the form that they take."""

    model: Any
    estimates: Floats
    trials: float
    build: Callable[[Floats], Distribution]

    def standard_errors(self) -> dict[str, Any]:
        errors = np.sqrt(self.estimates * (1 - self.estimates) / self.trials)
        return {"probabilities": like(self.model, errors)}

    def intervals(self, level: float) -> Intervals:
        ends = wilson(self.estimates, self.trials, normal_reach(level))
        return {"probabilities": ends_like(self.model, *ends)}

    def covariance(self) -> Floats:
        return multinomial_covariance(self.estimates) / self.trials

    def directions(self) -> Floats:
        """In the logs of the counts, which are independent."""
        return np.diag(
            1 / np.sqrt(np.where(self.estimates > 0, self.estimates * self.trials, np.inf))
        )

    def moved(self, move: Floats) -> Distribution:
        estimates = self.estimates * np.exp(move)
        return self.build(estimates / estimates.sum())
