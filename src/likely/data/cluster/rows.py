"""Chosen columns of partitions: each worker cuts its own blocks, and sends back their summary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Label
from likely.data.block import Block
from likely.data.cells.columns import Array
from likely.data.cells.labels import Vocabulary
from likely.data.cells.leniency import STRICT, Leniency
from likely.data.fold import merged
from likely.data.holding import NEEDS_ALL_ROWS
from likely.data.rows import PerRow, Rows
from likely.data.sources.source import Source
from likely.errors import DataError
from likely.summaries.held import Held

# Blocks seed random draws by their offsets, and a worker does not know how many rows came before.
_ROWS_APART = 2**40


@dataclass(frozen=True)
class ColumnChoice:
    """What a worker needs to read its partition as the fit does."""

    names: tuple[str, ...]
    positions: Sequence[int | None]
    labels: Mapping[int, tuple[Label, ...]]
    weights: PerRow | None
    side: Mapping[str, PerRow]
    leniency: Leniency
    unchecked: bool = True

    def quietened(self) -> "ColumnChoice":
        return replace(self, leniency=self.leniency.quietened())

    def rows(self, part: Source, index: int) -> Rows:
        known = {
            at: Vocabulary(labels, self.leniency.uncased(self.names[at]))
            for at, labels in self.labels.items()
        }
        extras = self.weights, self.side, self.leniency
        rows = _PartRows(part, self.names, self.positions, known, *extras)
        rows.unchecked &= self.unchecked
        rows.start = index * _ROWS_APART
        return rows.once()


class _Folded(NamedTuple):
    """What some partitions send back. `strays` has each one's warning, for each column."""

    rows: int
    summary: Any
    strays: dict[str, list[tuple[int, str]]]


class _PartRows(Rows):
    start = 0

    def _block(self, pieces: list[list[Array]], offset: int, count: int) -> Block:
        return replace(super()._block(pieces, offset, count), offset=self.start + offset)


class ClusterRows(Rows):
    """`fold` runs on the workers. `blocks` still works, by fetching one partition at a time."""

    remote = True

    def __init__(
        self,
        source: Any,
        names: tuple[str, ...],
        positions: Sequence[int | None],
        vocabularies: Mapping[int, Vocabulary],
        weights: PerRow | None,
        side: Mapping[str, PerRow],
        leniency: Leniency = STRICT,
    ) -> None:
        for name, value in {"weights": weights, **side}.items():
            if isinstance(value, np.ndarray):
                raise DataError(f"With Dask data, put {name} in a column, and give its name.")
        super().__init__(source, names, positions, vocabularies, weights, side, leniency)
        self.unchecked, self._listed = True, not vocabularies
        self._partitions = source
        self.choice = ColumnChoice(names, positions, self.labels, weights, side, leniency)

    def __getstate__(self) -> dict[str, Any]:
        """A job's closure may hold these rows, and must not drag their graph to each worker."""
        return self.__dict__ | dict.fromkeys(("_source", "_partitions", "_read"))

    def glance(self, size: int) -> Block | None:
        choice = self.choice.quietened()
        return self._partitions.first(lambda part, index: choice.rows(part, index).glance(size))

    def folded(self, summarise: Callable[[Block], Any], size: int) -> Any:
        """The merged summaries of all the blocks, or None if none has any."""
        self._list_labels()
        choice = replace(self.choice, labels=self.labels, unchecked=self.unchecked)

        def job(part: Source, index: int) -> _Folded:
            own = choice.quietened()
            summary = merged(map(summarise, own.rows(part, index).blocks(size)))
            if isinstance(summary, Held):
                raise DataError(NEEDS_ALL_ROWS)
            strays = {column: [(index, text)] for column, text in own.leniency.warned.items()}
            return _Folded(part.count or 0, summary, strays)

        self._partitions.count, summary, strays = self._partitions.reduced(job, _summed)
        for column, ((index, text), *others) in strays.items():
            more = f" There are others in {len(others):,} more of the partitions." * bool(others)
            choice.leniency.warn(column, f"In partition {index}: {text}{more}")
        self.unchecked = False
        return summary

    def _list_labels(self) -> None:
        """Workers must agree on each label's code before any of them summarises."""
        if self._listed:
            return
        choice = self.choice.quietened()

        def job(part: Source, index: int) -> Mapping[int, Vocabulary]:
            rows = choice.rows(part, index)
            for _ in rows.blocks(2**16):
                pass
            return rows._vocabularies

        for found in self._partitions.gathered(job):
            for at, met in found.items():
                self._vocabularies[at].extend(met)
        self._listed = True


def _summed(parts: Sequence[_Folded]) -> _Folded:
    strays: dict[str, list[tuple[int, str]]] = {}
    for part in parts:
        for column, found in part.strays.items():
            strays.setdefault(column, []).extend(found)
    return _Folded(sum(part.rows for part in parts), merged(part.summary for part in parts), strays)
