"""Whether a synthetic table's rows are real ones, or too near to them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.threads import ordered_map

_MOST_DRAWN, _MOST_REAL, _AT_ONCE = 2048, 5000, 256


class _Found(NamedTuple):
    flags: Flags

    def merge(self, other: "_Found") -> "_Found":
        return _Found(self.flags | other.flags)


def copies(real: Blocks, tables: Sequence[Floats]) -> list[float]:
    """The share of each table's rows that equal a real row in every cell."""
    wanted, places = np.unique(_fingerprints(np.concatenate(tables)), return_inverse=True)

    def of_block(block: Block) -> _Found:
        return _Found(np.isin(wanted, _fingerprints(block.cells)))

    found = fold(real, of_block, COLUMN_BLOCK).flags[places]
    ends = np.cumsum([len(table) for table in tables])[:-1]
    return [float(flags.mean()) for flags in np.split(found, ends)]


def _fingerprints(cells: Floats) -> Integers:
    found = np.zeros(len(cells), np.uint64)
    for x in cells.T:
        found = (found ^ np.where(x == x, x + 0.0, np.inf).view(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        found ^= found >> np.uint64(29)
        found *= np.uint64(0xBF58476D1CE4E5B9)
        found ^= found >> np.uint64(32)
    return found.view(np.int64)


def nearest_distances(
    drawn: Floats, real: Floats, unseen: Floats, labels: Collection[int]
) -> Floats:
    """(2, drawn rows): to the nearest real row, and to the nearest of as many unseen ones.

    It is Gower's distance on ranks: the mean over the columns of the difference in rank, or of
    whether the labels differ. Rows are in random order.
    """
    count, drawn = min(len(real), len(unseen), _MOST_REAL), drawn[:_MOST_DRAWN]
    cells = np.r_[drawn, real[:count], unseen[:count]]
    coded = np.isin(np.arange(cells.shape[1]), list(labels))
    codes, ranks = np.nan_to_num(cells[:, coded], nan=-1), cells[:, ~coded]
    for x in ranks.T:
        known = np.sort(x[x == x])
        middles = (known.searchsorted(x) + known.searchsorted(x, "right")) / (2 * len(known) or 1)
        x[:] = np.where(x == x, middles, -0.5)
    codes, ranks = np.ascontiguousarray(codes), np.ascontiguousarray(ranks)

    def of_some(first: int) -> Floats:
        some, others = slice(first, min(first + _AT_ONCE, len(drawn))), slice(len(drawn), None)
        between = scipy.spatial.distance.cdist
        sums = between(ranks[some], ranks[others], "cityblock")
        if coded.any():
            sums += coded.sum() * between(codes[some], codes[others], "hamming")
        return np.asarray(sums.reshape(-1, 2, count).min(axis=2) / len(coded))

    return np.concatenate(list(ordered_map(of_some, range(0, len(drawn), _AT_ONCE)))).T
