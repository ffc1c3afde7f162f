"""The Laplace family."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.core.estimator import Fit, Record, saved_without_rows
from likely.core.exact import ExactFit
from likely.core.support import require_spread, require_values
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.scalar.laplace import Laplace
from likely.distributions.univariate import Univariate
from likely.inference.transforms import IDENTITY, LOG
from likely.models.scalar.estimator import observed
from likely.models.scalar.family import ExactNumber
from likely.registry import saveable
from likely.summaries.held import Held


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class laplace(ExactNumber):
    """A `Laplace`. Its location is the median, so the model holds the values to update.

    A keyword fixes that parameter.

    >>> from likely import fit
    >>> fit([1, 2, 7], laplace()).distribution
    Laplace(location=2, scale=2)
    """

    location: float | None = None
    scale: float | None = None

    kind = Laplace
    transforms: ClassVar = {"location": IDENTITY, "scale": LOG}
    smooth = False
    block_cells = 2**20  # copies this large get huge pages, and fill three times as fast

    def summarise(self, block: Block) -> Held:
        moments = self.moments(block)
        block = block if moments.cells == len(block) else observed(block)
        weights = np.ones(1) if block.weights is None else block.weights.copy()
        return Held(moments, ((block.cells[:, 0].copy(), weights),))

    def maximum(self, seen: Held, columns: tuple[str, ...]) -> Univariate:
        require_values(seen.moments, columns[0])
        if self.scale is None and self.location in (None, seen.moments.low):
            require_spread(seen.moments, columns[0], "Fix the scale, or fit values that differ.")
        location = seen.median() if self.location is None else self.location
        scale = self.scale or seen.absolute_deviation(location) / seen.weight
        return self.build(location=location, scale=scale)

    def log_likelihood(self, seen: Held, at: Laplace) -> float:
        return (
            seen.weight * at.logpdf(at.location) - seen.absolute_deviation(at.location) / at.scale
        )

    def transformed_information(self, seen: Held | Record, at: Laplace) -> Floats:
        return seen.weight * np.diag([1 / at.scale / at.scale, 1])

    def without_rows(self, fit: ExactFit) -> Fit:
        return LaplaceFit(self, fit.estimate, fit.log_likelihood, fit.record)


@saveable
@dataclass(frozen=True)
class LaplaceFit(Fit):
    """The estimate alone. No sums can say where new rows would move a median to."""

    estimator: laplace
    distribution: Laplace
    log_likelihood: float
    record: Record

    @property
    def free_parameters(self) -> int:
        return len(self.estimator.free)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self.estimator.curvature(self.record, self.distribution)

    def faded(self, forget: float) -> Fit:
        raise saved_without_rows(self.estimator)

    def update(self, rows: Rows, forget: float) -> Fit:
        raise saved_without_rows(self.estimator)

    def merge(self, other: Any) -> Fit:
        raise saved_without_rows(self.estimator)

    def checks(self) -> Verdicts:
        return {"distribution": not self.distribution._shape}
