"""What a model overlooks in the cells that it reads."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from likely.data.cells.dates import DateSpelling
from likely.data.cells.units import Unit
from likely.errors import DataWarning

# Which labels lose their case when they are matched.
Uncased = Literal["none", "words", "all"]


@dataclass(frozen=True)
class Leniency:
    """How one table is read for one model, in any number of passes.

    Attributes:
        strays: whether a cell that is no number, among numbers, is unknown and not an error.
        any_case: whether labels match in any case, and not only where they are words.
        exact: the columns whose labels the user declared, which match only in their own case.
        dates: the columns that are read as dates, each in its spelling.
        units: those that any columns had in the fit, if that is known.
    """

    strays: bool = False
    any_case: bool = False
    exact: Collection[str] = ()
    warned: dict[str, str] = field(default_factory=dict)
    quiet: bool = False
    dates: Mapping[str, DateSpelling] = field(default_factory=dict)
    units: Mapping[str, Unit] | None = None

    def uncased(self, column: str) -> Uncased:
        return "none" if column in self.exact else "all" if self.any_case else "words"

    def warn(self, column: str, message: str) -> None:
        """Warn of a column's strays, unless an earlier pass has."""
        if column not in self.warned:
            self.warned[column] = message
            if not self.quiet:
                warnings.warn(message, DataWarning, stacklevel=2)

    def quietened(self) -> "Leniency":
        """A copy that only records its warnings, for a worker, whom the user would not hear."""
        return replace(self, warned={}, quiet=True)


STRICT = Leniency()
