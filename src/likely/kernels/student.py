"""Student t components: what rescales a Gaussian's distances and weights."""

from likely.kernels.column_slopes import fall
from likely.kernels.compiling import Matrix, OutMatrix, Vector, kernel
from likely.kernels.elementary import log
from likely.kernels.lanes import LANES, counting, load, repeat, root, store, total, where
from likely.kernels.tiles import padded


@kernel
def subtract_falls(
    distances: Matrix, rows: int, observed: Vector, df: Vector, out: OutMatrix
) -> None:
    """Take (df + observed cells) / 2 * log(1 + squared distance / df) from `out`."""
    for k in range(len(df)):
        inverse = 1.0 / df[k]
        for i in range(0, padded(rows), LANES):
            y = load(distances, (k, i)) * inverse
            u = 1.0 + y
            logs = where(y < 1e300, log(u) + (y - (u - 1.0)) / u, y)
            store(out, (k, i), load(out, (k, i)) - 0.5 * (df[k] + load(observed, (i,))) * logs)


@kernel
def stretch_scales(distances: Matrix, observed: Vector, df: Vector, scales: OutMatrix) -> None:
    """Turn a Gaussian's conditional stds into a Student t's, which widen with the distance."""
    for k in range(len(df)):
        for i in range(0, len(observed) - 8, LANES):
            stretch = (df[k] + load(distances, (k, i))) / (df[k] + load(observed, (i,)))
            store(scales, (k, i), load(scales, (k, i)) * root(stretch))


@kernel
def rescale_shares(
    distances: OutMatrix, rows: int, observed: Vector, etas: Vector, shares: Matrix, sums: OutMatrix
) -> None:
    """Replace each squared distance by the row's share times its expected precision.

    `sums[k]` gets their total, and the first two derivatives in eta = 1 / df of minus the falls.
    """
    for k in range(len(etas)):
        eta = etas[k]
        weight = slope = bend = repeat(0.0)
        for i in range(0, padded(rows), LANES):
            q, cells = load(distances, (k, i)), load(observed, (i,))
            share = where(counting(i) < rows, load(shares, (k, i)), 0.0)
            g, g1, g2, r = fall(eta, where(share > 0.0, where(q < 1e300, q, 1e300), 0.0))
            stretch = 1.0 + eta * cells
            store(distances, (k, i), share * stretch * r)
            weight += share * stretch * r
            slope -= 0.5 * share * (cells * g + stretch * g1)
            bend -= share * (cells * g1 + 0.5 * stretch * g2)
        sums[k, 0], sums[k, 1], sums[k, 2] = total(weight), total(slope), total(bend)
