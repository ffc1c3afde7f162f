"""Synthetic rows for the benchmarks."""

import numpy as np


def clusters(rows, width, count, seed=0):
    """Rows from correlated, partly overlapping normals, and rough means to start from."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, 6 / np.sqrt(width), (count, width))
    cells, groups = rng.standard_normal((rows, width)), rng.integers(count, size=rows)
    for group, centre in enumerate(centres):
        root = np.eye(width) + rng.normal(0, 0.5 / np.sqrt(width), (width, width))
        cells[groups == group] = cells[groups == group] @ root + centre
    return cells, centres + rng.normal(0, 0.3, centres.shape)


def with_gaps(cells, share):
    return np.where(np.random.default_rng(1).random(cells.shape) < share, np.nan, cells)
