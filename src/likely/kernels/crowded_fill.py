"""Filling rows from a mixture of many narrow Gaussians, which lie side by side in the lanes.

A row's cells are observed one at a time, from the last column to the first. Each gives the next
column of a Cholesky factor, which depends only on the columns observed so far. So a row keeps as
much of the factor as it shares with the row before, and in `pattern_order` that is nearly all.
"""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import (
    Matrix,
    OutStrided,
    Strided,
    Vector,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, Lanes, greatest, load, repeat, root, store, total, where
from likely.kernels.normalise import UNDERFLOW
from likely.kernels.tiles import STEP, aligned


@kernel
def crowded_fill(
    cells: Strided, log_weights: Vector, means: Matrix, covariances: Matrix, filled: OutStrided
) -> None:
    """Set `filled` to the cells, and each empty one to the mixture's conditional mean.

    Components lie along the last axis, padded to whole steps. Covariances are flattened.
    """
    width, room = means.shape
    factor, innovations = aligned(width * width, room), aligned(width, room)
    log_peaks, shares = aligned(width + 1, room), aligned(variable(1), room)
    observed, held = np.empty(width, np.int64), 0
    for k in range(room):
        log_peaks[0, k] = log_weights[k]
    for row in range(len(cells)):
        count = 0
        for column in range(width - 1, -1, -1):
            filled[row, column] = x = cells[row, column]
            if x != x:
                continue
            if count == held or observed[count] != column:
                observed[count], held = column, count + 1
                _extend(cells[row], column, count, covariances, factor, log_peaks)
            for k in range(0, room, STEP):
                left, right = _dot(factor, column * width, innovations, 0, count, k)
                for at, explained in (k, left), (k + LANES, right):
                    residual = x - load(means, (column, at)) - explained
                    scale = load(factor, (column * width + count, at))
                    store(innovations, (count, at), residual * scale)
            count += 1
        scale = 1.0 / _weigh(log_peaks, innovations, count, shares)
        for column in range(width):
            if cells[row, column] == cells[row, column]:
                continue
            summed = repeat(0.0)
            for k in range(0, room, STEP):
                left, right = _dot(factor, column * width, innovations, 0, count, k)
                left = load(shares, (0, k)) * (left + load(means, (column, k)))
                right = load(shares, (0, k + LANES)) * (right + load(means, (column, k + LANES)))
                summed += left + right
            filled[row, column] = total(summed) * scale


@inline
def _dot(a: Floats, first: int, b: Floats, second: int, count: int, k: int) -> tuple[Lanes, Lanes]:
    """The sum of the products of `count` rows of `a` and of `b`, for a step of components."""
    left = right = repeat(0.0)
    for j in range(count):
        left += load(a, (first + j, k)) * load(b, (second + j, k))
        right += load(a, (first + j, k + LANES)) * load(b, (second + j, k + LANES))
    return left, right


@inner
def _extend(
    row: Floats, column: int, count: int, covariances: Floats, factor: Floats, log_peaks: Floats
) -> None:
    """Add `column` to the factor, after `count` others. The diagonal is kept inverted."""
    width = len(row)
    pivot = column * width
    for k in range(0, factor.shape[1], STEP):
        left, right = _dot(factor, pivot, factor, pivot, count, k)
        for at, explained in (k, left), (k + LANES, right):
            whole = load(covariances, (pivot + column, at))
            rest, least = whole - explained, 1e-16 * whole
            scale = 1.0 / root(where(rest > least, rest, least))
            store(factor, (pivot + count, at), scale)
            store(log_peaks, (count + 1, at), load(log_peaks, (count, at)) + log(scale))
    for other in range(width):
        if other < column or row[other] != row[other]:
            for k in range(0, factor.shape[1], STEP):
                left, right = _dot(factor, other * width, factor, pivot, count, k)
                for at, explained in (k, left), (k + LANES, right):
                    rest = load(covariances, (pivot + other, at)) - explained
                    scale = load(factor, (pivot + count, at))
                    store(factor, (other * width + count, at), rest * scale)


@inner
def _weigh(log_peaks: Floats, innovations: Floats, count: int, shares: Floats) -> float:
    """Set `shares` to a multiple of the responsibilities, and give their sum."""
    top = repeat(-np.inf)
    for k in range(0, shares.shape[1], STEP):
        left, right = _dot(innovations, 0, innovations, 0, count, k)
        for at, distance in (k, left), (k + LANES, right):
            joint = load(log_peaks, (count, at)) - 0.5 * distance
            store(shares, (0, at), joint)
            top = where(joint > top, joint, top)
    highest, summed = greatest(top), repeat(0.0)
    for k in range(0, shares.shape[1], LANES):
        gap = load(shares, (0, k)) - highest
        counted = gap > UNDERFLOW
        share = where(counted, exp(where(counted, gap, UNDERFLOW)), 0.0)
        store(shares, (0, k), share)
        summed += share
    return total(summed)
