"""A column's values themselves, for estimates such as the median that no sums can give."""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, are_cells
from likely.registry import saveable
from likely.summaries.moments import Moments
from likely.threads import ordered_map

_SMALL = 2**14
# Some values, and their weights: one for each, or one for all.
Part = tuple[Floats, Floats]


@saveable
class Held(NamedTuple):
    moments: Moments
    parts: tuple[Part, ...]

    @property
    def weight(self) -> float:
        return self.moments.weight

    @property
    def cells(self) -> float:
        return self.moments.cells

    def merge(self, other: "Held") -> "Held":
        parts = self.parts + other.parts
        if len(parts[-1][0]) + len(parts[-2][0]) < _SMALL:
            parts = (*parts[:-2], _joined(parts[-2:]))
        return Held(self.moments.merge(other.moments), parts)

    def scaled(self, factor: float) -> "Held":
        parts = tuple((values, weights * factor) for values, weights in self.parts)
        return Held(self.moments.scaled(factor), parts)

    def absolute_deviation(self, centre: float) -> float:
        """Σ weight * |x - centre|."""

        def of_part(part: Part) -> float:
            gaps = part[0] - centre
            return _weighted_sum(np.abs(gaps, out=gaps), part[1])

        return math.fsum((ordered_map if self.parts[1:] else map)(of_part, self.parts))

    def median(self) -> float:
        """The point with half the weight on either side; the middle of them if there are many."""
        half, (values, weights) = self.weight / 2, self.parts[0]
        if len(self.parts) == len(weights) == 1 and len(values) <= _SMALL:
            values = np.sort(values)
            low, high = values.item((len(values) - 1) // 2), values.item(len(values) // 2)
            return low + (high - low) / 2
        stride = int(self.cells // _SMALL)
        if stride > 1:  # a sample brackets the median, so that only a few values need sorting
            sample = np.concatenate([values[::stride] for values, _ in self.parts])
            low, high = np.quantile(sample, [0.485, 0.515])

            def of_part(part: Part) -> tuple[float, Part]:
                values, weights = part
                below = values < low
                near = np.flatnonzero(below ^ (values <= high))
                near_weights = weights if len(weights) == 1 else weights[near]
                return _weighted_sum(below, weights), (values[near], near_weights)

            below, nearby = zip(*ordered_map(of_part, self.parts), strict=True)
            if (found := _reaching(_joined(nearby), half - sum(below), half)) is not None:
                return found
        return _reaching(_joined(self.parts), half, half) or 0.0

    def checks(self) -> Verdicts:
        parts = (
            are_cells(values, len(values))
            and (are_amounts(weights, 1) or are_amounts(weights, len(values)))
            for values, weights in self.parts
        )
        return {"parts": self.parts and all(parts)}


def _reaching(part: Part, level: float, size: float) -> float | None:
    """The value at which the sorted weights add up to `level`, if that is within them."""
    values, weights = part
    if not len(values):
        return None
    alike = weights.min() == weights.max()
    order = slice(None) if alike else values.argsort()
    values, reached = np.sort(values) if alike else values[order], weights[order].cumsum()
    first, last = np.searchsorted(reached, [level - 1e-12 * size, level + 1e-12 * size])
    if level <= 1e-12 * size or last >= len(values):
        return None
    return float(values[first] + (values[last] - values[first]) / 2)


def _joined(parts: tuple[Part, ...]) -> Part:
    weights = [np.broadcast_to(weights, values.shape) for values, weights in parts]
    return np.concatenate([values for values, _ in parts]), np.concatenate(weights)


def _weighted_sum(values: Floats, weights: Floats) -> float:
    if len(weights) != 1:
        return float(np.einsum("i,i", values, weights))
    return float(weights[0] * (np.count_nonzero(values) if values.dtype == bool else values.sum()))
