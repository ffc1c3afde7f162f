"""Each group's estimates with their intervals, beside the raw ones if the groups are pooled."""

from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.groups import FitByGroup
from likely.core.model import Model
from likely.core.summary import entries
from likely.errors import DataError
from likely.plots.canvas import BLUE, GREY, PALE, Key, Panel, name_axes, name_ticks, remark

_MOST_DRAWN, _MOST_NAMED, _MOST_PARAMETERS = 100, 20, 4
_LEVEL = 0.95
_RAW, _POOLED = Key("own rows alone", GREY, "ring"), Key("pooled", BLUE, "dot")


def group_panels(model: Model) -> list[Panel]:
    """One for each of the first parameters."""
    fit = model._fit
    if not isinstance(fit, FitByGroup):
        return []
    table = model.groups.table(_LEVEL)
    names = [name for name in table if f"{name}_lower" in table][:_MOST_PARAMETERS]
    return [_panel(fit, table, name) for name in names]


def _panel(fit: FitByGroup, table: dict[str, Any], name: str) -> Panel:
    by, labels = next(iter(table.items()))
    order = np.argsort(table[name], kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_DRAWN)).round().astype(int)]
    pooled, few = f"{name}_raw" in table, len(order) <= _MOST_NAMED

    def draw(ax: Any) -> list[Key]:
        places, size = np.arange(len(order)), 5 if few else 2.5
        ends = table[f"{name}_lower"][order], table[f"{name}_upper"][order]
        shift = 0.17 * pooled
        ax.hlines(places - shift, *ends, color=BLUE, lw=size / 3, alpha=1 if few else 0.5)
        ax.plot(table[name][order], places - shift, "o", color=BLUE, ms=size, zorder=3)
        if pooled:
            raw = table[f"{name}_raw"][order]
            ax.plot(raw, places + shift, "o", color=GREY, mfc="white", ms=size, mew=size / 5)
            ax.set_xlim(ax.get_xlim())  # a small group's own interval may be vast
            alone = np.array([_interval_alone(fit, label, name) for label in labels[order]])
            ax.hlines(places + shift, *alone.T, color=PALE, lw=size / 3, zorder=1)
        if few:
            name_ticks(ax.yaxis, labels[order])
        else:
            ax.set_yticks([])
        name_axes(ax, f"{name}, with {_LEVEL:.0%} intervals", by if few else f"{by}, in order")
        if len(order) < len(labels):
            remark(ax, f"{len(order)} of {len(labels):,} groups, evenly spaced")
        return [_POOLED, _RAW] if pooled else []

    return Panel(draw, f"The {name} of each {by}", "groups")


def _interval_alone(fit: FitByGroup, label: Any, name: str) -> Floats:
    alone = fit.unpooled(label)
    try:
        intervals = alone.uncertainty.intervals(_LEVEL) if alone else {}
    except DataError:
        intervals = {}
    sides = ({key: ends[side] for key, ends in intervals.items()} for side in (0, 1))
    return np.array([dict(entries(side)).get(name, np.nan) for side in sides])
