"""A table's cells as trees read them, and back."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.date import CYCLES, Date, phases
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.trees import Variable

_MOST_CLASSES = 12  # levels that each get a probability. More are a body, but for the heavy ones
_HEAVY_LEVEL = 0.25


def number_of(column: ColumnType) -> Number:
    number = column.trend if isinstance(column, Date) else column
    assert isinstance(number, Number)
    return number


def variables_of(columns: Sequence[ColumnType]) -> list[Variable]:
    """One for each column, and then one for each cycle of each date."""
    variables = [
        Variable(int(column.states.max()) + 1)
        if isinstance(column, Labels)
        else _variable(number_of(column))
        for column in columns
    ]
    return variables + [
        Variable(CYCLES[cycle][0], source=at)
        for at, column in enumerate(columns)
        if isinstance(column, Date)
        for cycle in column.cycles
    ]


def _variable(number: Number) -> Variable:
    piles, body = set(number.piles), number.body
    if isinstance(body, Levels):
        if len(body.values) + len(piles) <= _MOST_CLASSES:
            return Variable(0, tuple(sorted(piles.union(body.values.tolist()))), False)
        piles.update(body.values[body.counts > _HEAVY_LEVEL * body.counts.sum()].tolist())
    return Variable(0, tuple(sorted(piles)), body is not None)


def tree_cells(columns: Sequence[ColumnType], cells: Floats) -> Floats:
    """Labels become their states, piles their exact values, and what is new to a type unknown."""
    read, cycles = [], []
    for column, x in zip(columns, cells.T, strict=True):
        if isinstance(column, Labels):
            codes = np.fmin(x, len(column.labels)).astype(np.intp)
            read.append(np.append(column.states, np.nan)[codes])
            continue
        number = number_of(column)
        x = number.known(x)
        if number.piles:
            x = np.where(number.piled(x), number.nearest(x), x)
        read.append(x)
        if isinstance(column, Date):
            cycles += [phases(np.nan_to_num(x), cycle) + 0 * x for cycle in column.cycles]
    return np.array(read + cycles).T


def table_cells(columns: Sequence[ColumnType], cells: Floats) -> Floats:
    """The reverse, in which a state that labels share becomes the first of them."""
    cells = cells[:, : len(columns)].copy(order="F")
    for column, x in zip(columns, cells.T, strict=True):
        if isinstance(column, Labels):
            firsts = np.unique(column.states, return_index=True)[1]
            x[x == x] = firsts[x[x == x].astype(np.intp)]
    return cells
