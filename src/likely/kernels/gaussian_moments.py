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
from likely.kernels.conditioning import Workspace, centre, condition, new_workspace
from likely.kernels.lanes import LANES, load, repeat, root, store, total, where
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
    roots = new_tile(variable(1))
    own_shares = new_tile(variable(2))
    dense = np.empty(len(means), np.int64)
    # Gathering a row costs about its width, and summing it about the square of that.
    worth_gathering = rows * (width - 3) / (width + 16)
    for k in range(len(means)):
        dense[k] = rows <= TILE or width <= 3 or _count_positive(shares, k, rows) > worth_gathering
        row = rows if dense[k] else 0
        while row < rows:
            size = 0
            while row < rows and size < TILE:
                work.picks[size], own_shares[0, size] = row, shares[k, row]
                own_shares[1, size] = doubts[k, row]
                size += shares[k, row] > 0.0
                row += 1
            for i in range(size, padded(size)):
                own_shares[0, i] = own_shares[1, i] = 0.0
            found = int(load_patterns(cells, size, width - 1, work))
            _add_tile(
                work, found, size, own_shares[0], own_shares[1], means, precisions, k, roots, sums
            )
    for first in range(0, rows, TILE):
        size, found = pick_consecutive(first, rows, work.picks), -1
        for k in range(len(means)):
            if dense[k]:
                found = int(load_patterns(cells, size, width - 1, work)) if found < 0 else found
                _add_tile(
                    work,
                    found,
                    size,
                    shares[k][first:],
                    doubts[k][first:],
                    means,
                    precisions,
                    k,
                    roots,
                    sums,
                )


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
    doubts: Floats,
    means: Floats,
    precisions: Floats,
    k: int,
    roots: Floats,
    sums: Floats,
) -> None:
    tile, centred = work.tile, work.centred
    width = len(tile)
    for i in range(0, padded(size), LANES):
        store(roots, (0, i), root(load(shares, (i,))))
    if found:
        centre(tile, size, means, k, centred)
        for i in range(0, padded(size), LANES):
            store(work.notes, (WEIGHTS, i), load(doubts, (i,)))
        condition(work, size, precisions, k, sums)
    # With the root of its share in each row, one array serves both sides of the products.
    source = centred if found else tile
    for a in range(width):
        mean, left, right = repeat(0.0 if found else means[k, a]), repeat(0.0), repeat(0.0)
        for i in range(0, padded(size), 2 * LANES):
            u, v = load(roots, (0, i)), load(roots, (0, i + LANES))
            x, y = u * (load(source, (a, i)) - mean), v * (load(source, (a, i + LANES)) - mean)
            store(centred, (a, i), x)
            store(centred, (a, i + LANES), y)
            left, right = left + u * x, right + v * y
        sums[k, width, a] += total(left + right)
    _add_products(centred, padded(size), sums, k)


@inner
def _add_products(centred: Floats, size: int, sums: Floats, k: int) -> None:
    """Add the lower triangle of centred @ centred.T, four rows by two columns at a time.

    Some entries just above the diagonal are added to as well.
    """
    width = len(centred)
    for a in range(width % 4):
        for b in range(a + 1):
            l0 = r0 = repeat(0.0)
            for i in range(0, size, 2 * LANES):
                l0 += load(centred, (a, i)) * load(centred, (b, i))
                r0 += load(centred, (a, i + LANES)) * load(centred, (b, i + LANES))
            sums[k, a, b] += total(l0 + r0)
    for a in range(width % 4, width, 4):
        for b in range(0, a + 4, 2):
            c = min(b + 1, width - 1)
            l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = repeat(0.0)
            for i in range(0, size, LANES):
                x, y = load(centred, (b, i)), load(centred, (c, i))
                w0, w1 = load(centred, (a, i)), load(centred, (a + 1, i))
                w2, w3 = load(centred, (a + 2, i)), load(centred, (a + 3, i))
                l0, l1, l2, l3 = l0 + w0 * x, l1 + w1 * x, l2 + w2 * x, l3 + w3 * x
                r0, r1, r2, r3 = r0 + w0 * y, r1 + w1 * y, r2 + w2 * y, r3 + w3 * y
            _add_column(sums, k, a, b, total(l0), total(l1), total(l2), total(l3))
            if c > b:
                _add_column(sums, k, a, c, total(r0), total(r1), total(r2), total(r3))


@inline
def _add_column(
    sums: Floats, k: int, a: int, b: int, s0: float, s1: float, s2: float, s3: float
) -> None:
    sums[k, a, b] += s0
    sums[k, a + 1, b] += s1
    sums[k, a + 2, b] += s2
    sums[k, a + 3, b] += s3
