"""The values that each column can take."""

from dataclasses import dataclass, field, replace

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, finite, shaped
from likely.registry import saveable


def _no_columns() -> Floats:
    return np.empty(0)


@saveable
@dataclass(frozen=True, eq=False)
class Supports:
    """Each column's step (0 for none) and bounds, and a robust centre and spread."""

    steps: Floats = field(default_factory=_no_columns)
    lower: Floats = field(default_factory=_no_columns)
    upper: Floats = field(default_factory=_no_columns)
    centres: Floats = field(default_factory=_no_columns)
    spreads: Floats = field(default_factory=_no_columns)

    def checks(self) -> Verdicts:
        width = len(self.steps)
        return {
            "steps": are_amounts(self.steps, width) and are_amounts(self.spreads, width),
            "lower": shaped(self.lower, width) and shaped(self.upper, width),
            "centres": finite(self.centres, width),
        }

    @property
    def resolutions(self) -> Floats:
        """The steps. A column without one is trusted as far as a 32-bit float would hold it."""
        sizes = np.abs(self.centres) + self.spreads
        return np.where(self.steps > 0, np.maximum(self.steps, 1e-13 * sizes), 1e-6 * sizes)

    def including(self, values: Floats) -> "Supports":
        """These supports, without the bounds that `values` pass."""
        return replace(
            self,
            lower=np.where((values < self.lower).any(axis=0), -np.inf, self.lower),
            upper=np.where((values > self.upper).any(axis=0), np.inf, self.upper),
        )

    def rounded(self, column: int, cells: Floats) -> Floats:
        step = self.steps[column]
        if step == 0:
            return cells
        # 3 / 10 is the float that is written 0.3, and 3 * 0.1 is not.
        if step < 1 and abs(round(1 / step) * step - 1) < 1e-12:
            return np.rint(cells / step) / round(1 / step) + 0.0
        return np.rint(cells / step) * step + 0.0

    def nearest(self, column: int, cells: Floats) -> Floats:
        return np.clip(self.rounded(column, cells), self.lower[column], self.upper[column])

    def inward(self, column: int, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """The first and last multiples of the step in an interval."""
        reach = self.steps[column] * 0.499
        return self.rounded(column, lower + reach), self.rounded(column, upper - reach)
