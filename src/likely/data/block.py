"""A block: a few thousand rows in the one form that kernels and families read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from likely.arrays import Floats, Label, taken_rows
from likely.checks import Verdicts, are_amounts, are_cells, are_codes, are_labels, shaped
from likely.registry import saveable

_NO_WEIGHTS = np.empty(0)


@saveable
@dataclass(slots=True)  # never changed, but a frozen class takes three times as long to make
class Block:
    """Consecutive rows of the chosen columns. The arrays may be views of the caller's data.

    Attributes:
        cells: (rows, columns), float64 with any strides. NaN is an empty cell, and nothing is
            infinite. A label's cell holds its position in `labels`.
        weights: each row's frequency, contiguous, finite and not negative; None when all are 1.
        offset: how many rows of the source come before this block.
        labels: for each label column, by position, the labels met so far.
        side: other values that belong to each row, such as `trials`, by name.
    """

    cells: Floats
    weights: Floats | None = None
    offset: int = 0
    labels: Mapping[int, tuple[Label, ...]] = field(default_factory=dict)
    side: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def kernel_weights(self) -> Floats:
        """The weights as kernels take them: empty when all are 1."""
        return _NO_WEIGHTS if self.weights is None else self.weights

    @property
    def count(self) -> int:
        return len(self)

    @property
    def remote(self) -> bool:
        return False

    def take(self, rows: Any) -> "Block":
        """The rows chosen by a slice, positions or flags, with all that belongs to them."""
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return Block(
            self.cells[rows] if isinstance(rows, slice) else taken_rows(self.cells, rows),
            None if self.weights is None else self.weights[rows],
            self.offset,
            self.labels,
            {name: values[rows] for name, values in self.side.items()},
        )

    def weighted(self, weights: Floats | None) -> "Block":
        return Block(self.cells, weights, self.offset, self.labels, self.side)

    def counted(self) -> "Block":
        """Without the rows of weight 0, which must have no say in anything."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(self.weights > 0)

    def informative(self) -> "Block":
        """Without the rows that have no observed cell."""
        return self.take((self.cells == self.cells).any(axis=1))

    def blocks(self, size: int) -> Iterator["Block"]:
        """The rows in smaller blocks, so that a block can stand in for a whole source."""
        if len(self) <= size:
            return iter((self,))
        return (self.take(slice(first, first + size)) for first in range(0, len(self), size))

    def checks(self) -> Verdicts:
        rows, width = self.cells.shape
        return {
            "cells": shaped(self.cells, rows, width)
            and ("upper" in self.side or are_cells(self.cells, rows, width)),
            "weights": self.weights is None or are_amounts(self.weights, rows),
            "labels": all(
                at < width and are_labels(labels) and are_codes(self.cells[:, at], len(labels))
                for at, labels in self.labels.items()
            ),
            "side": all(shaped(values, rows) for values in self.side.values()),
        }


def joined(blocks: Sequence[Block]) -> Block:
    """Blocks of one source, one after another."""
    first, last = blocks[0], blocks[-1]
    return Block(
        np.concatenate([block.cells for block in blocks]),
        None if first.weights is None else np.concatenate([block.row_weights for block in blocks]),
        first.offset,
        last.labels,
        {name: np.concatenate([block.side[name] for block in blocks]) for name in first.side},
    )
