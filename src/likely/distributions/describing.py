"""A distribution as small tables."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from likely.distributions.base import Distribution, spelled
from likely.distributions.composite.mixture import Mixture
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.joint import Joint
from likely.distributions.univariate import Univariate
from likely.outlines import Outline, Sheet, counted, shortened

MOST_ROWS = 40
_MOST_ACROSS = 12
_BRIEFLY = (
    "A number is shown as its average ± its standard deviation, and a label as the likeliest one "
    "with its chance."
)


def outline(distribution: Any) -> Outline:
    kind, parameters = distribution._kind, distribution.parameters
    if isinstance(distribution, ProbabilityTable):
        return [kind, *_outcomes(distribution)]
    parts = parameters.get("components") or parameters.get("parts") or [parameters.get("base")]
    if isinstance(distribution, Joint) and isinstance(parts[0], Distribution):
        names = [str(key) for key in distribution._keys]
        return [kind, *by_variable(distribution, names, apart=len(parts) <= _MOST_ACROSS)]
    if isinstance(distribution, Mixture):
        pairs = zip(distribution.weights, parts[:MOST_ROWS], strict=False)
        rows = [[shortened(repr(part), 120), f"{weight:.1%}"] for weight, part in pairs]
        return [kind, Sheet([["component", "share"], *rows]), *more(len(parts), "component")]
    names = parameters.get("names")
    given = {k: v for k, v in parameters.items() if v is not None and k != "names"}
    plain = [[name, _cell(value)] for name, value in given.items() if not _is_table(value)]
    tables = (_sheets(name, value, names) for name, value in given.items() if _is_table(value))
    return [kind, *[Sheet(plain, headed=False)] * bool(plain), *itertools.chain(*tables)]


def by_variable(
    distribution: Any, names: Sequence[str], background: bool = False, apart: bool = True
) -> Outline:
    """A table with a row for each variable, and if `apart`, a column for each component."""
    mixed = apart and isinstance(distribution, Mixture)
    parts = distribution.components if mixed else [distribution]
    table = [["component", *map(str, range(len(parts)))]] if mixed else []
    if background:
        table[0][-1] = "background"
    if mixed:
        table.append(["share", *(f"{weight:.1%}" for weight in distribution.weights)])
    for at, name in enumerate(names[:MOST_ROWS]):
        table.append([name, *(_brief(part._variable(at)) for part in parts)])
    return [Sheet(table, mixed, _BRIEFLY), *more(len(names), "column")]


def more(count: int, noun: str) -> list[str]:
    """A line for those of `count` that a table has no room for."""
    hidden = count - MOST_ROWS
    return [f"and {counted(hidden, f'more {noun}')}"] if hidden > 0 else []


def _brief(one: Any) -> str:
    """A number's mean ± standard deviation, or the likeliest label with its probability."""
    if not isinstance(one, Univariate):
        return f"{one.mode!s:.24} {one.pdf(one.mode):.0%}"
    centre, spread = one.mean, one.std
    if not np.isfinite(spread):
        centre, spread = one.median, float(np.ptp(one.interval(0.6827))) / 2
    if not 1e-4 < spread < 1e7 or abs(centre) > 1e12:
        return f"{centre:.6g} ± {spread:.2g}"
    decimals = max(1 - int(np.floor(np.log10(spread))), 0)
    return f"{centre:z.{decimals}f} ± {spread:.{decimals}f}"


def _is_table(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim in (1, 2) and len(value) <= MOST_ROWS and value[0].size <= _MOST_ACROSS
    return isinstance(value, Mapping) and bool(value)


def _sheets(name: str, value: Any, names: Sequence[str] | None) -> Iterator[str | Sheet]:
    def keys(count: int) -> list[str]:
        return list(names) if names and len(names) == count else [*map(str, range(count))]

    if isinstance(value, Mapping):
        entries = itertools.islice(value.items(), MOST_ROWS)
        yield Sheet([["", name], *([shortened(key, 80), _cell(one)] for key, one in entries)])
        yield from more(len(value), "row")
        return
    head = ["", name] if value.ndim == 1 else [name, *keys(value.shape[1])]
    rows = zip(keys(len(value)), value.reshape(len(value), -1).tolist(), strict=True)
    yield Sheet([head, *([key, *map(_cell, row)] for key, row in rows)])


def _outcomes(table: ProbabilityTable) -> Iterator[str | Sheet]:
    outcomes = itertools.islice(itertools.product(*table.variables.values()), MOST_ROWS)
    pairs = zip(outcomes, table.probabilities.flat, strict=False)
    rows = [[*map(str, outcome), _cell(chance)] for outcome, chance in pairs]
    yield Sheet([[*table.variables, "probability"], *rows])
    yield from more(table.probabilities.size, "outcome")


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else shortened(spelled(value), 120)
