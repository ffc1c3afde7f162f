"""Sorting numbers by dealing them into equal bins, which needs almost no comparisons."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import OutVector, inner, kernel, variable

_MOST_BINS = 2**14
_BINS_PER_VALUE = 3
_SHORT = 24  # values in a bin, which insertion can finish


@inner
def _deal(values: Floats, carried: Floats, spare: Floats, ends: np.ndarray) -> int:
    """Put the values in order of bin, set `ends` to where each stops, and give the most in one."""
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    if low == high:
        return 0
    # Scaling keeps the widest range finite, and the narrowest's inverse too.
    unit = 0.25 if high - low > 1e300 else 2.0**600 if high - low < 1e-290 else 1.0
    scale, one = (len(ends) - 2) / (high * unit - low * unit), np.uint64(1)
    ends[:] = 0
    for i in range(len(values)):
        spare[0, i] = x = values[i]
        ends[np.uint64(np.int64((x * unit - low * unit) * scale)) + one] += one
    longest = reached = np.uint64(0)
    for at in range(len(ends)):
        longest, reached = max(longest, ends[at]), reached + ends[at]
        ends[at] = reached
    for i in range(len(carried)):
        spare[1, i] = carried[i]
    for i in range(len(values)):
        place = np.uint64(np.int64((spare[0, i] * unit - low * unit) * scale))
        values[ends[place]] = spare[0, i]
        if len(carried):
            carried[ends[place]] = spare[1, i]
        ends[place] += one
    return np.int64(longest)  # type: ignore[return-value]


@inner
def _insert(values: Floats, carried: Floats) -> None:
    for i in range(1, len(values)):
        j = i
        while j and values[np.uint64(j - 1)] > values[np.uint64(j)]:
            values[j - 1], values[j] = values[j], values[j - 1]
            if len(carried):
                carried[j - 1], carried[j] = carried[j], carried[j - 1]
            j -= 1


@kernel
def sort_runs(values: OutVector, carried: OutVector, run: int) -> None:
    """Sort each `run` of finite values in place, moving `carried` alike unless it is empty."""
    spare = np.empty((2 if len(carried) else 1, run))
    room = np.empty(min(_BINS_PER_VALUE * run, _MOST_BINS) + 2, np.uint64)
    for start in range(0, len(values), run):
        waiting = [(start, min(start + run, len(values)))]
        while waiting:
            first, stop = waiting.pop()
            # Many values go to few bins, so that each can then be dealt within the cache.
            bins = _BINS_PER_VALUE * (stop - first)
            ends = room[: (bins if bins <= _MOST_BINS else min(bins // 768, 2048)) + 2]
            if _deal(values[first:stop], carried[first:stop], spare, ends) > _SHORT:
                begin = first
                for at in range(len(ends)):
                    end = first + variable(ends[at])
                    if end - begin > _SHORT:
                        waiting.append((begin, end))
                    begin = end
        _insert(values[start : start + run], carried[start : start + run])
