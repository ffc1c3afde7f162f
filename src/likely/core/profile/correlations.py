"""Correlations between columns of any kind, which do not depend on each column's own distribution.

Each number becomes two features: its normal score, and the size of that. Each common label becomes
one.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import scipy

from likely.arrays import Floats
from likely.data.block import Block
from likely.summaries.ordered import ranks

# A column, and `SCORE`, `SPREAD`, or `LABEL` plus a label's code.
Feature: TypeAlias = tuple[int, int]
SCORE, SPREAD, LABEL = 0, 1, 2

MOST_LABELS = 12  # of one column
FEWEST = 10  # rows, with a label or with both cells of a pair
_HELD = 2**20  # features of rows, at a time


def features_of(columns: Iterable[int], label_counts: Mapping[int, Floats]) -> list[Feature]:
    """Each column's most telling feature, then each one's next, and so on."""
    ranked = []
    for at in columns:
        aspects = [SCORE, SPREAD]
        if (counts := label_counts.get(at)) is not None:
            common = np.argsort(-counts, kind="stable")[: MOST_LABELS if len(counts) > 2 else 1]
            aspects = [LABEL + code for code in common.tolist() if counts[code] >= FEWEST]
        ranked += [(rank, at, aspect) for rank, aspect in enumerate(aspects)]
    return [(at, aspect) for _, at, aspect in sorted(ranked)]


def correlations(block: Block, features: Sequence[Feature]) -> Floats:
    """For each pair of features: their rows' weight, the correlation, and its variance per row.

    All three are 0 for a pair that has no correlation.
    """
    values, count = _standardised(block, features), len(features)
    sums, size = np.zeros((6, count, count)), max(_HELD // max(count, 1), 256)
    for first in range(0, len(block), size):
        x, weights = values[:, first : first + size], block.row_weights[first : first + size]
        seen = x == x
        present = np.ones((1, len(weights))) if seen.all() else seen.astype(float)
        x = np.where(seen, x, 0)
        square = x * x
        powers = (present, present), (square, present), (square * square, present)
        for total, (left, right) in zip(
            sums, (*powers, (x, x), (square, square), (square * x, x)), strict=True
        ):
            total += (left * weights) @ right.T
    with np.errstate(all="ignore"):
        m20, m40, m11, m22, m31 = sums[1:] / sums[0]
        scale = np.sqrt(m20 * m20.T)
        r, m22, m31, m40 = m11 / scale, m22 / scale**2, m31 / (m20 * scale), m40 / m20**2
        # The variance of the influence x y - r (x² + y²) / 2.
        variance = m22 * (1 + r * r / 2) - r * (m31 + m31.T) + r * r * (m40 + m40.T) / 4
    found = np.array([sums[0], r, variance])
    return np.where(np.isfinite(found).all(axis=0), found, 0)


def _standardised(block: Block, features: Sequence[Feature]) -> Floats:
    """(features, rows), each of mean 0 and variance 1, with NaN where the cell is empty."""
    out, weights = np.full((len(features), len(block)), np.nan), block.row_weights
    places: dict[int, list[int]] = {}
    for place, (at, _) in enumerate(features):
        places.setdefault(at, []).append(place)
    for at, own in places.items():
        cells = block.cells[:, at]
        if not len(seen := np.flatnonzero(cells == cells)):
            continue
        values, shares = cells[seen], weights[seen] / weights[seen].sum()
        if features[own[0]][1] < LABEL:
            values = _normal_scores(values, shares)
        for place in own:
            x = _feature(values, features[place][1])
            x = x - shares @ x
            if (variance := shares @ x**2) > 1e-20:
                out[place, seen] = x / np.sqrt(variance)
    return out


def _normal_scores(values: Floats, shares: Floats) -> Floats:
    which = ranks(values)
    masses = np.bincount(which, shares)
    return scipy.special.ndtri((masses.cumsum() - masses / 2).clip(1e-15, 1 - 1e-15))[which]


def _feature(values: Floats, aspect: int) -> Floats:
    if aspect == SCORE:
        return values
    if aspect == SPREAD:  # with only two values, the size says nothing that the score does not
        return abs(values) * (not np.isin(values, [values.min(), values.max()]).all())
    return (values == aspect - LABEL).astype(float)
