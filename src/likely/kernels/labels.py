"""Log probabilities and counts for columns of labels, in a mixture's components."""

from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import Indices, Matrix, OutMatrix, Strided, inner, kernel
from likely.kernels.tiles import TILE


@inner
def _places(cells: Floats, first: int, starts: Integers, column: int, places: Any) -> int:
    """Where each row's label is among all columns' labels. Empty cells come after them all."""
    size, labels = min(TILE, len(cells) - first), starts[column + 1] - starts[column]
    for i in range(size):
        code = cells[first + i, column]
        places[i] = starts[column] + int(code) if 0 <= code < labels else starts[-1]
    return size


@kernel
def add_label_terms(cells: Strided, starts: Indices, logs: Matrix, out: OutMatrix) -> None:
    """Add `logs[k, starts[column] + code]` to `out[k, row]`. The last of `logs[k]` is for empty."""
    places = np.empty(TILE, np.uint64)
    for first in range(0, len(cells), TILE):
        for column in range(cells.shape[1]):
            size = _places(cells, first, starts, column, places)
            for k in range(len(logs)):
                own, row = logs[k], out[k][first:]
                for i in range(size):
                    row[i] += own[places[i]]


@kernel
def add_label_counts(cells: Strided, starts: Indices, shares: Matrix, counts: OutMatrix) -> None:
    """Add `shares[k, row]` to `counts[starts[column] + code, k]`. The last row is for empty."""
    places = np.empty(TILE, np.uint64)
    turned = np.empty((TILE, len(shares)))
    for first in range(0, len(cells), TILE):
        for k in range(len(shares)):
            for i in range(min(TILE, len(cells) - first)):
                turned[i, k] = shares[k, first + i]
        for column in range(cells.shape[1]):
            for i in range(_places(cells, first, starts, column, places)):
                for k in range(len(shares)):
                    counts[places[i], k] += turned[i, k]
