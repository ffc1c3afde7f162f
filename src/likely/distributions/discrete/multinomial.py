"""Counts for each label that add up to a known number of trials."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.labelled import Labelled, multinomial_covariance
from likely.distributions.numerics.pointwise import plain
from likely.distributions.numerics.saddle_point import log_poisson
from likely.distributions.parameters import COUNT, Real, check_single, checked_probabilities
from likely.distributions.univariate import Univariate
from likely.registry import saveable


class CountVector(Labelled):
    """Independent counts, one for each label, given that their total is `trials`."""

    trials: int

    @abstractmethod
    def _log_count(self, count: Real, value: Real, mean: Real) -> Real:
        """The log mass of one such count, for a label (or all labels) with this parameter value."""

    @abstractmethod
    def _count(self, trials: Real, value: Real, others: Real) -> Univariate:
        """The distribution of one label's count, from its parameter value and the others' total."""

    @abstractmethod
    def _dispersion(self, value: Real) -> Real:
        """The squared relative spread of the rate of a label with this parameter value."""

    def marginal(self, label: Label) -> Univariate:
        """The distribution of one label's count."""
        value, others = self._split(label)
        return self._count(self.trials, value, others) if others else Binomial(self.trials, 1)

    @property
    def mean(self) -> Floats:
        return self.trials * self._values / self._values.sum()

    @property
    @abstractmethod
    def covariance(self) -> Floats:
        """The covariance of the counts, in the order of `labels`."""

    @property
    def std(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    def entropy(self) -> float:
        # The log mass is a sum of one term for each count, so the marginals are enough.
        with np.errstate(all="ignore"):
            total = self._log_count(self.trials, self._values.sum(), self.trials)
        for label, value, mean in zip(self.labels, self._values, self.mean, strict=True):
            total -= self.marginal(label).expect(partial(self._log_count, value=value, mean=mean))
        return float(total)

    def logpdf(self, x: Any) -> Real:
        x = self._vectors(x)
        logs = self._log_given_total(x, np.ones(len(self._values), dtype=bool))
        with np.errstate(invalid="ignore"):
            return plain(np.where(np.abs(x.sum(axis=-1) - self.trials) > 0, -np.inf, logs))

    def _log_given_total(self, x: Floats, seen: Flags) -> Floats:
        """The log mass of the counts that were `seen`, given their total. The others must be 0."""
        with np.errstate(all="ignore"):
            total, whole = x.sum(axis=-1), np.maximum(seen @ self._values, 1e-300)
            means = seen * self._values / whole[..., None] * total[..., None]
            logs = self._log_count(x, self._values, means).sum(axis=-1)
            logs -= self._log_count(total, whole, total)
        return np.where(((x < 0) | (np.floor(x) < x)).any(axis=-1), -np.inf, logs)

    def _apportioned(self, weights: Floats) -> Floats:
        """The counts that maximise Π weight^count / count!."""
        counts = np.floor(self.trials * weights / weights.sum())
        for _ in range(self.trials - int(counts.sum())):
            counts[(weights / (counts + 1)).argmax()] += 1
        return counts


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Multinomial(CountVector):
    """How often each label comes up in `trials` independent draws.

    >>> round(float(Multinomial(5, [0.25, 0, 0.75]).pdf([2, 0, 3])) * 512)
    135
    """

    trials: int
    probabilities: Any

    _field = "probabilities"

    def __post_init__(self) -> None:
        check_single(self, trials=COUNT)
        self._check_values(checked_probabilities)

    @property
    def covariance(self) -> Floats:
        return self.trials * multinomial_covariance(self._values)

    @property
    def mode(self) -> Floats:
        return self._apportioned(self._values)

    def _count(self, trials: Real, value: Real, others: Real) -> Binomial:
        return Binomial(trials, value / (value + others))

    def _dispersion(self, value: Real) -> Real:
        return 0.0

    def _log_count(self, count: Real, value: Real, mean: Real) -> Real:
        return log_poisson(count, mean)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.multinomial(self.trials, self._values, n)
