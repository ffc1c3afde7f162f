"""A summary of a table's rows that is fine enough to stand for them in a test of drift.

A model's draws will not do: any way in which it misfits its rows would show as drift.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, are_codes, finite, is_amount
from likely.data.holding import Thinned
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.date import Date
from likely.models.table.profile.centroids import Centroids, compressed
from likely.models.table.profile.correlations import (
    FEWEST,
    LABEL,
    Feature,
    correlations,
    features_of,
)
from likely.models.table.profile.margins import (
    label_counts,
    margin_of,
    pooled,
    span_margin,
    spans_of,
    without_placeholders,
)
from likely.registry import saveable
from likely.summaries.ordered import Ordered

PROFILED_ROWS = 8192
MOST_FEATURES = 256
_FEWEST_ADDED = 50  # rows of an update, for their correlations to count
_MOVED = 0.025


@saveable
@dataclass(frozen=True, eq=False)
class Profile:
    """Each column's values as centroids of a few rows, and the correlations between the columns.

    Attributes:
        weight: that of all the rows, in whose units the other weights are.
        worth: how many independent rows a unit of weight stands for.
        lengths: how many centroids each column has, and then each of `spans`.
        centroids: their values and their weights. A label's value is its code.
        ranges: the least and the greatest value of each.
        pairs: what `correlations` gives, above the diagonal.
    """

    weight: float
    worth: float
    spans: tuple[tuple[int, int], ...]
    lengths: tuple[int, ...]
    centroids: Floats
    ranges: Floats
    features: tuple[tuple[int, int], ...]
    pairs: Floats

    def checks(self) -> Verdicts:
        total, count = sum(self.lengths), len(self.features)
        return {
            "weight": is_amount(self.weight),
            "worth": is_amount(self.worth),
            "centroids": finite(self.centroids, 2, total) and are_amounts(self.centroids[1], total),
            "ranges": finite(self.ranges, len(self.lengths), 2),
            "pairs": finite(self.pairs, 3, count * (count - 1) // 2),
        }

    def suits(self, columns: Sequence[ColumnType]) -> bool:
        """Whether it can be of these columns, as a file may claim."""
        width = len(columns)
        return (
            len(self.lengths) == width + len(self.spans)
            and all(max(span) < width for span in self.spans)
            and all(
                at < width and aspect < LABEL + len(columns[at].labels)
                for at, aspect in self.features
            )
            and all(
                are_codes(margin.values, len(column.labels))
                for column, margin in zip(columns, self.margins, strict=False)
                if column.labels
            )
        )

    @cached_property
    def margins(self) -> list[Centroids]:
        parts = np.split(self.centroids, np.cumsum(self.lengths)[:-1], axis=1)
        pairs = zip(parts, self.ranges.tolist(), strict=True)
        return [Centroids(values, weights, *ends) for (values, weights), ends in pairs]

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
            centroids=self.centroids * [[1], [forget]],
            pairs=self.pairs * [[forget], [1], [1]],
        )


def profile_of(rows: Thinned, columns: Sequence[ColumnType], earlier: Profile | None) -> Profile:
    """That of these rows, and of any `earlier` ones."""
    earlier = earlier if earlier and earlier.weight else None
    dates = [at for at, column in enumerate(columns) if isinstance(column, Date)]
    labels = {at: column.labels for at, column in enumerate(columns) if column.labels}
    sample = without_placeholders(replace(rows.sample, labels=labels), dates)
    spans = earlier.spans if earlier else tuple(spans_of(sample, dates))
    margins = [margin_of(sample, at) for at in range(len(columns))]
    margins += [span_margin(sample, span) for span in spans]
    if earlier:
        features = earlier.features
    else:
        counts = {at: label_counts(margins[at], len(own)) for at, own in labels.items()}
        steady = [at for at, column in enumerate(columns) if not column.clock]
        features = tuple(features_of(steady, counts)[:MOST_FEATURES])
    pairs = np.zeros((3, len(features), len(features)))
    if sample.total_weight >= (_FEWEST_ADDED if earlier else FEWEST):
        pairs = correlations(sample, features)

    weight, unit = rows.weight, rows.weight / sample.total_weight
    pairs = pairs[:, *np.triu_indices(len(features), 1)] * [[unit], [1], [1]]
    margins = [Ordered(margin.values, margin.weights * unit) for margin in margins]
    ends = [[*margin.values[:1], *margin.values[-1:]] for margin in margins]
    variance = weight * unit  # of a count of the rows
    if earlier:
        pairs = _joined_pairs(earlier, pairs, margins, 1 / unit) if pairs.any() else earlier.pairs
        for own, old in zip(ends, earlier.margins, strict=True):
            own.extend([old.low, old.high] if old.weight else [])
        weight, variance = weight + earlier.weight, variance + earlier.weight / earlier.worth
        margins = list(map(pooled, earlier.margins, margins))
    worth = min(weight / variance, PROFILED_ROWS / weight)
    margins = [one if at in labels else compressed(one, worth) for at, one in enumerate(margins)]
    return Profile(
        weight,
        worth,
        spans,
        tuple(len(margin.values) for margin in margins),
        np.hstack([[margin.values, margin.weights] for margin in margins]),
        np.array([[min(own, default=0.0), max(own, default=0.0)] for own in ends]),
        features,
        pairs,
    )


def _joined_pairs(
    earlier: Profile, pairs: Floats, margins: Sequence[Ordered], worth: float
) -> Floats:
    """The means by weight. They are not the correlations of all the rows if a column has moved."""
    old, weights = earlier.pairs, earlier.pairs[0] + pairs[0]
    means = (old[0] * old[1:] + pairs[0] * pairs[1:]) / np.where(weights > 0, weights, 1)
    worth = min(worth, earlier.worth)
    moved = {at: _has_moved(earlier.margins[at], margins[at], worth) for at, _ in earlier.features}
    steady = np.array([not moved[at] for at, _ in earlier.features])
    first, second = np.triu_indices(len(steady), 1)
    return np.vstack([weights * (steady[first] & steady[second]), means])


def _has_moved(a: Ordered, b: Ordered, worth: float) -> bool:
    """Whether, beyond chance, the two together are unlike either, by Kolmogorov's distance."""
    if not (fewer := min(a.weight, b.weight)):
        return False
    gaps = a.counts(a.values).cumsum() / a.weight - b.counts(a.values).cumsum() / b.weight
    beyond_chance = abs(gaps).max() - 2 / np.sqrt(fewer * worth)
    return bool(beyond_chance * fewer / (a.weight + b.weight) > _MOVED)
