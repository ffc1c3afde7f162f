"""The Rayleigh family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from likely.core.support import require_values
from likely.data.block import Block
from likely.distributions.scalar.rayleigh import Rayleigh
from likely.distributions.univariate import Univariate
from likely.inference.transforms import LOG
from likely.models.scalar.estimator import ABOVE_ZERO
from likely.models.scalar.family import ExactNumber
from likely.registry import saveable
from likely.summaries.gaps import Gaps, gaps_of
from likely.summaries.stacking import StackedGaps


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class rayleigh(ExactNumber):
    """A `Rayleigh`, for the lengths of errors in a plane. A keyword fixes that parameter.

    >>> from likely import fit
    >>> fit([1, 2, 7], rayleigh()).distribution
    Rayleigh(scale=3)
    """

    scale: float | None = None

    kind = Rayleigh
    transforms: ClassVar = {"scale": LOG}
    lowest, needs = ABOVE_ZERO, "values above 0"
    stacking = StackedGaps()

    def summarise(self, block: Block) -> Gaps:
        return gaps_of(block.cells, block.kernel_weights, self.moments(block))

    def maximum(self, seen: Gaps, columns: tuple[str, ...]) -> Univariate:
        require_values(seen.moments, columns[0])
        root_mean_square = math.hypot(seen.moments.mean, math.sqrt(seen.moments.variance))
        return self.build(scale=root_mean_square / math.sqrt(2))

    def log_likelihood(self, seen: Gaps, at: Rayleigh) -> float:
        spread = seen.moments.scatter / at.scale / at.scale / 2
        return seen.weight * at.logpdf(seen.moments.mean) - seen.gap - spread

    def information(self, at: Rayleigh) -> Any:
        return 4 / at.scale / at.scale
