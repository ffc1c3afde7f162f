"""The sums from which Gaussians with full covariances are estimated."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import (
    Matrices,
    Matrix,
    OutMatrices,
    Strided,
    inline,
    inner,
    kernel,
    variable,
)
from likely.kernels.conditioning import (
    NARROW,
    Workspace,
    centre,
    condition,
    deviations,
    new_workspace,
)
from likely.kernels.lanes import LANES, Lanes, load, repeat, store, total, where
from likely.kernels.patterns import WEIGHTS, load_patterns
from likely.kernels.tiles import TILE, new_tile, padded, pick_consecutive


@kernel
def gaussian_sums(
    cells: Strided,
    shares: Matrix,
    doubts: Matrix,
    means: Strided,
    precisions: Matrices,
    sums: OutMatrices,
) -> None:
    """Add each component's weighted sums, about its own mean, to `sums`.

    `sums[k]` is (width + 1, width): the lower triangle of the scatter, then the sum of the
    deviations. An empty cell contributes its conditional mean, and its conditional covariance
    times `doubts`, which differ from `shares` only for Student t components.
    """
    rows, width = cells.shape
    work = new_workspace(width)
    weighted = new_tile(variable(4))
    own_shares = new_tile(variable(1))[0]
    dense = np.empty(len(means), np.int64)
    # Gathering a row costs about its width, and summing it about the square of that.
    worth_gathering = rows * (width - 3) / (width + 16)
    for k in range(len(means)):
        dense[k] = rows <= TILE or width <= 3 or _count_positive(shares, k, rows) > worth_gathering
        row = rows if dense[k] else 0
        while row < rows:
            size = 0
            while row < rows and size < TILE:
                work.picks[size], own_shares[size] = row, shares[k, row]
                work.notes[WEIGHTS, size] = doubts[k, row]
                size += shares[k, row] > 0.0
                row += 1
            for i in range(size, padded(size)):
                own_shares[i] = work.notes[WEIGHTS, i] = 0.0
            found = int(load_patterns(cells, size, width - 1, work))
            _add_tile(work, found, size, own_shares, means, precisions, k, weighted, sums)
    for first in range(0, rows, TILE):
        size, found = pick_consecutive(first, rows, work.picks), -1
        for k in range(len(means)):
            if dense[k]:
                found = int(load_patterns(cells, size, width - 1, work)) if found < 0 else found
                for i in range(0, padded(size), LANES):
                    store(own_shares, (i,), load(shares, (k, first + i)))
                    if found:
                        store(work.notes, (WEIGHTS, i), load(doubts, (k, first + i)))
                _add_tile(work, found, size, own_shares, means, precisions, k, weighted, sums)


@inner
def _count_positive(shares: Floats, k: int, rows: int) -> float:
    count = repeat(0.0)
    for i in range(0, padded(rows), LANES):
        count += where(load(shares, (k, i)) > 0.0, 1.0, 0.0)
    return total(count)


@inner
def _add_tile(
    work: Workspace,
    found: int,
    size: int,
    shares: Floats,
    means: Floats,
    precisions: Floats,
    k: int,
    weighted: Floats,
    sums: Floats,
) -> None:
    width = len(work.tile)
    direct = not found and width <= NARROW
    if not direct:
        centre(work.tile, size, means, k, work.centred)
    if found:
        condition(work, size, precisions, k, sums)
    tile, mean = (work.tile, means[k]) if direct else (work.centred, means[k, :0])
    start = variable(0)
    for stop in range((width - 1) % 4 + 1, width + 1, 4):
        _add_corner(tile, mean, padded(size), shares, start, stop, weighted, sums[k])
        _add_products(tile, mean, padded(size), weighted, start, sums[k])
        start = stop


@inline
def _add_corner(
    tile: Floats,
    mean: Floats,
    size: int,
    shares: Floats,
    a: int,
    stop: int,
    weighted: Floats,
    sums: Floats,
) -> None:
    """The sums of up to four columns from `a` on, among themselves. They are kept `weighted`."""
    d = stop - 1
    b, c = min(a + 1, d), min(a + 2, d)
    m0, m1, m2, m3 = (mean[a], mean[b], mean[c], mean[d]) if len(mean) else (0.0, 0.0, 0.0, 0.0)
    s0 = s1 = s2 = s3 = s00 = s10 = s11 = s20 = s21 = s22 = s30 = s31 = s32 = s33 = repeat(0.0)
    for i in range(0, size, LANES):
        share = load(shares, (i,))
        x0, x1 = load(tile, (a, i)) - m0, load(tile, (b, i)) - m1
        w0, w1 = share * x0, share * x1
        s0, s1, s00, s10, s11 = s0 + w0, s1 + w1, s00 + w0 * x0, s10 + w1 * x0, s11 + w1 * x1
        if c > b:
            x2, x3 = load(tile, (c, i)) - m2, load(tile, (d, i)) - m3
            w2, w3 = share * x2, share * x3
            s2, s20, s21, s22 = s2 + w2, s20 + w2 * x0, s21 + w2 * x1, s22 + w2 * x2
            s3, s30, s31, s32 = s3 + w3, s30 + w3 * x0, s31 + w3 * x1, s32 + w3 * x2
            s33 += w3 * x3
            if a:
                store(weighted, (0, i), w0)
                store(weighted, (1, i), w1)
                store(weighted, (2, i), w2)
                store(weighted, (3, i), w3)
    last = len(tile)
    sums[last, a] += total(s0)
    sums[a, a] += total(s00)
    if b > a:
        sums[last, b] += total(s1)
        sums[b, a] += total(s10)
        sums[b, b] += total(s11)
    if c > b:
        sums[last, c] += total(s2)
        sums[c, a] += total(s20)
        sums[c, b] += total(s21)
        sums[c, c] += total(s22)
    if d > c:
        sums[last, d] += total(s3)
        sums[d, a] += total(s30)
        sums[d, b] += total(s31)
        sums[d, c] += total(s32)
        sums[d, d] += total(s33)


@inline
def _add_products(
    tile: Floats, mean: Floats, size: int, weighted: Floats, a: int, sums: Floats
) -> None:
    """The products of the four `weighted` columns from `a` on with the earlier ones, in pairs."""
    for b in range(0, a, 2):
        l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = repeat(0.0)
        for i in range(0, size, LANES):
            x, y = deviations(tile, mean, b, i), deviations(tile, mean, b + 1, i)
            w0, w1 = load(weighted, (0, i)), load(weighted, (1, i))
            w2, w3 = load(weighted, (2, i)), load(weighted, (3, i))
            l0, l1, l2, l3 = l0 + w0 * x, l1 + w1 * x, l2 + w2 * x, l3 + w3 * x
            r0, r1, r2, r3 = r0 + w0 * y, r1 + w1 * y, r2 + w2 * y, r3 + w3 * y
        _add_column(sums, a, b, l0, l1, l2, l3)
        if b + 1 < a:
            _add_column(sums, a, b + 1, r0, r1, r2, r3)


@inline
def _add_column(sums: Floats, a: int, b: int, s0: Lanes, s1: Lanes, s2: Lanes, s3: Lanes) -> None:
    sums[a, b] += total(s0)
    sums[a + 1, b] += total(s1)
    sums[a + 2, b] += total(s2)
    sums[a + 3, b] += total(s3)
