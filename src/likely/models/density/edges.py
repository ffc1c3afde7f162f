"""Choosing a column's bins, and widening them for values that come later."""

import math

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError
from likely.summaries.moments import Moments
from likely.summaries.ordered import Ordered

MOST_SLOTS = 2**24
_MOST_EQUAL = 1000
_MOST_GROWING = 32


def most_bins(width: int) -> int:
    """How many equal bins a column gets at most, on a grid of `width` columns."""
    return min(max(round(2 ** (20 / width)), 16), _MOST_EQUAL)


def automatic_edges(sample: Ordered, whole: Moments, width: int = 1) -> Floats:
    """Freedman and Diaconis's bins, for a column that has the moments `whole`.

    Rounded values get a whole number of steps in each bin, since otherwise they would form a comb.
    """
    span, most = whole.high - whole.low, most_bins(width)
    spread = sample.quartile_range or 1.349 * math.sqrt(whole.variance)
    fewest = math.log2(whole.weight) + 1 if width == 1 else 2
    size = min(2 * spread * whole.weight ** (-1 / (width + 2)), span / fewest)
    if step := sample.step:
        size = max(round(size / step), 1) * step
    low, high = whole.low, whole.high
    if span > most * size:  # equal bins for the bulk alone
        bulk = sample.values[abs(sample.values - sample.quantile(0.5)) <= (most - 1) * size / 2]
        low, high = (bulk[0], bulk[-1]) if len(bulk) > 1 else sample.quantile(0.5) + np.r_[0, size]
    if step:
        edges = low - step / 2 + size * np.arange(math.ceil((high - low + step / 2) / size) + 1)
    else:
        edges = np.linspace(low, high, max(math.ceil((high - low) / size - 1e-9), 1) + 1)
    return extended_edges(np.unique(edges), whole.low, whole.high, most)


def extended_edges(edges: Floats, low: float, high: float, most: int) -> Floats:
    """With bins added to reach `low` and `high`: equal up to `most` in all, or else growing."""
    sizes = np.diff(edges)
    reaches = max(edges[0] - low, 0), max(high - edges[-1], 0)
    if not any(reaches):
        return edges
    usual = float(np.median(sizes))
    equal = len(sizes) + sum(reaches) / usual <= most

    def offsets(reach: float, outermost: float) -> Floats:
        if not reach:
            return np.empty(0)
        if equal:
            return np.arange(1, math.floor(reach / usual + 1e-9) + 2, dtype=np.float64) * usual
        first = 2 * outermost
        last = max(reach * (1 + 1e-9), first)
        count = math.ceil(math.log2(last) - math.log2(first)) + 1
        return np.geomspace(first, last, min(count, _MOST_GROWING))

    before, after = edges[0] - offsets(reaches[0], sizes[0]), offsets(reaches[1], sizes[-1])
    # The last bin holds its upper edge, and must go on holding it.
    top = np.nextafter(edges[-1], np.inf) if len(after) else edges[-1]
    return np.unique(np.r_[before, edges[:-1], top, edges[-1] + after])


def require_room(counts: list[int]) -> None:
    """Refuse a grid with these numbers of bins, if it is too large to hold."""
    if math.prod(count + 1 for count in counts) > MOST_SLOTS:
        raise DataError(
            f"A histogram of {len(counts)} column{'s' * (len(counts) > 1)} would need a grid of "
            f"10^{sum(map(math.log10, counts)):.1f} cells or more, which is too large to hold. Use "
            "fewer columns or bins, or a mixture, lk.mixture(), which has no grid."
        )
