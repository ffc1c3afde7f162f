"""Rough divisions of rows into groups, from which mixtures start."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrices, Matrix, OutMatrix, Vector, inner, kernel, variable
from likely.kernels.lanes import LANES, load, repeat, spread, store, total, where
from likely.kernels.tiles import aligned

# Rows of the working array, which has a value for each point.
_NEAREST, _GROUP, _DISTANCE, _ODDS = range(4)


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
    work, centre = aligned(variable(4), room), np.empty(width)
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
            best, least = 0, np.inf
            for attempt in range(tries if k else 1):
                row = _first_above(work[_ODDS], draws[start, k, attempt] * odds)
                for a in range(width):
                    centre[a] = points[a, row]
                cost = _measure(points, weights, centre, work) if tries > 1 else 0.0
                if cost < least:
                    best, least = row, cost
            for a in range(width):
                centre[a] = points[a, best]
            _measure(points, weights, centre, work)
            _claim(work, k)
        for remaining in range(rounds, -1, -1):
            for k in range(groups):
                for i in range(0, room, LANES):
                    share = where(load(work, (_GROUP, i)) == k, load(weights, (i,)), 0.0)
                    store(shares, (start * groups + k, i), share)
            for i in range(room if remaining else 0):
                work[_NEAREST, i] = np.inf
            for k in range(groups if remaining else 0):
                if _average(points, shares[start * groups + k], centre):
                    _measure(points, weights, centre, work)
                    _claim(work, k)


@inner
def _first_above(rising: Floats, level: float) -> int:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if rising[middle] > level else (middle + 1, high)
    return low


@inner
def _measure(points: Floats, weights: Floats, centre: Floats, work: Floats) -> float:
    """Note each point's squared distance from `centre`, and give the cost if that were added."""
    cost = repeat(0.0)
    for i in range(0, points.shape[1], LANES):
        distance = repeat(0.0)
        for a in range(len(centre)):
            gap = load(points, (a, i)) - spread(centre, (a,))
            distance += gap * gap
        store(work, (_DISTANCE, i), distance)
        nearest = load(work, (_NEAREST, i))
        cost += load(weights, (i,)) * where(distance < nearest, distance, nearest)
    return total(cost)


@inner
def _claim(work: Floats, k: int) -> None:
    for i in range(0, work.shape[1], LANES):
        distance, nearest = load(work, (_DISTANCE, i)), load(work, (_NEAREST, i))
        store(work, (_GROUP, i), where(distance < nearest, k, load(work, (_GROUP, i))))
        store(work, (_NEAREST, i), where(distance < nearest, distance, nearest))


@inner
def _average(points: Floats, shares: Floats, centre: Floats) -> bool:
    weight = 0.0
    for a in range(len(centre)):
        summed = count = repeat(0.0)
        for i in range(0, points.shape[1], LANES):
            share = load(shares, (i,))
            summed, count = summed + share * load(points, (a, i)), count + share
        weight = total(count)
        centre[a] = total(summed) / weight
    return weight > 0.0
