"""Putting values into bins: to count them, or to let a few stand for many."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Indices, OutMatrix, OutVector, Strided, Vector, inner, kernel

_RUN = 1024


@inner
def _searched(edges: Floats, x: float) -> int:
    """The bin of `x`; one past the last if it is NaN, and -1 if it is outside."""
    first, count = 0, len(edges) - 1
    if not edges[0] <= x <= edges[count]:
        return count if x != x else -1
    while count > 1:
        half = count // 2
        first += half * (edges[first + half] <= x)
        count -= half
    return first


@kernel
def count_cells(
    cells: Strided, weights: Vector, edges: Vector, starts: Indices, slots: OutVector
) -> bool:
    """Add each row's weight to its place in a flattened grid, unless some value is outside it.

    Column a has the edges `edges[starts[a] : starts[a + 1]]`, and after its bins a slot for empty
    cells. `weights` is empty if all are 1.
    """
    places = np.empty(_RUN, np.uint64)
    for first in range(0, len(cells), _RUN):
        run = cells[first : first + _RUN]
        for a in range(cells.shape[1]):
            own = edges[starts[a] : starts[a + 1]]
            above, bins = own[1:], len(own) - 1
            # Guess as if the inner bins were equal, and search only where that is wrong.
            scale = (bins - 2) / (own[bins - 1] - own[1]) if bins > 2 else 1e300
            origin, last, stride = own[1], bins - 1.0, np.uint64(bins + 1 if a else 0)
            for i in range(len(run)):
                x = run[i, a]
                guess = (x - origin) * scale + 1.0
                guess = guess if guess > 0.0 else 0.0
                place = np.uint64(np.int64(guess if guess < last else last))
                if not (own[place] <= x) & (x < above[place]):
                    found = _searched(own, x)
                    if found < 0:
                        return False
                    place = np.uint64(found)
                places[i] = places[i] * stride + place
        for i in range(len(run)):
            slots[places[i]] += weights[first + i] if len(weights) else 1.0
    return True


@kernel
def condense(points: Vector, weights: Vector, width: float, out: OutMatrix) -> int:
    """Replace each run of sorted points within `width` by two with the same first three moments.

    The rows of `out` get the new points and their weights. The result is how many there are.
    """
    first = count = 0
    while first < len(points):
        origin, stop = points[first], first
        weight = mean = second = third = 0.0
        while stop < len(points) and points[stop] - origin < width:
            u, w = points[stop] - origin, weights[stop]
            weight, mean = weight + w, mean + w * u
            second, third = second + w * u * u, third + w * u * u * u
            stop += 1
        mean, second, third = mean / weight, second / weight, third / weight
        variance = second - mean * mean
        if stop - first == 1 or variance <= 1e-8 * width * width:
            out[0, count], out[1, count] = origin + mean, weight
            count += 1
        else:
            lean = (third - mean * (3 * variance + mean * mean)) / variance / 2
            reach = np.sqrt(lean * lean + variance)
            for sign in (-1.0, 1.0):
                out[0, count] = origin + mean + lean + sign * reach
                out[1, count] = weight * (1 - sign * lean / reach) / 2
                count += 1
        first = stop
    return count


@kernel
def count_lags(points: Vector, weights: Vector, step: float, lags: OutVector) -> None:
    """Add to `lags[k]` the weight of the ordered pairs of sorted points that are k steps apart.

    Each point is shared between the two nodes of a grid that lie either side of it.
    """
    nodes, masses = np.empty(2 * len(points), np.int64), np.empty(2 * len(points))
    origin, base, count, scale = points[0], 0, 2, 1 / step
    nodes[0], nodes[1], masses[0], masses[1] = 0, 1, 0.0, 0.0
    for i in range(len(points)):
        if i and (points[i] - points[i - 1]) * scale > len(lags):  # no pair spans this gap
            origin, base = points[i], nodes[count - 1] + len(lags)
        place = (points[i] - origin) * scale
        whole = np.int64(place)
        for node in range(max(base + whole, nodes[count - 1] + 1), base + whole + 2):
            nodes[count], masses[count] = node, 0.0
            count += 1
        masses[count - 2] += weights[i] * (1 - (place - whole))
        masses[count - 1] += weights[i] * (place - whole)
    for a in range(count):
        lags[0] += masses[a] * masses[a]
        for b in range(a + 1, count):
            if nodes[b] - nodes[a] >= len(lags):
                break
            lags[nodes[b] - nodes[a]] += 2 * masses[a] * masses[b]
