"""What families and estimators share: options that are compared by value."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cached_property, partial
from types import FunctionType
from typing import Any

import numpy as np


def same(a: Any, b: Any) -> bool:
    """Equality by value, in which a list equals its array, and an empty cell equals another."""
    if a is b:
        return True
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, FunctionType | partial) and isinstance(b, FunctionType | partial):
        return same(_definition(a), _definition(b))
    if is_array(a) or is_array(b):
        a, b = np.asarray(a), np.asarray(b)
        return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
    return bool(a == b or (a != a and b != b))


def is_array(value: object) -> bool:
    """Whether this is an array or a data frame's column. A NumPy scalar is neither."""
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def _definition(function: FunctionType | partial[Any]) -> tuple[Any, ...]:
    """What a function computes, which is the same each time that its `def` is run."""
    if isinstance(function, partial):
        return function.func, function.args, function.keywords
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    captured = [value for value in captured if value is not function]
    code = function.__code__
    defaults = function.__defaults__, function.__kwdefaults__
    return code.co_code, code.co_consts, code.co_names, code.co_varnames, defaults, captured


@dataclass(frozen=True, eq=False, repr=False)
class Options(ABC):  # noqa: B024
    """Named fields that never change, and that are compared and shown by value."""

    @property
    def name(self) -> str:
        """What messages call it, after "lk."."""
        return type(self).__name__

    @property
    def side(self) -> dict[str, Any]:
        """The values that each row needs beside its cells: numbers, arrays or columns' names."""
        return {}

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        for field in fields(self):
            mine, theirs = getattr(self, field.name), getattr(other, field.name)
            unsaved = not field.metadata.get("saved", True) and (mine is None or theirs is None)
            if not (unsaved or same(mine, theirs)):  # a loaded family lacks its function
                return False
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **{f.name: getattr(self, f.name) for f in fields(self)}), ()

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        given = [(field, getattr(self, field.name)) for field in fields(self)]
        arguments = [
            f"{field.name}={'<array>' if is_array(value) else repr(value)}"
            for field, value in given
            if field.default is MISSING or is_array(value) or value != field.default
        ]
        return f"{self.name}({', '.join(arguments)})"

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every option has its default."""
        return all(getattr(self, field.name) is field.default for field in fields(self))
