"""The gamma family."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link
from likely.core.support import require_spread, require_values
from likely.data.block import Block
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.univariate import Univariate
from likely.inference.optimisation.newton import positive_root
from likely.inference.transforms import LOG
from likely.models.scalar.estimator import ABOVE_ZERO
from likely.models.scalar.family import ExactNumber
from likely.registry import saveable
from likely.summaries.gaps import Gaps, gaps_of
from likely.summaries.stacking import StackedGaps


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class gamma(ExactNumber):
    """A `Gamma`, for positive and skewed values. A keyword fixes that parameter.

    >>> from likely import fit
    >>> fit([1, 2, 6], gamma(shape=6)).distribution
    Gamma(shape=6, rate=2)
    """

    shape: float | None = None
    rate: float | None = None

    kind = Gamma
    transforms: ClassVar = {"shape": LOG, "rate": LOG}
    lowest, needs = ABOVE_ZERO, "values above 0"
    stacking = StackedGaps()

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import GammaLink

        return GammaLink(self, "mean ratio")

    def summarise(self, block: Block) -> Gaps:
        return gaps_of(block.cells, block.kernel_weights, self.moments(block))

    def maximum(self, seen: Gaps, columns: tuple[str, ...]) -> Univariate:
        require_values(seen.moments, columns[0])
        mean, gap, rate = seen.moments.mean, seen.gap / seen.weight, self.rate
        if not self.fixed:
            require_spread(seen.moments, columns[0], "Fix the shape, or fit values that differ.")
            gap = gap or seen.moments.variance / mean / mean / 2

        def slope(shape: float) -> tuple[float, float]:
            value, bend = digamma_gap(shape)
            if rate is None:
                return value - gap, bend
            return value - gap + math.log(rate * mean / shape), bend - 1 / shape

        start = rate * mean if rate else (3 - gap + math.hypot(gap + 3, 12**0.5 * gap**0.5)) / 12
        shape = self.shape or positive_root(slope, start if rate else start / gap)
        return self.build(shape=shape, rate=shape / mean)

    def log_likelihood(self, seen: Gaps, at: Gamma) -> float:
        return seen.weight * at.logpdf(seen.moments.mean) - (at.shape - 1) * seen.gap

    def transformed_information(self, seen: Gaps, at: Gamma) -> Floats:
        a = at.shape
        by_shape = a - a * a * digamma_gap(a)[1]
        return seen.weight * np.array([[by_shape, -a], [-a, at.rate * seen.moments.mean]])


def digamma_gap(a: float) -> tuple[float, float]:
    """log a - ψ(a), and its slope. The two cancel, so this is their series, taken from 10 up."""
    value = slope = 0.0
    b = a
    while b < 10:
        value, slope, b = value + 1 / b, slope - 1 / b / b, b + 1
    s = 1 / (b * b)
    rest = 1 / 240 - s * (1 / 132 - s * (691 / 32760 - s / 12))
    value += 0.5 / b + s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * rest)))
    rest = 1 / 30 - s * (5 / 66 - s * (691 / 2730 - s * 7 / 6))
    slope -= s / 2 + s / b * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * rest)))
    return value + math.log(a / b), slope + (1 / a - 1 / b)
