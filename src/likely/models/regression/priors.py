"""A regression with any prior on each coefficient, on the scale and on df."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.predictor import Predictor
from likely.core.request import Method
from likely.data.block import Block
from likely.distributions.scalar.normal import LOG_ROOT_TWO_PI
from likely.distributions.scalar.student_t import StudentT
from likely.errors import DataError, listed
from likely.inference.sampling.space import LogLikelihood, Space, Values
from likely.models.likelihood.fit import relabelled
from likely.models.likelihood.fitting import General
from likely.models.likelihood.likelihood import (
    ANY,
    POSITIVE,
    LikelihoodFit,
    Point,
    Priors,
    in_chunks,
    weighted_totals,
    with_fixed,
    within_ranges,
)
from likely.models.regression.averaged import AveragedLine, AveragedPredictor
from likely.models.regression.line import Line
from likely.models.regression.options import OnTerms
from likely.models.regression.terms import Terms, complete, require_finite
from likely.registry import saveable
from likely.summaries.summary import Summary
from likely.summaries.triangle import Triangle, factor_of


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class LinePriors(OnTerms, General):
    """The noise is Student's if `heavy`, with `df` fixed unless that is None."""

    heavy: bool = False
    df: float | None = None

    def on(self, rows: Block) -> General:
        return replace(self, terms=self.terms.of_block(complete(rows)[0]))

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        """A prior keyed by a column of labels is of each of its coefficients."""
        terms, given = self.terms, dict(given)
        for at in terms.labels:
            if (shared := given.pop(terms.columns[at], None)) is not None:
                pairs = zip(terms.names, terms.keys(), strict=False)
                given = {name: shared for name, key in pairs if key[0] == at} | given
        fixed = [] if self.df is None else ["df"]
        ranges = {k: ANY if k in terms.names else POSITIVE for k in self._names if k not in fixed}
        return within_ranges(self, given, ranges, fixed)

    def reported(self, values: Values) -> Values:
        return with_fixed(values, {"df": self.df or 0.0}, self._names)

    def usable(self, rows: Block, space: Space) -> Block:
        return of_known_labels(self.terms, complete(rows)[0])

    def summarise(self, rows: Block) -> Triangle:
        return triangle_of(self.terms, rows)

    def summed_likelihood(self, summary: Triangle) -> LogLikelihood | None:
        return None if self.heavy else self._normal_likelihood(summary)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        summary = self.summarise(rows)
        if not self.heavy:
            return self._normal_likelihood(summary)
        columns = self.terms.expanded(rows, summary.origin)

        def total(values: Values) -> Floats:
            values = self.reported(values)
            noise = StudentT(values["df"][:, None], 0, values["scale"][:, None])
            residuals = self._lines(values, summary.origin) @ columns
            return weighted_totals(noise.logpdf(residuals), rows)

        return LogLikelihood(in_chunks(total, len(rows)))

    def at(self, point: Point, summary: Any) -> Line:
        usual, df = summary.factor[:-1, :-1], 1.0 if self.heavy else None
        return Line(self.terms, summary.origin, np.zeros(len(usual)), 1.0, df, usual).at(point)

    def predictive(self, weights: Floats, points: list[Point], summary: Triangle) -> Any:
        lines = [self.at(point, summary) for point in points]
        return AveragedLine(weights, lines) if len(lines) > 1 else lines[0]

    def predictor(self, fit: LikelihoodFit, names: tuple[str, ...]) -> Predictor:
        line = self.at(fit.parameters, fit.summary)
        assert isinstance(fit.distribution, Line | AveragedLine)
        return AveragedPredictor(line, fit.distribution)

    def could_give(self, summary: Summary | None, width: int) -> bool:
        return isinstance(summary, Triangle) and summary.keys == self.terms.keys()

    @property
    def _names(self) -> list[str]:
        return self.terms.names + (["scale", "df"] if self.heavy else ["scale"])

    def _normal_likelihood(self, summary: Triangle) -> LogLikelihood:
        def total(values: Values) -> Floats:
            scale = values["scale"]
            residuals = self._lines(values, summary.origin) @ summary.factor.T / scale[:, None]
            squares = np.square(residuals).sum(axis=1)
            return -squares / 2 - summary.weight * (np.log(scale) + LOG_ROOT_TWO_PI)

        return LogLikelihood(in_chunks(total, len(summary.factor)))

    def _lines(self, values: Values, origin: Floats) -> Floats:
        """For each draw, what takes the terms and target, less `origin`, to minus the residual."""
        lines = np.stack([values[name] for name in self.terms.names], axis=1)
        lines = np.c_[lines, -np.ones(len(lines))]
        lines[:, 0] += lines @ origin
        return lines


def of_known_labels(terms: Terms, rows: Block) -> Block:
    """Complete rows, coded by the labels of `terms`, for which alone there are priors."""
    if new := set(terms.labels_in(rows)) - set(terms.keys(True)):
        raise DataError(
            f"The prior has no coefficient for {listed(sorted(str(v) for _, v in new))}. "
            "Fit all the rows together."
        )
    return relabelled(rows, {**rows.labels, **terms.labels})


def triangle_of(terms: Terms, rows: Block) -> Triangle:
    origin = terms.origin_in(rows)
    columns = terms.expanded(rows, origin)
    factor = require_finite(factor_of(columns[:-1], columns[-1], rows.weights))
    return Triangle(rows.total_weight, len(rows), 0, terms.keys(), origin, factor)
