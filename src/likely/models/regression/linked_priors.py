"""A regression with a family, and any prior on each parameter."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.predictor import Predictor
from likely.core.request import Method
from likely.data.block import Block
from likely.errors import DataError
from likely.inference.sampling.space import LogLikelihood, Space, Values
from likely.models.likelihood.fitting import General
from likely.models.likelihood.likelihood import (
    LikelihoodFit,
    Point,
    Priors,
    in_chunks,
    weighted_totals,
)
from likely.models.regression.conditional import LinkedLine, parameter_names
from likely.models.regression.design import Layout
from likely.models.regression.fit import reading_notes
from likely.models.regression.linked_predictor import LinkedPredictor
from likely.models.regression.passes import usable
from likely.models.regression.priors import of_known_labels, triangle_of
from likely.models.regression.with_family import WithFamily
from likely.registry import saveable
from likely.summaries.summary import Summary
from likely.summaries.triangle import Triangle

_MOST_SAMPLED = 100


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class LinkedPriors(WithFamily, General):
    @property
    def notes(self) -> tuple[str, ...]:
        return self.link.meaning, *reading_notes(self.terms, 0)

    def on(self, rows: Block) -> General:
        found = replace(self, terms=self.terms.of_block(usable(self.terms, rows)[0]))
        if (count := len(found.terms.names) * len(self.link.parts)) > _MOST_SAMPLED:
            raise DataError(
                f"With {count:,} coefficients, over {_MOST_SAMPLED}, a regression with a family "
                "takes only normal priors on them, and method='map'."
            )
        return found

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        return self.each_prior(given)

    def reported(self, values: Values) -> Values:
        return {name: values[name] for name in parameter_names(self.terms, self.link)}

    def usable(self, rows: Block, space: Space) -> Block:
        return of_known_labels(self.terms, usable(self.terms, rows)[0])

    def summarise(self, rows: Block) -> Triangle:
        cells = rows.cells.copy()
        cells[:, self.terms.target] = 0  # only the predictors matter, and a bound may be empty
        return triangle_of(self.terms, replace(rows, cells=cells))

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        terms, link = self.terms, self.link
        layout, targets = Layout(terms, self.summarise(rows).origin), terms.targets(rows)
        columns, count = terms.expanded(rows, layout.origin)[:-1], layout.count * len(link.parts)

        def total(values: Values) -> Floats:
            points = np.array(list(self.reported(values).values()))
            coefficients = points[:count].reshape(len(link.parts), layout.count, -1)
            linear = layout.from_origin(coefficients.transpose(0, 2, 1)) @ columns
            shared = list(points[count:, :, None])
            return weighted_totals(link.log_likelihoods(linear, shared, targets), rows)

        return LogLikelihood(in_chunks(total, len(rows)))

    def at(self, point: Point, summary: Any) -> LinkedLine:
        return self.predictive(np.ones(1), [point], summary)

    def predictive(self, weights: Floats, points: list[Point], summary: Triangle) -> LinkedLine:
        layout, factor = Layout(self.terms, summary.origin), summary.factor[:-1, :-1]
        blank = np.zeros((1, len(self.link.parts), layout.count)), np.zeros((1, 0))
        line = LinkedLine(layout, self.link, weights, *blank, factor.T @ factor, self.side)
        return line.at(points, weights)

    def predictor(self, fit: LikelihoodFit, names: tuple[str, ...]) -> Predictor:
        assert isinstance(fit.distribution, LinkedLine)
        return LinkedPredictor(fit.distribution)

    def could_give(self, summary: Summary | None, width: int) -> bool:
        return isinstance(summary, Triangle) and summary.keys == self.terms.keys()
