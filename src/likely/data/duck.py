"""DuckDB with its guessing, its extensions and its spilling turned off."""

import glob
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import nanoarrow
import numpy as np

from likely.data.columns import Array
from likely.data.source import CHUNK_ROWS
from likely.threads import thread_count

Error = duckdb.Error


@contextmanager
def connection() -> Iterator[duckdb.DuckDBPyConnection]:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
        "enable_external_file_cache": False,
        "threads": thread_count(),
    }
    with duckdb.connect(config=settings) as opened:
        opened.execute("SET enable_progress_bar = false")
        try:
            yield opened
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
                raise KeyboardInterrupt from None
            raise


def literal(text: str) -> str:
    """Text as an SQL constant. A query with bound parameters would not stream its rows."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def one_file(path: Path) -> str:
    """A constant that names this file alone, though DuckDB reads every path as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def batches(opened: duckdb.DuckDBPyConnection, query: str) -> Iterator[list[Any]]:
    """The query's columns, some rows at a time: text as lists, and the rest as masked arrays."""
    try:
        for batch in nanoarrow.c_array_stream(opened.sql(query).__arrow_c_stream__()):
            # A batch may have a million rows, which is too many to hold as Python strings.
            for start in range(0, len(batch), CHUNK_ROWS):
                stop = min(start + CHUNK_ROWS, len(batch))
                yield [_decoded(child, start, stop) for child in batch.children]
    except nanoarrow._utils.NanoarrowException as error:
        raise Error(str(error)) from None


def _decoded(array: Any, start: int, stop: int) -> Array | list[str]:
    view, count = array.view(), stop - start
    if array.schema.format == "u":
        if view.null_count == len(array):
            return [""] * count
        offsets = np.frombuffer(view.buffer(1), np.int32, stop + 1)[start:]
        text = np.frombuffer(view.buffer(2), np.uint8, offsets[-1])[offsets[0] :]
        # One split is many times faster than a slice for each cell. UTF-8 never has byte 255.
        joined = np.insert(text, offsets[1:-1] - offsets[0], 255)
        return joined.tobytes().decode(errors="surrogateescape").split("\udcff")
    if array.schema.format == "b":
        values = _bits(view.buffer(1), start, stop)
    else:
        values = np.asarray(view.buffer(1))[start:stop].copy()
    if not view.null_count:
        return values
    return np.ma.masked_array(values, ~_bits(view.buffer(0), start, stop))


def _bits(buffer: Any, start: int, stop: int) -> Array:
    packed = np.frombuffer(buffer, np.uint8)[start // 8 :]
    return np.unpackbits(packed, count=stop - start, bitorder="little").view(bool)


def relation(opened: duckdb.DuckDBPyConnection, columns: Mapping[str, Any]) -> Any:
    """The inverse of `batches`, in which NaN and "" become null."""
    arrays = {name: _encoded(values) for name, values in columns.items()}
    schema = nanoarrow.struct({name: array.schema for name, array in arrays.items()})
    count = len(next(iter(columns.values())))
    table = nanoarrow.c_array_from_buffers(schema, count, [None], children=arrays.values())
    return opened.from_arrow(nanoarrow.Array(table))


def _encoded(values: Array | list[str]) -> Any:
    if isinstance(values, list):
        encoded = list(map(str.encode, values))
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        schema, valid = nanoarrow.large_string(), lengths > 0
        buffers = [np.append(0, lengths.cumsum()), b"".join(encoded)]
    else:
        data = np.ascontiguousarray(np.ma.getdata(values), values.dtype.newbyteorder("="))
        data = data.astype(np.float32) if data.dtype == np.float16 else data
        valid = ~(np.ma.getmaskarray(values) | np.isnan(data))
        schema = getattr(nanoarrow, "bool_" if data.dtype == bool else data.dtype.name)()
        buffers = [np.packbits(data, bitorder="little") if data.dtype == bool else data]
    validity = np.packbits(valid, bitorder="little")
    return nanoarrow.c_array_from_buffers(schema, len(values), [validity, *buffers])
