"""A table's rules together, and what they say of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.checks import Verdicts
from likely.models.table.rules.base import SLIPS, Rule, at_most
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.dependency import Dependency
from likely.models.table.rules.linear import eliminations
from likely.models.table.rules.repairing import broken, deduced, repaired
from likely.models.table.rules.supports import Supports
from likely.registry import saveable

_MOST_IMPLIED = 20


class Breaks(NamedTuple):
    """An entry for each rule that a row breaks: the cell to blame, and the value that would do.

    `expected` is NaN where the cell should be empty.
    """

    rows: Integers
    rules: Integers
    columns: Integers
    expected: Floats


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """A sequence of rules. `derives` has the column that each gives wholly, or None."""

    members: tuple[Rule, ...] = ()
    supports: Supports = field(default_factory=Supports)
    labels: Flags = field(default_factory=lambda: np.empty(0, bool))
    derives: tuple[int | None, ...] = ()

    def checks(self) -> Verdicts:
        width = len(self.supports.steps)
        return {
            "members": all(max(rule.columns) < width for rule in self.members),
            "labels": self.labels.shape == (width,) and self.labels.dtype == bool,
            "derives": len(self.derives) == len(self.members),
        }

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, place: int) -> Rule:
        return self.members[place]

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or "no rules"

    @property
    def derived(self) -> tuple[int, ...]:
        """The columns that the rest decide, so that a model need not learn them."""
        return tuple(sorted(column for column in self.derives if column is not None))

    @cached_property
    def _implied(self) -> tuple[Rule, ...]:
        return tuple(islice(eliminations(self.members), _MOST_IMPLIED))

    def broken(self, values: Floats) -> Flags:
        """Whether each row breaks each rule, as (rows, rules)."""
        return broken(self.members, values)

    def breaks(self, values: Floats) -> Breaks:
        """Blame the cell whose change mends most rules, or else is plainly the odd one."""
        rows, rules = np.nonzero(self.broken(values))
        columns, expected = np.zeros_like(rows), np.zeros(len(rows))
        for place in np.unique(rules).tolist():
            entries = rules == place
            columns[entries], expected[entries] = self._blamed(self[place], values[rows[entries]])
        return Breaks(rows, rules, columns, expected)

    def _blamed(self, rule: Rule, values: Floats) -> tuple[Integers, Floats]:
        supports, merits, proposals = self.supports, [], []
        for column, exact in zip(rule.columns, rule.expected(values), strict=False):
            neighbours = [other for other in self if column in other.columns]
            mended = values.copy()
            mended[:, column] = supports.nearest(column, exact)
            merit = broken(neighbours, values).sum(axis=1, dtype=float)
            merit -= broken(neighbours, mended).sum(axis=1)
            if not self.labels[column]:
                cells = np.array([values[:, column], exact])
                before, after = np.abs(cells - supports.centres[column]) / supports.spreads[column]
                merit += 0.5 * np.tanh(np.log1p(before) - np.log1p(after))
            merits.append(np.where(np.isnan(exact), -np.inf, merit))
            proposals.append(mended[:, column].copy())
        merits[0] += 0.1  # with nothing to choose between them, the total is wrong, not a part
        best = np.argmax(merits, axis=0)
        return np.array(rule.columns)[best], np.array(proposals)[best, np.arange(len(best))]

    def deduce(self, values: Floats, hidden: Flags | None = None) -> Deduction:
        """What the known cells say of the empty ones, through chains of rules.

        `hidden` marks cells that are not given, such as the columns that a question leaves out.
        They count as unknown, and never as a sign that other cells do not apply.
        """
        hidden = np.zeros(1, bool) if hidden is None else hidden
        return deduced(self.members + self._implied, Deduction(values, hidden, self.supports))

    def repair(self, values: Floats, free: Flags, rng: np.random.Generator | None = None) -> Floats:
        """A copy whose `free` cells obey every rule that the other cells leave it possible to.

        Cells that do not apply are emptied, and empty free cells that are decided are filled.
        With `rng` the rows are draws, which are reflected at a bound so as not to pile up on it.
        Without, they are best guesses, which move to the nearest or commonest value allowed.
        """
        return repaired(self.members, self._implied, self.supports, values, free, rng)

    def updated(self, values: Floats, weights: Floats | None = None) -> "Rules":
        """The rules that still hold, in the new rows and in all rows, with the new ones counted."""
        weights = np.ones(len(values)) if weights is None else weights
        members, derives = [], []
        for old, column in zip(self, self.derives, strict=True):
            rule = (
                old.with_new_keys(values, weights, self.labels)
                if isinstance(old, Dependency)
                else old
            )
            rule = rule.counted(values, weights)
            lately = _chance_of_slips(rule.exceptions - old.exceptions, rule.rows - old.rows)
            if lately > 1e-6 and _chance_of_slips(rule.exceptions, rule.rows) > 0.01:
                members.append(rule)
                derives.append(column)
        supports = self.supports.including(values[weights > 0]) if members else self.supports
        return replace(self, members=tuple(members), derives=tuple(derives), supports=supports)


NO_RULES = Rules()


def _chance_of_slips(exceptions: float, rows: float) -> float:
    """The chance of so many exceptions, if slips are as common as a rule allows."""
    return 1 - at_most(exceptions - 1, rows, SLIPS)
