"""A text file's columns, parsed once and kept compactly for every later choice of them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from likely.data.cells.columns import Cells, Column, Kind, plain_numbers
from likely.data.sources.source import Chunk, Source
from likely.data.spool import BYTES_PER_TEXT, Spool


class Parsed(Source):
    """Likely labels keep their spelling, as codes. Other columns keep only their numbers.

    With `whole`, the source is read now and stays in memory, as a Dask partition must.
    """

    def __init__(self, source: Source, whole: bool = False) -> None:
        self.names, self.named, self._source = source.names, source.named, source
        self._spelled = source.likely_labels() or set()
        parse = partial(_compact_chunks, source, self._spelled)
        self._chunks: Iterable[Chunk] = list(parse()) if whole else Spool(parse, _bytes)

    def __sizeof__(self) -> int:
        """Dask weighs this before it moves a partition to another worker."""
        return sum(map(_bytes, self._chunks)) if isinstance(self._chunks, list) else 0

    def holds(self, verbatim: Iterable[int | None]) -> bool:
        return self._spelled.issuperset(at for at in verbatim if at is not None)

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        if not self.holds(verbatim):
            return self._source.chunks(columns, verbatim)
        return (Chunk(rows, [kept[at] for at in columns]) for rows, kept in self._chunks)

    def kinds(self) -> list[Kind]:
        return self._source.declared(super().kinds())

    def place(self, row: int) -> str:
        return self._source.place(row)


def _compact_chunks(source: Source, spelled: set[int]) -> Iterator[Chunk]:
    for rows, columns in source.chunks(range(len(source.names)), spelled):
        yield Chunk(rows, [_compact(column, at in spelled) for at, column in enumerate(columns)])


def _compact(column: Column, spelled: bool) -> Column:
    if not isinstance(column, Cells):
        return column
    if not spelled and column.parsed is None and column.codes is None:
        parsed = plain_numbers(column)
        rest = [column.values[row] for row in np.flatnonzero(np.isnan(parsed)).tolist()]
        column = Cells(rest, column.spelling, parsed=parsed)
    values, codes = column.distinct()
    narrow: Any = codes.astype(np.uint8 if len(values) <= 256 else np.int32)
    return Cells(values, column.spelling, narrow, column.parsed)


def _bytes(chunk: Chunk) -> int:
    total = 0
    for column in chunk.columns:
        arrays = [column.codes, column.parsed] if isinstance(column, Cells) else [column]
        total += sum(array.nbytes for array in arrays if array is not None)
        total += BYTES_PER_TEXT * len(column.values) if isinstance(column, Cells) else 0
    return total
