"""Rows that repeat an earlier one, in a table where that is no coincidence."""

import numpy as np
from numpy.typing import NDArray

from likely.core.audit.findings import Finding, Kind

Hashes = NDArray[np.uint64]

_TRIED_ROWS = 8192  # that the chance of a coincidence is judged from
_FEW_COPIES = 3


def scrambled(bits: Hashes, salt: int) -> Hashes:
    """SplitMix64's finaliser. Sums of these tell rows apart, if each column has its own salt."""
    bits = bits + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


class Repeats:
    """Takes rows in order, and keeps eight bytes of each."""

    def __init__(self) -> None:
        self._rows: list[Hashes] = []
        self._first: list[Hashes] = []

    def add(self, keys: Hashes) -> None:
        """`keys` is (columns, rows), and is equal for equal cells and 0 for empty ones."""
        cells = np.array([scrambled(column, at) for at, column in enumerate(keys)])
        self._rows.append(cells.sum(axis=0) * keys.any(axis=0))
        if (room := _TRIED_ROWS - sum(part.shape[1] for part in self._first)) > 0:
            self._first.append(cells[:, :room].copy())

    def findings(self, level: float) -> list[Finding]:
        hashes = np.concatenate([np.empty(0, np.uint64), *self._rows])
        _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
        rows = np.flatnonzero((firsts[places] != np.arange(len(hashes))) & (hashes != 0))
        # Where most rows have many copies, the table is too coarse for a repeat to be a fault.
        if not len(rows) or np.mean(np.bincount(places)[places] > _FEW_COPIES) > 0.5:
            return []
        chance = _chance_of_agreeing(np.hstack(self._first)) * len(firsts)
        if not chance < level:
            return []
        return [
            Finding(row, None, None, None, chance, Kind.REPEATED, f"the same as row {first}")
            for row, first in zip(rows.tolist(), firsts[places[rows]].tolist(), strict=True)
        ]


def _chance_of_agreeing(cells: Hashes) -> float:
    """That two different records agree in every column.

    Columns depend on each other, so it is also judged from the pairs that agree in all but one.
    """
    totals, distinct = np.unique(cells.sum(axis=0), return_index=True)
    if len(totals) < 2:
        return 1.0
    # A lone column's repeats are all that is known of how often its values agree.
    agreeing = np.array([_agreeing(x) for x in (cells[:, distinct] if cells[1:].size else cells)])
    nearly = np.array([_agreeing(totals - column[distinct]) for column in cells])
    floor = 1 / len(totals) ** 2
    return float(max(np.maximum(agreeing, floor).prod(), nearly @ agreeing / (1 - agreeing).sum()))


def _agreeing(hashes: Hashes) -> float:
    """The share of pairs that are equal."""
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts @ (counts - 1) / (len(hashes) * (len(hashes) - 1)))
