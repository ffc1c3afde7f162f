"""Logs of the regularised incomplete gamma and beta functions, accurate in both tails.

SciPy's functions serve where they are right. They underflow far out, and lose digits at very large
shapes. There the tail is the density of log x (or of logit x) times the area under its decay.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import log_complement, recomputed
from likely.distributions.numerics.saddle_point import log_binomial, log_poisson
from likely.distributions.parameters import Real

UNDERFLOWING = 1e-200
NEARLY_ONE = 0.999
HUGE_GAMMA_SHAPE = 1e5  # beyond it, SciPy's lower tail is wrong from 4.5 standard deviations out
HUGE_BETA_SHAPE = 1e7
LEAST_INVERTED = 1e-100  # SciPy's inverses are not trusted with smaller tails
_DEPTH = 42  # a density that has fallen by e^42 adds nothing more


def log_incomplete_gamma(a: Real, x: Real, upper: bool) -> Real:
    """log P(G > x) if `upper`, else log P(G ≤ x), for G ~ Gamma(a, 1) and x ≥ 0."""
    tail = (scipy.special.gammaincc if upper else scipy.special.gammainc)(a, x)
    far = tail < np.where(a > HUGE_GAMMA_SHAPE, 1e-4, UNDERFLOWING)
    logs = recomputed(np.log(tail), far, lambda a, x: _far_gamma(a, x, upper), a, x)

    def near_one(a: Floats, x: Floats) -> Floats:
        return log_complement(log_incomplete_gamma(a, x, not upper))

    return recomputed(logs, tail > NEARLY_ONE, near_one, a, x)


def log_incomplete_beta(a: Real, b: Real, x: Real, y: Real) -> Real:
    """log P(B ≤ x) for B ~ Beta(a, b), where y = 1 - x. The upper tail is that of (b, a, y, x)."""
    huge = np.minimum(a, b) > HUGE_BETA_SHAPE
    tail = scipy.special.betainc(a, b, np.where(huge, np.nan, x))
    # Near 1, x has lost the digits that y still holds.
    tail = recomputed(tail, (y < 1e-3) & ~huge, scipy.special.betaincc, b, a, y)
    far = (tail < UNDERFLOWING) | (huge & (x * b <= y * a))
    logs = recomputed(np.log(tail), far, _far_beta, a, b, x, y)
    return recomputed(logs, (tail > NEARLY_ONE) | (huge & (x * b > y * a)), _near_one, a, b, x, y)


def inverse_incomplete_gamma(a: Real, p: Real, upper: bool) -> Real:
    """The x that leaves `p` in one tail of Gamma(a, 1), or NaN where SciPy's is not trusted."""
    x = (scipy.special.gammainccinv if upper else scipy.special.gammaincinv)(a, p)
    least = np.where(a > HUGE_GAMMA_SHAPE, 1e-4, LEAST_INVERTED)
    return np.where(np.minimum(p, 1 - p) < least, np.nan, x)


def inverse_incomplete_beta(a: Real, b: Real, p: Real, upper: bool) -> Real:
    """The x that leaves `p` in one tail of Beta(a, b), or NaN where SciPy's is not trusted."""
    p = np.where((p < LEAST_INVERTED) | (np.maximum(a, b) > HUGE_BETA_SHAPE), np.nan, p)
    return (scipy.special.betainccinv if upper else scipy.special.betaincinv)(a, b, p)


def _near_one(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    return log_complement(log_incomplete_beta(b, a, y, x))


def _far_gamma(a: Floats, x: Floats, upper: bool) -> Floats:
    sign = 1 if upper else -1
    area = _log_area(lambda s: sign * a * s - x * np.expm1(sign * s), sign * (x - a), x, sign)
    return np.where(np.isinf(x), -np.inf, log_poisson(a, x) + np.log(a) + area)


def _far_beta(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    # The two forms are equal, and each cancels least on its own side of one half.
    low = x < 0.5
    linear, edge, sign = np.where(low, -a, b), np.where(low, x, y), np.where(low, -1, 1)
    area = _log_area(
        lambda s: linear * s - (a + b) * np.log1p(edge * np.expm1(sign * s)),
        a * y - b * x,
        (a + b) * x * y,
        x - y,
    )
    return log_binomial(a, b, x, y) - np.log(1 / a + 1 / b) + np.where(x == 0, 0, area)


def _log_area(
    fall: Callable[[Floats], Floats], slope: Floats, curvature: Floats, skew: Real
) -> Floats:
    """log ∫ exp(fall(s)) ds over s > 0. Near 0, fall is -slope s - curvature (s²/2 + skew s³/6)."""
    reach = _DEPTH / (slope / 2 + np.hypot(slope / 2, np.sqrt(_DEPTH / 2) * np.sqrt(curvature)))
    nodes, weights = _gauss_legendre()
    s = nodes[:, None] * reach
    series = -s * (slope + curvature * s * (1 / 2 + skew * s / 6))  # where `fall` itself cancels
    return np.log(reach * (weights @ np.exp(np.where(reach < 1e-4, series, fall(s)))))


@cache
def _gauss_legendre() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(28)
    return (nodes + 1) / 2, weights / 2
