"""The one loop over data: summarise each block, on threads, and merge the summaries in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias, TypeVar, cast

from likely import progress
from likely.data.block import Block
from likely.data.rows import Rows
from likely.errors import DataError
from likely.threads import ordered_map


class Blocks(Protocol):
    """Rows that can be read in blocks any number of times."""

    @property
    def count(self) -> int | None: ...

    @property
    def remote(self) -> bool:
        """Whether they are on Dask workers, and so are `RemoteBlocks`."""

    def blocks(self, size: int) -> Iterator[Block]: ...


class RemoteBlocks(Blocks, Protocol):
    def folded(self, summarise: Callable[[Block], Any], size: int) -> Any:
        """The merged summaries of all the blocks, or None if none has any."""


class Mergeable(Protocol):
    def merge(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Mergeable)
Answer = TypeVar("Answer")
_Part: TypeAlias = Block | Callable[[], Block]


def fold(rows: Blocks, summarise: Callable[[Block], Summary], size: int) -> Summary:
    """The merged summaries of `size` rows at a time, leaving out rows of weight 0.

    The blocks and the order of merging are fixed, so the result is the same to the last bit
    whatever the source and the number of threads. Dask partitions are summarised on their workers,
    so `summarise` must return all that it finds, and blocks end where partitions do.
    """

    def counted(block: Block) -> Summary | None:
        block = block.counted()
        return summarise(block) if len(block) else None

    summary: Summary | None
    if rows.remote:
        summary = cast(RemoteBlocks, rows).folded(counted, size)
    else:
        summary = merged(each(rows, counted, size))
    if summary is None:
        cause = "all the weights are zero" if rows.count else "the data are empty"
        raise NoRowsError(f"There are no rows to fit: {cause}.")
    return summary


def merged(parts: Iterable[Summary | None]) -> Summary | None:
    summary: Summary | None = None
    for part in parts:
        if part is not None:
            summary = part if summary is None else summary.merge(part)
    return summary


@dataclass(frozen=True)
class Changed:
    """Rows whose every block goes through `change`, wherever it is summarised."""

    rows: Blocks
    change: Callable[[Block], Block]

    @property
    def count(self) -> int | None:
        return self.rows.count

    @property
    def remote(self) -> bool:
        return self.rows.remote

    def blocks(self, size: int) -> Iterator[Block]:
        return map(self.change, self.rows.blocks(size))

    def folded(self, summarise: Callable[[Block], Any], size: int) -> Any:
        change = self.change
        return cast(RemoteBlocks, self.rows).folded(lambda block: summarise(change(block)), size)


def each(rows: Blocks, answer: Callable[[Block], Answer], size: int) -> Iterator[Answer]:
    """The answer for each block, in order, worked out on threads."""
    if rows.count is not None and rows.count <= size:
        return map(answer, rows.blocks(size))
    return _each_of_many(rows, answer, size)


def _each_of_many(rows: Blocks, answer: Callable[[Block], Answer], size: int) -> Iterator[Answer]:
    def answered(part: _Part) -> tuple[int, Answer]:
        block = part if isinstance(part, Block) else part()
        return len(block), answer(block)

    # A block that its own worker copies is still in that core's cache when it is used.
    parts: Iterator[_Part] = (
        rows.deferred(size) if isinstance(rows, Rows) and rows.in_memory else rows.blocks(size)
    )
    with progress.task("Reading", rows.count) as advance:
        for count, result in ordered_map(answered, parts):
            advance(count, "rows")
            yield result


class NoRowsError(DataError):
    """Nothing was left to summarise, which spoils a fit but not an update."""
