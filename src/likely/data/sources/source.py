"""What every source of rows offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from likely.data.cells.columns import Array, Column, Kind, as_cells, empties, filled, objects
from likely.data.cells.evidence import KindEvidence
from likely.data.cells.numerals import unit_of
from likely.data.cells.spelling import folded, is_padded
from likely.errors import DataError, listed, unknown

CHUNK_ROWS = 65_536


class Chunk(NamedTuple):
    """Consecutive rows of some columns, as many as suit the source."""

    rows: int
    columns: Sequence[Column]


class Stored(ABC):
    """A run of cells in a file format's own type, which output keeps."""

    @abstractmethod
    def cells(self) -> Column:
        """The cells, in forms that print exactly."""

    @abstractmethod
    def filled(self, answers: Array) -> "Stored | None":
        """With its empty cells taken from `answers`, if its type can hold them."""


StoredChunk: TypeAlias = tuple[int, Sequence[Column | Stored]]


class Source(ABC):
    """Rows in their own form. A source in memory gives them all in one chunk."""

    names: tuple[str, ...]
    name = "a file"  # what messages call it, if it is one
    named = True
    count: int | None = None
    in_memory = False
    # Whether reading is costly enough that later passes should replay the first.
    replayed = False
    remote = False  # whether the rows are on Dask workers
    lone = False  # whether it is one column, such as a series, and not a table
    index: Any = None  # the rows' labels, if they come from pandas
    # All the cells, where they are one plain (rows, columns) array of numbers.
    matrix: Array | None = None

    @abstractmethod
    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        """Every row of `columns`. Those in `verbatim` keep each cell's own type and spelling."""

    def stored(self) -> Iterator[StoredChunk]:
        """Every cell, with all that is needed to write it out as it was."""
        every = range(len(self.names))
        return self.chunks(every, every)

    @property
    def headings(self) -> Sequence[str]:
        """The columns' names as the source spells them."""
        return self.names

    def first_cells(self, columns: Sequence[int], count: int) -> list[Counter[Any]]:
        """Each column's filled cells in the first `count` rows. Nested ones count as their text."""
        tallies: list[Counter[Any]] = [Counter() for _ in columns]
        for rows, chunk in self.chunks(columns, columns):
            for tally, column in zip(tallies, chunk, strict=True):
                cells = as_cells(column[:count] if isinstance(column, np.ndarray) else column)
                values, codes = cells.distinct()
                for code, times in enumerate(np.bincount(codes[:count]).tolist()):
                    cell = values[code]
                    tally[cell if isinstance(cell, Hashable) else str(cell)] += times
                tally += Counter()  # without those that only later rows have
                for empty in list(filter(cells.spelling.is_empty, tally)):
                    del tally[empty]
            if (count := count - rows) <= 0:
                break
        return tallies

    def place(self, row: int) -> str:
        return f"row {row}"

    @property
    def plainly_numbers(self) -> bool:
        """Whether the first row alone shows every column to be of numbers."""
        if self.matrix is None or self.matrix.dtype == bool or not len(self.matrix):
            return False
        return not np.count_nonzero(np.isnan(self.matrix[0]))

    def kinds(self) -> list[Kind]:
        evidence = [KindEvidence() for _ in self.names]
        for chunk in self.chunks(range(len(evidence))):
            for own, column in zip(evidence, chunk.columns, strict=True):
                own.add(column)
            if all(own.settled for own in evidence):
                break
        return self.declared([own.kind for own in evidence])

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        """The kinds that the cells suggest, corrected by what the format itself says."""
        return kinds

    def likely_labels(self) -> set[int] | None:
        """For text that is costly to parse, the columns that may be wanted as they are spelled."""
        return None

    def wrap(self, columns: dict[str, Array]) -> Any:
        return columns

    def wrap_summary(self, columns: dict[str, Array]) -> Any:
        """As `wrap`, for a table whose rows are not the source's."""
        return columns

    def filled(self, answers: Mapping[int, Array]) -> Any:
        every = range(len(self.names))
        pieces: list[list[Array]] = [[] for _ in every]
        start = 0
        for chunk in self.chunks(every, every):
            for position, column in enumerate(chunk.columns):
                new = answers[position][start : start + chunk.rows] if position in answers else None
                pieces[position].append(_as_array(column, new))
            start += chunk.rows
        return {name: np.concatenate(runs) for name, runs in zip(self.names, pieces, strict=True)}


def _as_array(column: Column, answers: Array | None) -> Array:
    """A column for a dict of arrays: a file's numbers become floats, unless they are codes."""
    if isinstance(column, np.ndarray):
        return column if answers is None else filled(column, answers)
    values, codes = column.distinct()
    numbers = list(map(column.spelling.number, values))
    if answers is None:
        sorts = set(map(column.spelling.sort, values))
        numeric = sorts <= {"number", "empty"} and all(map(_is_measurement, values, numbers))
        answers = np.full(len(codes), np.nan if numeric else None)
    if answers.dtype.kind != "f":
        return filled(column, answers)
    # Strays stay as they are, and make it an array of objects.
    units = Counter(unit_of(number) for number in numbers if abs(number or 0) > 0)
    usual = max(units, key=units.__getitem__, default="")
    read = [
        cell if number is None or (abs(number) > 0 and unit_of(number) != usual) else float(number)
        for cell, number in zip(values, numbers, strict=True)
    ]
    kept = objects(read)
    if set(map(type, read)) <= {float}:
        kept = kept.astype(np.float64)
    return np.where(empties(column, answers), answers, kept[codes])


def _is_measurement(cell: Any, number: float | None) -> bool:
    """Whether a float can stand for the cell: not so for "007", "$5" or an identifier's digits."""
    is_code = is_padded(cell) or (len(digits := str(cell).strip()) > 15 and digits.isdecimal())
    return type(number) is float and not np.isinf(number) and not is_code


@cache
def positional_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def distinct_names(names: Sequence[Any], where: str = "The data") -> tuple[str, ...]:
    """The names as text, if there are some and none is repeated."""
    spelled = tuple(map(str, names))
    if not spelled:
        raise DataError(f"{where} has no columns. Give at least one.")
    if len(set(spelled)) < len(spelled):
        repeated = [name for name, count in Counter(spelled).items() if count > 1]
        raise DataError(
            f"{where} has duplicate column names: {listed(repeated)}. Give each its own name."
        )
    return spelled


def position_of(column: str | int, names: Sequence[str]) -> int:
    """Where a column is: by exact name, by position, or by name ignoring case and outer spaces."""
    if isinstance(column, int | np.integer):
        if -len(names) <= column < len(names):
            if str(column) in names and names[column] != str(column):
                raise DataError(
                    f"Column {column} could be a name or a position. Give the name as text:"
                    f" '{column}', or {names[column]!r} for the column at that position."
                )
            return int(column) % len(names)
        if str(column) not in names:
            raise DataError(
                f"There is no column at position {column}: the data has {len(names)} columns,"
                " counted from 0."
            )
    if str(column) in names:
        return names.index(str(column))
    if not isinstance(column, Hashable):
        raise DataError(
            f"Expected a column's name or position, not a {type(column).__name__}. Put those"
            " values in a column of the data, and give its name."
        )
    matches = [name for name in names if folded(name) == folded(column)]
    if len(matches) > 1:
        raise DataError(f"Column {column!r} could be {listed(matches)}. Spell it exactly.")
    if not matches:
        raise unknown("column", column, names)
    return names.index(matches[0])
