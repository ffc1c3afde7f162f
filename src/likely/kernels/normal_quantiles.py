"""Quantiles of one-number normal mixtures, where every row has a mixture of its own."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutVector, inline, kernel
from likely.kernels.elementary import exp, log
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, total, where

_BEND = 4.0
_MOST_STEPS = 200


def _mills_polynomial(degree: int = 20) -> Floats:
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
def normal_mixture_quantile(
    shares: Matrix,
    means: Matrix,
    stds: Matrix,
    rows: int,
    tail: float,
    z_of_tail: float,
    sign: float,
    out: OutVector,
) -> None:
    """The point with `tail` of each row's mixture below it, or above it if `sign` is -1.

    Halley's method on the log of the tail, kept inside a bracket by bisection.
    """
    count = len(shares)
    inverses = np.empty((count, LANES))
    for i in range(0, rows, LANES):
        low, high, narrowest = repeat(np.inf), repeat(-np.inf), repeat(np.inf)
        x = most = repeat(0.0)
        for k in range(count):
            share, std = load(shares, (k, i)), load(stds, (k, i))
            store(inverses, (k, 0), 1.0 / std)
            own = sign * load(means, (k, i)) + z_of_tail * std
            counts = share > 1e-13 * tail
            low = where(counts, where(own < low, own, low), low)
            high = where(counts, where(own > high, own, high), high)
            narrowest = where(counts, where(std < narrowest, std, narrowest), narrowest)
            x, most = where(share > most, own, x), where(share > most, share, most)
        moving = where(high > low, 1.0, 0.0)
        for _ in range(_MOST_STEPS):
            if total(moving) == 0.0:
                break
            cdf = density = slope = repeat(0.0)
            for k in range(count):
                share, inverse = load(shares, (k, i)), load(inverses, (k, 0))
                z = (x - sign * load(means, (k, i))) * inverse
                own_cdf, own_density = _cdf_and_density(z)
                own_density = own_density * share * inverse
                cdf, density = cdf + share * own_cdf, density + own_density
                slope -= own_density * z * inverse
            low, high = where(cdf < tail, x, low), where(cdf < tail, high, x)
            hazard = density / cdf
            newton = log(where(cdf > 1e-300, cdf, 1e-300) / tail) / hazard
            bend = 1.0 - newton * (slope / density - hazard) * 0.5
            step = newton / where(bend > 0.5, where(bend < 2.0, bend, 1.0), 1.0)
            middle, proposed = low + (high - low) * 0.5, x - step
            # The error after a step is about its cube, so a small one is the last.
            last = (step / narrowest) * (step / narrowest) < 1e-8
            inside = where(proposed > low, where(proposed < high, proposed, middle), middle)
            moved = where(last, proposed, inside)
            x, moving = (
                where(moving > 0.0, moved, x),
                where(last, 0.0, where(moved == x, 0.0, moving)),
            )
        store(out, (i,), sign * x)
