"""All the rows at once, for fits that rank them, and random choices among them."""

import sys
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Integers
from likely.data.block import Block, joined
from likely.data.fold import Blocks, fold
from likely.errors import DataError

NEEDS_ALL_ROWS = (
    "This fit needs all the rows at once, so it cannot run on Dask partitions. Give it a computed"
    " sample, such as frame.sample(frac=0.01).compute()."
)


def held(rows: Blocks) -> Block:
    """Every row that has any weight, in one block, which may be a view of the user's array."""
    if rows.remote:  # they may be there because no one machine holds them
        raise DataError(NEEDS_ALL_ROWS)
    whole: Any = lambda block: block  # noqa: E731  (there is never a second block to merge)
    return fold(rows, whole, sys.maxsize)


def condensed(block: Block) -> Block:
    """With adjacent copies of a row made one, so that a random search sees copies as a weight."""
    bits = block.cells.view(np.int64)
    copies = np.flatnonzero(bits[1:, 0] == bits[:-1, 0]) + 1
    for column in bits.T[1:]:
        copies = copies[column[copies] == column[copies - 1]]
    if len(copies):
        firsts = np.delete(np.arange(len(block)), copies)
        block = block.take(firsts).weighted(np.add.reduceat(block.row_weights, firsts))
    return block if block.weights is None or (block.weights != 1).any() else block.weighted(None)


def subsample(block: Block, size: int, rng: np.random.Generator) -> Block:
    """About `size` rows that stand for all, one from each equal slice of the weight."""
    if len(block) <= size:
        return block
    places = (np.arange(size) + rng.random(size)) / size
    if block.weights is None:
        return block.take((places * len(block)).astype(np.int64))
    sums = block.weights.cumsum()
    rows, counts = np.unique(sums.searchsorted(places * sums[-1]), return_counts=True)
    return block.take(rows).weighted(counts.astype(float))


class Thinned(NamedTuple):
    """A share of the rows, chosen at random as they are folded, and the weight of them all."""

    blocks: tuple[Block, ...]
    weight: float
    whole: bool

    @staticmethod
    def of(block: Block, share: float) -> "Thinned":
        draws = np.random.default_rng([block.offset, len(block)]).random(len(block))
        kept = block.take(draws < share)
        return Thinned((kept,) if len(kept) else (), block.total_weight, share >= 1)

    def merge(self, other: "Thinned") -> "Thinned":
        return Thinned(self.blocks + other.blocks, self.weight + other.weight, self.whole)

    @property
    def sample(self) -> Block:
        block = joined(self.blocks)
        return block if self.whole else as_sampled(block)


def as_sampled(block: Block) -> Block:
    """Thinned rows, with weights that add up to as many independent rows as they are worth."""
    if block.weights is None:
        return block
    relative = block.weights / block.weights.max()
    return block.weighted(
        np.minimum(relative * relative.sum() / (relative @ relative), block.weights)
    )


def random_subsets(block: Block, count: int, size: int, rng: np.random.Generator) -> Integers:
    """(count, size): sets of rows, in which the heavier are likelier, and repeats are rare."""
    sums, picks = block.row_weights.cumsum(), np.empty((count, size), np.int64)
    again = np.ones((count, size), bool)
    for _ in range(8):
        picks[again] = sums.searchsorted(rng.random(np.count_nonzero(again)) * sums[-1])
        picks.sort()
        again[:, 0], again[:, 1:] = False, picks[:, 1:] == picks[:, :-1]
    return rng.permuted(picks, axis=1)
