"""A distribution on a finite list of numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import log_cumulative, pointwise
from likely.distributions.numerics.quantiles import forgiving
from likely.distributions.parameters import FINITE, Real, checked, checked_probabilities
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable

ROUNDING = 1e-13  # values this close, in proportion, are one value: 0.1 + 0.2 is 0.3


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Finite(Univariate):
    """Increasing `values`, each with its probability. Arithmetic on counts gives one.

    >>> Finite([-1, 2.5], [0.6, 0.4]).quantile(0.7)
    2.5
    """

    values: Floats
    probabilities: Floats

    def __post_init__(self) -> None:
        values = checked("Finite's values", self.values, FINITE)
        probabilities = checked_probabilities("Finite's probabilities", self.probabilities)
        if np.shape(values) != probabilities.shape or np.any(np.diff(values) <= 0):
            raise DataError(f"Finite's values must rise, one for each probability, not {values}.")
        self.__dict__.update(values=values, probabilities=probabilities)

    discrete = True

    @property
    def support(self) -> tuple[Real, Real]:
        values, _ = self._terms
        return float(values[0]), float(values[-1])

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        possible = self.probabilities > 0
        return self.values[possible], self.probabilities[possible]

    @cached_property
    def _log_sums(self) -> tuple[Floats, Floats]:
        return log_cumulative(np.log(self.probabilities))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        last = self._reached(x) - 1
        found = np.abs(x - self.values[last]) <= ROUNDING * np.abs(self.values[last])
        return np.select([found, np.isnan(x)], [np.log(self.probabilities[last]), x], -np.inf)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return np.where(np.isnan(x), x, self._log_sums[int(upper)][self._reached(x)])

    def _invert(self, p: Real, upper: bool) -> Real:
        sign = -1 if upper else 1
        inner = self._log_sums[int(upper)][1:-1]
        return self.values[np.searchsorted(sign * inner, sign * np.log(forgiving(p, upper)))]

    def _reached(self, x: Real) -> Real:
        """How many of the values are at most `x`."""
        return np.searchsorted(self.values, x * (1 + np.copysign(ROUNDING, x)), side="right")
