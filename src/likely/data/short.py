"""One small array of floats, as rows that cost next to nothing to open."""

from collections.abc import Iterator

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.rows import Rows


class ShortColumn(Rows):
    """They are not looked through for infinity, so whoever summarises them must notice it."""

    names, named, censored, count, side_names = ("x0",), False, False, 0, ()

    def __init__(self, values: Floats) -> None:
        self.block = Block(values[:, None])

    def blocks(self, size: int) -> Iterator[Block]:
        return self.block.blocks(size)

    def place(self, row: int) -> str:
        return f"row {row}"
