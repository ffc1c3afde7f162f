"""Common bins for any number of columns: a tree of cuts, where a grid would be nearly all empty."""

import math
from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.summaries.ordered import ordered

_PLACES = 32  # at which a column can be cut
_MOST_LEVELS = 10


def partition_distances(rows: Block, draws: Sequence[Floats]) -> Floats:
    """The Bhattacharyya distance from the rows to each set of draws, on the same bins.

    Each level halves every bin, along the column that best tells the candidates from the rows.
    """
    rng, count, total = np.random.default_rng(0), len(draws[0]), rows.total_weight
    if (empty := np.isnan(rows.cells)).any():  # the draws must lack the same cells
        kinds, which = np.unique(empty, return_inverse=True, axis=0)
        lacks = rng.choice(kinds, count, p=np.bincount(which, rows.row_weights) / total)
        draws = [np.where(lacks, np.nan, own) for own in draws]
    cells, groups = np.vstack([rows.cells, *draws]), len(draws) + 1
    group = np.repeat(np.arange(groups), [len(rows), *[count] * len(draws)])
    shares = np.r_[rows.row_weights / total, np.full(count * len(draws), 1 / count)]
    codes = np.array([_coded(column, shares) for column in cells.T])
    bins = np.zeros(len(cells), dtype=np.int64)
    levels = min(max(round(math.log2(1.5 * math.sqrt(total))), 3), _MOST_LEVELS)
    for level in range(levels):
        shape = 2**level, groups, _PLACES + 1
        places = (bins * groups + group) * shape[2]
        tables = (
            np.bincount(places + own, shares, math.prod(shape)).reshape(shape) for own in codes
        )
        overlaps, cuts = np.array([_halved(table) for table in tables]).transpose(1, 0, 2)
        columns = overlaps.round(12).argmin(axis=0)
        chosen = codes[columns[bins], np.arange(len(bins))]
        bins = 2 * bins + (chosen > cuts[columns, np.arange(shape[0])][bins])
    masses = np.bincount(group << levels | bins, shares, groups << levels).reshape(groups, -1)
    overlap = np.sqrt(masses[1:] * masses[0]).sum(axis=1)
    # Draws cannot measure an overlap below one of them, so there the nearer centre decides.
    centres = np.array([np.bincount(group, shares * own) for own in codes]).T / _PLACES
    beyond = math.log(count * max(total, 1)) / 2 + np.hypot.reduce(centres[1:] - centres[0], axis=1)
    return np.where(overlap > 0, 0.0 - np.log(overlap.clip(1e-300, 1)), beyond)


def _coded(column: Floats, shares: Floats) -> Integers:
    """Each cell's place among bins of equal share, or one past them if it is empty."""
    pooled = ordered(column, shares)
    if not len(pooled.values):
        return np.zeros(len(column), dtype=np.int64)
    cuts = pooled.values[:-1]
    if len(cuts) >= _PLACES:
        levels = np.arange(1, _PLACES) / _PLACES * pooled.weight
        cuts = pooled.values[np.searchsorted(pooled.reached, levels * (1 + 1e-9))]
    return np.where(np.isnan(column), _PLACES, np.searchsorted(cuts, column))


def _halved(table: Floats) -> tuple[Floats, Floats]:
    """From (bins, groups, places): the overlap left by each bin's most even cut, and that cut."""
    below = table.cumsum(axis=2)
    pooled = below.sum(axis=1)
    cuts = abs(2 * pooled - pooled[:, -1:]).round(12).argmin(axis=1)
    left = below[np.arange(len(table)), :, cuts]
    halves = np.array([left, below[..., -1] - left])
    overlaps = np.sqrt(halves[..., 1:] * halves[..., :1]).sum(axis=(0, 2))
    return np.where(halves.any(axis=2).all(axis=0), overlaps, np.inf), cuts.astype(float)
