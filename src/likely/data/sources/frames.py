"""pandas, Polars and Arrow tables and columns, through Narwhals."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies

from likely.data.aligning import index_of
from likely.data.cells.columns import Array, Cells, Column, Kind, empties, filled
from likely.data.cells.dates import as_moments
from likely.data.cells.evidence import EVIDENCE, KindEvidence
from likely.data.cells.spelling import DECLARED, is_null
from likely.data.sources.source import Chunk, Source, distinct_names, positional_names
from likely.errors import DataError

_MANY_CELLS = 4000


class FrameSource(Source):
    """A data frame, or a series as a frame of one column."""

    in_memory = True

    def __init__(self, data: nw.DataFrame[Any] | nw.Series[Any]) -> None:
        self._data = data
        self.lone = isinstance(data, nw.Series)
        own: list[Any] = [data.name] if isinstance(data, nw.Series) else list(data.columns)
        # pandas numbers the columns of a frame made from an array.
        self.named = own not in ([None], [""], list(range(len(own)))) or not own
        self.names = distinct_names(own) if self.named else positional_names(len(own))
        self._labels = own
        self.count, self.index = len(data), index_of(data.to_native())
        self.matrix = _held_matrix(data.to_native())

    @property
    def headings(self) -> Sequence[str]:
        return self.names if self.lone else list(map(str, self._labels))

    @cached_property
    def _series(self) -> list[nw.Series[Any]]:
        data = self._data
        return [data] if isinstance(data, nw.Series) else list(data.iter_columns())

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        read = [(_column if at in verbatim else _values)(self._series[at]) for at in columns]
        yield Chunk(len(self._data), read)

    def first_cells(self, columns: Sequence[int], count: int) -> list[Counter[Any]]:
        head = self if len(self._data) <= count else FrameSource(self._data.head(count))
        return Source.first_cells(head, columns, count)

    def place(self, row: int) -> str:
        label = row if self.index is None else self.index[row]
        return f"row {row}" if str(label) == str(row) else f"row {row} (index {label})"

    def kinds(self) -> list[Kind]:
        return [_kind(series) for series in self._series]

    def wrap(self, columns: dict[str, Array]) -> Any:
        if self._data.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self._data)
            typed = {
                name: pandas.Series(few[0]).array.take(few[1]) if (few := _repeats(own)) else own
                for name, own in columns.items()
            }
            return pandas.DataFrame(typed, index=self.index, copy=False)
        series = {name: self._new(name, values) for name, values in columns.items()}
        if self._data.implementation.is_polars():  # from a dict, it takes four times as long
            return nw.get_native_namespace(self._data).DataFrame(
                [s.to_native() for s in series.values()]
            )
        return nw.from_dict(series, backend=self._data.implementation).to_native()

    def wrap_summary(self, columns: dict[str, Array]) -> Any:
        if self._data.implementation.is_pandas_like():
            return nw.get_native_namespace(self._data).DataFrame(dict(columns))
        return self.wrap(columns)

    def filled(self, answers: Mapping[int, Array]) -> Any:
        new = {at: self._filled(self._series[at], values) for at, values in answers.items()}
        if isinstance(self._data, nw.Series):
            return new.get(0, self._data).to_native()
        if not self._data.implementation.is_pandas_like():
            return self._data.with_columns(*new.values()).to_native()
        frame = self._data.to_native().copy()
        for at, series in new.items():  # by position, since names need not be text
            frame.isetitem(at, series.to_native().array)
        return frame

    def _filled(self, series: nw.Series[Any], answers: Array) -> nw.Series[Any]:
        if series.dtype in (nw.Datetime, nw.Date):
            return _with_dates(series, answers)
        column = _column(series)
        if not (empty := empties(column, answers)).any():
            return series
        values = filled(column, answers)
        # A column with no cell is often typed as text for want of anything better.
        kinds = "biuf" if series.dtype == nw.String else "f"
        numbers_alone = answers.dtype.kind in kinds and series.null_count() == len(series)
        if (
            series.dtype in (nw.String, nw.Categorical, nw.Enum)
            and not numbers_alone
            and _holds_text(column)
        ):
            values[empty] = [None if is_null(cell) else str(cell) for cell in values[empty]]
        elif values.dtype == object and answers.dtype.kind == "f" and series.dtype != nw.Object:
            values = values.astype(np.float64)
        if self._data.implementation.is_pandas_like():
            return nw.from_native(_like_pandas(series.to_native(), values), series_only=True)
        new = self._new(series.name, values)
        if isinstance(series.dtype, nw.Enum) and set(values) <= {None, *series.dtype.categories}:
            return new.cast(series.dtype)
        return new.cast(series.dtype) if series.dtype == nw.Categorical else new

    def _new(self, name: str, values: Array) -> nw.Series[Any]:
        """A Polars or Arrow column, in which an empty cell is null."""
        backend = self._data.implementation
        if values.dtype.kind == "f" and backend.is_polars():
            native = backend.to_native_namespace().Series(name, values, nan_to_null=True)
            return nw.from_native(native, series_only=True)
        if values.dtype != object:
            series = nw.new_series(name, values, backend=backend)
            return series.fill_nan(None) if values.dtype.kind == "f" else series
        if few := _repeats(values):
            return self._new(name, few[0])[few[1]]
        cells = [None if cell != cell else cell for cell in values.tolist()]
        types = set(map(type, cells)) - {type(None)}
        if types == {int, float}:
            cells = [None if cell is None else float(cell) for cell in cells]
        elif len(types) > 1:  # a column has one type
            cells = [None if cell is None else str(cell) for cell in cells]
        return nw.new_series(name, cells, None if types else nw.String, backend=backend)


def open_frame(data: Any) -> FrameSource | None:
    """The source for a data frame or series, or None if `data` is neither."""
    arrow, pandas = dependencies.get_pyarrow(), dependencies.get_pandas()
    if arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    elif arrow and isinstance(data, arrow.RecordBatch):
        data = arrow.Table.from_batches([data])
    elif dependencies.is_pandas_index(data):
        data = data.to_series()
    elif pandas and isinstance(data, pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    if dependencies.is_pandas_dataframe(data):
        distinct_names(data.columns.tolist())
    elif dependencies.is_pyarrow_table(data):
        distinct_names(data.column_names)
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise DataError(
            "The data frame is lazy. Collect it first, or give its parts with lk.batches(f)."
        )
    return FrameSource(frame) if isinstance(frame, nw.DataFrame | nw.Series) else None


def _repeats(values: Array) -> tuple[Array, Array] | None:
    """For a long column of the same few objects, as labels are: those, and each cell's place.

    A frame's library would otherwise look at the type and the text of every cell.
    """
    if values.dtype != object or len(values) < _MANY_CELLS:
        return None
    addresses = np.frombuffer(values.tobytes(), np.uintp)
    changes = np.flatnonzero(np.r_[True, addresses[1:] != addresses[:-1]])
    distinct = np.unique(addresses[changes])
    if len(distinct) >= _MANY_CELLS:
        return None
    places, examples = distinct.searchsorted(addresses[changes]), np.empty(len(distinct), np.intp)
    examples[places] = changes
    return values[examples], places.repeat(np.diff(changes, append=len(values)))


def _held_matrix(frame: Any) -> Array | None:
    """The cells of a frame of numbers that is small, or keeps them all in one array."""
    if dependencies.is_polars_dataframe(frame) and frame.height < _MANY_CELLS:
        plain = set(map(str, frame.dtypes)) == {"Float64"}
        return frame.to_numpy() if plain else None
    if not dependencies.is_pandas_dataframe(frame) or len(dtypes := set(frame.dtypes)) != 1:
        return None
    if not isinstance(dtype := dtypes.pop(), np.dtype) or dtype.kind not in "iuf":
        return None
    if len(frame) < _MANY_CELLS:  # a copy costs less than finding out whether it is one
        return frame.to_numpy()
    head = frame.iloc[:2]
    return frame.to_numpy() if np.may_share_memory(head.to_numpy(), head.to_numpy()) else None


def _column(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if dtype.is_float():
        return series.to_numpy()
    if dtype.is_decimal() or dtype in (nw.Int128, nw.UInt128):
        return series.cast(nw.Float64).to_numpy()
    if dtype.is_integer() or dtype == nw.Boolean:
        if not series.null_count():
            return series.to_numpy()
        observed = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return np.ma.masked_array(observed, series.is_null().to_numpy())
    declared = dtype in (nw.Categorical, nw.Enum)
    few = 0 if declared and series.implementation.is_pandas_like() else 1000  # quicker as a list
    long_text = (declared or dtype == nw.String) and len(series) > few
    cells = _coded(series) if long_text else Cells(series.to_list())
    return replace(cells, spelling=DECLARED) if declared else cells


def _values(series: nw.Series[Any]) -> Column:
    """As `_column`, but with dates in one array of NumPy's, in UTC."""
    if series.dtype not in (nw.Datetime, nw.Date):
        return _column(series)
    if isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return series.to_numpy().astype("M8[us]") if series.dtype == nw.Datetime else _column(series)


def _with_dates(series: nw.Series[Any], answers: Array) -> nw.Series[Any]:
    """A column of dates with its empty cells filled, in its own type and zone."""
    rows = np.flatnonzero(series.is_null().to_numpy())
    if not len(rows):
        return series
    new = nw.new_series(series.name, as_moments(answers[rows]), backend=series.implementation)
    if isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
        new = new.dt.replace_time_zone("UTC").dt.convert_time_zone(series.dtype.time_zone)
    return series.scatter(rows.tolist(), new.cast(series.dtype))


def _coded(series: nw.Series[Any]) -> Cells:
    """Text as distinct values and codes, found by the frame's own library."""
    if series.implementation.is_pandas_like():
        try:
            codes, values = series.to_native().factorize()
        except TypeError:  # a list among the text
            return Cells(series.to_list())
        values = np.asarray(values, object)
        if codes.min() < 0:  # asked to code nulls too, pandas 2.2 gives Arrow's a label's code
            return Cells([*values.tolist(), None], codes=codes % (len(values) + 1))
        return Cells(values.tolist(), codes=codes)
    if series.implementation.is_pyarrow() and series.dtype != nw.String:
        native = series.to_native()
        series = nw.from_native(native.cast(native.type.value_type), series_only=True)
        return _coded(series) if series.dtype == nw.String else Cells(series.to_list())
    text = series.cast(nw.String).fill_null("")
    values = text.unique(maintain_order=True).to_list()
    codes = text.replace_strict(values, list(range(len(values))), return_dtype=nw.Int64)
    blanks = series.null_count() and "" not in series.cast(nw.String)
    return Cells([None if blanks and not v else v for v in values], codes=codes.to_numpy())


def _kind(series: nw.Series[Any]) -> Kind:
    evidence = KindEvidence()
    if series.dtype.is_temporal() or series.dtype.is_nested():
        return "other"
    if series.dtype.is_float() and len(series) and not is_null(series.item(0)):
        return "number"
    for start in range(0, len(series), EVIDENCE):
        evidence.add(
            _column(series[start : start + EVIDENCE] if len(series) > EVIDENCE else series)
        )
        if evidence.settled:
            break
    # Whoever makes a column categorical means its numbers as labels.
    declared = series.dtype in (nw.Categorical, nw.Enum) and evidence.kind != "empty"
    return "label" if declared else evidence.kind


def _holds_text(column: Column) -> bool:
    return isinstance(column, Cells) and all(
        isinstance(v, str) or is_null(v) for v in column.values
    )


def _like_pandas(old: Any, values: Array) -> Any:
    """A pandas series of the values, with the old one's index, name and (if they fit) dtype."""
    if old.dtype.name == "category":
        places, labels = dependencies.get_pandas().factorize(values)
        array = old.array
        codes = {label: code for code, label in enumerate(array.categories.tolist())}
        if unseen := [label for label in labels.tolist() if label not in codes]:
            codes |= {label: code for code, label in enumerate(unseen, len(codes))}
            array = array.add_categories(unseen)
        places = np.array([*map(codes.get, labels.tolist()), -1])[places]
        return type(old)(array.from_codes(places, dtype=array.dtype), old.index, name=old.name)
    new = type(old)(values, index=old.index, name=old.name)
    if values.dtype == object and old.dtype.kind in "biuf":
        return new
    if old.dtype.kind in "biu" and values.dtype.kind == "f":
        return new.astype("Float64")
    return new if old.dtype.kind == "O" and values.dtype != object else new.astype(old.dtype)
