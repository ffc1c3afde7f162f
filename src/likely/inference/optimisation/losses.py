"""The losses of M-estimators, as functions of a residual's size z in units of the scale."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.errors import DataError

FAR = 1e150  # a size whose square is still a number
_NEAR = 1e-3  # below this size, differences of a loss are mostly rounding


class Loss(NamedTuple):
    """With ψ the slope of the loss: `weight` is ψ(z) / z, which is 1 at 0, and `bend` is ψ'(z)."""

    weight: Callable[[Floats], Any]
    bend: Callable[[Floats], Floats]

    @property
    def redescends(self) -> bool:
        """Whether far rows pull less than near ones, so that the fit depends on its start."""
        sizes = np.geomspace(0.1, 100, 50)
        pulls = sizes * self.weight(sizes)
        return bool(pulls[-1] < 0.99 * pulls.max())


def huber(cutoff: float) -> Loss:
    """Squared up to `cutoff`, and straight beyond."""
    return Loss(lambda z: cutoff / np.maximum(z, cutoff), lambda z: (z <= cutoff).astype(float))


def biweight(cutoff: float) -> Loss:
    """Tukey's: 1 - (1 - (z / cutoff)²)³, and level beyond `cutoff`."""

    def bend(z: Floats) -> Floats:
        left = biweight_room(z, cutoff)
        return left * (5 * left - 4)

    return Loss(lambda z: biweight_room(z, cutoff) ** 2, bend)


def biweight_room(z: Floats, cutoff: Floats | float) -> Floats:
    """1 - (z / cutoff)², or 0 beyond `cutoff`."""
    room = np.fmin(z / cutoff, 1.0)
    room *= room
    return np.subtract(1, room, out=room)


def student(df: float) -> Loss:
    """Minus the log density of Student's t, up to a factor."""

    def weight(z: Floats) -> Floats:
        return 1 / (1 + np.minimum(z, FAR) ** 2 / df)

    return Loss(weight, lambda z: weight(z) * (2 * weight(z) - 1))


def differenced(function: Callable[[Floats], Any]) -> Loss:
    """The loss that a user's function gives, with its slopes found from differences."""

    def values(z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            try:
                found = np.asarray(function(z), dtype=float)
            except (TypeError, ValueError) as error:
                raise DataError(f"The loss must take an array of residuals: {error}") from error
        if found.shape != z.shape:
            raise DataError("The loss must give one number for each residual in its array.")
        if not np.isfinite(found).all():
            where = z[~np.isfinite(found)][0]
            raise DataError(f"The loss is not finite at {where:.6g}. Write it so that it is.")
        return found

    def raw_weight(z: Floats) -> Floats:
        z = np.clip(z, _NEAR, FAR)
        return np.maximum(values(z * (1 + 1e-4)) - values(z * (1 - 1e-4)), 0) / z / z

    probes = np.array([0, 0.25, 0.5, 1, 2, 4, 8])
    right, peak = values(probes), raw_weight(probes[:1])[0]
    even = np.allclose(values(-probes), right, rtol=1e-9, atol=0)
    if not (even and peak > 0 and np.diff(right).min() >= 0):
        raise DataError("The loss must be the same for z and -z, and rise from z = 0 onward.")

    def bend(z: Floats) -> Floats:  # a wide step, since ψ may have corners or a jump
        low, high = z - 0.1, z + 0.1
        return (high * raw_weight(high) - low * raw_weight(abs(low))) / (0.2 * peak)

    return Loss(lambda z: raw_weight(z) / peak, bend)
