"""Where rising functions cross 0, for many at once and in any units."""

from collections.abc import Callable
from typing import Any

import numpy as np

from likely.arrays import Floats

_ROUNDING = 2 * np.finfo(float).eps
_INTERPOLATED_STEPS = 60

# Takes trial points, and the positions of the problems that they belong to.
Rising = Callable[[Floats, Any], Floats]


def mixture_quantile(
    function: Rising, ends: Floats, weights: Floats, tolerance: float, whole: bool = False
) -> Floats:
    """Where each row's mixture reaches a probability, given `function`, its cdf less that.

    The answer lies among `ends`, the components' quantiles. They and `weights` broadcast to
    (components, rows). It is a count if `whole`.
    """
    low = np.where(weights > 1e-15, ends, np.inf).min(axis=0)
    high = np.where(weights > 1e-15, ends, -np.inf).max(axis=0)
    with np.errstate(all="ignore"):
        if not whole and (low < high).any():
            return crossing(function, low, high, tolerance)
        for _ in range(64):
            if (low >= high).all():
                break
            middle = (low + high) // 2
            reached = function(middle, slice(None)) >= 0
            low, high = np.where(reached, low, middle + 1), np.where(reached, middle, high)
    return high


def first_reached(function: Rising, low: Floats, high: Floats) -> Floats:
    """The least float in [low, high] where a step function is 0 or more."""
    every = np.arange(len(low))
    high = np.where(function(low, every) >= 0, low, high)
    for _ in range(64):
        middle = halfway(low, high)
        reached = function(middle, every) >= 0
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high + 0.0


def crossing(function: Rising, low: Floats, high: Floats, tolerance: float) -> Floats:
    """A point in [low, high] where a continuous function is within `tolerance` of 0.

    This is Chandrupatla's method, which interpolates through the last three points when they look
    smooth and bisects when they do not. `a` is the newest point, `b` the far end of the bracket,
    and `c` the point last dropped.
    """
    roots, active = np.empty(len(low)), np.arange(len(low))
    a, b, fa, fb = low, high, function(low, active), function(high, active)
    c, fc = np.full((2, len(low)), np.nan)
    for step in range(_INTERPOLATED_STEPS + 66):
        roots[active] = np.where(np.abs(fa) < np.abs(fb), a, b)
        width = np.abs(b - a)
        least = np.maximum(_ROUNDING * np.minimum(np.abs(a), np.abs(b)), 5e-324) / width
        unsolved = (np.minimum(np.abs(fa), np.abs(fb)) > tolerance) & ~(least >= 0.5)
        unsolved &= (fa < 0) != (fb < 0)
        if not unsolved.all():
            active = active[unsolved]
            a, b, c, fa, fb, fc, least = (part[unsolved] for part in (a, b, c, fa, fb, fc, least))
        if not len(active):
            break
        place, height = (a - b) / (c - b), (fa - fb) / (fc - fb)
        smooth = (height**2 < place) & ((1 - height) ** 2 < 1 - place)
        fraction = fa / (fb - fa) * fc / (fb - fc)
        fraction += (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        x = a + np.where(smooth, np.clip(fraction, least, 1 - least), 0.5) * (b - a)
        by_rank = ~np.isfinite(x) | (~smooth & (step % 3 > 0)) | (step >= _INTERPOLATED_STEPS)
        x = np.where(by_rank, halfway(a, b), x)
        fx = function(x, active)
        same = (fx < 0) == (fa < 0)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        b, fb = np.where(same, b, a), np.where(same, fb, fa)
        a, fa = x, fx
    return roots


def halfway(a: Floats, b: Floats) -> Floats:
    """The float midway in rank, so that 64 halvings resolve any bracket, even (-inf, inf)."""
    first, second = (np.where(x < 0, -1, 1) * np.abs(x).view(np.int64) for x in (a, b))
    rank = (first >> 1) + (second >> 1) + (first & second & 1)
    return np.copysign(np.abs(rank).view(np.float64), rank)
