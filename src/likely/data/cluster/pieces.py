"""Cutting one large text file at line ends, so that several workers can parse it."""

import copy
import itertools
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from likely.data.cells.columns import Kind
from likely.data.sources.grids.delimited import DelimitedSource
from likely.data.sources.origin import Origin
from likely.data.sources.source import Chunk, Source
from likely.errors import DataError

PIECE_BYTES = 64 * 2**20


def pieces(file: Source) -> list[Source]:
    """The file in pieces, or whole if its bytes cannot be read from the middle."""
    if not isinstance(file, DelimitedSource) or file.origin.gzipped:
        return [file]
    if file.options.encoding or file.options.drop:
        return [file]
    size, bounds = file.origin.path.stat().st_size, [0]
    with file.origin.binary() as text:
        while bounds[-1] < size:
            text.seek(bounds[-1] + PIECE_BYTES)
            text.readline()
            bounds.append(min(text.tell(), size))
    if len(bounds) <= 2:
        return [file]
    return [_Piece(file, *ends) for ends in itertools.pairwise(bounds)]


class _Piece(Source):
    def __init__(self, file: DelimitedSource, start: int, stop: int) -> None:
        self.names, self.named = file.names, file.named
        self._file, self._start, self._stop = file, start, stop

    def likely_labels(self) -> set[int]:
        return self._file.likely_labels()

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        return self._file.declared(kinds)

    @contextmanager
    def _opened(self) -> Iterator[DelimitedSource]:
        """A copy of these bytes, read with all that was found out from the file's first lines."""
        with self._file.origin.binary() as file:
            file.seek(self._start)
            text = file.read(self._stop - self._start)
        if text.count(b'"') % 2:
            raise DataError(
                f"{self._file.name} cannot be shared among workers: it has a stray quote, or line"
                " breaks inside cells. Split it into several files, or save it as Parquet."
            )
        with tempfile.TemporaryDirectory(prefix="likely-") as folder:
            own = copy.copy(self._file)
            (path := Path(folder, "piece")).write_bytes(text)
            own.origin = Origin(str(path))
            own.origin.name = self._file.name
            if self._start:
                own.first_line, own.options = 1, replace(own.options, skip=None)
            yield own

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        with self._opened() as own:
            try:
                yield from own.chunks(columns, verbatim)
            except DataError:
                for _ in self._file.chunks(columns, verbatim):  # fails with the true line's number
                    pass
                raise

    def place(self, row: int) -> str:
        with self._opened() as own:
            line = next(itertools.islice(own.body(), row, None)).line
        with self._file.origin.binary() as file:
            for start in range(0, self._start, PIECE_BYTES):
                line += file.read(min(PIECE_BYTES, self._start - start)).count(b"\n")
        return f"line {line} of {self._file.name}"
