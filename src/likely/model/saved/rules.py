"""What the fields of each saved part must have in common, since kernels check no bounds.

A rule takes a part's fields, whose types are known to be right and whose own parts have passed
already, and says of each field whether it agrees with the rest. Distributions and the public
families need no rule: their constructors check their arguments.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

Verdicts = dict[str, Any]
Rule = Callable[[Any], Verdicts]
RULES: dict[str, Rule] = {}


def rule(kinds: str) -> Callable[[Rule], Rule]:
    """Make a function the rule of these kinds."""

    def registered(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds.split(), function))
        return function

    return registered


def shaped(array: Any, *shape: int) -> bool:
    return array.shape == shape and array.dtype == np.float64


def finite(array: Any, *shape: int) -> bool:
    return shaped(array, *shape) and bool(np.isfinite(array).all())


def are_amounts(array: Any, *shape: int) -> bool:
    return finite(array, *shape) and bool((array >= 0).all())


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


def is_a(value: Any, kinds: str) -> bool:
    """Whether `value` is of one of these classes. Naming them spares loading all their modules."""
    return not {kind.__name__ for kind in type(value).__mro__}.isdisjoint(kinds.split())


def spans(family: Any, width: int) -> bool:
    """Whether `family` can be of this many columns."""
    single = family.one_column and is_a(family, "OneNumber Rates")
    return (width == 1 or not single) and are_names(getattr(family, "names", None), width)


def same(values: Iterable[Any]) -> bool:
    return len(set(values)) <= 1
