"""Matching pandas objects by their labels, where positions would pair the wrong cells."""

import sys
from collections.abc import Sequence
from typing import Any

from likely.arrays import Label
from likely.errors import DataError, listed


def index_of(data: Any) -> Any:
    """The index of a pandas series or frame, and None for any other data."""
    pandas = sys.modules.get("pandas")
    return data.index if pandas and isinstance(data, pandas.Series | pandas.DataFrame) else None


def with_index(values: Any, index: Any) -> Any:
    """An array as a series with this index, if there is one."""
    return values if index is None else sys.modules["pandas"].Series(values, index)


def aligned(values: Any, index: Any, name: str) -> Any:
    """`values` in the order of `index`. Unless both have an index, that is their own order."""
    own = None if index is None else index_of(values)
    if own is None or own.equals(index):
        return values
    if not own.is_unique:
        fault = "repeats some labels"
    elif (lacking := (rows := own.get_indexer(index)) < 0).any():
        fault = f"lacks {listed(index[lacking].tolist(), 3)}"
    else:
        return values.iloc[rows]
    raise DataError(
        f"The index of {name} differs from the data's, and {fault}. Give both the same index, or"
        " use .to_numpy() to match the rows by position."
    )


def labelled_rows(items: Sequence[Any]) -> list[dict[Any, Any]] | None:
    """pandas rows as dicts, unless their labels only count their cells."""
    indexes = list(map(index_of, items))
    if any(own is None or not own.is_unique for own in indexes) or items[0].ndim != 1:
        return None
    counted = all(own.tolist() == list(range(len(own))) for own in indexes)
    return None if counted else [item.to_dict() for item in items]


def by_name(values: Any, names: Sequence[Label]) -> Any:
    """The rows of `values` for these names, if its index has them all. A range names nothing."""
    own = index_of(values)
    if own is None or isinstance(names, range) or not own.is_unique:
        return values
    rows = own.map(str).get_indexer(list(map(str, names)))
    return values.iloc[rows] if (rows >= 0).all() else values


def by_number(wanted: Sequence[str], headings: Sequence[str]) -> list[int] | None:
    """Where the `wanted` columns are among headings that are all numbers, as pandas gives them.

    The column "x1" of a table without names is the one that pandas calls 1, wherever it has moved.
    """
    if not all(map(str.isdecimal, headings)):
        return None
    places = {heading: at for at, heading in enumerate(headings)}
    numbers = [name.removeprefix("x") for name in wanted]
    return [places[number] for number in numbers] if places.keys() >= set(numbers) else None
