"""Sums over stacks of probability tables, whose first axis is the tables."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats
from likely.distributions.joint import patterns


def summed(tables: Floats, positions: Sequence[int]) -> Floats:
    """A stack of tables, summed over all variables but these, which come in this order."""
    others = tuple(at + 1 for at in range(tables.ndim - 1) if at not in positions)
    kept = tables.sum(axis=others) if others else tables
    return kept.transpose(0, *np.argsort(np.argsort(positions)) + 1)


def masses_at(tables: Floats, cells: Floats, column: int | None = None) -> Floats:
    """(tables, rows, labels): the mass of each row's observed cells with each label of `column`.

    With no column, the last axis has length 1.
    """
    last, width = ([], 1) if column is None else ([column], tables.shape[column + 1])
    masses = np.empty((len(tables), len(cells), width))
    for rows, observed in patterns(cells == cells):
        marginal = summed(tables, observed + last)
        codes = cells[rows][:, observed].astype(np.intp).T
        masses[:, rows] = marginal[:, *codes].reshape(len(tables), -1, width)
    return masses
