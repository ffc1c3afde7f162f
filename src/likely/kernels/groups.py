"""Finding each row's group, and adding the row to that group's sums."""

import math

import numpy as np

from likely.kernels.compiling import (
    Indices,
    OutIndices,
    OutMatrix,
    OutVector,
    Strided,
    StridedVector,
    Vector,
    inline,
    kernel,
)
from likely.kernels.counts import log_mass

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_AHEAD, _CACHED = 128, 2**14  # rows, and groups


@inline
def _slot(table: Indices, key: int, bits: int) -> int:
    """Where a key is in a table of (key, place + 1) pairs, or else where it belongs."""
    mixed = np.uint64(key) ^ (np.uint64(key) >> np.uint64(32))
    at = int(np.int64((mixed * _GOLDEN) >> np.uint64(64 - bits)))
    while table[2 * at + 1] and table[2 * at] != key:
        at = (at + 1) & ((1 << bits) - 1)
    return 2 * at


@kernel
def factorise(keys: Indices, places: OutVector, firsts: OutIndices) -> int:
    """The number of distinct keys. Sets each row's place among them, and each one's first row."""
    count, bits, low, high = 0, 10, keys[0], keys[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    if float(high) - float(low) < len(keys) < 2**31 and -(2**52) < low < 2**52:  # no need to hash
        direct = np.zeros(high - low + 1, np.int32)
        for row in range(len(keys)):
            if not direct[keys[row] - low]:
                firsts[count] = row
                count += 1
                direct[keys[row] - low] = count
            places[row] = direct[keys[row] - low] - 1
        return count
    table = np.zeros(2 << bits, np.int64)
    row = 0
    while row < len(keys):
        while row < len(keys) and 2 * count < 1 << bits:
            at = _slot(table, keys[row], bits)
            if not table[at + 1]:
                firsts[count] = row
                count += 1
                table[at], table[at + 1] = keys[row], count
            places[row] = table[at + 1] - 1
            row += 1
        if row < len(keys):
            bits += 1
            table = np.zeros(2 << bits, np.int64)
            for place in range(count):
                at = _slot(table, keys[firsts[place]], bits)
                table[at], table[at + 1] = keys[firsts[place]], place + 1
    return count


@kernel
def add_moments(
    values: StridedVector, codes: StridedVector, weights: Vector, out: OutMatrix
) -> float:
    """Add each value to `out[code]`, by West's update. Rows with an empty cell are skipped.

    `out` has the weight, rows, mean, scatter, least and greatest, and may have a seventh column
    for Σ weight * (log mean - log value). The result only keeps the early loads from being dropped.
    """
    touched = 0.0
    for row in range(len(values)):
        if not row % _AHEAD and len(out) > _CACHED:  # many loads at once hide the memory's delay
            for code in codes[row : row + _AHEAD]:
                touched += out[int(code), 0] + out[int(code), 5] if code == code else 0.0
        x = values[row]
        if x != x or codes[row] != codes[row]:
            continue
        at, weight = int(codes[row]), weights[row] if len(weights) else 1.0
        before, old = out[at, 0], out[at, 2]
        fraction, gap = weight / (before + weight), x - old
        mean = old + gap * fraction if fraction <= 0.5 else x - gap * (before / (before + weight))
        out[at, 0], out[at, 2] = before + weight, mean
        out[at, 1] += 1
        out[at, 3] += gap * (before * fraction) * gap
        out[at, 4] = min(out[at, 4], x) if before else x
        out[at, 5] = max(out[at, 5], x) if before else x
        if out.shape[1] > 6 and before:
            out[at, 6] += before * (old / mean - 1 - math.log(old / mean))
            out[at, 6] += weight * (x / mean - 1 - math.log(x / mean))
    return touched


@kernel
def add_events(
    counts: Strided, sizes: StridedVector, codes: StridedVector, weights: Vector, out: OutMatrix
) -> None:
    """Add to `out[code]`: the weight, rows and exposure, and from the fifth column, each count."""
    for row in range(len(counts)):
        if counts[row, 0] != counts[row, 0] or codes[row] != codes[row]:
            continue
        at, weight = int(codes[row]), weights[row] if len(weights) else 1.0
        out[at, 0] += weight
        out[at, 1] += 1
        out[at, 2] += weight * sizes[row]
        for column in range(counts.shape[1]):
            out[at, 4 + column] += weight * counts[row, column]


@kernel
def add_log_masses(
    counts: Strided,
    sizes: StridedVector,
    codes: StridedVector,
    weights: Vector,
    shares: bool,
    out: OutMatrix,
) -> None:
    """After `add_events`, add to the fourth column each row's log mass at its group's rates."""
    for row in range(len(counts)):
        size = sizes[row]
        if counts[row, 0] != counts[row, 0] or codes[row] != codes[row] or not size:
            continue
        at, total = int(codes[row]), 0.0
        for column in range(counts.shape[1]):
            count, rate = counts[row, column], out[at, 4 + column] / out[at, 2]
            if not (shares and size == 1):
                total += log_mass(count, rate * size)
            elif count:
                total += math.log(rate)
        if shares and size != 1:  # shares are Poisson counts, given their total
            total -= log_mass(size, size)
        out[at, 3] += total * (weights[row] if len(weights) else 1.0)
