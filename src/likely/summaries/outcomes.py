"""The weight of each combination of labels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label

Outcome = tuple[Label, ...]


class Outcomes(NamedTuple):
    """`counts` is keyed by a label for each column, with None for an empty cell."""

    weight: float
    cells: float
    counts: dict[Outcome, float]

    def merge(self, other: "Outcomes") -> "Outcomes":
        counts = self.counts.copy()
        for outcome, count in other.counts.items():
            counts[outcome] = counts.get(outcome, 0.0) + count
        return Outcomes(self.weight + other.weight, self.cells + other.cells, counts)

    def scaled(self, factor: float) -> "Outcomes":
        counts = {outcome: count * factor for outcome, count in self.counts.items()}
        return Outcomes(self.weight * factor, self.cells, counts)


def outcomes_of(
    codes: Floats, weights: Floats | None, labels: Sequence[Sequence[Label]]
) -> Outcomes:
    """The outcomes of rows of label codes, leaving out rows that have none."""
    choices = [(None, *own) for own in labels]
    shape = [len(own) for own in choices]
    positions = np.fmax(codes + 1, 0).astype(np.intp)
    totals: Any
    if len(codes) == 1:
        found, totals = positions, np.ones(1) if weights is None else weights
    elif math.prod(shape) < 16 * len(codes) + 1000:
        totals = np.bincount(np.ravel_multi_index(tuple(positions.T), shape), weights)
        flat = np.flatnonzero(totals)
        found, totals = np.column_stack(np.unravel_index(flat, shape)), totals[flat]
    else:
        found, which = np.unique(positions, axis=0, return_inverse=True)
        totals = np.bincount(which, weights)
    counts = {
        tuple(map(tuple.__getitem__, choices, row)): float(total)
        for row, total in zip(found.tolist(), totals.tolist(), strict=True)
    }
    rows = len(codes)
    if counts.pop((None,) * len(labels), 0):
        rows = int(np.count_nonzero(positions.any(axis=1)))
    return Outcomes(math.fsum(counts.values()), rows, counts)
