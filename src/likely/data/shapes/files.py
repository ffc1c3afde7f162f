"""TPS files, and folders of meshes whose vertices correspond."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.errors import DataError, optional, printable
from likely.files import replacing

MESHES = (".ply", ".obj", ".off")  # STL keeps no order of vertices
_LARGEST = 1e150  # so that a sum of squares is finite


def is_shape_file(path: Any) -> bool:
    """Whether this names a TPS file, a mesh, a folder of meshes, or a stack of shapes."""
    if not isinstance(path, str | os.PathLike):
        return False
    whole = Path(path).expanduser()
    if whole.suffix.lower() == ".npy":
        try:
            stack = np.load(whole, mmap_mode="r")
            return stack.ndim == 3 and stack.shape[2] in (2, 3)
        except (OSError, ValueError, EOFError, AttributeError):  # reading it as a table says why
            return False
    return whole.suffix.lower() in (".tps", *MESHES) or bool(_meshes_in(whole))


def read_tps(path: Path) -> tuple[list[Floats], list[Label]]:
    """Each specimen's landmarks and then its curves' points, times its SCALE; and its name."""
    try:
        lines = map(_decoded, path.read_bytes().splitlines())
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    records: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.upper()
        try:
            if key in ("LM", "LM3"):
                records.append({"size": 2 + (key == "LM3"), "count": int(value), "points": []})
            elif key == "POINTS":
                records[-1]["count"] += int(value)
            elif key == "SCALE":
                records[-1][key] = float(value.replace(",", "."))
            elif equals:
                records[-1][key] = value
            elif key:
                cells = key.replace(",", ".").split()
                point = [np.nan if cell in ("NA", "?") else float(cell) for cell in cells]
                records[-1]["points"].append(np.reshape(point, records[-1]["size"]))
        except (ValueError, IndexError):
            raise DataError(
                f"Line {number} of {path} is not TPS: {line!r:.60}. A specimen is LM=count, or "
                "LM3=count in 3-D, and then a line of coordinates for each point."
            ) from None
    shapes, names = [], [r.get("ID") or r.get("IMAGE") or at for at, r in enumerate(records)]
    for name, record in zip(names, records, strict=True):
        points = np.reshape(record["points"], (-1, record["size"]))
        if len(points) != record["count"]:
            raise DataError(
                f"Shape {name!r} in {path} declares {record['count']} points, but has "
                f"{len(points)}. Correct the count."
            )
        points[(points == -1).all(axis=1)] = np.nan  # how digitisers mark a missing landmark
        if not 0 < (scale := record.get("SCALE", 1.0)) < math.inf:
            raise DataError(f"Shape {name!r} in {path} has SCALE={scale:g}. Give one above 0.")
        if (abs(points) > _LARGEST / scale).any():
            raise DataError(f"Shape {name!r} in {path} has a coordinate beyond {_LARGEST:g}.")
        shapes.append(points * scale)
    return shapes, names


def _decoded(line: bytes) -> str:
    """Digitisers on Windows write names in its Western code page."""
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def write_tps(shapes: Floats, names: Sequence[Label], path: Path) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        for name, shape in zip(names, shapes, strict=True):
            file.write(f"LM{'3' * (shape.shape[1] == 3)}={len(shape)}\n")
            file.writelines(" ".join(map(repr, point)) + "\n" for point in shape.tolist())
            file.write(f"ID={printable(str(name))}\n")


def read_meshes(path: Path) -> tuple[list[Floats], list[Label], Any]:
    """The vertices and name of a mesh, or of each in a folder; and the first one's faces."""
    trimesh, shapes, faces = _trimesh(), [], None
    paths = _meshes_in(path) or [path]
    for file in paths:
        try:
            mesh = trimesh.load(file, process=False, maintain_order=True, skip_materials=True)
            shapes.append(np.array(mesh.vertices, dtype=float))
        except Exception as error:  # each format's reader fails in its own way
            raise DataError(f"Cannot read {file} as one mesh: {error!s:.100}.") from None
        if faces is None and hasattr(mesh, "faces"):
            faces = np.array(mesh.faces)
    return shapes, [file.stem for file in paths], faces


def write_meshes(shapes: Floats, names: Sequence[Label], faces: Any, path: Path) -> None:
    """Write one mesh to a file, or each as NAME.ply in a folder."""
    trimesh, lone = _trimesh(), path.suffix.lower() in MESHES
    if shapes.shape[2] != 3:
        raise DataError("Meshes are 3-D, and these shapes are 2-D. Write a .csv or .tps file.")
    if lone and len(shapes) != 1:
        raise DataError(f"{path} can hold one mesh, not {len(shapes)}. Give a folder's name.")
    files = [path] if lone else [path / f"{Path(str(name)).name}.ply" for name in names]
    if len(set(files)) < len(files):
        raise DataError("Two shapes have the same name, so one mesh would replace the other.")
    if not lone:
        path.mkdir(exist_ok=True)
    for file, shape in zip(files, shapes, strict=True):
        with replacing(file) as temporary:
            if faces is None:
                trimesh.PointCloud(shape).export(temporary)
            else:
                trimesh.Trimesh(shape, faces, process=False).export(temporary)


def _meshes_in(folder: Path) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(f for f in files if f.suffix.lower() in MESHES and not f.name.startswith("."))


def _trimesh() -> Any:
    return optional("trimesh", "mesh", "Reading or writing a mesh")
