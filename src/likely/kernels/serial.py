"""Small linear algebra that leaves BLAS's threads asleep. Once woken, they spin on our cores."""

import numpy as np
import scipy

from likely.arrays import Floats
from likely.kernels.triangle import project


def products(left: Floats, right: Floats) -> Floats:
    """left @ right.T."""
    found = np.empty((len(left), len(right)))
    for row, out in zip(left, found, strict=True):
        project(right, row, out)
    return found


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """As `np.linalg.eigh`, whose divide and conquer uses threads from 26 rows on."""
    values, vectors = scipy.linalg.eigh(matrix, driver="ev", check_finite=False)
    return values, vectors
