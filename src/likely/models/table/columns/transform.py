"""The scale on which a column's numbers are nearest to normal."""

import math
from typing import Literal, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.registry import saveable

_LEAST_LOG_GAIN, _LEAST_ASINH_GAIN = 0.05, 0.15  # in nats for each row
_FEWEST_VALUES = 8


@saveable
class Transform(NamedTuple):
    """x itself, log(x - origin), or asinh((x - origin) / scale), which has a log tail each way."""

    kind: Literal["linear", "log", "asinh"] = "linear"
    origin: float = 0.0
    scale: float = 1.0

    def checks(self) -> dict[str, bool]:
        return {"origin": math.isfinite(self.origin), "scale": 0 < self.scale < math.inf}

    def forward(self, x: Floats | float) -> Floats:
        """Latent values. One that has no log gives minus infinity."""
        if self.kind == "linear":
            return np.asarray(x)
        if self.kind == "asinh":
            return np.arcsinh((x - self.origin) / self.scale)
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(x - self.origin, 0))

    def inverse(self, z: Floats) -> Floats:
        if self.kind == "linear":
            return z
        z = np.clip(z, -700, 700)
        with np.errstate(over="ignore"):
            return self.origin + (np.exp(z) if self.kind == "log" else self.scale * np.sinh(z))

    def log_jacobian(self, z: Floats) -> Floats:
        """log dz/dx, at latent values."""
        if self.kind == "linear":
            return 0 * z
        if self.kind == "log":
            return -z
        return math.log(2 / self.scale) - abs(z) - np.log1p(np.exp(-2 * abs(z)))


def likeliest_transform(values: Floats, weights: Floats, step: float) -> Transform:
    """For distinct, sorted values. A curved scale must be clearly likelier under a normal."""
    total = weights.sum()
    if len(values) < _FEWEST_VALUES:
        return Transform()
    below = (weights.cumsum() - weights / 2) / total
    # A few slips are no skew, and no heavy tail.
    slips = len(values) // 200 + (len(values) > 40)
    inner, core = slice(slips, len(values) - slips), slice(slips + 1, -slips - 1)
    gains = {Transform(): 2 / total}
    if values[0] >= 0:
        # Zeros sit a little below the small positive values, and not infinitely far.
        shifts = np.interp([0.05, 0.25], below[values > 0], values[values > 0]).tolist()
        for shift in [0.0] * bool(values[0] > 3 * step) + shifts:
            log = Transform("log", -shift)
            gains[log] = (
                _gain(log, values[inner], weights[inner])
                - _LEAST_LOG_GAIN
                - bool(shift) * 2 / total
            )
    low, middle, high = np.interp([0.25, 0.5, 0.75], below, values).tolist()
    for scale in (high - low) * np.array([0.25, 0.5, 1]) if high > low else ():
        asinh = Transform("asinh", middle, float(scale))
        gains[asinh] = _gain(asinh, values[core], weights[core]) - _LEAST_ASINH_GAIN - 2 / total
    return max(gains, key=gains.__getitem__)


def _gain(transform: Transform, values: Floats, weights: Floats) -> float:
    z, shares = transform.forward(values), weights / weights.sum()
    return _log_std(values, shares) - _log_std(z, shares) + shares @ transform.log_jacobian(z)


def _log_std(values: Floats, shares: Floats) -> float:
    unit = values[-1] - values[0]
    deviations = (values - shares @ values) / unit
    return math.log(unit) + math.log(max(shares @ deviations**2, 1e-300)) / 2
