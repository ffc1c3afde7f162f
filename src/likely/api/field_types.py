"""Holding the fields that a file gives to the types that their class declares."""

import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY
from functools import cache
from types import UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

Test = Callable[[Any], bool]

_PLAIN: dict[Any, Test] = {
    Any: lambda _: True,
    bool: lambda value: type(value) in (bool, int) and value in (0, 1),
    # Every whole number in a model is a count, a position or a seed.
    int: lambda value: isinstance(value, int) and 0 <= value <= sys.float_info.max,
    float: lambda value: isinstance(value, float) or (type(value) is int and abs(value) < 2**63),
    Hashable: lambda value: isinstance(value, Hashable),
    np.ndarray: lambda value: isinstance(value, np.ndarray),
}


def mistyped(kind: type, fields: Mapping[str, Any]) -> list[str]:
    """The names of the fields that `kind` could not have had."""
    tests = _tests(kind)
    return [name for name, value in fields.items() if not (name in tests and tests[name](value))]


@cache
def _tests(kind: type) -> dict[str, Test]:
    hints = get_type_hints(kind).items()
    return {
        name: _test(hint)
        for name, hint in hints
        if hint is not KW_ONLY and ClassVar not in (hint, get_origin(hint))
    }


def _test(hint: Any) -> Test:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if type(origin).__name__ == "TypeAliasType":  # a class that Python 3.11 lacks
        return _test(origin.__value__[arguments] if arguments else origin.__value__)
    if origin is Literal:
        return lambda value: isinstance(value, str) and value in arguments
    if origin in _PLAIN:
        return _PLAIN[origin]
    tests = [_test(own) for own in arguments if own is not ...]
    if origin in (Union, UnionType):
        return lambda value: any(test(value) for test in tests)
    if origin in (dict, Mapping):
        return lambda value: (
            type(value) is dict and all(map(tests[0], value)) and all(map(tests[1], value.values()))
        )
    if origin is tuple and ... in arguments:
        return lambda value: type(value) is tuple and all(map(tests[0], value))
    if origin is tuple:
        return lambda value: (
            type(value) is tuple
            and len(value) == len(tests)
            and all(test(item) for test, item in zip(tests, value, strict=True))
        )
    if not isinstance(origin, type):
        raise TypeError(f"There is no test for a field of type {hint!r}.")
    return lambda value: isinstance(value, origin)
