"""Scales on which a parameter is free to move, and its likelihood is close to quadratic."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Transform(NamedTuple):
    """A change of variable. `slope` is that of the parameter in the coordinate."""

    to_coordinate: Callable[[float], float]
    to_parameter: Callable[[float], float]
    slope: Callable[[float], float]
    least: float = -math.inf  # of the coordinate
    bounds: tuple[float, float] = (0.0, math.inf)  # of the parameter

    def standardised(self, value: float, unit: float) -> "Transform":
        """The same, with the coordinate measured from that of `value`, in this `unit`."""
        centre = self.to_coordinate(value)
        return Transform(
            lambda parameter: (self.to_coordinate(parameter) - centre) / unit,
            lambda z: self.to_parameter(max(centre + unit * z, self.least)),
            lambda z: unit * self.slope(centre + unit * z),
            (self.least - centre) / unit,
        )


def _exp(u: float) -> float:
    return math.exp(min(max(u, -700), 700))


# For a parameter such as df, whose infinite limit is an ordinary point: log(1 + BEND / value).
BEND = 4.0


def _from_inverse(u: float) -> float:
    return BEND / math.expm1(min(u, 700)) if u > 0 else math.inf


IDENTITY = Transform(float, float, lambda u: 1.0, bounds=(-math.inf, math.inf))
LOG = Transform(math.log, _exp, _exp)
INVERSE = Transform(
    lambda value: math.log1p(BEND / value),
    _from_inverse,
    lambda u: -_from_inverse(u) * (1 + _from_inverse(u) / BEND),
    least=0.0,
)
LOGIT = Transform(
    lambda p: math.log(p / (1 - p)),
    lambda u: 1 / (1 + _exp(-u)),
    lambda u: 1 / (2 + _exp(u) + _exp(-u)),
    bounds=(0.0, 1.0),
)


def transform_between(low: float, high: float) -> Transform:
    """For a parameter in this open range: the identity, a log or a logit, moved and scaled."""
    if (low, high) == IDENTITY.bounds:
        return IDENTITY
    if math.isfinite(high - low):
        usual, origin, unit = LOGIT, low, high - low
    else:
        usual, origin, unit = (LOG, low, 1) if math.isfinite(low) else (LOG, high, -1)
    return Transform(
        lambda value: usual.to_coordinate((value - origin) / unit),
        lambda u: origin + unit * usual.to_parameter(u),
        lambda u: unit * usual.slope(u),
        bounds=(low, high),
    )
