"""Stacks of probability tables."""

import numpy as np

from likely.arrays import Floats
from likely.distributions.discrete.table_sums import masses_at, summed
from likely.distributions.rows.conditionals import Categoricals
from likely.distributions.rows.stack import Stack


class TableStack(Stack):
    """Tables over the same labels, as one array whose first axis is the components."""

    def __init__(self, tables: Floats) -> None:
        self.tables = tables

    def log_densities(self, cells: Floats, out: Floats) -> None:
        with np.errstate(divide="ignore"):
            out[:, : len(cells)] = np.log(masses_at(self.tables, cells)[..., 0])

    def conditionals(self, cells: Floats, column: int) -> Categoricals:
        masses = masses_at(self.tables, cells, column)
        # Cells that are impossible together say nothing of the column.
        alone = summed(self.tables, [column])[:, None]
        masses = np.where(masses.any(axis=2, keepdims=True), masses, alone)
        return Categoricals(masses / masses.sum(axis=2, keepdims=True))
