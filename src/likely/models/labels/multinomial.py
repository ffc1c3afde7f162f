"""The multinomial family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.core.estimator import Estimator
from likely.core.request import ChosenColumns, Request
from likely.core.support import not_counts
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.dirichlet_multinomial import DirichletMultinomial
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.named import over_parameter
from likely.errors import DataError
from likely.models.labels.probabilities import ProbabilityErrors, keyed, prior_counts
from likely.models.scalar.rate_family import RateFamily
from likely.registry import saveable
from likely.summaries.events import Events


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class multinomial(RateFamily):
    """A `Multinomial`, for rows that count how often each column came up.

    Rows may have different totals. The model's `distribution` is for their average, rounded.

    Args:
        labels: what the columns count, if not their own names.

    >>> from likely import fit
    >>> fit({"won": [3, 3], "lost": [1, 1]}, multinomial()).distribution
    Multinomial(trials=4, probabilities={'won': 0.75, 'lost': 0.25})
    """

    labels: tuple[Label, ...] | None = None

    one_column, sums_to_one, draws_like_rows = False, True, False
    needs = "whole counts of 0 or more, in every column of a row"
    prior_names = ("probabilities",)
    prior_kind = Dirichlet, "Dirichlet([1, 1, 1])"

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        names, named = columns.names, columns.table.named
        if len(names) < 2 or len(self.labels or names) != len(names):
            raise DataError(
                "lk.multinomial() needs a column of counts for each of two or more labels. "
                "For one column of labels, use lk.categorical()."
            )
        return replace(self, labels=tuple(self.labels or names)) if named or self.labels else self

    def outside(self, block: Block) -> Flags:
        empty = np.isnan(block.cells)
        return not_counts(block.cells) | empty & ~empty.all(axis=1, keepdims=True)

    def events(self, block: Block) -> tuple[Floats, Floats]:
        return block.cells[:, None, :], block.cells.sum(axis=1, keepdims=True)

    def of_rates(self, rates: Any, size: float) -> Multinomial:
        return Multinomial(max(round(size), 1), keyed(self._labels(len(rates)), rates))

    def rates_of(self, distribution: Multinomial) -> list[float]:
        return distribution._values.tolist()

    def curvature(self, seen: Events, at: Multinomial) -> Uncertainty:
        return ProbabilityErrors(
            at.probabilities, at._values, seen.exposure, partial(self.at, seen=seen)
        )

    def proper_reference(self, seen: Events) -> Dirichlet:
        return self.posterior(None, seen.scaled(0))

    def posterior(self, prior: Dirichlet | None, seen: Events) -> Dirichlet:
        labels = self._labels(len(seen.counts))
        counts = prior_counts(prior, labels) + seen.counts
        return over_parameter(Dirichlet(keyed(labels, counts)), "probabilities")

    def pooled_posterior(self, row: Floats, seen: Events) -> Dirichlet:
        return Dirichlet(row)

    def predictive(self, posterior: Dirichlet, seen: Events) -> Distribution:
        return DirichletMultinomial(self.at(posterior.mean, seen).trials, posterior.counts)

    def at(self, point: Floats, seen: Events) -> Multinomial:
        return self.of_rates(point, seen.exposure / (seen.weight or 1))

    def _labels(self, count: int) -> Sequence[Label]:
        return self.labels or range(count)
