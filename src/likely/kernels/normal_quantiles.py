"""Quantiles of one-number normal mixtures, where every row has a mixture of its own."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutMatrix, inline, kernel
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where
from likely.kernels.tiles import TILE, new_tile

# Rows of the working tile. The last is followed by one for each further component.
_POINT, _LOW, _HIGH, _SMALL, _MOVING, _INVERSES = range(6)
_BEND = 4.0
_MOST_STEPS = 200


def _mills_polynomial(degree: int = 16) -> Floats:
    """Coefficients, highest first, of Φ(-z) / (φ(z) t) in u = 2t - 1, for t = 4 / (4 + z)."""

    def ratio(u: float) -> float:
        t = (u + 1) / 2
        z = _BEND / t - _BEND
        if z < 20:
            return math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2) / t
        fraction = z
        for depth in range(20, 0, -1):
            fraction = z + depth / fraction
        return 1 / fraction / t

    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    return np.linalg.solve(np.vander(nodes), [ratio(u) for u in nodes]).astype(float)


_MILLS = _mills_polynomial()


@inline
def _cdf_and_density(z: Lanes) -> tuple[Lanes, Lanes]:
    size = where(z < 0.0, 0.0 - z, z)
    size = where(size < 30.0, size, 30.0)
    density = exp(size * size * -0.5) * (1 / math.sqrt(math.tau))
    t = _BEND / (_BEND + size)
    u = 2.0 * t - 1.0
    square = u * u
    even, odd = spread(_MILLS, (0,)), repeat(0.0)
    for i in range(1, len(_MILLS), 2):
        odd = odd * square + spread(_MILLS, (i,))
        even = even * square + spread(_MILLS, (i + 1,))
    beyond = density * t * (even + odd * u)
    return where(z < 0.0, beyond, 1.0 - beyond), density


@kernel
def normal_mixture_interval(
    shares: Matrix, means: Matrix, stds: Matrix, rows: int, tail: float, z: float, out: OutMatrix
) -> None:
    """The points with `tail` of each row's mixture below and above, where `z` is a normal's.

    Halley's method on the log of the tail, kept inside a bracket by bisection. Each round goes
    over a whole tile, so that the processor can overlap one row's step with the next's.
    """
    work = new_tile(_INVERSES + len(shares))
    for first in range(0, rows, TILE):
        size = min(TILE, rows - first)
        for k in range(len(shares)):
            for i in range(0, size, LANES):
                store(work, (_INVERSES + k, i), 1.0 / load(stds, (k, first + i)))
        for end in range(2):
            sign = 1.0 - 2 * end  # the upper end is the lower one of the mirror image
            for i in range(0, size, LANES):
                _bracket(shares, means, stds, first, i, tail, z, sign, work)
            for _ in range(_MOST_STEPS):
                moved = False
                for i in range(0, size, LANES):
                    if total(load(work, (_MOVING, i))):
                        _step(shares, means, first, i, tail, sign, work)
                        moved = True
                if not moved:
                    break
            for i in range(0, size, LANES):
                store(out, (end, first + i), sign * load(work, (_POINT, i)))


@inline
def _bracket(
    shares: Floats,
    means: Floats,
    stds: Floats,
    first: int,
    i: int,
    tail: float,
    z: float,
    sign: float,
    work: Floats,
) -> None:
    """The answer lies among the components' own, and is near their weighted mean."""
    low, high, narrowest = repeat(np.inf), repeat(-np.inf), repeat(np.inf)
    x = repeat(0.0)
    for k in range(len(shares)):
        share, std = load(shares, (k, first + i)), load(stds, (k, first + i))
        own, counts = sign * load(means, (k, first + i)) + z * std, share > 1e-13 * tail
        low = where(counts, where(own < low, own, low), low)
        high = where(counts, where(own > high, own, high), high)
        narrowest = where(counts, where(std < narrowest, std, narrowest), narrowest)
        x += share * own
    store(work, (_POINT, i), x)
    store(work, (_LOW, i), low)
    store(work, (_HIGH, i), high)
    store(work, (_SMALL, i), 1e-3 * narrowest)
    store(work, (_MOVING, i), where(high > low, 1.0, 0.0))


@inline
def _step(
    shares: Floats, means: Floats, first: int, i: int, tail: float, sign: float, work: Floats
) -> None:
    x, moving = load(work, (_POINT, i)), load(work, (_MOVING, i))
    cdf = density = slope = repeat(0.0)
    for k in range(len(shares)):
        share, inverse = load(shares, (k, first + i)), load(work, (_INVERSES + k, i))
        z = (x - sign * load(means, (k, first + i))) * inverse
        own_cdf, own_density = _cdf_and_density(z)
        own_density = own_density * share * inverse
        cdf, density = cdf + share * own_cdf, density + own_density
        slope -= own_density * z * inverse
    low = where(cdf < tail, x, load(work, (_LOW, i)))
    high = where(cdf < tail, load(work, (_HIGH, i)), x)
    gap, inverse = log(where(cdf > 1e-300, cdf, 1e-300) * (1 / tail)), 1.0 / density
    bend = 1.0 - gap * (slope * cdf * inverse * inverse - 1.0) * 0.5
    step = gap * cdf * inverse / where(bend > 0.5, where(bend < 2.0, bend, 1.0), 1.0)
    middle, proposed = low + (high - low) * 0.5, x - step
    # The error after a step is about its cube, so a small one is the last.
    last = where(step < 0.0, 0.0 - step, step) < load(work, (_SMALL, i))
    inside = where(proposed > low, where(proposed < high, proposed, middle), middle)
    moved = where(last, proposed, inside)
    store(work, (_POINT, i), where(moving > 0.0, moved, x))
    store(work, (_LOW, i), low)
    store(work, (_HIGH, i), high)
    store(work, (_MOVING, i), where(last, 0.0, where(moved == x, 0.0, moving)))
