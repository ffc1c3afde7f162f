"""The page about what changed between two tables."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.comparison import JOINT, Comparison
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

_MOST_LISTED, _MOST_DRAWN = 1000, 24


def write_comparison_page(
    found: Comparison, path: str | os.PathLike[str], title: str | None
) -> None:
    with page(path, "comparison.html") as shown:
        rows = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
        names, samples = list(found._names), found._samples
        for at, row in enumerate(rows):
            row["joint"] = at == len(rows) - 1 and len(names) > 1 and row["column"] == JOINT
        order = sorted(
            range(len(rows)), key=lambda at: (not rows[at]["drift"], -rows[at]["distance"])
        )
        sides = [
            f"{place} ({'a model' if modelled else 'a table'})" if any(found._modelled) else place
            for place, modelled in zip(("first", "second"), found._modelled, strict=True)
        ]
        keys = Key(sides[0], PALE, "area"), Key(sides[1], BLUE)
        filled = [
            at
            for at in order
            if at < len(names) and not all(np.isnan(own.cells[:, at]).all() for own in samples)
        ]
        drawn = filled[:_MOST_DRAWN]
        captions = (names[at] + " has changed" * bool(rows[at]["drift"]) for at in drawn)
        shown |= {
            "title": title,
            "rows": [rows[at] for at in order[:_MOST_LISTED]],
            "count": sum(not row["joint"] for row in rows),
            "changed": sum(bool(row["drift"]) and not row["joint"] for row in rows),
            "related": any(row["drift"] and row["joint"] for row in rows),
            "columns": gallery((_column(samples, at, names[at], keys) for at in drawn), captions),
            "undrawn": len(filled) - len(drawn),
            "relations": gallery(_relations(samples, names, sides), size=matrix_size(len(names))),
        }


def _column(samples: Sequence[Block], at: int, name: str, keys: Sequence[Key]) -> Panel:
    def of_labels(ax: Any) -> Iterator[Key]:
        labels = samples[1].labels[at]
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

    return Panel(of_labels if at in samples[1].labels else of_numbers, f"{name} on both sides")


def _relations(samples: Sequence[Block], names: Sequence[str], sides: Sequence[str]) -> list[Panel]:
    """Those of each side, among the columns whose relations differ most."""
    if len(names) < 2:
        return []
    old, new = (relations(own, range(len(names)), samples[1].labels) for own in samples)
    kept = new._replace(strengths=new.strengths - old.strengths).among_few().columns
    return [
        matrix_panel(own.among(kept), names, f"The relations in the {side}", side.capitalize())
        for own, side in zip((old, new), sides, strict=True)
    ]
