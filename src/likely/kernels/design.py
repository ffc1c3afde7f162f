"""Products with a design matrix whose numbers are in rows, and whose labels are kept as codes.

`numbers` is (number terms, rows and padding). `codes` is (label columns, rows), and holds the
position of each row's coefficient.
"""

import numpy as np

from likely.kernels.compiling import (
    IndexMatrix,
    Indices,
    Matrix,
    OutMatrix,
    OutVector,
    Strided,
    Vector,
    inner,
    kernel,
    variable,
)
from likely.kernels.lanes import LANES, gather, load, repeat, spread, store, total, where
from likely.kernels.tiles import (
    STEP,
    TILE,
    TILE_ROOM,
    aligned,
    fetch_ahead,
    load_tile,
    new_tile,
    padded,
    pick_consecutive,
)


@kernel
def centre_columns(cells: Strided, columns: Indices, origin: Vector, numbers: OutMatrix) -> None:
    """Fill `numbers` with 1, and then these columns less `origin`. The padding is 0."""
    rows = len(cells)
    for i in range(rows):
        numbers[0, i] = 1.0
    if cells.strides[0] == 8:  # each column is contiguous
        for a in range(len(columns)):
            source, out, shift = cells[:, columns[a]], numbers[a + 1], origin[a]
            for i in range(rows):
                out[i] = source[i] - shift
    else:
        picks = np.empty(LANES, np.int64)
        for first in range(0, rows, LANES):
            if first % STEP == 0:
                fetch_ahead(cells, first)
            for lane in range(LANES):
                picks[lane] = min(first + lane, rows - 1)
            for a in range(len(columns)):
                store(numbers, (a + 1, first), gather(cells, picks, 0, columns[a]) - origin[a])
    for a in range(len(numbers)):
        for i in range(rows, numbers.shape[1]):
            numbers[a, i] = 0.0


@kernel
def widen_ranges(cells: Strided, low: OutVector, high: OutVector) -> bool:
    """Take in each column's values, and tell whether any cell is empty."""
    picks, tile, gaps = np.empty(TILE, np.int64), new_tile(cells.shape[1]), False
    for first in range(0, len(cells), TILE):
        size = pick_consecutive(first, len(cells), picks)
        gaps |= load_tile(cells, picks, size, tile)
        for a in range(cells.shape[1]):
            least, most = repeat(low[a]), repeat(high[a])
            for i in range(0, padded(size), LANES):
                values = load(tile, (a, i))
                least, most = (
                    where(values < least, values, least),
                    where(values > most, values, most),
                )
            store(tile, (a, 0), least)
            store(tile, (a, LANES), most)
            for lane in range(LANES):
                low[a], high[a] = min(low[a], tile[a, lane]), max(high[a], tile[a, LANES + lane])
    return gaps


@kernel
def linear_predictor(
    numbers: Matrix, places: Indices, codes: IndexMatrix, coefficients: Vector, out: OutVector
) -> None:
    """X β, into an `out` that has padding."""
    for first in range(0, codes.shape[1], TILE):
        stop = first + padded(min(TILE, codes.shape[1] - first))
        for i in range(first, stop, LANES):
            store(out, (i,), repeat(0.0))
        for a in range(len(places)):
            slope = spread(coefficients, (places[a],))
            for i in range(first, stop, LANES):
                store(out, (i,), load(out, (i,)) + slope * load(numbers, (a, i)))
    for column in range(len(codes)):
        for i in range(codes.shape[1]):
            out[i] += coefficients[codes[column, i]]


@kernel
def add_term_sums(
    numbers: Matrix, places: Indices, codes: IndexMatrix, values: Vector, out: OutVector
) -> None:
    """Add Xᵀ values."""
    whole = len(values) // LANES * LANES
    for a in range(len(places)):
        sums = repeat(0.0)
        for i in range(0, whole, LANES):
            sums += load(values, (i,)) * load(numbers, (a, i))
        out[places[a]] += total(sums)
        for i in range(whole, len(values)):
            out[places[a]] += values[i] * numbers[a, i]
    for column in range(len(codes)):
        for i in range(len(values)):
            out[codes[column, i]] += values[i]


@kernel
def add_term_products(
    numbers: Matrix, places: Indices, codes: IndexMatrix, weights: Vector, out: OutMatrix
) -> None:
    """Add the columns of Xᵀ W X that belong to the number terms, as (terms, number terms)."""
    count = len(places)
    weighted = aligned(count + 2, variable(TILE_ROOM))
    square = aligned(count + 2, count + 2)
    for first in range(0, len(weights), TILE):
        size = min(TILE, len(weights) - first)
        for i in range(padded(size)):
            weighted[0, i] = weights[first + i] if i < size else 0.0
        for a in range(1, count):
            for i in range(0, padded(size), LANES):
                store(weighted, (a, i), load(weighted, (0, i)) * load(numbers, (a, first + i)))
        for a in range(0, count, 3):
            for b in range(0, a + 1, 3):
                _add_nine(weighted, a, numbers, b, first, padded(size), square)
        for column in range(len(codes)):
            for i in range(size):
                row = out[codes[column, first + i]]
                for a in range(count):
                    row[a] += weighted[a, i]
    for a in range(count):
        for b in range(count):
            out[places[a], b] += square[max(a, b), min(a, b)]


@inner
def _add_nine(
    left: Matrix, a: int, right: Matrix, b: int, first: int, size: int, square: OutMatrix
) -> None:
    """The products of three rows with three, whose sums stay in registers."""
    b1, b2 = min(b + 1, len(right) - 1), min(b + 2, len(right) - 1)
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = repeat(0.0)
    for i in range(0, size, LANES):
        j = first + i
        x0, x1, x2 = load(right, (b, j)), load(right, (b1, j)), load(right, (b2, j))
        y0, y1, y2 = load(left, (a, i)), load(left, (a + 1, i)), load(left, (a + 2, i))
        s00, s01, s02 = s00 + y0 * x0, s01 + y0 * x1, s02 + y0 * x2
        s10, s11, s12 = s10 + y1 * x0, s11 + y1 * x1, s12 + y1 * x2
        s20, s21, s22 = s20 + y2 * x0, s21 + y2 * x1, s22 + y2 * x2
    sums = s00, s01, s02, s10, s11, s12, s20, s21, s22
    for k in range(9):
        square[a + k // 3, b + k % 3] += total(sums[k])
