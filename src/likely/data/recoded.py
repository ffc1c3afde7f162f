"""Rows that are changed block by block, for an estimator that reads them as any others."""

from collections.abc import Callable, Iterator
from typing import Any

from likely.arrays import Label
from likely.data.block import Block
from likely.data.fold import Changed
from likely.data.rows import Rows


class Recoded(Rows):
    """`change` keeps each row in its place, and may add the side values named in `added`."""

    def __init__(
        self, rows: Rows, change: Callable[[Block], Block], added: tuple[str, ...] = ()
    ) -> None:
        self._rows, self._changed = rows, Changed(rows, change)
        self.names, self.named, self.remote = rows.names, rows.named, rows.remote
        self._side, self.unchecked = (*rows.side_names, *added), False

    @property
    def count(self) -> int | None:
        return self._rows.count

    @property
    def labels(self) -> dict[int, tuple[Label, ...]]:
        return self._rows.labels

    def once(self) -> Rows:
        return self

    def place(self, row: int) -> str:
        return self._rows.place(row)

    def blocks(self, size: int) -> Iterator[Block]:
        return self._changed.blocks(size)

    def folded(self, summarise: Callable[[Block], Any], size: int) -> Any:
        return self._changed.folded(summarise, size)
