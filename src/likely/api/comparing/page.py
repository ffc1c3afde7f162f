"""The page about what changed between two tables."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.evidence import Layout
from likely.api.comparing.findings import JOINT
from likely.data.block import Block
from likely.plots.canvas import BLUE, PALE, Key, Panel
from likely.plots.columns import (
    around_bars,
    bin_edges,
    commonest,
    density_axes,
    heights,
    label_axes,
    label_proportions,
)
from likely.plots.relations import matrix_panel, matrix_size, relations
from likely.plots.report.page import gallery, page
from likely.plots.spans import quantiles, span_of
from likely.summaries.ordered import ordered

MOST_LISTED, MOST_DRAWN = 1000, 24


def write_comparison_page(
    found: Mapping[str, Any],
    pictured: Callable[[], tuple[Sequence[Block], Layout]] | None,
    modelled: Sequence[bool],
    path: str | os.PathLike[str],
    title: str | None,
) -> None:
    with page(path, "comparison.html") as shown:
        samples, layout = pictured() if pictured else ((), Layout((), {}, {}, ()))
        rows, names = rows_of(found), layout.names
        sides = [
            f"{place} ({'a model' if own else 'a table'})" if any(modelled) else place
            for place, own in zip(("first", "second"), modelled, strict=True)
        ]
        keys = Key(sides[0], PALE, "area"), Key(sides[1], BLUE)
        places = {
            names[at]: at
            for at in layout.steady
            if not all(np.isnan(own.cells[:, at]).all() for own in samples)
        }
        filled = [row for row in rows if row["column"] in places and not row["joint"]]
        drawn = filled[:MOST_DRAWN]
        panels = (column_panel(samples, layout, places[row["column"]], keys) for row in drawn)
        captions = (row["column"] + " has changed" * bool(row["drift"]) for row in drawn)
        shown |= {
            "title": title,
            "rows": rows[:MOST_LISTED],
            "count": sum(not row["joint"] for row in rows),
            "changed": sum(bool(row["drift"]) and not row["joint"] for row in rows),
            "related": any(row["drift"] and row["joint"] for row in rows),
            "columns": gallery(panels, captions),
            "undrawn": len(filled) - len(drawn),
            "relations": gallery(
                relation_panels(samples, layout, sides), size=matrix_size(len(layout.steady))
            ),
        }


def rows_of(found: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each row of a comparison, with whether it is the `joint` one."""
    rows = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
    return [row | {"joint": row["column"] is JOINT} for row in rows]


def column_panel(samples: Sequence[Block], layout: Layout, at: int, keys: Sequence[Key]) -> Panel:
    name = layout.names[at]

    def of_labels(ax: Any) -> Iterator[Key]:
        labels = layout.labels[at]
        old, new = (label_proportions(s.cells[:, at], s.row_weights, len(labels)) for s in samples)
        shown = commonest(np.maximum(old, new))
        ax.barh(np.arange(len(shown)), old[shown], 0.76, color=PALE)
        ax.barh(np.arange(len(shown)), new[shown], 0.26, color=BLUE)
        label_axes(ax, name, labels, shown)
        yield from keys

    def of_numbers(ax: Any) -> Iterator[Key]:
        each = [ordered(own.cells[:, at], own.weights) for own in samples]
        present = [own for own in each if len(own.values)]
        both = ordered(
            *(np.concatenate([getattr(o, n) for o in present]) for n in ("values", "weights"))
        )
        span = span_of([quantiles(own) for own in present], both)
        edges, top = bin_edges(both, span, min(own.weight for own in present)), 0.0
        styles = {"fill": True, "color": PALE, "linewidth": 0}, {"color": BLUE, "linewidth": 1.6}
        for own, look in zip(each, styles, strict=True):
            if len(own.values):
                ax.stairs(bars := heights(own, edges, span), edges, **look)
                top = max(top, bars.max())
        density_axes(ax, name, around_bars(ax, span, edges, both.step), top)
        yield from keys

    return Panel(of_labels if at in layout.labels else of_numbers, f"{name} on both sides")


def relation_panels(samples: Sequence[Block], layout: Layout, sides: Sequence[str]) -> list[Panel]:
    """Those of each side, among the columns whose relations differ most."""
    if len(layout.steady) < 2:
        return []
    old, new = (relations(own, layout.steady, layout.labels) for own in samples)
    kept = new._replace(strengths=new.strengths - old.strengths).among_few().columns
    return [
        matrix_panel(
            own.among(kept), layout.names, f"The relations in the {side}", side.capitalize()
        )
        for own, side in zip((old, new), sides, strict=True)
    ]
