"""A table's rules, applied to its cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.data.block import Block
from likely.models.table.encoding import Encoding
from likely.models.table.rules import NO_RULES, Rules, find_rules
from likely.models.table.rules.linear import Linear
from likely.models.table.wide import WIDE


class Ruled(NamedTuple):
    """Rules read dates in days and no sentinels, so cells go to them through the encoding."""

    rules: Rules
    encoding: Encoding

    def touches(self, column: int) -> bool:
        return any(column in rule.columns for rule in self.rules)

    def partners(self, column: int) -> list[int]:
        """The other columns of its rules."""
        tied = {at for rule in self.rules if column in rule.columns for at in rule.columns}
        return sorted(tied - {column})

    def totals(self, cells: Floats) -> Flags:
        """The cells that say nothing new, since they are what a linear rule makes of the rest."""
        found, values = np.zeros(cells.shape, bool), self.encoding.rule_values(cells)
        for rule in self.rules:
            if isinstance(rule, Linear):
                tested, broken = rule.check(values)
                found[:, rule.columns[0]] |= tested & ~broken
        return found

    def deduced(self, cells: Floats, hidden: Flags | None = None) -> tuple[Floats, Flags]:
        """The cells with the empty ones that others decide filled in, and which do not apply."""
        if not self.rules:
            return cells, np.zeros(cells.shape, bool)
        found = self.rules.deduce(self.encoding.rule_values(cells), hidden)
        changed = np.isnan(cells) & (found.values == found.values)
        return self.encoding.from_rule_values(found.values, cells, changed), found.inapplicable

    def bounds(self, cells: Floats, column: int) -> tuple[Floats, Floats, Floats]:
        """Of an empty column, given each row's other cells; and its value, where they decide it.

        There, the bounds are only as far apart as a linear rule's rounding allows.
        """
        values, unit = self.encoding.rule_values(cells), self.encoding.rule_units[column]
        found = self.rules.deduce(values, np.isnan(values))
        decided, slack = found.values[:, column], 0.0
        for rule in self.rules:
            if isinstance(rule, Linear) and column in rule.columns:
                factor = abs(rule.coefficients[rule.columns.index(column)])
                slack = max(slack, rule.tolerance / factor)
        if step := self.rules.supports.steps[column]:
            slack = slack // step * step
        lower = np.where(decided == decided, decided - slack, found.lower[:, column])
        upper = np.where(decided == decided, decided + slack, found.upper[:, column])
        rounded = self.encoding.columns[column].step.rounded
        return rounded(lower * unit), rounded(upper * unit), decided * unit

    def repaired(self, cells: Floats, free: Flags, rng: np.random.Generator | None) -> Floats:
        """With the `free` cells changed to obey the rules, or emptied if they do not apply."""
        if not self.rules:
            return cells
        values = self.encoding.rule_values(cells)
        repaired = self.rules.repair(values, free, rng)
        return self.encoding.from_rule_values(repaired, cells, free & (repaired != values))

    def chances(self, cells: Floats) -> Floats:
        """For each row, the chance of breaking the surest rule that it breaks, or else 1."""
        if not self.rules:
            return np.ones(len(cells))
        broken = self.rules.broken(self.encoding.rule_values(cells))
        return np.where(broken, self.slip_rates, 1).min(axis=1)

    @property
    def slip_rates(self) -> Floats:
        """With Jeffreys's prior."""
        return np.array([(rule.exceptions + 0.5) / (rule.rows + 1) for rule in self.rules])

    def blamed(self, cells: Floats, level: float) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and expected cells of the breaks whose chance is below `level`."""
        rows, rules, columns, expected = self.rules.breaks(self.encoding.rule_values(cells))
        sure = self.slip_rates[rules] < level
        return rows[sure], columns[sure], (expected * self.encoding.rule_units[columns])[sure]


def rules_of(sample: Block, encoding: Encoding, names: Sequence[str]) -> Rules:
    """Those that these rows obey."""
    if len(names) > WIDE:
        return NO_RULES
    return find_rules(encoding.rule_values(sample.cells), sample.weights, encoding.variables(names))
