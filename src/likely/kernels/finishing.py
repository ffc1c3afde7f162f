"""Last steps of an answer, which NumPy takes slowly along a short or strided axis."""

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels.compiling import (
    OutIndices,
    OutStrided,
    OutVector,
    Strided,
    StridedVector,
    kernel,
)


@kernel
def fill_gaps(fills: StridedVector, cells: OutStrided, column: int) -> None:
    for row in range(min(len(fills), len(cells))):
        x, fill = cells[row, column], fills[row]
        cells[row, column] = x if x == x else fill


def likeliest(table: Floats) -> tuple[Integers, Floats]:
    """The first place of each row's highest value, and that value."""
    places, highest = np.empty(len(table), np.int64), np.empty(len(table))
    _likeliest(table, places, highest)
    return places, highest


@kernel
def _likeliest(table: Strided, places: OutIndices, highest: OutVector) -> None:
    for row in range(table.shape[0]):
        place, best = 0, table[row, 0]
        for column in range(1, table.shape[1]):
            value = table[row, column]
            place, best = column if value > best else place, max(best, value)
        places[row], highest[row] = place, best
