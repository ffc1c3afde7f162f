"""DuckDB with its guessing, its extensions and its spilling turned off."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import nanoarrow
import numpy as np

from likely.data.cells.columns import Array
from likely.data.sources.source import CHUNK_ROWS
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
    values = np.asarray(view.buffer(1))[start:stop].copy()
    if not view.null_count:
        return values
    return np.ma.masked_array(values, ~_bits(view.buffer(0), start, stop))


def _bits(buffer: Any, start: int, stop: int) -> Array:
    packed = np.frombuffer(buffer, np.uint8)[start // 8 :]
    return np.unpackbits(packed, count=stop - start, bitorder="little").view(bool)
