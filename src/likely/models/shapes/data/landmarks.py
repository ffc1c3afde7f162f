"""Shapes from an array, a long table or files, as one array; and back again."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.data.cells.labels import label_key
from likely.data.table import Table, open_table
from likely.errors import DataError, listed, unknown
from likely.models.shapes.data import files
from likely.models.shapes.data.tps import TpsFile, read_tps, write_tps


class Landmarks(NamedTuple):
    """Some shapes.

    Attributes:
        points: (shapes, landmarks, dimensions), perhaps the caller's own. NaN is not known.
        landmarks: their names, if the data gave any.
        table: the long table that they came from, its columns of shape, landmark and
            coordinates, and the shape and landmark of each of its rows.
        tps: the TPS file that they came from.
        scaled: whether their sizes count, and are in the unit of a TPS file's SCALE lines.
    """

    points: Floats
    names: Sequence[Label]
    landmarks: tuple[Label, ...] | None = None
    faces: Any = None
    table: tuple[Table, Sequence[str], Any] | None = None
    lone: bool = False
    tps: TpsFile | None = None
    scaled: bool = False

    def each(self) -> Iterator[tuple[Integers, Floats, str]]:
        """Each shape's known landmarks, their points, and its name for a message."""
        for name, shape in zip(self.names, self.points, strict=True):
            at = np.flatnonzero(~np.isnan(shape).any(axis=1))
            yield at, shape[at], f"Shape {name!r}"

    def long(self) -> dict[str, Any]:
        """A table of shape, landmark, x, y and perhaps z."""
        count, points, size = self.points.shape
        return {
            "shape": np.repeat(as_column(self.names), points),
            "landmark": np.tile(as_column(self.landmarks or range(points)), count),
            **dict(zip("xyz", self.points.reshape(-1, size).T, strict=False)),
        }

    def filled(self) -> Any:
        """In the caller's kind, with empty cells filled. A table that lacked rows gains them."""
        if self.table is None:
            return self.points[0] if self.lone else self.points
        table, columns, rows = self.table
        if len(rows[0]) < self.points[..., 0].size:
            return self.long()
        return table.filled(dict(zip(columns[2:], self.points[rows].T, strict=True)))

    def write(self, path: str | os.PathLike[str] | None) -> None:
        """As a TPS file, a mesh, a folder of meshes or a long table, by the path's extension."""
        from likely.data.writers.writing import write_table

        target = None if path is None else Path(path).expanduser()
        if target and target.suffix.lower() == ".tps":
            if self.tps:
                self.tps.write_filled(self.points, target)
            else:
                write_tps(self.points, self.names, target, self.scaled)
        elif target and not _is_table(target):
            files.write_meshes(self.points, self.names, self.faces, target)
        else:
            notes, points = self.tps.notes() if self.tps else {}, self.points.shape[1]
            write_table([self.long() | {key: notes[key].repeat(points) for key in notes}], target)

    def write_filled(self, path: Path | None) -> None:
        """As `write`, but a table keeps all its cells. The rows that it lacked come last."""
        from likely.data.writers.writing import write_answers

        if self.table and (path is None or _is_table(path)):
            table, columns, rows = self.table
            lacking = np.ones(self.points.shape[:2], bool)
            lacking[rows] = False
            every = zip(columns, self.long().values(), strict=True)
            more = {name: values[lacking.ravel()] for name, values in every}
            fills = dict(zip(columns[2:], self.points[rows].T, strict=True))
            write_answers(table, [fills], path, fill=True, more=more if lacking.any() else None)
        else:
            self.write(path)

    def in_one_unit(self, scale: bool, scaled: bool = False) -> "Landmarks":
        """These shapes, unless their sizes count (`scale` is false) and cannot be compared.

        `scaled` is that of the shapes which a model learnt from.
        """
        if self.tps and not scale and (scaled or self.tps.scaled):
            self.tps.require_scales()
            scaled = True
        return self._replace(scaled=scaled)


def _is_table(path: Path) -> bool:
    return not (path.expanduser().is_dir() or path.suffix.lower() in ("", ".tps", *files.MESHES))


def as_column(labels: Sequence[Label]) -> Any:
    whole = all(isinstance(label, int) for label in labels)
    return np.array(labels, dtype=int if whole else object)


def read_columns(
    table: Table, names: Sequence[str], labelled: Sequence[str]
) -> tuple[Floats, dict[int, tuple[Label, ...]]]:
    rows = table.rows(names, labels=dict.fromkeys(labelled, ()))
    blocks = [block.cells.copy() for block in rows.blocks(2**16)]
    return np.vstack([np.empty((0, len(names))), *blocks]), rows.labels


def read_shapes(data: Any, columns: Any = None, known: Sequence[Label] | None = None) -> Landmarks:
    """Open shapes of any kind. `known` are the landmarks of the model that they are for."""
    if files.is_shape_file(data):
        path = Path(data).expanduser()
        if path.suffix.lower() == ".tps":
            tps = read_tps(path)
            found = _stacked(tps.shapes(), tps.names)._replace(tps=tps)
        elif path.suffix.lower() == ".npy":
            return read_shapes(np.load(path), columns, known)
        else:
            shapes, names, faces = files.read_meshes(path)
            found = _stacked(shapes, names)._replace(faces=faces)
    elif isinstance(data, list | tuple) and not (data and isinstance(data[0], Mapping)):
        lone = bool(data) and np.ndim(np.array(data[0], dtype=object)) == 1
        found = _stacked([data] if lone else data, range(1 if lone else len(data)))
        found = found._replace(lone=lone)
    elif isinstance(data, np.ndarray) and data.dtype.kind in "fiu":
        points = np.ma.filled(data.astype(float, copy=False), np.nan)
        points = points[None] if (lone := points.ndim == 2) else points
        found = Landmarks(points, range(len(points)), lone=lone)
    else:
        return _from_table(open_table(data), columns, known)
    if columns is not None:
        raise DataError("columns= is for a long table, and these shapes are not one.")
    if found.points.shape[2:] not in ((2,), (3,)):
        raise DataError(
            f"Shapes must be an array (shapes, landmarks, 2 or 3), not {found.points.shape}."
        )
    for name, shape in zip(found.names, found.points, strict=True):
        if known is not None and len(shape) != len(known):
            raise _unequal(name, len(shape), f"the model has {len(known)}")
        if np.isinf(shape).any():
            at = np.argwhere(np.isinf(shape))[0, 0]
            raise DataError(f"Landmark {at} of shape {name!r} is infinite. Use NaN if unknown.")
    return found


def _unequal(name: Label, count: int, others: str) -> DataError:
    return DataError(
        f"Shape {name!r} has {count} points, but {others}. The points must correspond: give "
        "every shape every landmark, with empty cells or NaN for those that it lacks."
    )


def _require_equal(counts: Sequence[int], names: Sequence[Label]) -> None:
    if not len(counts):
        raise DataError("There are no shapes in the data.")
    usual = Counter(counts).most_common(1)[0][0]
    for name, count in zip(names, counts, strict=True):
        if count != usual:
            raise _unequal(name, count, f"others have {usual}")


def _stacked(shapes: Sequence[Any], names: Sequence[Label]) -> Landmarks:
    arrays: list[Floats] = []
    for name, shape in zip(names, shapes, strict=True):
        try:
            arrays.append(np.asarray(shape, dtype=float))
            if arrays[-1].shape[1] != arrays[0].shape[1]:
                raise ValueError
        except (TypeError, ValueError, IndexError):
            raise DataError(
                f"Shape {name!r} must be a list of points, all of 2 numbers or all of 3."
            ) from None
    _require_equal([len(array) for array in arrays], names)
    return Landmarks(np.stack(arrays), names)


def _numbered(label: Label) -> Label:
    """A whole number as itself, though a file spells it as text."""
    return key if type(key := label_key(label)) is int else label


def _from_table(table: Table, columns: Any, known: Sequence[Label] | None) -> Landmarks:
    spelled = {name.strip().casefold() for name in table.names}
    if columns is None and spelled >= {"shape", "landmark", "x", "y"}:
        columns = [name for name in ("shape", "landmark", "x", "y", "z") if name in spelled]
    if columns is None or len(columns) not in (4, 5):
        raise DataError(
            "A table of shapes needs the columns shape, landmark, x, y and perhaps z, but this has "
            f"{listed(table.names)}. Name yours in that order with columns=."
        )
    names = table.find(columns)
    rows = table.rows(names, labels={names[0]: (), names[1]: known or ()})
    cells = np.vstack([np.empty((0, len(names))), *(b.cells.copy() for b in rows.blocks(2**16))])
    if (empty := np.isnan(cells[:, :2]).any(axis=1)).any():
        raise DataError(f"The shape or landmark of {rows.place(int(empty.argmax()))} is empty.")
    shapes, landmarks = (tuple(map(_numbered, rows.labels[at])) for at in (0, 1))
    shape, landmark = cells[:, :2].T.astype(int)
    if known is not None and len(landmarks) > len(known):
        raise unknown("landmark", landmarks[len(known)], known)
    if known is None and all(isinstance(name, int | float) for name in landmarks):
        order = np.argsort(np.array(landmarks))
        landmarks, landmark = tuple(landmarks[at] for at in order), np.argsort(order)[landmark]
    counts = np.zeros((len(shapes), len(landmarks)), int)
    np.add.at(counts, (shape, landmark), 1)
    if (counts > 1).any():
        at, which = np.argwhere(counts > 1)[0]
        raise DataError(f"Shape {shapes[at]!r} has landmark {landmarks[which]!r} twice. Keep one.")
    # Points that are merely counted off, to different totals, do not correspond.
    if not len(cells) or (known is None and (np.diff(counts) <= 0).all()):
        _require_equal(counts.sum(axis=1).tolist(), shapes)
    points = np.full((*counts.shape, len(names) - 2), np.nan)
    points[shape, landmark] = cells[:, 2:]
    return Landmarks(points, shapes, landmarks, table=(table, names, (shape, landmark)))
