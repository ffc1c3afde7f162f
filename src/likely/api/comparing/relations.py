"""Whether the relations between columns have changed, whatever each column did on its own.

Each number becomes two features: its normal score within its own side, and the size of that. Each
common label becomes one. Then every correlation between features of two columns is compared.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from likely.api.comparing.column_drift import Finding
from likely.arrays import Floats
from likely.data.block import Block
from likely.summaries.ordered import ranks

_MOST_LABELS = 12  # of one column
_FEWEST = 10  # rows, with a label or with both cells of a pair, on each side
_HELD = 2**20  # features of rows, at a time
_LEAST_VARIANCE = 0.02  # ranks are noisier than a nearly perfect correlation suggests


class _Feature(NamedTuple):
    column: int
    name: str
    code: int = -1  # of the label; for a number, -1 is its score and -2 the size of that


def relation_drift(a: Block, b: Block, names: Sequence[str]) -> Finding:
    """The distance is Hellinger's, between normal pairs with the two correlations."""
    features = _features(a, b, names)
    columns = np.array([feature.column for feature in features])
    first, second = np.nonzero(columns[:, None] < columns)
    if not len(first):
        return Finding(0.0, 1.0)
    sides = np.array([_correlations(side, features) for side in (a, b)])[..., first, second]
    usable = np.flatnonzero((sides[:, 0] >= _FEWEST).all(axis=0) & np.isfinite(sides).all((0, 1)))
    if not len(usable):
        return Finding(0.0, 1.0)
    sizes, r, variances = sides[..., usable].transpose(1, 0, 2)
    # A variance that is low by chance would raise an alarm. So none is taken to be below a normal
    # pair's, and as a small side can miss the rows that make one large, it borrows the other's.
    shared = (sizes * r).sum(axis=0) / sizes.sum(axis=0)
    variances = np.maximum(variances, np.maximum((1 - shared**2) ** 2, _LEAST_VARIANCE))
    variances += 4 / sizes  # two labels' correlation moves in jumps of one row
    noise = np.maximum(*((own / (sizes - 3)).sum(axis=0) for own in (variances, variances[::-1])))
    tails = 2 * scipy.special.stdtr(sizes.sum(axis=0) / 2, -abs(r[0] - r[1]) / np.sqrt(noise))
    p_values = np.minimum(tails * len(tails), 1)
    r = r.clip(-0.9999, 0.9999)
    overlaps = (1 - r**2).prod(axis=0) ** 0.25 / np.sqrt(1 - r.mean(axis=0) ** 2)
    if p_values.min() > 0.5:
        return Finding(0.0, float(p_values.min()))
    best = np.where(tails <= max(tails.min(), 1e-6 / len(tails)), overlaps, np.inf).argmin()
    pair = " and ".join(features[own[usable[best]]].name for own in (first, second))
    note = f"correlation of {pair} {r[0, best]:.2f} to {r[1, best]:.2f}" * bool(
        p_values[best] < 0.05
    )
    return Finding(float(np.sqrt(max(1 - overlaps[best], 0))), float(p_values.min()), note)


def label_counts(block: Block, at: int, size: int) -> Floats:
    """The weight of each of a column's `size` labels, and then of its empty cells."""
    codes = np.nan_to_num(block.cells[:, at], nan=size).astype(np.intp)
    return np.bincount(codes, block.weights, size + 1).astype(float)


def _features(a: Block, b: Block, names: Sequence[str]) -> list[_Feature]:
    features = []
    for at, name in enumerate(names):
        if at not in b.labels:
            features += [_Feature(at, name), _Feature(at, f"the spread of {name}", -2)]
            continue
        labels = b.labels[at]
        least = np.minimum(*(label_counts(side, at, len(labels))[:-1] for side in (a, b)))
        common = np.argsort(-least, kind="stable")[: _MOST_LABELS if len(labels) > 2 else 1]
        features += [_Feature(at, f"{name}={labels[k]}", k) for k in common if least[k] >= _FEWEST]
    return features


def _standardised(block: Block, features: Sequence[_Feature]) -> Floats:
    """(features, rows), each of mean 0 and variance 1, with NaN where the cell is empty."""
    out, weights = np.full((len(features), len(block)), np.nan), block.row_weights
    scores = np.empty(0)
    for row, feature in zip(out, features, strict=True):
        cells = block.cells[:, feature.column]
        seen = np.flatnonzero(cells == cells)
        x, shares = cells[seen], weights[seen] / (weights[seen].sum() or 1)
        if feature.code == -1:
            which = ranks(x)
            masses = np.bincount(which, shares)
            scores = scipy.special.ndtri((masses.cumsum() - masses / 2).clip(1e-15, 1 - 1e-15))[
                which
            ]
            x = scores
        elif feature.code == -2:
            # With only two values, the size says nothing that the score does not.
            x = abs(scores) * (len(x) and not np.isin(x, [x.min(), x.max()]).all())
        else:
            x = (x == feature.code).astype(float)
        x = x - shares @ x
        if (variance := shares @ x**2) > 1e-20:
            row[seen] = x / np.sqrt(variance)
    return out


def _correlations(block: Block, features: Sequence[_Feature]) -> Floats:
    """For each pair of features: their rows' weight, the correlation, and its variance per row."""
    values, count = _standardised(block, features), len(features)
    sums, size = np.zeros((6, count, count)), max(_HELD // count, 256)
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
    return np.array([sums[0], r, variance])
