"""Reading a column as dates, and writing dates among its cells."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.cells.columns import Array, Cells, Column, Place, as_cells, as_numbers, is_numeric
from likely.data.cells.dates import DateSpelling, seconds_of
from likely.data.cells.leniency import Leniency
from likely.errors import DataError, listed

# The marks of a day, a minute and a second in ISO 8601, which come at every third place.
_ISO_MARKS = {(10, "--"), (16, "-- :"), (16, "--T:"), (19, "-- ::"), (19, "--T::")}


@dataclass
class Dates:
    """One pass over a column of dates. A stray is a cell that is neither empty nor a date."""

    spelling: DateSpelling
    leniency: Leniency
    _strays: Counter[str] = field(default_factory=Counter)
    _first: tuple[str, Place, int] | None = None  # the first stray's column and place
    _shown: bool = False  # whether any cell could only have the spelling's order of day and month

    def read(self, column: Column, name: str, place: Place) -> Floats:
        """The seconds since 1970, with NaN for empty cells and strays."""
        if isinstance(column, np.ndarray) and column.dtype.kind == "M":
            return seconds_of(column)
        if is_numeric(column):
            numbers = as_numbers(column, name, place).astype(float)
            column = Cells([None] * np.count_nonzero(np.isnan(numbers)), parsed=numbers)
        cells = as_cells(column)
        values, codes = cells.distinct()
        seconds, stray = (array[codes] for array in self._of_distinct(values, cells))
        if cells.parsed is not None:
            rest, texts, unread = np.isnan(cells.parsed), seconds, stray
            seconds = self.spelling.of_numbers(cells.parsed)
            stray = np.isnan(seconds)
            seconds[rest], stray[rest] = texts, unread
        self._shown = self._shown or self.spelling.is_shown_by(values)
        if len(rows := np.flatnonzero(stray)):
            if not self._shown:
                self._refuse_swapped(cells, rows, name, place)
            self._strays.update(f"{cell!s:.60}" for cell in cells.at(rows))
            self._first = self._first or (name, place, int(rows[0]))
        return seconds

    def warn(self) -> None:
        """Name the strays that the pass read as unknown, if there were any."""
        if self._first:
            (name, place, row), count = self._first, self._strays.total()
            self.leniency.warn(
                name,
                f"Column {name!r} holds dates, but for {count:,} cell{'s' * (count > 1)} read as"
                f" unknown: {listed(self._strays, 5)}, first in {place(row)}.",
            )

    def _refuse_swapped(self, cells: Cells, rows: Integers, name: str, place: Place) -> None:
        """Such cells are no mere strays: they show that the others would be misread."""
        other = self.spelling.swapped or self.spelling
        for row, cell in zip(rows.tolist(), cells.at(rows), strict=True):
            if other.read(cell) is not None:
                raise DataError(
                    f"Column {name!r} is read as {self.spelling.pattern}, but {cell!r} in"
                    f" {place(row)} has day and month the other way round. Write the dates as"
                    f" 2024-01-31, or fit with types={{{name!r}: {other.pattern!r}}}."
                )

    def _of_distinct(self, values: Any, cells: Cells) -> tuple[Floats, Array]:
        filled = np.array([not cells.spelling.is_empty(value) for value in values], bool)
        seconds, values = np.full(len(values), np.nan), np.fromiter(values, object)[filled].tolist()
        seconds[filled] = self._seconds(values)
        return seconds, filled & np.isnan(seconds)

    def _seconds(self, values: list[Any]) -> Floats:
        if set(map(type, values)) == {str} and not self.spelling.pattern.startswith("%Y-%d"):
            with suppress(ValueError):
                if all((len(text), text[4::3]) in _ISO_MARKS for text in values):
                    return seconds_of(np.array(values, "M8[s]"))
        return np.array(list(map(self.spelling.read, values)), float)
