"""Positive numbers, summed so that the gap between their two means keeps its digits."""

from typing import NamedTuple

from likely.arrays import Floats
from likely.kernels.column_slopes import log_gap_sum
from likely.registry import saveable
from likely.summaries.events import log_gap
from likely.summaries.moments import Moments


@saveable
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


def gaps_of(cells: Floats, weights: Floats, moments: Moments) -> Gaps:
    """The summary of one column with these moments. `weights` is empty if all are 1."""
    return Gaps(moments, log_gap_sum(cells, weights, moments.mean) if moments.weight else 0.0)
