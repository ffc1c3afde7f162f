"""Fitting a mixture, of which it knows only the `Components` contract."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from likely.core.collinearity import stated
from likely.core.estimator import Estimator, Record
from likely.core.request import Request
from likely.core.starts import aligned_start
from likely.core.summary import few
from likely.core.support import COLUMN_BLOCK, guard, placing_errors
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.data.survey import Survey, survey
from likely.distributions.composite.mixture import Mixture
from likely.errors import DataError
from likely.inference.em.em import EM, NO_BACKGROUND
from likely.inference.em.evidence import settled
from likely.inference.em.search import sample_size
from likely.inference.optimisation.ascent import Ascent, Peak, climb, default_tolerance, finished
from likely.models.mixture.background import background_of
from likely.models.mixture.fit import MixtureFit, OfComponents
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.search import best_by_evidence, likeliest, searched_rows
from likely.models.mixture.trimming import subsample, trimmed
from likely.registry import saveable
from likely.summaries.frequencies import Frequencies, frequencies_of

_ROWS_FOR_CHOICE = 2**17
_MOST_TALLIED = 2**16
_CREEPING = 1e-6  # a gain for each row and pass
_DEPENDENT = (
    "Column {}. Every component is as narrow there as rounding allows, which raises the "
    "log-likelihood and leaves the clusters as they are."
)
_COLLAPSED = (
    "A component collapsed onto repeated or too few values, where the likelihood has no maximum, "
    "and no sound fit was found. It is held at the narrowest that the data's rounding allows. "
    "Try fewer components, or leave out columns that have only a few different values."
)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class MixtureEstimator(OfComponents):
    """What `lk.mixture` is on known columns."""

    count: int | Literal["auto"]
    shared_covariance: bool = False
    background: bool = False

    name = "mixture"
    methods = property(
        lambda self: ("ml",) if self.shared_covariance else self.inner.mixture_methods
    )

    def checked_prior(self, prior: Any) -> None:
        if prior is not None:
            raise DataError(
                "A mixture scales its own prior to the data. Give method='bayes' alone."
            )

    def fit(self, rows: Rows, request: Request) -> MixtureFit:
        found = self._surveyed(rows, request)
        bulk = self._bulk(found, request.seed)
        kind = self.inner.components(bulk, rows, request.method, self.shared_covariance)
        if noisy := is_noisy(rows.side_names):
            kind = self.inner.measured(kind)
        everything: Blocks = found.sample(found.room) if found.rows <= found.room else rows
        if kind.tallies and found.columns.each[0].high - found.columns.each[0].low < _MOST_TALLIED:
            _, values, weights = fold(everything, _tally, COLUMN_BLOCK)
            everything = Block(values[:, None], weights)
        background = background_of(kind, found, kind.width) if self.background else NO_BACKGROUND
        regroup = everything is rows and found.has_empty and kind.groups_patterns
        em = EM(kind, everything, found.weight, background, regroup)
        if bulk is found:
            em, ascent = self._begun(em, found, rows, request)
        else:
            on_bulk = EM(kind, bulk.sample(bulk.room), bulk.weight, background)
            on_bulk, ascent = self._begun(on_bulk, bulk, rows, request)
            em, points = em.of(on_bulk.components), ascent.next_points
            start = FittedMixture.of(on_bulk, points[0]).ready_for(found.kept)
            ascent = Ascent(start.table.reshape(1, -1), found.weight)
        peak = _climbed(ascent, em, found.rows, request)
        if request.max_iterations is None:  # on small data, the search took most of the passes
            peak = peak._replace(passes=max(peak.passes, ascent.passes))
        if not np.isfinite(peak.objective):
            raise DataError(
                "Some rows are impossible under the start. Give a broader one, or none."
            )
        warning = _COLLAPSED if peak.flaw == np.inf else ""
        record = Record(found.rows, found.weight, peak.passes, peak.converged, warning)
        if kind.dependent:
            relations = few([stated(one, rows.names) for one in kind.dependent], 5)
            record = record._replace(notes=(_DEPENDENT.format(relations),))
        fitted = FittedMixture.of(em, peak.point)
        fitted = replace(fitted, kind=fitted.kind.without_noise())
        fit = MixtureFit(
            self, fitted, peak.objective, record, request.method, found.has_empty, noisy
        )
        if request.method == "ml":
            return fit
        return replace(fit, log_likelihood=fit.predictor(rows.names).log_likelihood(everything))

    def _bulk(self, found: Survey, seed: int) -> Survey:
        """The rows that set the scales and the start: no outliers, if the model expects some."""
        if not (self.background or self.inner.heavy_tailed or is_noisy(found.kept.side)):
            return found
        return trimmed(found, len(found.columns.each), seed)

    def _begun(self, em: EM, found: Survey, rows: Rows, request: Request) -> tuple[EM, Ascent]:
        """EM under the prior that the data favour, if it has one, and where it is to begin."""
        rng, width = np.random.default_rng(request.seed), self.inner.searched_width(len(rows.names))
        start = None if request.start is None else self._start(request.start, rows)
        if request.method == "ml":
            if start is not None:
                em = em.of(em.components.like(start.components))
                return em, Ascent(em.point(start)[None], found.weight)
            size = found.rows if self.inner.mixes_all_rows else searched_rows(width, self.count)
            return likeliest(em, found, self.count, size, rng)
        sample = subsample(found, searched_rows(width, "auto"))
        trial = replace(em, rows=sample, weight=sample.total_weight, regroup=False)
        if start is not None:
            best = settled(trial, em.point(start), len(start.components))
        else:
            best = best_by_evidence(trial, sample, self.count, rng)
        kind = best.em.components if request.method == "bayes" else best.em.components.at_modes()
        return replace(em, components=kind), Ascent(best.point[None], em.weight)

    def _surveyed(self, rows: Rows, request: Request) -> Survey:
        width = self.inner.searched_width(len(rows.names))
        if self.inner.mixes_all_rows:
            room = 2**62
        elif request.start is not None:
            room = sample_size(width, 1)
        elif self.count == "auto":
            room = max(min(_ROWS_FOR_CHOICE, 2**23 // len(rows.names)), sample_size(width, 8))
        else:
            room = sample_size(width, self.count)
        return surveyed(self.inner, rows, room, request.seed)

    def _start(self, start: Any, rows: Rows) -> Mixture:
        start = aligned_start(start, Mixture, rows)
        if self.background and isinstance(start.components[-1], Mixture):  # an earlier background
            start = Mixture(start.weights[:-1] / start.weights[:-1].sum(), start.components[:-1])
        if self.count not in ("auto", len(start.components)):
            raise DataError(
                f"start has {len(start.components)} components, but the family {self.count}."
            )
        return start


def surveyed(estimator: Estimator, rows: Rows, room: int, seed: int) -> Survey:
    """The survey of rows that the estimator could have given."""
    check = partial(guard, estimator)
    found = placing_errors(
        estimator, rows, lambda: survey(rows, len(rows.names), room, seed, check)
    )
    if not found.rows:
        raise DataError("There are no usable rows: every cell to be fitted is empty.")
    return found


def _tally(block: Block) -> Frequencies:
    block = block.informative()
    return frequencies_of(block.cells[:, 0], block.weights)


def _climbed(ascent: Ascent, em: EM, rows: int, request: Request) -> Peak:
    size = em.components.free_parameters(em.table(ascent.next_points).shape[1])
    tolerance = default_tolerance(rows, size) if request.tolerance is None else request.tolerance
    peak = finished(ascent, em, tolerance, request.max_iterations)
    by_default = request.tolerance is None and request.max_iterations is None
    if by_default and not peak.converged and em.components.creeps:
        last = climb(Ascent(peak.point[None], em.weight), em, _CREEPING, 20)
        return last._replace(passes=peak.passes + last.passes)
    return peak
