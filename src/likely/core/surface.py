"""A fit's log-likelihood as a function of a few of its parameters, with the rest held fixed."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats

# From (points, parameters) to each point's log-likelihood.
Surface = Callable[[Floats], Floats]

MOST_ROWS = 5000  # that are visited for every point. With more, the peak is all but normal.


def pointwise(total: Callable[[dict[str, float]], Any], names: Sequence[str]) -> Surface:
    """The surface of a log-likelihood that takes one point at a time, by name."""

    def one(point: list[float]) -> float:
        try:
            return float(total(dict(zip(names, point, strict=True))))
        except (ValueError, ArithmeticError):  # no distribution has these parameters
            return -math.inf

    return lambda points: np.array([*map(one, points.tolist())])
