"""Checking an option that belongs to only some of a family's variants."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from likely.errors import DataError


def require_option(name: str, value: Any, choice: str, made: Any, owners: Sequence[str]) -> None:
    """Refuse a `value` that is not a positive number, or that the variant `made` would ignore."""
    if value is None:
        return
    if made not in owners:
        raise DataError(f"{name} is for {choice}={' or '.join(map(repr, owners))}, not {made!r}.")
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise DataError(f"{name} must be a finite number above 0, not {value!r}.")
