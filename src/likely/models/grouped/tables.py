"""Every group's parameters and intervals, as columns."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Fit
from likely.core.predictor import NamedArrays
from likely.core.summary import entries
from likely.errors import DataError
from likely.models.grouped.members import stacked

Scalars = dict[str, float]
_ENDINGS = "", "_lower", "_upper", "_raw"


def scalars(parameters: Mapping[str, Any]) -> Scalars:
    """Each number among the parameters, by the name that a summary gives it."""
    return {name: value for name, value in entries(parameters) if isinstance(value, float | Real)}


def estimates(fits: Sequence[Fit], level: float, raw: Sequence[Scalars] = ()) -> NamedArrays:
    """A cell is NaN where a group lacks that parameter, or has no interval for it."""
    found = _of_posteriors(fits, level) or _one_by_one(fits, level)
    if raw:
        found = {name: (*own, _column(raw, name)) for name, own in found.items()}
    return columns_of(found)


def columns_of(found: Mapping[str, Sequence[Floats]]) -> NamedArrays:
    """From each parameter's estimates, lower and upper ends, and perhaps raw values."""
    return {
        name + ending: column
        for name, columns in found.items()
        for ending, column in zip(_ENDINGS, columns, strict=False)
    }


def _of_posteriors(fits: Sequence[Fit], level: float) -> dict[str, tuple[Floats, ...]] | None:
    """For all the groups at once, if each parameter's posterior is of one plain kind."""
    names = fits[0].parameters
    if fits[0].method != "bayes" or len(fits) < 32 or scalars(names).keys() != names.keys():
        return None
    found: dict[str, tuple[Floats, ...]] = {}
    for name in names:
        try:
            every = stacked([fit.posterior.marginal(name) for fit in fits])
        except DataError:
            return None
        if every is None:
            return None
        found[name] = every.mean, *every.interval(level)
    return found


def _one_by_one(fits: Sequence[Fit], level: float) -> dict[str, tuple[Floats, ...]]:
    rows = [(scalars(fit.parameters), *_ends(fit, level)) for fit in fits]
    names = dict.fromkeys(name for values, *_ in rows for name in values)
    parts = list(zip(*rows, strict=True))
    return {name: tuple(_column(part, name) for part in parts) for name in names}


def _ends(fit: Fit, level: float) -> tuple[Scalars, Scalars]:
    try:
        intervals = fit.uncertainty.intervals(level)
    except DataError:
        return {}, {}
    low, high = ({name: ends[side] for name, ends in intervals.items()} for side in (0, 1))
    return scalars(low), scalars(high)


def _column(rows: Sequence[Scalars], name: str) -> Floats:
    return np.array([row.get(name, np.nan) for row in rows], float)
