"""The range of a column's sound values, judged from values of which some may be wrong."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.rules.base import at_most

# Months, days, hours, minutes, weeks, angles, percentages, and ratings.
_NATURAL = (1, 12), (1, 31), (1, 366), (0, 23), (0, 59), (1, 53), (0, 360), (0, 100), (0, 1)
_RATINGS = (1, 5), (1, 7), (0, 6), (1, 10), (0, 10)
_GAP = 0.5  # of the range of the values within it
_MOST_WRONG, ALWAYS_FEW = 0.03, 12  # as a share of a column, and in rows


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    def excludes(self, x: Floats) -> Flags:
        return (x < self.low) | (x > self.high)


def few(count: int) -> int:
    """The most of `count` cells that could all be slips."""
    return int(min(max(ALWAYS_FEW, _MOST_WRONG * count), count / 10))


def natural_range(x: Floats) -> Range:
    """A usual pair of ends, such as 1 and 12, at which these sorted values all but stop."""
    most, whole = few(len(x)), bool(np.count_nonzero(x % 1) <= few(len(x)))
    for low, high in _NATURAL + _RATINGS * int(whole) if most else ():
        inside = x[(low <= x) & (x <= high)]
        if len(x) - len(inside) > most or (high == 1 and whole) or not (whole or low == 0):
            continue
        span, rating = high - low + whole, (low, high) in _RATINGS
        # The more values are past an end, the plainer it must be. Ratings look much like counts.
        steep = (2 if len(x) - len(inside) <= ALWAYS_FEW else 8) * (4 if rating else 1)
        band = max(span // 12, 1) if whole else span / 12
        pressed = (
            np.count_nonzero(inside > high - band)
            >= (0.5 if rating else 0.2) * len(inside) * band / span
        )
        if pressed and inside[0] <= (50 if high == 100 else low + band):
            lower = low if _is_cliff(-x[::-1], -low, steep) else -math.inf
            return Range(lower, high if _is_cliff(x, high, steep) else math.inf)
    return Range(0) if 0 < x.searchsorted(0) <= most and _is_cliff(-x[::-1], 0, 10) else Range()


def _is_cliff(x: Floats, end: float, steep: float) -> bool:
    """Whether the values just within `end` are `steep` times as many as those just beyond."""
    excess = x[x > end] - end
    if not len(excess):
        return True
    reach = excess[len(excess) // 2]
    beyond = np.count_nonzero(excess <= reach)
    within = np.count_nonzero((end - reach < x) & (x <= end))
    return bool(within >= steep * beyond and at_most(int(beyond), int(beyond + within), 0.5) < 0.01)


def bulk_range(x: Floats) -> Range:
    """Up to the middle of any wide gap that parts a few of these sorted values from the rest."""
    most = few(len(x))
    if not most or x[most] == x[-most - 1]:
        return Range()
    core = x[most:-most]
    # On this scale, neither a skewed column's tail nor a heavy one has wide gaps.
    origin = 0 if core[0] >= 0 else core[len(core) // 2]
    sizes = abs(core - origin)
    unit = np.quantile(sizes[sizes > 0], 0.01 if core[0] >= 0 else 0.9) / 2
    z = np.arcsinh((x - origin) / unit)
    step, share, ends = np.median(np.diff(np.unique(core))), _GAP * (1 + 40 / len(x)), []
    for outward, other in (-z[most::-1], -z[-most - 1]), (z[-most - 1 :], z[most]):
        wide = np.diff(outward) > share * (outward[:-1] - other)
        wide &= unit * np.diff(np.sinh(outward)) > 3.5 * step
        at = int(wide.argmax())
        ends.append((outward[at] + outward[at + 1]) / 2 if wide.any() else math.inf)
    low, high = origin + unit * np.sinh([-ends[0], ends[1]])
    return Range(float(low), float(high))


def are_a_group(chosen: Flags, others: Sequence[Floats]) -> bool:
    """Whether another column picks these rows out, as no accident would."""
    count = np.count_nonzero(chosen)
    for x in others if count >= 3 else ():
        own = np.sort(x[chosen])
        low, high = own[[count // 10, -1 - count // 10]]
        if 0 < np.count_nonzero((low <= x) & (x <= high)) <= 2 * count:
            return True
    return False
