"""The forms that one column's conditional distributions take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.distributions.numerics.roots import mixture_quantile
from likely.distributions.rows.stack import chosen
from likely.distributions.scalar.student_t import log_peak
from likely.distributions.univariate import Univariate
from likely.kernels.mixture_quantiles import mixture_interval
from likely.kernels.tiles import scratch

_ALIKE = np.empty(0)


@dataclass(frozen=True)
class Normals:
    """A normal for each component and row. The arrays are (components, padded rows)."""

    means: Floats
    stds: Floats

    def expected(self, weights: Floats) -> Floats:
        return np.einsum("kr,kr->r", weights, self.means[:, : weights.shape[1]])

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        z = (values - self.means[:, : len(values)]) / self.stds[:, : len(values)]
        return _log_average(weights, -z * z / 2 - np.log1p(abs(z)))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        at = components, np.arange(len(components))
        return rng.normal(self.means[at], self.stds[at])

    def interval(self, weights: Floats, tail: float) -> tuple[Floats, Floats]:
        """The quantiles of each row's mixture that leave `tail` outside on either side."""
        forms = np.full((1, len(weights), 1), scipy.special.ndtri(tail))
        return _interval(weights, self.means, self.stds, forms, _ALIKE, tail)


@dataclass(frozen=True)
class Students:
    """A Student t for each component and row, with a df of `first_df` plus the `observed` cells.

    `padded` holds their locations and scales, as if of normals.
    """

    padded: Normals
    first_df: Floats
    observed: Floats
    rows: int

    df = property(lambda self: self.first_df + self.observed[: self.rows])
    locations = property(lambda self: self.padded.means[:, : self.rows])
    scales = property(lambda self: self.padded.stds[:, : self.rows])

    def expected(self, weights: Floats) -> Floats:
        return np.einsum("kr,kr->r", weights, self.locations)

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        z = abs(values - self.locations) / self.scales
        # The density, times a ratio that is right in the far tail, as for a normal.
        df = self.df
        fall = (df + 1) / 2 * np.log1p(z * z / df)
        return _log_average(weights, np.log1p(z * z / (df + 1)) - np.log1p(z) - fall)

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        at = components, np.arange(len(components))
        return self.locations[at] + self.scales[at] * rng.standard_t(
            self.first_df[components, 0] + self.observed[at[1]]
        )

    def interval(self, weights: Floats, tail: float) -> tuple[Floats, Floats]:
        """The quantiles of each row's mixture that leave `tail` outside on either side."""
        observed = self.observed[: self.rows]
        least, most = (observed.min(), observed.max()) if self.rows else (0, 0)
        df = self.first_df + np.arange(least, most + 1)
        forms = np.array([scipy.special.stdtrit(df, tail), df, np.exp(log_peak(df))])
        places = _ALIKE if least == most else np.clip(self.observed - least, 0, most - least)
        return _interval(weights, self.padded.means, self.padded.stds, forms, places, tail)


@dataclass(frozen=True)
class Univariates:
    """Any one-number distribution for each component, whose parameters may vary by row."""

    parts: Sequence[Univariate]

    def expected(self, weights: Floats) -> Floats:
        centres = [
            part.mean if np.isfinite(part.mean).all() else part.median for part in self.parts
        ]
        return _average(weights, centres)

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        return _log_average(weights, np.array([log_two_sided(part, values) for part in self.parts]))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        values = np.empty(len(components))
        for k, part in enumerate(self.parts):
            rows = np.flatnonzero(components == k)
            drawn_from = part._take(rows)
            values[rows] = drawn_from._draw(1 if drawn_from._shape else len(rows), rng).ravel()
        return values

    def interval(self, weights: Floats, tail: float) -> tuple[Floats, Floats]:
        return self._quantile(weights, tail, upper=False), self._quantile(weights, tail, upper=True)

    def _quantile(self, weights: Floats, tail: float, upper: bool) -> Floats:
        def excess(x: Floats, rows: Integers) -> Floats:
            tails = [part._take(rows)._tail(x, upper) for part in self.parts]
            return (_average(weights[:, rows], tails) - tail) * (-1 if upper else 1)

        ends = [part._quantile(np.float64(tail), upper) for part in self.parts]
        ends = [np.broadcast_to(end, weights.shape[1]) for end in ends]
        return mixture_quantile(
            excess, np.array(ends), weights, 1e-14 * tail, self.parts[0].discrete
        )


@dataclass(frozen=True)
class Categoricals:
    """Each label's probability, as (components, rows or 1, labels)."""

    table: Floats

    def probabilities(self, weights: Floats) -> Floats:
        """(rows, labels)."""
        if self.table.shape[1] == 1:
            return weights.T @ self.table[:, 0]
        return np.einsum("kr,krl->rl", weights, self.table)

    def expected(self, weights: Floats) -> Floats:
        return self.probabilities(weights).argmax(axis=1).astype(float)

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        probabilities = self.probabilities(weights)
        seen = probabilities[np.arange(len(values)), values.astype(int)]
        return np.log(np.where(probabilities <= seen[:, None], probabilities, 0).sum(axis=1))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        rows = np.arange(len(components)) % self.table.shape[1]
        return chosen(self.table[components, rows].T, rng).astype(float)


def log_two_sided(distribution: Univariate, x: Floats) -> Floats:
    """The log of twice the smaller tail that includes `x`, and at most 0."""
    with np.errstate(all="ignore"):
        smaller = np.minimum(distribution.logcdf(x), distribution._log_at_least(x))
    return np.minimum(smaller + np.log(2), 0)


def _interval(
    weights: Floats, centres: Floats, scales: Floats, forms: Floats, places: Floats, tail: float
) -> tuple[Floats, Floats]:
    rows = weights.shape[1]
    if len(weights) == 1 and not len(places):
        centre, reach = centres[0, :rows], forms[0, 0, 0] * scales[0, :rows]
        return centre + reach, centre - reach
    padded, ends = (scratch(len(weights), rows, "padded weights"), np.empty((2, centres.shape[1])))
    padded[:, :rows], padded[:, rows:] = weights, 0
    mixture_interval(padded, centres, scales, forms, places, rows, tail, ends)
    return ends[0, :rows], ends[1, :rows]


def _average(weights: Floats, values: Sequence[Floats]) -> Floats:
    return np.sum([weight * value for weight, value in zip(weights, values, strict=True)], axis=0)


def _log_average(weights: Floats, logs: Floats) -> Floats:
    return np.logaddexp.reduce(np.log(weights) + logs, axis=0)
