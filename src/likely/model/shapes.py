"""The model of shapes, whose questions are about whole shapes and not rows."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Integers, Seed
from likely.data.shapes.files import is_shape_file
from likely.data.shapes.landmarks import Landmarks, as_column, read_columns, read_shapes
from likely.data.table import open_table
from likely.distributions.shapes.pose import matching, require_pose
from likely.errors import DataError, unknown
from likely.families.shapes.attributes import read_measures
from likely.families.shapes.family import Examples, ShapesFit, learnt
from likely.model.asking import Asking, checked_level
from likely.model.model import Model, warned
from likely.model.schema import Schema
from likely.outlines import Outline


class ShapeModel(Model):
    """What `lk.fit(data, lk.shapes())` gives. Shapes may come in any position, rotation and size.

    `score`, `impute` and `predict` take `noise=`, one standard deviation for every coordinate.
    """

    _fit: ShapesFit

    def align(self, data: Any) -> Floats:
        """The shapes as an array in the model's frame: each one's Procrustes fit to the mean."""
        found, own = self._read(data), self.distribution
        fits = np.empty_like(found.points)
        for fit, shape, (at, points, name) in zip(fits, found.points, _each(found), strict=True):
            require_pose(points, name)
            fit[:] = matching(points, own.mean[at], own.scale).outward(shape)
            if own.scale:
                target = own.mean[at] - (centre := own.mean[at].mean(axis=0))
                overlap = np.vdot(fit[at] - centre, target) / np.vdot(target, target)
                fit[:] = centre + (fit - centre) * overlap
        return fits[0] if found.lone else fits

    def score(self, data: Any, level: float = 0.001, **side: Any) -> Any:
        """A row for each shape. An outlier's `reason` is its most unexpected landmark."""
        found, own, level = self._read(data), self.distribution, checked_level(level)
        logs, tails = np.empty((2, len(found.names)))
        reasons, placers = np.full(len(logs), None), {}
        for row, (at, points, name) in enumerate(_each(found)):
            require_pose(points, name)
            if at.tobytes() not in placers:
                placers = {at.tobytes(): own._placer(at, points, name)}
            _, inside, sighting = placers[at.tobytes()].place(points, _noise(side, points), name)
            seen = sighting.measured(inside)
            logs[row] = seen.log_density
            tails[row] = scipy.special.chdtrc(seen.rank, seen.squared_distance) if seen.rank else 1
            if tails[row] < level:
                reasons[row] = own._names[at[sighting.oddest(inside, seen)]]
        table = {"shape": as_column(found.names), "log_density": logs, "tail_probability": tails}
        return table | {"outlier": tails < level, "reason": reasons}

    def impute(self, data: Any, draw: bool = False, seed: Seed = None, **side: Any) -> Any:
        """The shapes with their missing points filled, each in its own frame."""
        return self._imputed(data, draw, seed, side).as_given()

    def predict(
        self,
        data: Any,
        column: str | int,
        level: float = 0.9,
        probabilities: bool = False,
        **side: Any,
    ) -> Any:
        """An attribute of each shape, from its points."""
        found, own = self._read(data), self.distribution
        if not own.attributes:
            raise DataError("There is no attribute to predict. Fit with lk.shapes(attributes=).")
        if column not in own.attributes:
            raise unknown("attribute", column, own.attributes)
        if probabilities and not own.attributes[column].labels:
            raise DataError(f"probabilities is for labels, and {column!r} holds numbers.")
        answers = [
            own._placed(at, points, _noise(side, points), name).marginal(column)
            for at, points, name in _each(found)
        ]
        table = {"shape": as_column(found.names)}
        if not (labels := own.attributes[column].labels):
            ends = np.array([(one.mean, *one.interval(checked_level(level))) for one in answers])
            return table | dict(zip(("prediction", "lower", "upper"), ends.T, strict=True))
        chances = np.array([one.pdf(list(labels)) for one in answers])
        table |= {"prediction": as_column(labels)[chances.argmax(1)], "probability": chances.max(1)}
        if probabilities:
            table |= {f"probability_{name}": chances[:, at] for at, name in enumerate(labels)}
        return table

    def assign(self, data: Any, probabilities: bool = False, **side: Any) -> Any:
        raise DataError("A model of shapes has no components. For a label, use predict.")

    def sample(self, n: int, given: Mapping[Any, Any] | None = None, seed: Seed = None) -> Any:
        """(n, landmarks, dimensions), perhaps `given` some points or attributes."""
        return self.distribution.condition(given or {}).sample(n, seed)

    def write(self, points: Any, path: str | os.PathLike[str] | None) -> None:
        """Write shapes as a long table, a TPS file, or meshes with the examples' faces."""
        self._read(points).write(path)

    def plot(  # type: ignore[override]
        self, modes: Any = 3, level: float = 0.9, *, data: Any = None, ax: Any = None
    ) -> Any:
        """A Matplotlib figure of the mean with each point's ellipse, and the first modes."""
        from likely.plots.shapes import shape_figure

        return shape_figure(self.distribution, modes, level, data, ax, self.align)

    def update(self, data: Any, weights: Any = None, forget: float = 1.0, **side: Any) -> Model:
        """The model of the earlier shapes and these, which take their own `attributes=`."""
        if not (isinstance(forget, Real) and 0 <= forget <= 1):
            raise DataError(f"forget must be a number from 0 to 1, not {forget!r}.")
        attributes = side.pop("attributes", None)
        _refuse(side)
        return self._with(_examples(self._read(data), weights, attributes), forget)

    def merge(self, other: Model) -> Model:
        if not isinstance(other, ShapeModel) or other.family != self.family:
            raise DataError(f"This model merges only with another of lk.{self.family}.")
        mine, theirs = self.distribution, other.distribution
        if (mine.mean.shape, mine.landmarks) != (theirs.mean.shape, theirs.landmarks):
            raise DataError("The models' landmarks differ. Fit both with the same, in one order.")
        return self._with(other._fit.examples(), 1.0)

    def _outline(self) -> Outline:
        own, (count, size) = self.distribution, self.distribution.mean.shape
        weight = f" (total weight {self.total_weight:g})" * (self.total_weight != self.rows)
        lines = [
            f"lk.{self.family}: {self.rows:,} shapes{weight} of {count:,} landmarks in {size}-D",
            f"Modes: {len(own.modes)}; residual std {own.residual[0, 0, 0] ** 0.5:.4g}",
            "Explained variance: " + ", ".join(f"{s:.1%}" for s in own.explained_variance[:5]),
            *(f"{name}: {own.marginal(name)}" for name in own.attributes),
        ]
        return [*lines, *self._fit.notes]

    @cached_property
    def _asking(self) -> Asking:
        raise DataError("That is a question about rows, and this is a model of whole shapes.")

    def _with(self, more: Examples, forget: float) -> Model:
        fit, examples = self._fit, self._fit.examples(forget).joined(more)
        new = learnt(fit.family, examples, fit.distribution.landmarks, fit.faces)
        return ShapeModel(self.family, self._schema, warned(new))

    def _read(self, data: Any) -> Landmarks:
        own, columns = self.distribution, (*self._schema.left_out, *self._schema.names)
        named = self._schema.named and set(columns) <= set(_column_names(data))
        found = read_shapes(data, columns if named else None, own._names)
        if (size := found.points.shape[2]) != own.mean.shape[1]:
            raise DataError(f"These shapes are {size}-D, but the model is {own.mean.shape[1]}-D.")
        faces = self._fit.faces if found.faces is None else found.faces
        return found._replace(landmarks=own.landmarks, faces=faces)

    def _imputed(self, data: Any, draw: bool, seed: Seed, side: dict[str, Any]) -> Landmarks:
        found, rng = self._read(data), np.random.default_rng(seed)
        filled = found.points.copy()
        for shape, (at, points, name) in zip(filled, _each(found), strict=True):
            noise = _noise(side, points)
            require_pose(points, name)
            if len(at) < len(shape):
                after = self.distribution._placed(at, points, noise, name)
                new = after.sample(1, rng)[0] if draw else after.mean
                np.copyto(shape, new, where=np.isnan(shape))
        return found._replace(points=filled)


def fit_shapes(data: Any, family: Any, columns: Any, weights: Any, **others: Any) -> Model:
    """`lk.fit` for this family. `others` are its arguments that mean nothing here."""
    _refuse(others)
    found = read_shapes(data, columns)
    fit = learnt(family, _examples(found, weights, family.attributes), found.landmarks, found.faces)
    schema = Schema(tuple("xyz"[: fit.width]), False, fit.width, {})
    if found.table and columns is not None:
        names = found.table[0].find(columns)
        schema = Schema(names[2:], True, fit.width, dict.fromkeys(names[:2], "an index"))
    return ShapeModel(fit.family, schema, warned(fit))


def restored(family: Any, schema: Schema, fit: ShapesFit) -> Model:
    """The model of a file's parts, once they are known to belong together."""
    own = fit.distribution
    if fit.deviations.shape != (len(fit.weights), *own.mean.shape) or any(
        attribute.root.shape != (len(own.root), len(attribute.mean))
        for attribute in own.attributes.values()
    ):
        raise ValueError("its examples or attributes do not match its distribution")
    return ShapeModel(family, schema, fit)


def _column_names(data: Any) -> tuple[str, ...]:
    plain = isinstance(data, np.ndarray | list | tuple) or is_shape_file(data)
    return () if plain else open_table(data).names


def _examples(found: Landmarks, weights: Any, attributes: Any) -> Examples:
    count = len(found.names)
    if isinstance(weights, str):
        if found.table is None:
            raise DataError("These shapes have no columns. Give weights as one for each shape.")
        table, _, (shape, _) = found.table
        column, weights = read_columns(table, table.find([weights]), [])[0][:, 0], np.zeros(count)
        weights[shape] = column
        for row in np.flatnonzero(weights[shape] != column)[:1]:
            raise DataError(f"Shape {found.names[shape[row]]!r} needs one weight in all its rows.")
    weights = np.ones(count) if weights is None else np.array(weights, dtype=float)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(f"The weights must be {count} numbers of 0 or more, one for each shape.")
    return Examples(
        list(found.points), found.names, weights, read_measures(attributes, found.names)
    )


def _each(found: Landmarks) -> Iterator[tuple[Integers, Floats, str]]:
    """Each shape's known landmarks, their points, and its name for a message."""
    for name, shape in zip(found.names, found.points, strict=True):
        at = np.flatnonzero(~np.isnan(shape).any(axis=1))
        yield at, shape[at], f"Shape {name!r}"


def _noise(side: Mapping[str, Any], points: Floats) -> Floats | None:
    _refuse({name: value for name, value in side.items() if name != "noise"})
    if (noise := side.get("noise")) is None:
        return None
    if not (isinstance(noise, Real) and 0 <= float(noise) < np.inf):
        raise DataError(
            "For whole shapes, noise is one standard deviation. For noise by point or direction, "
            "use model.distribution.condition(points, noise, align=True)."
        )
    return np.tile(np.eye(points.shape[1]) * float(noise) ** 2, (len(points), 1, 1))


def _refuse(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise DataError(f"lk.shapes() aligns and fits in one way, so it takes no {name} here.")
