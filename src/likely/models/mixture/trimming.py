"""The rows that a search works on: a subsample, without any so far out as to swamp the scales."""

from dataclasses import replace

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block
from likely.data.noise import noise_names
from likely.data.survey import Survey, survey

_REACH = 5  # beyond the central 80% of a column, in widths of it
_LEAST_CLUSTER = 0.02


def outlying_rows(block: Block) -> Flags:
    """The rows with a cell that is far out and in no cluster there, or whose noise is as large."""
    outlying = np.zeros(len(block), dtype=bool)
    for name, column in zip(noise_names(block.cells.shape[1]), block.cells.T, strict=True):
        order = column.argsort()[: np.count_nonzero(column == column)]
        if len(order):
            outlying[order[_outlying(column[order], block.row_weights[order])]] = True
            if (noise := block.side.get(name)) is not None:
                low, high = column[order[[len(order) // 4, len(order) * 3 // 4]]]
                outlying |= (noise > _REACH * (high - low)) & (high > low) & (column == column)
    return outlying


def _outlying(values: Floats, weights: Floats) -> Flags:
    """For sorted values. A pile on one value, such as a code for "unknown", is no cluster."""
    reached = np.r_[0, weights.cumsum()]
    low, high = values[reached[1:].searchsorted(np.array([0.1, 0.9]) * reached[-1])]
    beyond = np.maximum(low - values, values - high)
    outlying = (beyond > _REACH * (high - low)) & (high > low)
    far, near = values[outlying], beyond[outlying] / 10 + (high - low)
    first, stop = values.searchsorted(far - near), values.searchsorted(far + near, "right")
    few = reached[stop] - reached[first] < _LEAST_CLUSTER * reached[-1]
    outlying[outlying] = few | (values[first] == values[stop - 1])
    return outlying


def subsample(found: Survey, size: int) -> Block:
    """At most `size` rows, whose total weight claims no more than that many rows know."""
    sample = found.sample(size)
    return (
        sample
        if len(sample) == found.rows
        else sample.weighted(sample.row_weights * (len(sample) / found.rows))
    )


def trimmed(found: Survey, numbers: int, seed: int) -> Survey:
    """The survey without the outliers in the first `numbers` columns, if enough remain."""
    sample = subsample(found, found.room)
    outlying = outlying_rows(replace(sample, cells=sample.cells[:, :numbers]))
    if not outlying.any() or outlying.mean() > 0.5:
        return found
    bulk = survey(sample.take(~outlying), sample.cells.shape[1], found.room, seed)
    pairs = zip(bulk.columns.each[:numbers], found.columns.each, strict=False)
    return (
        bulk
        if all(kept.low < kept.high or whole.low == whole.high for kept, whole in pairs)
        else found
    )
