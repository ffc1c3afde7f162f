"""The Student t family."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from likely.core.estimator import Estimator
from likely.core.request import ChosenColumns, Method, Request
from likely.data.block import Block
from likely.data.rows import Rows
from likely.data.survey import Survey
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.em.components import Components
from likely.inference.optimisation.newton import Derivatives, Optimum
from likely.inference.transforms import BEND, IDENTITY, INVERSE, LOG
from likely.kernels.column_slopes import heavy_tail_sums
from likely.models.scalar.family import Iterated
from likely.registry import saveable
from likely.summaries.moments import Moments


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class student_t(Iterated):
    """A `StudentT`, or a `MultivariateStudentT` for several columns. A keyword fixes its value.

    >>> from likely import fit
    >>> round(fit([9, 10, 10, 11, 500], student_t(df=1)).parameters["location"], 1)
    10.0
    """

    df: float | None = None
    location: float | None = None
    scale: float | None = None

    kind, heavy_tailed = StudentT, True
    transforms: ClassVar = {"df": INVERSE, "location": IDENTITY, "scale": LOG}

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if request.component:
            return self
        if len(columns.names) == 1:
            return super().bind(columns, request)
        from likely.models.normal.one_component import StudentVector

        return StudentVector(self)

    def components(self, found: Survey, rows: Rows, method: Method, shared: bool) -> Components:
        from likely.models.mixture.scales import scales_of
        from likely.models.normal.components import FullComponents
        from likely.models.normal.student_components import StudentComponents

        if self.fixed.keys() <= {"df"}:
            scales = scales_of(found, rows.names, constants=True).lowered(found, rows)
            return StudentComponents(
                FullComponents(scales, rows.names if rows.named else None), self.df
            )
        if len(rows.names) > 1:
            raise DataError("location= and scale= fix one column's own. Choose it with columns=.")
        return super().components(found, rows, method, shared)

    def guess(self, block: Block) -> Univariate:
        order = block.cells[:, 0].argsort()
        values, reached = block.cells[order, 0], block.row_weights[order].cumsum()
        levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * reached[-1]
        far_low, low, middle, high, far_high = values[reached.searchsorted(levels)].tolist()
        inner = high - low or far_high - far_low or values[-1] - values[0] or 1.0
        # The 90% range over the 50% range is 2.44 for a normal, and 6.3 for a Cauchy.
        eta = min(max(math.log(max((far_high - far_low) / inner, 1) / 2.44) * 1.1, 0.1), 1)
        return self.build(df=1 / eta, location=middle, scale=inner / (1.35 + 0.6 * eta))

    def summarise_at(self, block: Block, current: Any) -> Derivatives:
        """The log density is peak(eta) - log scale - (1 + eta) g / 2, where eta is 1 / df."""
        eta, scale, found = 1 / current.df, current.scale, np.empty(12)
        heavy_tail_sums(
            block.cells, block.kernel_weights, current.location, scale, eta, True, found
        )
        _, weight, g, g1, g2, r, qr, qrr, qqrr, zr, zrr, zqrr = sums = found.tolist()
        peak, peak1, peak2 = _log_peak(eta)
        a, stretch = 1 + eta, eta + 1 / BEND  # the slope of eta in its coordinate
        value = weight * (peak - math.log(scale)) - a * g / 2
        by_eta = (weight * peak1 - (g + a * g1) / 2) * stretch
        eta_eta = (weight * peak2 - g1 - a * g2 / 2) * stretch * stretch + by_eta
        eta_location, eta_scale = (zr - a * zqrr) * stretch / scale, (qr - a * qqrr) * stretch
        location_scale = -2 * a * zrr / scale
        hessian = [
            [eta_eta, eta_location, eta_scale],
            [eta_location, -a * (r - 2 * eta * qrr) / scale / scale, location_scale],
            [eta_scale, location_scale, -2 * a * qrr],
        ]
        return self.derivatives(sums, value, [by_eta, a * zr / scale, a * qr - weight], hessian)

    def settled(self, optimum: Optimum, exact: Moments, column: str) -> tuple[Univariate, Optimum]:
        at, optimum = super().settled(optimum, exact, column)
        location, scale = at.parameters["location"], at.parameters["scale"]
        # Between separate values the likelihood falls as the scale shrinks. On tied ones it rises.
        shrinking = self.scale is None and optimum.derivatives.gradient[-1] < -1e-4 * exact.weight
        if scale < 1e-14 * abs(location) or (shrinking and scale < 1e-9 * (exact.high - exact.low)):
            raise DataError(
                f"The fit collapses onto the value {location:.10g} in column {column!r}: values "
                "are tied there, or too few, so the likelihood has no maximum. Fix a larger df."
            )
        return at, optimum

    def remarks(self, at: Univariate) -> tuple[str, ...]:
        limit = self.df is None and at.parameters["df"] == math.inf
        return ("The tails are no heavier than a normal's, so this is the normal limit.",) * limit


def _log_peak(eta: float) -> tuple[float, float, float]:
    """The log density at the centre for a unit scale, and its two derivatives in eta."""
    if eta < 0.01:
        value = -math.log(math.tau) / 2 - eta / 4 + eta**3 / 24 - eta**5 / 20
        return value, -1 / 4 + eta**2 / 8 - eta**4 / 4, eta / 4 - eta**3
    df = 1 / eta
    halves = np.array([df + 1, df]) / 2
    (psi_a, psi_b), (tri_a, tri_b) = scipy.special.psi(halves), scipy.special.zeta(2, halves)
    value = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2
    by_df, df_df = (psi_a - psi_b - eta) / 2, (tri_a - tri_b) / 4 + eta * eta / 2
    return value, -by_df * df**2, df_df * df**4 + 2 * by_df * df**3
