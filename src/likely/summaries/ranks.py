"""Order statistics of weighted values. Weights of None are all 1."""

import math

import numpy as np

from likely.arrays import Floats

_SLACK = 1e-12  # of the total weight, so that rounding in a sum does not pick the next value


def reached(values: Floats, weights: Floats | None, level: float) -> Floats:
    """The least value at or below which lies `level` of weight, along the last axis."""
    count = values.shape[-1]
    if weights is None:
        rank = min(max(math.ceil(level - _SLACK * count), 1), count) - 1
        return np.partition(values, rank)[..., rank]
    order = values.argsort()
    below = weights[order].cumsum(axis=-1) < level - _SLACK * weights.sum()
    rank_of_each = np.minimum(below.sum(axis=-1, keepdims=True), count - 1)
    return np.take_along_axis(values, np.take_along_axis(order, rank_of_each, -1), -1)[..., 0]


def median(values: Floats, weights: Floats | None) -> float:
    """The point with half the weight on either side; the middle of them if there are many."""
    if weights is None:
        half = len(values) // 2
        parted = np.partition(values, half)
        return float(parted[half] if len(values) % 2 else parted[half] / 2 + parted[:half].max() / 2)
    order = values.argsort()
    sums = weights[order].cumsum()
    middle = sums.searchsorted(sums[-1] * np.array([0.5 - _SLACK, 0.5 + _SLACK]))
    return float((values[order[middle]] / 2).sum())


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
    own = 1.0 if weights is None else weights
    np.multiply(values < bound, own, out=out)
    tied = (values == bound) * own
    out += tied * ((level - out.sum(axis=1)) / tied.sum(axis=1))[:, None]


def weight_of(values: Floats, weights: Floats | None) -> float:
    return float(len(values) if weights is None else weights.sum())


def weighted_sum(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else np.einsum("i,i", values, weights))
