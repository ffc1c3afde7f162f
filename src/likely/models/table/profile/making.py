"""The profile of a fit's rows, and of those that update it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likely.arrays import Floats
from likely.core.profile.centroids import Centroids, compressed, exact, packed
from likely.core.profile.correlations import FEWEST, Feature, correlations, features_of
from likely.core.profile.profile import Profile
from likely.data.block import Block
from likely.data.holding import Thinned
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.date import Date
from likely.models.table.profile.margins import (
    Span,
    label_counts,
    margin_of,
    pooled,
    span_margin,
    spans_of,
    without_placeholders,
)
from likely.summaries.ordered import Ordered

PROFILED_ROWS = 8192
MOST_FEATURES = 256
_FEWEST_ADDED = 50  # rows of an update, for their correlations to count
_NEGLIGIBLE = 0.01  # the old rows' weight, against that of the new
_MOVED = 0.025


def profile_of(rows: Thinned, columns: Sequence[ColumnType]) -> Profile:
    sample = _sample(rows, columns)
    spans = tuple(spans_of(sample, _dates(columns)))
    margins, unit = _margins(sample, spans, rows.weight), rows.weight / sample.total_weight
    clocks = tuple(at for at, column in enumerate(columns) if column.clock)
    counts = {at: label_counts(margins[at], len(own)) / unit for at, own in sample.labels.items()}
    steady = [at for at in range(len(columns)) if at not in clocks]
    features = tuple(features_of(steady, counts)[:MOST_FEATURES])
    worth = min(1 / unit, PROFILED_ROWS / rows.weight)
    kept = [
        exact(m) if at in sample.labels else compressed(m, worth) for at, m in enumerate(margins)
    ]
    pairs = _pairs(sample, features, unit)
    return Profile(rows.weight, worth, rows.weight, clocks, spans, *packed(kept), features, pairs)


def profile_with(earlier: Profile, rows: Thinned, columns: Sequence[ColumnType]) -> Profile:
    """Centroids cannot be split, so new ones are made only while the old are still small."""
    if earlier.weight < _NEGLIGIBLE * rows.weight:
        return profile_of(rows, columns)
    sample = _sample(rows, columns)
    margins, unit = _margins(sample, earlier.spans, rows.weight), rows.weight / sample.total_weight
    weight = earlier.weight + rows.weight
    variance = earlier.weight / earlier.worth + rows.weight * unit  # of a count of the rows
    worth = min(weight / variance, PROFILED_ROWS / weight)
    refines = earlier.weight <= 2 * min(rows.weight, earlier.refined)

    def joined(at: int, old: Centroids, new: Ordered) -> Centroids:
        if at in sample.labels:
            return exact(pooled(old, new))
        if old.weight and not refines:
            return old.absorbing(new)
        both = compressed(pooled(old, new), worth)
        return replace(both, outer=both.outer + old.outer)

    kept, pairs = list(map(joined, itertools.count(), earlier.margins, margins)), earlier.pairs
    if sample.total_weight >= _FEWEST_ADDED:
        pairs = _joined_pairs(earlier, _pairs(sample, earlier.features, unit), margins, 1 / unit)
    refined = weight if refines else earlier.refined
    clocks, spans, features = earlier.clocks, earlier.spans, earlier.features
    return Profile(weight, worth, refined, clocks, spans, *packed(kept), features, pairs)


def _dates(columns: Sequence[ColumnType]) -> list[int]:
    return [at for at, column in enumerate(columns) if isinstance(column, Date)]


def _sample(rows: Thinned, columns: Sequence[ColumnType]) -> Block:
    labels = {at: column.labels for at, column in enumerate(columns) if column.labels}
    return without_placeholders(replace(rows.sample, labels=labels), _dates(columns))


def _margins(sample: Block, spans: Sequence[Span], weight: float) -> list[Ordered]:
    """Of each column and then of each span, for rows of this `weight` in all."""
    margins = [margin_of(sample, at) for at in range(sample.cells.shape[1])]
    margins += [span_margin(sample, span) for span in spans]
    unit = weight / sample.total_weight
    return [Ordered(margin.values, margin.weights * unit) for margin in margins]


def _pairs(sample: Block, features: Sequence[Feature], unit: float) -> Floats:
    pairs = correlations(sample, features)[:, *np.triu_indices(len(features), 1)]
    return pairs * (pairs[0] >= FEWEST) * [[unit], [1], [1]]


def _joined_pairs(
    earlier: Profile, pairs: Floats, margins: Sequence[Ordered], worth: float
) -> Floats:
    """The means by weight. They are not the correlations of all the rows if a column has moved."""
    old, weights = earlier.pairs, earlier.pairs[0] + pairs[0]
    means = (old[0] * old[1:] + pairs[0] * pairs[1:]) / np.where(weights > 0, weights, 1)
    worth = min(worth, earlier.worth)
    moved = {at: _has_moved(earlier.margins[at], margins[at], worth) for at, _ in earlier.features}
    steady = np.array([not moved[at] for at, _ in earlier.features], bool)
    first, second = np.triu_indices(len(steady), 1)
    return np.vstack([weights * (steady[first] & steady[second]), means])


def _has_moved(a: Ordered, b: Ordered, worth: float) -> bool:
    """Whether, beyond chance, the two together are unlike either, by Kolmogorov's distance."""
    if not (fewer := min(a.weight, b.weight)):
        return False
    gaps = a.counts(a.values).cumsum() / a.weight - b.counts(a.values).cumsum() / b.weight
    beyond_chance = abs(gaps).max() - 2 / np.sqrt(fewer * worth)
    return bool(beyond_chance * fewer / (a.weight + b.weight) > _MOVED)
