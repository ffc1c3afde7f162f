"""A column's values as the means of short runs of them, as in a t-digest."""

from dataclasses import dataclass

import numpy as np

from likely.arrays import Floats
from likely.summaries.ordered import Ordered

_LEAST_CENTROID = 5  # rows


@dataclass(frozen=True)
class Centroids(Ordered):
    """`low` and `high` are the extremes of the values that they stand for."""

    low: float
    high: float

    def countable(self, cuts: Floats) -> Floats:
        """The cuts, moved to where one run ends and the next begins, so that `counts` are right."""
        after = self.values.searchsorted(cuts)
        after = after[(after > 0) & (after < len(self.values))]
        middles = self.values[after - 1] / 2 + self.values[after] / 2
        return np.unique(np.r_[cuts[(cuts <= self.low) | (cuts > self.high)], middles])


def compressed(margin: Ordered, worth: float) -> Ordered:
    """The runs are shortest toward the ends, and a value with many rows stays as it is.

    `worth` is the number of rows in a unit of weight.
    """
    if not len(margin.values):
        return margin
    count, ranks = margin.weight * worth, (margin.reached - margin.weights / 2) * worth
    least = np.clip(count / 8, 2, _LEAST_CENTROID)
    depths = np.minimum(ranks, count - ranks).clip(0)
    steps = np.where(depths < 4 * least**2, depths / least, 4 * np.sqrt(depths) - 4 * least)
    runs = np.where(ranks < count / 2, np.floor(steps), -1 - np.floor(steps))
    starts = np.r_[True, runs[1:] != runs[:-1]]
    which, firsts = starts.cumsum() - 1, margin.values[starts]
    weights = np.add.reduceat(margin.weights, np.flatnonzero(starts))
    offsets = (margin.values - firsts[which]) * (margin.weights / weights[which])
    return Ordered(firsts + np.bincount(which, offsets), weights)
