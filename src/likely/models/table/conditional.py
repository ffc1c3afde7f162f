"""One column of numbers or dates, given each row's other cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.predictor import Conditional
from likely.distributions.rows.conditionals import Normals, Students
from likely.models.table.columns.bodies import Body, Continuous
from likely.models.table.columns.number import Number
from likely.models.trees import Numbers

_NO_SAY = 1e-5  # a share of a row
_PILE_DF = 50.0
_INWARD = 0.4  # of a step
_VAGUE = 1.5  # times the column's variance


@dataclass(frozen=True)
class NumberConditional:
    """Each row's probability of each pile, and a mixture of Student t for its latent number.

    Attributes:
        piles: (piles, rows).
        weights: (components, rows): the probability that each component gives a value of the body.
    """

    number: Number
    piles: Floats
    weights: Floats
    latent: Students | None

    def mean(self) -> Floats:
        means = np.einsum("p,pr->r", self.number.pile_values, self.piles)
        if not (self.number.body and self.latent):
            return means
        totals = self.weights.sum(axis=0)
        components, rows = pairs = np.nonzero(self.weights > _NO_SAY * totals)
        df = np.maximum(self.latent.first_df[components, 0] + self.latent.observed[rows], 4)
        curved = self.number.body.transform.kind != "linear"  # where a Student t has no mean
        stds = self.latent.scales[pairs] * (1 if curved else np.sqrt(df / (df - 2)))
        each = self.number.body.means(self.latent.locations[pairs], stds, self._centres[rows])
        shares = self.weights[pairs]
        sums, counted = (np.bincount(rows, terms, len(means)) for terms in (shares * each, shares))
        return means + totals * sums / counted

    def interval(self, level: float) -> tuple[Floats, Floats]:
        tail, body, values = (1 - level) / 2, self.number.body, self.number.pile_values
        if not (body and self.latent):
            below = self.piles.cumsum(axis=0)[:-1]
            return values[(below < tail).sum(axis=0)], values[(below < 1 - tail).sum(axis=0)]
        latent, weights = self.latent, self.weights
        places, widths = self._pile_places(body, latent)
        if len(values):  # each is one more component, and a narrow one
            padding = (0, 0), (0, latent.padded.means.shape[1] - latent.rows)
            padded = Normals(
                np.vstack([latent.padded.means, np.pad(places, padding)]),
                np.vstack([latent.padded.stds, np.pad(widths, padding, constant_values=1)]),
            )
            df = np.vstack([latent.first_df, np.full((len(values), 1), _PILE_DF)])
            latent = Students(padded, df, latent.observed, latent.rows)
            weights = np.vstack([weights, self.piles])
        ends = np.array(latent.interval(weights, tail))
        cells = body.quantiles_at(ends, self._centres)
        for value, place, width in zip(values, places, widths, strict=True):
            cells[abs(ends - place) < 10 * width] = value
        return cells[0], cells[1]

    @cached_property
    def _centres(self) -> Floats:
        assert self.latent
        return self.latent.expected(self.weights) / self.weights.sum(axis=0)

    def _pile_places(self, body: Body, latent: Students) -> tuple[Floats, Floats]:
        """Where the piles stand on the latent line, so as to keep their order among the values."""
        values = self.number.pile_values[:, None]
        if not len(values):
            return np.empty((2, 0, latent.rows))  # type: ignore[return-value]
        spans = np.where(self.weights > 0, abs(latent.locations - self._centres) + latent.scales, 0)
        far, order = 30 * spans.max(axis=0), np.arange(len(values))[:, None]
        under, over = values <= body.support[0], values >= body.support[1]
        beyond = self._centres + far * np.where(under, order - len(values), order + 1)
        within = body.cuts_at(values[:, 0])[:, None]
        widths = np.where(under | over, far / 100, 1e-5 * latent.scales.min(axis=0))
        return np.where(under | over, beyond, within), widths


def guarded(latent: Students, mean: float, variance: float) -> Students:
    """With any that is vaguer than the column itself drawn back to the column's mean and variance.

    One wild cell, times a slope that is only noise, would otherwise make a wild prediction. As in
    James and Stein's estimator, a shift is kept in so far as it outweighs the excess variance.
    """
    locations, scales = latent.locations, latent.scales
    vague = np.nonzero(scales > np.sqrt(_VAGUE * variance))
    shifts, excess = locations[vague] - mean, scales[vague] ** 2 - _VAGUE * variance
    with np.errstate(all="ignore"):
        kept = np.fmax(1 - 2 * excess / shifts**2, 0)
    locations[vague] = mean + kept * shifts
    scales[vague] = np.sqrt(_VAGUE * variance + np.where(kept > 0, kept * excess, 0))
    return latent


class Reordered(NamedTuple):
    """A conditional whose rows are held in another order."""

    inner: Conditional
    places: Integers

    def mean(self) -> Floats:
        return self.inner.mean()[self.places]

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self.inner.interval(level)
        return lower[self.places], upper[self.places]


class Confined(NamedTuple):
    """A conditional that rules keep between `lower` and `upper`, or in some rows, decide."""

    inner: Conditional
    lower: Floats
    upper: Floats
    decided: Floats

    def mean(self) -> Floats:
        means = np.where(np.isnan(self.decided), self.inner.mean(), self.decided)
        return np.clip(means, self.lower, self.upper)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        ends = np.clip(self.inner.interval(level), self.lower, self.upper)
        lower, upper = np.where(np.isnan(self.decided), ends, [self.lower, self.upper])
        return lower, upper


class Supported(NamedTuple):
    """What trees answer, kept to the values that the column could hold."""

    number: Number
    numbers: Numbers
    means: Floats

    @classmethod
    def of(cls, number: Number, numbers: Numbers) -> "Supported":
        return cls(number, numbers, numbers.mean())

    def mean(self) -> Floats:
        return self._clipped(self.means)

    def quantile(self, p: Floats | float) -> Floats:
        return self.number.nearest(self._clipped(self.numbers.quantile(p)))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The body's noise has its rounding in it already, so its ends are rounded inward."""
        number, ends = self.number, np.array(self.numbers.interval(level))
        if number.body:
            widths = np.array([number.body.widths(end) for end in ends])
            inward = np.minimum(_INWARD * widths, (ends[1] - ends[0]) / 2) * [[1], [-1]]
            ends += np.where(np.isin(ends, self.numbers.piles), 0, inward)
        lower, upper = (number.nearest(self._clipped(end)) for end in ends)
        return lower, upper

    def _clipped(self, x: Floats) -> Floats:
        inside, body = np.clip(x, *self.number.support), self.number.body
        if not isinstance(body, Continuous):
            return inside
        free = body.yields(body.transform.forward(self.means))
        return np.where(free, np.clip(x, *body.reach), inside)


class Blend(NamedTuple):
    """The trees' answers, moved in some `rows` by `weights` of the way to the mixture's.

    Averaging quantiles averages the means too, and keeps the spread of two that disagree narrow.
    """

    trees: Supported
    mixture: Conditional
    rows: Integers
    weights: Floats

    def mean(self) -> Floats:
        return self._moved(self.trees.mean(), self.mixture.mean())

    def interval(self, level: float) -> tuple[Floats, Floats]:
        ends = zip(self.trees.interval(level), self.mixture.interval(level), strict=True)
        lower, upper = (self.trees.number.nearest(self._moved(*pair)) for pair in ends)
        return lower, upper

    def _moved(self, x: Floats, towards: Floats) -> Floats:
        x[self.rows] += self.weights * (towards - x[self.rows])
        return x
