"""Options that may be given once for all the columns, or for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from likely.data.sources.source import position_of

_MOST_PRINTED = 12


def frozen(option: Any) -> Any:
    """`option` in the form that it has after saving and loading, so that families compare equal."""
    if isinstance(option, Mapping):
        return {key: frozen(value) for key, value in option.items()}
    if isinstance(option, str) or not np.iterable(option):
        return option.item() if isinstance(option, np.generic | np.ndarray) else option
    items = tuple(map(frozen, option))
    long = len(items) > _MOST_PRINTED and all(isinstance(item, int | float) for item in items)
    return np.array(items) if long else items


def by_column(option: Mapping[Any, Any], names: tuple[str, ...], default: Any) -> tuple[Any, ...]:
    """The values of {column: value} in the order of `names`."""
    placed = {position_of(column, names): value for column, value in option.items()}
    return tuple(placed.get(at, default) for at in range(len(names)))
