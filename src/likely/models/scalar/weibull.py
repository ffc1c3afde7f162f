"""The Weibull family."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from likely.core.link import Link
from likely.data.block import Block
from likely.distributions.scalar.weibull import Weibull
from likely.distributions.univariate import Univariate
from likely.inference.optimisation.newton import Derivatives
from likely.inference.transforms import LOG
from likely.kernels.column_slopes import weibull_sums
from likely.models.scalar.estimator import ABOVE_ZERO
from likely.models.scalar.family import Iterated
from likely.registry import saveable
from likely.summaries.moments import column_moments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class weibull(Iterated):
    """A `Weibull`, for lifetimes and strengths. A keyword fixes that parameter.

    >>> from likely import fit
    >>> round(fit([1, 2, 2], weibull(shape=2)).parameters["scale"] ** 2, 6)
    3.0
    """

    shape: float | None = None
    scale: float | None = None

    kind = Weibull
    transforms: ClassVar = {"shape": LOG, "scale": LOG}
    lowest, needs = ABOVE_ZERO, "values above 0"

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import WeibullLink

        return WeibullLink(self, "scale", "time ratio")

    def guess(self, block: Block) -> Univariate:
        """The logs follow a Gumbel distribution, whose std is π / (√6 shape)."""
        logs = np.log(block.cells)
        seen = column_moments(logs, block.kernel_weights)[0]
        spread = max(math.sqrt(seen.variance) / 1.28, (seen.high - seen.mean) / 8)
        shape = self.shape or 1 / (spread or 1)
        powers = column_moments(np.exp(shape * (logs - seen.high)), block.kernel_weights)[0]
        return self.build(shape=shape, scale=math.exp(seen.high + math.log(powers.mean) / shape))

    def summarise_at(self, block: Block, current: Weibull) -> Derivatives:
        k, found = current.shape, np.empty(6)
        weibull_sums(block.cells, block.kernel_weights, k, current.scale, found)
        _, weight, t, e, te, tte = sums = found.tolist()
        value = weight * (math.log(k) - math.log(current.scale)) + t * (1 - 1 / k) - e
        cross = k * (e - weight + te)
        hessian = [[t - te - tte, cross], [cross, -k * k * e]]
        return self.derivatives(sums, value, [weight + t - te, k * (e - weight)], hessian)
