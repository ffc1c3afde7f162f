"""Factors of many small covariance matrices at once.

LAPACK would cost microseconds a call on small ones, and on large ones its threads go on spinning
while the pool needs the cores.
"""

import math

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import OutMatrices, OutVector, Strided, inline, kernel, variable
from likely.kernels.lanes import LANES, load, repeat, spread, store
from likely.kernels.tiles import SLACK, STEP, aligned, padded


@inline
def combine(factors: Floats, row: int, start: int, stop: int, rows: Floats, out: Floats) -> None:
    """Set `out[row]` to `factors[row, start:stop] @ rows[start:stop]`. Rows have `SLACK`."""
    for j in range(0, out.shape[1] - SLACK, STEP):
        left = right = repeat(0.0)
        for b in range(start, stop):
            factor = spread(factors, (row, b))
            left += factor * load(rows, (b, j))
            right += factor * load(rows, (b, j + LANES))
        store(out, (row, j), left)
        store(out, (row, j + LANES), right)


@kernel
def factorise(
    covariances: Strided, whiteners: OutMatrices, precisions: OutMatrices, log_peaks: OutVector
) -> None:
    """From flattened covariances: the inverse of each Cholesky factor, and the precision.

    `log_peaks` gets the log density at the mean, or NaN if the matrix is not positive definite.
    """
    width = whiteners.shape[1]
    room = padded(width) + SLACK
    lower, upper, inverse = aligned(width, room), aligned(width, room), aligned(width, room)
    sums = aligned(width, room)
    for k in range(len(covariances)):
        log_peaks[k] = -width * math.log(math.tau) / 2
        for a in range(width):
            combine(lower, a, variable(0), a, upper, sums)
            root = math.sqrt(covariances[k, a * width + a] - sums[a, a])
            log_peaks[k] -= math.log(root) if root > 0.0 else np.nan
            scale = 1.0 / root
            for b in range(a + 1, width):
                lower[b, a] = upper[a, b] = (covariances[k, a * width + b] - sums[a, b]) * scale
            combine(lower, a, variable(0), a, inverse, sums)
            for b in range(a):
                inverse[a, b] = -sums[a, b] * scale
            inverse[a, a] = scale
        for a in range(width):
            for b in range(width):
                whiteners[k, a, b] = inverse[a, b]
                lower[b, a] = inverse[a, b]
        for a in range(width):
            combine(lower, a, a, width, inverse, sums)
            for b in range(width):
                precisions[k, a, b] = sums[a, b]
