"""The forms that one column's conditional distributions take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers
from likely.distributions.rows.stack import chosen
from likely.distributions.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.kernels.normal_quantiles import normal_mixture_interval
from likely.kernels.tiles import scratch


@dataclass(frozen=True)
class Normals:
    """A normal for each component and row. The arrays are (components, padded rows)."""

    means: Floats
    stds: Floats

    def expected(self, shares: Floats) -> Floats:
        return np.einsum("kr,kr->r", shares, self.means[:, : shares.shape[1]])

    def log_usualness(self, shares: Floats, values: Floats) -> Floats:
        z = (values - self.means[:, : len(values)]) / self.stds[:, : len(values)]
        return _log_average(shares, -z * z / 2 - np.log1p(abs(z)))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        at = components, np.arange(len(components))
        return rng.normal(self.means[at], self.stds[at])

    def interval(self, shares: Floats, tail: float) -> tuple[Floats, Floats]:
        """The quantiles of each row's mixture that leave `tail` outside on either side."""
        rows = shares.shape[1]
        padded = scratch(len(shares), rows, "padded shares")
        padded[:, :rows], padded[:, rows:] = shares, 0
        ends = np.empty((2, self.means.shape[1]))
        z = float(scipy.special.ndtri(tail))
        normal_mixture_interval(padded, self.means, self.stds, rows, tail, z, ends)
        return ends[0, :rows], ends[1, :rows]


@dataclass(frozen=True)
class Students:
    """A Student t for each component and row. The arrays are (components, rows)."""

    df: Floats
    locations: Floats
    scales: Floats

    def expected(self, shares: Floats) -> Floats:
        return np.einsum("kr,kr->r", shares, self.locations)

    def log_usualness(self, shares: Floats, values: Floats) -> Floats:
        z = abs(values - self.locations) / self.scales
        # The density, times a ratio that is right in the far tail, as for a normal.
        fall = (self.df + 1) / 2 * np.log1p(z * z / self.df)
        return _log_average(shares, np.log1p(z * z / (self.df + 1)) - np.log1p(z) - fall)

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        at = components, np.arange(len(components))
        return self.locations[at] + self.scales[at] * rng.standard_t(self.df[at])

    def interval(self, shares: Floats, tail: float) -> tuple[Floats, Floats]:
        """The quantiles of each row's mixture that leave `tail` outside on either side."""
        reach = np.empty(self.df.shape)
        for own, df in zip(reach, self.df, strict=True):  # df rises by 1 for each observed cell
            steps = np.rint(df - (least := df.min(initial=np.inf))).astype(np.intp)
            own[:] = scipy.special.stdtrit(least + np.arange(steps.max(initial=0) + 1), tail)[steps]
        low, high = (self._quantile(shares, tail, sign * self.locations, reach) for sign in (1, -1))
        return low, -high

    def _quantile(self, shares: Floats, tail: float, centres: Floats, own: Floats) -> Floats:
        """Newton's method on the log of the tail, kept among the components' `own` quantiles."""
        answers = centres + self.scales * own
        if len(answers) == 1:
            return answers[0]
        matters = shares > 1e-12 * tail
        low = np.where(matters, answers, np.inf).min(axis=0)
        high = np.where(matters, answers, -np.inf).max(axis=0)
        x = answers[shares.argmax(axis=0), np.arange(len(low))]
        k, row = np.nonzero(matters & (low < high))
        peaks = np.exp(StudentT(self.df[k, row]).logpdf(0)) / self.scales[k, row]
        for _ in range(100):
            if not len(row):
                break
            df, share, z = self.df[k, row], shares[k, row], x[row] - centres[k, row]
            z /= self.scales[k, row]
            heights = peaks * np.exp(-(df + 1) / 2 * np.log1p(z * z / df))
            rows, which = np.unique(row, return_inverse=True)
            mass = np.bincount(which, share * scipy.special.stdtr(df, z))
            with np.errstate(all="ignore"):
                excess = np.log(mass / tail)
                step = x[rows] - excess * mass / np.bincount(which, share * heights)
            low[rows[excess < 0]] = x[rows[excess < 0]]
            high[rows[excess > 0]] = x[rows[excess > 0]]
            inside = (low[rows] <= step) & (step <= high[rows])
            x[rows] = np.where(inside, step, (low[rows] + high[rows]) / 2)
            going = ~(inside & (abs(excess) < 1e-5))[which]  # that last step squared the error
            k, row, peaks = k[going], row[going], peaks[going]
        return x


@dataclass(frozen=True)
class Numbers:
    """Any one-number distribution for each component, whose parameters may vary by row."""

    parts: Sequence[Univariate]

    def expected(self, shares: Floats) -> Floats:
        centres = [
            part.mean if np.isfinite(part.mean).all() else part.median for part in self.parts
        ]
        return _average(shares, centres)

    def log_usualness(self, shares: Floats, values: Floats) -> Floats:
        return _log_average(shares, np.array([log_two_sided(part, values) for part in self.parts]))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        values = np.empty(len(components))
        for k, part in enumerate(self.parts):
            rows = np.flatnonzero(components == k)
            own = part._take(rows)
            values[rows] = own._draw(1 if own._shape else len(rows), rng).ravel()
        return values

    def interval(self, shares: Floats, tail: float) -> tuple[Floats, Floats]:
        def mixed(tail_of: Callable[[Univariate], Floats]) -> Floats:
            return _average(shares, [tail_of(part) for part in self.parts])

        return (
            self._least(
                shares, lambda p: p.quantile(tail), lambda x: mixed(lambda p: p.cdf(x)) >= tail
            ),
            self._least(shares, lambda p: p.isf(tail), lambda x: mixed(lambda p: p.sf(x)) <= tail),
        )

    def _least(
        self, shares: Floats, own: Callable[[Univariate], Floats], holds: Callable[[Floats], Flags]
    ) -> Floats:
        """The least x that `holds`, which lies among the components' `own` answers."""
        answers = np.array([np.broadcast_to(own(part), shares.shape[1]) for part in self.parts])
        low = np.where(shares > 1e-15, answers, np.inf).min(axis=0)
        high = np.where(shares > 1e-15, answers, -np.inf).max(axis=0)
        whole = self.parts[0].discrete
        for _ in range(60):
            middle = (low + high) // 2 if whole else (low + high) / 2
            if (low >= high).all():
                break
            enough = holds(middle)
            low, high = np.where(enough, low, middle + whole), np.where(enough, middle, high)
        return high


@dataclass(frozen=True)
class Labels:
    """Each label's probability, as (components, rows or 1, labels)."""

    table: Floats

    def probabilities(self, shares: Floats) -> Floats:
        """(rows, labels)."""
        if self.table.shape[1] == 1:
            return shares.T @ self.table[:, 0]
        return np.einsum("kr,krl->rl", shares, self.table)

    def expected(self, shares: Floats) -> Floats:
        return self.probabilities(shares).argmax(axis=1).astype(float)

    def log_usualness(self, shares: Floats, values: Floats) -> Floats:
        probabilities = self.probabilities(shares)
        own = probabilities[np.arange(len(values)), values.astype(int)]
        return np.log(np.where(probabilities <= own[:, None], probabilities, 0).sum(axis=1))

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        rows = np.arange(len(components)) % self.table.shape[1]
        return chosen(self.table[components, rows].T, rng).astype(float)


def log_two_sided(distribution: Univariate, x: Floats) -> Floats:
    """The log of twice the smaller tail that includes `x`, and at most 0."""
    with np.errstate(all="ignore"):
        smaller = np.minimum(distribution.logcdf(x), distribution._log_at_least(x))
    return np.minimum(smaller + np.log(2), 0)


def _average(shares: Floats, values: Sequence[Floats]) -> Floats:
    return np.sum([share * value for share, value in zip(shares, values, strict=True)], axis=0)


def _log_average(shares: Floats, logs: Floats) -> Floats:
    return np.logaddexp.reduce(np.log(shares) + logs, axis=0)
