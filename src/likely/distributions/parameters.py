"""The values that a parameter may take, checked once when a distribution is made."""

import math
import reprlib
import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError

# A float, or an array of floats that broadcasts. Callers pass either and know which they get back.
Real: TypeAlias = Any


class Allowed(NamedTuple):
    """A closed range of floats, and the words for it."""

    words: str
    low: float
    high: float
    kind: type = float


_LARGEST, _SMALLEST = sys.float_info.max, math.ulp(0.0)

FINITE = Allowed("a finite number", -_LARGEST, _LARGEST)
FINITE_OR_INFINITE = Allowed("a number", -math.inf, math.inf)
POSITIVE = Allowed("a finite number above 0", _SMALLEST, _LARGEST)
POSITIVE_OR_INFINITE = Allowed("a number above 0", _SMALLEST, math.inf)
NOT_NEGATIVE = Allowed("a finite number of 0 or more", 0.0, _LARGEST)
PROBABILITY = Allowed("a number from 0 to 1", 0.0, 1.0)
COUNT = Allowed("a whole number from 0 to 2**53", 0, 2**53, int)


def check(owner: object, **ranges: Allowed) -> None:
    """Validate the named fields of `owner`, and store them as numbers or read-only arrays."""
    stored = owner.__dict__
    for name, allowed in ranges.items():
        value = stored[name]
        plain = isinstance(value, float) or (isinstance(value, int) and abs(value) <= _LARGEST)
        if plain and allowed.low <= value <= allowed.high:
            stored[name] = number = allowed.kind(value)
            if number == value:
                continue
        stored[name] = value = checked(f"{type(owner).__name__}'s {name}", value, allowed)
        if isinstance(value, np.ndarray):
            others = stored.get("_shape", ())
            try:
                stored["_shape"] = np.broadcast_shapes(others, value.shape)
            except ValueError:
                raise DataError(
                    f"{type(owner).__name__}'s {name} has shape {value.shape}, which does not "
                    f"broadcast with the shape {others} of its other parameters."
                ) from None


def check_single(owner: object, **ranges: Allowed) -> None:
    """`check`, for fields that cannot be arrays."""
    check(owner, **ranges)
    for name in ranges:
        if isinstance(value := getattr(owner, name), np.ndarray):
            raise DataError(f"{type(owner).__name__}'s {name} must be one number, not {value}.")


def checked(name: str, value: object, allowed: Allowed) -> Real:
    """`value` as a Python number or a read-only copy of an array, if all of it is allowed."""
    numbers = _numbers(value)
    if numbers is None:
        raise DataError(f"{name} must be {allowed.words}, not {reprlib.repr(value)}.")
    valid = (numbers >= allowed.low) & (numbers <= allowed.high)
    if allowed.kind is int:
        valid &= numbers == np.floor(numbers)
    if not valid.all():
        place = np.argwhere(~valid)[0].tolist()
        shown = f"{numbers[tuple(place)]} at position {place}" if place else value
        raise DataError(f"{name} must be {allowed.words}, not {shown}.")
    if numbers.ndim == 0:
        return allowed.kind(numbers)
    return read_only(numbers.astype(allowed.kind, copy=False))


def checked_list(name: str, value: object, allowed: Allowed) -> Floats:
    """`value` as a read-only array with one axis and at least one element."""
    values = checked(name, value, allowed)
    if np.ndim(values) != 1 or not len(values):
        raise DataError(f"{name} must be a list of one or more numbers, not {reprlib.repr(value)}.")
    return values


def checked_probabilities(name: str, value: object) -> Floats:
    """`value` as a list that sums to 1. A total that is off by single-precision error is mended."""
    values = checked_list(name, value, PROBABILITY)
    total = values.sum()
    if abs(total - 1) > 1e-6:
        raise DataError(f"{name} must sum to 1, not {total:.10g}. Divide them by their total.")
    return values if abs(total - 1) < 1e-14 else read_only(values / total)


def read_only(array: Any) -> Any:
    """`array` itself, closed to writing."""
    array.flags.writeable = False
    return array


def _numbers(value: object) -> Floats | None:
    try:
        given = np.asarray(value)
        if value is None or given.dtype.kind not in "biufO":
            return None
        return given.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
