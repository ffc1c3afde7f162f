"""Distances and log densities of rows under Gaussians with full covariances."""

from likely.arrays import Floats
from likely.kernels.compiling import Matrices, OutMatrix, Strided, Vector, inline, inner, kernel
from likely.kernels.conditioning import centre, condition, new_workspace
from likely.kernels.lanes import LANES, Lanes, load, repeat, spread, store, where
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
            # Narrow rows are read so few times that centring them on the way is the cheaper.
            direct = not lacking and width <= 16
            if not direct:
                centre(tile, size, means, k, centred)
            if lacking:
                condition(work, size, precisions, k, work.no_sums)
            _distances(
                cells,
                tile if direct else centred,
                means[k] if direct else means[k, :0],
                size,
                whiteners,
                k,
                per_peak * log_peaks[k],
                per_distance,
                out,
                first,
            )
            for i in range(0, padded(size) if lacking else 0, LANES):
                term = load(out, (k, first + i)) + per_peak * load(notes, (GAINS, i))
                # Where nothing is observed, it is exactly 0 and not nearly.
                store(out, (k, first + i), where(load(notes, (EMPTIES, i)) == width, 0.0, term))


@inner
def _distances(
    cells: Floats,
    tile: Floats,
    mean: Floats,
    size: int,
    whiteners: Floats,
    k: int,
    offset: float,
    factor: float,
    out: Floats,
    first: int,
) -> None:
    """offset + factor * |whitener @ (row - mean)|², four of the triangle's rows at a time.

    `mean` is empty if the tile is centred already.
    """
    width = len(tile)
    for i in range(0, padded(size), STEP):
        if k == 0:
            fetch_ahead(cells, first + i)
        left = right = repeat(0.0)
        for a in range(width % 4):
            l0 = r0 = repeat(0.0)
            for b in range(a + 1):
                (x, y), entry = _deviations(tile, mean, b, i), spread(whiteners, (k, a, b))
                l0, r0 = l0 + entry * x, r0 + entry * y
            left, right = left + l0 * l0, right + r0 * r0
        for a in range(width % 4, width, 4):
            l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = repeat(0.0)
            for b in range(a + 4):
                x, y = _deviations(tile, mean, b, i)
                e0, e1 = spread(whiteners, (k, a, b)), spread(whiteners, (k, a + 1, b))
                e2, e3 = spread(whiteners, (k, a + 2, b)), spread(whiteners, (k, a + 3, b))
                l0, l1, l2, l3 = l0 + e0 * x, l1 + e1 * x, l2 + e2 * x, l3 + e3 * x
                r0, r1, r2, r3 = r0 + e0 * y, r1 + e1 * y, r2 + e2 * y, r3 + e3 * y
            left += l0 * l0 + l1 * l1 + l2 * l2 + l3 * l3
            right += r0 * r0 + r1 * r1 + r2 * r2 + r3 * r3
        store(out, (k, first + i), offset + factor * left)
        store(out, (k, first + i + LANES), offset + factor * right)


@inline
def _deviations(tile: Floats, mean: Floats, column: int, i: int) -> tuple[Lanes, Lanes]:
    x, y = load(tile, (column, i)), load(tile, (column, i + LANES))
    if len(mean):
        return x - spread(mean, (column,)), y - spread(mean, (column,))
    return x, y
