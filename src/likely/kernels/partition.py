"""Rough divisions of rows into groups, from which mixtures start."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import (
    Indices,
    Matrices,
    Matrix,
    OutMatrix,
    OutVector,
    Vector,
    inner,
    kernel,
    variable,
)
from likely.kernels.lanes import LANES, load, repeat, spread, store, total, where
from likely.kernels.tiles import aligned

# Rows of the working array, which has a value for each point. Distances take `_BATCH` rows.
_NEAREST, _GROUP, _ODDS, _BEST, _DISTANCES = range(5)
_BATCH = 4  # centres, which share each load of a point


@kernel
def partition(
    points: Matrix,
    weights: Vector,
    draws: Matrices,
    spreading: bool,
    rounds: int,
    shares: OutMatrix,
) -> None:
    """Give each point's weight to its nearest centre, once for each of several starts.

    Args:
        points: (coordinates, padded points), in which padding has weight 0.
        draws: (starts, groups, tries), uniform. Each centre is the best of its tries.
        spreading: whether points far from the centres so far are likelier tries, as in k-means++.
        rounds: how many times the centres then move to the means of their groups.
        shares: (starts * groups, padded points).
    """
    starts, groups, tries = draws.shape
    width, room = points.shape
    work, centres = aligned(variable(_DISTANCES + _BATCH), room), np.empty((groups + tries, width))
    sizes = np.empty(groups)
    for start in range(starts):
        for i in range(room):
            work[_NEAREST, i] = np.inf
        for k in range(groups):
            odds = 0.0
            for i in range(room):
                odds += weights[i] * (
                    work[_NEAREST, i] if spreading and k else work[_NEAREST, i] > 0
                )
                work[_ODDS, i] = odds
            count = tries if k else 1
            for attempt in range(count):
                row = _first_above(work[_ODDS], draws[start, k, attempt] * odds)
                for a in range(width):
                    centres[attempt, a] = points[a, row]
            least = np.inf
            for first in range(0, count, _BATCH):
                _measure(points, centres[first:count], work)
                for place in range(min(_BATCH, count - first)):
                    cost = _cost(weights, work, place)
                    if cost < least or first + place == 0:
                        least = cost
                        for i in range(0, room, LANES):
                            store(work, (_BEST, i), load(work, (_DISTANCES + place, i)))
            _claim(work, variable(_BEST), k)
        for _ in range(rounds):
            _average(points, weights, work[_GROUP], centres[:groups], sizes)
            for i in range(room):
                work[_NEAREST, i] = np.inf
            for first in range(0, groups, _BATCH):
                _measure(points, centres[first:groups], work)
                for k in range(first, min(first + _BATCH, groups)):
                    _claim(work, _DISTANCES + k - first, k)
        for k in range(groups):
            for i in range(0, room, LANES):
                share = where(load(work, (_GROUP, i)) == k, load(weights, (i,)), 0.0)
                store(shares, (start * groups + k, i), share)


@kernel
def nearest_others(points: Matrix, others: Indices, nearest: OutVector) -> None:
    """Lower `nearest` to each padded point's squared distance from these others, itself aside."""
    width, room = points.shape
    work, centres = aligned(variable(_DISTANCES + _BATCH), room), np.empty((_BATCH, width))
    for first in range(0, len(others), _BATCH):
        count = min(_BATCH, len(others) - first)
        for place in range(count):
            for a in range(width):
                centres[place, a] = points[a, others[first + place]]
        _measure(points, centres[:count], work)
        for place in range(count):
            work[_DISTANCES + place, others[first + place]] = np.inf
            for i in range(0, room, LANES):
                distance, least = load(work, (_DISTANCES + place, i)), load(nearest, (i,))
                store(nearest, (i,), where(distance < least, distance, least))


@inner
def _first_above(rising: Floats, level: float) -> int:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if rising[middle] > level else (middle + 1, high)
    return low


@inner
def _measure(points: Floats, centres: Floats, work: Floats) -> None:
    """Note each point's squared distances from the first batch of centres."""
    last = len(centres) - 1
    k1, k2, k3 = min(1, last), min(2, last), min(3, last)
    for i in range(0, points.shape[1], LANES):
        d0 = d1 = d2 = d3 = repeat(0.0)
        for a in range(len(points)):
            x = load(points, (a, i))
            g0, g1 = x - spread(centres, (0, a)), x - spread(centres, (k1, a))
            g2, g3 = x - spread(centres, (k2, a)), x - spread(centres, (k3, a))
            d0, d1, d2, d3 = d0 + g0 * g0, d1 + g1 * g1, d2 + g2 * g2, d3 + g3 * g3
        store(work, (_DISTANCES, i), d0)
        store(work, (_DISTANCES + 1, i), d1)
        store(work, (_DISTANCES + 2, i), d2)
        store(work, (_DISTANCES + 3, i), d3)


@inner
def _cost(weights: Floats, work: Floats, place: int) -> float:
    """The weighted sum of squared distances, if this centre of the batch were added."""
    cost = repeat(0.0)
    for i in range(0, len(weights), LANES):
        distance, nearest = load(work, (_DISTANCES + place, i)), load(work, (_NEAREST, i))
        cost += load(weights, (i,)) * where(distance < nearest, distance, nearest)
    return total(cost)


@inner
def _claim(work: Floats, row: int, k: int) -> None:
    """Give group k the points that this row of distances brings nearer."""
    for i in range(0, work.shape[1], LANES):
        distance, nearest = load(work, (row, i)), load(work, (_NEAREST, i))
        store(work, (_GROUP, i), where(distance < nearest, k, load(work, (_GROUP, i))))
        store(work, (_NEAREST, i), where(distance < nearest, distance, nearest))


@inner
def _average(
    points: Floats, weights: Floats, groups: Floats, centres: Floats, sizes: Floats
) -> None:
    """Move each centre to its group's mean. That of an empty group is NaN, and claims nothing."""
    for k in range(len(centres)):
        sizes[k] = 0.0
        for a in range(len(points)):
            centres[k, a] = 0.0
    for i in range(len(weights)):
        if weights[i] > 0.0:
            group = np.uint64(groups[i])  # unsigned, so that no index is checked for its sign
            sizes[group] += weights[i]
            for a in range(len(points)):
                centres[group, a] += weights[i] * points[a, i]
    for k in range(len(centres)):
        for a in range(len(points)):
            centres[k, a] /= sizes[k]
