"""The distribution of a sound number's error, in units of its row's spread."""

from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats

_DEGREES = np.geomspace(1.2, 10, 30)
_GRID = np.linspace(0, 25, 501)  # asinh of the errors
_SHOULDER = 0.15


class Noise(NamedTuple):
    """Half a Student t on each side of the `centre`, as the log of its tail along a grid.

    It is fitted to quantiles, so that wrong cells cannot make room for themselves in its tails.
    """

    centre: float
    below: Floats
    above: Floats

    @staticmethod
    def levels(count: float) -> Floats:
        """Those of the quantiles to take from `count` errors."""
        tail = float(np.clip(12 / max(count, 1), 0.012, 0.05))
        return np.array([tail, _SHOULDER, 0.5, 1 - _SHOULDER, 1 - tail])

    @classmethod
    def of(cls, levels: Floats, quantiles: Floats) -> "Noise":
        sizes = np.maximum(abs(quantiles - quantiles[2]), 1e-6)
        sizes = np.maximum(sizes, sizes[::-1] / 3)  # a side that ties fill has no spread of its own
        tails, shoulders = -scipy.special.stdtrit(_DEGREES, levels[:2, None])
        sides = []
        for tail, shoulder in sizes[:2], sizes[:2:-1]:
            at = abs(tails / shoulders - tail / shoulder).argmin()
            scale = max(tail / tails[at], min(shoulder / shoulders[at], 1.2 * tail / tails[at]))
            sides.append(
                np.log(scipy.special.stdtr(_DEGREES[at], -np.sinh(_GRID) / scale) + 1e-300)
            )
        return cls(float(quantiles[2]), *sides)

    def tail(self, errors: Floats) -> Floats:
        """The chance of an error beyond each of these, on its own side."""
        errors = errors - self.centre
        places = np.arcsinh(abs(errors))
        below, above = (np.interp(places, _GRID, side) for side in (self.below, self.above))
        return np.exp(np.where(errors < 0, below, above))

    def between(self, low: Floats, high: Floats) -> Floats:
        first, second = self.tail(low), self.tail(high)
        across = (low < self.centre) & (high >= self.centre)
        return np.where(across, 1 - first - second, abs(first - second))

    def interval(self, tail: float) -> Floats:
        ends = [np.interp(-np.log(tail), -side, _GRID) for side in (self.below, self.above)]
        return self.centre + np.sinh(ends) * [-1, 1]
