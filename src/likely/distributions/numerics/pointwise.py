"""The plumbing around a formula: one point or many in, no warnings, and the same kind out."""

import functools
import reprlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.parameters import Real
from likely.errors import DataError


def points(x: object) -> Real:
    """`x` as an array of floats, or as one NumPy float, which is quicker than a 0-d array."""
    try:
        return np.asarray(x, dtype=np.float64)[()]
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"Expected a number or numbers, not {reprlib.repr(x)}.") from None


def plain(values: Real) -> Real:
    """A Python float for one value, and the array for many."""
    return values if getattr(values, "ndim", 0) else float(values)


def pointwise(formula: Callable[[Any, Real], Real]) -> Callable[..., Real]:
    """Make a method of a formula that takes NumPy floats and may overflow on its way."""

    @functools.wraps(formula)
    def method(self: Any, x: object) -> Real:
        with np.errstate(all="ignore"):
            return plain(formula(self, points(x)))

    return method


def summary(formula: Callable[[Any], Real]) -> Callable[..., Real]:
    """Make a method of a formula in the parameters, with one answer for each set of them."""

    @functools.wraps(formula)
    def method(self: Any) -> Real:
        with np.errstate(all="ignore"):
            values = formula(self)
        return np.broadcast_to(values, self._shape).astype(float) if self._shape else plain(values)

    return method


def moment(formula: Callable[[Any], Real]) -> Any:
    """A `summary` as an attribute. Unlike a property, it gives way to a field of the same name."""
    return functools.cached_property(summary(formula))


def recomputed(values: Real, needed: Any, formula: Callable[..., Real], *arguments: Real) -> Real:
    """`values`, with `formula(*arguments)` computed only for the elements where it is `needed`."""
    if not np.count_nonzero(needed):
        return values
    values, needed, *spread = np.broadcast_arrays(values, needed, *arguments)
    values = values.astype(float)
    values[needed] = formula(*(argument[needed] for argument in spread))
    return values[()]


def times_log(factor: Real, x: Real) -> Real:
    """`factor * log(x)`, where 0 log 0 is 0."""
    return recomputed(factor * np.log(x), factor == 0, lambda x: np.where(np.isnan(x), x, 0), x)


def log_complement(log_p: Real) -> Real:
    """log(1 - p) from log p, accurate at both ends."""
    return np.where(log_p > -0.693, np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def smaller_side(log_p: Real, log_q: Real) -> Real:
    """log p, from whichever of p and q = 1 - p is the smaller and so the more exact."""
    return np.where(log_p < log_q, log_p, log_complement(log_q))


def log_cumulative(log_masses: Floats) -> tuple[Floats, Floats]:
    """For each i from 0 to their number, the log total of the first i masses, and of the others."""
    first = np.r_[-np.inf, np.logaddexp.accumulate(log_masses)]
    others = np.r_[np.logaddexp.accumulate(log_masses[::-1])[::-1], -np.inf]
    return smaller_side(first, others), smaller_side(others, first)


def in_order(x: Any, keys: Sequence[Any]) -> Any:
    """A pandas row or frame that has these labels in any order, put in theirs."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(x, pandas.Series | pandas.DataFrame)):
        return x
    own = x.axes[-1]
    same = len(own) == len(keys) and set(own) == set(keys)
    return x.take(own.get_indexer(list(keys)), axis=x.ndim - 1) if same else x
