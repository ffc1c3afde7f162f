"""Which paths hold shapes, and folders of meshes whose vertices correspond."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.errors import DataError, optional
from likely.files import replacing

MESHES = (".ply", ".obj", ".off")  # STL keeps no order of vertices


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
    return whole.suffix.lower() in (".tps", *MESHES) or bool(meshes_in(whole))


def read_meshes(path: Path) -> tuple[list[Floats], list[Label], Any]:
    """The vertices and name of a mesh, or of each in a folder; and the first one's faces."""
    trimesh, shapes, faces = _trimesh(), [], None
    paths = meshes_in(path) or [path]
    for file in paths:
        try:
            mesh = trimesh.load(file, process=False, maintain_order=True, skip_materials=True)
            shapes.append(np.array(mesh.vertices, dtype=float))
        except Exception as error:  # each format's reader fails in its own way
            raise DataError(f"Cannot read {file} as one mesh: {error!s:.100}.") from None
        if faces is None and isinstance(mesh, trimesh.Trimesh):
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


def meshes_in(folder: Path) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(f for f in files if f.suffix.lower() in MESHES and not f.name.startswith("."))


def _trimesh() -> Any:
    return optional("trimesh", "mesh", "Reading or writing a mesh")
