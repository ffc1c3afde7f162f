"""Distances and log densities of rows under Gaussians with full covariances."""

from likely.arrays import Floats
from likely.kernels.compiling import Matrices, OutMatrix, Strided, Vector, inner, kernel, variable
from likely.kernels.conditioning import NARROW, centre, condition, deviations, new_workspace
from likely.kernels.lanes import LANES, load, repeat, rolled, spread, store, where
from likely.kernels.patterns import EMPTIES, GAINS, load_patterns
from likely.kernels.tiles import STEP, TILE, fetch_ahead, padded, pick_consecutive


@kernel
def gaussian_terms(
    cells: Strided,
    means: Strided,
    whiteners: Matrices,
    precisions: Matrices,
    log_peaks: Vector,
    per_peak: float,
    per_distance: float,
    out: OutMatrix,
) -> None:
    """Set `out[k, row]` to per_peak * log peak + per_distance * squared Mahalanobis distance.

    Both are those of the row's observed cells. Factors 1 and -1/2 give the log density.
    """
    rows, width = cells.shape
    work = new_workspace(width)
    tile, centred, notes = work.tile, work.centred, work.notes
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, work.picks)
        lacking = load_patterns(cells, size, width - 1, work)
        for k in range(len(means)):
            direct = not lacking and width <= NARROW
            if not direct:
                centre(tile, size, means, k, centred)
            if lacking:
                condition(work, size, precisions, k, work.no_sums)
            source, mean = (tile, means[k]) if direct else (centred, means[k, :0])
            terms, offset, start = out[k][first:], per_peak * log_peaks[k], variable(0)
            for stop in range((width - 1) % 4 + 1, width + 1, 4):
                rows_of = whiteners[k][start:stop]
                _add_squares(source, mean, size, rows_of, start, offset, per_distance, terms)
                start = stop
            for i in range(k * STEP, size, len(means) * STEP):
                fetch_ahead(cells, first + i)
            for i in range(0, padded(size) if lacking else 0, LANES):
                term = load(out, (k, first + i)) + per_peak * load(notes, (GAINS, i))
                # Where nothing is observed, it is exactly 0 and not nearly.
                store(out, (k, first + i), where(load(notes, (EMPTIES, i)) == width, 0.0, term))


@inner
def _add_squares(
    tile: Floats,
    mean: Floats,
    size: int,
    whitener: Floats,
    a: int,
    offset: float,
    factor: float,
    out: Floats,
) -> None:
    """Add factor * |whitener @ (row - mean)|², for up to four of a triangle's rows from `a` on.

    The first rows add to `offset` instead. `mean` is empty if the tile is centred already.
    """
    w, last = whitener, len(whitener) - 1
    second, third = min(1, last), min(2, last)
    b, c, d = a + second, a + third, a + last
    # The corner on the diagonal stays in registers.
    e00, e10, e11 = w[0, a], w[second, a], w[second, b]
    e20, e21, e22 = w[third, a], w[third, b], w[third, c]
    e30, e31, e32, e33 = w[last, a], w[last, b], w[last, c], w[last, d]
    m0, m1, m2, m3 = (mean[a], mean[b], mean[c], mean[d]) if len(mean) else (0.0, 0.0, 0.0, 0.0)
    for step in range(0, padded(size), STEP):
        l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = repeat(0.0)
        for j in range(a):
            rolled()
            x, y = deviations(tile, mean, j, step), deviations(tile, mean, j, step + LANES)
            e0, e1 = spread(w, (0, j)), spread(w, (1, j))
            e2, e3 = spread(w, (2, j)), spread(w, (3, j))
            l0, l1, l2, l3 = l0 + e0 * x, l1 + e1 * x, l2 + e2 * x, l3 + e3 * x
            r0, r1, r2, r3 = r0 + e0 * y, r1 + e1 * y, r2 + e2 * y, r3 + e3 * y
        for i, z0, z1, z2, z3 in (step, l0, l1, l2, l3), (step + LANES, r0, r1, r2, r3):
            x0 = load(tile, (a, i)) - m0
            z0 += e00 * x0
            squares = z0 * z0
            if last > 0:
                x1 = load(tile, (b, i)) - m1
                z1 = z1 + e10 * x0 + e11 * x1
                squares += z1 * z1
                if last > 1:
                    x2 = load(tile, (c, i)) - m2
                    z2 = z2 + e20 * x0 + e21 * x1 + e22 * x2
                    squares += z2 * z2
                    if last > 2:
                        z3 = z3 + e30 * x0 + e31 * x1 + e32 * x2 + e33 * (load(tile, (d, i)) - m3)
                        squares += z3 * z3
            store(out, (i,), (load(out, (i,)) if a else repeat(offset)) + factor * squares)
