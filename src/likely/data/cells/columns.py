"""A run of one column's cells, as sources hand it over, and its reading as numbers."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from likely.arrays import Flags, Floats, Integers, or_else
from likely.data.cells.dates import among_dates, as_moments, spelled_like
from likely.data.cells.leniency import STRICT, Leniency
from likely.data.cells.numerals import Amount, unit_of, written_like
from likely.data.cells.spelling import PYTHON, Spelling, folded, is_null, is_padded, trimmed
from likely.data.cells.units import Unit
from likely.errors import DataError, listed

Kind = Literal["number", "label", "other", "empty"]
Array: TypeAlias = NDArray[Any]
Place: TypeAlias = Callable[[int], str]

_NAMED_STRAYS = 5


@dataclass(frozen=True, slots=True)
class Cells:
    """Cells of any type.

    Attributes:
        codes: if given, `values` are distinct, and these are each row's position among them.
        parsed: if given, the plain numbers. `values` then has a cell for each NaN here.
    """

    values: Sequence[Any]
    spelling: Spelling = PYTHON
    codes: Integers | None = None
    parsed: Floats | None = None

    def distinct(self) -> tuple[Sequence[Any], Integers]:
        """The distinct values in order of first appearance, and each cell's place among them."""
        if self.codes is not None:
            return self.values, self.codes
        places = defaultdict[Any, int](itertools.count().__next__)
        try:
            codes = np.fromiter(map(places.__getitem__, self.values), np.int64, len(self.values))
        except TypeError:  # nested values have no hash
            return self.values, np.arange(len(self.values))
        return list(places), codes

    def at(self, rows: Integers) -> list[Any]:
        """The cells of these rows."""
        values, codes = self.distinct()
        if self.parsed is None:
            return [values[code] for code in codes[rows].tolist()]
        cells = self.parsed.astype(object)
        cells[np.isnan(self.parsed)] = objects(values)[codes]
        return cells[rows].tolist()


# An array may be masked, and of any dtype.
Column: TypeAlias = Array | Cells


def shifted(place: Place, offset: int) -> Place:
    """How to name the rows of a run that starts at `offset`."""
    return lambda row: place(offset + row)


def as_cells(column: Column) -> Cells:
    if isinstance(column, Cells):
        return column
    if column.dtype.kind in "mM":  # tolist() would turn nanoseconds into plain integers
        return Cells(list(column))
    if column.dtype.kind == "S":
        return Cells(np.strings.decode(column, errors="replace").tolist())
    return Cells(column.tolist())


def as_list(column: Column) -> Sequence[Any]:
    """Each cell of a column that was read verbatim."""
    cells = as_cells(column)
    return cells.values if cells.codes is None else objects(cells.values)[cells.codes].tolist()


def objects(values: Sequence[Any]) -> Array:
    """A flat array of the values, even where they are sequences themselves."""
    return np.fromiter(values, object, len(values))


def is_numeric(column: Column) -> TypeGuard[Array]:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def as_numbers(column: Column, name: str, place: Place) -> Array:
    """The column in a numeric dtype with NaN for empty cells; without a copy where possible."""
    return Numbers().read(column, name, place)


@dataclass
class Numbers:
    """One pass over a column of numbers, which must all have one currency or other unit, or none.

    A stray is a cell that is neither empty nor such a number.

    Attributes:
        unit: that of the first cells, if they have one or the fitted ones had.
    """

    leniency: Leniency = STRICT
    unit: Unit | None = None
    _unit: str | None = None
    _rows: int = 0
    _strays: Counter[str] = field(default_factory=Counter)
    _numerals: int = 0  # among the strays
    _first: tuple[str, Place, int] | None = None  # the first stray's column and place

    def read(self, column: Column, name: str, place: Place) -> Array:
        """As `as_numbers`, for the next run of cells."""
        if not is_numeric(column):
            numbers = self._checked(as_cells(column), name, place)
        elif type(column) is np.ndarray:
            numbers = column.astype(np.float64) if column.dtype.char == "g" else column
        else:
            numbers = np.where(np.ma.getmaskarray(column), np.nan, np.ma.getdata(column))
        if self.unit is None and (self._unit or self.leniency.units):
            self._note_unit(numbers, name)
        if numbers.dtype.kind != "f" or not len(rows := np.flatnonzero(np.isinf(numbers))):
            return numbers
        if not self.leniency.strays:
            refuse_infinity(numbers[:, None], (name,), place)
        self._strays.update(map(str, numbers[rows].tolist()))
        self._first = self._first or (name, place, int(rows[0]))
        return np.where(np.isinf(numbers), np.nan, numbers)

    def warn(self) -> None:
        """Name the strays that the pass read as unknown, if there were any."""
        if self._first:
            (name, place, row), count = self._first, self._strays.total()
            self.leniency.warn(
                name,
                f"Column {name!r} holds numbers, and {count:,} other cell{'s' * (count > 1)}, read"
                f" as unknown: {listed(self._strays, _NAMED_STRAYS)}, first in {place(row)}.",
            )

    def _note_unit(self, numbers: Array, name: str) -> None:
        fitted = self.leniency.units
        if (self._unit or name in (fitted or ())) and (abs(numbers) > 0).any():
            self.unit = Unit.of(self._unit or "", numbers.astype(float))
            if fitted is not None and (conflict := fitted.get(name, Unit()).conflict(self.unit)):
                self.leniency.warn(f"{name} unit", f"Column {name!r} {conflict}.")

    def _checked(self, cells: Cells, name: str, place: Place) -> Floats:
        numbers, units, strays = _cast(cells)
        self._rows += len(numbers)
        if units is None and self._unit:
            units = np.full(len(numbers), "")
        if units is not None:
            sized = abs(numbers) > 0  # 0 is 0 in any unit
            if self._unit is None and sized.any():
                self._unit = Counter(units[sized].tolist()).most_common(1)[0][0]
            strays = np.union1d(strays, np.flatnonzero(sized & (units != (self._unit or ""))))
        elif self._unit is None and (abs(numbers) > 0).any():
            self._unit = ""
        if len(strays):
            self._set_aside(cells, strays, name, place)
            numbers = numbers.copy()
            numbers[strays] = np.nan
        return numbers

    def _set_aside(self, cells: Cells, rows: Integers, name: str, place: Place) -> None:
        spelling, strays = cells.spelling, cells.at(rows[: None if self.leniency.strays else 1])
        for row, cell in zip(rows.tolist(), strays, strict=False):
            self._numerals += spelling.sort(cell) == "number"
            # Leaving out many cells such as <0.5, or any such as 1,250, would bias the rest.
            biasing = self._numerals > 2 + self._rows / 10 or spelling.needs_marks(cell)
            if biasing or not self.leniency.strays or folded(cell) == folded(name):
                raise DataError(
                    f"Column {name!r} has {cell!r:.60} in {place(row)},"
                    f" {self._fault(cell, spelling, name)}"
                )
            self._strays[f"{cell!s:.60}"] += 1
        self._first = self._first or (name, place, int(rows[0]))

    def _fault(self, cell: Any, spelling: Spelling, name: str) -> str:
        if (number := spelling.number(cell)) is None:
            return f"which is not a number. {spelling.remedy(cell, name)}"
        units = [own for own in (self._unit, unit_of(number)) if own]
        option = f", or give the option units={units!r} to read the numbers alone" * spelling.file
        others = f"are in {self._unit!r}" if self._unit else "have no unit"
        return f"but its other numbers {others}. Write them all one way{option}."


def _cast(cells: Cells) -> tuple[Floats, Array | None, Integers]:
    """The numbers; each one's unit, if any has one; and the rows of cells that are no numbers."""
    spelling, units, strays = cells.spelling, None, np.zeros(0, np.int64)
    if cells.parsed is not None and not cells.values and not spelling.sentinels:
        return cells.parsed, units, strays
    if cells.codes is None and set(map(type, cells.values)) <= {float, type(None)}:
        numbers = np.array(cells.values, np.float64)
    else:
        values, codes = cells.distinct()
        read = [spelling.number(value) for value in values]
        numbers, types = np.array(read, np.float64)[codes], set(map(type, read))
        if type(None) in types:
            strays = np.flatnonzero(np.array([number is None for number in read])[codes])
        if Amount in types:
            units = np.array(list(map(unit_of, read)))[codes]
    if cells.parsed is not None:
        rest = np.flatnonzero(np.isnan(cells.parsed))
        others, numbers, strays = numbers, cells.parsed.copy(), rest[strays]
        numbers[rest] = others
        if units is not None:
            others, units = units, np.zeros(len(numbers), units.dtype)
            units[rest] = others
    if spelling.sentinels:
        numbers[np.isin(numbers, spelling.sentinels)] = np.nan
    return numbers, units, strays


def plain_numbers(cells: Cells) -> Floats:
    """The cells that a bare float can stand for, and NaN for the others."""
    numbers, units, _ = _cast(cells)
    if units is not None:
        numbers[units != ""] = np.nan
    # The digits of a code such as 007 are evidence of the column's kind.
    whole = np.flatnonzero(np.floor(numbers) == numbers).tolist()
    numbers[[row for row in whole if is_padded(cells.values[row])]] = np.nan
    return numbers


def written_among(cells: Cells, numbers: list[float]) -> list[Any]:
    """New numbers for a column of text, with its decimal mark and its unit if it has either."""
    spelling = cells.spelling
    sized = (cell for cell in cells.values if abs(spelling.number(cell) or 0) > 0)
    some = {cell: unit_of(spelling.number(cell)) for cell in itertools.islice(sized, 25)}
    usual = Counter(some.values()).most_common(1)[0][0] if some else ""
    if not usual and spelling.decimal == ".":
        whole = bool(some) and all(isinstance(cell, str) and "." not in cell for cell in some)
        return [int(x) if whole and x.is_integer() and abs(x) < 1e15 else x for x in numbers]
    example = next(cell for cell, unit in some.items() if unit == usual) if usual else "0"
    return [
        written_like(repr(number).replace(".", spelling.decimal), example)
        if number == number
        else number
        for number in numbers
    ]


def refuse_infinity(cells: Array, names: Sequence[str], place: Place) -> None:
    """Raise at the first infinite cell of a (rows, columns) array."""
    infinite = np.isinf(cells)
    if np.count_nonzero(infinite):
        row, column = np.argwhere(infinite)[0].tolist()
        raise DataError(
            f"Column {names[column]!r} is infinite in {place(row)}."
            " Correct the cell, or make it empty (NaN) if its value is unknown."
        )


def empties(column: Column, answers: Array) -> Flags:
    """Which cells `answers` should fill: numbers if those are floats, and otherwise labels."""
    if is_numeric(column):
        return np.ma.getmaskarray(column) | np.isnan(np.ma.getdata(column))
    cells = as_cells(column)
    if answers.dtype.kind == "f":
        numbers, _, strays = _cast(cells)
        empty = np.isnan(numbers)
        empty[strays] = False
        return empty
    values, codes = cells.distinct()
    return np.array([cells.spelling.is_empty(value) for value in values], bool)[codes]


def fills(column: Column, answers: Array) -> tuple[Flags, Array]:
    """The `empties`, and their answers. A label that the column always pads is padded likewise."""
    if answers.dtype.kind not in "OU" or is_numeric(column):
        empty = empties(column, answers)
        return empty, answers[empty]
    cells = as_cells(column)
    values, codes = cells.distinct()
    empty = empties(Cells(values, cells.spelling, codes), answers)
    new = answers[empty]
    texts = [value for value in values if isinstance(value, str)] if len(new) else []
    own = {trimmed(text): text for text in reversed(texts)}
    if absent := own.keys() - texts:
        new = objects([own[x] if isinstance(x, str) and x in absent else x for x in new.tolist()])
    return empty, new


def filled(column: Column, answers: Array) -> Array:
    """A copy of the column with its empty cells taken from `answers`, in its dtype if they fit."""
    if type(column) is np.ndarray and column.dtype.kind == answers.dtype.kind == "f":
        return or_else(column, answers.astype(column.dtype, copy=False))
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return np.where(np.isnat(column), as_moments(answers).astype(column.dtype), column)
    empty, new = fills(column, answers)
    first = [] if is_numeric(column) else as_cells(column).values[:500]
    if {isinstance(cell, date) for cell in first if not is_null(cell)} == {True}:
        new = among_dates(new)
    if new.dtype.kind == "M":
        new = spelled_like(new, as_cells(column).at(np.flatnonzero(~empty)[:500]))
    if is_numeric(column):
        typed = np.array(new.tolist())
        if is_numeric(typed):
            with np.errstate(invalid="ignore"):
                fits = column.dtype.kind == "f" or (typed.astype(column.dtype) == typed).all()
            result = np.ma.getdata(column).astype(column.dtype if fits else np.float64)
            result[empty] = typed
            return result
    result = objects(as_list(column))
    if new.dtype.kind == "f" and not is_numeric(column):
        new = objects(written_among(as_cells(column), new.tolist()))
    result[empty] = new
    return result
