"""The family of shapes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.core.estimator import Fit
from likely.core.model import Model
from likely.core.model_family import ModelFamily
from likely.core.schema import Schema
from likely.errors import DataError
from likely.models.shapes.asking import refuse
from likely.models.shapes.fit import ShapeOptions, ShapesFit
from likely.models.shapes.model import ShapeModel, fitted_shapes
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class shapes(ShapeOptions, ModelFamily):
    """A distribution of shapes, from examples whose landmarks correspond.

    Args:
        scale: whether size is removed along with position and rotation.
        attributes: a table of measures such as age or sex, with a row for each shape.

    >>> from likely import fit
    >>> boxes = [[[0, 0], [w, 0], [w, 1], [0, 1]] for w in (1, 1.2, 1.5, 2)]
    >>> fit(boxes, shapes()).distribution.mean.shape
    (4, 2)
    """

    reads = "shapes"

    def __post_init__(self) -> None:
        if not isinstance(self.scale, bool | np.bool_):
            raise DataError(f"scale must be True or False, not {self.scale!r:.60}.")

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.attributes,) if isinstance(self.attributes, str) else ()

    def fitted(self, data: Any, columns: Any, weights: Any, others: Mapping[str, Any]) -> Model:
        refuse(others)
        return ShapeModel(
            replace(self, attributes=None), *fitted_shapes(self, data, columns, weights)
        )

    def restored(self, schema: Schema, fit: Fit) -> Model:
        if not isinstance(fit, ShapesFit):
            raise ValueError("its family does not match its fit")
        return ShapeModel(self, schema, fit)
