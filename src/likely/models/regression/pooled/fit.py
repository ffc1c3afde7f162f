"""The estimator and the fit of a regression with pooled intercepts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts, are_labels, finite, is_gram
from likely.core.estimator import Fit, Record
from likely.core.link import Link
from likely.core.predictor import Predictor
from likely.core.request import Method, Request
from likely.core.support import guard, placing_errors
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block, joined
from likely.data.cells.labels import sorted_with_positions
from likely.data.fold import fold
from likely.data.holding import held
from likely.data.rows import Rows
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives, Optimum
from likely.inference.transforms import IDENTITY, LOG
from likely.models.regression.climbing import Climb
from likely.models.regression.conditional import parameter_names
from likely.models.regression.design import Layout
from likely.models.regression.fit import reading_notes, yes_or_no_note
from likely.models.regression.linked import CentredErrors
from likely.models.regression.passes import LinkedRows, Survey, block_size, usable
from likely.models.regression.pooled.climbing import differenced, quasi_newton
from likely.models.regression.pooled.gaussian import GaussianLink
from likely.models.regression.pooled.laplace import Marginal
from likely.models.regression.pooled.line import Intercepts, PooledLine, PooledPredictor, level_keys
from likely.models.regression.pooled.precision import Levels
from likely.models.regression.with_family import WithFamily
from likely.registry import saveable

_LEFT_TO_GAIN = 1e-7  # of log-likelihood in all, which is under 1/1000 of a standard error
_MOST_DIFFERENCED = 40  # coefficients, each of which costs a pass
_NO_SPREAD = 0.01  # standard errors


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class PooledIntercepts(WithFamily):
    """`factors` has the positions of each one's columns. `squares` is for plain normal noise."""

    factors: tuple[tuple[int, ...], ...]
    squares: bool

    methods = "ml", "map"
    found_options = property(lambda self: {} if self.squares else {"family": self.family})

    @cached_property
    def link(self) -> Link:
        if self.squares:
            return GaussianLink()
        return self.family.link.named_apart(self.terms.predictor_names)

    @property
    def instead(self) -> str:
        return " with pooled intercepts. For normal priors on the coefficients, add method='map'."

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {**super().known_labels(columns), **{columns[at]: () for at in self.terms.pooled}}

    def checked_prior(self, prior: Any) -> Any:
        priors = super().checked_prior(prior)
        if any(type(own) is not Normal and k not in self.link.shared for k, own in priors.items()):
            raise DataError("With pooled intercepts, a coefficient's prior must be a lk.Normal.")
        return priors

    def fit(self, rows: Rows, request: Request) -> Fit:
        every = placing_errors(self, rows, lambda: guard(self, held(rows)))
        block, skipped = usable(self.terms, every)
        if not len(block):
            raise DataError("There are no usable rows: each one has an empty cell.")
        estimator = replace(self, terms=self.terms.of_block(block))
        labels, keys, codes = estimator._levels(block)
        terms, link = estimator.terms, self.link
        layout = Layout(terms, np.append(terms.origin_in(block)[:-1], 0))
        climb, plain = (
            Climb(estimator, layout, request.prior),
            LinkedRows(layout, link, block, False),
        )
        survey = fold(block, partial(Survey.of, terms, link), block_size(terms, link))
        # The fit without the intercepts is the start, and names any collinearity or separation.
        start = climb.to_peak(
            climb.start(survey, joined(survey.pieces)), plain, lambda: plain.usual
        )
        marginal = Marginal(link, layout.design(block), Levels(codes), terms.targets(block))
        peak, value = estimator._peak(marginal, climb, marginal.start(start.point), request)
        notes = tuple(filter(None, [link.meaning, *reading_notes(terms, skipped)]))
        if self.squares and np.isin(block.cells[:, terms.target], (0, 1)).all():
            notes += (yes_or_no_note(terms),)
        record = Record(len(block), block.total_weight, peak.passes, peak.converged, "", notes)
        found = peak.point, -peak.derivatives.hessian, value + survey.constant, plain.usual
        factors, resolution = self._intercepts(marginal, keys)
        return PooledLineFit(
            estimator, layout.origin, *found, labels, factors, resolution, record, request.prior
        )

    def _levels(self, block: Block) -> tuple[dict[int, Any], list[Integers], list[Integers]]:
        """The pooled columns' labels, and for each factor its levels' keys and each row's level."""
        labels, ranks, keys, codes = dict(self.terms.labels), {}, [], []
        for at in {at for columns in self.factors for at in columns}:
            cells = block.cells[:, at].astype(np.intp)
            met = np.flatnonzero(np.bincount(cells)).tolist()
            known = labels.setdefault(
                at, sorted_with_positions([block.labels[at][k] for k in met])[0]
            )
            places = {label: place for place, label in enumerate(known)}
            ranks[at] = np.array([places.get(label, 0) for label in block.labels[at]])[cells]
        for columns in self.factors:
            sizes = [len(labels[at]) for at in columns]
            own, levels = np.arange(sizes[0]), ranks[columns[0]]
            if len(columns) > 1:
                stacked = np.column_stack([ranks[at] for at in columns])
                own, levels = np.unique(level_keys(stacked, sizes), return_inverse=True)
            self._require_levels(columns, len(own), block.total_weight == len(own) == len(block))
            keys.append(own)
            codes.append(levels)
        return {at: labels[at] for at in self.terms.pooled}, keys, codes

    def _require_levels(self, columns: tuple[int, ...], count: int, single_rows: bool) -> None:
        name = "/".join(self.terms.columns[at] for at in columns)
        if count < 2:
            raise DataError(f"Column {name!r} has one label, and so no spread. Do not pool it.")
        if single_rows and (self.link.shared or self.link.outcomes):
            raise DataError(
                f"Every label of {name!r} has one row, so their spread cannot be told from the "
                "noise. Do not pool it."
            )

    def _peak(
        self, marginal: Marginal, climb: Climb, start: Floats, request: Request
    ) -> tuple[Optimum, float]:
        """With the Hessian for the errors, and the log-likelihood. `marginal` is left there."""
        count, first_spread = marginal.ends

        def posterior(point: Floats, curved: bool = True) -> Derivatives:
            return climb.with_prior(point, marginal(point, curved))

        least = np.r_[climb.least, np.full(len(self.factors), -np.inf)]
        tolerance = (
            _LEFT_TO_GAIN / marginal.weight if request.tolerance is None else request.tolerance
        )
        peak = quasi_newton(posterior, start, least, tolerance, request.max_iterations)
        point = np.r_[peak.point[:first_spread], abs(peak.point[first_spread:])]
        likelihood, mode = marginal(point), marginal.mode
        if not np.isfinite(likelihood.value):
            raise DataError(
                f"The intercepts have no single peak under lk.{self.family!r}. Try another family."
            )
        here = climb.with_prior(point, likelihood)
        every = not self.squares and count <= _MOST_DIFFERENCED
        hessian = differenced(
            lambda u: posterior(u, False).gradient,
            point,
            here,
            range(0 if every else count, len(point)),
        )
        if self.squares:  # as in the expected information
            hessian[:count, count:] = hessian[count:, :count] = 0
        marginal.mode = mode
        slight = point * np.sqrt(abs(hessian.diagonal())) < _NO_SPREAD
        point[first_spread:][slight[first_spread:]] = 0
        found = peak._replace(point=point, derivatives=here._replace(hessian=hessian))
        return found, likelihood.value

    def _intercepts(
        self, marginal: Marginal, keys: list[Integers]
    ) -> tuple[tuple[Intercepts, ...], float]:
        """Those of each factor at the last mode, and the line's `resolution`."""
        levels, mode, weights = marginal.levels, marginal.mode, marginal.targets.row_weights
        assert mode is not None
        precision, totals = mode.precision, levels.sums(weights)
        variances, overlaps = precision.spreads**2 * precision.variances, np.zeros(levels.count)
        if len(keys) > 1:
            excess = weights * (levels.spread(variances) - precision.row_variances())
            overlaps = np.bincount(levels.of_rows[0], excess, levels.count) / totals
        figures = np.array([totals, precision.spreads * mode.intercepts, variances**0.5, overlaps])
        factors = tuple(
            Intercepts(columns, own, *figures.take(places, axis=1))
            for columns, own, places in zip(self.factors, keys, levels.places, strict=True)
        )
        few = slice(None, None, 1 + len(weights) // 1000)
        sharpest = np.quantile(abs(precision.weights[few] / weights[few]), 0.9)
        return factors, 1 / math.sqrt(sharpest or 1)

    def checks(self) -> Verdicts:
        used = {at for columns in self.factors for at in columns}
        places = used - self.terms.labels.keys() == set(self.terms.pooled)
        return {"factors": all(self.factors) and places and len(self.link.parts) == 1}


@saveable
@dataclass(frozen=True, eq=False)
class PooledLineFit(Fit):
    """`point` and `information` are of the coefficients, shared coordinates and spreads."""

    estimator: PooledIntercepts
    origin: Floats
    point: Floats
    information: Floats
    value: float
    usual: Floats
    pooled_labels: dict[int, tuple[Label, ...]]
    factors: tuple[Intercepts, ...]
    resolution: float
    seen: Record
    prior: dict[str, Any] | None

    lists_parameters = True
    record = property(lambda self: self.seen)
    log_likelihood = property(lambda self: self.value)
    free_parameters = property(lambda self: len(self.point))
    parameters = property(lambda self: self.distribution.parameters)
    labels = property(lambda self: self.distribution.labels)
    width = property(lambda self: len(self.estimator.terms.columns))

    @cached_property
    def method(self) -> Method:
        return "ml" if self.prior is None else "map"

    @cached_property
    def distribution(self) -> PooledLine:
        link, climb = self.estimator.link, self._climb
        coefficients, coordinates = climb.split(self.point[: -len(self.factors)])
        line = np.ones(1), coefficients[None], np.array([link.values(coordinates)]), self.usual
        pooled = self.pooled_labels, self.factors, self.point[-len(self.factors) :], self.resolution
        return PooledLine(climb.layout, link, *line, self.estimator.side, *pooled)

    @property
    def notes(self) -> tuple[str, ...]:
        names = self.estimator.terms.columns
        counts = ", ".join(f"{len(own.keys):,} of {own.name(names)}" for own in self.factors)
        return (
            f"A spread is the standard deviation of the labels' intercepts: {counts}.",
            *self.seen.notes,
        )

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """A spread's interval is taken in logs, unless it may well be 0."""
        link, line, values = self.estimator.link, self.distribution, self.parameters
        transforms = dict.fromkeys(parameter_names(line.layout.terms, link), IDENTITY)
        transforms |= link.shared
        information, count = self.information.copy(), len(transforms)
        for at, name in enumerate(list(values)[count:], count):
            clear = values[name] ** 2 * information[at, at] > 9
            transforms[name] = LOG if clear else IDENTITY._replace(least=0.0)
            information[at] *= values[name] if clear else 1
            information[:, at] *= values[name] if clear else 1

        def build(**given: float) -> PooledLine:
            return line.at([given], line.weights)

        return CentredErrors(values, transforms, information, build, self._climb.from_zero)

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        return PooledPredictor(self.distribution)

    def checks(self) -> Verdicts:
        estimator, count = self.estimator, self._climb.layout.count
        size = count + len(estimator.link.shared) + len(self.factors)
        labels = estimator.terms.labels | self.pooled_labels
        return {
            "origin": finite(self.origin, count + 1),
            "point": finite(self.point, size),
            "information": finite(self.information, size, size),
            "usual": is_gram(self.usual, count) and self.usual[0, 0] > 0,
            "pooled_labels": self.pooled_labels.keys() == set(estimator.terms.pooled)
            and all(own and are_labels(own) for own in labels.values()),
            "factors": tuple(own.columns for own in self.factors) == estimator.factors
            and all(
                0 <= f.keys[0] <= f.keys[-1] < math.prod(f.sizes(labels)) for f in self.factors
            ),
            "resolution": self.resolution > 0,
        }

    @cached_property
    def _climb(self) -> Climb:
        return Climb(self.estimator, Layout(self.estimator.terms, self.origin), self.prior)
