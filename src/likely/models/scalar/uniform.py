"""The uniform family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.support import require_spread, require_values
from likely.core.uncertainty import DeltaMethod, Intervals, Uncertainty
from likely.data.block import Block
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives
from likely.inference.transforms import IDENTITY
from likely.models.scalar.family import ExactNumber
from likely.registry import saveable
from likely.summaries.moments import Moments
from likely.summaries.stacking import StackedMoments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class uniform(ExactNumber):
    """A `Uniform`, from the least value to the greatest. A keyword fixes that end.

    >>> from likely import fit
    >>> fit([3, 9, 4], uniform(low=0)).distribution
    Uniform(low=0, high=9)
    """

    low: float | None = None
    high: float | None = None

    kind = Uniform
    transforms: ClassVar = {"low": IDENTITY, "high": IDENTITY}
    smooth, sharp_ends, mixes_all_rows = False, True, True
    needs = "values between its fixed ends"
    stacking = StackedMoments()

    def __post_init__(self) -> None:
        super().__post_init__()
        ends = {"lowest": self.low, "highest": self.high}
        self.__dict__.update({name: end for name, end in ends.items() if end is not None})

    def summarise(self, block: Block) -> Moments:
        return self.moments(block)

    def maximum(self, seen: Moments, columns: tuple[str, ...]) -> Univariate:
        require_values(seen, columns[0])
        ends = {"low": seen.low, "high": seen.high} | self.fixed
        if ends["low"] == ends["high"]:
            require_spread(seen, columns[0], "Fix an end, or fit values that differ.")
        return self.kind(**ends)

    def guess(self, block: Block) -> Univariate:
        tight = super().guess(block)
        margin = (tight.high - tight.low) / 8
        return self.build(low=tight.low - margin, high=tight.high + margin)

    def log_likelihood(self, seen: Moments, at: Uniform) -> float:
        inside = at.low <= seen.low and seen.high <= at.high
        return -seen.weight * math.log(at.high - at.low) if inside else -math.inf

    def transformed_information(self, seen: Moments, at: Uniform) -> Floats:
        """The ends are known to about the gap between neighbouring values."""
        return np.eye(2) * (seen.weight / (at.high - at.low)) ** 2

    def curvature(self, seen: Moments, at: Uniform) -> Uncertainty:
        information = self.of_free(self.transformed_information(seen, at))
        return _Ends(at.parameters, self.free, information, self.kind, seen.weight)

    def derivatives_at_maximum(self, seen: Moments, at: Univariate) -> Derivatives:
        raise DataError(
            "A uniform's likelihood is no parabola, so it cannot take censored rows later."
        )

    def _any_values(self) -> dict[str, float]:
        return {"low": -8e307, "high": 8e307}


@dataclass(frozen=True)
class _Ends(DeltaMethod):
    """An end lies beyond the values, by a share of their range whose distribution is known."""

    weight: float

    def intervals(self, level: float) -> Intervals:
        low, high = self.values["low"], self.values["high"]
        gaps = self.weight + 1 - len(self.transforms)
        reach = (high - low) * math.expm1(-math.log1p(-level) / gaps) if gaps > 0.1 else math.inf
        ends = {"low": (low - reach, low), "high": (high, high + reach)}
        return {
            name: ends[name] if name in self.transforms else (v, v)
            for name, v in self.values.items()
        }

    def interval_of(self, function: Any, level: float) -> tuple[Any, Any]:
        rng, (low, high) = np.random.default_rng(0), self.values.values()
        free = [[name in self.transforms] for name in self.values]
        gaps = max(self.weight + 1 - len(self.transforms), 1)
        beyond = free * rng.exponential(high - low, (2, 4000)) / rng.gamma(gaps, size=4000)
        values = np.sort([function(Uniform(low - a, high + b)) for a, b in beyond.T.tolist()])
        span = int(level * len(values))
        first = int(np.argmin(values[span:] - values[: len(values) - span]))  # the shortest
        return float(values[first]), float(values[first + span])
