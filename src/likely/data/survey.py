"""A first pass over the rows, for fits that search: each column's moments, and a subsample."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block, joined
from likely.data.fold import Blocks, fold
from likely.kernels.diagonal import diagonal_terms
from likely.kernels.patterns import pattern_order
from likely.kernels.tiles import block_rows, scratch
from likely.summaries.moments import Columns, column_moments

# Simulated rows often come from `default_rng(0)`. The same draws would choose rows by their values.
_OWN_STREAM = 0x5EED
EVENLY = Columns(())


@dataclass(frozen=True)
class Survey:
    """What is known of some rows before fitting them.

    The subsample is a priority sample: each row gets its importance over a uniform draw, and the
    highest are kept. Rows far from the rest are more important, so a rare cluster is not missed.

    Attributes:
        rows: how many have any weight, and any observed cell.
        weight: their total weight.
        kept: the rows with the highest priorities, or all of them.
        ranks: (2, kept rows): their importances and priorities.
        room: how many rows may be kept.
    """

    rows: int
    weight: float
    columns: Columns
    kept: Block
    ranks: Floats
    room: int

    @property
    def has_empty(self) -> bool:
        return any(moments.cells < self.rows for moments in self.columns.each)

    def merge(self, other: "Survey") -> "Survey":
        kept, ranks = joined([self.kept, other.kept]), np.hstack([self.ranks, other.ranks])
        return Survey(
            self.rows + other.rows,
            self.weight + other.weight,
            self.columns.merge(other.columns),
            *_highest(kept, ranks, self.room + 1),
            self.room,
        )

    def of_columns(self, count: int) -> "Survey":
        """What is known of the first `count` columns."""
        kept = Block(self.kept.cells[:, :count], self.kept.weights)
        return replace(self, columns=Columns(self.columns.each[:count]), kept=kept)

    def sample(self, size: int) -> Block:
        """At most `size` rows, weighted to stand for all, with like patterns side by side."""
        block, size = self.kept, min(size, self.room)
        if len(block) > size:
            block, (importance, priority) = _highest(block, self.ranks, size + 1)
            weights = block.row_weights * np.maximum(1, priority.min() / importance)
            weights[priority.argmin()] = 0  # the first row left out sets the threshold
            block = block.weighted(weights * (self.weight / weights.sum())).counted()
        return grouped(block) if self.has_empty else block


def survey(
    rows: Blocks,
    width: int,
    room: int,
    seed: int,
    check: Callable[[Block], object] = id,
    reference: Columns | None = None,
) -> Survey:
    """Survey the rows, keeping at most `room` of them. `check` sees each block first.

    A row is remote by the moments of its own block, or else of `reference`. By `EVENLY`, none is.
    """

    def of_block(block: Block) -> Survey:
        check(block)
        columns = Columns(column_moments(block.cells, block.kernel_weights))
        if all(moments.cells < len(block) for moments in columns.each):
            block = block.informative()
        draws = 1 - np.random.default_rng([seed, block.offset, _OWN_STREAM]).random(len(block))
        importance = block.row_weights
        if reference != EVENLY:
            importance = importance * (1 + _remoteness(block.cells, reference or columns))
        highest = _highest(block, np.array([importance, importance / draws]), room + 1)
        return Survey(len(block), block.total_weight, columns, *highest, room)

    return fold(rows, of_block, block_rows(1, width))


def grouped(block: Block) -> Block:
    """The block with rows that lack the same cells side by side."""
    order = pattern_order(block.cells)
    return block if order is None else block.take(order)


def _remoteness(cells: Floats, columns: Columns) -> Floats:
    """Each row's mean squared distance from the columns' means, in standard deviations."""
    centres = np.array([[(m.mean, m.variance if m.scatter > 0 else 1) for m in columns.each]])
    out = scratch(1, len(cells))
    diagonal_terms(cells, centres[..., 0], centres[..., 1], 0.0, 1 / cells.shape[1], out)
    return np.fmin(out[0, : len(cells)], len(cells))


def _highest(block: Block, ranks: Floats, count: int) -> tuple[Block, Floats]:
    if len(block) <= count:
        return block, ranks
    chosen = np.sort(ranks[1].argpartition(-count)[-count:])
    return block.take(chosen), ranks[:, chosen]
