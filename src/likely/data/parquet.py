"""Parquet files, through Arrow."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from likely.data.arrow import ArrowColumn, is_number, is_text, value_type
from likely.data.columns import Kind
from likely.data.options import CELL_OPTIONS, Options
from likely.data.origin import Origin
from likely.data.source import CHUNK_ROWS, Chunk, Source, StoredChunk, distinct_names
from likely.errors import DataError
from likely.threads import thread_count


class ParquetSource(Source):
    """A file's columns, and last any named index that pandas stored only as a range."""

    replayed = True

    def __init__(self, origin: Origin, options: Options) -> None:
        options.allow("A Parquet file", *CELL_OPTIONS)
        self._origin, self._spelling = origin, options.spelling()
        origin.unzipped()
        with self._opened() as file:
            self.schema, self.count = file.schema_arrow, file.metadata.num_rows
        self.ranges = _named_ranges(self.schema, self.count)
        self.names = distinct_names([*self.schema.names, *self.ranges], origin.name)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with self._origin.unchanged():
            try:
                with (
                    pa.OSFile(str(self._origin.path)) as stream,
                    pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False) as file,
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
                rows = slice(start, start := start + len(batch))
                arrays = [
                    batch[name] if name in held else _counted(self.ranges[name][rows])
                    for name in names
                ]
                yield len(batch), [ArrowColumn(array, self._spelling) for array in arrays]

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


def _counted(numbers: range) -> pa.Array:
    return pa.array(np.arange(numbers.start, numbers.stop, numbers.step))


def pandas_notes(schema: pa.Schema) -> dict[str, Any]:
    """What pandas recorded of its index and its types, if it wrote the file."""
    return json.loads((schema.metadata or {}).get(b"pandas", "{}"))


def _named_ranges(schema: pa.Schema, count: int) -> dict[str, range]:
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in pandas_notes(schema).get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None
    }
    # Other programs pass these notes on unchanged, even if they drop rows.
    return {n: own for n, own in ranges.items() if len(own) == count and n not in schema.names}
