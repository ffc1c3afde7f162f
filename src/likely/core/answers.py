"""Answers that come a block of rows at a time, and how they become one table."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from likely.data.sources.memory import ArraySource
from likely.data.sources.source import Source
from likely.data.table import Table

Columns = dict[str, Any]


class Answers(NamedTuple):
    """A table, and the answers for its rows a block at a time.

    For Dask data, `of_part` gives the answers for one partition and its position. Since
    a lazy column's type is fixed beforehand, `texts` names those whose objects become text.
    """

    source: Table
    chunks: Iterator[Columns]
    of_part: Callable[[Source, int], "Answers"] | None = None
    texts: tuple[str, ...] = ()
    finish: Callable[[Columns], Columns] | None = None  # of the whole table
    random: bool = False  # whether the answers are draws, which a partition's position seeds

    def write(self, path: Path | None, fill: bool = False) -> None:
        from likely.data.writers.writing import write_answers

        write_answers(self.source, self.chunks, path, fill=fill)

    def write_filled(self, path: Path | None) -> None:
        self.write(path, fill=True)

    def table(self) -> Any:
        if self.of_part:
            return self._lazy(Answers.table, self.texts)
        return self.source.wrap(self._gathered())

    def filled(self) -> Any:
        if self.of_part:
            return self._lazy(Answers.filled)
        source, first = self.source.source, next(self.chunks)
        whole = self._replace(chunks=itertools.chain([first], self.chunks))
        if isinstance(source, ArraySource) and source.takes_fills(first):
            return source.filled_in_turn(whole.chunks)
        return self.source.filled(whole._gathered())

    def _lazy(self, finish: Callable[["Answers"], Any], texts: tuple[str, ...] = ()) -> Any:
        collection: Any = self.source.source
        of_part: Any = self.of_part
        return collection.mapped(
            lambda part, index: finish(of_part(part, index)), texts, self.random
        )

    def _gathered(self) -> Columns:
        table = gathered(self.chunks, self.source.source.count)
        return self.finish(table) if self.finish else table


def gathered(chunks: Iterator[Columns], count: int | None) -> Columns:
    """One table, of `count` rows if that is known, whose arrays are its own."""
    first = next(chunks)
    if count is None:
        every = [first, *chunks]
        return {name: np.concatenate([chunk[name] for chunk in every]) for name in first}
    if count == len(next(iter(first.values()))):
        return {
            name: array if array.flags.owndata else array.copy() for name, array in first.items()
        }
    table, done = {name: np.empty(count, first[name].dtype) for name in first}, 0
    for chunk in itertools.chain([first], chunks):
        for name, values in chunk.items():
            if not np.can_cast(values.dtype, table[name].dtype):  # whole numbers have met a gap
                table[name] = table[name].astype(values.dtype)
            if values.dtype != object or values.strides != (0,):  # all None, as the table is
                table[name][done : done + len(values)] = values
        done += len(values)
    return table
