"""Tiles: a few hundred rows turned column-major, so that lanes run over rows at any width."""

import threading

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import allocating, inline, inner, variable
from likely.kernels.lanes import LANES, gather, prefetch, repeat, store, total

TILE = 256
STEP = 2 * LANES  # kernels take rows this many at a time
# Room for a load that starts on the last row. It also keeps the stride off a power of two, at
# which all the columns would compete for the same few cache lines.
SLACK = 8
TILE_ROOM = TILE + SLACK

_per_thread = threading.local()


def block_rows(components: int, width: int) -> int:
    """How many rows make a block: enough to outweigh Python, and few enough to stay in cache."""
    rows = min(2**18 // components, 2**20 // width, 2**27 // (components * width * width))
    return min(max(rows // TILE, 8), 256) * TILE


def room_for(rows: int) -> int:
    """The padded length of an array that has a value for each of `rows`."""
    return -(-rows // STEP) * STEP + SLACK


def scratch(count: int, rows: int, purpose: str = "shares") -> Floats:
    """This thread's reusable (count, rows and padding) array, for one value per component and row.

    It is valid until the thread's next call for the same purpose.
    """
    room = room_for(rows)
    held = getattr(_per_thread, purpose, None)
    if held is None or len(held) < count * room:
        fresh = np.zeros(count * room + 8)
        held = fresh[-fresh.ctypes.data % 64 // 8 :]
        setattr(_per_thread, purpose, held)
    return held[: count * room].reshape(count, room)


@allocating
def unset(count: int, room: int) -> Floats:
    """A (count, room) array that starts on a cache line."""
    flat = np.empty(count * room + 8)
    skip = -np.int64(flat.ctypes.data) % 64 // 8
    return flat[skip : skip + count * room].reshape((count, room))


@allocating
def aligned(count: int, room: int) -> Floats:
    """As `unset`, of zeros."""
    zeros = unset(count, room)
    for a in range(count):
        for i in range(room):
            zeros[a, i] = 0.0
    return zeros


@allocating
def new_tile(width: int) -> Floats:
    return aligned(width, variable(TILE_ROOM))


@inline
def padded(size: int) -> int:
    return (size + STEP - 1) // STEP * STEP


@inner
def pick_consecutive(first: int, rows: int, picks: Integers) -> int:
    """Pick the tile of rows that begins at `first`, and give its size."""
    size = min(TILE, rows - first)
    for i in range(size):
        picks[i] = first + i
    return size


@inner
def load_tile(cells: Floats, picks: Integers, size: int, tile: Floats) -> bool:
    """Put the picked rows in `tile`, padded with the last. Tell whether any cell is empty."""
    for i in range(size, padded(size)):
        picks[i] = picks[size - 1]
    probe = repeat(0.0)
    for i in range(0, padded(size), LANES):
        for column in range(cells.shape[1]):
            values = gather(cells, picks, i, column)
            store(tile, (column, i), values)
            probe += values * 0.0
    return total(probe) != 0.0


@inline
def fetch_ahead(cells: Floats, row: int) -> None:
    """Ask for a step of rows one tile on, so that memory is read while this tile is worked on."""
    if cells.strides[1] == 8:  # the rows follow one another
        for column in range(0, STEP * cells.shape[1], 8):
            prefetch(cells, row + TILE, column)
    else:
        for column in range(cells.shape[1]):
            prefetch(cells, row + TILE, column)
            prefetch(cells, row + TILE + LANES, column)
