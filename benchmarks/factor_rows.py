"""Rows of a factor model, for processes that must import nothing else."""

import numpy as np


def factor_rows(rows, width, rank, strength=1.0):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(rows, rank)) @ rng.normal(0, strength, (rank, width))
    return shared + rng.normal(size=(rows, width)) * rng.uniform(0.5, 2, width)
