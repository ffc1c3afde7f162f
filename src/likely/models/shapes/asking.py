"""The questions about whole shapes, which stand where a table's model has those about rows."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from likely.arrays import Floats, Integers, Seed
from likely.core.answers import Columns
from likely.core.asking import checked_level
from likely.core.schema import Schema
from likely.data.table import open_table
from likely.distributions.base import generator
from likely.errors import ConvergenceWarning, DataError, unknown
from likely.models.shapes.calibration import Calibration, Yardstick
from likely.models.shapes.data.files import is_shape_file
from likely.models.shapes.data.landmarks import Landmarks, as_column, read_shapes
from likely.models.shapes.distribution.conditioning import placed
from likely.models.shapes.distribution.placing import Placer, warn_unsettled
from likely.models.shapes.distribution.pose import require_pose
from likely.models.shapes.fit import ShapesFit

_INSTEAD = {
    "by": "Give the groups as lk.shapes(attributes={'group': labels}). Then predict(shapes, "
    "'group') classifies, and distribution.condition({'group': label}) is one group's shape.",
    "noise": "It learns the examples' own errors, as its residual. For less exact points than "
    "theirs, give noise= to score, impute, predict or distribution.condition.",
    "prior": "It learns all that it needs from the examples.",
}


class ShapeRows(NamedTuple):
    """A table with a row for each shape."""

    columns: Columns
    axes: str = ""  # of the points in the column "expected"

    def table(self) -> Columns:
        return self.columns

    def write(self, path: Path | None) -> None:
        from likely.data.writers.writing import write_table

        columns = dict(self.columns)
        points = columns.pop("expected", ())
        for at, axis in enumerate(self.axes):
            columns[f"expected_{axis}"] = np.array(
                [point[at] if point else np.nan for point in points]
            )
        write_table([columns], path)


class ShapeAsking:
    """Each answer has the methods of `Answers` that its question needs."""

    def __init__(self, schema: Schema, fit: ShapesFit) -> None:
        self._schema, self._fit, self._fitted = schema, fit, fit.distribution

    def read(self, data: Any) -> Landmarks:
        fitted, columns = self._fitted, (*self._schema.left_out, *self._schema.names)
        named = self._schema.named and set(columns) <= set(_column_names(data))
        found = read_shapes(data, columns if named else None, fitted._names)
        found = found.in_one_unit(fitted.scale, self._fit.scaled)
        if (size := found.points.shape[2]) != fitted.mean.shape[1]:
            raise DataError(
                f"These shapes are {size}-D, but the model is {fitted.mean.shape[1]}-D."
            )
        faces = self._fit.faces if found.faces is None else found.faces
        return found._replace(landmarks=fitted.landmarks, faces=faces)

    def score(self, data: Any, level: float, side: Columns) -> ShapeRows:
        found = self.read(data)
        fitted = self._fitted
        level = checked_level(level)
        noise = _noise(side)
        logs, tails = np.empty((2, len(found.names)))
        reasons, expected = np.full((2, len(logs)), None)
        each, pattern = list(found.each()), None
        # Shapes with the same landmarks share most of the work.
        for row in sorted(range(len(each)), key=lambda row: each[row][0].tobytes()):
            at, points, name = each[row]
            if at.tobytes() != pattern:
                pattern = at.tobytes()
                placer = Placer(*fitted._at(at), fitted.scale)
                yardstick = None
            fit = placer.place(points, _errors(noise, points), name)
            seen = fit.observation.measured(fit.points)
            warn_unsettled(fit, name)
            logs[row], tails[row] = seen.log_density, 1
            if seen.rank:
                yardstick = yardstick or Yardstick(self._calibration, at)
                tails[row] = yardstick.tail(points, noise)
            if tails[row] < level:
                odd = fit.observation.oddest(fit.points, seen)
                reasons[row] = fitted._names[at[odd]]
                expected[row] = self._put(odd, *each[row], noise)
        table = {"shape": as_column(found.names), "log_density": logs, "tail_probability": tails}
        table |= {"outlier": tails < level, "reason": reasons, "expected": expected}
        return ShapeRows(table, "xyz"[: fitted.mean.shape[1]])

    def scores(self, data: Any, level: float, side: Columns) -> Columns:
        return self.score(data, level, side).table()

    def impute(
        self, data: Any, draw: bool, seed: Seed, side: Columns, columns: Any = None
    ) -> Landmarks:
        if columns is not None:
            raise DataError("columns is for tables. A shape's missing points are all filled.")
        found, rng, noise = self.read(data), generator(seed), _noise(side)
        filled = found.points.copy()
        for shape, (at, points, name) in zip(filled, found.each(), strict=True):
            require_pose(points, name)
            if len(at) < len(shape):
                after = placed(self._fitted, at, points, _errors(noise, points), name)
                new = after.sample(1, rng)[0] if draw else after.mean
                np.copyto(shape, new, where=np.isnan(shape))
        return found._replace(points=filled)

    def predict(
        self, data: Any, column: Any, level: float, probabilities: bool, side: Columns
    ) -> ShapeRows:
        found, fitted, noise = self.read(data), self._fitted, _noise(side)
        if not fitted.attributes:
            raise DataError("There is no attribute to predict. Fit with lk.shapes(attributes=).")
        if column not in fitted.attributes:
            raise unknown("attribute", column, fitted.attributes)
        if probabilities and not fitted.attributes[column].labels:
            raise DataError(f"probabilities is for labels, and {column!r} holds numbers.")
        answers = [
            placed(fitted, at, points, _errors(noise, points), name).marginal(column)
            for at, points, name in found.each()
        ]
        table = {"shape": as_column(found.names)}
        if not (labels := fitted.attributes[column].labels):
            ends = np.array([(one.mean, *one.interval(checked_level(level))) for one in answers])
            bounds = dict(zip(("prediction", "lower", "upper"), ends.T, strict=True))
            return ShapeRows(table | bounds)
        chances = np.array([one.pdf(list(labels)) for one in answers])
        table |= {"prediction": as_column(labels)[chances.argmax(1)], "probability": chances.max(1)}
        if probabilities:
            table |= {f"probability_{name}": chances[:, at] for at, name in enumerate(labels)}
        return ShapeRows(table)

    def assign(self, *_: Any) -> NoReturn:
        raise DataError("A model of shapes has no components. For a label, use predict.")

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self._fitted, self._fit.deviations, self._fit.weights)

    def _put(self, odd: int, at: Integers, points: Floats, name: str, noise: float) -> Any:
        """Where the other points put the `odd` one, if they fix a pose without it."""
        others, points = np.delete(at, odd), np.delete(points, odd, axis=0)
        with (
            suppress(DataError),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            after = placed(self._fitted, others, points, _errors(noise, points), name)
            return tuple(after.mean[at[odd]].tolist())
        return None


def refuse(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if value is not None:
            reason = _INSTEAD.get(name, "It aligns and fits in one way.")
            raise DataError(f"lk.shapes() takes no {name} here. {reason}")


def _column_names(data: Any) -> tuple[str, ...]:
    plain = isinstance(data, np.ndarray | list | tuple) or is_shape_file(data)
    return () if plain else open_table(data).names


def _noise(side: Mapping[str, Any]) -> float:
    refuse({name: value for name, value in side.items() if name != "noise"})
    noise = 0.0 if side.get("noise") is None else side["noise"]
    if not (isinstance(noise, Real) and 0 <= float(noise) < np.inf):
        raise DataError(
            "For whole shapes, noise is one standard deviation. For noise by point or direction, "
            "use model.distribution.condition(points, noise, align=True)."
        )
    return float(noise)


def _errors(noise: float, points: Floats) -> Floats | None:
    return np.tile(np.eye(points.shape[1]) * noise**2, (len(points), 1, 1)) if noise else None
