"""What Gaussians with full covariances expect in a row's empty cells."""

import math

from likely.kernels.compiling import Matrices, OutMatrix, Strided, kernel
from likely.kernels.conditioning import centre, condition_run, new_workspace
from likely.kernels.lanes import LANES, load, repeat, store
from likely.kernels.patterns import load_runs
from likely.kernels.tiles import TILE, pick_consecutive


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
    picks, tile, centred, runs, covariance, pulls = new_workspace(width)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        found = load_runs(cells, picks, size, tile, runs)
        for k in range(len(means)):
            centre(tile, size, means, k, centred)
            for run in range(found):
                condition_run(precisions, k, runs, run, centred, covariance, pulls)
                at = 0
                for a in range(runs[run, 2]):
                    at += runs[run, 3 + a] < column
                mean, std = means[k, column], math.sqrt(covariance[at, at])
                # Lanes past the run's end are written again by the next run, or are padding.
                for i in range(runs[run, 0], runs[run, 1], LANES):
                    store(expected, (k, first + i), mean + load(centred, (column, i)))
                    store(stds, (k, first + i), repeat(std))


@kernel
def gaussian_fill(
    cells: Strided, shares: Strided, means: Strided, precisions: Matrices, filled: OutMatrix
) -> None:
    """Add to each empty cell of `filled` its conditional means, weighted by `shares`."""
    rows, width = cells.shape
    picks, tile, centred, runs, covariance, pulls = new_workspace(width)
    for first in range(0, rows, TILE):
        size = pick_consecutive(first, rows, picks)
        found = load_runs(cells, picks, size, tile, runs)
        for k in range(len(means)):
            centre(tile, size, means, k, centred)
            for run in range(found):
                condition_run(precisions, k, runs, run, centred, covariance, pulls)
                for a in range(runs[run, 2]):
                    column = runs[run, 3 + a]
                    for i in range(runs[run, 0], runs[run, 1]):
                        value = means[k, column] + centred[column, i]
                        filled[first + i, column] += shares[k, first + i] * value
