"""TPS files: the landmarks of specimens, as digitisers write them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.data.cells.columns import Array
from likely.errors import DataError, listed, printable
from likely.files import replacing

_LARGEST = 1e150  # so that a sum of squares is finite


@dataclass
class _Specimen:
    """One specimen's lines.

    Attributes:
        notes: the values of its other lines, such as IMAGE and COMMENT.
        rows: the position of each point's line in the file.
    """

    position: int
    dimensions: int
    count: int
    scale: float | None = None
    points: list[Floats] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> Label:
        return self.notes.get("ID") or self.notes.get("IMAGE") or self.position


class TpsFile(NamedTuple):
    """The specimens of a file, and its own lines, which output keeps."""

    path: Path
    lines: list[bytes]
    specimens: list[_Specimen]

    @property
    def names(self) -> list[Label]:
        return [specimen.name for specimen in self.specimens]

    def shapes(self) -> list[Floats]:
        """Each specimen's landmarks and then its curves' points, times its SCALE."""
        return [self._points(specimen) for specimen in self.specimens]

    def _points(self, specimen: _Specimen) -> Floats:
        which = f"Shape {specimen.name!r} in {self.path}"
        points = np.reshape(specimen.points, (-1, specimen.dimensions))
        if len(points) != specimen.count:
            raise DataError(
                f"{which} declares {specimen.count} points, but has {len(points)}."
                " Correct the count."
            )
        points[(points == -1).all(axis=1)] = np.nan  # how digitisers mark a missing landmark
        if not 0 < (scale := 1.0 if specimen.scale is None else specimen.scale) < math.inf:
            raise DataError(f"{which} has SCALE={scale:g}. Give one above 0.")
        if (abs(points) > _LARGEST / scale).any():
            raise DataError(f"{which} has a coordinate beyond {_LARGEST:g}.")
        return points * scale

    def notes(self) -> dict[str, Array]:
        """A column for each kind of line that a table of names and coordinates would lose."""
        each = [specimen.notes | {"SCALE": specimen.scale} for specimen in self.specimens]
        keys = {
            key: None for notes in each for key in notes if key != "ID" and notes[key] is not None
        }
        return {key: np.array([notes.get(key) for notes in each], object) for key in keys}

    @property
    def scaled(self) -> bool:
        return any(specimen.scale is not None for specimen in self.specimens)

    def require_scales(self) -> None:
        """Where size counts, a specimen left in pixels cannot stand among measured ones."""
        if unscaled := [specimen.name for specimen in self.specimens if specimen.scale is None]:
            others = "Some shapes have" if self.scaled else "The model's shapes had"
            raise DataError(
                f"{others} a SCALE line, but not {listed(unscaled)} in {self.path}. This"
                " model keeps size, so give each its SCALE, which is 1 if it is already in the"
                " others' unit. Or fit a model that does not keep size."
            )

    def write_filled(self, shapes: Floats, path: Path) -> None:
        """Write the same lines, but with the missing coordinates taken from `shapes`."""
        lines = list(self.lines)
        for specimen, before, after in zip(self.specimens, self.shapes(), shapes, strict=True):
            for at in np.flatnonzero((np.isnan(before) & ~np.isnan(after)).any(axis=1)):
                old = lines[specimen.rows[at]]
                new = np.where(
                    np.isnan(before[at]), after[at] / (specimen.scale or 1), specimen.points[at]
                )
                lines[specimen.rows[at]] = _spelled(new).encode() + old[len(old.rstrip()) :]
        with replacing(path) as temporary:
            temporary.write_bytes(b"".join(lines))


def read_tps(path: Path) -> TpsFile:
    try:
        lines = path.read_bytes().splitlines(keepends=True)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    specimens: list[_Specimen] = []
    for row, line in enumerate(map(_decoded, lines)):
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.upper()
        try:
            if key in ("LM", "LM3"):
                specimens.append(_Specimen(len(specimens), 2 + (key == "LM3"), int(value)))
            elif key:
                _add_line(specimens[-1], row, key, value if equals else None)
        except (ValueError, IndexError):
            raise DataError(
                f"Line {row + 1} of {path} is not TPS: {line.rstrip()!r:.60}. A specimen is "
                "LM=count, or LM3=count in 3-D, and then a line of coordinates for each point."
            ) from None
    return TpsFile(path, lines, specimens)


def _add_line(specimen: _Specimen, row: int, key: str, value: str | None) -> None:
    if value is None:
        cells = key.replace(",", ".").split()
        point = [np.nan if cell in ("NA", "?") else float(cell) for cell in cells]
        specimen.points.append(np.reshape(point, specimen.dimensions))
        specimen.rows.append(row)
    elif key == "POINTS":
        specimen.count += int(value)
    elif key == "SCALE":
        specimen.scale = float(value.replace(",", "."))
    elif key != "CURVES":
        specimen.notes[key] = f"{specimen.notes[key]}\n{value}" if key in specimen.notes else value


def _decoded(line: bytes) -> str:
    """Digitisers on Windows write names in its Western code page."""
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def _spelled(point: Floats) -> str:
    return " ".join(map(repr, point.tolist()))


def write_tps(shapes: Floats, names: Sequence[Label], path: Path, scaled: bool = False) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        for name, shape in zip(names, shapes, strict=True):
            file.write(f"LM{'3' * (shape.shape[1] == 3)}={len(shape)}\n")
            file.writelines(_spelled(point) + "\n" for point in shape)
            file.write(f"ID={printable(str(name))}\n" + "SCALE=1\n" * scaled)
