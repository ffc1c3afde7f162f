"""Normal draws from uniform ones, by Box and Muller's transform, which vectorises."""

import math
from typing import Any

import numpy as np

from likely.kernels.compiling import OutVector, kernel
from likely.kernels.elementary import log
from likely.kernels.lanes import LANES, load, repeat, root, spread, store

# A group's first half gives radii and its second angles. Its size is no processor's, so that a
# seed gives the same draws whatever the number of lanes, which must divide the half.
_GROUP, _HALF = 16, 8
_SINE = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1)])
_COSINE = np.array([(-1) ** n / math.factorial(2 * n) for n in range(10, -1, -1)])


class QuickGenerator(np.random.Generator):
    """A generator whose arrays of normal draws come about three times as fast."""

    def standard_normal(self, size: Any = None) -> Any:  # type: ignore[override]
        if size is None:
            return super().standard_normal()
        count = int(np.prod(size))
        draws = self.random(-(-count // _GROUP) * _GROUP)
        _to_normals(draws)
        return draws[:count].reshape(size, order="F")  # so that each column is contiguous

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if size is None:
            return super().normal(loc, scale)
        draws = self.standard_normal(size)
        draws *= scale
        draws += loc
        return draws

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return np.exp(self.normal(mean, sigma, size))


@kernel
def _to_normals(draws: OutVector) -> None:
    for pair in range(0, len(draws) // 2, LANES):
        i = pair // _HALF * _GROUP + pair % _HALF
        radius = root(-2.0 * log(1.0 - load(draws, (i,))))
        half = math.pi * (load(draws, (i + _HALF,)) - 0.5)  # of the angle
        sine = cosine = repeat(0.0)
        for n in range(len(_SINE)):
            sine = sine * (half * half) + spread(_SINE, (n,))
            cosine = cosine * (half * half) + spread(_COSINE, (n,))
        sine = sine * half
        store(draws, (i,), radius * (cosine - sine) * (cosine + sine))
        store(draws, (i + _HALF,), radius * 2.0 * sine * cosine)
