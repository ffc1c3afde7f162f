"""What `given=` asks of drawn rows, and why it may be impossible."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.predictor import Given
from likely.core.ranges import Range, checked_range, is_range
from likely.distributions.evidence import read_evidence
from likely.errors import DataError
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.bodies import Continuous, Levels
from likely.models.table.columns.date import Date
from likely.models.table.ruled import Ruled
from likely.models.table.rules import Rule


class Conditions(NamedTuple):
    """Evidence about some columns, by position.

    Attributes:
        row: the cells that are given exactly, with NaN in the others.
        labels: the likelihood of each label, for every column of labels that has evidence.
        exact: all but the ranges, by name, as a distribution's `condition` takes them.
    """

    row: Floats
    ranges: Mapping[int, Range]
    labels: Mapping[int, Floats]
    exact: Mapping[str, Any]

    @classmethod
    def of(cls, given: Given, names: Sequence[str], ruled: Ruled) -> Self:
        columns, row = ruled.encoding.columns, np.full(len(names), np.nan)
        ranges, exact, numbers = {}, {}, {}
        for at, value in given.items():
            column, name = columns[at], names[at]
            if is_range(value) and not column.labels:
                ranges[at] = checked_range(tuple(cell_of(column, name, end) for end in value), name)
            else:
                exact[name], numbers[name] = value, cell_of(column, name, value)
        labels = {at: column.labels for at, column in enumerate(columns) if column.labels}
        evidence = read_evidence(numbers, None, names.index, labels)
        for at in evidence.settled:
            row[at] = evidence.labels[at].argmax() if at in labels else evidence.numbers[at]
        found = cls(row, ranges, evidence.labels, exact)
        if given:
            found._require_possible(names, ruled)
        return found

    @property
    def columns(self) -> list[int]:
        return sorted({*np.flatnonzero(self.row == self.row).tolist(), *self.ranges, *self.labels})

    def met(self, cells: Floats) -> Flags:
        met = np.asarray(~np.isnan(cells[:, self.columns]).any(axis=1))
        for at, (low, high) in self.ranges.items():
            met &= (low <= cells[:, at]) & (cells[:, at] <= high)
        for at, likelihoods in self.labels.items():
            met &= likelihoods[np.nan_to_num(cells[:, at]).astype(np.intp)] > 0
        return met

    def _require_possible(self, names: Sequence[str], ruled: Ruled) -> None:
        columns, row = ruled.encoding.columns, self.row[None]
        for at in self.columns:
            if at in self.labels:
                if not self.labels[at].any():
                    raise DataError(f"given rules out every label of {names[at]!r}. Allow one.")
            elif not _can_hold(columns[at], self.ranges.get(at, Range(row[0, at], row[0, at]))):
                raise DataError(
                    f"No row can have the given {names[at]!r}, since that column is read as "
                    f'"{columns[at].described()}". Give another value, or leave it out.'
                )
        if rules := self._contradicted(ruled):
            rule = max(rules, key=lambda rule: len({*rule.columns} & {*self.columns}))
            raise DataError(
                f"No row can have what is given, since {rule}. Change or leave out one of those "
                "columns, or fit lk.table(rules=False)."
            )

    def _contradicted(self, ruled: Ruled) -> list[Rule]:
        """The rules that are broken, or else those of a column that the others leave no room."""
        if not ruled.rules:
            return []
        values, units = ruled.encoding.rule_values(self.row[None]), ruled.encoding.rule_units
        found = ruled.rules.deduce(values, np.isnan(values))
        known = found.values[0] == found.values[0]
        rules = [
            r for r in ruled.rules if known[list(r.columns)].all() and r.check(found.values)[1]
        ]
        for at in self.columns:
            low, high = np.array(self.ranges.get(at, (-np.inf, np.inf))) / units[at]
            beyond = low > found.upper[0, at] or high < found.lower[0, at]
            if at in self.labels and known[at]:
                beyond = not self.labels[at][int(found.values[0, at])]
            if beyond or found.inapplicable[0, at]:
                rules += [rule for rule in ruled.rules if at in rule.columns]
        return rules


def cell_of(column: ColumnType, name: str, value: Any) -> Any:
    """A date as its seconds, and anything else as it is."""
    if value is None or not isinstance(column, Date):
        return value
    if (seconds := column.spelling.read(value)) is not None:
        return seconds
    if isinstance(value, int | float | np.number):
        return value
    raise DataError(f"The value of {name!r} must be a date, not {value!r}.")


def _can_hold(column: ColumnType, wanted: Range) -> bool:
    low, high = wanted
    if any(low <= pile <= high for pile in column.piles) or (column.clock and column.body):
        return True
    if isinstance(body := column.body, Continuous):
        low, high = max(low, body.lower.value), min(high, body.upper.value)
    elif isinstance(body, Levels):
        low, high = max(low, body.low), min(high, body.high)
    if not body or low > high:
        return False
    # An exact value between a measurement's steps is no error, but a range must hold a step.
    loose = wanted.low == wanted.high and isinstance(body, Continuous)
    return bool(loose or column.step.ceiled(np.array(low)) <= high or low == -np.inf)
