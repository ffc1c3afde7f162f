"""The kinds of object that a model file may hold. Each class enters itself, with `@saveable`.

A kind's name and its constructor's arguments are the file format, so changing those of a released
kind needs a migration. A kind whose constructor trusts its arguments has a method `checks`, which
says of each field whether it agrees with the rest, since kernels check no bounds.
"""

import importlib
import re
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

from likely.errors import DataError

Kind = TypeVar("Kind", bound=type)

_KINDS: dict[str, type] = {}
_DECLARATION = re.compile(rb"@saveable\s.*?^class (\w+)", re.DOTALL | re.MULTILINE)


def saveable(kind: Kind) -> Kind:
    """Let models that hold this class be saved, and loaded wherever it has been imported.

    The file gives the class's name, after that of its top-level package, and its dataclass fields.
    """
    name = name_of(kind)
    if _KINDS.get(name, kind).__module__ != kind.__module__:
        raise DataError(f"There is already a saveable class called {name}. Rename one of them.")
    _KINDS[name] = kind
    return kind


def name_of(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == __package__ else f"{package}.{kind.__name__}"


def is_saveable(kind: type) -> bool:
    return _KINDS.get(name_of(kind)) is kind


def kind_called(name: str) -> type | None:
    """The class that a file means. No name can have anything imported but likely's own kinds."""
    if name not in _KINDS and name in own_kinds():
        importlib.import_module(own_kinds()[name])
    return _KINDS.get(name)


@cache
def own_kinds() -> dict[str, str]:
    """The module of each of likely's kinds. Reading the sources is far quicker than importing."""
    root = Path(__file__).parent
    return {
        name.decode(): ".".join((__package__, *path.relative_to(root).with_suffix("").parts))
        for path in root.rglob("*.py")
        if path != Path(__file__)
        for name in _DECLARATION.findall(path.read_bytes())
    }


@runtime_checkable
class Checked(Protocol):
    def checks(self) -> dict[str, Any]:
        """Whether each field agrees with the rest. No constructor has run on them."""
