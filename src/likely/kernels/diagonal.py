"""Densities and sums for Gaussians whose columns are independent. Empty cells just drop out."""

import math

import numpy as np

from likely.kernels.compiling import Matrix, OutMatrices, OutMatrix, Strided, kernel
from likely.kernels.lanes import LANES, load, repeat, spread, store, total, where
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
    for k in range(len(means)):
        for a in range(width):
            offsets[k, a] = -per_peak * math.log(math.tau * variances[k, a]) / 2
            factors[k, a] = per_distance / variances[k, a]
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            for i in range(0, padded(size), STEP):
                left = right = repeat(0.0)
                for a in range(width):
                    mean, offset = spread(means, (k, a)), spread(offsets, (k, a))
                    x, y = load(tile, (a, i)) - mean, load(tile, (a, i + LANES)) - mean
                    factor = spread(factors, (k, a))
                    left = where(x == x, left + (offset + factor * x * x), left)
                    right = where(y == y, right + (offset + factor * y * y), right)
                store(out, (k, first + i), left)
                store(out, (k, first + i + LANES), right)


@kernel
def diagonal_sums(cells: Strided, shares: Matrix, means: Strided, sums: OutMatrices) -> None:
    """Add to `sums[k]`, (3, width): the observed cells' weight, deviation and squared deviation."""
    rows, width = cells.shape
    picks, tile = np.empty(TILE, np.int64), new_tile(width)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            for a in range(width):
                mean = spread(means, (k, a))
                count = deviation = square = repeat(0.0)
                for i in range(0, padded(size), LANES):
                    x = load(tile, (a, i)) - mean
                    share = where(x == x, load(shares, (k, first + i)), 0.0)
                    x = where(x == x, x, 0.0)
                    weighted = share * x
                    count, deviation = count + share, deviation + weighted
                    square += weighted * x
                sums[k, 0, a] += total(count)
                sums[k, 1, a] += total(deviation)
                sums[k, 2, a] += total(square)
