"""What Gaussians with full covariances expect in a row's empty cells."""

from likely.kernels.compiling import Matrices, OutMatrix, OutStrided, Strided, kernel
from likely.kernels.conditioning import centre, condition, new_workspace
from likely.kernels.lanes import LANES, load, repeat, store, where
from likely.kernels.patterns import STDS, WEIGHTS, load_patterns
from likely.kernels.tiles import TILE, new_tile, padded, pick_consecutive

_NO_SAY = 1e-30  # a responsibility too small to move a fill, however far off its mean lies


@kernel
def gaussian_column(
    cells: Strided,
    means: Strided,
    precisions: Matrices,
    column: int,
    expected: OutMatrix,
    stds: OutMatrix,
) -> None:
    """Each component's conditional mean and std of `column`, which is empty in every row."""
    rows, width = cells.shape
    work = new_workspace(width)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, work.picks)
        load_patterns(cells, size, column, work)
        for k in range(len(means)):
            centre(work.tile, size, means, k, work.centred)
            condition(work, size, precisions, k, work.no_sums)
            for i in range(0, padded(size), LANES):
                store(expected, (k, first + i), means[k, column] + load(work.centred, (column, i)))
                store(stds, (k, first + i), load(work.notes, (STDS, i)))


@kernel
def gaussian_fill(
    cells: Strided,
    responsibilities: Strided,
    means: Strided,
    precisions: Matrices,
    filled: OutStrided,
) -> None:
    """Set `filled` to the cells, and each empty one to its means, by `responsibilities`."""
    rows, width = cells.shape
    work, summed = new_workspace(width), new_tile(width)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, work.picks)
        lacking = load_patterns(cells, size, width - 1, work)
        for k in range(len(means) if lacking else 0):
            for i in range(padded(size)):
                responsibility = responsibilities[k, first + i] if i < size else 0.0
                work.notes[WEIGHTS, i] = responsibility if responsibility > _NO_SAY else 0.0
            centre(work.tile, size, means, k, work.centred)
            condition(work, size, precisions, k, work.no_sums)
            for column in range(width):
                for i in range(0, padded(size), LANES):
                    weight = load(work.notes, (WEIGHTS, i))
                    term = weight * (means[k, column] + load(work.centred, (column, i)))
                    before = load(summed, (column, i)) if k else repeat(0.0)
                    store(summed, (column, i), before + where(weight > 0.0, term, 0.0))
        for i in range(size):
            for column in range(width):
                x = work.tile[column, i]
                filled[first + i, column] = x if x == x else summed[column, i]
