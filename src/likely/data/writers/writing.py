"""Writing rows to a file or to standard output, a chunk at a time."""

import gzip
import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from likely.data.cells.columns import Array, Cells, Column, filled
from likely.data.cells.spelling import folded
from likely.data.sources.source import CHUNK_ROWS, Source, Stored, StoredChunk, position_of
from likely.data.table import Table
from likely.data.writers.printing import Page, delimited, is_typeless, json_lines
from likely.errors import DataError, printable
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
    pages = (
        Page(list(chunk), list(chunk), columns)
        for chunk in chunks
        for _, columns in _short([(_length(chunk), list(chunk.values()))])
    )
    _write(pages, target)


def write_answers(
    table: Table,
    answers: Iterable[dict[str, Array]],
    target: Target,
    *,
    fill: bool = False,
    more: dict[str, Array] | None = None,
) -> None:
    """Write the table's rows as they were, each followed by its answers.

    `answers` come in chunks of any length, in row order. One whose name is taken gets a suffix,
    as in "probability_2". With `fill`, they go into the empty cells of those columns instead,
    and `more` may give some columns of rows to add at the end.
    """
    source = table.source
    pages: Iterator[Page] = (page for _, page in _answered(source, _Queue(iter(answers)), fill))
    if more:
        blank = np.full(_length(more), None)
        added = Page(source.names, source.headings, [more.get(n, blank) for n in source.names])
        pages = itertools.chain(pages, [added])
    _write(pages, target, source)


def write_imputations(
    table: Table, draws: Iterable[Iterable[dict[str, Array]]], target: Target
) -> None:
    """Write the table once for each of `draws`, filled by it, and numbered in a last column."""
    source = table.source
    name = _unused("imputation", source.names)
    pages = (
        _with_column(page, name, np.full(rows, number))
        for number, fills in enumerate(draws, 1)
        for rows, page in _answered(source, _Queue(iter(fills)), True)
    )
    _write(pages, target, source)


def _with_column(page: Page, name: str, cells: Array) -> Page:
    return Page([*page.names, name], [*page.headings, name], [*page.columns, cells])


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


def _answered(source: Source, queue: _Queue, fill: bool) -> Iterator[tuple[int, Page]]:
    """Each page, after its number of rows."""
    changed = DataError("The data changed while it was being read. Run it again.")
    for rows, columns in _short(source.stored()):
        answers = queue.take(max(rows, 1))
        if answers and _length(answers) != rows:
            raise changed
        cells, names = list(columns), list(source.names)
        for name, values in answers.items():
            if fill:
                at = position_of(name, source.names)
                cells[at] = _completed(cells[at], values)
            else:
                names.append(_unused(name, names))
                cells.append(values)
        yield rows, Page(names, [*source.headings, *names[len(source.names) :]], cells)
    if _length(queue.take(1)):
        raise changed


def _short(chunks: Iterable[StoredChunk]) -> Iterator[StoredChunk]:
    """A mapped array is one chunk, and the answers for all of it might not fit in memory."""
    for rows, columns in chunks:
        arrays = [column for column in columns if isinstance(column, np.ndarray)]
        if len(arrays) < len(columns) or not rows:
            yield rows, columns
            continue
        for start in range(0, rows, CHUNK_ROWS):
            some = [array[start : start + CHUNK_ROWS] for array in arrays]
            yield len(some[0]), some


def _completed(column: Column | Stored, answers: Array) -> Column | Stored:
    if isinstance(column, Stored):
        return column.filled(answers) or _completed(column.cells(), answers)
    cells = filled(column, answers)
    return Cells(cells.tolist(), column.spelling) if isinstance(column, Cells) else cells


def _unused(name: str, taken: Sequence[str]) -> str:
    clashes = set(map(folded, taken))
    choices = itertools.chain([name], (f"{name}_{count}" for count in itertools.count(2)))
    return next(choice for choice in choices if folded(choice) not in clashes)


def _write(pages: Iterator[Page], target: Target, source: Source | None = None) -> None:
    suffix = output_format(target)
    if target is None or str(target) == "-":
        _print(delimited(pages, ","))
        return
    with _created(target) as file:
        if suffix == ".parquet":
            from likely.data.writers.parquet import write_parquet

            write_parquet(pages, file, source)
        else:
            separator = _FORMATS[suffix]
            texts = delimited(pages, separator) if separator else json_lines(_typed(pages))
            file.writelines(map(_encoded, texts))


def _typed(pages: Iterator[Page]) -> Iterator[Page]:
    """The pages for JSON. They are held back only from the first with a text file's cells."""
    for page in pages:
        if any(map(is_typeless, page.columns)):
            from likely.data.writers.typed import json_pages

            yield from json_pages(itertools.chain([page], pages))
        else:
            yield page


@contextmanager
def _created(path: str | os.PathLike[str]) -> Iterator[IO[bytes] | gzip.GzipFile]:
    with replacing(path) as temporary, temporary.open("wb") as file:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as zipped:
                yield zipped
        else:
            yield file


def _print(texts: Iterable[str]) -> None:
    """A file or a pipe gets the cells as they are. A terminal would obey their escape codes."""
    sys.stdout.flush()
    if sys.stdout.isatty() or not isinstance(sys.stdout, io.TextIOWrapper):  # or a notebook
        sys.stdout.writelines("\n".join(map(printable, text.split("\n"))) for text in texts)
    else:
        sys.stdout.buffer.writelines(map(_encoded, texts))
    sys.stdout.flush()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # JSON can spell half of a character
