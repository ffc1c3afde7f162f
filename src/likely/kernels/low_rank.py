"""Gaussians whose covariance is loadings @ loadings.T plus a diagonal: factor analysis.

A row is mean + loadings @ factors + residuals. Given its observed cells, its factors have the
precision I + loadings.T @ (loadings / residual variances), over those cells. So the work grows with
the columns times the rank, and with the square of the rank for each empty cell.

Columns and factors are padded with zeros to multiples of `GROUP`, with room for one more factor.
"""

import math

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import (
    Matrices,
    Matrix,
    OutMatrices,
    OutMatrix,
    Strided,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where
from likely.kernels.tiles import aligned

GROUP = 8
# The rows of `columns`, for each component.
MEAN, VARIANCE, PRECISION, LOG_VARIANCE = range(4)


@kernel
def factor_scores(
    cells: Strided,
    columns: Matrices,
    loadings: Matrices,
    scaled: Matrices,
    precisions: Matrices,
    rank: int,
    scores: OutMatrices,
    log_peaks: OutMatrix,
    distances: OutMatrix,
) -> None:
    """For each component and row: the expected factors, and the two terms of the log density.

    Args:
        columns: (components, 4, columns).
        loadings: (components, columns, factors). `scaled` is these over the residual variances.
        precisions: (components, factors, factors), of the factors of a whole row.
        scores: (components, rows, factors).
    """
    (rows, width), (count, room, factors) = cells.shape, loadings.shape
    size = _tile_rows(room)
    raw, tile, along = aligned(size, room), aligned(size, room + GROUP), aligned(size, factors)
    order, gaps = np.empty((size, width), np.int64), np.empty(size, np.int64)
    left, right = aligned(room, factors), aligned(room, factors)
    work, whitener = aligned(factors, factors), aligned(factors, factors)
    whitened = aligned(variable(1), factors)
    for first in range(0, rows, size):
        taken = min(size, rows - first)
        _load(cells, first, taken, raw, order, gaps)
        for k in range(count):
            whole = repeat(0.0)
            for j in range(0, room, LANES):
                whole += load(columns, (k, LOG_VARIANCE, j))
            for t in range(taken):
                distances[k, first + t] = _centre(raw, t, columns[k], tile, t)
            _clear(along)
            _add_product(tile, taken, room, scaled[k], along)
            peak = 0.0
            for t in range(taken):
                if t == 0 or not _alike(order, gaps, t - 1, t):
                    _precision(
                        loadings[k], scaled[k], precisions[k], order[t], gaps[t], left, right, work
                    )
                    peak = _invert_root(work, rank, whitener) - total(whole) / 2
                    peak -= (width - gaps[t]) * math.log(math.tau) / 2
                    for g in range(gaps[t]):
                        peak += columns[k, LOG_VARIANCE, order[t, g]] / 2
                explained = _times(along, t, rank, work, whitened, variable(0))
                _times(whitened, variable(0), rank, whitener, scores[k], first + t)
                log_peaks[k, first + t] = peak if gaps[t] < width else 0.0
                distance = distances[k, first + t] - explained
                # NaN comes only from an overflow, in a row that is absurdly far out.
                distances[k, first + t] = max(distance, 0.0) if distance == distance else np.inf


@kernel
def factor_sums(
    cells: Strided,
    columns: Matrices,
    loadings: Matrices,
    scaled: Matrices,
    precisions: Matrices,
    rank: int,
    scores: Matrices,
    weights: Matrix,
    products: OutMatrices,
    squares: OutMatrix,
) -> None:
    """Add the weighted expectations that an M step needs, of deviations x and of z = (factors, 1).

    Args:
        weights: (components, rows).
        products: (components, columns + factors, factors): x zᵀ, and below it z zᵀ.
        squares: (components, columns): x².
    """
    (rows, width), (count, room, factors) = cells.shape, loadings.shape
    size = _tile_rows(room)
    raw, tile = aligned(size, room), aligned(size, room + factors)
    order, gaps = np.empty((size, width), np.int64), np.empty(size, np.int64)
    left, right, weighted = aligned(room, factors), aligned(room, factors), aligned(size, factors)
    work, whitener = aligned(factors, factors), aligned(factors, factors)
    for first in range(0, rows, size):
        taken = min(size, rows - first)
        _load(cells, first, taken, raw, order, gaps)
        for k in range(count):
            used, last = variable(0), variable(-1)
            for t in range(taken):
                weight, row = weights[k, first + t], first + t
                if not weight > 0.0:
                    continue
                if last < 0 or not _alike(order, gaps, last, t):
                    _precision(
                        loadings[k], scaled[k], precisions[k], order[t], gaps[t], left, right, work
                    )
                    _invert_root(work, rank, whitener)
                    _clear(work)
                    _add_product(whitener.T, rank, rank, whitener, work)  # the factors' covariance
                    _gather(loadings[k], order[t], variable(0), gaps[t], left)
                    _clear(right[: gaps[t] + GROUP])
                    _add_product(left, gaps[t], rank, work, right)  # theirs with the empty cells
                _centre(raw, t, columns[k], tile, used)
                for g in range(gaps[t]):
                    j, expected, variance = order[t, g], repeat(0.0), repeat(0.0)
                    for a in range(0, factors, LANES):
                        loading, covariance = load(left, (g, a)), load(right, (g, a))
                        expected += loading * load(scores, (k, row, a))
                        variance += loading * covariance
                        store(products, (k, j, a), load(products, (k, j, a)) + weight * covariance)
                    tile[used, j] = total(expected)
                    squares[k, j] += weight * (total(variance) + columns[k, VARIANCE, j])
                for j in range(0, room, LANES):
                    x = load(tile, (used, j))
                    store(squares, (k, j), load(squares, (k, j)) + weight * x * x)
                for a in range(0, factors, LANES):
                    store(tile, (used, room + a), load(scores, (k, row, a)))
                    store(weighted, (used, a), weight * load(scores, (k, row, a)))
                    for b in range(rank):
                        at = k, room + b, a
                        store(products, at, load(products, at) + weight * load(work, (b, a)))
                tile[used, room + rank], weighted[used, rank] = 1.0, weight
                used, last = used + 1, t
            if used:
                _add_product(tile.T, room + factors, used, weighted, products[k])


@inline
def _tile_rows(room: int) -> int:
    """Few enough to stay in the cache beside the loadings."""
    return min(max(2**15 // room // GROUP, 2), 16) * GROUP


@inner
def _load(
    cells: Floats, first: int, taken: int, raw: Floats, order: Integers, gaps: Integers
) -> None:
    """Copy the rows. Where one has `gaps`, `order` lists its empty columns, and then the others."""
    width = cells.shape[1]
    if cells.strides[1] == 8:
        for t in range(taken):
            for j in range(width):
                raw[t, j] = cells[first + t, j]
    else:
        for j in range(width):
            for t in range(taken):
                raw[t, j] = cells[first + t, j]
    for t in range(taken):
        probe, empty = repeat(0.0), 0
        for j in range(0, raw.shape[1], LANES):
            probe += load(raw, (t, j)) * 0.0
        if total(probe) != 0.0:
            for j in range(width):
                lacking = raw[t, j] != raw[t, j]
                order[t, empty if lacking else width - 1 - j + empty] = j
                empty += lacking
        gaps[t] = empty


@inner
def _alike(order: Integers, gaps: Integers, one: int, other: int) -> bool:
    same, g = gaps[one] == gaps[other], 0
    while same and g < gaps[one]:
        same, g = order[one, g] == order[other, g], g + 1
    return same


@inner
def _centre(raw: Floats, t: int, columns: Floats, tile: Floats, place: int) -> float:
    """Put a row's deviations in the tile, with 0 for empty. Give Σ deviation² / variance."""
    squares = repeat(0.0)
    for j in range(0, raw.shape[1], LANES):
        x = load(raw, (t, j)) - load(columns, (MEAN, j))
        x = where(x == x, x, 0.0)
        store(tile, (place, j), x)
        squares += x * x * load(columns, (PRECISION, j))
    return total(squares)


@inner
def _precision(
    loadings: Floats,
    scaled: Floats,
    whole: Floats,
    order: Integers,
    gaps: int,
    left: Floats,
    right: Floats,
    out: Floats,
) -> None:
    """The factors' precision: a whole row's less the empty cells', or from the few observed."""
    few = 2 * gaps <= len(order)
    start, stop = (0, gaps) if few else (gaps, len(order))
    _gather(loadings, order, start, stop, left)
    _gather(scaled, order, start, stop, right)
    _clear(out)
    _add_product(left.T, len(out), stop - start, right, out)
    for a in range(len(out)):
        if few:
            for b in range(0, len(out), LANES):
                store(out, (a, b), load(whole, (a, b)) - load(out, (a, b)))
        else:
            out[a, a] += 1.0


@inner
def _invert_root(matrix: Floats, rank: int, whitener: Floats) -> float:
    """Set `whitener` to the inverse of the Cholesky factor, and `matrix` to its transpose.

    The log of its determinant is given.
    """
    size, log_determinant = len(matrix), 0.0
    _clear(whitener)
    for a in range(rank):  # elimination, on the matrix and on the identity beside it
        whitener[a, a] = 1.0
        for c in range(0, size, LANES):
            upper, inverse = load(matrix, (a, c)), load(whitener, (a, c))
            for b in range(a):
                upper -= spread(matrix, (b, a)) * load(matrix, (b, c))
                inverse -= spread(matrix, (b, a)) * load(whitener, (b, c))
            store(matrix, (a, c), upper)
            store(whitener, (a, c), inverse)
        scale = 1.0 / math.sqrt(max(matrix[a, a], 1.0))  # only rounding can take it below 1
        log_determinant += math.log(scale)
        for c in range(0, size, LANES):
            store(matrix, (a, c), load(matrix, (a, c)) * scale)
            store(whitener, (a, c), load(whitener, (a, c)) * scale)
    for a in range(size):
        for b in range(size):
            matrix[a, b] = whitener[b, a]
    return log_determinant


@inner
def _add_product(left: Floats, rows: int, depth: int, right: Floats, out: Floats) -> None:
    """Add `left[:rows, :depth] @ right[:depth]` to `out`, in whole groups of rows."""
    for i in range(0, rows, GROUP):
        for c in range(0, right.shape[1], LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(0.0)
            for b in range(depth):
                values = load(right, (b, c))
                s0 += spread(left, (i, b)) * values
                s1 += spread(left, (i + 1, b)) * values
                s2 += spread(left, (i + 2, b)) * values
                s3 += spread(left, (i + 3, b)) * values
                s4 += spread(left, (i + 4, b)) * values
                s5 += spread(left, (i + 5, b)) * values
                s6 += spread(left, (i + 6, b)) * values
                s7 += spread(left, (i + 7, b)) * values
            _add(out, i, c, s0, s1)
            _add(out, i + 2, c, s2, s3)
            _add(out, i + 4, c, s4, s5)
            _add(out, i + 6, c, s6, s7)


@inline
def _add(out: Floats, row: int, column: int, first: Lanes, second: Lanes) -> None:
    store(out, (row, column), load(out, (row, column)) + first)
    store(out, (row + 1, column), load(out, (row + 1, column)) + second)


@inner
def _times(vectors: Floats, row: int, rank: int, matrix: Floats, out: Floats, place: int) -> float:
    """Set `out[place]` to `vectors[row] @ matrix`, and give its squared length."""
    squares = repeat(0.0)
    for c in range(0, matrix.shape[1], LANES):
        sums = repeat(0.0)
        for b in range(rank):
            sums += spread(vectors, (row, b)) * load(matrix, (b, c))
        store(out, (place, c), sums)
        squares += sums * sums
    return total(squares)


@inner
def _gather(rows: Floats, order: Integers, start: int, stop: int, out: Floats) -> None:
    for g in range(start, stop):
        for c in range(0, out.shape[1], LANES):
            store(out, (g - start, c), load(rows, (order[g], c)))


@inner
def _clear(matrix: Floats) -> None:
    for a in range(len(matrix)):
        for c in range(0, matrix.shape[1], LANES):
            store(matrix, (a, c), repeat(0.0))
