"""Tail probabilities of the normal, Student t and chi-square distributions, over lanes."""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import OutVector, Vector, inline, inner, kernel
from likely.kernels.elementary import exp, log, rint
from likely.kernels.lanes import LANES, Lanes, load, repeat, root, spread, store, where

_BEND = 4.0
_ROOT_TAU = math.sqrt(math.tau)
MOST_DEGREES = 100  # of a chi-square. With more, the terms of its sum can overflow


def _mills_polynomial(degree: int = 20) -> Floats:
    """Coefficients, highest first, of Φ(-z) / (φ(z) t) in u = 2t - 1, for t = 4 / (4 + z)."""

    def ratio(u: float) -> float:
        t = (u + 1) / 2
        z = _BEND / t - _BEND
        if z < 8:
            return math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2) / t
        fraction = z
        for depth in range(60, 0, -1):
            fraction = z + depth / fraction
        return 1 / fraction / t

    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    return np.linalg.solve(np.vander(nodes), [ratio(u) for u in nodes]).astype(float)


def _sinh_series(terms: int = 7) -> Floats:
    """Coefficients, lowest first, of √((y/2) / sinh(y/2)) in y²."""
    base, series = [0.25**n / math.factorial(2 * n + 1) for n in range(terms)], [1.0]
    for n in range(1, terms):
        series.append(sum((j / 2 - n) * base[j] * series[n - j] for j in range(1, n + 1)) / n)
    return np.array(series)


_MILLS, _SINH = _mills_polynomial(), _sinh_series()


@inline
def _mills(z: Lanes) -> Lanes:
    """Φ(-z) / φ(z), for z of 0 or more."""
    t = _BEND / (_BEND + z)
    u = 2.0 * t - 1.0
    square = u * u
    even, odd = spread(_MILLS, (0,)), repeat(0.0)
    for i in range(1, len(_MILLS), 2):
        odd = odd * square + spread(_MILLS, (i,))
        even = even * square + spread(_MILLS, (i + 1,))
    return t * (even + odd * u)


@inline
def decay(x: Lanes) -> Lanes:
    """e**-x for x of 0 or more, and 0 where that is near the subnormal numbers."""
    return where(x < 700.0, exp(0.0 - where(x < 700.0, x, 700.0)), 0.0)


@inline
def normal_tail(size: Lanes) -> tuple[Lanes, Lanes]:
    """The probability beyond `size`, which is 0 or more, and the density there."""
    density = decay(size * size * 0.5) * (1 / _ROOT_TAU)
    return density * _mills(size), density


@inner
def student_tail(size: Lanes, df: Lanes, peak: Lanes, steps: int) -> tuple[Lanes, Lanes]:
    """As `normal_tail`, where `peak` is the density at 0. See `student_steps`.

    The tail is I_x(a, 1/2) / 2, for a = df / 2 and x = df / (df + size²) = e**-y. Each step takes a
    term off and adds 1 to a. What is left is an integral of e**(-(a - 1/4) y) / √y times `_SINH`.
    """
    ratio = size * size / df
    ratio = where(ratio < 1e300, ratio, 1e300)
    x, a = 1.0 / (1.0 + ratio), 0.5 * df
    y = log(1.0 + ratio) + (ratio - ((1.0 + ratio) - 1.0)) * x
    power, factor, terms = decay(a * y), peak * root(df), repeat(0.0)
    density = peak * power * root(x)
    for _ in range(steps):
        factor = factor / a
        terms += factor * power
        power = where(power * x > 1e-290, power * x, 0.0)
        factor, a = factor * (a + 0.5), a + 1.0
    inverse, fall = 1.0 / (a - 0.25), (a - 0.25) * y
    edge, near = root(fall) * inverse, where(y < 5.0, y, 0.0)
    gamma = series = math.sqrt(2) * _mills(root(2.0 * fall))
    for n in range(2 * len(_SINH) - 2):  # incomplete gammas, each over e**-fall (a - 1/4)**n
        gamma, edge = gamma * ((n + 0.5) * inverse) + edge, edge * near
        if n % 2:
            series += gamma * spread(_SINH, ((n + 1) // 2,))
    rest = factor * root(inverse) * series * decay(fall)
    return 0.5 * (terms * root(ratio * x) + rest), density


@inline
def student_steps(least_df: float) -> int:
    """Enough for a relative error near 1e-11."""
    return max(6, 12 - int(min(least_df, 20.0) / 2))


@kernel
def student_tails(squares: Vector, df: float, peak: float, out: OutVector) -> None:
    """P(T² > square). The arrays are padded."""
    for i in range(0, len(out) - LANES + 1, LANES):
        size = root(load(squares, (i,)))
        store(out, (i,), 2.0 * student_tail(size, repeat(df), repeat(peak), student_steps(df))[0])


@kernel
def chi_square_tails(squares: Vector, degrees: Vector, most: int, out: OutVector) -> None:
    """P(χ² > square), as a finite sum, for whole `degrees` up to `most`. The arrays are padded."""
    for i in range(0, len(out) - LANES + 1, LANES):
        x, own = load(squares, (i,)), load(degrees, (i,))
        x = where(x < 2800.0, x, 2800.0)
        size, fade = root(x), decay(0.25 * x)
        # An odd number of degrees starts from one, and an even number from none.
        odd = own - 2.0 * rint(own * 0.5 - 0.25)
        summed = where(odd > 0.0, (2 / _ROOT_TAU) * _mills(size), 0.0)
        term = where(odd > 0.0, (2 / _ROOT_TAU) * size, 1.0)
        for step in range(2, most + 1, 2):
            summed += where(odd + step > own, 0.0, term)
            term = term * x * where(odd > 0.0, 1 / (step + 1), 1 / step)
        tail = summed * fade * fade
        store(out, (i,), where(tail < 1.0, where(own > 0.0, tail, 1.0), 1.0))
