"""Generalised Procrustes alignment, in matrix products over one copy of the shapes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.models.shapes.distribution.pose import rotations

_MOST_PASSES = 500


class Aligned(NamedTuple):
    """Shapes in one frame, as `mean + deviations`. `factors` give each its own size back."""

    mean: Floats
    deviations: Floats
    factors: Floats
    passes: int
    converged: bool


def aligned(shapes: Sequence[Floats], weights: Floats, scale: bool) -> Aligned:
    """The full Procrustes fits, turned like the first shape and of the shapes' average size."""
    count, (points, size), fractions = len(shapes), shapes[0].shape, weights / weights.sum()
    held = np.empty((count, size, points))  # so that one product turns and sums every shape
    for copy, shape in zip(held, shapes, strict=True):
        copy[:] = shape.T
        copy -= copy.mean(axis=1, keepdims=True)
    stacked = held.reshape(count * size, points)
    sizes = np.array([np.linalg.norm(centred) for centred in held])
    target, passes, change = held[0] / sizes[0], 0, np.inf
    while change > 1e-10 and passes < _MOST_PASSES:
        turns, overlaps = rotations((target @ stacked.T).T.reshape(count, size, size))
        stretches = overlaps / sizes**2 * (fractions @ sizes) if scale else np.ones(count)
        turns *= stretches[:, None, None]
        mean = (turns * fractions[:, None, None]).reshape(-1, size).T @ stacked
        unit = mean / np.linalg.norm(mean)
        target, passes, change = unit, passes + 1, float(np.linalg.norm(unit - target))
    back = rotations(mean @ held[0].T)[0]
    mean, deviations = mean.T @ back, held.reshape(count, points, size)
    for at, turn in enumerate(turns):
        np.subtract(held[at].T @ (turn @ back), mean, out=deviations[at])
    return Aligned(mean, deviations, 1 / stretches, passes, change <= 1e-10)
