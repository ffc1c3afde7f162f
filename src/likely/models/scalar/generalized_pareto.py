"""The generalised Pareto family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives, Optimum
from likely.inference.transforms import IDENTITY, LOG
from likely.kernels.column_slopes import heavy_tail_sums
from likely.models.scalar.family import Iterated
from likely.registry import saveable
from likely.summaries.moments import Moments, column_moments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class generalized_pareto(Iterated):
    """A `GeneralizedPareto`, for excesses over a threshold. A keyword fixes that parameter.

    The shape is held at or above -1, below which the likelihood has no maximum.

    >>> from likely import fit
    >>> round(fit([1, 2, 6], generalized_pareto(shape=0)).parameters["scale"], 6)
    3.0
    """

    shape: float | None = None
    scale: float | None = None

    kind = GeneralizedPareto
    transforms: ClassVar = {"shape": IDENTITY._replace(least=-1.0), "scale": LOG}
    lowest, needs = 0.0, "values of 0 or more"

    def guess(self, block: Block) -> Univariate:
        seen = column_moments(block.cells, block.kernel_weights)[0]
        scale = min(seen.mean, 1.4 * float(np.median(block.cells)) or seen.mean) or 1.0
        return self.covering(self.build(shape=0.1, scale=scale), seen)

    def summarise_at(self, block: Block, current: GeneralizedPareto) -> Derivatives:
        """The log density is -log scale - (1 + shape) g."""
        shape, scale, found = current.shape, current.scale, np.empty(12)
        heavy_tail_sums(block.cells, block.kernel_weights, 0.0, scale, shape, False, found)
        _, weight, g, g1, g2, _, qr, qrr, qqrr, *_ = sums = found.tolist()
        a = 1 + shape
        hessian = [[-2 * g1 - a * g2, qr - a * qqrr], [qr - a * qqrr, -a * qrr]]
        value = -weight * math.log(scale) - a * g
        return self.derivatives(sums, value, [-g - a * g1, a * qr - weight], hessian)

    def allows(self, coordinates: Floats, extent: Moments) -> bool:
        return extent.high < self.located(coordinates).support[1]

    def covering(self, at: Any, extent: Moments) -> Univariate:
        if extent.high < at.support[1]:
            return at
        if self.shape is None:
            return self.build(shape=-0.9 * at.scale / extent.high, scale=at.scale)
        return self.build(scale=-1.1 * at.shape * extent.high)

    def settled(self, optimum: Optimum, exact: Moments, column: str) -> tuple[Univariate, Optimum]:
        """At the least shape the distribution is uniform, and ends at the greatest value."""
        derivatives = optimum.derivatives
        if self.scale is None and exact.low == 0 and self._collapsed(optimum, exact):
            raise DataError(
                f"The fit collapses onto the zeros in column {column!r}, where the likelihood has "
                "no maximum. Leave out the zeros, or fix the shape."
            )
        if (
            self.fixed.keys() - {"shape"}
            or self.shape not in (None, -1)
            or exact.cells < derivatives.cells
        ):
            return super().settled(optimum, exact, column)
        edge = -exact.weight * math.log(exact.high)
        if edge < derivatives.value:
            return super().settled(optimum, exact, column)
        derivatives = derivatives._replace(value=edge, hessian=np.zeros_like(derivatives.hessian))
        return self.kind(-1, exact.high), optimum._replace(derivatives=derivatives, converged=True)

    def _collapsed(self, optimum: Optimum, exact: Moments) -> bool:
        """A zero has density 1 / scale, which outgrows what a large shape costs the other rows."""
        return self.located(optimum.point).parameters["scale"] < 1e-12 * exact.high

    def remarks(self, at: Univariate) -> tuple[str, ...]:
        if self.shape is None and at.parameters["shape"] == -1:
            return ("The values end abruptly, so this is the uniform limit.",)
        return ()
