"""Setting rows aside in groups, for families that need a group's rows together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from likely.arrays import Integers, Label
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block, joined
from likely.data.rows import Rows
from likely.data.spool import Spool

_BATCH_CELLS = 2**24  # of the groups that are gathered in memory at a time


def split(rows: Rows) -> Iterator[tuple[Label, Any]]:
    """Each label that has an observed cell, with its rows. The source is read once."""
    by = len(rows.names) - 1
    spool = Spool(lambda: map(_labelled, rows.blocks(COLUMN_BLOCK)), lambda b: 2 * b.cells.nbytes)
    counts, observed = np.zeros((2, 0), np.int64)
    for block in spool:
        codes, size = _codes(block), len(block.labels[by])
        known = codes if rows.censored else codes[~np.isnan(block.cells[:, :-1]).all(axis=1)]
        counts, observed = (
            np.pad(total, (0, size - len(total))) + np.bincount(new, minlength=size)
            for total, new in ((counts, codes), (observed, known))
        )
    labels, most = rows.labels[by], _BATCH_CELLS // len(rows.names)
    for code in np.flatnonzero((counts > most) & (observed > 0)).tolist():
        pieces = _Pieces(spool, code)
        yield labels[code], _GroupRows(rows, pieces, int(counts[code]))
    small = np.flatnonzero((counts <= most) & (observed > 0))
    batches = counts[small].cumsum() // most
    for batch in np.split(small, np.flatnonzero(np.diff(batches)) + 1) if len(small) else ():
        wanted = np.zeros(len(counts), bool)
        wanted[batch] = True
        held = joined([block.take(wanted[_codes(block)]) for block in spool])
        held = without_group(held.take(sorting(_codes(held))))
        stops = counts[batch].cumsum().tolist()
        for code, first, stop in zip(batch.tolist(), [0, *stops], stops, strict=False):
            yield labels[code], _GroupRows(rows, [held.take(slice(first, stop))], stop - first)


def sorting(codes: Integers) -> Integers:
    """The stable order of some codes, by radix where they are few."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0))).argsort(kind="stable")


def without_group(block: Block) -> Block:
    last = block.cells.shape[1] - 1
    labels = {at: known for at, known in block.labels.items() if at != last}
    return Block(block.cells[:, :last], block.weights, block.offset, labels, block.side)


class _GroupRows:
    """One group's rows, which a family reads as it would a whole source's."""

    unchecked = remote = False

    def __init__(self, rows: Rows, pieces: Iterable[Block], count: int) -> None:
        self._pieces, self.count = pieces, count
        self.names, self.named, self.censored = rows.names[:-1], rows.named, rows.censored
        self.side_names = rows.side_names
        self.labels = {at: own for at, own in rows.labels.items() if at < len(self.names)}

    def place(self, row: int) -> str:
        return f"row {row} of the group"

    def blocks(self, size: int) -> Iterator[Block]:
        held: list[Block] = []
        offset = 0
        for piece in self._pieces:
            held.append(piece)
            total = sum(map(len, held))
            if total >= size or (total and offset + total == self.count):
                whole = replace(joined(held), labels=self.labels)
                stop = total if offset + total == self.count else total - total % size
                for first in range(0, stop, size):
                    yield replace(
                        whole.take(slice(first, min(first + size, stop))), offset=offset + first
                    )
                held, offset = [whole.take(slice(stop, None))], offset + stop


class _Pieces:
    """The rows of a group that is too large to hold."""

    def __init__(self, blocks: Iterable[Block], code: int) -> None:
        self._blocks, self._code = blocks, code

    def __iter__(self) -> Iterator[Block]:
        return (without_group(b.take(b.cells[:, -1] == self._code)) for b in self._blocks)


def _labelled(block: Block) -> Block:
    """A row with no label belongs to no group."""
    block = block.counted()
    return block.take(~np.isnan(block.cells[:, -1]))


def _codes(block: Block) -> Integers:
    return block.cells[:, -1].astype(np.int64)
