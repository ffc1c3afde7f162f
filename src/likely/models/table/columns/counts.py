"""A column's distinct values and their weights."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats


class ValueCounts(NamedTuple):
    """A column's distinct values in order, and the weight of each."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, cells: Floats, weights: Floats) -> "ValueCounts":
        seen = cells == cells
        values, places = np.unique(cells[seen] + 0.0, return_inverse=True)
        return cls(values, np.bincount(places, weights[seen]).astype(float))

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def whole(self) -> bool:
        return bool((np.rint(self.values) == self.values).all())

    def where(self, chosen: Flags) -> "ValueCounts":
        return ValueCounts(self.values[chosen], self.counts[chosen])


def unseen_probability(counts: Floats) -> float:
    """The chance that the next value is none of those counted.

    It is Good and Turing's estimate, in which a value that was seen a few times counts a little.
    """
    total = counts.sum() + 1
    rare = np.minimum(counts, np.exp2(1 - counts)).sum()
    return float(max(rare, 1 / total) / total)
