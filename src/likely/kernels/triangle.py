"""Weighted least squares by Householder reflections, over rows held column by column."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutMatrix, OutVector, Vector, inner, kernel
from likely.kernels.lanes import LANES, load, repeat, spread, store, total
from likely.kernels.tiles import STEP, TILE, new_tile, padded


@kernel
def absorb(
    columns: Matrix, last: Vector, weights: Vector, start: int, stop: int, factor: OutMatrix
) -> None:
    """Add rows `start` to `stop` of [columns.T, last] to an upper triangle R.

    R'R grows by the rows' weighted products, though none is formed. Empty weights are all 1.
    """
    width = len(columns) + 1
    tile = new_tile(width + 1)
    roots, pulls = tile[width], np.empty(width + 3)
    roots[:] = 1.0
    for first in range(start, stop, TILE):
        size = min(TILE, stop - first)
        own = weights[first : first + size]
        for i in range(len(own)):
            roots[i] = math.sqrt(own[i])
        for a in range(width):
            values, out = (columns[a, first:] if a < width - 1 else last[first:]), tile[a]
            for i in range(size):
                out[i] = values[i] * roots[i]
            for i in range(size, padded(size)):
                out[i] = 0.0
        _reflect(tile, padded(size), pulls, factor)


@inner
def _reflect(tile: Floats, size: int, pulls: Floats, factor: Floats) -> None:
    width = len(factor)
    for a in range(width):
        for b in range(a, width, 4):
            _dots(tile, a, b, size, pulls)
        if pulls[a] == 0.0:
            continue
        # The pivot is not negative, so reflecting it onto -length cancels nothing.
        pivot = factor[a, a]
        length = factor[a, a] = math.sqrt(pivot * pivot + pulls[a])
        for b in range(a + 1, width):
            reach = repeat((factor[a, b] + pulls[b] / (pivot + length)) / length)
            factor[a, b] = (pivot * factor[a, b] + pulls[b]) / length
            for i in range(0, size, STEP):
                j = i + LANES
                store(tile, (b, i), load(tile, (b, i)) - reach * load(tile, (a, i)))
                store(tile, (b, j), load(tile, (b, j)) - reach * load(tile, (a, j)))


@inner
def _dots(tile: Floats, a: int, b: int, size: int, pulls: Floats) -> None:
    """The products of column `a` with the four from `b` on, which may run past the last."""
    c, d, e = min(b + 1, len(tile) - 1), min(b + 2, len(tile) - 1), min(b + 3, len(tile) - 1)
    s0 = s1 = s2 = s3 = repeat(0.0)
    for i in range(0, size, LANES):
        x = load(tile, (a, i))
        s0, s1 = s0 + x * load(tile, (b, i)), s1 + x * load(tile, (c, i))
        s2, s3 = s2 + x * load(tile, (d, i)), s3 + x * load(tile, (e, i))
    pulls[b], pulls[b + 1], pulls[b + 2], pulls[b + 3] = total(s0), total(s1), total(s2), total(s3)


@kernel
def subtract(columns: Matrix, last: Vector, coefficients: Vector, out: OutVector) -> None:
    """Set `out` to last - coefficients @ columns."""
    whole = len(last) // LANES * LANES
    for i in range(0, whole, LANES):
        left = load(last, (i,))
        for a in range(len(columns)):
            left -= spread(coefficients, (a,)) * load(columns, (a, i))
        store(out, (i,), left)
    for i in range(whole, len(last)):
        out[i] = last[i]
        for a in range(len(columns)):
            out[i] -= coefficients[a] * columns[a, i]


@kernel
def project(columns: Matrix, values: Vector, out: OutVector) -> None:
    """Set `out` to columns @ values. BLAS would leave its threads spinning on the pool's cores."""
    whole = len(values) // STEP * STEP
    for a in range(len(columns)):
        left = right = repeat(0.0)
        for i in range(0, whole, STEP):
            left += load(columns, (a, i)) * load(values, (i,))
            right += load(columns, (a, i + LANES)) * load(values, (i + LANES,))
        out[a] = total(left + right)
        for i in range(whole, len(values)):
            out[a] += columns[a, i] * values[i]
