"""A column's distinct values in order, with the weight of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.sorting import sort_runs
from likely.summaries.moments import Moments, column_moments

_MOST_STEPS = 2**17  # in a column that is taken to be rounded


@dataclass(frozen=True)
class Ordered:
    """Weight 3 and three copies give the same one, so all that follows from it agrees too."""

    values: Floats
    weights: Floats

    @cached_property
    def moments(self) -> Moments:
        return column_moments(self.values[:, None], self.weights)[0]

    @cached_property
    def reached(self) -> Floats:
        """The weight up to and including each value."""
        return self.weights.cumsum()

    @property
    def weight(self) -> float:
        return float(self.reached[-1]) if len(self.values) else 0.0

    def quantile(self, p: Any) -> Any:
        """NumPy's default quantile of the values, each repeated by its weight."""
        whole, part = np.divmod(np.multiply(p, max(self.weight - 1, 0)), 1)
        places = np.searchsorted(self.reached, [whole, whole + 1], side="right")
        low, high = self.values[np.minimum(places, len(self.values) - 1)]
        return low + part * (high - low)

    @cached_property
    def quartile_range(self) -> float:
        return float(np.ptp(self.quantile([0.25, 0.75])))

    @cached_property
    def step(self) -> float:
        """What the values are rounded to, or 0. Only repeated values show that they are."""
        count = len(self.values)
        if not 1 < count <= min(_MOST_STEPS, 0.9 * self.weight):
            return 0.0
        gaps = np.diff(self.values)
        usual = np.quantile(gaps, 0.25, method="lower")
        step = gaps[abs(gaps - usual) <= 0.01 * usual].mean()
        steps = gaps[gaps < 100 * step] / step
        return float(step) if np.mean(abs(steps - np.rint(steps)) < 0.02) > 0.95 else 0.0

    def between_steps(self, edges: Floats, step: float) -> Floats:
        """`edges`, each moved to where rounding to `step` passes from one value to the next."""
        if not step:
            return edges
        origin = self.values[self.weights.argmax()]
        return np.unique(origin + (np.floor((edges - origin) / step + 1e-6) + 0.5) * step)

    def counts(self, cuts: Floats) -> Floats:
        """The weight before the first cut, from each to the next, and from the last."""
        before = np.r_[0, self.reached][np.searchsorted(self.values, cuts)]
        return np.diff(before, prepend=0, append=self.weight)


def ordered(values: Floats, weights: Floats | None = None) -> Ordered:
    """Leaves out empty cells. The weights, if any, must be above 0."""
    kept = values == values if np.isnan(values).any() else slice(None)
    values, carried = values[kept].copy(), np.empty(0) if weights is None else weights[kept].copy()
    sort_runs(values, carried, max(len(values), 1))
    weights = np.ones(len(values)) if weights is None else carried
    if (rises := values[1:] != values[:-1]).all():
        return Ordered(values, weights)
    firsts = np.flatnonzero(np.r_[True, rises])
    return Ordered(values[firsts], np.add.reduceat(weights, firsts))


def ranks(values: Floats) -> Integers:
    """Each value's place among the distinct ones. None may be empty."""
    values, order = values.copy(), np.arange(len(values), dtype=float)
    sort_runs(values, order, max(len(values), 1))
    found = np.zeros(len(values), dtype=np.int64)
    found[order[1:].astype(np.int64)] = np.cumsum(values[1:] != values[:-1])
    return found
