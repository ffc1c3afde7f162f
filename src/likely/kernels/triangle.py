"""Weighted least squares by Householder reflections, over rows held column by column."""

import math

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
    roots = tile[width]
    for first in range(start, stop, TILE):
        size = min(TILE, stop - first)
        own = weights[first : first + size]
        for i in range(size):
            roots[i] = math.sqrt(own[i]) if len(weights) else 1.0
        for a in range(width):
            values, out = (columns[a, first:] if a < width - 1 else last[first:]), tile[a]
            for i in range(size):
                out[i] = values[i] * roots[i]
            for i in range(size, padded(size)):
                out[i] = 0.0
        _reflect(tile, padded(size), factor)


@inner
def _reflect(tile: Floats, size: int, factor: Floats) -> None:
    for a in range(len(factor)):
        below, pivot = _dot(tile, a, a, size), factor[a, a]
        if below == 0.0:
            continue
        # The pivot is not negative, so reflecting it onto -length cancels nothing.
        length = math.sqrt(pivot * pivot + below)
        lead = pivot + length
        factor[a, a] = length
        for b in range(a + 1, len(factor)):
            pull = _dot(tile, a, b, size)
            reach = repeat((factor[a, b] + pull / lead) / length)
            factor[a, b] = (pivot * factor[a, b] + pull) / length
            for i in range(0, size, LANES):
                store(tile, (b, i), load(tile, (b, i)) - reach * load(tile, (a, i)))


@inner
def _dot(tile: Floats, a: int, b: int, size: int) -> float:
    left = right = repeat(0.0)
    for i in range(0, size, STEP):
        left += load(tile, (a, i)) * load(tile, (b, i))
        right += load(tile, (a, i + LANES)) * load(tile, (b, i + LANES))
    return total(left + right)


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
