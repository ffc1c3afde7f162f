"""The forms that one column's conditional distributions take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.distributions.rows.stack import chosen
from likely.distributions.univariate import Univariate
from likely.kernels.normal_quantiles import normal_mixture_quantile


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
        padded = np.zeros(self.means.shape)
        padded[:, :rows] = shares
        ends = np.empty((2, padded.shape[1]))
        z = float(scipy.special.ndtri(tail))
        for end, sign in zip(ends, (1.0, -1.0), strict=True):
            normal_mixture_quantile(padded, self.means, self.stds, rows, tail, z, sign, end)
        return ends[0, :rows], ends[1, :rows]


@dataclass(frozen=True)
class Numbers:
    """Any one-number distribution for each component, whose parameters may vary by row."""

    parts: Sequence[Univariate]

    def expected(self, shares: Floats) -> Floats:
        centres = [np.where(np.isfinite(part.mean), part.mean, part.median) for part in self.parts]
        return sum(share * centre for share, centre in zip(shares, centres, strict=True))  # type: ignore[return-value]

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
            return sum(s * tail_of(part) for s, part in zip(shares, self.parts, strict=True))  # type: ignore[return-value]

        return (
            self._least(
                shares, lambda p: p.quantile(tail), lambda x: mixed(lambda p: p.cdf(x)) >= tail
            ),
            self._least(shares, lambda p: p.isf(tail), lambda x: mixed(lambda p: p.sf(x)) <= tail),
        )

    def _least(
        self, shares: Floats, own: Callable[[Univariate], Floats], holds: Callable[[Floats], Floats]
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


def _log_average(shares: Floats, logs: Floats) -> Floats:
    return np.logaddexp.reduce(np.log(shares) + logs, axis=0)
