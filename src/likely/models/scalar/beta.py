"""The beta family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link
from likely.core.support import require_spread, require_values
from likely.data.block import Block
from likely.distributions.scalar.beta import Beta
from likely.distributions.univariate import Univariate
from likely.inference.optimisation.newton import Derivatives, maximise
from likely.inference.transforms import LOG
from likely.models.scalar.estimator import ABOVE_ZERO
from likely.models.scalar.family import ExactNumber
from likely.models.scalar.gamma import digamma_gap
from likely.registry import saveable
from likely.summaries.gaps import Gaps, gaps_of
from likely.summaries.moments import column_moments

_PLAIN_STEPS = 12


@saveable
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


@saveable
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
    transforms: ClassVar = {"a": LOG, "b": LOG}
    lowest, highest = ABOVE_ZERO, math.nextafter(1, 0)
    needs = "values strictly between 0 and 1"

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import BetaLink

        return BetaLink(self)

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
        a, b = total * moments.mean, total * rest
        for _ in range(0 if self.fixed else _PLAIN_STEPS):  # nearly always, no care is needed
            up_a, up_b, of_a, cross, of_b = _derivatives(seen, a, b)
            if not (whole := of_a * of_b - cross * cross) > 0:
                break
            da, db = (of_b * up_a - cross * up_b) / whole, (of_a * up_b - cross * up_a) / whole
            if not abs(da) + abs(db) < 1:
                break
            a, b = a * (1 + da), b * (1 + db)
            if abs(da) + abs(db) < 1e-7:
                return Beta(a, b)
        start = self.coordinates(self.build(a=a, b=b))
        optimum = maximise(
            lambda u: self._derivatives(seen, self.located(u)), start, self.least, 1e-20
        )
        return self.located(optimum.point)

    def log_likelihood(self, seen: BothGaps, at: Beta) -> float:
        below, above = seen.below.moments.mean, seen.above.moments.mean
        at_mean = at.logpdf(below) if below < above else Beta(at.b, at.a).logpdf(above)
        return seen.weight * at_mean - (at.a - 1) * seen.below.gap - (at.b - 1) * seen.above.gap

    def transformed_information(self, seen: BothGaps, at: Beta) -> Floats:
        of_a, cross, of_b = _derivatives(seen, at.a, at.b)[2:]
        return seen.weight * np.array([[of_a, cross], [cross, of_b]])

    def _derivatives(self, seen: BothGaps, at: Any) -> Derivatives:
        gradient = seen.weight * np.array(_derivatives(seen, at.a, at.b)[:2])
        free = self.of_free(gradient), -self.of_free(self.transformed_information(seen, at))
        return Derivatives(seen.weight, seen.cells, self.log_likelihood(seen, at), *free)


def _derivatives(seen: BothGaps, a: float, b: float) -> tuple[float, ...]:
    """For one row, in log a and log b: the two slopes, and then the information's three entries."""
    (below, above), weight, total = seen, seen.weight, a + b
    (gap_a, of_a), (gap_b, of_b), (gap, of_total) = map(digamma_gap, (a, b, total))
    shared = a * b / total
    return (
        a * (math.log(below.moments.mean * total / a) + gap_a - gap - below.gap / weight),
        b * (math.log(above.moments.mean * total / b) + gap_b - gap - above.gap / weight),
        shared - a * a * (of_a - of_total),
        a * b * of_total - shared,
        shared - b * b * (of_b - of_total),
    )
