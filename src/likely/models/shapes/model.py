"""The model of shapes, whose questions are about whole shapes and not rows."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from likely.arrays import Floats, Seed
from likely.core.asking import checked_level
from likely.core.estimator import Fit
from likely.core.model import Model, warned
from likely.core.predictor import NO_GAPS
from likely.core.schema import Schema
from likely.data.aligning import by_name
from likely.errors import DataError
from likely.models.shapes.asking import ShapeAsking, refuse
from likely.models.shapes.attributes import read_measures
from likely.models.shapes.commands import ShapeCommands
from likely.models.shapes.data.landmarks import Landmarks, read_columns, read_shapes
from likely.models.shapes.distribution.pose import require_pose, superimposed
from likely.models.shapes.fit import Examples, ShapeOptions, ShapesFit, learnt
from likely.outlines import Outline


class ShapeModel(Model):
    """What `lk.fit(data, lk.shapes())` gives. Shapes may come in any position, rotation and size.

    `score`, `impute` and `predict` take `noise=`, one standard deviation for every coordinate.
    """

    _fit: ShapesFit

    def align(self, data: Any) -> Floats:
        """The shapes as an array in the model's frame: each one's Procrustes fit to the mean."""
        found, fitted = self._asking.read(data), self.distribution
        fits = np.empty_like(found.points)
        for fit, shape, (at, points, name) in zip(fits, found.points, found.each(), strict=True):
            require_pose(points, name)
            fit[:] = superimposed(points, fitted.mean[at], fitted.scale).outward(shape)
        return fits[0] if found.lone else fits

    def sample(
        self, n: int, given: Mapping[Any, Any] | None = None, seed: Seed = None, gaps: bool = False
    ) -> Any:
        """(n, landmarks, dimensions), perhaps `given` some points or attributes."""
        if gaps:
            raise DataError(NO_GAPS)
        return self.distribution.condition(given or {}).sample(n, seed)

    def write(self, points: Any, path: str | os.PathLike[str] | None) -> None:
        """Write shapes as a long table, a TPS file, or meshes with the examples' faces."""
        self._asking.read(points).write(path)

    def plot(  # type: ignore[override]
        self, modes: Any = 3, level: float = 0.9, *, data: Any = None, ax: Any = None
    ) -> Any:
        """A Matplotlib figure of the mean with each point's ellipse, and the first modes."""
        from likely.models.shapes.plots import shape_figure

        return shape_figure(self.distribution, modes, level, data, ax, self.align)

    def report(
        self,
        path: str | os.PathLike[str],
        data: Any = None,
        *,
        title: str | None = None,
        level: float = 0.001,
        weights: Any = None,
        **side: Any,
    ) -> None:
        from likely.models.shapes.page import write_shapes_page

        write_shapes_page(self, path, data, title, checked_level(level), weights, side)

    def update(self, data: Any, weights: Any = None, forget: float = 1.0, **side: Any) -> Model:
        """The model of the earlier shapes and these, which take their own `attributes=`."""
        if not (isinstance(forget, Real) and 0 <= forget <= 1):
            raise DataError(f"forget must be a number from 0 to 1, not {forget!r}.")
        attributes = side.pop("attributes", None)
        refuse(side)
        found = self._asking.read(data)
        return self._with(_examples(found, weights, attributes), forget, found.scaled)

    def merge(self, other: Model) -> Model:
        if not isinstance(other, ShapeModel) or other.family != self.family:
            raise DataError(f"This model merges only with another of lk.{self.family}.")
        mine, theirs = self.distribution, other.distribution
        if (mine.mean.shape, mine.landmarks) != (theirs.mean.shape, theirs.landmarks):
            raise DataError("The models' landmarks differ. Fit both with the same, in one order.")
        return self._with(other._fit.examples(), 1.0, other._fit.scaled)

    def _audit(self, data: Any, level: float, side: dict[str, Any]) -> NoReturn:
        raise DataError("An audit is of a table's cells. To find the odd shapes, use score.")

    def _outline(self) -> Outline:
        fitted, (count, size) = self.distribution, self.distribution.mean.shape
        weight = f" (total weight {self.total_weight:g})" * (self.total_weight != self.rows)
        lines = [
            f"lk.{self.family}: {self.rows:,} shapes{weight} of {count:,} landmarks in {size}-D",
            f"Modes: {len(fitted.modes)}; residual std {fitted.residual[0, 0, 0] ** 0.5:.4g}",
            "Explained variance: " + ", ".join(f"{s:.1%}" for s in fitted.explained_variance[:5]),
            *(f"{name}: {fitted.marginal(name)}" for name in fitted.attributes),
        ]
        return [*lines, *self._fit.notes]

    @cached_property
    def _asking(self) -> Any:
        return ShapeAsking(self._schema, self._fit)

    @property
    def _commands(self) -> ShapeCommands:
        return ShapeCommands(self._schema, self._fit)

    def _with(self, more: Examples, forget: float, scaled: bool) -> Model:
        fit, examples = self._fit, self._fit.examples(forget).joined(more)
        new = learnt(fit.estimator, examples, fit.distribution.landmarks, fit.faces)
        return ShapeModel(
            self.family, self._schema, warned(replace(new, scaled=fit.scaled or scaled))
        )


def fitted_shapes(
    options: ShapeOptions, data: Any, columns: Any, weights: Any
) -> tuple[Schema, Fit]:
    found = read_shapes(data, columns).in_one_unit(options.scale)
    examples = _examples(found, weights, options.attributes)
    fit = learnt(options, examples, found.landmarks, found.faces)
    schema = Schema(tuple("xyz"[: fit.width]), False, fit.width, {})
    if found.table and columns is not None:
        names = tuple(found.table[1])
        schema = Schema(names[2:], True, fit.width, dict.fromkeys(names[:2], "an index"))
    return schema, warned(replace(fit, scaled=found.scaled))


def _examples(found: Landmarks, weights: Any, attributes: Any) -> Examples:
    count = len(found.names)
    if isinstance(weights, str):
        if found.table is None:
            raise DataError("These shapes have no columns. Give weights as one for each shape.")
        table, _, (shape, _) = found.table
        column, weights = read_columns(table, table.find([weights]), [])[0][:, 0], np.zeros(count)
        weights[shape] = column
        if len(uneven := shape[weights[shape] != column]):
            raise DataError(f"Shape {found.names[uneven[0]]!r} needs one weight in all its rows.")
    weights = by_name(weights, found.names)
    weights = np.ones(count) if weights is None else np.array(weights, dtype=float)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(f"The weights must be {count} numbers of 0 or more, one for each shape.")
    return Examples(
        list(found.points), found.names, weights, read_measures(attributes, found.names)
    )
