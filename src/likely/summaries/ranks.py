"""Order statistics of weighted values. Weights of None are all 1."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.selection import select

_SLACK = 1e-12  # of the total weight, so that rounding in a sum does not pick the next value
_UNWEIGHTED = np.empty(0)


def reached(values: Floats, weights: Floats | None, level: float) -> Floats:
    """The least value at or below which lies `level` of weight, along the last axis."""
    return _selected(values, weights, level)[0].reshape(values.shape[:-1])


def median(values: Floats, weights: Floats | None) -> float:
    """The point with half the weight on either side; the middle of them if there are many."""
    return float((_selected(values, weights, weight_of(values, weights) / 2) / 2).sum())


def centre_and_spread(values: Floats, weights: Floats | None) -> tuple[float, float]:
    """The lower median, and the median of the distances from it that are not 0, or else 1."""
    centre = float(reached(values, weights, weight_of(values, weights) / 2))
    apart = values != centre
    if not apart.any():
        return centre, 1.0
    return centre, median(abs(values[apart] - centre), None if weights is None else weights[apart])


def lowest(values: Floats, weights: Floats | None, level: float, out: Floats) -> None:
    """For each row of `values`, set `out` to the weights of its lowest, which add up to `level`."""
    bound = reached(values, weights, level)[:, None]
    if weights is None:
        np.less_equal(values, bound, out=out)
        if (out.sum(axis=1) == level).all():
            return
    row_weights = 1.0 if weights is None else weights
    np.multiply(values < bound, row_weights, out=out)
    tied = (values == bound) * row_weights
    out += tied * ((level - out.sum(axis=1)) / tied.sum(axis=1))[:, None]


def weight_of(values: Floats, weights: Floats | None) -> float:
    return float(values.shape[-1] if weights is None else weights.sum())


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else np.einsum("i,i", values, weights))


def _selected(values: Floats, weights: Floats | None, level: float) -> Floats:
    rows = values.reshape(-1, values.shape[-1])
    out, slack = np.empty((2, len(rows))), _SLACK * weight_of(values, weights)
    weights = _UNWEIGHTED if weights is None else weights
    # NumPy asks for huge pages, which fill several times as fast as a kernel's own.
    select(rows, weights, level, slack, np.empty(rows.shape[1] + len(weights)), out)
    return out
