"""Patterns of empty cells. Rows with the same pattern share the work of conditioning."""

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import OutIndices, Strided, inner, kernel
from likely.kernels.lanes import LANES, load, repeat, total, where
from likely.kernels.tiles import load_tile


@kernel
def _pattern_keys(cells: Strided, keys: OutIndices) -> bool:
    """A 16-bit hash of each row's pattern, exact up to 16 columns. Tell if they are in order."""
    in_order = True
    for row in range(cells.shape[0]):
        key = 0
        for column in range(cells.shape[1]):
            empty = cells[row, column] != cells[row, column]
            key ^= empty * (1 << column if column < 16 else (column * 40503) & 0xFFFF)
        keys[row] = key
        in_order &= keys[max(row - 1, 0)] <= key
    return in_order


def pattern_order(cells: Floats) -> Integers | None:
    """An order of the rows that brings like patterns together, or None if they already are."""
    # The order only saves time, so a glance at some rows settles whether to look for one.
    if not cells.size or not np.isnan(cells[:: len(cells) // 128 + 1].min()):
        return None
    keys = np.empty(len(cells), np.int64)
    if _pattern_keys(cells, keys):
        return None
    return keys.astype(np.uint16).argsort(kind="stable")  # a radix sort at this width


@inner
def load_runs(cells: Floats, picks: Integers, size: int, tile: Floats, runs: Integers) -> int:
    """Load the picked rows, and give the number of their runs that have empty cells."""
    return _find_runs(tile, size, runs) if load_tile(cells, picks, size, tile) else 0


@inner
def _find_runs(tile: Floats, size: int, runs: Integers) -> int:
    """List the stretches of a tile's rows that lack the same cells, and give their number.

    Each row of `runs` becomes: start, stop, how many columns are empty, and those columns.
    """
    width = tile.shape[0]
    found, start, stop = 0, 0, 1
    while stop <= size:
        differs = stop == size
        if stop + LANES <= size:  # long runs are passed over a register at a time
            unlike = repeat(0.0)
            for column in range(width):
                ahead = load(tile, (column, stop))
                empty = tile[column, start] != tile[column, start]
                unlike += where(ahead == ahead, empty, not empty)
            if total(unlike) == 0.0:
                stop += LANES
                continue
        for column in range(width):
            here, there = tile[column, stop], tile[column, start]
            differs |= (here != here) != (there != there)
        if differs:
            count = 0
            for column in range(width):
                runs[found, 3 + count] = column
                count += tile[column, start] != tile[column, start]
            runs[found, 0], runs[found, 1], runs[found, 2] = start, stop, count
            found += count > 0
            start = stop
        stop += 1
    return found
