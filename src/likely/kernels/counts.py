"""The sums of rows of counts, for rates and shares."""

import math

from likely.kernels.compiling import (
    OutMatrix,
    OutVector,
    Strided,
    StridedVector,
    Vector,
    inner,
    kernel,
    variable,
)
from likely.kernels.elementary import rint
from likely.kernels.lanes import LANES, add_at, counting, load, repeat, total, where
from likely.kernels.tiles import STEP, aligned


@inner
def log_mass(count: float, mean: float) -> float:
    """The Poisson log mass, as a deviance from that at `mean == count` so that nothing cancels."""
    if count < 100:
        return (count * math.log(mean) if count else 0.0) - mean - math.lgamma(count + 1)
    gap = (mean - count) / count
    if abs(gap) < 1e-3:
        shortfall = gap * gap * (1 / 2 - gap * (1 / 3 - gap * (1 / 4 - gap / 5)))
    else:
        shortfall = gap - math.log(mean / count)
    stirling = (1 - (1 - 2 / (7 * count * count)) / (30 * count * count)) / (12 * count)
    return -count * shortfall - math.log(math.tau * count) / 2 - stirling


@kernel
def tally(values: Vector, tallies: OutMatrix) -> bool:
    """Add to `tallies[:, count]`, unless a value is neither empty nor a count that has a place.

    There is a row for each of a step of neighbours, so that equal ones need not wait in turn.
    """
    room, body = tallies.shape[1], len(values) - len(values) % STEP
    last, faults = aligned(variable(1), variable(STEP))[0], repeat(0.0)
    for i in range(STEP):
        last[i] = values[body + i] if body + i < len(values) else math.nan
    for i in range(0, body + STEP, LANES):
        x = load(values, (i,)) if i < body else load(last, (i - body,))
        count = where(x > 0.0, where(x < room - 1, rint(x), room - 1), 0.0)
        found = where(x == x, 1.0, 0.0)
        faults += where(x == count, 0.0, found)
        add_at(tallies, counting(i % STEP) * room + count, found)
    return total(faults) == 0.0


@kernel
def count_sums(
    cells: Strided, weights: Vector, sizes: StridedVector, shares: bool, out: OutVector
) -> bool:
    """Set `out` to the weight, rows, exposure, best log-likelihood, and then each count's total.

    `sizes` holds each row's exposure, or one for all. For `shares` it is the number of trials, and
    if `out` has room, the rest of them are one more count. Without `sizes`, the trials are the
    row's total. The result tells whether every row is possible. Wholly empty rows are skipped.
    """
    width, rest = cells.shape[1], len(out) > cells.shape[1] + 4
    out[:] = 0.0
    for summing in (True, False):
        for row in range(len(cells)):
            summed, empty, whole = 0.0, 0, True
            for column in range(width):
                count = cells[row, column]
                summed, empty = summed + count, empty + (count != count)
                whole &= 0 <= count < math.inf and count % 1 == 0
            if empty == width:
                continue
            weight = weights[row] if len(weights) else 1.0
            size = sizes[min(row, len(sizes) - 1)] if len(sizes) else summed
            fits = size >= summed and size % 1 == 0 if shares else size > 0 or size == summed == 0
            if not (whole and fits):
                return False
            for column in range(width + rest):
                count = cells[row, column] if column < width else size - summed
                if summing:
                    out[4 + column] += weight * count
                elif size:
                    out[3] += weight * log_mass(count, out[4 + column] / out[2] * size)
            if summing:
                out[0], out[1], out[2] = out[0] + weight, out[1] + 1, out[2] + weight * size
            elif shares:  # shares are Poisson counts, given their total
                out[3] -= weight * log_mass(size, size)
    return True
