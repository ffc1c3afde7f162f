"""Densities and sums for Gaussians whose columns are independent. Empty cells just drop out."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutMatrices, OutMatrix, Strided, inline, kernel
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where
from likely.kernels.tiles import STEP, TILE, load_tile, new_tile, padded, pick_consecutive


@kernel
def diagonal_terms(
    cells: Strided,
    means: Strided,
    variances: Strided,
    per_peak: float,
    per_distance: float,
    out: OutMatrix,
) -> None:
    """As `gaussian_terms`, for diagonal covariances."""
    rows, width = cells.shape
    picks, tile = np.empty(TILE, np.int64), new_tile(width)
    offsets, factors = np.empty(means.shape), np.empty(means.shape)
    wholes = np.empty(len(means))
    for k in range(len(means)):
        wholes[k] = 0.0
        for a in range(width):
            offsets[k, a] = -per_peak * math.log(math.tau * variances[k, a]) / 2
            factors[k, a] = per_distance / variances[k, a]
            wholes[k] += offsets[k, a]
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        lacking = load_tile(cells, picks, size, tile)
        for k in range(0, len(means), 2):  # two components share each load
            other = min(k + 1, len(means) - 1)
            for i in range(0, padded(size), STEP):
                l0 = r0 = repeat(0.0 if lacking else wholes[k])
                l1 = r1 = repeat(0.0 if lacking else wholes[other])
                for a in range(width):
                    x, y = load(tile, (a, i)), load(tile, (a, i + LANES))
                    l0 = _added(l0, x, means, factors, offsets, (k, a), lacking)
                    r0 = _added(r0, y, means, factors, offsets, (k, a), lacking)
                    l1 = _added(l1, x, means, factors, offsets, (other, a), lacking)
                    r1 = _added(r1, y, means, factors, offsets, (other, a), lacking)
                store(out, (k, first + i), l0)
                store(out, (k, first + i + LANES), r0)
                store(out, (other, first + i), l1)
                store(out, (other, first + i + LANES), r1)


@inline
def _added(
    summed: Lanes,
    x: Lanes,
    means: Floats,
    factors: Floats,
    offsets: Floats,
    place: tuple[int, int],
    lacking: bool,
) -> Lanes:
    """With one more column's term. Unless cells are `lacking`, its offset is there already."""
    deviation = x - spread(means, place)
    added = summed + spread(factors, place) * deviation * deviation
    return where(x == x, added + spread(offsets, place), summed) if lacking else added


@kernel
def diagonal_sums(cells: Strided, shares: Matrix, means: Strided, sums: OutMatrices) -> None:
    """Add to `sums[k]`, (3, width): the observed cells' weight, deviation and squared deviation."""
    rows, width = cells.shape
    picks, tile = np.empty(TILE, np.int64), new_tile(width)
    starts = np.empty(TILE // LANES, np.int64)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            used = 0  # among many columns, a component has no share in most groups of rows
            for i in range(0, padded(size), LANES):
                starts[used] = i
                used += total(load(shares, (k, first + i))) != 0.0
            for a in range(width if used else 0):
                mean = spread(means, (k, a))
                count = deviation = square = repeat(0.0)
                for i in starts[:used]:
                    x = load(tile, (a, i)) - mean
                    share = where(x == x, load(shares, (k, first + i)), 0.0)
                    x = where(x == x, x, 0.0)
                    weighted = share * x
                    count, deviation = count + share, deviation + weighted
                    square += weighted * x
                sums[k, 0, a] += total(count)
                sums[k, 1, a] += total(deviation)
                sums[k, 2, a] += total(square)
