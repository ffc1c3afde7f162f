"""The variables of a chain: what each column is drawn as, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.cells.dates import DAY
from likely.models.table.chain.pieces import Pieces
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.date import Date, phases
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.columns.steps import Step
from likely.models.table.ruled import Ruled
from likely.models.table.rules import Rules
from likely.models.table.rules.applicability import Applicability
from likely.models.table.rules.dependency import Dependency
from likely.registry import saveable

Part = Literal["gap", "value", "span", "day", "weekday", "time"]

RARE = -1  # the code that stands for any rare label
_WHOLE_DAYS = Step(DAY)
_DATE_SPAN, _NUMBER_SPAN = 0.5, 0.05  # a span's most spread, over that of its column
_ANYWHERE = -np.inf, np.inf
_COMPARED_ROWS = 512


@saveable
class ChainVariable(NamedTuple):
    """A part of a column: whether it is empty, and its value.

    That may be a "span" from the column `base`. A date may be a "day" and a "time" of day, and is
    moved to the nearest one with its "weekday".
    """

    column: int
    part: Part
    pieces: Pieces
    base: int = 0

    def suits(self, columns: Sequence[ColumnType]) -> bool:
        if max(self.column, self.base) >= len(columns):
            return False
        count = 2 if self.part == "gap" else len(columns[self.column].labels)
        return not count or bool(
            np.isin([self.pieces.lows, self.pieces.highs], range(RARE, count)).all()
        )


def variables_of(cells: Floats, ruled: Ruled) -> Iterator[tuple[ChainVariable, Integers]]:
    """With each row's piece."""
    columns, bases = ruled.encoding.columns, list[int]()
    # With the fullest first, draws without gaps are right where gaps depend on fuller columns.
    fullest = np.argsort((np.isnan(cells).mean(axis=0) * 50).round(), kind="stable")
    for at in in_rule_order(fullest.tolist(), ruled.rules):
        column, x = columns[at], cells[:, at]
        if FEWEST_ROWS <= np.isnan(x).sum() <= len(x) - FEWEST_ROWS:
            yield _variable(at, "gap", Pieces.of_codes(np.isnan(x) * 1.0))
        if isinstance(column, Labels):
            found = [_variable(at, "value", Pieces.of_codes(_pooled(x, column)))]
        elif (base := _base_of(cells, columns, at, bases)) is not None:
            spans = Pieces.of_numbers(x - cells[:, base], column.step._replace(offset=0), _ANYWHERE)
            found = [_variable(at, "span", spans, base)]
        else:
            found = list(_own_parts(at, column, x))
        if len(found[0][0].pieces):
            yield from found
            if found[0][0].part != "span" and column.body and not column.piles:
                bases.append(at)


def support_of(column: ColumnType) -> tuple[float, float]:
    number = column.trend if isinstance(column, Date) else column
    return number.support if isinstance(number, Number) else _ANYWHERE


def _variable(
    column: int, part: Part, found: tuple[Pieces, Integers], base: int = 0
) -> tuple[ChainVariable, Integers]:
    return ChainVariable(column, part, found[0], base), found[1]


def _pooled(codes: Floats, column: Labels) -> Floats:
    """With the rare labels as one, or as unknown if even together they are rare."""
    rare = np.isin(codes, np.flatnonzero(column.counts < FEWEST_ROWS))
    return np.where(rare, RARE if np.count_nonzero(rare) >= FEWEST_ROWS else np.nan, codes)


def _own_parts(at: int, column: ColumnType, x: Floats) -> Iterator[tuple[ChainVariable, Integers]]:
    dated = (
        isinstance(column, Date)
        and np.nanmax(x, initial=-np.inf) - np.nanmin(x, initial=np.inf) > 3 * DAY
    )
    if dated and column.step.size < DAY:
        yield _variable(at, "day", Pieces.of_numbers(x // DAY * DAY, _WHOLE_DAYS, _ANYWHERE))
        yield _variable(at, "time", Pieces.of_numbers(x % DAY, column.step, (0, DAY - 1)))
    else:
        yield _variable(at, "value", Pieces.of_numbers(x, column.step, support_of(column)))
    if isinstance(column, Date) and "weekday" in column.cycles:
        yield _variable(at, "weekday", Pieces.of_codes(phases(np.nan_to_num(x), "weekday") + 0 * x))


def _base_of(
    cells: Floats, columns: tuple[ColumnType, ...], at: int, bases: list[int]
) -> int | None:
    """The earlier column, if any, that this one stays close to, as an end does to its start."""
    column = columns[at]
    bases = [b for b in bases if (columns[b].kind, columns[b].step) == (column.kind, column.step)]
    rows = np.flatnonzero(cells[:, at] == cells[:, at])[:_COMPARED_ROWS]
    if column.piles or not (column.body and bases and len(rows) >= 10 * FEWEST_ROWS):
        return None
    x = cells[rows, at]
    spans = np.sort(x[:, None] - np.c_[cells[rows][:, bases], 0 * x], axis=0)
    spreads = spans[len(x) * 19 // 20] - spans[len(x) // 20]  # NaN where a base is often empty
    best = int(np.fmin(spreads[:-1], np.inf).argmin())
    most = _DATE_SPAN if isinstance(column, Date) else _NUMBER_SPAN
    return bases[best] if spreads[best] < most * spreads[-1] else None


def in_rule_order(columns: Iterable[int], rules: Rules) -> list[int]:
    """As they are given, but each after those that decide it, or whether it applies."""
    needs: dict[int, set[int]] = {at: set() for at in columns}
    for rule, derived in zip(rules, rules.derives, strict=True):
        if derived is not None:
            needs[derived] |= set(rule.columns) - {derived}
        elif isinstance(rule, Applicability | Dependency):
            needs[rule.columns[0]].add(rule.columns[1])
    order: dict[int, None] = {}

    def visit(at: int) -> None:
        if at in needs:  # or it has been met, so a cycle ends here
            for earlier in sorted(needs.pop(at)):
                visit(earlier)
            order[at] = None

    for at in list(needs):
        visit(at)
    return list(order)
