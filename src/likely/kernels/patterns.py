"""Patterns of empty cells. Rows with the same pattern share the work of conditioning."""

from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import OutVector, Strided, inner, kernel
from likely.kernels.elementary import rint
from likely.kernels.lanes import LANES, add_at, counting, load, repeat, store, total, where
from likely.kernels.tiles import (
    TILE,
    TILE_ROOM,
    load_tile,
    new_tile,
    padded,
    pick_consecutive,
    room_for,
)

EXACT_KEYS = 16  # the most columns whose pattern fits in a key
# What is known of each group of `LANES` rows. See `load_patterns`.
LEADER, MOST, ALIKE, NEEDED, COLUMNS = range(5)
# Rows of `Workspace.notes`, which has a value for each row of the tile.
EMPTIES, WEIGHTS, GAINS, STDS = range(4)


@kernel
def _patterns(cells: Strided, observed: OutVector, keys: OutVector) -> None:
    """For padded rows: how many cells each has, and a 16-bit key that is 0 if it has all.

    The key is the pattern itself, or if that is wider, how many cells it lacks and then a hash.
    """
    rows, width = cells.shape
    picks, tile, exact = np.empty(TILE, np.int64), new_tile(width), width <= EXACT_KEYS
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        load_tile(cells, picks, size, tile)
        for i in range(0, padded(size), LANES):
            count = key = repeat(0.0)
            for column in range(width):
                x = load(tile, (column, i))
                mark = 1 << column if exact else (column * 40503 + 77) >> 3 & 0x3FF
                count, key = count + where(x == x, 0.0, 1.0), key + where(x == x, 0.0, mark)
                key = where(key > (65535 if exact else 1023), key - 1024.0, key)
            if not exact:  # past 31, counts share their keys
                steps = rint(count * (32 / width) + 31.0)
                key += 1024.0 * where(count < steps, count, steps)
            store(observed, (first + i,), width - count)
            store(keys, (first + i,), key)


def patterns_of(cells: Floats) -> tuple[Floats, Floats]:
    """Each row's number of observed cells, and a key that like rows share. Both are padded."""
    observed, keys = np.zeros((2, room_for(len(cells))))
    _patterns(cells, observed, keys)
    return observed, keys


def observed_cells(cells: Floats) -> Floats:
    """How many cells each row has, padded for a kernel."""
    if np.isnan(cells.min(initial=0)):
        return patterns_of(cells)[0]
    return np.full(room_for(len(cells)), float(cells.shape[1]))


def pattern_order(cells: Floats) -> Integers | None:
    """An order of the rows that brings like patterns together, or None if they already are."""
    # The order only saves time, so a glance at some rows settles whether to look for one.
    if not cells.size or not np.isnan(cells[:: len(cells) // 128 + 1].min()):
        return None
    keys = patterns_of(cells)[1][: len(cells)].astype(np.uint16)
    if not np.count_nonzero(keys[1:] < keys[:-1]):
        return None
    return keys.argsort(kind="stable")  # a radix sort at this width


@inner
def load_patterns(cells: Floats, size: int, last: int, work: Any) -> bool:
    """Load the picked rows into the `Workspace`, and tell whether any cell is empty. If so:

    Each group of rows gets a LEADER: the first of a run of groups whose lanes lack the same cells.
    A leader gets the MOST that any of its rows lacks, and the NEEDED COLUMNS that any lacks, and
    whether all are ALIKE. Its rows list their empty columns, plus 1, at the end of `most` slots,
    with column `last` the last.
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
        groups[group, ALIKE] = total(count) == needed * LANES
    return True
