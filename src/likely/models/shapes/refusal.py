"""Telling shapes from tables, for the calls that take only tables."""

from typing import Any

import numpy as np

from likely.core.family import Family
from likely.core.model import Model
from likely.errors import DataError
from likely.models.shapes.data.files import is_shape_file


def refuse_shapes(call: str, *given: Any) -> None:
    """For a call that takes tables, if any of these data, models or families are of shapes."""
    for one in given:
        family = one.family if isinstance(one, Model) else one
        stacked = isinstance(one, list | tuple) and one and _of_points(one[0], 2)
        if isinstance(family, Family):
            stacked = family.reads == "shapes"
        if stacked or _of_points(one, 3) or is_shape_file(one):
            raise DataError(
                f"lk.{call} is for the columns of a table, and not for whole shapes, whose "
                "coordinates depend on their pose. To judge shapes beside others, use "
                "lk.fit(others, lk.shapes()).score(shapes)."
            )


def _of_points(data: Any, axes: int) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == axes and data.shape[-1] in (2, 3)
