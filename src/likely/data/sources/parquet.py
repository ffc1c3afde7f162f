"""Parquet files, through Arrow."""

import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from likely.data.cells.columns import Kind
from likely.data.sources.arrow import ArrowColumn, is_number, is_text, value_type
from likely.data.sources.options import CELL_OPTIONS, ReadOptions
from likely.data.sources.origin import Origin
from likely.data.sources.source import CHUNK_ROWS, Chunk, Source, StoredChunk, distinct_names
from likely.errors import DataError
from likely.threads import thread_count

# Spark's old timestamps reach years that nanoseconds cannot.
_READING = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}


class ParquetSource(Source):
    """A file's columns, and last any named index that pandas stored only as a range.

    Attributes:
        notes: what pandas recorded of its index and its types, if it wrote the file.
        ranges: the values of that named index.
    """

    replayed = True

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        options.allow("A Parquet file", *CELL_OPTIONS)
        self._origin, self._spelling = origin, options.spelling()
        origin.unzipped()
        with self._opened() as file:
            self.schema, self.count = file.schema_arrow, file.metadata.num_rows
            self._intervals = {c.path for c in file.schema if c.converted_type == "INTERVAL"}
        self.notes, self.ranges = _pandas_notes(self.schema, self.count)
        self.names = distinct_names([*self.schema.names, *self.ranges], origin.name)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._origin.unchanged():
            try:
                with (
                    pa.OSFile(str(self._origin.path)) as stream,
                    pq.ParquetFile(stream, **_READING) as file,
                ):
                    yield file
            except MemoryError:
                raise
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise DataError(
                    f"Cannot read {self._origin.name} as Parquet: "
                    f"{str(error).splitlines()[0].rstrip('.')}. Write or copy it again."
                ) from None

    def _batches(self, columns: Sequence[int]) -> Iterator[tuple[int, list[ArrowColumn]]]:
        names, start = [self.names[at] for at in columns], 0
        held = [name for name in names if name not in self.ranges]
        with self._opened() as file:
            batches = file.iter_batches(CHUNK_ROWS, columns=held, use_threads=thread_count() > 1)
            for batch in batches if self.count else [pa.RecordBatch.from_pylist([], self.schema)]:
                batch.validate(full=True)
                arrays = [self._array(batch, name, start) for name in names]
                start += len(batch)
                yield len(batch), [ArrowColumn(array, self._spelling) for array in arrays]

    def _array(self, batch: pa.RecordBatch, name: str, start: int) -> pa.Array:
        if name in self.ranges:
            own = self.ranges[name][start : start + len(batch)]
            return pa.array(np.arange(own.start, own.stop, own.step))
        if name in self._intervals:  # Arrow would pass them on as bare bytes
            return pa.array(map(_interval, batch[name].to_pylist()), pa.string())
        return batch[name]

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        for rows, found in self._batches(columns) if self.count else ():
            yield Chunk(
                rows, [c.read(at in verbatim) for at, c in zip(columns, found, strict=True)]
            )

    def stored(self) -> Iterator[StoredChunk]:
        return self._batches(range(len(self.names)))

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        usable = set(map(_name_if_usable, self.schema))
        return [k if name in usable else "other" for name, k in zip(self.names, kinds, strict=True)]

    def place(self, row: int) -> str:
        return f"row {row} of {self._origin.name}"


def _name_if_usable(field: pa.Field) -> str | None:
    tests = is_number, is_text, pa.types.is_decimal, pa.types.is_duration, pa.types.is_null
    usable = any(test(value_type(field.type)) for test in tests)
    return field.name if usable and not field.name.startswith("__index_level_") else None


def _interval(cell: bytes | None) -> str | None:
    if cell is None:
        return None
    months, days, milliseconds = struct.unpack("<3I", cell)
    return f"P{months}M{days}DT{milliseconds / 1000}S"


def _pandas_notes(schema: pa.Schema, count: int) -> tuple[dict[str, Any], dict[str, range]]:
    try:
        notes = schema.pandas_metadata
        ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in notes["index_columns"]
            if isinstance(index, dict) and index["name"] is not None
        }
    except (ValueError, TypeError, KeyError):  # there are none, or none that pandas could read
        return {}, {}
    # Other programs pass the notes on unchanged, even if they drop rows.
    true = {name: own for name, own in ranges.items() if len(own) == count}
    return notes, {name: own for name, own in true.items() if name not in schema.names}
