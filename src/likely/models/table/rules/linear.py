"""A sum, or any other linear relation that is exact up to rounding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, finite, is_amount
from likely.models.table.rules.base import Rule
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.supports import Supports
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Linear(Rule):
    """The columns times `coefficients` add up to `constant`, to within `tolerance`.

    The first coefficient is 1.
    """

    coefficients: Floats
    constant: float
    tolerance: float

    def checks(self) -> Verdicts:
        return super().checks() | {
            "coefficients": finite(self.coefficients, len(self.columns))
            and self.coefficients.all(),
            "tolerance": is_amount(self.tolerance, abs(self.constant)),
        }

    def residuals(self, values: Floats) -> Floats:
        terms = zip(self.columns, self.coefficients, strict=True)
        return sum(
            (factor * values[:, column] for column, factor in terms), -np.asarray(self.constant)
        )

    def check(self, values: Floats) -> tuple[Flags, Flags]:
        residuals = self.residuals(values)
        return ~np.isnan(residuals), np.abs(residuals) > self.tolerance

    def expected(self, values: Floats) -> list[Floats]:
        return list(values[:, self.columns].T - self.residuals(values) / self.coefficients[:, None])

    def narrow(self, deduction: Deduction) -> None:
        columns, factors = list(self.columns), self.coefficients[:, None]
        wanted = [place for place, column in enumerate(columns) if deduction.unknown(column).any()]
        if not wanted:
            return
        ends = deduction.lower.T[columns] * factors, deduction.upper.T[columns] * factors
        least, most = _sums_of_others(np.minimum(*ends)), _sums_of_others(np.maximum(*ends))
        decided = self.decided(deduction.supports)
        for place in wanted:
            column, factor = columns[place], self.coefficients[place]
            first, last = (self.constant - np.array([most[place], least[place]])) / factor
            lower, upper = (first, last) if factor > 0 else (last, first)
            # A hair less, so that a cell that is rounded onto its bound still obeys.
            slack = max(
                self.tolerance / abs(factor) - deduction.supports.resolutions[column] / 500, 0
            )
            deduction.bound(column, lower - slack, upper + slack)
            if decided[place]:
                exact = deduction.supports.nearest(column, np.where(lower == upper, lower, np.nan))
                allowed = np.clip(exact, deduction.lower[:, column], deduction.upper[:, column])
                deduction.settle(column, np.where(abs(allowed - exact) <= slack, allowed, exact))

    def decided(self, supports: Supports) -> Flags:
        """The columns that the rest give to about their step. An age only bounds a birth date."""
        columns = list(self.columns)
        widths = self.tolerance / np.abs(self.coefficients)
        steps = len(columns) * supports.resolutions[columns]
        return widths <= np.maximum(steps, 1e-3 * supports.spreads[columns])

    def absorbing(self, supports: Supports) -> Flags:
        """The columns whose step is fine enough to make up whatever the rest leave."""
        steps = np.abs(self.coefficients) * supports.steps[list(self.columns)]
        return steps <= max(2 * self.tolerance, 1.001 * steps.min())

    def nudged(self, values: Floats, free: Flags, supports: Supports) -> Floats:
        """A free total is just added up again. Otherwise its free parts share the difference.

        Amounts take a share in proportion to their size, so that a zero stays one.
        """
        columns = list(self.columns)
        cells, free = values[:, columns], free[:, columns]
        sizes = np.where(supports.lower[columns] == 0, np.abs(cells), supports.spreads[columns])
        shares = free * sizes * np.abs(self.coefficients)
        if (self.coefficients < 0).any():
            shares[free[:, 0]] = np.eye(len(columns))[0]
        totals = shares.sum(axis=1, keepdims=True)
        portions = shares / np.where(totals > 0, totals, 1)
        return cells - portions * self.residuals(values)[:, None] / self.coefficients

    def orderings(self, signed: Flags) -> Iterator[tuple[int, int]]:
        """The pairs of a lower and a higher column that follow, as a part is below its total.

        `signed` marks the table's columns that may be negative.
        """
        columns = np.array(self.columns)
        signed = signed[columns]
        for sign in (1, -1):
            factors = sign * self.coefficients
            if (factors > 0).sum() == 1 and sign * self.constant >= 0:
                high = int(np.argmax(factors))
                for low in np.flatnonzero(-factors >= factors[high]).tolist():
                    if not np.delete(signed, [low, high]).any():
                        yield int(columns[low]), int(columns[high])


def eliminations(rules: Sequence[Rule]) -> Iterator[Linear]:
    """What follows from two linear rules that share several columns, without one of those.

    Two unknowns in the same two rules are decided, though neither rule alone can tell.
    """
    for first, second in combinations([rule for rule in rules if isinstance(rule, Linear)], 2):
        shared = sorted({*first.columns} & {*second.columns})
        if len(shared) < 2:
            continue
        terms = np.zeros((2, max(*first.columns, *second.columns) + 1))
        terms[0, first.columns], terms[1, second.columns] = first.coefficients, second.coefficients
        for ratio in np.unique(terms[0, shared] / terms[1, shared]).tolist():
            rest = terms[0] - ratio * terms[1]
            columns = np.flatnonzero(np.abs(rest) > 1e-6 * np.abs(terms[0]))
            if len(columns) > 1:
                scale = rest[columns[0]]
                yield replace(
                    first,
                    columns=tuple(columns.tolist()),
                    coefficients=rest[columns] / scale,
                    constant=(first.constant - ratio * second.constant) / scale,
                    tolerance=(first.tolerance + abs(ratio) * second.tolerance) / abs(scale),
                )


def _sums_of_others(terms: Floats) -> Floats:
    """For each row, the sum of the other rows. Subtracting would fail on infinities."""
    sums = np.zeros_like(terms)
    for place in range(1, len(terms)):
        sums[place] = sums[place - 1] + terms[place - 1]
    after = np.zeros_like(terms[0])
    for place in range(len(terms) - 1, 0, -1):
        after += terms[place]
        sums[place - 1] += after
    return sums
