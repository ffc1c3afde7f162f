"""What every rule does, and how many exceptions are only slips."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from likely.arrays import Flags, Floats, Integers
from likely.checks import Verdicts, are_amounts, finite, is_amount
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.supports import Supports

# The share of rows that may break a rule.
SLIPS = 0.03
# The level of the test against chance, for all the rules of one kind together.
_LEVEL = 0.001
# Of each kind. It bounds the search, and the work for each row afterwards.
MOST_RULES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Rule(ABC):
    """A relation among `columns`, of which the first is the one that it speaks of.

    It could be tested on `rows` rows, and `exceptions` of them broke it.
    """

    columns: tuple[int, ...]
    statement: str
    rows: float
    exceptions: float

    def checks(self) -> Verdicts:
        return {
            "columns": len(set(self.columns)) == len(self.columns) > 1,
            "rows": is_amount(self.rows, self.exceptions),
        }

    def suits(self, label_counts: Sequence[int]) -> bool:
        """Whether it gives only codes that the columns have. A count is 0 for numbers."""
        return True

    def __repr__(self) -> str:
        if self.exceptions == 0:
            return f"{self.statement} (no exceptions in {self.rows:,.0f} rows)"
        noun = "exception" if self.exceptions == 1 else "exceptions"
        count = f"{self.exceptions:,.2f}".rstrip("0").rstrip(".")
        return f"{self.statement} ({count} {noun} in {self.rows:,.0f} rows)"

    @abstractmethod
    def check(self, values: Floats) -> tuple[Flags, Flags]:
        """The rows that test the rule, and those that break it."""

    @abstractmethod
    def expected(self, values: Floats) -> list[Floats]:
        """For its first few columns, the value that would mend each of these broken rows."""

    @abstractmethod
    def narrow(self, deduction: Deduction) -> None:
        """Tell `deduction` what follows from this rule alone."""

    def nudged(self, values: Floats, free: Flags, supports: Supports) -> Floats:
        """The rule's columns in these broken rows, with the mending shared among free cells."""
        return values[:, self.columns]

    def choices(self) -> tuple[Floats, Floats]:
        """The values of the last column that the rule looks up, if any, and their counts."""
        return np.empty(0), np.empty(0)

    def counted(self, values: Floats, weights: Floats) -> Self:
        """The rule after these further rows."""
        tested, broken = self.check(values)
        return replace(
            self,
            rows=self.rows + float(weights[tested].sum()),
            exceptions=self.exceptions + float(weights[broken].sum()),
        )


def at_most(count: float, trials: float, probability: float) -> float:
    """The binomial distribution function, for counts that need not be whole."""
    if count >= trials:
        return 1.0
    if count < 0:
        return 0.0
    return float(special.betainc(trials - count, count + 1, 1 - min(probability, 1)))


def are_slips(exceptions: float, rows: float, chance: float = 1.0) -> bool:
    """Whether the exceptions are few enough, if a wrong cell breaks the rule with this `chance`.

    Columns that mostly agree anyway, such as two rare flags, are thus allowed few.
    """
    return exceptions <= max(SLIPS * min(2 * chance, 1) * rows, rows * chance >= 15)


def beyond_chance(exceptions: float, rows: float, chance: float, tried: float) -> bool:
    """Whether the exceptions are far too few, if each row breaks the rule with this `chance`.

    The test has Bonferroni's correction for the number of rules `tried`.
    """
    chance *= rows / (rows + 1) if rows > 0 else 0  # so few rows cannot show that it is 1
    return exceptions <= chance * rows / 4 and at_most(exceptions, rows, chance) * tried < _LEVEL


def are_keys(keys: Floats, counts: Floats) -> bool:
    """Whether a file's keys are sorted, and each has a count."""
    count = len(keys)
    return finite(keys, count) and are_amounts(counts, count) and bool((np.diff(keys) > 0).all())


def look_up(keys: Floats, cells: Floats) -> tuple[Integers, Flags]:
    """Where each cell is among the sorted `keys`, and whether it is there."""
    if len(keys) and 0 <= keys[0] <= keys[-1] < cells.size and not (keys % 1).any():
        table = np.bincount(keys.astype(np.intp), np.arange(len(keys))).astype(np.intp)
        places = table[np.fmin(np.fmax(cells, 0), keys[-1]).astype(np.intp)]  # codes need no search
    else:
        places = np.minimum(np.searchsorted(keys, cells), len(keys) - 1)
    return places, keys[places] == cells
