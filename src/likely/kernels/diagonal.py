"""Densities and sums for Gaussians whose columns are independent. Empty cells just drop out."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutMatrices, OutMatrix, Strided, inline, kernel
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where
from likely.kernels.tiles import (
    STEP,
    TILE,
    fetch_ahead,
    load_tile,
    new_tile,
    padded,
    pick_consecutive,
)

_Sums = tuple[Lanes, Lanes, Lanes]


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
        for i in range(0, padded(size), STEP):
            fetch_ahead(cells, first + i)
            for k in range(0, len(means), 2):  # two components share each load
                other = min(k + 1, len(means) - 1)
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
    starts, used = np.empty((len(means), TILE // LANES), np.int64), np.empty(len(means), np.int64)
    weights = np.empty(len(means))
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        lacking = load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            count, weights[k] = 0, 0.0
            for i in range(0, padded(size), LANES):  # among many columns, most shares are 0
                starts[k, count], weight = i, total(load(shares, (k, first + i)))
                count, weights[k] = count + (weight != 0.0), weights[k] + weight
            used[k] = count
        for a in range(0, width, 3):  # three columns share each load, and stay in the cache
            b, c = min(a + 1, width - 1), min(a + 2, width - 1)
            for k in range(len(means)):
                one = two = three = repeat(0.0), repeat(0.0), repeat(0.0)
                for place in range(used[k]):
                    i = starts[k, place]
                    share = load(shares, (k, first + i))
                    one = _summed(one, share, load(tile, (a, i)) - means[k, a], lacking)
                    two = _summed(two, share, load(tile, (b, i)) - means[k, b], lacking)
                    three = _summed(three, share, load(tile, (c, i)) - means[k, c], lacking)
                for column, found in enumerate((one, two, three), a):
                    if column < width and used[k]:
                        sums[k, 0, column] += total(found[0]) if lacking else weights[k]
                        sums[k, 1, column] += total(found[1])
                        sums[k, 2, column] += total(found[2])


@inline
def _summed(sums: _Sums, share: Lanes, deviation: Lanes, lacking: bool) -> _Sums:
    """With more rows. Their weight is summed only if cells are `lacking`."""
    weight, first, second = sums
    if lacking:
        share = where(deviation == deviation, share, 0.0)
        weight, deviation = weight + share, where(deviation == deviation, deviation, 0.0)
    weighted = share * deviation
    return weight, first + weighted, second + weighted * deviation
