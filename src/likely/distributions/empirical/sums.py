"""Sums of standard normal bells about many points, arranged so that few need to be visited."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from likely.arrays import Floats, Integers
from likely.kernels import bell_sums
from likely.kernels.bell_sums import ABSENT, LEAF
from likely.kernels.binning import condense
from likely.kernels.lanes import LANES
from likely.kernels.sorting import sort_runs
from likely.threads import ordered_map

_LOG_ROOT_TAU = math.log(math.tau) / 2
_WORK = 2**22  # pairs of a query and a point: worth a thread, or worth a table
_FEW = 4096  # points, which are not worth condensing
_NARROW = 1 / 64  # the runs that are condensed
_LOG_TRUSTED = -30.0  # below this, the bells that matter are too far off to be condensed
_STEP, _MOST_PIECES = 1 / 8, 2**15
# From six values, a step apart, to the quintic between the middle two.
_QUINTIC = np.linalg.inv(np.vander(np.arange(-2.0, 4.0))).T


class LeafSums:
    """Points in two or more dimensions, in leaves of near neighbours."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        count, width = points.shape
        # Cut into slices along one axis, and each slice along the next.
        axes = min(width, 3)
        slices = math.ceil((count / LEAF) ** (1 / axes))
        leaves = slices**axes
        self._size = -(-count // (leaves * LANES)) * LANES
        order = np.arange(leaves * self._size)
        columns = np.nan_to_num(np.ascontiguousarray(points.T), copy=False)
        for axis in range(axes):
            carried = order.astype(float)
            sort_runs(columns[axis].take(order, mode="wrap"), carried, len(order) // slices**axis)
            order = carried.astype(np.int64)
        self._points = np.empty((width + 1, len(order)))
        columns.take(order, axis=1, mode="wrap", out=self._points[:-1])
        masses = np.append(weights, 0).take(order, mode="clip")  # the padding has no weight
        with np.errstate(divide="ignore"):
            self._points[-1] = np.maximum(np.log(masses), ABSENT)
            self._log_masses = np.log(masses.reshape(leaves, -1).sum(axis=1))
        leafed = self._points[:-1].reshape(width, leaves, -1)
        self._boxes = np.array([leafed.min(axis=2), leafed.max(axis=2)])

    def log_density(self, x: Floats) -> Floats:
        def part(rows: Floats, out: Floats) -> None:
            bell_sums.sum_leaves(self._points, self._size, self._boxes, self._log_masses, rows, out)

        x = np.ascontiguousarray(np.nan_to_num(x, nan=np.inf))  # NaN comes of an overflow
        return _in_parts(part, x, self._points.shape[1] // 4) - x.shape[1] * _LOG_ROOT_TAU


class SortedSums:
    """Sorted points in one dimension.

    Many points are condensed to fewer, and many queries read a table made from those. Wherever
    either could be wrong by 1e-7, the points themselves answer.
    """

    def __init__(self, points: Floats, weights: Floats) -> None:
        self._points, self._weights = points, weights
        self._tables: dict[bool, tuple[Floats, float]] = {}

    def log_density(self, x: Floats) -> Floats:
        return self._answer(x, tail=False)

    def log_below(self, x: Floats) -> Floats:
        return self._answer(x, tail=True)

    @cached_property
    def reversed(self) -> "SortedSums":
        return SortedSums(-self._points[::-1], self._weights[::-1].copy())

    def _answer(self, x: Floats, tail: bool) -> Floats:
        if len(x) * min(len(self._points), _FEW) < _WORK:
            return self._summed(x, tail)
        if tail not in self._tables:
            self._tables[tail] = self._table(tail)
        pieces, origin = self._tables[tail]
        out = _in_parts(lambda a, b: bell_sums.interpolate(pieces, origin, _STEP, a, b), x, 32)
        if len(lacking := np.flatnonzero(np.isnan(out))):
            out[lacking] = self._summed(x[lacking], tail)
        return out

    def _table(self, tail: bool) -> tuple[Floats, float]:
        """The quintics' coefficients, NaN where the sixth difference shows that they may be off."""
        middle = self._points[len(self._points) // 2]
        reach = _MOST_PIECES * _STEP / 2
        low, high = np.clip(self._points[[0, -1]] - middle + [-8, 8], -reach, reach)
        nodes = middle + low + _STEP * np.arange(int((high - low) / _STEP))
        values = self._condensed._exact(nodes, tail)
        values[values < _LOG_TRUSTED] = np.nan
        pieces = np.lib.stride_tricks.sliding_window_view(values, 6)[1:-1] @ _QUINTIC
        sixth = abs(np.diff(values, 6))
        pieces[~(np.maximum(sixth[1:], sixth[:-1]) < 4e-6)] = np.nan
        return pieces, float(nodes[3])

    def _summed(self, x: Floats, tail: bool) -> Floats:
        out = self._condensed._exact(x, tail)
        if self._condensed is not self and len(far := np.flatnonzero(out < _LOG_TRUSTED)):
            out[far] = self._exact(x[far], tail)
        return out

    def _exact(self, x: Floats, tail: bool) -> Floats:
        def part(rows: Floats, out: Floats) -> None:
            window = self._window(rows)
            if tail:
                bell_sums.sum_tails(self._points, self._weights, self._before, *window, rows, out)
            else:
                bell_sums.sum_windows(self._padded, *window, rows[:, None].copy(), out)
                out -= _LOG_ROOT_TAU

        out = _in_parts(part, np.nan_to_num(x).clip(-1e160, 1e160), len(self._points) // 4)
        return np.where(np.isnan(x), x, out)

    def _window(self, x: Floats) -> tuple[Integers, Integers]:
        """The points beyond which all the weight gives under e^-25 of what a neighbour does."""
        after = np.searchsorted(self._points, x)
        near = np.clip([after - 1, after], 0, len(self._points) - 1)
        margin = np.sqrt(2 * np.maximum(25 - np.log(self._weights[near]), 0))
        reach = np.hypot(self._points[near] - x, margin).min(axis=0) * (1 + 1e-12)
        return np.searchsorted(self._points, x - reach), np.searchsorted(self._points, x + reach)

    @cached_property
    def _condensed(self) -> "SortedSums":
        if len(self._points) <= _FEW:
            return self
        out = np.empty((2, len(self._points)))
        count = condense(self._points, self._weights, _NARROW, out)
        return SortedSums(*out[:, :count].copy())

    @cached_property
    def _padded(self) -> Floats:
        padded = np.full((2, len(self._points) + LANES), [[0.0], [ABSENT]])
        padded[0, :-LANES], padded[1, :-LANES] = self._points, np.log(self._weights)
        return padded

    @cached_property
    def _before(self) -> Floats:
        return np.r_[0, self._weights.cumsum()]


def _in_parts(fill: Callable[[Floats, Floats], None], x: Floats, cost: int) -> Floats:
    """What `fill(some of x, out)` writes, on threads. `cost` is about the work for each x."""
    out, size = np.empty(len(x)), max(_WORK // (cost + 1), 16)
    for _ in ordered_map(
        lambda i: fill(x[i : i + size], out[i : i + size]), range(0, len(x), size)
    ):
        pass
    return out
