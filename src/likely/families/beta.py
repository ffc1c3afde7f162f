"""The beta family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.beta import Beta
from likely.distributions.univariate import Univariate
from likely.families.gamma import digamma_gap
from likely.families.links import LOG
from likely.families.one_number import ABOVE_ZERO, ExactNumber
from likely.families.support import require_spread, require_values
from likely.inference.newton import Slopes, maximise
from likely.summaries.gaps import Gaps, gaps_of
from likely.summaries.moments import column_moments


class BothGaps(NamedTuple):
    """The summaries of x and of 1 - x."""

    below: Gaps
    above: Gaps

    @property
    def weight(self) -> float:
        return self.below.weight

    @property
    def cells(self) -> float:
        return self.below.cells

    def merge(self, other: "BothGaps") -> "BothGaps":
        return BothGaps(*map(Gaps.merge, self, other))

    def scaled(self, factor: float) -> "BothGaps":
        return BothGaps(self.below.scaled(factor), self.above.scaled(factor))


@dataclass(frozen=True, eq=False, repr=False)
class beta(ExactNumber):
    """A `Beta`, for proportions. A keyword fixes that parameter.

    >>> from likely import fit
    >>> round(fit([0.2, 0.5, 0.8], beta()).distribution.mean, 6)
    0.5
    """

    a: float | None = None
    b: float | None = None

    kind = Beta
    links: ClassVar = {"a": LOG, "b": LOG}
    lowest, highest = ABOVE_ZERO, math.nextafter(1, 0)
    needs = "values strictly between 0 and 1"

    def summarise(self, block: Block) -> BothGaps:
        weights, below, rest = block.kernel_weights, self.moments(block), 1 - block.cells
        above = column_moments(rest, weights)[0]
        return BothGaps(gaps_of(block.cells, weights, below), gaps_of(rest, weights, above))

    def maximum(self, seen: BothGaps, columns: tuple[str, ...]) -> Univariate:
        moments, rest = seen.below.moments, seen.above.moments.mean
        require_values(moments, columns[0])
        if not self.fixed:
            require_spread(moments, columns[0], "Fix a parameter, or fit values that differ.")
        total = max(moments.mean * rest / (moments.variance or math.inf) - 1, 0.1)
        total = self.a / moments.mean if self.a else self.b / rest if self.b else total
        start = self.coordinates(self.build(a=total * moments.mean, b=total * rest))
        summit = maximise(lambda u: self._slopes(seen, self.located(u)), start, self.least, 1e-20)
        return self.located(summit.point)

    def log_likelihood(self, seen: BothGaps, at: Beta) -> float:
        below, above = seen.below.moments.mean, seen.above.moments.mean
        at_mean = at.logpdf(below) if below < above else Beta(at.b, at.a).logpdf(above)
        return seen.weight * at_mean - (at.a - 1) * seen.below.gap - (at.b - 1) * seen.above.gap

    def information(self, seen: BothGaps, at: Beta) -> Floats:
        a, b, total = at.a, at.b, at.a + at.b
        of_a, of_b, of_total = (digamma_gap(value)[1] for value in (a, b, total))
        shared = a * b / total
        own = [shared - a * a * (of_a - of_total), shared - b * b * (of_b - of_total)]
        cross = a * b * of_total - shared
        return seen.weight * np.array([[own[0], cross], [cross, own[1]]])

    def _slopes(self, seen: BothGaps, at: Any) -> Slopes:
        total = at.a + at.b
        gradient = [
            value * seen.weight * (math.log(side.moments.mean * total / value) + gap)
            - value * side.gap
            for value, side in zip((at.a, at.b), seen, strict=True)
            for gap in [digamma_gap(value)[0] - digamma_gap(total)[0]]
        ]
        free = self.of_free(np.array(gradient)), -self.of_free(self.information(seen, at))
        return Slopes(seen.weight, seen.cells, self.log_likelihood(seen, at), *free)
