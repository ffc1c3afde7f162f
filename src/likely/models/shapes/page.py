"""The page about a model of shapes."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from likely.errors import DataError
from likely.models.shapes.model import ShapeModel
from likely.models.shapes.plots import shape_panels
from likely.outlines import counted
from likely.plots.reading import refuse_without_data
from likely.plots.report.model_page import common_fields
from likely.plots.report.oddest import Oddest, OddRow, shown_count
from likely.plots.report.page import gallery, number, page


def write_shapes_page(
    model: ShapeModel,
    path: str | os.PathLike[str],
    data: Any,
    title: str | None,
    level: float,
    weights: Any,
    side: Mapping[str, Any],
) -> None:
    title = title or f"A model of {counted(model.rows, 'shape')}"
    with page(path, "model.html") as shown:
        shown |= common_fields(model, title, level, "shape")
        shown |= _of_shapes(model, data, level, weights, side)


def _of_shapes(
    model: ShapeModel, data: Any, level: float, weights: Any, side: Mapping[str, Any]
) -> dict[str, Any]:
    if weights is not None:
        raise DataError("A page about shapes lists each one once, so it takes no weights.")
    heading, *body = model._outline()
    found = {"heading": heading, "body": body, "notes": ()}
    if data is None:
        refuse_without_data(**side)
        return found | {"fit": gallery(shape_panels(model.distribution, 5, 0.9))}
    scores = model.score(data, 1 - 1e-9, **side)  # so that every shape has a reason
    names, tails, reasons = scores["shape"], scores["tail_probability"], scores["reason"]
    rows = [
        OddRow(f"Shape {number(names[at])}", tails[at], tails[at] < level, reasons[at])
        for at in np.lexsort([scores["log_density"], tails])[: shown_count(tails, level)]
    ]
    return found | {
        "fit": gallery(shape_panels(model.distribution, 5, 0.9, model.align(data))),
        "read": len(tails),
        "odd": Oddest(rows, (tails < level).sum(), len(tails)),
    }
