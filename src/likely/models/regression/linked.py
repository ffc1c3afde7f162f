"""The fit of a regression with a family, by Newton's method over passes.

It keeps a quadratic approximation of its log-likelihood at the peak. An update maximises that plus
the new rows' log-likelihood.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats, Label
from likely.checks import Verdicts, finite, is_gram
from likely.core.estimator import Estimator, Fit, Record
from likely.core.family import Family
from likely.core.predictor import Predictor
from likely.core.request import Method, Request
from likely.core.support import checked_fold
from likely.core.uncertainty import NOT_CURVED, DeltaMethod, Uncertainty
from likely.data.block import joined
from likely.data.cells.labels import Vocabulary
from likely.data.fold import NoRowsError
from likely.data.rows import Rows
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives
from likely.inference.transforms import IDENTITY
from likely.models.regression.climbing import Climb, Likelihood
from likely.models.regression.conditional import LinkedLine, parameter_names
from likely.models.regression.design import Layout
from likely.models.regression.fit import reading_notes
from likely.models.regression.linked_predictor import LinkedPredictor
from likely.models.regression.passes import LinkedRows, Survey, block_size
from likely.models.regression.terms import Key, Terms
from likely.models.regression.with_family import WithFamily, named_priors
from likely.registry import saveable


def estimator_for(terms: Terms, family: Family, request: Request) -> Estimator:
    """Newton's method takes normal priors on the coefficients. Any others need the rows held."""
    newton = Linked(terms, family)
    if request.prior is None:
        return newton
    priors = named_priors(request.prior).items()
    normal = all(type(prior) is Normal or key in newton.link.shared for key, prior in priors)
    if request.method == "ml" or (request.method == "map" and normal):
        return newton
    from likely.models.regression.linked_priors import LinkedPriors

    return LinkedPriors(terms, family)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Linked(WithFamily):
    methods = "ml", "map", "bayes"  # the last is only to be told that it needs a prior

    def fit(self, rows: Rows, request: Request) -> Fit:
        survey = _surveyed(self, rows)
        if not survey.rows:
            raise DataError("There are no usable rows: each one has an empty cell.")
        estimator = replace(self, terms=self.terms.among(survey.keys))
        sample = joined(survey.pieces)
        origin = estimator.terms.origin_in(sample)
        layout = Layout(estimator.terms, np.append(origin[:-1], 0))
        climb = Climb(estimator, layout, request.prior)
        new = LinkedRows(layout, estimator.link, rows, survey.gaps)
        start = climb.start(survey, sample)
        found = climb.to_peak(
            start,
            new,
            lambda: new.usual,
            request.tolerance,
            request.max_iterations,
            survey.high - survey.low,
        )
        quadratic = found.derivatives._replace(value=found.derivatives.value + survey.constant)
        if (expected := estimator.link.expected) is not None:
            hessian = LinkedRows(layout, expected, rows, survey.gaps)(found.point).hessian
            quadratic = quadratic._replace(hessian=hessian)
        seen = layout.origin, found.point, quadratic, new.usual, survey.skipped
        return LinkedFit(estimator, *seen, found.passes, found.converged, request.prior)


@saveable
@dataclass(frozen=True, eq=False)
class LinkedFit(Fit):
    """`quadratic` is of the log-likelihood alone, at `point`. `usual` is Xᵀ W X."""

    estimator: Linked
    origin: Floats
    point: Floats
    quadratic: Derivatives
    usual: Floats
    skipped: int
    passes: int
    converged: bool
    prior: dict[str, Any] | None

    lists_parameters = True

    def checks(self) -> Verdicts:
        link, count = self.estimator.link, self.layout.count
        size = count * len(link.parts) + len(link.shared)
        return {
            "estimator": all(self.estimator.terms.labels.values()) and None not in link.outcomes,
            "origin": finite(self.origin, count + 1),
            "point": finite(self.point, size),
            "quadratic": finite(self.quadratic.hessian, size, size),
            "usual": is_gram(self.usual, count) and self.usual[0, 0] > 0,
        }

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.estimator.terms, self.origin)

    @cached_property
    def method(self) -> Method:
        return "ml" if self.prior is None else "map"

    @cached_property
    def distribution(self) -> LinkedLine:
        link = self.estimator.link
        coefficients, coordinates = self._climb.split(self.point)
        own = np.ones(1), coefficients[None], np.array([link.values(coordinates)])
        return LinkedLine(self.layout, link, *own, self.usual, self.estimator.side)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.distribution.parameters

    @property
    def log_likelihood(self) -> float:
        return float(self.quadratic.value)

    @property
    def free_parameters(self) -> int:
        return len(self.point)

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return self.distribution.labels

    @property
    def width(self) -> int:
        return len(self.estimator.terms.columns)

    @property
    def record(self) -> Record:
        notes = self.estimator.link.meaning, *reading_notes(self.estimator.terms, self.skipped)
        seen = self.quadratic
        return Record(int(seen.cells), seen.weight, self.passes, self.converged, "", notes)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        link, line = self.estimator.link, self.distribution
        transforms = dict.fromkeys(parameter_names(self.layout.terms, link), IDENTITY)
        transforms |= link.shared
        information = self._information(self._climb.with_prior(self.point, self.quadratic))

        def build(**values: float) -> LinkedLine:
            return line.at([values], line.weights)

        return CentredErrors(self.parameters, transforms, information, build, self._climb.from_zero)

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        return LinkedPredictor(self.distribution)

    def update(self, rows: Rows, forget: float) -> Fit:
        survey = _surveyed(self.estimator, rows)
        if not survey.rows:
            raise NoRowsError
        climb = self._widened(survey.keys)
        start, earlier, usual = self.faded(forget)._seen_by(climb.layout)
        new = LinkedRows(climb.layout, self.estimator.link, rows, survey.gaps)

        def both(point: Floats) -> Derivatives:
            found = earlier(point).merge(new(point))
            return found._replace(value=found.value + survey.constant)

        return self._refitted(climb, start, both, lambda: usual + new.usual, survey.skipped)

    def faded(self, forget: float) -> "LinkedFit":
        usual = self.usual * max(forget, 1e-100)  # it still tells how the predictors vary
        return replace(self, quadratic=self.quadratic.scaled(forget), usual=usual)

    def merge(self, other: Any) -> Fit:
        if not isinstance(other, LinkedFit) or self.prior != other.prior:
            raise DataError("The models have different priors. Fit both with the same.")
        terms, theirs = self.estimator.terms, other.estimator.terms
        if terms.labels.keys() != theirs.labels.keys():
            raise DataError("A predictor holds labels in one model, and numbers in the other.")
        known = {at: Vocabulary(labels) for at, labels in terms.labels.items()}
        labels = {at: tuple(map(known[at].spelled, own)) for at, own in theirs.labels.items()}
        other = replace(
            other, estimator=replace(self.estimator, terms=terms._replace(labels=labels))
        )
        climb = self._widened(other.estimator.terms.keys(baseline=True))
        start, mine, usual = self._seen_by(climb.layout)
        _, added, more = other._seen_by(climb.layout)
        return self._refitted(
            climb, start, lambda u: mine(u).merge(added(u)), lambda: usual + more, other.skipped
        )

    @cached_property
    def _climb(self) -> Climb:
        return Climb(self.estimator, self.layout, self.prior)

    def _information(self, derivatives: Derivatives) -> Floats:
        """A parameter at its bound is held there, where the surface may curve either way."""
        information = -derivatives.hessian
        for at in np.flatnonzero(self.point <= self._climb.least):
            own = abs(information[at, at])
            information[at] = information[:, at] = 0
            information[at, at] = own
        return information

    def _widened(self, keys: Iterable[Key]) -> Climb:
        """For the terms that have these labels too."""
        terms, known = self.estimator.terms, self.layout
        terms = terms.among({*terms.keys(baseline=True), *keys})
        layout = Layout(terms, np.zeros(len(terms.keys())))
        layout.origin[layout.places] = known.origin[known.places]
        return Climb(replace(self.estimator, terms=terms), layout, self.prior)

    def _seen_by(self, wider: Layout) -> tuple[Floats, Likelihood, Floats]:
        """The point, the quadratic and `usual`, in the terms of a layout with more labels."""
        link, one = self.estimator.link, scipy.sparse.csr_array(self.layout.translation(wider))
        shared = [np.ones((1, 1))] * len(link.shared)
        whole = scipy.sparse.block_diag([one] * len(link.parts) + shared, format="csr")
        seen = self.quadratic._replace(hessian=-self._information(self.quadratic))
        hessian = whole.T @ (whole.T @ seen.hessian).T

        def anywhere(point: Floats) -> Derivatives:
            moved = seen.moved(whole @ point - self.point)
            return moved._replace(gradient=whole.T @ moved.gradient, hessian=hessian)

        start = scipy.sparse.linalg.lsqr(whole, self.point, atol=0, btol=0, conlim=0)[0]
        return start, anywhere, one.T @ (one.T @ self.usual).T

    def _refitted(
        self,
        climb: Climb,
        start: Floats,
        both: Likelihood,
        usual: Callable[[], Floats],
        skipped: int,
    ) -> "LinkedFit":
        found = climb.to_peak(np.maximum(start, climb.least), both, usual)
        seen = climb.layout.origin, found.point, found.derivatives, usual(), self.skipped + skipped
        return LinkedFit(
            replace(self.estimator, terms=climb.layout.terms),
            *seen,
            found.passes,
            found.converged,
            self.prior,
        )


@dataclass(frozen=True)
class CentredErrors(DeltaMethod):
    """`information` is of centred terms, which keeps its digits. `from_zero` undoes that."""

    from_zero: Callable[[Floats], Floats]

    @cached_property
    def _root(self) -> Floats:
        lower, failed = scipy.linalg.lapack.dpotrf(self.information.T, lower=True)
        if failed:
            raise DataError(NOT_CURVED)
        return self.from_zero(scipy.linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])


def _surveyed(estimator: Linked, rows: Rows) -> Survey:
    terms, link = estimator.terms, estimator.link
    return checked_fold(estimator, rows, partial(Survey.of, terms, link), block_size(terms, link))
