"""What is usual in each column on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likely.arrays import Flags, Floats, Integers, Label
from likely.models.table.audit.ranges import Range, are_a_group, bulk_range, natural_range
from likely.models.table.audit.spelling import Speller, outcasts
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.labels import Labels
from likely.models.table.reading.numbers import is_code
from likely.models.table.wide import WIDE

_FEWEST_LEARNT = 10  # rows of a label


class UsualLabels:
    """A column of labels.

    Attributes:
        outcasts: which labels hardly any row has, where the others are common.
        counts: each label's rows, or 0 if it is a misspelling.
    """

    def __init__(self, column: Labels) -> None:
        self.column, self._speller = column, Speller(column.labels, column.counts)
        pairs = zip(column.labels, column.weights, strict=True)
        self._meant = np.array([self._speller.meant(*pair) for pair in pairs], float)
        self.counts = column.counts * np.isnan(self._meant)
        self.outcasts = np.zeros(len(self.counts), bool)
        self.outcasts[self.counts > 0] = outcasts(self.counts[self.counts > 0])

    def meant(self, codes: Floats, labels: Sequence[Label]) -> Floats:
        """For each cell that is misspelt, the right code. `labels` go on to any new ones."""
        rows, found = np.flatnonzero(codes == codes), np.full(len(codes), np.nan)
        table = np.r_[self._meant, np.full(len(labels) - len(self._meant), np.nan)]
        for code in np.unique(codes[codes >= len(self._meant)]).astype(int).tolist():
            table[code] = np.array(self._speller.meant(labels[code], 0), float)
        found[rows] = table[codes[rows].astype(np.intp)]
        return found

    def are_rare(self, codes: Floats) -> Flags:
        return np.isin(codes, np.flatnonzero(self.counts < _FEWEST_LEARNT))

    def shares(self, codes: Integers) -> Floats:
        return self.counts[codes] / self.counts.sum()


@dataclass(frozen=True)
class UsualNumbers:
    """A column of numbers or dates.

    Attributes:
        natural: the ends that no sound value passes.
        bulk: the range beyond which a value is far from all the sound ones.
        values: the sound ones, in order.
    """

    column: ColumnType
    natural: Range
    bulk: Range
    values: Floats

    @classmethod
    def of(cls, column: ColumnType, x: Floats, others: Sequence[Floats]) -> "UsualNumbers":
        """From some rows' cells in this column, and in the others."""
        values = np.sort(x[x == x])
        if not len(values):
            return cls(column, Range(), Range(), values)
        natural = Range() if column.clock else natural_range(values)
        piled = np.isin(values, column.piles) & bool(column.body)
        low, high = bulk_range(values[~piled & ~natural.excludes(values)])
        # Rows that another column tells apart are a small group, and no accident.
        loose = ~np.isin(x, column.piles)
        low = -np.inf if are_a_group((x < low) & loose, others) else low
        high = np.inf if are_a_group((x > high) & loose, others) else high
        sound = (piled | ~Range(low, high).excludes(values)) & ~natural.excludes(values)
        return cls(column, natural, Range(low, high), values[sound])

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Of all but one value in a hundred."""
        if not len(self.values):
            return np.nan, np.nan
        beyond = len(self.values) // 200
        return float(self.values[beyond]), float(self.values[-1 - beyond])

    def are_far(self, x: Floats) -> Flags:
        return self.bulk.excludes(x) & ~np.isin(x, self.column.piles)

    def are_codes(self, x: Floats) -> Flags:
        """Which cells are numbers such as -999, well outside the values that are not such."""
        low, high = self._uncoded
        outside = (x > 2 * high - low) | (x < min(2 * low - high, 0)) | ((x < 0) & (low >= 0))
        outside |= self.are_far(x) | self.natural.excludes(x)
        codes = [value for value in np.unique(x[outside]).tolist() if is_code(value)]
        others = x[~np.isin(x, codes)]
        # A column that has grown may pass through 999, but then it has 998 too.
        lone = [code for code in codes if np.count_nonzero(abs(others - code) < code / 20) < 3]
        return np.isin(x, [code for code in lone if not 0 < code <= 9])

    def shares(self, x: Floats, widths: Floats | float) -> Floats:
        """The share of the column within each cell's width, from its nearest neighbours."""
        values, reach = self._body, int(np.sqrt(len(self._body)) / 2) + 1
        if not len(values):
            return np.zeros(len(x))
        first = np.maximum(values.searchsorted(x) - reach, 0)
        last = np.minimum(values.searchsorted(x, "right") + reach, len(values))
        spans = np.maximum(values[last - 1], x) - np.minimum(values[first], x) + widths
        return (last - first) / len(self.values) * widths / spans

    def counts(self, x: Floats) -> Integers:
        """How many of the values are each of these."""
        slack = 2e-7 * abs(x)
        return self.values.searchsorted(x + slack, "right") - self.values.searchsorted(x - slack)

    @cached_property
    def _body(self) -> Floats:
        return self.values[~np.isin(self.values, self.column.piles)]

    @cached_property
    def _uncoded(self) -> tuple[float, float]:
        """The ends of the values, but for a few and any codes."""
        values = self.values
        for _ in range(2):
            values = values[
                ~np.isin(values, [x for x in values[:: len(values) - 1 or 1] if is_code(x)])
            ]
            if not len(values):
                return -np.inf, np.inf
        return float(values[len(values) // 100]), float(values[-1])


Usual = UsualLabels | UsualNumbers


def usual_columns(columns: Sequence[ColumnType], cells: Floats) -> list[Usual]:
    """From rows in which sentinels are empty."""
    found: list[Usual] = []
    telling = [at for at, column in enumerate(columns) if not column.clock][:WIDE]
    for at, column in enumerate(columns):
        if isinstance(column, Labels):
            found.append(UsualLabels(column))
        else:
            others = [cells[:, other] for other in telling if other != at]
            found.append(UsualNumbers.of(column, cells[:, at], others))
    return found
