"""Checking a family's options."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np

from likely.core.family import Family
from likely.errors import DataError

# The least and the greatest size of an option. Most are squared, which a float must survive.
_SQUARABLE = 1e-150, 1e150
_SIZES = {
    **dict.fromkeys(("mean", "location"), (0, 1e150)),
    **dict.fromkeys(("low", "high"), (0, math.inf)),
    "log_mean": (0, 700),
    "df": (0.01, math.inf),  # with fewer, many draws are too large for a float
    "cutoff": (0.01, 1e150),
    "negative_binomial size": (1e-9, math.inf),
    "negative_binomial mean": (1e-9, 2**53),
}


def require_option(name: str, value: Any, choice: str, made: Any, owners: Sequence[str]) -> None:
    """Refuse a `value` that is not a positive number, or that the variant `made` would ignore."""
    if value is None:
        return
    if made not in owners:
        raise DataError(f"{name} is for {choice}={' or '.join(map(repr, owners))}, not {made!r}.")
    if not (isinstance(value, Real) and value <= sys.float_info.max and not value <= 0):
        raise DataError(f"{name} must be a finite number above 0, not {value!r}.")


def require_computable(family: Family) -> None:
    """Refuse an option that has a meaning, but is too extreme to fit with."""
    if family._is_plain:
        return
    for field in fields(family):
        name, value = field.name, getattr(family, field.name)
        if isinstance(value, Family):
            require_computable(value)
        elif isinstance(value, Real) or name == "bandwidth":
            least, most = _SIZES.get(f"{family.name} {name}") or _SIZES.get(name, _SQUARABLE)
            for number in _numbers(value):
                if number and not least <= abs(number) <= most:
                    size, limit = ("small", least) if abs(number) < least else ("large", most)
                    raise DataError(
                        f"{name}={number} is too {size} for lk.{family.name}() to compute with: "
                        f"the limit is {limit:g}. Correct it, or leave it out."
                    )


def _numbers(value: Any) -> Iterator[Any]:
    if isinstance(value, Real):
        yield value
    elif isinstance(value, Mapping | tuple | np.ndarray):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _numbers(item)
