"""Positive numbers, summed so that the gap between their two means keeps its digits."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.summaries.events import log_gap
from likely.summaries.moments import Moments, column_moments


class Gaps(NamedTuple):
    """`gap` is Σ weight * (log mean - log x), which is tiny for values that are close together."""

    moments: Moments
    gap: float

    @property
    def weight(self) -> float:
        return self.moments.weight

    @property
    def cells(self) -> float:
        return self.moments.cells

    def merge(self, other: "Gaps") -> "Gaps":
        whole = self.moments.merge(other.moments)
        parts = (part for part in (self, other) if part.weight)
        return Gaps(
            whole, sum(p.gap + p.weight * log_gap(p.moments.mean / whole.mean) for p in parts)
        )

    def scaled(self, factor: float) -> "Gaps":
        return Gaps(self.moments.scaled(factor), self.gap * factor)


def gaps_of(cells: Floats, weights: Floats) -> Gaps:
    """The summary of one column. `weights` is empty if all are 1."""
    moments = column_moments(cells, weights)[0]
    if not moments.weight:
        return Gaps(moments, 0.0)
    ratios = cells / moments.mean
    logs = np.log(np.maximum(ratios, 5e-324) if moments.low / moments.mean == 0 else ratios)
    ratios -= 1
    ratios -= logs
    gaps = column_moments(ratios, weights)[0]
    return Gaps(moments, gaps.mean * gaps.weight)
