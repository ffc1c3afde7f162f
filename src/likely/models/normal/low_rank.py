"""The normal family with a low-rank covariance: factor analysis."""

from dataclasses import dataclass
from typing import Literal

from likely.core.estimator import Fit, Record
from likely.core.mixable import Mixable
from likely.core.request import SEARCH_OPTIONS, Method, Request
from likely.core.starts import aligned_start
from likely.data.fold import Blocks
from likely.data.rows import Rows
from likely.data.survey import Survey
from likely.distributions.composite.mixture import Mixture
from likely.distributions.gaussian.low_rank_normal import LowRankNormal
from likely.errors import DataError
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.optimisation.ascent import Ascent, Peak, climb, finished
from likely.models.mixture.estimator import surveyed
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.scales import Scales, plain_scales, scales_of
from likely.models.normal.low_rank_components import LowRankComponents
from likely.models.normal.one_component import OneComponent, OneComponentFit
from likely.registry import saveable

_FIRST_RANK = 4  # of a mixture's search. With many more, any division of the rows fits well
_SEARCHED_WIDTH = 24  # a search needs as many rows as for a full covariance of this many columns
_MOST_HELD = 2**25  # cells
_ENOUGH_NATS = 1e-3
_EVERY_DIGIT, _FEW_PASSES = 1e-13, 12  # the first is a gain for each cell


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NormalLowRank(Mixable):
    """What `lk.normal("low_rank")` is on several columns."""

    rank: int | Literal["auto"]

    name, takes = "normal", SEARCH_OPTIONS
    without_errors = (
        "A low-rank normal has no standard errors, since any rotation of its loadings is the same "
        "model. For those of some columns' means and covariances, fit lk.normal() to them."
    )

    def fit(self, rows: Rows, request: Request) -> Fit:
        found = surveyed(self, rows, max(_MOST_HELD // len(rows.names), 2048), request.seed)
        kind = self._of(plain_scales(found, rows.names), found, rows)
        sample = found.sample(found.room)
        everything: Blocks = sample if found.rows <= found.room else rows
        regroup, weights = everything is rows and found.has_empty, sample.row_weights[None]
        if request.start is None:
            kind = kind.resized(sample, weights)
            em = EM(kind, everything, found.weight, NO_BACKGROUND, regroup)
            start = em.initialise(sample, weights, 1)
        else:
            given = aligned_start(request.start, LowRankNormal, rows)
            kind = kind.like([given])
            em = EM(kind, everything, found.weight, NO_BACKGROUND, regroup)
            start = em.point(Mixture([1], [given]))[None]
        peak = _climbed(Ascent(start, found.weight), em, found.rows, request)
        record = Record(found.rows, found.weight, peak.passes, peak.converged)
        fitted = FittedMixture.of(em, peak.point)
        return LowRankFit(LoneLowRank(self), fitted, peak.objective, record, "ml", found.has_empty)

    def components(
        self, found: Survey, rows: Rows, method: Method, shared: bool
    ) -> LowRankComponents:
        scales = scales_of(found, rows.names, constants=True).for_piles(found)
        return self._of(scales, found, rows, shared)

    def searched_width(self, width: int) -> int:
        return min(width, _SEARCHED_WIDTH)

    def _of(
        self, scales: Scales, found: Survey, rows: Rows, shared: bool = False
    ) -> LowRankComponents:
        names, width = rows.names if rows.named else None, len(rows.names)
        if self.rank == "auto":
            return LowRankComponents(scales, names, min(_FIRST_RANK, width // 4), shared, True)
        if self.rank > (most := max(min(width - 1, found.rows - 2), 0)):
            raise DataError(
                f"rank={self.rank} is too high for {found.rows:,} rows of {width:,} columns, which "
                f"allow at most {most}. Lower it, or leave it as 'auto'."
            )
        return LowRankComponents(scales, names, self.rank, shared)


@saveable
class LoneLowRank(OneComponent):
    def fit(self, rows: Rows, request: Request) -> Fit:
        return self.inner.fit(rows, request)


@saveable
class LowRankFit(OneComponentFit):
    """One factor analyser, which is updated as a mixture is."""


def _climbed(ascent: Ascent, em: EM, rows: int, request: Request) -> Peak:
    """To every digit where that takes a few passes, as it does with clear factors."""
    if request.tolerance is not None:
        return finished(ascent, em, request.tolerance, request.max_iterations)
    if request.max_iterations is None:
        peak = climb(ascent, em, _EVERY_DIGIT * em.components.width, _FEW_PASSES)
        if peak.converged:
            return peak
    peak = finished(ascent, em, _ENOUGH_NATS / max(rows, 1000), request.max_iterations)
    return peak._replace(passes=ascent.passes)
