"""A run of one column's cells, as sources hand it over, and its reading as numbers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from likely.arrays import Flags, Floats, Integers, or_else
from likely.data.spelling import PYTHON, Spelling
from likely.errors import DataError

Kind = Literal["number", "label", "other", "empty"]
Array: TypeAlias = NDArray[Any]
Place: TypeAlias = Callable[[int], str]

# A column's kind follows from this many filled cells. Any later cell is checked as it is read.
EVIDENCE = 200_000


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
        try:
            places = {value: place for place, value in enumerate(dict.fromkeys(self.values))}
        except TypeError:  # nested values have no hash
            return self.values, np.arange(len(self.values))
        codes = np.fromiter(map(places.__getitem__, self.values), np.int64, len(self.values))
        return list(places), codes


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
    if not is_numeric(column):
        numbers = _cast(as_cells(column), name, place)
    elif type(column) is np.ndarray:
        numbers = column.astype(np.float64) if column.dtype.char == "g" else column
    else:
        numbers = np.where(np.ma.getmaskarray(column), np.nan, np.ma.getdata(column))
    if numbers.dtype.kind == "f":
        refuse_infinity(numbers[:, None], (name,), place)
    return numbers


def _cast(cells: Cells, name: str, place: Place) -> Floats:
    spelling = cells.spelling
    if cells.parsed is not None and not cells.values and not spelling.sentinels:
        return cells.parsed
    rest = None if cells.parsed is None else np.flatnonzero(np.isnan(cells.parsed))
    if cells.codes is None and set(map(type, cells.values)) <= {float, type(None)}:
        numbers = np.array(cells.values, np.float64)
    else:
        values, codes = cells.distinct()
        read = [spelling.number(value) for value in values]
        if None in read:
            odd = read.index(None)
            row = int(np.argmax(codes == odd))
            raise DataError(
                f"Column {name!r} has {values[odd]!r:.60} in"
                f" {place(row if rest is None else int(rest[row]))}, which is not a number."
                f" {spelling.remedy(values[odd], name)}"
            )
        numbers = np.array(read, np.float64)[codes]
    if cells.parsed is not None:
        others, numbers = numbers, cells.parsed.copy()
        numbers[rest] = others
    if spelling.sentinels:
        numbers[np.isin(numbers, spelling.sentinels)] = np.nan
    return numbers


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
        return np.isnan(_cast(cells, "", "row {}".format))
    values, codes = cells.distinct()
    return np.array([cells.spelling.is_empty(value) for value in values], bool)[codes]


def filled(column: Column, answers: Array) -> Array:
    """A copy of the column with its empty cells taken from `answers`, in its dtype if they fit."""
    if type(column) is np.ndarray and column.dtype.kind == answers.dtype.kind == "f":
        return or_else(column, answers.astype(column.dtype, copy=False))
    empty = empties(column, answers)
    new = answers[empty]
    if is_numeric(column):
        typed = np.array(new.tolist())
        if is_numeric(typed):
            with np.errstate(invalid="ignore"):
                fits = column.dtype.kind == "f" or (typed.astype(column.dtype) == typed).all()
            result = np.ma.getdata(column).astype(column.dtype if fits else np.float64)
            result[empty] = typed
            return result
    result = objects(as_list(column))
    result[empty] = new
    return result


@dataclass
class Tally:
    """The evidence for a column's kind, gathered a run of cells at a time."""

    cells: Counter[str] = field(default_factory=Counter)
    distinct: Counter[str] = field(default_factory=Counter)

    def add(self, column: Column) -> None:
        for start in range(0, len(column) if isinstance(column, np.ndarray) else 1, EVIDENCE):
            if not self.settled:
                self._add(column if isinstance(column, Cells) else column[start : start + EVIDENCE])

    def _add(self, column: Column) -> None:
        if is_numeric(column):
            # One filled cell is enough, and is nearly always near the top.
            if any(not empties(part, part).all() for part in (column[:8], column)):
                self.cells["label" if column.dtype.kind == "b" else "number"] += EVIDENCE
            return
        cells = as_cells(column)
        if cells.parsed is not None:
            plain = cells.parsed[~np.isnan(cells.parsed)]
            self.cells["number"] += len(plain)
            self.distinct["number"] += len(np.unique(plain[:1000]))
        values, codes = cells.distinct()
        counts = np.bincount(codes, minlength=len(values)).tolist()
        for value, count in zip(values[:EVIDENCE], counts, strict=False):
            sort = cells.spelling.sort(value)
            self.cells[sort] += count
            self.distinct[sort] += 1

    @property
    def settled(self) -> bool:
        return self.cells["number"] + self.cells["label"] + self.cells["other"] >= EVIDENCE

    @property
    def kind(self) -> Kind:
        numbers, labels, others = (self.cells[sort] for sort in ("number", "label", "other"))
        # One word, such as "ND", may outnumber the measurements that it stands among.
        varied = self.distinct["number"] > 5 * (self.distinct["label"] + self.distinct["other"])
        if numbers and (numbers >= labels + others or varied):
            return "number"
        if others > labels:
            return "other"
        return "label" if labels or self.cells["mark"] else "empty"
