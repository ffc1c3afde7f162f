"""Each column's weight, mean, scatter and range, in one pass."""

import numpy as np

from likely.kernels.compiling import OutMatrix, Strided, Vector, kernel
from likely.kernels.lanes import LANES, greatest, load, repeat, total, where
from likely.kernels.tiles import STEP, TILE, load_tile, new_tile, padded, pick_consecutive


@kernel
def describe(cells: Strided, weights: Vector, out: OutMatrix) -> None:
    """Set `out[column]` to the observed cells' weight, mean, scatter, least, greatest and count.

    `weights` is empty if all are 1. Each tile is summed about its own mean, then merged.
    """
    rows, width = cells.shape
    picks, tile = np.empty(TILE, np.int64), new_tile(width + 1)
    shares, origins = width, np.empty(width)
    for a in range(width):
        out[a, 0] = out[a, 1] = out[a, 2] = out[a, 5] = 0.0
        out[a, 3], out[a, 4] = np.inf, -np.inf
        row = 0
        while row < rows and cells[row, a] != cells[row, a]:
            row += 1
        origins[a] = cells[row, a] if row < rows else 0.0
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        load_tile(cells, picks, size, tile)
        if first == 0 or size < TILE or len(weights):
            for i in range(padded(size)):
                tile[shares, i] = 0.0 if i >= size else weights[first + i] if len(weights) else 1.0
        for a in range(width):
            origin = origins[a]
            weight = deviation = count = scatter = repeat(0.0)
            low, high = repeat(out[a, 3]), repeat(out[a, 4])
            for i in range(0, padded(size), LANES):
                x = load(tile, (a, i))
                share = where(x == x, load(tile, (shares, i)), 0.0)
                weight, count = weight + share, count + where(share > 0.0, 1.0, 0.0)
                deviation += share * where(x == x, x - origin, 0.0)
                low, high = where(x < low, x, low), where(x > high, x, high)
            own = total(weight)
            if own == 0.0:
                continue
            mean = total(deviation) / own
            for i in range(0, padded(size), LANES):
                x = load(tile, (a, i)) - origin - mean
                scatter += where(x == x, load(tile, (shares, i)) * x * x, 0.0)
            gap, whole = mean - out[a, 1], out[a, 0] + own
            out[a, 2] += total(scatter) + gap * (out[a, 0] / whole * own) * gap
            out[a, 1] += gap * (own / whole)
            out[a, 0], out[a, 5] = whole, out[a, 5] + total(count)
            out[a, 3], out[a, 4] = -greatest(-1.0 * low), greatest(high)
    for a in range(width):
        out[a, 1] += origins[a]


@kernel
def describe_plain(x: Vector) -> tuple[float, ...]:
    """`describe` for one unweighted, contiguous column, at the speed of memory.

    The mean is NaN if any cell is empty. Sums are about the mean of the first few values.
    """
    body, origin = len(x) - len(x) % STEP, 0.0
    lead = min(len(x), 16 * TILE)
    for i in range(lead):
        origin += x[i] - x[0]
    origin = x[0] + origin / lead
    d0 = d1 = s0 = s1 = repeat(0.0)
    low = high = repeat(x[0])
    for i in range(0, body, STEP):
        a, b = load(x, (i,)), load(x, (i + LANES,))
        less, more = where(a < b, a, b), where(a > b, a, b)
        low, high = where(less < low, less, low), where(more > high, more, high)
        a, b = a - origin, b - origin
        d0, d1, s0, s1 = d0 + a, d1 + b, s0 + a * a, s1 + b * b
    deviation, square = total(d0 + d1), total(s0 + s1)
    least, most = -greatest(-1.0 * low), greatest(high)
    for i in range(body, len(x)):
        deviation, square = deviation + (x[i] - origin), square + (x[i] - origin) ** 2
        least, most = min(least, x[i]), max(most, x[i])
    shift, count = deviation / len(x), float(len(x))
    return count, origin + shift, square - shift * deviation, least, most, count
