"""About how far a column's values go, without holding any one row's extreme value."""

import math

import numpy as np

from likely.arrays import Floats
from likely.models.table.columns.transform import Transform

FEWEST_ROWS = 5  # that a drawn value or label, or a column's end, rests on
FEWEST_GUARDED = 10 * FEWEST_ROWS  # in a smaller table, most values are rare

_OUTER, _INNER = FEWEST_ROWS + np.arange(5), 2 * FEWEST_ROWS + np.arange(2, 7)  # ranks
_SHORTER = np.array([1, 0.5, 0.25, 0])  # on a curved scale, a gap among those ranks reaches too far
_STRIDE, _MOST_STRIDES = 1 / 32, 8  # of the range


def ends_of(values: Floats, counts: Floats, transform: Transform, reach: float) -> Floats:
    """The least and the greatest value if they are common, or else what others' spacing suggests.

    With a `reach` of 1, that is right for evenly spread values.
    """
    ends = values[[0, -1]]
    if counts.sum() < FEWEST_GUARDED:
        return ends
    for side, order in enumerate((1, -1)):
        z, ranks = transform.forward(values[::order]), counts[::order].cumsum()
        if ranks[0] < FEWEST_ROWS:
            outer, inner = (z[ranks.searchsorted(own - 0.5)].mean() for own in (_OUTER, _INNER))
            guesses = transform.inverse(outer + reach * _SHORTER * (outer - inner))
            near = abs(guesses - values[-side]) <= values[-1] - values[0]
            ends[side] = guesses[near.argmax()]
    return ends if ends[0] < ends[1] else values[[0, -1]]


def raised(high: float, x: Floats, width: float) -> float:
    """A column's upper end after more values. It moves in strides, and not far for a few rows."""
    beyond, stride = np.sort(x[x > high])[::-1], _STRIDE * width
    if not (len(beyond) and stride):
        return float(x.max(initial=high))
    shared = beyond[FEWEST_ROWS - 1] if len(beyond) >= FEWEST_ROWS else high
    limit = shared + _MOST_STRIDES * _STRIDE * (width + shared - high)
    return high + stride * math.ceil((min(beyond[0], limit) - high) / stride)
