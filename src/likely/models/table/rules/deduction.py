"""What known cells say of the empty ones: constraint propagation over intervals."""

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.rules.supports import Supports


class Deduction:
    """Rows whose empty cells rules are narrowing down. Each array is (rows, columns).

    `values` holds the known and the decided cells, `lower` and `upper` bound every cell, and
    `inapplicable` marks the empty cells that do not apply. A `hidden` cell is merely not given,
    so its being empty says nothing. `changed` holds the columns whose rules have more to say.
    """

    def __init__(self, values: Floats, hidden: Flags, supports: Supports) -> None:
        self.supports = supports
        self.values = np.array(values, dtype=float, order="F")
        self.hidden = np.broadcast_to(hidden, values.shape)
        np.copyto(self.values, np.nan, where=self.hidden)
        empty = np.isnan(self.values)
        self.lower, self.upper = self.values.copy("F"), self.values.copy("F")
        np.copyto(self.lower, supports.lower if len(supports.lower) else -np.inf, where=empty)
        np.copyto(self.upper, supports.upper if len(supports.upper) else np.inf, where=empty)
        self.inapplicable = np.zeros_like(empty)
        self.changed = set(range(values.shape[1]))

    def unknown(self, column: int) -> Flags:
        return np.isnan(self.values[:, column]) & ~self.inapplicable[:, column]

    def settle(self, column: int, cells: Floats) -> None:
        """Give unknown cells these values, except where they are NaN."""
        rows = self.unknown(column) & ~np.isnan(cells)
        if rows.any():
            for array in (self.values, self.lower, self.upper):
                np.copyto(array[:, column], cells, where=rows)
            self.changed.add(column)

    def bound(self, column: int, lower: Floats | float, upper: Floats | float) -> None:
        """Tighten the bounds of unknown cells. NaN, and a contradiction, change nothing."""
        rows = self.unknown(column)
        if not rows.any():
            return
        old_lower, old_upper = self.lower[:, column], self.upper[:, column]
        lower, upper = self.supports.inward(column, np.asarray(lower), np.asarray(upper))
        lower, upper = np.fmax(lower, old_lower), np.fmin(upper, old_upper)
        rows &= (lower <= upper) & ((lower > old_lower) | (upper < old_upper))
        if rows.any():
            np.copyto(old_lower, lower, where=rows)
            np.copyto(old_upper, upper, where=rows)
            self.settle(column, np.where(rows & (lower == upper), lower, np.nan))
            self.changed.add(column)

    def exclude(self, column: int, rows: Flags) -> None:
        """Mark unknown cells as not applying."""
        rows = rows & self.unknown(column)
        if rows.any():
            self.inapplicable[:, column] |= rows
            self.lower[rows, column], self.upper[rows, column] = -np.inf, np.inf
            self.changed.add(column)
