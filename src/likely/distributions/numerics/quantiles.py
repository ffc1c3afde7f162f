"""Quantiles and modes found by search, for distributions that have no formula for them."""

from typing import Any, Protocol, Self

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.numerics.quadrature import Integrable
from likely.distributions.numerics.roots import crossing, first_reached
from likely.distributions.parameters import Real

_MANY = 2000


class Searchable(Integrable, Protocol):
    """The part of a `Univariate` that a search needs."""

    _shape: tuple[int, ...]
    _accuracy: float

    def _log_tail(self, x: Real, upper: bool) -> Real: ...
    def _bracket(self, p: Floats) -> tuple[Real, Real]: ...
    def _take(self, index: Any) -> Self: ...


def searched(of: Searchable, p: Floats, upper: bool) -> Floats:
    """The points that leave each `p` in one tail. Array parameters must be as long as `p`."""
    if of.discrete:
        p = forgiving(p, upper)
    # The smaller tail is the one that is known to full precision.
    flipped = p > 0.5
    x = np.empty(len(p))
    for chosen, tail, side in (~flipped, p, upper), (flipped, 1 - p, not upper):
        if chosen.any():
            x[chosen] = _solved(of._take(chosen), tail[chosen], side)
    return np.where(np.abs(x) > 1.79e308, x * np.inf, x)


def forgiving(p: Floats, upper: bool) -> Floats:
    """`p`, moved by a rounding error so that `quantile(cdf(k))` is `k` and not the next value."""
    slack = 1e-12 * np.minimum(p, 1 - p) + 1.2e-16 * p
    return p + slack if upper else p - slack


def highest_point(of: Searchable) -> float:
    """The mode, by zooming in on the best of many quantiles."""
    if of.discrete:
        values, _ = of._terms
        return float(values[np.argmax(of.logpdf(values))])
    marks = of._landmarks
    x = np.unique(np.clip(np.linspace(marks[:-1], marks[1:], 9), *of.support))
    best = int(np.nanargmax(of.logpdf(x)))
    mode, reach = x[best], np.diff(x[max(best - 1, 0) : best + 2]).max(initial=0)
    for zoom in range(12):
        x = np.clip(mode + reach / 8**zoom * np.linspace(-1, 1, 17), *of.support)
        mode = x[np.nanargmax(of.logpdf(x))]
    edges = [edge for edge in of.support if of.logpdf(edge) >= of.logpdf(mode) - 1e-13]
    return float(edges[0] if edges else mode)


def _solved(of: Searchable, p: Floats, upper: bool) -> Floats:
    log_p, sign = np.log(p), -1 if upper else 1

    def excess(x: Floats, which: Integers) -> Floats:
        return sign * (of._take(which)._log_tail(x, upper) - log_p[which])

    if len(p) > _MANY and not of._shape:  # a few solutions bracket all the others
        probes = np.geomspace(p.min() * 0.99, p.max() * 1.01, _MANY // 4)
        marks = _solved(of, probes, upper)
        place = np.searchsorted(probes, p)
        low, high = (marks[place], marks[place - 1])[::-sign]
    else:
        low, high = (np.broadcast_to(end, p.shape).astype(float) for end in of._bracket(p))
    if of.discrete:
        return first_reached(excess, low, high)
    return crossing(excess, low, high, of._accuracy)
