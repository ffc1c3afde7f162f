"""Tests for a saved kind's `checks`, which says of each field whether it agrees with the rest."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

Verdicts = dict[str, Any]


def shaped(array: Any, *shape: int) -> bool:
    return array.shape == shape and array.dtype == np.float64


def typed(array: Any, dtype: Any, *shape: int) -> bool:
    return bool(array.shape == shape and array.dtype == dtype)


def are_positions(array: Any, count: int, *shape: int) -> bool:
    return typed(array, np.int64, *shape) and bool(((array >= 0) & (array < count)).all())


def finite(array: Any, *shape: int) -> bool:
    return shaped(array, *shape) and bool(np.isfinite(array).all())


def are_amounts(array: Any, *shape: int) -> bool:
    return finite(array, *shape) and bool((array >= 0).all())


def is_gram(array: Any, size: int) -> bool:
    """Whether it could be Xᵀ W X, to within rounding."""
    if not (finite(array, size, size) and (array.diagonal() >= 0).all()):
        return False
    norms = np.sqrt(array.diagonal() + 1e-280)
    return bool(np.linalg.eigvalsh(array / norms / norms[:, None])[0] > -1e-8)


def is_amount(*values: float) -> bool:
    """Finite, and not negative."""
    return all(0 <= value < math.inf for value in values)


def are_cells(array: Any, *shape: int) -> bool:
    """Numbers, of which any may be empty."""
    return shaped(array, *shape) and not np.isinf(array).any()


def distinct(items: Sequence[Any]) -> bool:
    return type(items) is tuple and len(set(items)) == len(items)


def are_labels(items: Sequence[Any]) -> bool:
    return distinct(items) and None not in items


def are_names(names: Sequence[str] | None, width: int) -> bool:
    return names is None or (len(names) == width and distinct(names))


def are_codes(cells: Any, count: int) -> bool:
    return bool(np.isin(cells[cells == cells], np.arange(count)).all())


def all_equal(values: Iterable[Any]) -> bool:
    return len(set(values)) <= 1
