"""All the rows in one block, for what cannot be done from a summary."""

from typing import NamedTuple

import numpy as np

from likely.data.block import Block, joined
from likely.data.fold import fold
from likely.data.holding import require_local
from likely.data.rows import Rows
from likely.families.base import Family
from likely.families.support import COLUMN_BLOCK, checked_fold


class _Blocks(NamedTuple):
    each: tuple[Block, ...]

    def merge(self, other: "_Blocks") -> "_Blocks":
        return _Blocks(self.each + other.each)


def all_rows(rows: Rows) -> Block:
    """A copy of the rows that have any weight."""
    require_local(rows)
    return joined(fold(rows, lambda block: _Blocks((block,)), COLUMN_BLOCK).each)


def held_rows(family: Family, rows: Rows) -> Block:
    """A copy of those that also have an observed cell, if the family can give them all."""

    def kept(block: Block) -> _Blocks:
        return _Blocks((block.informative() if np.isnan(block.cells).any() else block,))

    require_local(rows)
    return joined(checked_fold(family, rows, kept, COLUMN_BLOCK).each)
