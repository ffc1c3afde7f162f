"""Families that read something other than rows, and so have a model of their own."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from likely.data.shapes.files import is_shape_file
from likely.errors import DataError
from likely.families.base import Family
from likely.families.estimator import Estimator, Fit
from likely.families.request import ChosenColumns, Request
from likely.model.model import Model
from likely.model.schema import Schema


class ModelFamily(Family):
    """A family that makes and restores its own kind of `Model`, and so has no estimator."""

    @abstractmethod
    def fitted(self, data: Any, columns: Any, weights: Any, others: Mapping[str, Any]) -> Model:
        """`lk.fit` for this family. `others` are its other arguments, with None for a default."""

    @abstractmethod
    def restored(self, schema: Schema, fit: Fit) -> Model:
        """The model of a file's parts, or a ValueError if they do not belong together."""

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        raise DataError(f"There is no mixture of {self.name}. Give lk.{self.name}() on its own.")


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
