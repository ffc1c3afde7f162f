"""Sources that are several others, one after another."""

import bisect
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence

from likely.data.cells.columns import Kind
from likely.data.sources.source import Chunk, Source, StoredChunk, position_of
from likely.errors import DataError, listed


class PartsSource(Source):
    """Parts with the first one's columns, in any order."""

    def __init__(self, first: Source) -> None:
        self.names, self.named = first.names, first.named
        self._headings, self._starts = first.headings, [0]

    @property
    def headings(self) -> Sequence[str]:
        return self._headings

    @abstractmethod
    def parts(self) -> Iterator[Source]:
        """Each part, from the first."""

    @abstractmethod
    def part_name(self, index: int) -> str:
        """How a message names a part."""

    def located(self, row: int) -> tuple[int, int]:
        """The part that a row is in, and its position there."""
        index = bisect.bisect_right(self._starts, row) - 1
        return index, row - self._starts[index]

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        start = 0
        for index, part in enumerate(self.parts()):
            self._starts[index : index + 1] = [start]
            if part.count == 0:
                continue
            own = self._positions(part, index)
            for chunk in part.chunks([own[at] for at in columns], {own[at] for at in verbatim}):
                start += chunk.rows
                yield chunk

    def _positions(self, part: Source, index: int) -> list[int]:
        try:
            own = [position_of(name, part.names) for name in self.names]
        except DataError:
            own = []
        if len(set(own)) != len(part.names):
            raise DataError(
                f"The columns differ: {self.part_name(index)} has {listed(part.names)}, but the"
                f" first has {listed(self.names)}. Give each the same columns."
            )
        return own


class FilesSource(PartsSource):
    """The files that match a pattern."""

    replayed = True

    def __init__(self, files: Sequence[Source], names: Sequence[str]) -> None:
        super().__init__(files[0])
        self.files, self._file_names = files, names

    def parts(self) -> Iterator[Source]:
        return iter(self.files)

    def stored(self) -> Iterator[StoredChunk]:
        for index, file in enumerate(self.files):
            own = self._positions(file, index)
            for rows, columns in file.stored():
                yield rows, [columns[at] for at in own]

    def part_name(self, index: int) -> str:
        return self._file_names[index]

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        first = self.files[0]
        own = self._positions(first, 0)
        declared = first.declared([kinds[own.index(at)] for at in range(len(own))])
        return [declared[at] for at in own]

    def likely_labels(self) -> set[int] | None:
        found = self.files[0].likely_labels()
        own = self._positions(self.files[0], 0)
        return None if found is None else {own.index(at) for at in found}

    def place(self, row: int) -> str:
        index, within = self.located(row)
        return self.files[index].place(within)
