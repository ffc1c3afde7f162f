"""The one door through which data of every kind enters."""

import copy
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

from likely.arrays import Label
from likely.data.aligning import aligned
from likely.data.cells.columns import Array, Kind, as_numbers
from likely.data.cells.dates import DateSpelling
from likely.data.cells.labels import Vocabulary
from likely.data.cells.leniency import STRICT, Leniency
from likely.data.rows import PerRow, Rows
from likely.data.sources.opening import open_source
from likely.data.sources.parsed import Parsed
from likely.data.sources.source import Source, position_of
from likely.errors import DataError, printable


class Table:
    """Data of any kind, opened but not yet read.

    Attributes:
        names: the columns; "x0", "x1" and so on where the data has no names.
        named: whether the names are the data's own.
        in_memory: whether every row is already in memory.
    """

    __slots__ = ("_kinds", "_leniency", "_parsed", "in_memory", "named", "names", "source")

    def __init__(self, source: Source) -> None:
        self._leniency = STRICT
        self.source = source
        self.names = source.names
        self.named = source.named
        self.in_memory = source.in_memory
        self._kinds: list[Kind] | None = None
        self._parsed: Parsed | None = None

    def __repr__(self) -> str:
        return printable(f"<table with columns {', '.join(self.names)}>")

    def read_with(self, leniency: Leniency) -> "Table":
        """The table as one model reads it."""
        if leniency is self._leniency:
            return self
        table = copy.copy(self)
        table._leniency = leniency
        return table

    @property
    def censored_column(self) -> str | None:
        return None

    def with_predictors(self) -> "Table":
        """The table, with any columns that censoring hides."""
        return self

    def with_dates(self, dates: Mapping[str, DateSpelling]) -> "Table":
        """The table with these columns read as dates."""
        return self.read_with(replace(self._leniency, dates=dict(dates))) if dates else self

    def first_cells(self, names: Sequence[str], count: int) -> dict[str, Counter[Any]]:
        """The filled cells in these columns' first rows."""
        positions = [position_of(name, self.names) for name in names]
        source = self._parsed if self._parsed and self._parsed.holds(positions) else self.source
        found = source.first_cells(positions, count) if names else []
        return dict(zip(names, found, strict=True))

    def kinds(self) -> dict[str, Kind]:
        """What each column holds. Numbers with a few odd cells are still "number"."""
        if self._kinds is None and self.source.plainly_numbers:
            self._kinds = ["number"] * len(self.names)
        elif self._kinds is None:
            # Whoever asks this goes on to read the columns, often in several steps.
            if self.source.likely_labels() is not None:
                self._parsed = Parsed(self.source)
            self._kinds = (self._parsed or self.source).kinds()
        return dict(zip(self.names, self._kinds, strict=True))

    def find(self, columns: Sequence[str | int]) -> tuple[str, ...]:
        """The table's own names for names or positions, ignoring case and spaces if need be."""
        return tuple(self.names[position_of(column, self.names)] for column in columns)

    def rows(
        self,
        columns: Sequence[str],
        *,
        labels: Mapping[str, Sequence[Label]] = {},
        weights: Any = None,
        side: Mapping[str, Any] = {},
        absent: Collection[str] = (),
    ) -> Rows:
        """The chosen columns, ready to be read in blocks.

        Args:
            labels: the columns to read as label codes, each with the labels known so far.
            weights: each row's frequency, as an array or a column's name.
            side: other values for each row, each a number, an array or a column's name.
            absent: those of `columns` that the table lacks, which read as empty.
        """
        names = tuple(columns)
        positions: Sequence[int | None] = range(len(names))
        if absent or names != self.names:
            positions = [None if n in absent else position_of(n, self.names) for n in names]
        if isinstance(weights, Number):
            weights = [weights]
        source: Any = self.source
        known = {
            at: Vocabulary(labels[n], self._leniency.uncased(n))
            for at, n in enumerate(names)
            if n in labels
        }
        if self._parsed and self._parsed.holds(map(positions.__getitem__, known)):
            source = self._parsed
        reader: type[Rows] = source.reader() if source.remote else Rows
        return reader(
            source,
            names,
            positions,
            known,
            None if weights is None else self._per_row("weights", weights),
            {name: self._per_row(name, value) for name, value in side.items()},
            self._leniency,
        )

    def _per_row(self, name: str, value: Any) -> PerRow:
        if isinstance(value, str):
            return position_of(value, self.names)
        source = open_table(aligned(value, self.source.index, name)).source
        if len(source.names) != 1 or not source.in_memory:
            raise DataError(f"Give {name} as one value for each row, or as a column's name.")
        numbers = as_numbers(next(source.chunks([0])).columns[0], name, source.place)
        return float(numbers[0]) if isinstance(value, Number) else numbers

    def wrap(self, columns: dict[str, Array]) -> Any:
        """A table of answers, one for each row, in the kind of data frame that was given."""
        return self.source.wrap(columns)

    def filled(self, columns: dict[str, Array]) -> Any:
        """A copy of the data in its own kind, with empty cells taken from `columns`."""
        return self.source.filled({position_of(n, self.names): new for n, new in columns.items()})


def open_table(data: Any) -> Table:
    """Open a list, array, dict, data frame or path. A `Table` is returned as it is."""
    if isinstance(data, Table):
        return data
    if type(data).__module__.startswith("dask"):
        from likely.data.cluster import collections

        return Table(collections.Collection(data))
    return Table(open_source(data))
