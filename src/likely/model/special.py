"""Families that read something other than rows, and so have a model of their own."""

from typing import Any

import numpy as np

from likely.data.shapes.files import is_shape_file
from likely.errors import DataError
from likely.families.base import Family
from likely.model.model import Model


def own_model(family: Family) -> Any:
    """The class that fits and restores this family's models, or None if it reads rows."""
    if family.reads != "shapes":
        return None
    from likely.families.shapes.family import shapes
    from likely.model.shapes import ShapeModel

    if not isinstance(family, shapes):
        raise DataError(f"There is no {family.name} of shapes. Give lk.shapes() on its own.")
    return ShapeModel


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
