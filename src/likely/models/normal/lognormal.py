"""The log-normal family: the normal's formulas, on the logs."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.link import Link
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.transformed import Transformed
from likely.distributions.scalar.lognormal import LogNormal
from likely.inference.transforms import IDENTITY, LOG
from likely.models.normal.univariate import NormalLike
from likely.models.scalar.estimator import ABOVE_ZERO
from likely.registry import saveable
from likely.summaries.moments import Moments, column_moments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class lognormal(NormalLike):
    """A `LogNormal`. A keyword fixes that parameter, and a prior is of the logs' mean and variance.

    >>> from likely import fit
    >>> round(fit([1, 10, 100], lognormal()).distribution.median, 6)
    10.0
    """

    log_mean: float | None = None
    log_std: float | None = None

    kind = LogNormal
    transforms: ClassVar = {"log_mean": IDENTITY, "log_std": LOG}
    lowest, needs = ABOVE_ZERO, "values above 0"

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import ParameterLink

        return ParameterLink(self, "log_mean", "median ratio")

    def summarise(self, block: Block) -> Moments:
        self.moments(block)
        return column_moments(np.log(block.cells), block.kernel_weights)[0]

    def log_likelihood(self, seen: Moments, at: Any) -> float:
        return super().log_likelihood(seen, at) - seen.weight * seen.mean

    def predictive(self, posterior: Any, seen: Moments) -> Distribution:
        found: Any = super().predictive(posterior, seen)
        return found if isinstance(found, LogNormal) else Transformed(found, "exp")

    def stacked_values(self, block: Block) -> Floats:
        return np.log(block.cells[:, 0])

    def posterior_of_mean(self, posterior: Any) -> LogNormal | None:
        """By Cox's approximation, since the exact one has no mean of its own."""
        if self.fixed:
            return None
        variance = posterior.scale / posterior.shape
        error = math.sqrt(variance / posterior.count + variance**2 / (4 * posterior.shape))
        return LogNormal(posterior.location + variance / 2, error)

    def _as_given(self, seen: Moments) -> Moments:
        return seen._replace(low=math.exp(seen.low), high=math.exp(seen.high))
