"""Weighted order statistics, by a quickselect that has no unpredictable branch."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import OutMatrix, OutVector, Strided, Vector, inner, kernel


@kernel
def select(
    values: Strided, weights: Vector, level: float, slack: float, work: OutVector, out: OutMatrix
) -> None:
    """For each row of `values`, the least at or below which lies `level` of weight, give or take.

    `out[0]` is for `level - slack`, and `out[1]` for `level + slack`. Empty weights are all 1.
    NaN counts as infinite. `work` has room for one row and the weights.
    """
    kept, own = work[: values.shape[1]], work[values.shape[1] :]
    for k in range(len(values)):
        for i in range(len(kept)):
            kept[i] = values[k, i] if values[k, i] < np.inf else np.inf
        for i in range(len(own)):
            own[i] = weights[i]
        size, left, above = len(kept), level - slack, np.nan
        while True:
            a, b, c = kept[size // 7], kept[size // 2], kept[size - 1 - size // 5]
            pivot = max(min(a, b), min(max(a, b), c))
            below, reached, higher = _weigh(kept[:size], own, pivot)
            if below >= left and below > 0:
                size, above = _keep(kept[:size], own, pivot, 1.0), pivot
            elif reached < left and higher:
                size, left = _keep(kept[:size], own, pivot, -1.0), left - reached
            else:
                break
        out[0, k] = out[1, k] = pivot
        if reached < left + 2 * slack:
            for i in range(size):
                above = kept[i] if pivot < kept[i] and not above < kept[i] else above
            out[1, k] = above if above == above else pivot


@inner
def _weigh(values: Floats, weights: Floats, pivot: float) -> tuple[float, float, bool]:
    """The weight below the pivot, that at or below it, and whether any value is higher."""
    fewer = more = 0
    for i in range(len(values)):
        fewer += values[i] < pivot
        more += values[i] > pivot
    if not len(weights):
        return float(fewer), float(len(values) - more), more > 0
    below = reached = 0.0
    for i in range(len(values)):
        below += weights[i] * (values[i] < pivot)
        reached += weights[i] * (values[i] <= pivot)
    return below, reached, more > 0


@inner
def _keep(values: Floats, weights: Floats, pivot: float, sign: float) -> int:
    """Move the values below the pivot to the front, or with a sign of -1, those above it."""
    count, bound = np.uint64(0), sign * pivot
    for i in range(len(values)):
        value = values[i]
        values[count] = value
        if len(weights):
            weights[count] = weights[i]
        count += np.uint64(sign * value < bound)
    return np.int64(count)  # type: ignore[return-value]
