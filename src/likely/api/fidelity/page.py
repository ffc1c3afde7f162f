"""The page about a synthetic table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.page import column_panel, relation_panels
from likely.api.fidelity.result import Evidence, Finding
from likely.arrays import Floats
from likely.plots.canvas import BLUE, PALE, Key, Panel
from likely.plots.relations import matrix_size
from likely.plots.report.page import gallery, page

_MOST_COLUMNS, _MOST_PAIRS, _MOST_DRAWN = 1000, 12, 24
_SIDES = "real table", "synthetic table"


def write_fidelity_page(
    findings: Sequence[Finding],
    tables: Mapping[str, Mapping[str, Any]],
    evidence: Evidence,
    path: str | os.PathLike[str],
    title: str | None,
) -> None:
    with page(path, "fidelity.html") as shown:
        (samples, layout, nearest), keys = (
            evidence,
            (Key("real", PALE, "area"), Key("synthetic", BLUE)),
        )
        names = layout.names
        rows = {name: list(zip(*table.values(), strict=True)) for name, table in tables.items()}
        drawn = [name for name, _ in rows["columns"][:_MOST_DRAWN]]
        panels = (column_panel(samples, layout, names.index(name), keys) for name in drawn)
        shown |= {
            "title": title,
            "findings": findings,
            "columns": rows["columns"][:_MOST_COLUMNS],
            "pairs": rows["pairs"][:_MOST_PAIRS],
            "rules": rows["rules"],
            "pictures": gallery(panels, drawn),
            "undrawn": len(names) - len(drawn),
            "relations": gallery(
                relation_panels(samples, layout, _SIDES), size=matrix_size(len(names))
            ),
            "nearness": gallery([] if nearest is None else [_nearness(nearest)]),
        }


def _nearness(distances: Floats) -> Panel:
    def draw(ax: Any) -> Iterator[Key]:
        edges = np.linspace(0, np.quantile(distances, 0.995) or 1, 31)
        fitted, unseen = (np.histogram(own, edges)[0] / len(own) for own in distances)
        ax.stairs(unseen, edges, fill=True, color=PALE, linewidth=0)
        ax.stairs(fitted, edges, color=BLUE, linewidth=1.6)
        ax.set(xlabel="distance to the nearest row", ylabel="share of synthetic rows")
        yield from (Key("to an unseen row", PALE, "area"), Key("to a fitted row", BLUE))

    return Panel(draw, "How near the synthetic rows are to fitted and to unseen rows")
