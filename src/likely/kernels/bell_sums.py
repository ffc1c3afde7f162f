"""The log of a weighted sum of standard normal bells, leaving out those that cannot matter.

What is left out is bounded by a share of the sum itself, so the far tails are as exact as the rest.
"""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import (
    Indices,
    Matrices,
    Matrix,
    OutVector,
    Vector,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.elementary import exp, nearest_power
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, where
from likely.kernels.tiles import aligned

LEAF = 128  # the most points that are summed, or left out, together
ABSENT = -1e300  # the log weight of padding
LOG_OMITTED = math.log(5e-7)
_MANY = 4096  # points, whose sum is worth hurrying
_PEAKS, _SUMS, _TERMS = 0, 1, 2  # the rows of the running state


@inline
def _faded(gap: Lanes) -> Lanes:
    return exp(where(gap > -600.0, gap, -600.0))


@inline
def _roughly_faded(gap: Lanes) -> Lanes:
    """To eight digits, in half the time."""
    gap = where(gap > -600.0, gap, -600.0)
    k, power = nearest_power(gap)
    r = gap - k * math.log(2)
    rest = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    return (1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * rest)))) * power


@inline
def _reset(state: Floats) -> None:
    store(state, (_PEAKS, 0), repeat(ABSENT))
    store(state, (_SUMS, 0), repeat(0.0))


@inline
def _add(points: Floats, first: int, size: int, x: Floats, row: int, state: Floats) -> None:
    """Add the bells of `size` points at `x[row]`. The last row of `points` is the log weights."""
    width = x.shape[1]
    leading, second = spread(x, (row, 0)), spread(x, (row, min(1, width - 1)))
    before = peak = load(state, (_PEAKS, 0))
    for i in range(0, size, LANES):
        gap = load(points, (0, first + i)) - leading
        square = gap * gap
        if width > 1:  # the second is apart too, which makes a plane's loop plain
            gap = load(points, (1, first + i)) - second
            square += gap * gap
        for a in range(2, width):
            gap = load(points, (a, first + i)) - spread(x, (row, a))
            square += gap * gap
        term = load(points, (width, first + i)) - 0.5 * square
        store(state, (_TERMS, i), term)
        peak = where(term > peak, term, peak)
    summed = load(state, (_SUMS, 0)) * _faded(before - peak)
    if width > 1 and points.shape[1] > _MANY:
        for i in range(0, size, LANES):
            summed += _roughly_faded(load(state, (_TERMS, i)) - peak)
    else:
        for i in range(0, size, LANES):
            summed += _faded(load(state, (_TERMS, i)) - peak)
    store(state, (_PEAKS, 0), peak)
    store(state, (_SUMS, 0), summed)


@inner
def _log_total(state: Floats) -> float:
    peak, summed = ABSENT, 0.0
    for lane in range(LANES):
        peak = max(peak, state[_PEAKS, lane])
    for lane in range(LANES):
        summed += state[_SUMS, lane] * math.exp(max(state[_PEAKS, lane] - peak, -600.0))
    return peak + math.log(summed) if peak > ABSENT else -np.inf


@kernel
def sum_leaves(
    points: Matrix, size: int, boxes: Matrices, log_masses: Vector, x: Matrix, out: OutVector
) -> None:
    """For points in leaves of `size`, whose least and greatest coordinates are `boxes`."""
    state = aligned(variable(3), variable(LEAF))
    leaves = len(log_masses)
    bounds = np.empty(leaves)
    for row in range(len(x)):
        for leaf in range(leaves):
            bounds[leaf] = log_masses[leaf]
        for a in range(x.shape[1]):
            at = x[row, a]
            for leaf in range(leaves):
                below, above = boxes[0, a, leaf] - at, at - boxes[1, a, leaf]
                gap = (below if below > 0.0 else 0.0) + (above if above > 0.0 else 0.0)
                bounds[leaf] -= 0.5 * gap * gap
        # The leaves that may give the most come first, and show how little the others matter.
        ceiling, floor = np.inf, bounds.max() - 2.0
        _reset(state)
        for _ in range(2):
            for leaf in range(leaves):
                if floor <= bounds[leaf] < ceiling:
                    _add(points, leaf * size, size, x, row, state)
            out[row] = _log_total(state)
            ceiling, floor = floor, out[row] + LOG_OMITTED - math.log(leaves)


@kernel
def sum_windows(points: Matrix, firsts: Indices, stops: Indices, x: Matrix, out: OutVector) -> None:
    """For sorted points on a line, of which each x needs those from its first to its stop."""
    state = aligned(variable(3), variable(LEAF))
    for row in range(len(x)):
        _reset(state)
        for first in range(firsts[row], stops[row], LEAF):
            _add(points, first, min(LEAF, stops[row] - first), x, row, state)
        out[row] = _log_total(state)


@kernel
def sum_tails(
    points: Vector,
    weights: Vector,
    before: Vector,
    firsts: Indices,
    stops: Indices,
    x: Vector,
    out: OutVector,
) -> None:
    """As `sum_windows`, for the mass below x. `before` is the weight ahead of each point."""
    for row in range(len(x)):
        nearest = points[0] - x[row]
        far, summed = nearest > 25.0, before[firsts[row]]
        for i in range(firsts[row], stops[row]):
            t = points[i] - x[row]
            if far:  # Mills' ratio, with the nearest bell's height taken out
                s = 1 / (t * t)
                ratio = (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s))))) / t
                height = math.exp((nearest - t) * (nearest + t) / 2) / math.sqrt(math.tau)
                summed += weights[i] * ratio * height
            else:
                summed += weights[i] * math.erfc(t / math.sqrt(2)) / 2
        out[row] = np.log(summed) - (nearest * nearest / 2 if far else 0.0)


@kernel
def interpolate(pieces: Matrix, origin: float, step: float, x: Vector, out: OutVector) -> None:
    """A quintic, from its six coefficients, for each step past `origin`; elsewhere NaN."""
    scale = 1 / step
    for i in range(len(x)):
        place = (x[i] - origin) * scale
        if 0.0 <= place < len(pieces):
            at = np.int64(place)
            u, value = place - at, 0.0
            for power in range(6):
                value = value * u + pieces[np.uint64(at), power]
            out[i] = value
        else:
            out[i] = np.nan
