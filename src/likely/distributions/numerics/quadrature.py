"""Expected values over a one-number distribution, by deterministic quadrature or summation."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.parameters import Real
from likely.errors import DataError


class Integrable(Protocol):
    """The part of a `Univariate` that quadrature needs."""

    @property
    def discrete(self) -> bool: ...
    @property
    def support(self) -> tuple[Real, Real]: ...
    @property
    def _landmarks(self) -> Floats: ...
    @property
    def _terms(self) -> tuple[Floats, Floats]: ...
    def logpdf(self, x: Real) -> Real: ...
    def pdf(self, x: Real) -> Real: ...
    def _log_between(self, low: Real, high: Real) -> Real: ...


# Takes points (panels, nodes), and the problem that each panel belongs to (panels, 1).
Integrand = Callable[[Floats, Integers], Floats]

_TOLERANCE = 1e-9
_MOST_ROUNDS = 30
_MOST_PANELS = 4000  # of one problem at one time, which only a noisy integrand reaches
_MOST_TERMS = 2**16  # between two landmarks
_SELECTED_TERMS = 2**13


def _clenshaw_curtis(order: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]. The ends are nodes, so no jump can hide beside them."""
    angles = np.linspace(0, np.pi, order + 1)
    integrals = [0 if k % 2 else 1 / (1 - k * k) for k in range(order + 1)]
    weights = np.linalg.solve(np.cos(np.outer(np.arange(order + 1), angles)), integrals)
    return np.clip((1 - np.cos(angles)) / 2, 1e-12, 1 - 1e-12), weights.astype(float)


_NODES, _WEIGHTS = _clenshaw_curtis(16)
_COARSE_WEIGHTS = _clenshaw_curtis(8)[1]


def expectation(over: Integrable, function: Callable[[Any], Any]) -> float:
    """The expected value of `function`, or an infinity if the far tails keep adding to it."""
    if over.discrete:
        values, masses = over._terms
        return float(masses @ _applied(function, values))
    edges = over._landmarks
    masses = np.exp(over._log_between(edges[:-1], edges[1:]))
    # Integrating the departure from a typical value keeps the digits of a large offset.
    middle = np.minimum(np.searchsorted(np.cumsum(masses), [0.1, 0.5, 0.9]), len(masses) - 1)
    inside = np.clip((edges[middle] + edges[middle + 1]) / 2, *over.support)
    typical = np.nan_to_num(np.median(_applied(function, inside)), posinf=0, neginf=0)
    parts = integrals(over, lambda x, _: _applied(function, x) - typical, edges[None, :])[0]
    for outward in slice(None), slice(None, None, -1):
        size = np.abs(parts[outward])
        far = len(size) > 8 and masses[outward][-1] < 1e-30
        if far and size[-3] > 0 and size[-1] > max(size[-2], _TOLERANCE * size.sum()):
            return float(np.copysign(np.inf, parts[outward][-1]))
    return float(typical + parts.sum())


def integrals(over: Integrable, integrand: Integrand, edges: Floats) -> Floats:
    """The integral of density times integrand between neighbours in each sorted row of `edges`.

    A panel is split until its error is negligible beside its row's total.
    """
    problems, panels = len(edges), edges.shape[1] - 1
    low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    origin = np.arange(problems * panels)
    totals = np.zeros((problems, panels))
    for remaining in reversed(range(_MOST_ROUNDS)):
        wide = low < high
        low, high, origin = low[wide], high[wide], origin[wide]
        if not len(origin):
            break
        problem = origin // panels
        values, errors = _estimates(over, integrand, low, high, problem)
        size = np.abs(totals).sum(axis=1) + np.bincount(problem, np.abs(values), problems)
        rough = (errors > _TOLERANCE * size[problem]) & (np.nextafter(low, high) < high)
        rough &= (np.bincount(problem)[problem] < _MOST_PANELS) & (remaining > 0)
        totals += np.bincount(origin[~rough], values[~rough], totals.size).reshape(totals.shape)
        cuts = _quartered(low[rough], high[rough])
        low, high, origin = cuts[:, :-1].ravel(), cuts[:, 1:].ravel(), origin[rough].repeat(4)
    return totals


def enclosing(marks: Floats) -> Floats:
    """Sorted, finite panel edges, widened to take in any probability on the outermost floats."""
    marks = np.unique(np.clip(marks[~np.isnan(marks)], -1e307, 1e307))
    margins = 4 * np.spacing(np.abs(marks[[0, -1]]))
    return np.r_[marks[0] - margins[0], marks[1:-1], marks[-1] + margins[1]]


def whole_terms(over: Integrable) -> tuple[Floats, Floats]:
    """The values of a discrete distribution that matter, and their masses."""
    marks = over._landmarks
    cuts = np.unique(np.r_[np.ceil(marks[0]) - 1, np.floor(marks)])
    runs = [_run(over, low, high) for low, high in pairwise(cuts)]
    fractional = marks[marks != np.floor(marks)]
    values, masses = np.concatenate([*runs, [fractional, over.pdf(fractional)]], axis=1)
    if not abs(masses.sum() - 1) < 1e-6:
        raise DataError(f"The values of {over} are too scattered to sum over. Use sample().")
    return values[masses > 0], masses[masses > 0] / masses.sum()


def _run(over: Integrable, low: float, high: float) -> Floats:
    """The whole numbers in (low, high] and their masses, as two rows.

    If they are too many to list, an even selection stands for them, where it finds all the mass.
    """
    if high - low <= _MOST_TERMS:
        values = np.arange(low, high) + 1
        return np.array([values, over.pdf(values)])
    spacing = (high - low) / _SELECTED_TERMS
    values = np.rint(low + 0.5 + (np.arange(_SELECTED_TERMS) + 0.5) * spacing)
    masses = over.pdf(values) * spacing
    with np.errstate(all="ignore"):
        mass = np.exp(over._log_between(low, high))
    if abs(masses.sum() - mass) < 1e-7 * mass + 1e-14 or spacing < np.spacing(abs(high)):
        return np.array([values, masses * (mass / masses.sum() if masses.any() else 0)])
    cuts = np.floor(np.linspace(low, high, 5))
    return np.concatenate([_run(over, *ends) for ends in pairwise(cuts)], axis=1)


def _estimates(
    over: Integrable, integrand: Integrand, low: Floats, high: Floats, problem: Integers
) -> tuple[Floats, Floats]:
    """Each panel's integral and its error.

    The mass comes from the cdf, and the nodes only average the integrand. So a density that is
    infinite at an edge, or has a spike between the nodes, loses nothing.
    """
    x = low[:, None] + (high - low)[:, None] * _NODES
    log_mass = over._log_between(low, high)
    log_density, heights = over.logpdf(x), integrand(x, problem[:, None])
    # Rounding can put a node on or past the edge of the support, where a logarithm is infinite.
    on_edge = np.isinf(log_density) | np.isin(x, over.support)
    heights = np.where(on_edge & ~np.isfinite(heights), 0, heights)
    density = np.exp(log_density + (np.log(high - low) - log_mass)[:, None])
    density = np.where(np.isfinite(density), density, 0) + 1e-200
    seen = density @ _WEIGHTS
    relative = density / seen[:, None]
    fine = (relative * heights) @ _WEIGHTS
    coarse = (relative * heights)[:, ::2] @ _COARSE_WEIGHTS / (relative[:, ::2] @ _COARSE_WEIGHTS)
    error = np.abs(fine - coarse) + np.minimum(np.abs(seen - 1), 1) * np.ptp(heights, axis=1)
    mass = np.exp(log_mass)
    return np.where(mass > 0, mass * fine, 0), mass * error


def _quartered(low: Floats, high: Floats) -> Floats:
    """Five cuts from `low` to `high`, evenly spaced in the logarithm where the two differ much."""
    low, high, steps = low[:, None], high[:, None], np.linspace(0, 1, 5)
    near, far = (np.maximum(np.abs(end), 1e-8 * (end == 0) * (high - low)) for end in (low, high))
    geometric = ((low >= 0) | (high <= 0)) & (np.maximum(near / far, far / near) > 8)
    spread = np.sign(low + high) * near ** (1 - steps) * far**steps
    cuts = np.where(geometric, spread, low + (high - low) * steps)
    cuts[:, :1], cuts[:, -1:] = low, high
    return cuts


def _applied(function: Callable[[Any], Any], x: Floats) -> Floats:
    """`function` of each element, whether it was written for arrays or for one number."""
    flat = x.flatten()
    try:
        values = np.broadcast_to(np.asarray(function(flat), dtype=float), flat.shape)
    except (TypeError, ValueError):
        values = np.array([function(one) for one in flat.tolist()], dtype=float)
    if values.shape != flat.shape:
        raise DataError(f"The function must give one number for a value, not {values.shape[1:]}.")
    return values.reshape(x.shape)
