"""The likelihood of one parameter as a curve, or of two as a surface."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.model import Model
from likely.core.surface import Surface
from likely.core.uncertainty import flattened
from likely.data.block import Block
from likely.errors import DataError
from likely.plots.canvas import BLUE, INK, Key, Panel, name_axes, remark

_LEVELS = 0.5, 0.9, 0.99
_FAINT, _NOTHING = 5.5, 1e6  # falls from the peak's log-likelihood
_SIDE = 33


def likelihood_panel(model: Model, rows: Block | None) -> list[Panel]:
    """Of the fitted rows, if the model knows it and has one or more single numbers to vary."""
    if model.method not in ("ml", "map", "bayes") or model._fit.described(model._schema.names):
        return []
    try:
        intervals = model.intervals(0.9995)
    except DataError:
        return []
    fit, values = model._fit, model.parameters
    free = [
        name
        for name, value in values.items()
        if isinstance(value, float) and -np.inf < intervals[name][0] < intervals[name][1] < np.inf
        if name in fit.estimated_names
    ]
    if not (names := sorted(free, key=lambda name: name == "df")[:2]) or model.rows < len(names):
        return []
    # Holding other parameters fixed would make the regions too small, so they are profiled out.
    alone = len(free) <= 2 and all(isinstance(value, float) for value in values.values())
    exact = fit.likelihood_surface(names, rows) if alone or model.method != "ml" else None
    if (surface := exact or _quadratic(model, names)) is None:
        return []
    note = "normal approximation" if exact is None else "" if alone else "other parameters fixed"

    def draw(ax: Any) -> Iterator[Key]:
        estimate = [values[name] for name in names]
        window = _window(surface, np.array([intervals[name] for name in names]))
        sides, falls = _falls(surface, window, _SIDE if names[1:] else 161, estimate)
        if names[1:]:
            cuts = scipy.special.chdtri(2, 1 - np.array(_LEVELS)) / 2
            ax.contourf(*sides, falls.T, [-1, *cuts], colors=["#7fb8d8", "#b8d8ea", "#e4f0f7"])
            lines = ax.contour(*sides, falls.T, cuts, colors=BLUE, linewidths=0.8)
            words = {cut: f"{level:.0%}" for cut, level in zip(cuts, _LEVELS, strict=True)}
            if alone or exact is None:
                ax.clabel(lines, fmt=words, fontsize=8, colors=INK)
            if model.method == "ml":
                ax.plot(*estimate, "+", color=INK, markersize=9, clip_on=False)
        else:
            ax.plot(
                sides[0], np.where(falls < _NOTHING, np.exp(-falls), np.nan), color=BLUE, lw=1.8
            )
            ax.set_ylim(0, 1.08)
        name_axes(ax, names[0], names[1] if names[1:] else "relative to its peak")
        remark(ax, note)
        yield from ()

    return [Panel(draw, f"The likelihood of {' and '.join(names)}", "likelihood", "Likelihood")]


def _falls(
    surface: Surface, window: Floats, count: int, *others: Any
) -> tuple[list[Floats], Floats]:
    """A grid's sides, and how far the surface there is below its highest there or at `others`."""
    sides = [np.linspace(low, high, count) for low, high in window]
    grid = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1)
    logs = surface(np.vstack([grid.reshape(-1, len(sides)), *others]))
    logs = np.where(np.isfinite(logs), logs, -np.inf)
    falls = np.fmin(logs.max() - logs[: len(logs) - len(others)], _NOTHING)
    return sides, falls.reshape(grid.shape[:-1])


def _window(surface: Surface, window: Floats) -> Floats:
    """(parameters, 2): ends that hold the peak, which a prior may have moved far from `window`."""
    for _ in range(10):
        sides, falls = _falls(surface, window, 13)
        inside = np.argwhere(falls < _FAINT)
        if not len(inside):
            return window
        cut_off = np.column_stack([inside.min(axis=0) == 0, inside.max(axis=0) == 12])
        if not cut_off.any():
            break
        window = window + cut_off * np.diff(window) * [-0.6, 0.6]
    ends = np.column_stack([inside.min(axis=0) - 1, inside.max(axis=0) + 1]).clip(0, 12)
    return np.array([side[places] for side, places in zip(sides, ends, strict=True)])


def _quadratic(model: Model, names: list[str]) -> Surface | None:
    if model.method != "ml":  # the covariance would be the posterior's
        return None
    values, covariance = model.parameters, model.parameter_covariance
    sizes = np.cumsum([0, *(len(flattened({name: value})) for name, value in values.items())])
    places = [sizes[list(values).index(name)] for name in names]
    among = covariance[np.ix_(places, places)]
    if not (np.isfinite(among).all() and among.diagonal().all()):
        return None
    spreads = np.sqrt(among.diagonal())
    precision = np.linalg.pinv(among / spreads / spreads[:, None])

    def surface(points: Floats) -> Floats:
        moves = (points - [values[name] for name in names]) / spreads
        return -np.einsum("pa,ab,pb->p", moves, precision, moves) / 2

    return surface
