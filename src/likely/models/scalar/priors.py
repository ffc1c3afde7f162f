"""The families of one number and of rates, with any prior on each parameter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np

from likely.arrays import Floats
from likely.core.censoring import bounded, row_log_likelihoods
from likely.core.exact import Conjugate, Exact
from likely.core.request import Method
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.inference.sampling.space import LogLikelihood, Space, Values, names_in
from likely.models.likelihood.fitting import AnyPriors
from likely.models.likelihood.likelihood import (
    POSITIVE,
    SHARE,
    Point,
    Priors,
    draw_count,
    in_chunks,
    taken,
    weighted_totals,
    with_fixed,
    within_ranges,
)
from likely.models.scalar.estimator import OneNumber
from likely.models.scalar.rates import Rates
from likely.registry import saveable
from likely.summaries.events import Events
from likely.summaries.frequencies import frequencies_of
from likely.summaries.held import Held
from likely.summaries.summary import Summary

_MANY_ROWS = 1000  # beyond which a summary or a kernel for each draw beats arrays of all draws


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NumberPriors(AnyPriors):
    """A family of one number, perhaps censored. A normal's spread may be named "variance"."""

    inner: OneNumber

    def named(self, conjugate: Distribution) -> Priors:
        """A conjugate prior as a dict, for rows on which it is no longer conjugate."""
        if isinstance(conjugate, NormalInverseGamma):
            return {(next(iter(self.inner.transforms)), "variance"): conjugate}
        assert isinstance(self.inner, Conjugate)
        return {self.inner.prior_names[0]: conjugate}

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        ranges = {name: transform.bounds for name, transform in self.inner.free.items()}
        names, spread = names_in(given), list(self.inner.transforms)[-1]
        if self.inner.has_variance and "variance" in names and spread in ranges:
            ranges["variance"] = ranges.pop(spread)
        return within_ranges(self, given, ranges, self.inner.fixed)

    def reported(self, values: Values) -> Values:
        if "variance" in values:
            values = values | {list(self.inner.transforms)[-1]: np.sqrt(values["variance"])}
        return with_fixed(values, self.inner.fixed, self.inner.transforms)

    def usable(self, rows: Block, space: Space) -> Block:
        return bounded(rows)

    def at(self, point: Point, summary: Summary | None) -> Any:
        return self.inner.kind(**point)

    def summarise(self, rows: Block) -> Summary | None:
        if rows.side or not isinstance(self.inner, Exact):
            return None
        summary = self.inner.summarise(rows)
        return None if isinstance(summary, Held) else summary

    def summed_likelihood(self, summary: Summary) -> LogLikelihood:
        exact = self.inner
        assert isinstance(exact, Exact)
        return self._one_by_one(lambda at: exact.log_likelihood(summary, at), 0)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        if self.inner.whole:  # counts repeat
            _, counts, weights = frequencies_of(rows.cells[:, 0], rows.weights)
            rows = Block(counts[:, None], weights)
        inner = self.inner
        if not rows.side and len(rows) >= _MANY_ROWS:  # the family's own quick ways pay
            if not isinstance(inner, Exact):
                return self._one_by_one(lambda at: inner.summarise_at(rows, at).value, len(rows))
            seen = inner.summarise(rows)
            cost = 0 if inner.smooth else len(rows)
            return self._one_by_one(lambda at: inner.log_likelihood(seen, at), cost)

        def total(values: Values) -> Floats:
            at = inner.kind(**{name: draws[:, None] for name, draws in values.items()})
            logs = row_log_likelihoods(at, rows) if rows.side else at.logpdf(rows.cells.T)
            return weighted_totals(logs, rows)

        return self._where_ordered(in_chunks(total, len(rows)))

    def could_give(self, summary: Summary | None, width: int) -> bool:
        return summary is None or (
            isinstance(self.inner, Exact)
            and type(summary) is get_type_hints(self.inner.summarise)["return"]
        )

    def _one_by_one(self, of_one: Callable[[Any], float], rows: int) -> LogLikelihood:
        """From the log-likelihood at one distribution, which visits this many rows."""

        def total(values: Values) -> Floats:
            sets = zip(*(draws.tolist() for draws in values.values()), strict=True)
            return np.array(
                [of_one(self.inner.kind(**dict(zip(values, draw, strict=True)))) for draw in sets]
            )

        return self._where_ordered(in_chunks(total, rows))

    def _where_ordered(self, totals: Callable[[Values], Floats]) -> LogLikelihood:
        def at(values: Values) -> Floats:
            values = self.reported(values)
            logs = np.full(draw_count(values), -np.inf)
            ordered = values["low"] < values["high"] if self.inner.sharp_ends else logs < 0
            if ordered.any():
                logs[ordered] = totals(taken(values, ordered))
            return logs

        return LogLikelihood(at)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class RatePriors(AnyPriors):
    """A chance of success, or a rate of events."""

    inner: Rates

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        bounds = SHARE if self.inner.sums_to_one else POSITIVE
        return within_ranges(self, given, {self.inner.prior_names[0]: bounds})

    def at(self, point: Point, summary: Events) -> Any:
        return self.inner.of_rates(list(point.values()), summary.exposure / summary.weight)

    def summarise(self, rows: Block) -> Events:
        return self.inner.summarise(rows)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        return self.summed_likelihood(self.summarise(rows))

    def summed_likelihood(self, summary: Events) -> LogLikelihood:
        count = 1 + self.inner.sums_to_one

        def total(values: Values) -> Floats:
            (rates,) = values.values()
            return np.array([summary.log_likelihood([r, 1 - r][:count]) for r in rates.tolist()])

        return LogLikelihood(in_chunks(total, 0))

    def could_give(self, summary: Summary | None, width: int) -> bool:
        return (
            isinstance(summary, Events) and self.inner.could_give(summary, 1) and summary.weight > 0
        )
