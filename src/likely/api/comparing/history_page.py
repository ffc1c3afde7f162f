"""The page about what changed from period to period."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter

from likely.api.comparing.evidence import Layout
from likely.api.comparing.page import MOST_DRAWN, MOST_LISTED, rows_of
from likely.data.block import Block
from likely.outlines import shortened
from likely.plots.canvas import (
    BLUE,
    COLOURS,
    RED,
    VERBATIM,
    Key,
    Panel,
    name_axes,
    name_ticks,
    percent,
)
from likely.plots.columns import label_proportions
from likely.plots.report.page import gallery, page
from likely.summaries.ordered import ordered

_MOST_MAPPED, _MOST_LINES, _MOST_TICKS = 30, 5, 6
_DARKEST = 0.3  # the least distance that the darkest shade stands for


def write_history_page(
    found: Mapping[str, Any],
    samples: Sequence[Block],
    layout: Layout,
    periods: Sequence[Any],
    path: str | os.PathLike[str],
    title: str | None,
) -> None:
    with page(path, "history.html") as shown:
        rows = rows_of(found)
        alarms = [row for row in rows if row["drift"]]
        worst = sorted(rows, key=lambda row: (not row["drift"], -row["distance"]))
        names = {name: at for at, name in enumerate(dict.fromkeys(row["column"] for row in worst))}
        times = {period: at for at, period in enumerate(periods)}
        distances, drift = np.zeros((2, len(names), len(periods)))
        cells = [names[name] for name in found["column"]], [times[t] for t in found["period"]]
        distances[cells], drift[cells] = found["distance"], found["drift"]
        mapped = list(names)[:_MOST_MAPPED]
        overview = _overview(mapped, periods, distances[: len(mapped)], drift[: len(mapped)])
        steady = {layout.names[at]: at for at in layout.steady}
        drawn = [name for name in names if name in steady][:MOST_DRAWN]
        panels = (_course(samples, layout, steady[n], periods, drift[names[n]]) for n in drawn)
        shown |= {
            "title": title,
            "over": layout.names[0],
            "periods": len(periods),
            "changed": len({row["period"] for row in alarms}),
            "rows": alarms[:MOST_LISTED],
            "count": len(alarms),
            "overview": gallery([overview], size=(5.6, 1.1 + 0.24 * max(len(mapped), 3))),
            "unmapped": len(names) - len(mapped),
            "columns": gallery(
                panels, (n + " has changed" * bool(drift[names[n]].any()) for n in drawn)
            ),
        }


def _overview(names: Sequence[str], periods: Sequence[Any], distances: Any, drift: Any) -> Panel:
    def draw(ax: Any) -> Iterator[Key]:
        edges = np.arange(len(periods) + 1) - 0.5, np.arange(len(names) + 1) - 0.5
        top = max(distances.max(), _DARKEST)
        shades = ax.pcolormesh(*edges, distances, cmap="Blues", vmin=0, vmax=top, rasterized=True)
        size = float(np.clip(250 / len(periods), 2, 6))
        ax.plot(*np.nonzero(drift)[::-1], "o", color=RED, ms=size, mec="white", mew=size / 7)
        ax.invert_yaxis()
        name_ticks(ax.yaxis, names)
        _period_ticks(ax, periods)
        bar = ax.figure.colorbar(shades, ax=ax, aspect=max(2 * len(names), 10))
        bar.set_label("distance", fontsize=9.5)
        bar.ax.tick_params(labelsize=8.5)
        bar.outline.set_visible(False)
        yield from ()

    return Panel(draw, "Each column's distance from the earlier periods, in each period")


def _course(
    samples: Sequence[Block], layout: Layout, at: int, periods: Sequence[Any], drift: Any
) -> Panel:
    times = np.arange(len(periods))

    def of_labels(ax: Any) -> None:
        labels = layout.labels[at]
        shares = np.array(
            [label_proportions(s.cells[:, at], s.row_weights, len(labels)) for s in samples]
        )
        moving = np.argsort(-np.ptp(np.nan_to_num(shares), axis=0), kind="stable")[:_MOST_LINES]
        lines = [
            ax.plot(times, shares[:, k], color=c)[0] for k, c in zip(moving, COLOURS, strict=False)
        ]
        look = {"frameon": False, "fontsize": 8, "handlelength": 1.2, "columnspacing": 1}
        legend = ax.legend(
            lines, ["label"] * len(lines), loc="lower left", bbox_to_anchor=(0, 1), ncols=3, **look
        )
        for text, code in zip(legend.get_texts(), moving, strict=True):
            text.set(text=shortened(labels[code], 12), **VERBATIM)
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(FuncFormatter(percent))

    def of_numbers(ax: Any) -> None:
        each = (ordered(sample.cells[:, at], sample.weights) for sample in samples)
        quartiles = [
            one.quantile([0.25, 0.5, 0.75]) if one.weight else [np.nan] * 3 for one in each
        ]
        low, median, high = np.transpose(quartiles)
        ax.fill_between(times, low, high, color=BLUE, alpha=0.18, linewidth=0)
        ax.plot(times, median, color=BLUE)

    def draw(ax: Any) -> Iterator[Key]:
        (of_labels if layout.labels.get(at) else of_numbers)(ax)
        marks = {"color": RED, "linewidth": 0.9, "alpha": 0.6, "zorder": 1}
        ax.vlines(np.flatnonzero(drift), 0, 1, transform=ax.get_xaxis_transform(), **marks)
        _period_ticks(ax, periods)
        name_axes(ax, y=layout.names[at])
        yield from ()

    return Panel(draw, f"{layout.names[at]} in each period")


def _period_ticks(ax: Any, periods: Sequence[Any]) -> None:
    places = range(0, len(periods), -(-len(periods) // _MOST_TICKS))
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, [shortened(periods[at], 18) for at in places], **VERBATIM, **slant)
