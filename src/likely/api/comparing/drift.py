"""`compare`: whether today's table still looks like yesterday's, or like a model."""

import os
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from likely.api.comparing.column_drift import Finding
from likely.api.comparing.comparison import Comparison, TwoSides
from likely.api.comparing.findings import findings, verdicts, worst_first
from likely.api.comparing.gathering import gathered
from likely.api.comparing.periods import history
from likely.api.comparing.sides import ModelSide, Side, paired, side_of
from likely.core.asking import checked_level
from likely.core.model import Model
from likely.data.cells.spelling import folded
from likely.data.sources.source import position_of
from likely.errors import DataError, unknown
from likely.models.shapes.refusal import refuse_shapes

_UNMODELLED = Finding(0.0, 1.0, ["not in the model, so not compared"])


def compare(
    a: Any,
    b: Any = None,
    level: float = 0.05,
    min_distance: float = 0.03,
    *,
    columns: Any = None,
    ignore: Any = None,
    over: Any = None,
    every: Any = None,
    weights: Any = None,
    report: str | os.PathLike[str] | None = None,
) -> Any:
    """How each column differs between two tables, a model and a table, or one table's periods.

    The table has `column`; `distance`, Hellinger's, from 0 to 1; that column's own `p_value`;
    `drift`; and a `note` of what changed. The worst come first. The row "(joint)" is for the
    relations between columns.

    Args:
        level: the most chance of any false alarm, over all the rows together.
        min_distance: the least change that counts as drift, however sure it is.
        columns, ignore: the names or positions of those to compare, and of those to leave out.
        over: in place of `b`, the column of time. Each `period` is compared with those before it.
        every: a period's length: "hour", "day", "week", "month", "quarter" or "year", or for
            numbers, a width.
        weights: the rows' frequencies: a column's name, or a pair with one entry for each side.
        report: where to write the comparison as one self-contained HTML page.

    >>> compare({"sky": ["sun"] * 40}, {"sky": ["sun", "fog"] * 20})["note"][0]
    "new labels 'fog'"
    """
    refuse_shapes("compare", a, b)
    level = checked_level(level)
    if not (isinstance(min_distance, Real) and 0 <= min_distance <= 1):
        raise DataError(f"min_distance must be a number from 0 to 1, not {min_distance!r}.")
    if (b is None) == (over is None) or (over is None and every is not None):
        raise DataError(
            "Give two sides to compare, or else one table and its column of time, as in "
            "over='date', every='month'."
        )
    table: Comparison
    if over is None:
        strays = all(side._schema.lenient for side in (a, b) if isinstance(side, Model))
        given = enumerate(zip((a, b), _weights(a, b, weights), strict=True))
        sides = [side_of(side, own, seed, strays) for seed, (side, own) in given]
        table = _two_sides(sides, _chosen(sides, columns, ignore), level, min_distance)
    else:
        sides = [side := side_of(a, weights, 0, strays=True)]
        if not isinstance(side, Side):
            raise DataError("over= needs a table, and a model has no rows to cut into periods.")
        (time,), (names,) = side.table.find([over]), _chosen(sides, columns, ignore)
        if not (names := [name for name in names if name != time]):
            raise DataError(f"There is no column to compare, besides {time!r}.")
        table = history(side, [time, *names], every, level, min_distance)
    if report is not None:
        table.report(report)
    wrapped = (side.table.source.wrap_summary(table) for side in sides if isinstance(side, Side))
    return next((frame for frame in wrapped if frame is not table), table)


def _two_sides(
    sides: Sequence[Side | ModelSide], names: list[list[str]], level: float, min_distance: float
) -> TwoSides:
    pairs, modelled = paired(*names), [isinstance(side, ModelSide) for side in sides]
    shared = list(pairs), list(pairs.values())
    found, pictured = [], None
    if pairs:  # a side without names borrows those of the other
        (a, b), layout, pictured = gathered(sides, shared, shared[not sides[0].named])
        found = findings(a, b, layout)
    for at, place in enumerate(("first", "second")):
        lone = _UNMODELLED if modelled[1 - at] else Finding(1.0, 0.0, [f"only in the {place}"])
        found += [(name, lone) for name in names[at] if name not in shared[at]]
    table = TwoSides(pictured, modelled)
    table |= worst_first(verdicts(found, level, min_distance))
    return table


def _weights(a: Any, b: Any, weights: Any) -> Sequence[Any]:
    """Each side's."""
    models = [isinstance(side, Model) for side in (a, b)]
    if weights is None:
        return None, None
    pair = (
        isinstance(weights, tuple | list) and len(weights) == 2 and not isinstance(weights[0], Real)
    )
    if not pair and not all(models) and (isinstance(weights, str) or any(models)):
        return [None if model else weights for model in models]
    if not pair or any(
        model and own is not None for model, own in zip(models, weights, strict=True)
    ):
        raise DataError(
            "weights must be a column's name, or a pair (a's, b's) of names or arrays, with None "
            "for a side that has none. A model has none."
        )
    return weights


def _chosen(sides: Sequence[Side | ModelSide], columns: Any, ignore: Any) -> list[list[str]]:
    """Each side's names for the columns that were asked for."""
    wanted = [side.names for side in sides] if columns is None else _named(sides, columns)
    if ignore is not None:
        pairs = zip(wanted, _named(sides, ignore), strict=True)
        wanted = [[name for name in own if name not in ignored] for own, ignored in pairs]
    if not any(wanted):
        raise DataError("There is no column to compare. Choose one or more, or ignore fewer.")
    return wanted


def _named(sides: Sequence[Side | ModelSide], columns: Any) -> list[list[str]]:
    """Each side's names for these columns, which one side at least must have."""
    every = [side.names for side in sides]
    first = sides[0].table.names if isinstance(sides[0], Side) else every[0]
    found: list[list[str]] = [[] for _ in sides]
    for column in [columns] if isinstance(columns, str | Integral) else columns:
        if isinstance(column, Integral):
            column = first[position_of(int(column), first)]
        twins = [[name for name in own if folded(name) == folded(column)] for own in every]
        twins = [[column] if column in own else own for own in twins]
        if not any(twins):
            raise unknown("column", column, dict.fromkeys(name for own in every for name in own))
        for own, new in zip(found, twins, strict=True):
            own += [name for name in new if name not in own]
    for at, side in enumerate(sides):  # a side without names has the same positions
        if any(found) and not found[at] and not side.named:
            twins_of = paired(every[1 - at], every[at])
            found[at] = [twins_of[name] for name in found[1 - at] if name in twins_of]
    return found
