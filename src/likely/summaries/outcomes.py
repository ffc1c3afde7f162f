"""The weight of each combination of labels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, all_equal, is_amount
from likely.registry import saveable

Outcome = tuple[Label, ...]


@saveable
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

    def checks(self) -> Verdicts:
        return {
            "weight": is_amount(self.weight),
            "cells": is_amount(self.cells),
            "counts": all_equal(map(len, self.counts)) and is_amount(*self.counts.values()),
        }


def outcomes_of(
    codes: Floats, weights: Floats | None, labels: Sequence[Sequence[Label]]
) -> Outcomes:
    """The outcomes of rows of label codes, leaving out rows that have none."""
    if len(codes) == 1:  # as in an update, where NumPy's overhead would be most of the work
        pairs = zip(labels, codes[0].tolist(), strict=True)
        outcome = tuple(known[int(code)] if code == code else None for known, code in pairs)
        weight = 1.0 if weights is None else float(weights[0])
        seen = outcome.count(None) < len(outcome)
        return Outcomes(weight, 1, {outcome: weight}) if seen else Outcomes(0.0, 0, {})
    choices = [(None, *known) for known in labels]
    shape = [len(known) for known in choices]
    positions = np.fmax(codes + 1, 0).astype(np.intp)
    totals: Any
    if math.prod(shape) < 16 * len(codes) + 1000:
        places = np.ravel_multi_index(tuple(positions.T), shape) if shape[1:] else positions[:, 0]
        totals = np.bincount(places, weights)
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
