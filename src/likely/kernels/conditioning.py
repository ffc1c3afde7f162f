"""Conditioning a Gaussian on a row's observed cells. Fitting and every row-wise answer use this.

With precision P, and the row centred with zeros in its empty cells m, those cells have
covariance C = inverse(P[m, m]) and mean -C P[m, :] row. Once they are filled with that mean, the
whole row's distance is that of its observed cells, and log det of the observed cells' covariance
is the whole one's minus log det C. So the work grows with the empty cells, not the observed ones.
"""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import allocating, inner, variable
from likely.kernels.lanes import LANES, counting, load, repeat, spread, store, where
from likely.kernels.tiles import TILE, aligned, new_tile, padded

_HALF_LOG_TAU = math.log(math.tau) / 2


class Workspace(NamedTuple):
    """The arrays that a Gaussian kernel reuses from tile to tile."""

    picks: Integers
    tile: Floats
    centred: Floats
    runs: Integers
    covariance: Floats
    pulls: Floats


@allocating
def new_workspace(width: int) -> Workspace:
    return Workspace(
        np.empty(TILE, np.int64),
        new_tile(width),
        new_tile(width),
        np.empty((TILE, width + 3), np.int64),
        aligned(width, padded(width)),
        aligned(width, variable(LANES)),
    )


@inner
def centre(tile: Floats, size: int, means: Floats, k: int, centred: Floats) -> None:
    """Subtract component k's mean, leaving 0 in empty cells."""
    for column in range(tile.shape[0]):
        mean = spread(means, (k, column))
        for i in range(0, padded(size), LANES):
            value = load(tile, (column, i))
            store(centred, (column, i), where(value == value, value - mean, 0.0))


@inner
def condition_run(
    precisions: Floats,
    k: int,
    runs: Integers,
    run: int,
    centred: Floats,
    covariance: Floats,
    pulls: Floats,
) -> float:
    """Fill one run's empty cells with their conditional means under component k.

    Their conditional covariance is left in the corner of `covariance`. The result is what leaving
    them out adds to the log of the density's peak.
    """
    start, stop, count = runs[run, 0], runs[run, 1], runs[run, 2]
    for a in range(count):
        for b in range(count):
            covariance[a, b] = precisions[k, runs[run, 3 + a], runs[run, 3 + b]]
    log_determinant, product = 0.0, 1.0
    for pivot in range(count):  # Gauss-Jordan, in place
        value = covariance[pivot, pivot]
        product *= value
        if not 1e-50 < product < 1e50:
            log_determinant, product = log_determinant + math.log(product), 1.0
        inverse = 1.0 / value
        for a in range(count):
            store(pulls, (a, 0), spread(covariance, (a, pivot)))
        for b in range(0, count, LANES):
            on_pivot = counting(b) == pivot
            lead = where(on_pivot, 1.0, load(covariance, (pivot, b))) * inverse
            lead = where(counting(b) < count, lead, 0.0)
            for a in range(count):
                kept = where(on_pivot, 0.0, load(covariance, (a, b)))
                store(covariance, (a, b), kept - load(pulls, (a, 0)) * lead)
            store(covariance, (pivot, b), lead)
    for i in range(start, stop, LANES):
        for a in range(count):
            column, pull = runs[run, 3 + a], repeat(0.0)
            for b in range(centred.shape[0]):
                pull += spread(precisions, (k, column, b)) * load(centred, (b, i))
            store(pulls, (a, 0), pull)
        inside = counting(i) < stop
        for a in range(count):
            column, mean = runs[run, 3 + a], repeat(0.0)
            for b in range(count):
                mean -= spread(covariance, (a, b)) * load(pulls, (b, 0))
            store(centred, (column, i), where(inside, mean, load(centred, (column, i))))
    return count * _HALF_LOG_TAU - (log_determinant + math.log(product)) / 2
