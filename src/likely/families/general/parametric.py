"""The built-in families, with any prior on each parameter."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.joint import patterns
from likely.distributions.multivariate_normal import MultivariateNormal
from likely.distributions.normal_inverse_gamma import NormalInverseGamma
from likely.errors import DataError
from likely.families import censoring
from likely.families.base import Family, Method
from likely.families.binomial import Successes
from likely.families.exact import Conjugate, Exact
from likely.families.general.protocol import (
    ANY,
    POSITIVE,
    SHARE,
    Bounds,
    General,
    Point,
    Priors,
    draw_count,
    in_chunks,
    taken,
    weighted_totals,
    with_fixed,
    within_ranges,
)
from likely.families.iterated import Iterated
from likely.families.links import IDENTITY
from likely.families.normals.columns import NormalColumns
from likely.families.normals.number import NormalLike
from likely.families.normals.vector import NormalVector
from likely.families.one_number import OneNumber
from likely.families.poisson import poisson
from likely.inference.general.space import LogLikelihood, Space, Values, names_in
from likely.summaries.events import Events
from likely.summaries.held import Held
from likely.summaries.scatter import Scatter
from likely.summaries.summary import Summary
from likely.summaries.tally import tally_of

_MANY_ROWS = 1000  # beyond which a summary or a kernel for each draw beats arrays of all draws


def with_priors(family: Family, prior: Mapping[Any, Any]) -> Family:
    """The family that takes this dict of priors: `family` itself, if they are conjugate."""
    if isinstance(family, Conjugate) and len(prior) == 1:
        ((name, only),) = prior.items()
        if name in family.prior_names and isinstance(only, family.prior_kind[0]):
            return family
    if isinstance(family, OneNumber):
        return NumberPriors(family)
    if isinstance(family, Successes | poisson):
        return RatePriors(family)
    return VectorPriors(family) if isinstance(family, NormalVector | NormalColumns) else family


def named_prior(family: Any, conjugate: Distribution) -> Priors:
    """A conjugate prior as a dict, for rows on which it is no longer conjugate."""
    if isinstance(conjugate, NormalInverseGamma):
        return {(next(iter(family.links)), "variance"): conjugate}
    return {family.prior_names[0]: conjugate}


@dataclass(frozen=True, eq=False, repr=False)
class Wrapping(General):
    """A family that reads rows as `inner` does."""

    inner: Any

    name = property(lambda self: self.inner.name)
    side = property(lambda self: self.inner.side)
    per_row = property(lambda self: self.inner.per_row)
    needs = property(lambda self: self.inner.needs)
    unbiased = property(lambda self: getattr(self.inner, "unbiased", False))
    takes = property(lambda self: General.takes | self.inner.takes)

    def outside(self, block: Block) -> Flags | None:
        return self.inner.outside(block)

    def for_rows(self, distribution: Any, block: Block) -> Distribution | None:
        return self.inner.for_rows(distribution, block)

    def __repr__(self) -> str:
        return repr(self.inner)


@dataclass(frozen=True, eq=False, repr=False)
class NumberPriors(Wrapping):
    """A family of one number, perhaps censored. A normal's spread may be named "variance"."""

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        ranges: dict[str, Bounds] = {
            name: ANY if link.to_parameter is IDENTITY.to_parameter else POSITIVE
            for name, link in self.inner.free.items()
        }
        names, spread = names_in(given), list(self.inner.links)[-1]
        if isinstance(self.inner, NormalLike) and "variance" in names and spread in ranges:
            ranges["variance"] = ranges.pop(spread)
        return within_ranges(self, given, ranges, self.inner.fixed)

    def reported(self, values: Values) -> Values:
        if "variance" in values:
            values = values | {list(self.inner.links)[-1]: np.sqrt(values["variance"])}
        return with_fixed(values, self.inner.fixed, self.inner.links)

    def usable(self, rows: Block, space: Space) -> Block:
        return censoring._bounded(rows)

    def at(self, point: Point, summary: Summary | None) -> Any:
        return self.inner.kind(**point)

    def summarise(self, rows: Block) -> Summary | None:
        if rows.side or not isinstance(self.inner, Exact):
            return None
        summary = self.inner.summarise(rows)
        return None if isinstance(summary, Held) else summary

    def summed_likelihood(self, summary: Summary) -> LogLikelihood:
        return self._one_by_one(lambda at: self.inner.log_likelihood(summary, at), 0)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        if self.inner.whole:  # counts repeat
            _, counts, weights = tally_of(rows.cells[:, 0], rows.weights)
            rows = Block(counts[:, None], weights)
        family = self.inner
        if not rows.side and len(rows) >= _MANY_ROWS:  # the family's own quick ways pay
            if isinstance(family, Iterated):
                return self._one_by_one(lambda at: family.summarise_at(rows, at).value, len(rows))
            seen = family.summarise(rows)
            cost = 0 if family.smooth else len(rows)
            return self._one_by_one(lambda at: family.log_likelihood(seen, at), cost)

        def total(values: Values) -> Floats:
            at = family.kind(**{name: own[:, None] for name, own in values.items()})
            logs = censoring.row_log_likelihoods(at, rows) if rows.side else at.logpdf(rows.cells.T)
            return weighted_totals(logs, rows)

        return self._where_ordered(in_chunks(total, len(rows)))

    def _one_by_one(self, of_one: Callable[[Any], float], rows: int) -> LogLikelihood:
        """From the log-likelihood at one distribution, which visits this many rows."""

        def total(values: Values) -> Floats:
            sets = zip(*(own.tolist() for own in values.values()), strict=True)
            return np.array([of_one(self.inner.kind(*own)) for own in sets])

        return self._where_ordered(in_chunks(total, rows))

    def _where_ordered(self, totals: Callable[[Values], Floats]) -> LogLikelihood:
        def at(values: Values) -> Floats:
            values = self.reported(values)
            logs = np.full(draw_count(values), -np.inf)
            ordered = values["low"] < values["high"] if "low" in values else logs < 0
            if ordered.any():
                logs[ordered] = totals(taken(values, ordered))
            return logs

        return LogLikelihood(at)


@dataclass(frozen=True, eq=False, repr=False)
class RatePriors(Wrapping):
    """A chance of success, or a rate of events."""

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        bounds = SHARE if self.inner.shares else POSITIVE
        return within_ranges(self, given, {self.inner.prior_names[0]: bounds})

    def at(self, point: Point, summary: Events) -> Any:
        return self.inner.of_rates(list(point.values()), summary.exposure / summary.weight)

    def summarise(self, rows: Block) -> Events:
        return self.inner.summarise(rows)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        return self.summed_likelihood(self.summarise(rows))

    def summed_likelihood(self, summary: Events) -> LogLikelihood:
        count = 1 + self.inner.shares

        def total(values: Values) -> Floats:
            (rates,) = values.values()
            return np.array([summary.log_likelihood([r, 1 - r][:count]) for r in rates.tolist()])

        return LogLikelihood(in_chunks(total, 0))


@dataclass(frozen=True, eq=False, repr=False)
class VectorPriors(Wrapping):
    """A normal of several columns. The prior of "covariance" is of as much as is free in it."""

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        width, full = rows.cells.shape[1], isinstance(self.inner, NormalVector)
        spread = (width, width) if full else () if self.inner.isotropic else (width,)
        space = Space(given)
        values = space.values(space.draw(200, np.random.default_rng(0)))
        shapes = {name: own.shape[1:] for name, own in values.items()}
        if shapes != {"mean": (width,), "covariance": spread}:
            kind = "an InverseWishart" if full else "positive variances"
            raise DataError(
                f"The prior of this lk.normal() must be of 'mean', with shape {(width,)}, and of "
                f"'covariance', {kind} with shape {spread}, but it is of {shapes}."
            )
        names, mean = self.inner.names, given.get("mean")
        if names and (own := getattr(mean, "names", None)) and own != names:
            return given | {"mean": mean.marginal(list(names))}  # type: ignore[union-attr]
        return given

    def reported(self, values: Values) -> Values:
        means, spreads = values["mean"], values["covariance"]
        if spreads.ndim < 3:
            spreads = spreads.reshape(len(means), -1, 1) * np.eye(means.shape[1])
        return {"mean": means, "covariance": spreads}

    def at(self, point: Point, summary: Scatter | None) -> Any:
        return MultivariateNormal(point["mean"], point["covariance"], self.inner.names)

    def summarise(self, rows: Block) -> Scatter | None:
        """None with empty cells, since the sums of a rare pattern of them would be its rows."""
        return None if np.isnan(rows.cells).any() else _scatter(rows.cells, rows.row_weights)

    def summed_likelihood(self, summary: Scatter) -> LogLikelihood:
        width = len(summary.mean)
        return self._of_patterns([(np.arange(width), summary)], width)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        groups = [
            (columns, _scatter(rows.cells[which][:, columns], rows.row_weights[which]))
            for which, columns in patterns(rows.cells == rows.cells)
        ]
        return self._of_patterns(groups, rows.cells.shape[1])

    def _of_patterns(self, groups: list[tuple[Any, Scatter]], width: int) -> LogLikelihood:
        """From each set of columns, and the sums of the rows that have just those cells."""

        def total(values: Values) -> Floats:
            means, spreads = self.reported(values).values()
            logs = np.zeros(len(means))
            for columns, (weight, _, centre, scatter, *_) in groups:
                lower = np.linalg.cholesky(spreads[:, columns][:, :, columns])
                whitener, gaps = np.linalg.inv(lower), means[:, columns] - centre
                squares = (whitener @ scatter * whitener).sum(axis=(1, 2))
                squares += weight * np.square(whitener @ gaps[..., None]).sum(axis=(1, 2))
                volume = np.log(math.sqrt(math.tau) * lower.diagonal(0, 1, 2)).sum(axis=1)
                logs -= squares / 2 + weight * volume
            return logs

        return LogLikelihood(in_chunks(total, width**2))


def _scatter(cells: Floats, weights: Floats) -> Scatter:
    gaps = cells - (centre := np.average(cells, axis=0, weights=weights))
    return Scatter(float(weights.sum()), len(cells), centre, gaps.T * weights @ gaps, {})
