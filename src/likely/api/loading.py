"""Reading a model file: a zip of JSON and NumPy arrays, which holds no code."""

import errno
import io
import json
import math
import os
import re
import stat
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from likely.api.field_types import mistyped
from likely.core.estimator import Fit
from likely.core.family import Family
from likely.core.migrations import FORMAT_VERSION, migrated
from likely.core.model import Model
from likely.core.model_family import ModelFamily
from likely.core.saving import INDEX, seal
from likely.core.schema import Schema
from likely.core.tags import TAGS, NeedsPandasError
from likely.distributions.base import Distribution
from likely.errors import DataError
from likely.registry import Checked, kind_called

_UNKNOWN = "it holds a {!r:.40}, which this release of likely does not know"
_PARTS = {"family": Family, "schema": Schema, "fit": Fit}
# How far the zip's members may outgrow the file. A saved model is not compressed at all.
_MOST_EXPANSION, _MOST_GROWTH = 200, 2**23
# What parts that do not belong together set off.
_MISFITS = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


class _NotImportedError(Exception):
    """A file names a kind of another package, which has not entered it."""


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
            index = json.loads(reader.member(INDEX))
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
    except _NotImportedError as error:
        package, _, kind = f"{error!s:.80}".partition(".")
        raise DataError(
            f"{path} holds a {kind!r} of the package {package!r}, and opening a file imports "
            "nothing. First import the module that defines that class."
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
                return _members(archive, found.st_size), archive.comment == seal(archive)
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
    if INDEX not in archive.namelist():
        raise ValueError(f"it lacks {INDEX}")
    for info in infos:
        # The zip module unpacks the other methods without any limit.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{info.filename} is packed in another way")
        with archive.open(info) as member:
            members[info.filename] = member.read(info.file_size + 1)
    return members


def _damaged(path: str | os.PathLike[str], error: Exception) -> DataError:
    return DataError(
        f"{path} is damaged, or is not a model file: {_cause(error)}. "
        "Restore it from a copy, or fit the model again."
    )


def _cause(error: Exception) -> str:
    return f"{str(error).rstrip('.'):.200}"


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
            return _built(str(value["kind"]), fields)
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


def _built(name: str, fields: dict[str, Any]) -> Any:
    """A part, once its fields are known to belong together."""
    try:
        kind = kind_called(name)
        # A family's constructor checks its own arguments, as a distribution's does.
        wrong = (
            []
            if kind is None or issubclass(kind, Family | Distribution)
            else mistyped(kind, fields)
        )
    except _MISFITS as error:  # no value in a file can make these fail
        raise RuntimeError(f"likely cannot read a {name} with the installed libraries.") from error
    if kind is None:
        raise _NotImportedError(name) if "." in name else ValueError(_UNKNOWN.format(name))
    if not wrong and issubclass(kind, Checked):
        wrong = [field for field, fine in _bare(kind, fields).checks().items() if not fine]
    if wrong:
        raise ValueError(f"{name}.{wrong[0]} does not agree with the rest")
    return kind(**fields)


def _bare(kind: Any, fields: dict[str, Any]) -> Checked:
    """An instance that no constructor has worked on. A field that it lacks has its default."""
    if issubclass(kind, tuple):
        return kind(**fields)
    bare = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(bare, name, value)
    return bare


def _assembled(family: Any, schema: Any, fit: Any) -> Model:
    """The model of these parts, if they belong together."""
    if not all(map(isinstance, (family, schema, fit), _PARTS.values())):
        raise ValueError("it lacks a family, columns or a fit")
    if fit.width != len(schema.names):
        raise ValueError("its columns do not match its distribution")
    if family.name != fit.estimator.name or bool(schema.by) != bool(fit.groups):
        raise ValueError("its family does not match its fit")
    if isinstance(family, ModelFamily):
        return family.restored(schema, fit)
    places = (re.fullmatch(r"x(\d+)", name) for name in schema.names)
    if not (schema.named or all(place and int(place[1]) < schema.width for place in places)):
        raise ValueError("its columns have neither names nor places")
    if math.isnan(fit.log_likelihood + fit.free_parameters) or not fit.labels.keys() <= set(
        range(fit.width)
    ):
        raise ValueError("its figures are not numbers")
    return Model(family, schema, fit)
