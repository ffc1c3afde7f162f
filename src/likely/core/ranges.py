"""Ranges in `given=`, which drawn rows are made to meet by rejection."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from likely.errors import DataError, listed

_LEAST_RATE = 1e-4  # of acceptance, which is judged once this many rows have been tried:
_FAIR_TRIAL, _MOST_AT_ONCE = 2**17, 2**15


class Range(NamedTuple):
    """Both ends are included."""

    low: float
    high: float


def is_range(value: object) -> bool:
    return isinstance(value, tuple)


def checked_range(ends: tuple[Any, ...], name: str) -> Range:
    """From (low, high), with None for an end that is open."""
    if len(ends) != 2 or not all(
        end is None or (isinstance(end, Real) and end == end) for end in ends
    ):
        raise DataError(
            f"A range of {name!r} must be (low, high), with None for an open end, not {ends!r}."
        )
    low, high = (
        float(open_ if end is None else end)
        for end, open_ in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise DataError(f"The range of {name!r} ends below its start. Give it as (low, high).")
    return Range(low, high)


def accepted(draw: Callable[[int], NDArray[Any] | None], n: int) -> NDArray[Any] | None:
    """`n` rows from a function that keeps some of those it tries, or None if it keeps too few."""
    parts, tried, found, size = [], 0, 0, n
    while (rows := draw(size)) is not None:
        parts.append(rows[: n - found])
        tried, found = tried + size, found + len(rows)
        if found >= n:
            return np.concatenate([part.T for part in parts], axis=-1).T if parts[1:] else parts[0]
        if tried >= _FAIR_TRIAL and found < _LEAST_RATE * tried:
            break
        size = min(math.ceil(1.2 * (n - found) * (tried + 1) / (found + 1)) + 64, _MOST_AT_ONCE)
    return None


def too_rare(names: Sequence[str]) -> DataError:
    return DataError(
        f"Fewer than 1 row in {1 / _LEAST_RATE:,.0f} has what is given of {listed(names)} and "
        "keeps the model's rules. Widen a range, or leave out a column."
    )
