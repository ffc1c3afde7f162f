"""The weight in each cell of a grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, finite, is_amount
from likely.kernels.binning import count_cells
from likely.registry import saveable


@saveable
class Bins(NamedTuple):
    """Each axis of `slots` has a place for each bin, and a last one for its empty cells."""

    edges: tuple[Floats, ...]
    slots: Floats
    cells: float

    @property
    def weight(self) -> float:
        return float(self.slots.sum())

    def merge(self, other: "Bins") -> "Bins":
        """Both on this grid, which must span the other."""
        return Bins(self.edges, self.slots + other.on(self.edges).slots, self.cells + other.cells)

    def scaled(self, factor: float) -> "Bins":
        return self._replace(slots=self.slots * factor)

    def on(self, edges: Sequence[Floats]) -> "Bins":
        """On a grid that spans this one. A bin that is cut shares its weight out by length."""
        slots = self.slots
        for axis, (old, new) in enumerate(zip(self.edges, edges, strict=True)):
            if old is not new:
                sources, targets, lengths = overlaps(old, new)
                fractions = np.append(lengths / np.diff(old)[sources], 1)
                pieces = np.moveaxis(slots, axis, -1)[..., np.append(sources, -1)] * fractions
                moved = np.zeros((*pieces.shape[:-1], len(new)))
                np.add.at(moved.T, np.append(targets, -1), pieces.T)
                slots = np.moveaxis(moved, -1, axis)
        return Bins(tuple(edges), slots, self.cells)

    def checks(self) -> Verdicts:
        return {
            "edges": self.edges
            and all(finite(e, len(e)) and (e[1:] > e[:-1]).all() for e in self.edges),
            "slots": are_amounts(self.slots, *map(len, self.edges)),
            "cells": is_amount(self.cells),
        }


def bins_of(cells: Floats, weights: Floats, edges: tuple[Floats, ...]) -> Bins | None:
    """The rows' counts, or None if a value is outside the grid. `weights` is empty if all are 1."""
    sizes = [len(along) for along in edges]
    slots = np.zeros(sizes)
    if not count_cells(
        cells, weights, np.concatenate(edges), np.cumsum([0, *sizes]), slots.ravel()
    ):
        return None
    blank = np.count_nonzero(np.isnan(cells).all(axis=1)) if slots.flat[-1] else 0
    slots.flat[-1] = 0
    return Bins(edges, slots, len(cells) - int(blank))


def overlaps(a: Floats, b: Floats) -> tuple[np.ndarray, np.ndarray, Floats]:
    """The pieces that two sets of bins have in common: each one's bin in both, and its length."""
    cuts = np.union1d(a, b)
    cuts = cuts[(cuts >= max(a[0], b[0])) & (cuts <= min(a[-1], b[-1]))]
    in_a, in_b = (np.searchsorted(along, cuts[:-1], side="right") - 1 for along in (a, b))
    return in_a, in_b, np.diff(cuts)
