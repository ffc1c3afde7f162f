"""Patterns of empty cells. Rows with the same pattern share the work of conditioning."""

from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import OutIndices, Strided, inner, kernel
from likely.kernels.lanes import LANES, add_at, counting, load, repeat, store, total, where
from likely.kernels.tiles import TILE_ROOM, load_tile, padded

# What is known of each group of `LANES` rows. See `load_patterns`.
LEADER, MOST, NEEDED, COLUMNS = range(4)
# Rows of `Workspace.notes`, which has a value for each row of the tile.
EMPTIES, WEIGHTS, GAINS, STDS = range(4)


@kernel
def _pattern_keys(cells: Strided, keys: OutIndices) -> bool:
    """16 bits for each row: its pattern, or if that is wider, how many it lacks and then a hash.

    Tell if they are in order.
    """
    in_order, width = True, cells.shape[1]
    for row in range(cells.shape[0]):
        key = count = 0
        for column in range(width):
            empty = cells[row, column] != cells[row, column]
            key ^= empty * (1 << column if width <= 16 else (column * 40503 + 77) >> 3 & 0x3FF)
            count += empty
        keys[row] = key if width <= 16 else key + (min(count, 31 + count * 32 // width) << 10)
        in_order &= keys[max(row - 1, 0)] <= keys[row]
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
def load_patterns(cells: Floats, size: int, last: int, work: Any) -> bool:
    """Load the picked rows into the `Workspace`, and tell whether any cell is empty. If so:

    Each group of rows gets a LEADER: the first of a run of groups whose lanes lack the same cells.
    A leader gets the MOST that any of its rows lacks, and the NEEDED COLUMNS that any lacks. Its
    rows list their empty columns, plus 1, at the end of `most` slots, with column `last` the last.
    """
    tile, groups, slots = work.tile, work.groups, work.slots
    if not load_tile(cells, work.picks, size, tile):
        return False
    width, leader = len(tile), 0
    for group in range(padded(size) // LANES):
        i = group * LANES
        count = unlike = repeat(0.0)
        for column in range(width):
            x, before = load(tile, (column, i)), load(tile, (column, max(i - LANES, 0)))
            empty = where(x == x, 0.0, 1.0)
            count, unlike = count + empty, unlike + where(before == before, empty, 1.0 - empty)
        store(work.notes, (EMPTIES, i), count)
        groups[group, LEADER] = leader = leader if group and total(unlike) == 0.0 else group
        if leader != group:
            continue
        most = needed = 0
        for lane in range(LANES):
            most = max(most, int(work.notes[EMPTIES, i + lane]))
        for a in range(most):
            store(slots, (a, i), repeat(0.0))
        place = most - count
        for turn in range(width if most else 0):
            column = last if turn == width - 1 else turn + (turn >= last)
            x = load(tile, (column, i))
            empty = where(x == x, 0.0, 1.0)
            if total(empty):
                add_at(slots, empty * place * TILE_ROOM + counting(i), empty * (column + 1))
                place += empty
                for spare in range(4):  # columns are taken four at a time
                    groups[group, COLUMNS + needed + spare] = column
                needed += 1
        groups[group, MOST], groups[group, NEEDED] = most, needed
    return True
