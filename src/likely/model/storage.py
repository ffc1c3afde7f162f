"""The model file: a zip of JSON and NumPy arrays, which holds no code."""

import dataclasses
import errno
import io
import json
import math
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import likely
from likely.distributions.base import Distribution
from likely.errors import DataError
from likely.families.base import Family, Fit
from likely.files import replacing
from likely.model.kinds import KINDS, constructor
from likely.model.model import Model
from likely.model.saved.field_types import mistyped
from likely.model.saved.migrations import FORMAT_VERSION, migrated
from likely.model.saved.rules import RULES
from likely.model.saved.tags import TAGS, NeedsPandasError, tagged
from likely.model.schema import Schema
from likely.model.special import own_model

_INDEX = "model.json"
_UNKNOWN = "it holds a {!r:.40}, which this release of likely does not know"
_PARTS = {"family": Family, "schema": Schema, "fit": Fit}
# How far the zip's members may outgrow the file. A saved model is not compressed at all.
_MOST_EXPANSION, _MOST_GROWTH = 200, 2**23
# What parts that do not belong together set off.
_MISFITS = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


def save(model: Model, path: str | os.PathLike[str], rows: bool) -> None:
    arrays: list[Any] = []
    fit = model._fit if rows else model._fit.without_rows()
    parts = {"family": model.family, "schema": model._schema, "fit": fit}
    index = {"format": "likely", "version": FORMAT_VERSION}
    index |= {name: _encoded(part, arrays) for name, part in parts.items()}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
        archive.comment = _seal(archive)


def load(path: str | os.PathLike[str], family: Family | None = None) -> Model:
    """Read a model that `Model.save` wrote.

    A file holds no code, so a family made of your own function needs it again, as `family`, before
    the model can use it.
    """
    model = _read(path)
    return model if family is None else Model(family, model._schema, model._fit.with_family(family))


def _read(path: str | os.PathLike[str]) -> Model:
    members, sealed = _unpacked(path)
    try:
        with np.errstate(all="ignore"):
            reader = _Reader(members)
            index = json.loads(reader.member(_INDEX))
            version = index["version"]
            if index["format"] != "likely" or type(version) is not int or version < 1:
                raise ValueError("it is of another format")
            if version <= FORMAT_VERSION:
                parts = (migrated(index[name], version) for name in _PARTS)
                return _assembled(*map(reader.decoded, parts))
    except NeedsPandasError:
        raise DataError(
            f"The labels in {path} are of a pandas type. Get pandas with: pip install pandas"
        ) from None
    except _MISFITS as error:
        if not sealed:
            raise _damaged(path, error) from error
        raise DataError(
            f"{path} is just as it was saved, but this installation cannot open it: "
            f"{_cause(error)}. Upgrade likely, or use the versions of it and of its libraries "
            "that saved the file."
        ) from error
    raise DataError(
        f"{path} has format version {version!s:.20}, and this likely reads up to "
        f"{FORMAT_VERSION}. Upgrade likely to open it."
    )


def _unpacked(path: str | os.PathLike[str]) -> tuple[dict[str, bytes], bool]:
    """The zip's members, which have passed its checksums, and whether they are those saved."""
    file = Path(path).expanduser()
    try:
        if stat.S_ISREG((found := file.stat()).st_mode):  # a pipe or a device may never end
            with zipfile.ZipFile(file) as archive:
                return _members(archive, found.st_size), archive.comment == _seal(archive)
    except OSError as error:
        if error.errno == errno.EINVAL:  # a seek to before the file's start
            raise _damaged(path, error) from error
        raise DataError(f"Cannot read the model {path}: {error.strerror}.") from None
    # The zip module raises RuntimeError for encryption, and for features that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise _damaged(path, error) from error
    raise DataError(f"Cannot read the model {path}: it is not a file.")


def _members(archive: zipfile.ZipFile, size: int) -> dict[str, bytes]:
    """Each is read no further than its stated size."""
    infos, members = archive.infolist(), {}
    if sum(info.file_size for info in infos) > min(_MOST_EXPANSION * size, size + _MOST_GROWTH):
        raise ValueError("it would unpack to far more than its size")
    if _INDEX not in archive.namelist():
        raise ValueError(f"it lacks {_INDEX}")
    for info in infos:
        # The zip module unpacks the other methods without any limit.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{info.filename} is packed in another way")
        with archive.open(info) as member:
            members[info.filename] = member.read(info.file_size + 1)
    return members


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of the members' checksums, which a tool that edits the zip does not renew."""
    listing = json.dumps([(info.filename, info.CRC) for info in archive.infolist()])
    return b"%08x" % zlib.crc32(listing.encode())


def _damaged(path: str | os.PathLike[str], error: Exception) -> DataError:
    return DataError(
        f"{path} is damaged, or is not a model file: {_cause(error)}. "
        "Restore it from a copy, or fit the model again."
    )


def _cause(error: Exception) -> str:
    return f"{str(error).rstrip('.'):.200}"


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
    kind = value._kind if isinstance(value, Distribution) else type(value).__name__
    if kind in KINDS and isinstance(value, constructor(kind)):
        fields = {name: _encoded(field, arrays) for name, field in _fields(value).items()}
        return {"kind": kind, "fields": fields}
    if isinstance(value, Mapping):
        return {"pairs": [_encoded(pair, arrays) for pair in value.items()]}
    if isinstance(value, list | tuple) and not type(value).__module__.startswith("likely."):
        return [_encoded(item, arrays) for item in value]
    if found := tagged(value):
        return {found[0]: _encoded(found[1], arrays)}
    raise DataError(
        f"The model cannot be saved, since it holds {value!r:.60}, a {type(value).__name__}, and "
        "a file holds no code to make one. Use text, numbers or dates as labels."
    )


def _fields(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Distribution):
        return value._arguments
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    saved = (f for f in dataclasses.fields(value) if f.init and f.metadata.get("saved", True))
    return {field.name: getattr(value, field.name) for field in saved}


class _Reader:
    def __init__(self, members: dict[str, bytes]) -> None:
        self._unread, self._size = members, sum(map(len, members.values()))

    def member(self, name: str) -> bytes:
        """Each is given once, so that no file can ask for many copies of an array."""
        if name not in self._unread:
            raise ValueError(f"it lacks {name}")
        return self._unread.pop(name)

    def decoded(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.decoded, value))
        if not isinstance(value, dict):
            return value
        if "kind" in value:
            fields = {name: self.decoded(field) for name, field in value["fields"].items()}
            return _built(value["kind"], fields)
        ((tag, content),) = value.items()
        if tag == "pairs":
            if len(pairs := dict(self.decoded(content))) != len(content):
                raise ValueError("it repeats a key")
            return pairs
        if tag == "array":
            return self._array(f"{content}.npy")
        if tag not in TAGS:
            raise ValueError(_UNKNOWN.format(tag))
        return TAGS[tag].read(self.decoded(content))

    def _array(self, name: str) -> Any:
        """An array over the member's own bytes, so that no header can ask for more memory."""
        member = io.BytesIO(content := self.member(name))
        np.lib.format.read_magic(member)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in "biuf" or by_column:
            raise ValueError(f"{name} is not an array of numbers")
        if math.prod(filter(None, shape)) > self._size:  # an empty array may claim any width
            raise ValueError(f"{name} is larger than the file")
        array = np.frombuffer(content, dtype, offset=member.tell()).reshape(shape)
        return array.astype(dtype.newbyteorder("="))


def _built(kind: str, fields: dict[str, Any]) -> Any:
    """A part, once its fields are known to belong together."""
    if kind not in KINDS:
        raise ValueError(_UNKNOWN.format(kind))
    try:
        make = constructor(kind)
        checks_itself = kind in likely.FAMILIES or issubclass(make, Distribution)
        wrong = [] if checks_itself else mistyped(make, fields)
    except _MISFITS as error:  # no value in a file can make these fail
        raise RuntimeError(f"likely cannot read a {kind} with the installed libraries.") from error
    if not wrong and kind in RULES:
        # A field that was added after a release has a default, and that release's files lack it.
        declared = getattr(make, "__dataclass_fields__", {})
        usual = {name: field.default for name, field in declared.items()}
        verdicts = RULES[kind](SimpleNamespace(**usual | fields))
        wrong = [name for name, fine in verdicts.items() if not fine]
    if wrong:
        raise ValueError(f"{kind}.{wrong[0]} does not agree with the rest")
    return make(**fields)


def _assembled(family: Any, schema: Any, fit: Any) -> Model:
    """The model of these parts, if they belong together."""
    if not all(map(isinstance, (family, schema, fit), _PARTS.values())):
        raise ValueError("it lacks a family, columns or a fit")
    if fit.width != len(schema.names):
        raise ValueError("its columns do not match its distribution")
    if family.name != fit.family.name or bool(schema.by) != hasattr(fit, "groups"):
        raise ValueError("its family does not match its fit")
    if own := own_model(family):
        return own.restored(family, schema, fit)
    places = (re.fullmatch(r"x(\d+)", name) for name in schema.names)
    if not (schema.named or all(place and int(place[1]) < schema.width for place in places)):
        raise ValueError("its columns have neither names nor places")
    if math.isnan(fit.log_likelihood + fit.free_parameters) or not fit.labels.keys() <= set(
        range(fit.width)
    ):
        raise ValueError("its figures are not numbers")
    return Model(family, schema, fit)
