"""Estimators that EM does the work of, as for a mixture of one component."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from likely.arrays import Floats
from likely.checks import Verdicts, finite
from likely.core.collinearity import singular
from likely.core.estimator import Fit
from likely.core.request import Request
from likely.core.uncertainty import Uncertainty
from likely.data.rows import Rows
from likely.distributions.composite.mixture import Mixture
from likely.errors import DataError
from likely.models.mixture.estimator import MixtureEstimator
from likely.models.mixture.fit import MixtureFit, OfComponents
from likely.models.normal.mixable import MixableNormal
from likely.models.normal.noisy_errors import MOST_COLUMNS, information, noisy_errors
from likely.models.normal.student_errors import StudentErrors
from likely.registry import saveable


class OneComponent(OfComponents):
    def _as_mixture(self, rows: Rows, request: Request) -> MixtureFit:
        start = request.start and Mixture([1], [request.start])
        fit = MixtureEstimator(self.inner, 1).fit(rows, request._replace(start=start))
        if dependent := fit.fitted.kind.dependent:
            raise singular(dependent[0], rows.names)
        if fit.record.warning:
            raise DataError(
                "The fit collapses: most rows are tied, or lie exactly on a line or plane, so the "
                "likelihood has no maximum. Leave out a column, or use lk.robust()."
            )
        return replace(fit, estimator=self)


class OneComponentFit(MixtureFit):
    @property
    def distribution(self) -> Any:
        return self.fitted.parts[0]

    def checks(self) -> Verdicts:
        return super().checks() | {"fitted": len(self.fitted.table) == 1}


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NoisyNormal(OneComponent):
    """What `lk.normal` is for noisy rows with no prior: extreme deconvolution."""

    inner: MixableNormal

    def fit(self, rows: Rows, request: Request) -> Fit:
        fit = NoisyNormalFit(**self._as_mixture(rows, request).__getstate__())
        return replace(fit, information=information(fit.distribution, rows))


@saveable
@dataclass(frozen=True)
class NoisyNormalFit(OneComponentFit):
    """`information` is the rows' Fisher information, if the columns are few enough to keep it."""

    estimator: NoisyNormal
    information: Floats | None = None

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.information is None:
            raise DataError(
                f"With noise, there are standard errors for at most {MOST_COLUMNS} columns, "
                "and not in a file of an earlier release."
            )
        covariance = self.estimator.inner.covariance
        return noisy_errors(self.distribution, covariance, self.information, self.record.weight)

    def faded(self, forget: float) -> Self:
        kept = None if self.information is None else self.information * forget
        return replace(super().faded(forget), information=kept)

    def update(self, rows: Rows, forget: float) -> Self:
        fit = super().update(rows, forget)
        if fit.information is None or (more := information(fit.distribution, rows)) is None:
            return fit
        return replace(fit, information=fit.information + more)

    def checks(self) -> Verdicts:
        size = self.width**2
        fine = self.information is None or finite(self.information, size + 1, size)
        return super().checks() | {"information": fine}


@saveable
class StudentVector(OneComponent):
    """What `lk.student_t` is on several columns."""

    def fit(self, rows: Rows, request: Request) -> Fit:
        return StudentVectorFit(**self._as_mixture(rows, request).__getstate__())


@saveable
class StudentVectorFit(OneComponentFit):
    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.has_empty:
            raise DataError(
                "A Student t of several columns with empty cells has no standard errors."
            )
        free_df = self.free_parameters > self.width * (self.width + 3) // 2
        return StudentErrors(self.distribution, self.record.weight, free_df)
