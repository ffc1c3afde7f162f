"""Writing rows to a file or to standard output, a chunk at a time."""

import gzip
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from likely.data.columns import Array, Cells, Column, as_list, empties, filled, objects
from likely.data.printing import Page, delimited, json_lines
from likely.data.source import CHUNK_ROWS, Chunk, Source, position_of
from likely.data.spelling import folded
from likely.data.table import Table
from likely.errors import DataError
from likely.files import replacing

Target = str | os.PathLike[str] | None

_FORMATS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None, ".parquet": None}


def output_format(target: Target) -> str:
    """The extension that decides how `target` is written, if it is a known one."""
    if target is None or str(target) == "-":
        return ".csv"
    suffix = Path(str(target).lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise DataError(
            f"Cannot tell the format of {target} from its name. End it with .csv, .tsv, .jsonl or"
            " .parquet, and add .gz to compress it."
        )
    return suffix


def write_table(chunks: Iterable[dict[str, Array]], target: Target) -> None:
    """Write rows, given as chunks of named columns. No target means CSV on standard output."""
    pages = (Page(list(chunk), list(chunk), list(chunk.values())) for chunk in chunks)
    _write(pages, target)


def write_answers(
    table: Table, answers: Iterable[dict[str, Array]], target: Target, *, fill: bool = False
) -> None:
    """Write the table's rows as they were, each followed by its answers.

    `answers` come in chunks of any length, in row order. One whose name is taken gets a suffix,
    as in "probability_2". With `fill`, they go into the empty cells of those columns instead.
    """
    _write(_answered(table.source, _Queue(iter(answers)), fill), target, table.source)


class _Queue:
    """Chunks of answers, handed out in other lengths."""

    def __init__(self, chunks: Iterator[dict[str, Array]]) -> None:
        self._chunks = chunks
        self._rest: dict[str, Array] = {}

    def take(self, count: int) -> dict[str, Array]:
        """The next `count` rows, or fewer at the end."""
        pieces = [self._rest] if self._rest else []
        held = _length(self._rest)
        while held < count and (chunk := next(self._chunks, None)):
            pieces.append(chunk)
            held += _length(chunk)
        joined = pieces[0] if pieces else {}
        if len(pieces) > 1:
            joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in joined}
        self._rest = {name: values[count:] for name, values in joined.items()}
        return {name: values[:count] for name, values in joined.items()}


def _length(chunk: dict[str, Array]) -> int:
    return len(next(iter(chunk.values()), ()))


def _answered(source: Source, queue: _Queue, fill: bool) -> Iterator[Page]:
    every = range(len(source.names))
    changed = DataError("The data changed while it was being read. Run it again.")
    for rows, columns in _short(source.chunks(every, every)):
        answers = queue.take(max(rows, 1))
        if answers and _length(answers) != rows:
            raise changed
        cells, names = list(columns), list(source.names)
        fresh = []
        for name, values in answers.items():
            if fill:
                fresh.append(at := position_of(name, source.names))
                cells[at] = _completed(cells[at], values)
            else:
                fresh.append(len(names))
                names.append(_unused(name, names))
                cells.append(values)
        yield Page(names, [*source.headings, *names[len(every) :]], cells, fresh)
    if _length(queue.take(1)):
        raise changed


def _short(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """A mapped array is one chunk, and the answers for all of it might not fit in memory."""
    for rows, columns in chunks:
        arrays = [column for column in columns if isinstance(column, np.ndarray)]
        if len(arrays) < len(columns) or not rows:
            yield Chunk(rows, columns)
            continue
        for start in range(0, rows, CHUNK_ROWS):
            some = [array[start : start + CHUNK_ROWS] for array in arrays]
            yield Chunk(len(some[0]), some)


def _completed(column: Column, answers: Array) -> Column:
    if not isinstance(column, Cells):
        return filled(column, answers)
    cells, empty = objects(as_list(column)), empties(column, answers)
    new: list[Any] = answers[empty].tolist()
    if column.spelling.decimal == "," and answers.dtype.kind == "f":  # like the cells around them
        new = [repr(number).replace(".", ",") for number in new]
    cells[empty] = objects(new)
    return Cells(cells.tolist(), column.spelling)


def _unused(name: str, taken: Sequence[str]) -> str:
    clashes = set(map(folded, taken))
    choices = itertools.chain([name], (f"{name}_{count}" for count in itertools.count(2)))
    return next(choice for choice in choices if folded(choice) not in clashes)


def _write(pages: Iterable[Page], target: Target, source: Source | None = None) -> None:
    suffix = output_format(target)
    pages = (part for page in pages for part in page.split(CHUNK_ROWS))
    if suffix == ".parquet":
        from likely.data.parquet_writing import parquet_bytes

        pieces = parquet_bytes(pages, source)
    else:
        separator = _FORMATS[suffix]
        pieces = map(str.encode, delimited(pages, separator) if separator else json_lines(pages))
    with ExitStack() as stack:
        if target is None or str(target) == "-":
            sys.stdout.flush()
            if not hasattr(sys.stdout, "buffer"):  # a notebook's
                sys.stdout.writelines(piece.decode() for piece in pieces)
                return
            file: Any = sys.stdout.buffer
        else:
            file = stack.enter_context(stack.enter_context(replacing(target)).open("wb"))
            if str(target).lower().endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
        for piece in pieces:
            file.write(piece)
        file.flush()
