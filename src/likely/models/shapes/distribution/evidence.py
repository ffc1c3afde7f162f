"""Reading the points that a user has seen, and their noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.evidence import read_noise
from likely.distributions.parameters import FINITE, checked
from likely.errors import DataError


def read_points(
    keys: Sequence[Any], values: Mapping[Any, Any], noises: Mapping[Any, Any], size: int
) -> tuple[Floats, Floats]:
    """The points at `keys`, less any bias in their noise, and each one's covariance of errors."""
    points, errors = np.empty((len(keys), size)), np.zeros((len(keys), size, size))
    for row, key in enumerate(keys):
        point = checked(f"Each coordinate of landmark {key!r}", values[key], FINITE)
        if np.shape(point) != (size,):
            raise DataError(f"Landmark {key!r} needs {size} coordinates, not {values[key]!r}.")
        points[row] = point
        if noises.get(key) is not None:
            bias, root = read_noise(noises[key], range(size))
            points[row], errors[row] = point - bias, root @ root.T
    return points, errors


def noise_by_key(noise: Any, keys: Sequence[Any], points: Sequence[Any]) -> dict[Any, Any]:
    """The noise of each of `keys` that has any. One for all is of the `points`, if any."""
    if noise is None:
        return {}
    if isinstance(noise, Mapping):
        if unmeasured := noise.keys() - set(keys):
            raise DataError(f"noise is given for {unmeasured.pop()!r}, which was not measured.")
        return dict(noise)
    if isinstance(noise, list | tuple) or getattr(noise, "ndim", 0) > 0:
        if len(noise) == len(keys):
            if all(np.shape(row) == (len(keys),) for row in noise):
                read_noise(noise, keys)  # refuses what could be a covariance
            return dict(zip(keys, noise, strict=True))
        if len(points) != 1:
            raise DataError(
                f"noise is for {len(noise)} values, but {len(keys)} were measured. For noise by "
                "direction, give {landmark: [x, y]} or a MultivariateNormal."
            )
    return dict.fromkeys(points or keys, noise)
