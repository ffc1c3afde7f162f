"""Writing a model file: a zip of JSON and NumPy arrays, which holds no code."""

import dataclasses
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from likely.core.estimator import Fit
from likely.core.family import Family
from likely.core.migrations import FORMAT_VERSION
from likely.core.options import Options
from likely.core.schema import Schema
from likely.core.tags import tagged
from likely.distributions.base import Distribution
from likely.errors import DataError
from likely.files import replacing
from likely.registry import is_saveable, name_of

INDEX = "model.json"


def save(family: Family, schema: Schema, fit: Fit, path: str | os.PathLike[str]) -> None:
    arrays: list[Any] = []
    parts = {"family": family, "schema": schema, "fit": fit}
    index = {"format": "likely", "version": FORMAT_VERSION}
    index |= {name: _encoded(part, arrays) for name, part in parts.items()}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(index, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
        archive.comment = seal(archive)


def _encoded(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if (
        value is None
        or isinstance(value, str | int)
        or (type(value) is float and math.isfinite(value))
    ):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays.append(np.ascontiguousarray(value).reshape(value.shape))
        return {"array": len(arrays) - 1}
    if kind := _kind_of(value):
        fields = {name: _encoded(field, arrays) for name, field in _fields(value).items()}
        return {"kind": kind, "fields": fields}
    if isinstance(value, Mapping):
        return {"pairs": [_encoded(pair, arrays) for pair in value.items()]}
    if isinstance(value, list | tuple) and not type(value).__module__.startswith("likely."):
        return [_encoded(item, arrays) for item in value]
    if found := tagged(value):
        return {found[0]: _encoded(found[1], arrays)}
    if isinstance(value, Options | Distribution) and "." in name_of(type(value)):
        raise DataError(
            f"The model cannot be saved, since a file cannot name {type(value).__name__}. "
            "Put @lk.saveable above that class."
        )
    raise DataError(
        f"The model cannot be saved, since it holds {value!r:.60}, a {type(value).__name__}, and "
        "a file holds no code to make one. Use text, numbers or dates as labels."
    )


def _kind_of(value: Any) -> str | None:
    """The name that a file gives this value's class, if it has one."""
    if is_saveable(type(value)):
        return name_of(type(value))
    if isinstance(value, Distribution):  # its constructor may have chosen a subclass
        made_by = (kind for kind in type(value).__mro__ if kind.__name__ == value._kind)
        return next((name_of(kind) for kind in made_by if is_saveable(kind)), None)
    return None


def _fields(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Distribution):
        return value._arguments
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    saved = (f for f in dataclasses.fields(value) if f.init and f.metadata.get("saved", True))
    return {field.name: getattr(value, field.name) for field in saved}


def seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of the members' checksums, which a tool that edits the zip does not renew."""
    listing = json.dumps([(info.filename, info.CRC) for info in archive.infolist()])
    return b"%08x" % zlib.crc32(listing.encode())
