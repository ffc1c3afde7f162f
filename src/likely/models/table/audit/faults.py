"""What is wrong with cells on their own, whatever the rest of their rows."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.core.audit.findings import PLAINLY_WRONG
from likely.data.block import Block
from likely.models.table.audit.usual import Usual, UsualLabels, UsualNumbers


class Fault(IntEnum):
    """Those up to `UNSEEN` leave a number worth weighing against its row."""

    NONE = 0
    FAR = 1
    IMPOSSIBLE = 2
    UNSEEN = 3
    SENTINEL = 4
    MISSPELT = 5
    OUTCAST = 6


class Faults(NamedTuple):
    """As (rows, columns).

    Attributes:
        tails: the chance of such a cell, or 1 where that depends on the row.
        read: the cells, with misspellings put right and those that say nothing empty.
    """

    kinds: Integers
    tails: Floats
    read: Floats

    @classmethod
    def of(cls, usual: Sequence[Usual], block: Block) -> "Faults":
        shape = block.cells.shape
        kinds, tails = np.zeros(shape, np.int64, order="F"), np.ones(shape, order="F")
        found = cls(kinds, tails, block.cells.copy(order="F"))
        for at, column in enumerate(usual):
            own = cls(kinds[:, at], tails[:, at], found.read[:, at])
            if isinstance(column, UsualLabels):
                own._mark_labels(column, column.meant(own.read, block.labels[at]))
            else:
                own._mark_numbers(column)
        return found

    @property
    def sound(self) -> Floats:
        """The cells that are fit to learn from."""
        return np.where(
            (self.kinds == Fault.NONE) | (self.kinds == Fault.MISSPELT), self.read, np.nan
        )

    def _mark_labels(self, usual: UsualLabels, meant: Floats) -> None:
        codes, counts = self.read, usual.counts
        self._mark(codes >= len(counts), Fault.OUTCAST, usual.column.novelty / 4)
        chance = counts[usual.outcasts].sum() / counts.sum() / 4
        self._mark(np.isin(codes, np.flatnonzero(usual.outcasts)), Fault.OUTCAST, chance)
        self._mark(meant == meant, Fault.MISSPELT, 1e-5)
        np.copyto(codes, meant, where=self.kinds != Fault.NONE)

    def _mark_numbers(self, usual: UsualNumbers) -> None:
        x, novelties = self.read, usual.column.novelties(self.read)
        self._mark(usual.are_far(x), Fault.FAR, 1)
        self._mark(novelties < 1, Fault.UNSEEN, novelties.min(initial=1))
        self._mark(usual.natural.excludes(x), Fault.IMPOSSIBLE, 1e-6)
        codes = (np.isnan(usual.column.known(x)) & (x == x)) | usual.are_codes(x)
        self._mark(codes, Fault.SENTINEL, PLAINLY_WRONG)
        x[codes] = np.nan

    def _mark(self, rows: Flags, fault: Fault, tail: float) -> None:
        self.kinds[rows], self.tails[rows] = fault, tail
