"""The Dirichlet-multinomial distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.discrete.beta_binomial import BetaBinomial
from likely.distributions.discrete.dirichlet import checked_counts, dirichlet_draws
from likely.distributions.discrete.labelled import multinomial_covariance
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.numerics.saddle_point import log_negative_binomial
from likely.distributions.parameters import COUNT, Real, check_single
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class DirichletMultinomial(CountVector):
    """A multinomial whose probabilities are unknown, and drawn once from Dirichlet(counts).

    >>> DirichletMultinomial(10, {"yes": 3, "no": 2}).mean
    array([6., 4.])
    """

    trials: int
    counts: Any

    _field = "counts"

    def __post_init__(self) -> None:
        check_single(self, trials=COUNT)
        self._check_values(checked_counts)

    @property
    def covariance(self) -> Floats:
        total = self._values.sum()
        return (
            self.trials * (total + self.trials) / (total + 1) * multinomial_covariance(self._values)
        )

    @property
    def mode(self) -> Floats:
        excess = np.maximum(self._values - 1, 0)
        if not excess.any():  # each trial then makes its own label likelier still
            return 1.0 * self.trials * (np.arange(len(excess)) == self._values.argmax())
        return self._apportioned(excess)  # one more gains the factor 1 + excess / (count + 1)

    def _count(self, trials: Real, value: Real, others: Real) -> BetaBinomial:
        return BetaBinomial(trials, value, others)

    def _dispersion(self, value: Real) -> Real:
        return 1 / value

    def _log_count(self, count: Real, value: Real, mean: Real) -> Real:
        return log_negative_binomial(count, value, mean)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.multinomial(self.trials, dirichlet_draws(self._values, n, rng))
