"""Labels as cells: a label is its position in its variable's list, and an empty one is NaN."""

import math
from collections.abc import Collection, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.errors import DataError, listed, unknown

MOST_CELLS = 100_000_000  # of a table with every combination of labels


def encoded(values: Any, labels: Sequence[Label], variable: object) -> Floats:
    """The position of each of `values` among `labels`."""
    given = np.asarray(values, dtype=object)
    codes: dict[Any, float] = {label: at for at, label in enumerate(labels)}
    flat = given.ravel().tolist()
    for value in set(flat) - codes.keys():
        if not is_missing(value):
            raise unknown(f"label of {variable!r} called", value, labels)
    return np.array([codes.get(value, np.nan) for value in flat], float).reshape(given.shape)


def is_missing(label: object) -> bool:
    # pandas' NA is not equal to itself, but refuses to say so as a bool.
    return label is None or str(label == label) != "True"


def decoded(codes: Floats | Integers, labels: Sequence[Label]) -> Any:
    """The labels at `codes`: an array of their own type if they are numbers, else of objects."""
    kinds = {type(label) for label in labels}
    plain = kinds in ({int}, {float}, {bool})
    choices = np.array(labels) if plain else np.fromiter(labels, object, len(labels))
    return choices[codes.astype(np.intp)]


def check_cell_count(variables: Mapping[Any, Sized]) -> None:
    """Refuse {name: labels} whose table would be too large, before any of it is made."""
    for name, labels in variables.items():
        if isinstance(labels, str) or not isinstance(labels, Sized):
            raise DataError(f"The labels of {name!r} must be a list, not {labels!r}.")
    cells = math.prod(len(labels) for labels in variables.values())
    if cells > MOST_CELLS or len(variables) > 60:  # NumPy allows an array 64 axes
        raise DataError(
            f"A table of {listed(variables)} would have {cells:,} cells on {len(variables)} axes, "
            f"and the limits are {MOST_CELLS:,} and 60. Use fewer variables or fewer labels, or "
            "the table model, lk.table(), which lists no combinations."
        )


def is_keyed_by(x: Any, keys: Collection[Label]) -> bool:
    """Whether `x` is a pandas row or frame with just these labels, in any order."""
    return hasattr(x, "iloc") and len(x.keys()) == len(keys) and set(x.keys()) == set(keys)


def translated(codes: Floats, old: Sequence[Label], new: Sequence[Label]) -> Floats:
    """Positions among `old` labels as positions among `new` ones, and empty where there is none."""
    places = {label: place for place, label in enumerate(new)}
    table = np.array([*(places.get(label, np.nan) for label in old), np.nan])
    return table[np.nan_to_num(codes, nan=-1).astype(np.intp)]
