"""The model file: a zip of JSON and NumPy arrays, which holds no code."""

import dataclasses
import datetime
import io
import json
import math
import os
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from likely.distributions.base import Distribution
from likely.errors import DataError
from likely.families.base import Family
from likely.files import replacing
from likely.model.kinds import KINDS, constructor
from likely.model.model import Model

FORMAT_VERSION = 1
_INDEX = "model.json"
_MOST_EXPANSION = 200  # of the zip's members over the file; a saved model is not compressed at all
# Labels that are neither text nor numbers, which are saved as their text.
_TEXTS: dict[str, Any] = {
    "float": float,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "decimal": Decimal,
}
_TEXT_TYPES = (float, datetime.datetime, datetime.date, datetime.time, Decimal)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    arrays: list[Any] = []
    parts = {"family": model.family, "schema": model._schema, "fit": model._fit}
    index = {"format": "likely", "version": FORMAT_VERSION}
    index |= {name: _encoded(part, arrays) for name, part in parts.items()}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def load(path: str | os.PathLike[str], family: Family | None = None) -> Model:
    """Read a model that `Model.save` wrote.

    A file holds no code, so a family made of your own function needs it again, as `family`, before
    the model can use it.
    """
    model = _read(path)
    return model if family is None else Model(family, model._schema, model._fit.with_family(family))


def _read(path: str | os.PathLike[str]) -> Model:
    try:
        size = Path(path).expanduser().stat().st_size
    except OSError as error:
        raise DataError(f"Cannot read the model {path}: {error.strerror}.") from None
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_EXPANSION * size:
                raise ValueError("it would unpack to far more than its size")
            index = json.loads(archive.read(_INDEX))
            if index["format"] != "likely":
                raise ValueError("it is of another format")
            if index["version"] <= FORMAT_VERSION:
                reader = _Reader(archive)
                family, schema, fit = (
                    reader.decoded(index[n]) for n in ("family", "schema", "fit")
                )
                if family.name == "shapes":
                    from likely.model.shapes import restored

                    return restored(family, schema, fit)
                return _tried(Model(family, schema, fit))
    except Exception as error:  # whatever a damaged file sets off, the cause is the same
        raise DataError(
            f"{path} is damaged, or is not a model file: {error!s:.200}. "
            "Restore it from a copy, or fit the model again."
        ) from error
    raise DataError(
        f"{path} has format version {index['version']}, and this likely reads up to "
        f"{FORMAT_VERSION}. Upgrade likely to open it."
    )


def _encoded(value: Any, arrays: list[Any]) -> Any:
    if isinstance(value, np.generic):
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
    kind = value._kind if isinstance(value, Distribution) else type(value).__name__
    if kind in KINDS and isinstance(value, constructor(kind)):
        fields = {name: _encoded(field, arrays) for name, field in _fields(value).items()}
        return {"kind": kind, "fields": fields}
    if isinstance(value, Mapping):
        return {"pairs": [_encoded(pair, arrays) for pair in value.items()]}
    if type(value) in (list, tuple):
        return [_encoded(item, arrays) for item in value]
    for name, text_type in zip(_TEXTS, _TEXT_TYPES, strict=True):
        if isinstance(value, text_type):
            return {name: str(value)}
    raise DataError(
        f"The model cannot be saved, since it holds {value!r:.60}, a {type(value).__name__}. "
        "Labels must be text, numbers, booleans or dates."
    )


def _fields(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Distribution):
        return value._arguments
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    saved = (f for f in dataclasses.fields(value) if f.init and f.metadata.get("saved", True))
    return {field.name: getattr(value, field.name) for field in saved}


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._unread = archive, set(archive.namelist())

    def decoded(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.decoded, value))
        if not isinstance(value, dict):
            return value
        if "kind" in value:
            fields = {name: self.decoded(field) for name, field in value["fields"].items()}
            return constructor(value["kind"])(**fields)
        ((tag, content),) = value.items()
        if tag == "pairs":
            return dict(self.decoded(content))
        return self._array(f"{content}.npy") if tag == "array" else _TEXTS[tag](content)

    def _array(self, name: str) -> Any:
        """An array over the member's own bytes, so that no header can ask for more memory."""
        self._unread.remove(name)
        member = io.BytesIO(content := self._archive.read(name))
        np.lib.format.read_magic(member)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in "biuf" or by_column:
            raise ValueError(f"{name} is not an array of numbers")
        return np.frombuffer(content, dtype, offset=member.tell()).reshape(shape).copy()


def _tried(model: Model) -> Model:
    """`model`, once its parts are known to belong together. Kernels check no bounds."""
    if model._fit.width != len(model.columns):
        raise ValueError("its columns do not match its distribution")
    if not all(isinstance(name, str) for name in model.columns) or math.isnan(model.bic):
        raise ValueError("its figures are not numbers")
    model.family.name, model._fit.family.name, model._fit.labels  # noqa: B018
    return model
