"""Conditioning a Gaussian on cells that were measured with noise, different in every row.

No two rows share a factorisation, so each lane has its own: of C = covariance + the row's noise,
in which an empty cell's row and column are the identity's.
"""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import (
    Matrices,
    Matrix,
    OutMatrices,
    OutMatrix,
    Strided,
    inner,
    kernel,
)
from likely.kernels.elementary import log
from likely.kernels.lanes import LANES, load, repeat, root, spread, store, total, where
from likely.kernels.tiles import TILE, aligned, load_tile, new_tile, padded, pick_consecutive


@inner
def _condition(
    tile: Floats, i: int, means: Floats, covariances: Floats, k: int, inverse: Floats, rest: Floats
) -> None:
    """For the rows from `i` of a tile of cells and then noises: the inverse of C's Cholesky factor.

    `rest` gets inverse(C) @ deviation for each column, then the squared distance and the log peak.
    """
    width = means.shape[1]
    distance = log_peak = repeat(0.0)
    for a in range(width):
        x, noise = load(tile, (a, i)), load(tile, (width + a, i))
        left = spread(covariances, (k, a, a)) + noise * noise
        deviation = x - spread(means, (k, a))
        for b in range(a):  # the factor's own row is held in the unused upper triangle
            entry = repeat(0.0)
            for c in range(b + 1):
                entry += load(inverse, (b * width + c, 0)) * spread(covariances, (k, a, c))
            entry = where(x == x, entry, 0.0)
            store(inverse, (b * width + a, 0), entry)
            left, deviation = left - entry * entry, deviation - entry * load(rest, (b, 0))
        scale = where(x == x, 1.0 / root(left), 0.0)
        for c in range(a):
            entry = repeat(0.0)
            for b in range(c, a):
                entry -= load(inverse, (b * width + a, 0)) * load(inverse, (b * width + c, 0))
            store(inverse, (a * width + c, 0), entry * scale)
        store(inverse, (a * width + a, 0), scale)
        whitened = where(x == x, deviation * scale, 0.0)
        store(rest, (a, 0), whitened)
        distance += whitened * whitened
        log_peak -= where(x == x, 0.5 * log(left * math.tau), 0.0)
    for c in range(width):
        pull = repeat(0.0)
        for a in range(c, width):
            pull += load(inverse, (a * width + c, 0)) * load(rest, (a, 0))
        store(rest, (c, 0), pull)
    store(rest, (width, 0), distance)
    store(rest, (width + 1, 0), log_peak)


@kernel
def noisy_terms(
    cells: Strided, means: Strided, covariances: Matrices, column: int, out: OutMatrices
) -> None:
    """`cells` is followed by each one's noise. `out` is (4, components, padded rows).

    It gets the log peak, the squared distance, and the mean and std of `column`'s true value.
    """
    width = means.shape[1]
    picks, tile = np.empty(TILE, np.int64), new_tile(2 * width)
    inverse, rest = aligned(width * width, LANES), aligned(width + 2, LANES)
    for first in range(0, len(cells), TILE):
        size = pick_consecutive(first, len(cells), picks)
        load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            for i in range(0, padded(size), LANES):
                _condition(tile, i, means, covariances, k, inverse, rest)
                mean, variance = (
                    spread(means, (k, column)),
                    spread(covariances, (k, column, column)),
                )
                for a in range(width):
                    mean += spread(covariances, (k, column, a)) * load(rest, (a, 0))
                    told = repeat(0.0)
                    for c in range(a + 1):
                        told += load(inverse, (a * width + c, 0)) * spread(
                            covariances, (k, column, c)
                        )
                    variance -= told * told
                store(out, (0, k, first + i), load(rest, (width + 1, 0)))
                store(out, (1, k, first + i), load(rest, (width, 0)))
                store(out, (2, k, first + i), mean)
                store(out, (3, k, first + i), root(where(variance > 0.0, variance, 0.0)))


@kernel
def noisy_sums(
    cells: Strided, shares: Matrix, means: Strided, covariances: Matrices, sums: OutMatrix
) -> None:
    """Add to `sums[k]`, flat (width + 1, width): the lower triangle of p p' - inverse(C), then p.

    Here p is inverse(C) @ deviation, and each row counts by its share.
    """
    width = means.shape[1]
    picks, tile = np.empty(TILE, np.int64), new_tile(2 * width)
    inverse, rest = aligned(width * width, LANES), aligned(width + 2, LANES)
    running = aligned(width * width + width, LANES)
    for first in range(0, len(cells), TILE):
        size = pick_consecutive(first, len(cells), picks)
        load_tile(cells, picks, size, tile)
        for k in range(len(means)):
            for i in range(0, padded(size), LANES):
                _condition(tile, i, means, covariances, k, inverse, rest)
                share = load(shares, (k, first + i))
                for a in range(width):
                    pull, at = load(rest, (a, 0)), width * width + a
                    store(running, (at, 0), load(running, (at, 0)) + share * pull)
                    for b in range(a + 1):
                        term, at = pull * load(rest, (b, 0)), a * width + b
                        for c in range(a, width):
                            term -= load(inverse, (c * width + a, 0)) * load(
                                inverse, (c * width + b, 0)
                            )
                        store(running, (at, 0), load(running, (at, 0)) + share * term)
            for at in range(len(running)):
                sums[k, at] += total(load(running, (at, 0)))
                store(running, (at, 0), repeat(0.0))
