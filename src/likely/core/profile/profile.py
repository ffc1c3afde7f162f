"""A summary of a table's rows that is fine enough to stand for them in a test of drift.

A model's draws will not do: any way in which it misfits its rows would show as drift.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, are_codes, finite, is_amount
from likely.core.profile.centroids import Centroids
from likely.core.profile.correlations import LABEL, Feature
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False)
class Profile:
    """Each column's values as centroids of a few rows, and the correlations between the columns.

    Attributes:
        weight: that of all the rows, in whose units the other weights are.
        worth: how many independent rows a unit of weight stands for.
        refined: the weight when the centroids were last placed.
        clocks: the columns of dates and running numbers.
        spans: pairs of columns of dates, the first of which is also counted from the second.
        lengths: how many centroids each column has, and then each of `spans`.
        centroids: their values and their weights. A label's value is its code.
        outer: that of each one's `Centroids`.
        pairs: what `correlations` gives, above the diagonal.
    """

    weight: float
    worth: float
    refined: float
    clocks: tuple[int, ...]
    spans: tuple[tuple[int, int], ...]
    lengths: tuple[int, ...]
    centroids: Floats
    outer: Floats
    features: tuple[tuple[int, int], ...]
    pairs: Floats

    def checks(self) -> Verdicts:
        total, count = sum(self.lengths), len(self.features)
        return {
            "weight": is_amount(self.weight),
            "worth": is_amount(self.worth) and self.worth > 0,
            "refined": is_amount(self.refined),
            "centroids": finite(self.centroids, 2, total) and are_amounts(self.centroids[1], total),
            "outer": are_amounts(self.outer, len(self.lengths), 2),
            "pairs": finite(self.pairs, 3, count * (count - 1) // 2),
        }

    def suits(self, label_counts: Sequence[int]) -> bool:
        """Whether it can be of columns with so many labels each, as a file may claim."""
        width = len(label_counts)
        return (
            len(self.lengths) == width + len(self.spans)
            and all(at < width for places in (self.clocks, *self.spans) for at in places)
            and all(
                at < width and aspect < LABEL + label_counts[at] for at, aspect in self.features
            )
            and all(
                are_codes(margin.values, count)
                for count, margin in zip(label_counts, self.margins, strict=False)
                if count
            )
        )

    @cached_property
    def margins(self) -> list[Centroids]:
        parts = np.split(self.centroids, np.cumsum(self.lengths)[:-1], axis=1)
        pairs = zip(parts, self.outer, strict=True)
        return [Centroids(values, weights, outer) for (values, weights), outer in pairs]

    def correlations(self, features: Sequence[Feature]) -> Floats:
        """As `correlations` gives them for the rows. Features that were not kept have none."""
        count = len(self.features)
        square, (first, second) = np.zeros((3, count + 1, count + 1)), np.triu_indices(count, 1)
        square[:, first, second] = square[:, second, first] = self.pairs
        # After many small updates, they may no longer be those of most of the rows.
        square[0] *= self.worth if square[0].max() > self.weight / 2 else 0
        places = {feature: place for place, feature in enumerate(self.features)}
        kept = np.array([places.get(feature, count) for feature in features], np.intp)
        return square[:, kept[:, None], kept]

    def faded(self, forget: float) -> "Profile":
        return replace(
            self,
            weight=self.weight * forget,
            refined=self.refined * forget,
            centroids=self.centroids * [[1], [forget]],
            outer=self.outer * forget,
            pairs=self.pairs * [[forget], [1], [1]],
        )
