"""Setting aside rows so far out that they would swamp every scale and every start."""

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block

_REACH = 5  # beyond the central 80% of a column, in widths of it
_LEAST_CLUSTER = 0.02


def wild_rows(block: Block) -> Flags:
    """The rows with a cell that is far out and in no cluster there, or whose noise is as large."""
    wild = np.zeros(len(block), dtype=bool)
    for at, column in enumerate(block.cells.T):
        order = column.argsort()[: np.count_nonzero(column == column)]
        if len(order):
            wild[order[_wild(column[order], block.row_weights[order])]] = True
            if (noise := block.side.get(f"noise {at}")) is not None:
                low, high = column[order[[len(order) // 4, len(order) * 3 // 4]]]
                wild |= (noise > _REACH * (high - low)) & (high > low) & (column == column)
    return wild


def _wild(values: Floats, weights: Floats) -> Flags:
    """For sorted values. A pile on one value, such as a code for "unknown", is no cluster."""
    reached = np.r_[0, weights.cumsum()]
    low, high = values[reached[1:].searchsorted(np.array([0.1, 0.9]) * reached[-1])]
    beyond = np.maximum(low - values, values - high)
    wild = (beyond > _REACH * (high - low)) & (high > low)
    far, near = values[wild], beyond[wild] / 10 + (high - low)
    first, stop = values.searchsorted(far - near), values.searchsorted(far + near, "right")
    few = reached[stop] - reached[first] < _LEAST_CLUSTER * reached[-1]
    wild[wild] = few | (values[first] == values[stop - 1])
    return wild
