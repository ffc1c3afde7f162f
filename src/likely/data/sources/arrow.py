"""A column of a Parquet file: read as cells, and filled without leaving its type."""

from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from likely.data.cells.columns import Array, Cells, Column, empties, fills
from likely.data.cells.dates import among_dates
from likely.data.cells.spelling import Spelling
from likely.data.sources.source import Stored
from likely.data.writers.printing import printed

_DIGITS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}


@dataclass(frozen=True)
class ArrowColumn(Stored):
    array: pa.Array
    spelling: Spelling

    def read(self, verbatim: bool = False) -> Column:
        """The column for a model. Decimals and durations are numbers, unless `verbatim`."""
        array = _plain(self.array)
        if types.is_decimal(array.type):  # by way of text, to get the nearest float
            array = array.cast(pa.string())
            array = array if verbatim else array.cast(pa.float64())
        elif types.is_duration(array.type):
            array = array.cast(pa.int64())
        if is_text(array.type):
            coded = array.dictionary_encode(null_encoding="encode")
            return Cells(coded.dictionary.to_pylist(), self.spelling, _numbers(coded.indices))
        cells = replace(self, array=array).cells()
        return cells if is_number(array.type) else Cells(printed(cells), self.spelling)

    def cells(self) -> Column:
        array = _plain(self.array)
        if not is_number(array.type):
            return Cells(_values(array), self.spelling)
        numbers = _numbers(array)
        return Cells(numbers.tolist(), self.spelling) if self.spelling.sentinels else numbers

    def filled(self, answers: Array) -> Stored | None:
        if types.is_timestamp(self.array.type) or types.is_date(self.array.type):
            answers = among_dates(answers)
        empty, new = fills(self.read(verbatim=answers.dtype.kind != "f"), answers)
        if not empty.any():
            return self
        if answers.dtype.kind == "f" and is_text(value_type(self.array.type)):
            return None  # the spelling says how to write them
        rows = np.arange(len(empty))
        rows[empty] = len(empty) + np.arange(len(new))
        kinds = [self.array.type]
        if types.is_decimal(self.array.type):
            kinds.append(pa.decimal128(38, self.array.type.scale))
        for kind in kinds:
            with suppress(pa.ArrowException):
                both = pa.concat_arrays([self.array.cast(kind), _as_type(new, kind)])
                return replace(self, array=both.take(rows))
        return None


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if types.is_dictionary(kind) else kind


def is_number(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def from_numbers(column: Array) -> pa.Array:
    """An array in which masked cells and NaN are null."""
    values = np.ascontiguousarray(np.ma.getdata(column), column.dtype.newbyteorder("="))
    return pa.array(values, mask=empties(column, column))


def _plain(array: pa.Array) -> pa.Array:
    array = array.dictionary_decode() if types.is_dictionary(array.type) else array
    return array.cast(pa.large_string()) if types.is_string_view(array.type) else array


def _as_type(values: Array, kind: pa.DataType) -> pa.Array:
    if types.is_dictionary(kind):
        return _as_type(values, kind.value_type).dictionary_encode().cast(kind)
    if types.is_duration(kind) and values.dtype.kind == "f":
        return pa.array(values.round()).cast(pa.int64()).cast(kind)
    return pa.array(values).cast(kind)


def _numbers(array: pa.Array) -> Array:
    """By DLPack, since Arrow's own `to_numpy` takes a quarter of a second to import pandas."""
    if array.null_count:
        observed, known = _numbers(array.drop_null()), _numbers(array.is_valid())
        values = np.zeros(len(array), observed.dtype)
        values[known] = observed
        return np.ma.masked_array(values, ~known)
    if types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def as_strings(texts: pa.Array) -> list[Any]:
    return texts.to_numpy(zero_copy_only=False).tolist()


def _values(array: pa.Array) -> list[Any]:
    """Cells that print exactly. Times are ISO 8601 text, since Python's have no nanoseconds."""
    kind = array.type
    if is_text(kind):
        return as_strings(array)
    if types.is_duration(kind):
        digits = _DIGITS_OF_UNIT[kind.unit]
        counts = array.cast(pa.int64()).to_pylist()
        return [None if count is None else _duration(count, digits) for count in counts]
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        texts = pc.replace_substring_regex(array.cast(pa.string()), r"([-+]\d\d)(\d\d)$", r"\1:\2")
        return as_strings(
            pc.replace_substring_regex(texts, r"(?:\.0+|(\.\d*[1-9])0+)(\D|$)", r"\1\2")
        )
    return array.to_pylist()


def _duration(count: int, digits: int) -> str:
    seconds = Decimal(abs(count)).scaleb(-digits).normalize()
    return f"{'-' * (count < 0)}PT{seconds:f}S"
