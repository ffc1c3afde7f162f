"""The normal family on several columns, with a full covariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import are_names
from likely.core.collinearity import determined, require_independent
from likely.core.estimator import Fit
from likely.core.exact import Conjugate, checked, improper
from likely.core.request import SEARCH_OPTIONS, Method, Request
from likely.core.support import OutsideError
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.inverse_wishart import NormalInverseWishart
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.errors import DataError, listed
from likely.inference.pooling.conjugate import Pooled, pooled_normals
from likely.models.normal.errors import NormalErrors
from likely.models.normal.mixable import MixableNormal
from likely.models.normal.univariate import unbiased_divisor
from likely.registry import saveable
from likely.summaries.moments import column_moments
from likely.summaries.scatter import Scatter, scatter_of

_EXAMPLE = "NormalInverseWishart(mean, 1, columns + 2, covariance)"


class _EmptyCellError(Exception):
    """One pass is not enough for these rows."""


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NormalVector(MixableNormal, Conjugate):
    """What `lk.normal` is on several columns."""

    names: tuple[str, ...] | None
    unbiased: bool = False

    name, covariance, vets_itself = "normal", "full", True
    takes, mixture_methods = SEARCH_OPTIONS, Conjugate.methods

    def fit(self, rows: Rows, request: Request) -> Fit:
        return checked(self._fitted(None, rows, request, False))

    def extended(
        self, earlier: Any, rows: Rows, method: Method, prior: Any, forgetful: bool
    ) -> Fit:
        return self._fitted(earlier, rows, Request(method, prior), forgetful)

    def central_point(self, posterior: Any) -> Any:
        return posterior.mode

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def could_give(self, seen: Scatter, width: int) -> bool:
        return len(seen.mean) == width

    def _fitted(self, earlier: Any, rows: Rows, request: Request, forgetful: bool) -> Fit:
        method, prior = request.method, request.prior
        try:
            return super().extended(earlier, rows, method, prior, forgetful)
        except _EmptyCellError:
            from likely.models.normal.missing_cells import completed

            rows.unchecked = True  # the first pass ended before it had seen every row
            seen, peak = completed(self, earlier, rows, request)
        fit = self.fit_of(seen, rows.names, method, prior, forgetful)
        return replace(fit, passes=peak.passes, converged=peak.converged)

    def summarise(self, block: Block) -> Scatter:
        width = block.cells.shape[1]
        if len(block) == 1 and math.isfinite(sum(block.cells[0].tolist())):
            return Scatter(block.total_weight, 1, block.cells[0].copy(), np.zeros((width,) * 2), {})
        columns = column_moments(block.cells, block.kernel_weights)
        if any(math.inf in (-moments.low, moments.high) for moments in columns):
            raise OutsideError
        if any(moments.cells < len(block) for moments in columns):
            block = block.informative()
            if any(moments.cells < len(block) for moments in columns):
                raise _EmptyCellError
        mean = np.array([moments.mean for moments in columns])
        return scatter_of(block.cells, block.row_weights, mean, np.empty((width, width)))

    def maximum(self, seen: Scatter, columns: tuple[str, ...]) -> MultivariateNormal:
        if not np.isfinite(seen.scatter).all():
            raise DataError("The values are too far apart to square. Change the units.")
        covariance = seen.scatter / unbiased_divisor(seen.weight, self.unbiased)
        require_independent(covariance, seen.cells, columns)
        return MultivariateNormal(seen.mean, Dense(covariance), self.names)

    def log_likelihood(self, seen: Scatter, at: MultivariateNormal) -> float:
        spread = at._spread
        trace = np.trace(spread.whiten(spread.whiten(seen.scatter).T))
        return seen.weight * at.logpdf(seen.mean) - trace / 2 + seen.offset

    def curvature(self, seen: Scatter, at: MultivariateNormal) -> Uncertainty:
        return NormalErrors(at, seen.weight, seen.gaps)

    def free_parameters(self, seen: Scatter) -> int:
        return len(seen.mean) * (len(seen.mean) + 3) // 2

    @property
    def prior_kind(self) -> tuple[type[Distribution], str]:
        return NormalInverseWishart, _EXAMPLE

    def checked_prior(self, prior: Any) -> Any:
        prior = super().checked_prior(prior)
        if prior is None or not (prior.names and self.names) or prior.names == self.names:
            return prior
        if sorted(prior.names) != sorted(self.names):
            raise DataError(f"The prior is of {listed(prior.names)}, not {listed(self.names)}.")
        order = [prior.names.index(name) for name in self.names]
        scale = prior.scale[np.ix_(order, order)]
        return NormalInverseWishart(prior.location[order], prior.count, prior.df, scale, self.names)

    def posterior(self, prior: NormalInverseWishart | None, seen: Scatter) -> NormalInverseWishart:
        """The reference prior is det(covariance) to the power -(columns + 1) / 2."""
        width = len(seen.mean)
        if prior is None:
            if seen.weight <= width or determined(seen.scatter):
                raise improper("the rows do not vary in every direction", _EXAMPLE)
            df, whole = seen.weight - 1, seen
        elif len(prior.location) != width:
            raise DataError(f"The prior is of {len(prior.location)} columns, not of {width}.")
        else:  # the prior is worth `count` earlier rows
            df = prior.df + seen.weight
            whole = Scatter(prior.count, 0, prior.location, prior.scale, {}).merge(seen)
        return NormalInverseWishart(whole.mean, whole.weight, df, Dense(whole.scatter), self.names)

    def summary_to_pool(self, rows: Rows) -> Scatter:
        try:
            return self.summary(rows)
        except _EmptyCellError:
            raise DataError(
                "Some rows have empty cells, which leave no conjugate prior to pool. Pool one "
                "column at a time, or fill the cells first."
            ) from None

    def pooled(
        self, summaries: Sequence[Scatter], whole: Scatter, columns: tuple[str, ...]
    ) -> Pooled:
        self.maximum(whole, columns)
        weights, _, means, scatters, *_ = zip(*summaries, strict=True)
        return pooled_normals(*map(np.array, (weights, means, scatters)))

    def pooled_posterior(self, row: Floats, seen: Scatter) -> NormalInverseWishart:
        width = len(seen.mean)
        count, df, scale = row[width], row[width + 1], row[width + 2 :].reshape(width, width)
        return NormalInverseWishart(row[:width], count, df, (scale + scale.T) / 2, self.names)

    def raw_parameters(self, seen: Scatter, columns: tuple[str, ...]) -> dict[str, Any]:
        return {"mean": seen.mean, "covariance": seen.scatter / seen.weight}

    def complete(self, seen: Scatter) -> bool:
        return not seen.gaps

    def incomplete_posterior(self, belief: NormalInverseWishart, seen: Scatter) -> Distribution:
        from likely.models.normal.missing_posterior import incomplete_posterior

        return incomplete_posterior(belief, seen)

    def predictive(self, posterior: NormalInverseWishart, seen: Scatter) -> Distribution:
        df = posterior.df - len(posterior.location) + 1
        scale = Dense(posterior.scale * ((1 + 1 / posterior.count) / df))
        if seen.gaps:  # the tails are those of the column that was seen least
            lacking = np.array([[flag == "0" for flag in key] or [False] for key in seen.gaps])
            df = max(df - (list(seen.gaps.values()) @ lacking).max(), min(df, 3))
        return MultivariateStudentT(df, posterior.location, scale, self.names)

    def at(self, point: Any, seen: Scatter) -> MultivariateNormal:
        return MultivariateNormal(point["mean"], point["covariance"], self.names)
