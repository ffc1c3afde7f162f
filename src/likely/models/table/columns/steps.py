"""How finely a column is recorded."""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.registry import saveable

_MOST_DECIMALS, _MOST_DIGITS, _MOST_SINGLE_DIGITS = 8, 13, 6
_MOST_SLIPS = 0.005  # of the rows
_FEWEST_FOR_A_DIVISOR = 10  # distinct values. Fewer could all be even by chance


@saveable
class Step(NamedTuple):
    """The values (offset + k * units) / 10**decimals, for whole k. With 0 units, any value."""

    units: int = 0
    decimals: int = 0
    offset: int = 0

    def checks(self) -> dict[str, bool]:
        return {"units": self.offset <= self.units < 2**53, "decimals": self.decimals < 20}

    @property
    def size(self) -> float:
        return float(self.units / 10**self.decimals)

    @property
    def spacing_from_zero(self) -> float:
        """The greatest number of which every value is a multiple."""
        return float(math.gcd(self.units, self.offset) / 10**self.decimals)

    def rounded(self, x: Floats) -> Floats:
        if not self.units:
            return x
        scale = 10.0**self.decimals
        return (np.rint((x * scale - self.offset) / self.units) * self.units + self.offset) / scale

    def floored(self, x: Floats) -> Floats:
        """The greatest value that is not above each of these."""
        return self.rounded(x - self.size * (0.5 - 1e-6))

    def ceiled(self, x: Floats) -> Floats:
        """The least value that is not below each of these."""
        return self.rounded(x + self.size * (0.5 - 1e-6)) + 0.0

    def holds(self, x: Floats) -> Flags:
        return abs(self.rounded(x) - x) <= np.minimum(2e-7 * abs(x), self.size / 4)

    def admitting(self, x: Floats) -> "Step":
        """The coarsest step that has these values too."""
        if not self.units or self.holds(x).all():
            return self
        old = (self.offset + self.units * np.arange(_FEWEST_FOR_A_DIVISOR)) / 10**self.decimals
        return step_of(np.union1d(old, x))


NO_STEP = Step()


def step_of(values: Floats) -> Step:
    """The coarsest decimal step that has all these distinct values."""
    with np.errstate(over="ignore"):
        single = bool((values.astype(np.float32) == values).all())
    largest = abs(values).max()
    for decimals in range(_MOST_DECIMALS + 1):
        if largest * 10**decimals >= 10**_MOST_DIGITS:
            break
        scaled = values * 10**decimals
        rough = single and decimals and largest * 10**decimals < 10**_MOST_SINGLE_DIGITS
        if (abs(np.rint(scaled) - scaled) <= (1e-7 if rough else 1e-15) * abs(scaled)).all():
            whole = np.rint(scaled).astype(np.int64)
            units = int(np.gcd.reduce(whole - whole[0])) or 1
            if len(values) < _FEWEST_FOR_A_DIVISOR:  # only a round divisor is believed then
                units = max(10**k for k in range(_MOST_DIGITS) if not (whole % 10**k).any())
                units = units if whole.any() else 1
            return Step(units, decimals, int(whole[0] % units))
    return NO_STEP


def usual_step(values: Floats, counts: Floats) -> Step:
    """As `step_of`, but passing over a slip or two, such as a value in the wrong unit."""
    steps = [step_of(values)]
    if len(values) >= 6 * _FEWEST_FOR_A_DIVISOR:
        steps += [step_of(part) for part in np.array_split(values, 3)]
    slips = _MOST_SLIPS * counts.sum()
    return max((s for s in steps if counts[~s.holds(values)].sum() <= slips), key=lambda s: s.size)


def nearest(values: Floats, x: Floats) -> Integers:
    """The position of the nearest of these sorted values to each `x`."""
    return (values[:-1] / 2 + values[1:] / 2).searchsorted(x)
