"""Parquet files, through DuckDB."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from likely.data import duck
from likely.data.columns import Cells, Column, Kind, as_cells
from likely.data.options import CELL_OPTIONS, Options
from likely.data.origin import Origin
from likely.data.source import Chunk, Source, distinct_names
from likely.errors import DataError

_INTEGERS = ("tinyint", "smallint", "integer", "bigint")
_NATIVE = {"boolean", "float", "double", *_INTEGERS, *(f"u{name}" for name in _INTEGERS)}


class ParquetSource(Source):
    replayed = True

    def __init__(self, origin: Origin, options: Options) -> None:
        options.allow("A Parquet file", *CELL_OPTIONS)
        self._origin, self._spelling = origin, options.spelling()
        self.path = origin.unzipped()
        with self._opened() as opened:
            relation = opened.sql(f"FROM {scan([self.path])}")
            self.names = distinct_names(relation.columns, origin.name)
            self._types = [kind.id for kind in relation.types]
            self.count = relation.count("*").fetchall()[0][0]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with duck.connection() as opened:
                yield opened
        except duck.Error as error:
            raise DataError(
                f"Cannot read {self._origin.name} as Parquet: {str(error).splitlines()[0]}."
                " Write or copy it again."
            ) from None

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        chosen = ", ".join(self._selected(at, at in verbatim) for at in columns) or "true"
        with self._opened() as opened:
            for batch in duck.batches(opened, f"SELECT {chosen} FROM {scan([self.path])}"):
                yield Chunk(len(batch[0]), list(map(self._column, batch[: len(columns)])))

    def _selected(self, at: int, verbatim: bool) -> str:
        if self._types[at] in _NATIVE:
            return f"#{at + 1}"
        as_number = self._types[at] == "decimal" and not verbatim
        return f"#{at + 1}::{'DOUBLE' if as_number else 'VARCHAR'}"

    def _column(self, values: Any) -> Column:
        if not isinstance(values, np.ndarray):
            return Cells(values, self._spelling)
        return (
            Cells(as_cells(values).values, self._spelling) if self._spelling.sentinels else values
        )

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        usable = {*_NATIVE, "decimal", "varchar", "enum", "null", '"null"'}
        return [
            kind if stored in usable and not name.startswith("__index_level_") else "other"
            for name, stored, kind in zip(self.names, self._types, kinds, strict=True)
        ]

    def place(self, row: int) -> str:
        return f"row {row} of {self._origin.name}"


def scan(paths: Sequence[Path]) -> str:
    """The SQL that reads these files, and takes no columns from their folders' names."""
    files = ", ".join(map(duck.one_file, paths))
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = true)"
