"""Sources made of Python's and NumPy's own containers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from likely.data.aligning import aligned, index_of, labelled_rows
from likely.data.cells.columns import Array, Column, as_list, filled, is_numeric, objects
from likely.data.sources.source import Chunk, Source, distinct_names, positional_names
from likely.errors import DataError


class ArraySource(Source):
    """An array or a list. One dimension is a column, and a lone value is a row."""

    named = False
    in_memory = True

    def __init__(self, array: Array, listed: Any = None) -> None:
        if array.ndim > 2:
            raise DataError(
                f"The data has shape {array.shape}, but a table has at most two dimensions."
                " Reshape it to (rows, columns), or for landmarks use lk.fit(data, lk.shapes())."
            )
        if array.dtype.kind == "c":
            raise DataError("The data holds complex numbers. Give their real and imaginary parts.")
        self._shape = array.shape
        self._cells = array if array.ndim == 2 else array.reshape(-1, 1)
        self._listed = listed
        self.count, width = self._cells.shape
        self.names = positional_names(width) or distinct_names(())
        if type(array) is np.ndarray and array.dtype.kind in "biuf" and array.itemsize <= 8:
            self.matrix = self._cells

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        exact = cells = self._cells
        if verbatim and self._listed is not None and cells.dtype.kind == "f":
            exact = np.array(self._listed, object).reshape(cells.shape)  # 1 is not yet 1.0
        yield Chunk(len(cells), [(exact if at in verbatim else cells)[:, at] for at in columns])

    def takes_fills(self, answers: Mapping[str, Array]) -> bool:
        """Whether these are plain floats for plain floats, as `filled_in_turn` needs."""
        arrays = [self.matrix, *answers.values()]
        return bool(answers) and all(own is not None and own.dtype == np.float64 for own in arrays)

    def filled_in_turn(self, chunks: Iterable[Mapping[str, Array]]) -> Array:
        """As `filled`, taking each block's answers while they are in cache."""
        from likely.kernels.finishing import fill_gaps

        result, done = np.empty_like(self._cells), 0
        for chunk in chunks:
            rows = slice(done, done := done + len(next(iter(chunk.values()))))
            result[rows] = self._cells[rows]
            for name, values in chunk.items():
                fill_gaps(values, result[rows], self.names.index(name))
        return result.reshape(self._shape)

    def filled(self, answers: Mapping[int, Array]) -> Array:
        columns = [
            filled(column, answers[at]) if at in answers else column
            for at, column in enumerate(self._cells.T)
        ]
        masked = any(map(np.ma.is_masked, columns))
        result = (np.ma.stack if masked else np.stack)(columns).T.reshape(self._shape)
        if self._listed is not None and all(new.dtype.kind == "f" for new in answers.values()):
            retyped = np.array(result.tolist())  # only None had made a list of numbers objects
            return retyped if is_numeric(retyped) else result
        return result if masked else np.asarray(result)


class DictSource(Source):
    """Named columns of equal length."""

    in_memory = True

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names = distinct_names(list(columns))
        self.index = next((own for own in map(index_of, columns.values()) if own is not None), None)
        self._columns = [_column(name, values) for name, values in columns.items()]
        lengths = [len(column) for column in self._columns]
        self.count = lengths[0]
        for name, length in zip(self.names, lengths, strict=True):
            if length != self.count:
                raise DataError(
                    f"Column {name!r} has {length:,} rows, but {self.names[0]!r} has"
                    f" {self.count:,}. Give columns of one length, with None for empty cells."
                )
        for at, (name, values) in enumerate(columns.items()) if self.index is not None else ():
            if (ordered := aligned(values, self.index, f"column {name!r}")) is not values:
                self._columns[at] = _column(name, ordered)

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        yield Chunk(len(self._columns[0]), [self._columns[at] for at in columns])

    def filled(self, answers: Mapping[int, Array]) -> dict[str, Array]:
        result = {}
        for at, (name, column) in enumerate(zip(self.names, self._columns, strict=True)):
            result[name] = filled(column, answers[at]) if at in answers else column.copy()
            if at in answers and answers[at].dtype.kind == "f" and column.dtype == object:
                result[name] = _column(name, result[name].tolist())
        return result


def open_array(array: Array) -> Source:
    if array.dtype.names:
        return DictSource({name: array[name] for name in array.dtype.names})
    return ArraySource(array if isinstance(array, np.ma.MaskedArray) else np.asarray(array))


def open_sequence(items: Sequence[Any]) -> Source:
    """A list of values, of rows or of dicts."""
    if len(items) and isinstance(items[0], dict | Mapping):
        return DictSource(gathered(items))
    if len(items) and index_of(items[0]) is not None and (rows := labelled_rows(items)):
        return DictSource(gathered(rows))
    if len(items) and isinstance(items[0], tuple) and hasattr(items[0], "_asdict"):
        return DictSource(gathered([getattr(item, "_asdict", lambda: None)() for item in items]))
    array = _typed(items)
    if array.ndim == 1 and array.dtype == object:
        _refuse_ragged(items)
    return ArraySource(array, items)


def gathered(records: Sequence[Any]) -> dict[Any, list[Any]]:
    """The columns of a list of dicts. A key that a row lacks is an empty cell."""
    names: dict[Any, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict | Mapping):
            raise DataError(f"Row 0 has named cells, but row {row} does not. Make them alike.")
        names.update(record)
    return {name: [record.get(name) for record in records] for name in names}


def _typed(items: Any) -> Array:
    """An array of numbers if possible, and otherwise of the items as they are."""
    try:
        if not (len(items) and isinstance(items[0], str)):
            array = np.array(items)
            if array.dtype.kind in "biufcmM":
                return array
        return np.array(items, object)
    except ValueError:  # uneven lengths
        return objects(items)


def _refuse_ragged(items: Sequence[Any]) -> None:
    nested = {kind for kind in set(map(type, items)) if issubclass(kind, list | tuple | np.ndarray)}
    if not nested:
        return
    lengths = [len(item) if type(item) in nested else None for item in items]
    row = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
    if row is None:
        raise DataError("The rows hold nested lists. Give one number or label in each cell.")
    has = ["is a lone value" if n is None else f"has {n} cells" for n in (lengths[0], lengths[row])]
    raise DataError(
        f"The rows differ in length: row 0 {has[0]}, but row {row} {has[1]}."
        " Give every row the same length, with None for empty cells."
    )


def _column(name: Any, values: Any) -> Array:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    if isinstance(values, Mapping | set | frozenset):
        raise DataError(f"Column {name!r} is a {type(values).__name__}. Give a list or an array.")
    if isinstance(values, np.ndarray):
        if values.ndim > 1:
            raise DataError(f"Column {name!r} has shape {values.shape}. Give one dimension.")
        return np.atleast_1d(values)
    if isinstance(values, Sized) and not isinstance(values, Sequence):
        from likely.data.sources.frames import open_frame

        if frame := open_frame(values):
            column: Column = next(frame.chunks([0], [0])).columns[0]
            return column if isinstance(column, np.ndarray) else objects(as_list(column))
    items = values if isinstance(values, list) else list(values)
    array = _typed(items)
    return array if array.ndim == 1 else objects(items)
