"""Data that a function hands over a batch at a time."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

from likely.data.sources.parts import PartsSource
from likely.data.sources.source import Source
from likely.data.table import Table, open_table
from likely.errors import DataError

_RESTART = (
    "The function must start again from the first batch each time that it is called:"
    " make the generator or open the reader inside it."
)


def batches(f: Callable[[], Iterable[Any]]) -> Table:
    """Data too large to hold, as batches that `f()` yields afresh for each pass.

    A batch is data of any kind, such as an array, a data frame or a path. Every batch has the same
    columns, and every pass the same rows. Results do not depend on the batches' sizes.

    >>> batches(lambda: ({"x": [start, start + 1]} for start in range(0, 100, 2))).names
    ('x',)
    """
    if not callable(f):
        raise DataError(
            f"lk.batches needs a function that starts a new iterator, not a {type(f).__name__},"
            " since a fit may take several passes. Write lk.batches(lambda: your_reader())."
        )
    return Table(BatchesSource(f))


class BatchesSource(PartsSource):
    def __init__(self, f: Callable[[], Iterable[Any]]) -> None:
        self._f = f
        opened = self._start()
        skipped = []
        for first in opened:
            skipped.append(first)
            if first.count != 0:
                break
        else:
            raise DataError(f"The function given to lk.batches yields no rows. {_RESTART}")
        super().__init__(first)
        # The first pass carries on from this look at the columns.
        self._unread: Iterator[Source] | None = itertools.chain(skipped, opened)
        self._abandoned: tuple[int, Iterator[Source]] | None = None

    def _start(self) -> Generator[Source, None, None]:
        given = self._f()
        whole = isinstance(given, str | Mapping) or hasattr(given, "shape")
        if whole or not isinstance(given, Iterable):
            raise DataError(
                f"The function given to lk.batches returned a {type(given).__name__}."
                " It must return an iterator of batches, or yield them."
            )
        return (open_table(batch).source for batch in given)

    def parts(self) -> Iterator[Source]:
        if self._abandoned:
            # Only a whole pass has a count that can show up a generator that does not restart.
            (seen, rest), self._abandoned = self._abandoned, None
            self.count = seen + sum(map(_count, rest))
        opened, self._unread = self._unread or self._start(), None
        seen = 0
        for part in opened:
            seen += _count(part)
            try:
                yield part
            except GeneratorExit:
                self._abandoned = (seen, opened) if self.count is None else None
                raise
        if self.count not in (None, seen):
            raise DataError(
                f"The batches had {self.count:,} rows on one pass and {seen:,} on the next."
                f" {_RESTART}"
            )
        self.count = seen

    def part_name(self, index: int) -> str:
        return f"batch {index}"

    def place(self, row: int) -> str:
        index, within = self.located(row)
        return f"row {row} (row {within} of batch {index})"


def _count(part: Source) -> int:
    return sum(chunk.rows for chunk in part.chunks(())) if part.count is None else part.count
