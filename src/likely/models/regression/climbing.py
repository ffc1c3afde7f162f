"""Climbing to the peak of the likelihood, or of the posterior, of a regression with a family."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.errors import DataError
from likely.inference.optimisation.newton import (
    Derivatives,
    Optimum,
    concave_step,
    maximise,
    newton_step,
)
from likely.models.regression.design import Layout
from likely.models.regression.passes import LinkedRows, Survey
from likely.models.regression.penalty import Penalty
from likely.models.regression.separation import (
    exact_fit,
    require_independent,
    separated,
    undetermined,
)
from likely.models.regression.with_family import WithFamily

Likelihood = Callable[[Floats], Derivatives]

_MOST_PARAMETERS = 6000
_USUAL_PASSES = 12  # a climb that takes more may be running away
_MANY_ROWS = 50_000
_SLIGHT = 7e-4  # in units of one row's own uncertainty
_COLLAPSE = 10.0  # how far a shared coordinate goes, in a climb that has no end


@dataclass(frozen=True, eq=False)
class Climb:
    """A point is each part's coefficients, from the layout's origin, and the shared coordinates."""

    estimator: WithFamily
    layout: Layout
    prior: Mapping[str, Any] | None

    def __post_init__(self) -> None:
        if self._count > _MOST_PARAMETERS:
            raise DataError(
                f"This regression would have {self._count:,} coefficients, and the most is "
                f"{_MOST_PARAMETERS:,}. Choose columns with fewer labels."
            )

    @cached_property
    def least(self) -> Floats:
        return np.r_[np.full(self._count, -np.inf), self.estimator.link.least]

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        """The coefficients as (parts, terms), and the shared coordinates."""
        return point[: self._count].reshape(-1, self.layout.count), point[self._count :]

    def from_zero(self, points: Floats) -> Floats:
        """Rows of points, with each intercept taken where every predictor is 0."""
        points, count = points.copy(), self.layout.count
        for first in range(0, self._count, count):
            own = points[:, first : first + count]
            own[:, 0] -= own[:, self.layout.places] @ self.layout.origin[self.layout.places]
        return points

    def start(self, survey: Survey, sample: Block) -> Floats:
        """Intercepts alone; or where the rows are many, the fit to a sample, which saves passes."""
        link, terms, point = self.estimator.link, self.layout.terms, np.zeros(len(self.least))
        if (
            self.prior is None
            and min(survey.rows + (survey.weight > survey.rows), survey.weight) <= self.layout.count
        ):
            terms.require_rows(survey.weight, survey.rows, survey.skipped, "a prior")
        try:
            slots = link.start(terms.targets(sample))
        except DataError as error:
            raise DataError(str(error).replace("the data", terms.columns[terms.target])) from None
        coefficients, coordinates = self.split(point)
        coefficients[:, 0], coordinates[:] = np.split(slots, [len(link.parts)])
        if survey.stride >= 4 and len(sample) > 100 * len(point):
            few = LinkedRows(self.layout, link, sample, gaps=False)
            found = maximise(few, point, self.least, 1e-7, _USUAL_PASSES - 2, None, self._step)
            if found.converged and found.derivatives.hessian.diagonal().all():
                return found.point
        return point

    def to_peak(
        self,
        start: Floats,
        likelihood: Likelihood,
        usual: Callable[[], Floats],
        tolerance: float | None = None,
        most_passes: int | None = None,
        spans: Floats | None = None,
    ) -> Optimum:
        """The peak, with the likelihood's own derivatives.

        `usual()` is Xᵀ W X, after a pass. `spans` are the widths of the columns' ranges.
        """
        last, seen = start, likelihood(start)
        if not (np.isfinite(seen.value) and np.isfinite(seen.hessian).all()):
            raise DataError(
                f"Some rows are impossible under lk.{self.estimator.family!r}, or the values are "
                "too large to compute with. Check any fixed parameters, or change the units."
            )
        if self.prior is None:
            require_independent(self.layout, usual())

        def posterior(point: Floats) -> Derivatives:
            nonlocal last, seen
            if not np.array_equal(point, last):
                last, seen = point, likelihood(point)
            return self.with_prior(point, seen)

        def step_from(here: Derivatives, point: Floats) -> Floats:
            return self._step(here, point, seen)

        # The last step is taken without a pass, and squares the error that this leaves.
        enough = min(1e-10, 1e-7 / max(seen.cells, seen.weight)) if tolerance is None else tolerance
        hurries = tolerance is None and seen.cells > _MANY_ROWS
        is_close = self._closeness(spans) if hurries and spans is not None else None
        found = maximise(posterior, start, self.least, enough, most_passes, is_close, step_from)
        posterior(found.point)
        step = concave = self._concave_step(found.derivatives, found.point)
        room = found.point - self.least
        step = newton_step(found.derivatives, room) if step is None else np.maximum(step, -room)
        gain = found.derivatives.gradient @ step
        # Huge counts leave too few digits in the value for a small gain to show.
        if not (found.converged or abs(gain) < 1e-12 * abs(seen.value)):
            if abs(found.point - start)[self._count :].max(initial=0) > _COLLAPSE:
                raise exact_fit(self.layout)
            return found._replace(derivatives=seen)
        reached = Optimum(found.point + step, seen.moved(step), found.passes, True)
        if self.prior is None and found.passes > _USUAL_PASSES:
            # Near a peak the gain is squared at each step. Toward infinity it falls by only e.
            further = likelihood(reached.point)
            onward = newton_step(further, reached.point - self.least)
            if further.gradient @ onward > 0.05 * gain > 1e-4 * enough * seen.weight:
                raise separated(self.layout, usual(), self.split(onward)[0])
        if concave is None and self.prior is None:
            raise undetermined(self.layout)
        return reached

    def _step(self, here: Derivatives, point: Floats, rows: Derivatives | None = None) -> Floats:
        """Newton's, cut short if it would move the linear predictors or a shared parameter far.

        `rows` is `here` without any prior. It judges the length, or a tight prior would crawl.
        """
        judge = here if rows is None else here._replace(hessian=rows.hessian)
        room, count = point - self.least, self._count
        step = self._concave_step(here, point)
        if step is not None and (excess := self._excess(judge, point, step))[1] <= 1:
            return np.maximum(step / max(excess[0], 1), -room)
        # Far from the peak a line and its spread mislead each other, so each moves on its own.
        apart = here.hessian.copy()
        apart[:count, count:] = apart[count:, :count] = 0
        shared = np.arange(count, len(point))
        apart[shared, shared] = -np.maximum(
            abs(apart[shared, shared]), 1e-12 * abs(here.gradient[shared])
        )
        step = newton_step(here._replace(hessian=apart), room, math.inf)
        excess = self._excess(judge, point, step)
        return np.r_[step[:count] / max(excess[0], 1), step[count:] / max(excess[1], 1)]

    def _concave_step(self, here: Derivatives, point: Floats) -> Floats | None:
        free, curvatures = (point > self.least) | (here.gradient > 0), -here.hessian.diagonal()
        if not (curvatures[: self._count] > 0).all():
            return None
        hessian, own, levers = self.layout.eliminated(here.hessian)
        gradient = np.delete(here.gradient, own) - here.gradient[own] @ levers
        rest = concave_step(here._replace(gradient=gradient, hessian=hessian), np.delete(free, own))
        if rest is None:
            return None
        return np.insert(rest, own.start, here.gradient[own] / curvatures[own] - levers @ rest)

    def _excess(self, here: Derivatives, point: Floats, step: Floats) -> tuple[float, float]:
        """How many times too long the step is, for the coefficients and for the shared parameters.

        It may be short in one row's own uncertainty, or in the linear predictors, as it must be for
        counts in the millions. There, each row counts by its share of the information.
        """
        link, count = self.estimator.link, self.layout.count
        (coefficients, coordinates), (moves, shared) = self.split(point), self.split(step)
        units, others = np.split(link.units(coefficients[:, :1], coordinates), [len(moves)])
        blocks = (here.hessian[k : k + count, k : k + count] for k in range(0, self._count, count))
        pairs = zip(moves, blocks, strict=True)
        typical = np.sqrt([abs(move @ own @ move / (own[0, 0] or 1)) for move, own in pairs])
        # Toward a bound the steps shrink, since the way back from it is slow.
        shared = np.maximum(shared, link.least - coordinates)
        allowed = np.where((shared < 0) & np.isfinite(link.least), 0.8, 2) * others
        length = math.sqrt(abs(here.gradient[: self._count] @ step[: self._count]) / here.weight)
        longest = min((typical / units).max() / 3, length / 2)
        return longest, (abs(shared) / allowed).max(initial=0)

    def _closeness(self, spans: Floats) -> Callable[[Derivatives, Floats], bool]:
        """Whether the climb is closing in quadratically, and the next step is slight for all rows.

        Where the rows are many, that saves a pass, and leaves an error far below a standard one.
        """
        before, reach = 0.0, np.ones(self.layout.count)
        reach[self.layout.places[1:]] = spans[self.layout.columns] / 8  # about a std, if normal

        def is_close(here: Derivatives, step: Floats) -> bool:
            nonlocal before
            gain, earlier = (float(here.gradient @ step), before)
            before, curvatures = gain, self.split(-here.hessian.diagonal())[0][:, :1]
            # The few rows of a rare label or a far value may move much, and add little to the gain.
            largest = max(gain, ((self.split(step)[0] * reach) ** 2 * curvatures).max())
            return gain < 1e-3 * earlier and largest < _SLIGHT**2 * here.weight

        return is_close

    def with_prior(self, point: Floats, derivatives: Derivatives) -> Derivatives:
        """The derivatives of the log posterior, from those of the log-likelihood."""
        return derivatives if self.prior is None else self._penalty.added(point, derivatives)

    @cached_property
    def _count(self) -> int:
        return self.layout.count * len(self.estimator.link.parts)

    @cached_property
    def _penalty(self) -> Penalty:
        return Penalty(
            self.layout, self.estimator.link, self.estimator.each_prior(self.prior or {})
        )
