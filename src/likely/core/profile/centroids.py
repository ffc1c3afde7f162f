"""A column's values as the means of short runs of them, as in a t-digest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from likely.arrays import Flags, Floats
from likely.summaries.ordered import Ordered

_LEAST = 5  # rows behind each value, so that none gives a row away


@dataclass(frozen=True)
class Centroids(Ordered):
    """`outer` is the weight of the rows below the first value, and that above the last."""

    outer: Floats

    def scaled(self, factor: float) -> "Centroids":
        return replace(self, weights=self.weights * factor, outer=self.outer * factor)

    @property
    def edges(self) -> Floats:
        """Where one run ends and the next begins."""
        return self.values[:-1] / 2 + self.values[1:] / 2

    def absorbing(self, new: Ordered) -> "Centroids":
        """With the weight of each new value added to the nearest, which stays where it is."""
        weights = np.bincount(
            self.edges.searchsorted(new.values, "right"), new.weights, len(self.values)
        )
        beyond = new.values < self.values[0], new.values > self.values[-1]
        outer = np.array([new.weights[side].sum() for side in beyond])
        return Centroids(self.values, self.weights + weights, self.outer + outer)

    def countable(self, cuts: Floats) -> Floats:
        """The cuts, with those among the values moved to the edges."""
        after = self.values.searchsorted(cuts)
        inside = (after > 0) & (after < len(self.values))
        return np.unique(np.r_[cuts[~inside], self.edges[after[inside] - 1]])

    def counts_like(self, cuts: Floats, shares: Floats) -> Floats:
        """The outer rows could be anywhere beyond the ends, so they follow `shares` there."""
        counts = self.counts(cuts)
        first, last = cuts.searchsorted(self.values[[0, -1]], "right")
        ends = (first, slice(first)), (last, slice(last + 1, None))
        for (end, beyond), weight in zip(ends, self.outer, strict=True):
            if wanted := shares[beyond].sum():
                moved = min(weight, wanted * self.weight, counts[end])
                counts[beyond] += moved * shares[beyond] / wanted
                counts[end] -= moved
        return counts


def exact(margin: Ordered) -> Centroids:
    return Centroids(margin.values, margin.weights, np.zeros(2))


def packed(margins: Sequence[Centroids]) -> tuple[tuple[int, ...], Floats, Floats]:
    """Their lengths, their values and weights end to end, and their outer weights."""
    return (
        tuple(len(one.values) for one in margins),
        np.hstack([[one.values, one.weights] for one in margins]),
        np.array([one.outer for one in margins]),
    )


def compressed(margin: Ordered, worth: float) -> Centroids:
    """The runs are shortest toward the ends, and a value with many rows stays as it is.

    `worth` is the number of rows in a unit of weight.
    """
    if not len(margin.values):
        return exact(margin)
    count, ranks = margin.weight * worth, (margin.reached - margin.weights / 2) * worth
    depths = np.minimum(ranks, count - ranks).clip(0)
    steps = np.where(depths < 4 * _LEAST**2, depths / _LEAST, 4 * np.sqrt(depths) - 4 * _LEAST)
    runs = np.where(ranks < count / 2, np.floor(steps), -1 - np.floor(steps))
    means, weights = _means(margin, np.r_[True, runs[1:] != runs[:-1]])
    if (large := weights * worth > _LEAST - 0.01).any():
        means = means[large]
    else:
        means = _means(margin, np.arange(len(runs)) == 0)[0]
    found = exact(Ordered(means, np.zeros(len(means)))).absorbing(margin)
    held = found.weights > 0  # all of a run's rows may be nearer to the means beside it
    return Centroids(means[held], found.weights[held], found.outer)


def _means(margin: Ordered, starts: Flags) -> tuple[Floats, Floats]:
    """Of the runs that begin at these flags, with their weights. A lone value stays exact."""
    which, firsts = starts.cumsum() - 1, margin.values[starts]
    weights = np.add.reduceat(margin.weights, np.flatnonzero(starts))
    offsets = (margin.values - firsts[which]) * (margin.weights / weights[which])
    return firsts + np.bincount(which, offsets), weights
