"""Sums over one column, for the gamma, Weibull, Student t and generalised Pareto likelihoods."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import OutVector, Strided, Vector, inline, inner, kernel, variable
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, Lanes, load, repeat, store, total, where
from likely.kernels.tiles import TILE, new_tile, padded


@inner
def _load_column(cells: Floats, weights: Floats, first: int, filler: float, tile: Floats) -> int:
    """Values in `tile[0]` and weights in `tile[1]`. An empty cell is `filler`, of weight 0."""
    size = min(TILE, len(cells) - first)
    for i in range(size):
        tile[0, np.uint64(i)] = cells[np.uint64(first + i), 0]
    for i in range(size if len(weights) else 0):
        tile[1, np.uint64(i)] = weights[np.uint64(first + i)]
    for i in range(size, padded(size)):
        tile[0, i] = np.nan
    for i in range(0, padded(size), LANES):
        x = load(tile, (0, i))
        store(tile, (1, i), where(x == x, load(tile, (1, i)) if len(weights) else repeat(1.0), 0.0))
        store(tile, (0, i), where(x == x, x, filler))
    return padded(size)


@inline
def _within(x: Lanes, low: float, high: float) -> Lanes:
    return where(x < low, low, where(x > high, high, x))


@kernel
def weibull_sums(
    cells: Strided, weights: Vector, shape: float, scale: float, out: OutVector
) -> None:
    """With t = shape log(x / scale): the rows, then weighted sums of 1, t, e^t, t e^t, t² e^t."""
    tile = new_tile(variable(2))
    rows = s0 = s1 = s2 = s3 = s4 = repeat(0.0)
    for first in range(0, len(cells), TILE):
        for i in range(0, _load_column(cells, weights, first, scale, tile), LANES):
            w = load(tile, (1, i))
            t = shape * log(_within(load(tile, (0, i)) / scale, 3e-308, 1e308))
            e = w * exp(_within(t, -600.0, 600.0))
            rows += where(w > 0.0, 1.0, 0.0)
            s0, s1, s2, s3, s4 = s0 + w, s1 + w * t, s2 + e, s3 + t * e, s4 + t * t * e
    for at, lanes in enumerate((rows, s0, s1, s2, s3, s4)):
        out[at] = total(lanes)


@inline
def fall(eta: float, q: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """g = log(1 + eta q) / eta, its two derivatives in eta, and r = 1 / (1 + eta q)."""
    y = eta * q
    u = 1.0 + y
    r = 1.0 / u
    inverse = 1.0 / eta if eta else 0.0
    g = (log(u) + (y - (u - 1.0)) * r) * inverse
    g1 = (q * r - g) * inverse
    g2 = (0.0 - q * r * q * r - 2.0 * g1) * inverse
    near = y * y < 1e-5  # where those differences cancel, their series do not
    series = 1 - y * (1 / 2 - y * (1 / 3 - y * (1 / 4 - y * (1 / 5 - y * (1 / 6)))))
    series1 = y * (2 / 3 - y * (3 / 4 - y * (4 / 5 - y * (5 / 6)))) - 1 / 2
    series2 = 2 / 3 - y * (3 / 2 - y * (12 / 5 - y * (10 / 3)))
    return (
        where(u > 0.0, where(near, q * series, g), np.inf),
        where(near, q * q * series1, g1),
        where(near, q * q * q * series2, g2),
        r,
    )


@kernel
def heavy_tail_sums(
    cells: Strided,
    weights: Vector,
    location: float,
    scale: float,
    eta: float,
    squared: bool,
    out: OutVector,
) -> None:
    """Sums for a log density that falls with g(eta, q), where q is z or z², as `fall` defines.

    They are the rows, then the weighted sums of 1, g, g', g'', r, qr, qr², (qr)², zr, zr², zqr².
    """
    tile = new_tile(variable(2))
    rows = s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = repeat(0.0)
    inverse = 1.0 / scale
    for first in range(0, len(cells), TILE):
        for i in range(0, _load_column(cells, weights, first, location, tile), LANES):
            w = load(tile, (1, i))
            z = _within((load(tile, (0, i)) - location) * inverse, -1e150, 1e150)
            q = z * z if squared else z
            g, g1, g2, r = fall(eta, q)
            wr, qr = w * r, q * r
            rows += where(w > 0.0, 1.0, 0.0)
            s0, s1, s2, s3 = s0 + w, s1 + w * g, s2 + w * g1, s3 + w * g2
            s4, s5, s6, s7 = s4 + wr, s5 + w * qr, s6 + wr * qr, s7 + w * qr * qr
            s8, s9, s10 = s8 + wr * z, s9 + wr * z * r, s10 + wr * z * qr
    for at, lanes in enumerate((rows, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10)):
        out[at] = total(lanes)


@kernel
def log_gap_sum(cells: Strided, weights: Vector, mean: float) -> float:
    """Σ weight * (r - 1 - log r), where r is x / mean."""
    tile = new_tile(variable(2))
    summed, inverse = repeat(0.0), 1.0 / mean
    for first in range(0, len(cells), TILE):
        for i in range(0, _load_column(cells, weights, first, mean, tile), LANES):
            ratio = load(tile, (0, i)) * inverse
            summed += load(tile, (1, i)) * (ratio - 1.0 - log(_within(ratio, 3e-308, 1e308)))
    return total(summed)
