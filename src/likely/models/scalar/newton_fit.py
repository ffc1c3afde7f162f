"""One-column fits that have no sufficient statistics, by Newton's method over passes.

Such a fit keeps a quadratic approximation of its log-likelihood at the peak. An update maximises
that plus the new rows' log-likelihood, and adds their derivatives to it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.core.censoring import row_log_likelihoods
from likely.core.estimator import Fit, Record
from likely.core.exact import ExactFit
from likely.core.request import Request
from likely.core.starts import aligned_start
from likely.core.support import COLUMN_BLOCK, checked_fold, require_spread, require_values
from likely.core.surface import MOST_ROWS, Surface, pointwise
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block, joined
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives, Optimum, maximise
from likely.models.scalar import censoring
from likely.models.scalar.estimator import ExactOneNumber, OneNumber, observed
from likely.registry import saveable
from likely.summaries.moments import NO_MOMENTS, Moments, column_moments

_GLANCED = 1024
_TYPICAL = (np.arange(128) + 0.5) / 128


@saveable
@dataclass(frozen=True)
class QuadraticFit(Fit):
    """`quadratic` is at the coordinates of `distribution`. `extent` spans the exact values seen."""

    estimator: OneNumber
    distribution: Univariate
    quadratic: Derivatives
    extent: Moments
    passes: int = 1
    converged: bool = True

    @property
    def record(self) -> Record:
        seen, notes = self.quadratic, self.estimator.remarks(self.distribution)
        return Record(int(seen.cells), seen.weight, self.passes, self.converged, "", notes)

    @property
    def log_likelihood(self) -> float:
        return float(self.quadratic.value)

    @property
    def free_parameters(self) -> int:
        return len(self.estimator.free)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self.estimator.uncertainty_from(self.distribution, -self.quadratic.hessian)

    def likelihood_surface(self, names: Sequence[str], rows: Block | None) -> Surface | None:
        if rows is None or max(len(rows), self.record.rows) > MOST_ROWS:
            return None

        def total(new: dict[str, float]) -> Any:
            return row_log_likelihoods(replace(self.distribution, **new), rows) @ rows.row_weights

        # Other rows than the fitted ones have another likelihood, whose peak is somewhere else.
        surface = pointwise(total, names)
        with np.errstate(all="ignore"):
            found = surface(np.array([[self.parameters[name] for name in names]]))[0]
        return surface if math.isclose(found, self.log_likelihood, rel_tol=1e-6) else None

    def update(self, rows: Rows, forget: float) -> Fit:
        glance = _glance(self.estimator, rows)
        new, extent = _on_rows(self.estimator, rows), self.extent.scaled(forget).merge(glance.exact)
        earlier = self._anywhere(forget)
        return _climbed(self.estimator, lambda u: earlier(u).merge(new(u)), [self], extent)

    def faded(self, forget: float) -> Fit:
        return replace(
            self, quadratic=self.quadratic.scaled(forget), extent=self.extent.scaled(forget)
        )

    def merge(self, other: Any) -> Fit:
        if not isinstance(other := as_quadratic(other), QuadraticFit):
            return other.merge(self)
        mine, theirs = self._anywhere(1), other._anywhere(1)
        extent = self.extent.merge(other.extent)
        return _climbed(self.estimator, lambda u: mine(u).merge(theirs(u)), [self, other], extent)

    def checks(self) -> Verdicts:
        at = self.distribution
        return {
            "distribution": type(at) is self.estimator.kind and not at._shape,
            "quadratic": len(self.quadratic.gradient) == len(self.estimator.free),
        }

    def _anywhere(self, forget: float) -> Callable[[Floats], Derivatives]:
        """The earlier rows' derivatives at any coordinates."""
        if not self.quadratic.hessian.any() and self.estimator.free:
            raise DataError(
                "This fit ended at an edge, where the likelihood is no parabola, so it cannot be "
                "updated or merged. Fit all the rows together."
            )
        # Against a bound the surface may curve upward, which would reward running away.
        scales = np.sqrt(abs(self.quadratic.hessian.diagonal()))
        values, vectors = np.linalg.eigh(self.quadratic.hessian / scales / scales[:, None])
        hessian = (vectors * -abs(values)) @ vectors.T * scales * scales[:, None]
        quadratic = self.quadratic._replace(hessian=hessian).scaled(forget)
        centre = self.estimator.coordinates(self.distribution)
        estimator, exact = self.estimator, self.extent
        if not (estimator.iterated and exact.weight * forget):
            return lambda coordinates: quadratic.moved(coordinates - centre)
        # Rows typical of the fit lend the quadratic their skew, which matters while it is broad.
        weight = exact.weight * forget
        top = 1 / max(exact.cells, 2)  # the greatest row is known, and can matter most
        typical = np.clip(self.distribution.quantile(_TYPICAL * (1 - top)), exact.low, exact.high)
        fractions = np.append(np.full(len(typical), (1 - top) / len(typical)), top)
        block = Block(np.append(typical, exact.high)[:, None], weight * fractions)
        rest = quadratic.less(estimator.summarise_at(block, self.distribution))
        return lambda u: rest.moved(u - centre).merge(
            estimator.summarise_at(block, estimator.located(u))
        )


def fit_by_newton(estimator: OneNumber, rows: Rows, request: Request) -> Fit:
    glance = _glance(estimator, rows)
    require_values(glance.stand_ins, rows.names[0])
    if rows.censored:
        censoring.require_maximum(glance.bounds, estimator)
    elif len(estimator.free) > 1:
        require_spread(glance.exact, rows.names[0], "Fix a parameter, or fit values that differ.")
    if request.start is None:
        start = estimator.guess(glance.sample)
    else:
        start = aligned_start(request.start, estimator.kind, rows)
    if estimator.smooth:
        limits = request.tolerance, request.max_iterations
        optimum = maximise(
            _on_rows(estimator, rows), estimator.coordinates(start), estimator.least, *limits
        )
    else:
        optimum = censoring.maximise_roughly(estimator, rows, start)
    distribution, optimum = estimator.settled(optimum, glance.exact, rows.names[0])
    return _fit_at(estimator, distribution, optimum, glance.exact)


def as_quadratic(fit: Fit) -> Fit:
    """A fit with sufficient statistics, in the form that censored rows can join."""
    if not (isinstance(fit, ExactFit) and isinstance(fit.estimator, ExactOneNumber)):
        return fit
    if fit.method != "ml":
        raise DataError("A fit with a prior cannot take censored rows. Use method='ml'.")
    quadratic = fit.estimator.derivatives_at_maximum(fit.seen, fit.estimate)
    return QuadraticFit(fit.estimator, fit.estimate, quadratic, NO_MOMENTS)


def _climbed(
    estimator: OneNumber,
    derivatives: Callable[[Floats], Derivatives],
    fits: list[QuadraticFit],
    extent: Moments,
) -> QuadraticFit:
    def allowed(coordinates: Floats) -> Derivatives:
        found = derivatives(coordinates)
        return found if estimator.allows(coordinates, extent) else found._replace(value=-np.inf)

    heaviest = max(fits, key=lambda fit: fit.quadratic.weight).distribution
    optimum = maximise(
        allowed, estimator.coordinates(estimator.covering(heaviest, extent)), estimator.least
    )
    return _fit_at(estimator, estimator.located(optimum.point), optimum, extent)


def _fit_at(
    estimator: OneNumber, at: Univariate, optimum: Optimum, extent: Moments
) -> QuadraticFit:
    if not np.isfinite(optimum.derivatives.value):
        raise DataError(
            f"Some rows are impossible under lk.{estimator!r} at {at}. Check the fixed parameters "
            "and any start."
        )
    return QuadraticFit(
        estimator, at, optimum.derivatives, extent, optimum.passes, optimum.converged
    )


def _on_rows(estimator: OneNumber, rows: Rows) -> Callable[[Floats], Derivatives]:
    """The rows' derivatives at any coordinates."""

    def derivatives(coordinates: Floats) -> Derivatives:
        if rows.censored or not estimator.iterated:
            return censoring.derivatives_by_differences(estimator, rows, coordinates)
        at = estimator.located(coordinates)
        return fold(rows, lambda block: estimator.summarise_at(block, at), COLUMN_BLOCK // 2)

    return derivatives


class _StartingRows(NamedTuple):
    """A first pass: the exact values, a value to stand in for every row, and a few of those."""

    exact: Moments
    stand_ins: Moments
    bounds: censoring.Bounds
    few: Block

    @property
    def sample(self) -> Block:
        if len(self.few) == self.stand_ins.cells:
            return self.few
        ends = Block(np.array([[self.stand_ins.low], [self.stand_ins.high]]))
        return joined([self.few, ends if self.few.weights is None else ends.weighted(self._light)])

    @property
    def _light(self) -> Floats:
        return np.full(2, self.few.row_weights.mean())

    def merge(self, other: "_StartingRows") -> "_StartingRows":
        few = joined([self.few, other.few])
        return _StartingRows(
            self.exact.merge(other.exact),
            self.stand_ins.merge(other.stand_ins),
            self.bounds.merge(other.bounds),
            few if len(few) < 16 * _GLANCED else few.take(np.arange(0, len(few), 2)),
        )


def _glance(estimator: OneNumber, rows: Rows) -> _StartingRows:
    def of_block(block: Block) -> _StartingRows:
        bounds, exact = censoring.NO_BOUNDS, block
        if rows.censored:
            bounds, exact, block = censoring.split(estimator, block)
        moments = estimator.moments(block)
        known = moments if exact is block else column_moments(exact.cells, exact.kernel_weights)[0]
        block = block if moments.cells == len(block) else observed(block)
        stride = len(block) // _GLANCED
        few = block if stride < 2 else block.take(np.arange(0, len(block), stride))
        return _StartingRows(known, moments, bounds, few)

    return checked_fold(estimator, rows, of_block, COLUMN_BLOCK)
