"""Each group's posterior, where the groups' conjugate prior is itself unknown.

A prior has a centre, and a concentration that says how alike the groups are. The concentration is
integrated out on a lattice, under a half-Cauchy prior on its inverse root, which is the spread of
the groups. Given it, the centre is the credibility-weighted average, and its own error is carried
by the delta method. Each group's posterior is then the conjugate one with the same two moments.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.inference.pooling.lattice import weighted_nodes

_ROUNDS = 5  # of reweighting a centre, which hardly depends on the weights
_LEAST_DF = 2.5  # so that a mean has a standard error


class Pooled(NamedTuple):
    """A row for each group, and a last one for a group with no data.

    Attributes:
        posteriors: the arguments of each group's conjugate posterior, flattened.
        borrowed: how much of its estimate comes from the prior, from 0 to 1.
        loadings: the correlation of its error with that of the prior's centre.
    """

    posteriors: Floats
    borrowed: Floats
    loadings: Floats


def pooled_shares(counts: Floats) -> Pooled:
    """Dirichlet counts, from each group's count of each outcome."""
    counts = _with_newcomer(counts)
    totals, outcomes = counts.sum(axis=1), counts.shape[1]
    met = np.nonzero(counts)
    positive = counts[met]

    def centre(concentration: float) -> tuple[Floats, float]:
        effective = (concentration + 1) / (concentration + np.maximum(totals, 1)) @ counts + 0.5
        return effective / effective.sum(), effective.sum()

    def log_density(u: float) -> float:
        shares, worth = centre(concentration := math.exp(u))
        rows = _log_rising(concentration * shares[met[1]], positive).sum()
        rows -= _log_rising(concentration, totals).sum()
        return rows - (outcomes - 1) / 2 * math.log(worth) + _half_cauchy(u)

    def moments(u: float) -> Sequence[Any]:
        shares, worth = centre(concentration := math.exp(u))
        after = concentration + totals
        means, borrowed = (concentration * shares + counts) / after[:, None], concentration / after
        shared = borrowed**2 * (shares @ (1 - shares)) / (worth + 1)
        variance = ((means * (1 - means)).sum(axis=1) + shared * after) / (after + 1)
        return means, variance, borrowed, np.sqrt(shared)

    means, variance, borrowed, shared = _averaged(log_density, moments, 1)
    # With one outcome nothing is in doubt, and any count will do.
    worth = (means * (1 - means)).sum(axis=1) / variance - 1 if outcomes > 1 else totals + 1
    return _pooled([means * worth[:, None]], borrowed, shared, variance)


def pooled_rates(counts: Floats, exposures: Floats) -> Pooled:
    """A gamma's shape and rate, from each group's events and exposure."""
    overall = (counts.sum() + 0.5) / exposures.sum()
    counts, exposures = _with_newcomer(counts), _with_newcomer(exposures * overall)

    @cache
    def centre(shape: float) -> tuple[float, float]:
        """As a multiple of the overall rate, at which half an event is added to keep it proper."""
        mean = 1.0
        for _ in range(_ROUNDS):
            weights = shape / (shape + mean * exposures)
            worth = float(weights @ exposures) + 0.5
            mean = (float(weights @ counts) + 0.5) / worth
        return mean, mean * worth

    def log_density(u: float) -> float:
        mean, worth = centre(shape := math.exp(u))
        rows = _log_rising(shape, counts) - (shape + counts) * np.log1p(mean * exposures / shape)
        rows = rows.sum() + counts.sum() * math.log(mean / shape)
        return rows + (math.log(mean / worth) - mean) / 2 + _half_cauchy(u)

    def moments(u: float) -> Sequence[Any]:
        mean, worth = centre(shape := math.exp(u))
        rates = shape / mean + exposures
        means, borrowed = (shape + counts) / rates, shape / mean / rates
        shared = borrowed * means / math.sqrt(worth)
        return means, means / rates + shared**2, borrowed, shared

    means, variance, borrowed, shared = _averaged(log_density, moments, 1)
    return _pooled([means**2 / variance, means / variance / overall], borrowed, shared, variance)


def pooled_means(weights: Floats, means: Floats, std: float) -> Pooled:
    """A normal's mean and standard deviation, from each group's mean, where `std` is known."""
    origin, scale = np.average(means, weights=weights), _spread_scale(weights)
    weights, means = _with_newcomer(weights), _with_newcomer((means - origin) / std)

    def centre(count: float) -> tuple[Floats, float]:
        precisions = count * weights / (count + weights)
        return precisions, precisions @ means / precisions.sum()

    def log_density(u: float) -> float:
        precisions, location = centre(count := math.exp(u))
        rows = np.log1p(weights / count).sum() + precisions @ (means - location) ** 2
        return _half_cauchy(u + scale) - (rows + math.log(precisions.sum())) / 2

    def moments(u: float) -> Sequence[Any]:
        precisions, location = centre(count := math.exp(u))
        borrowed = count / (count + weights)
        shared = borrowed / math.sqrt(precisions.sum())
        own = means + borrowed * (location - means)
        return own, 1 / (count + weights) + shared**2, borrowed, shared

    own, variance, borrowed, shared = _averaged(log_density, moments, 1)
    return _pooled([origin + std * own, std * np.sqrt(variance)], borrowed, shared, variance)


def pooled_normals(weights: Floats, means: Floats, scatters: Floats) -> Pooled:
    """A normal-inverse-Wishart's location, count, df and scale, from each group's moments.

    The means are (groups, columns), and all the rows together must vary in every direction.
    """
    width, origin = means.shape[1], np.average(means, axis=0, weights=weights)
    means = means - origin
    root = np.linalg.cholesky((scatters.sum(axis=0) + weights * means.T @ means) / weights.sum())
    whiten = np.linalg.inv(root)
    groups = _Normals(weights, means @ whiten.T, whiten @ scatters @ whiten.T)
    own, variance, borrowed, shared, covariance, inverse_df, squared = _averaged(
        groups.log_density, groups.moments, 2
    )
    size = np.trace(covariance, axis1=1, axis2=2)
    # A variance that is known to df degrees of freedom has a relative variance of 2 / df.
    df = 1 / (inverse_df + np.maximum(squared / size**2 - 1, 0) / 2)
    df, count = width - 1 + np.maximum(df, _LEAST_DF), size / variance
    scale = root @ covariance @ root.T * df[:, None, None]
    return _pooled([origin + own @ root.T, count, df, scale], borrowed, shared, variance)


class _Normals:
    """Groups of whitened rows. The hyperparameters are the logs of the count and of half the df."""

    def __init__(self, weights: Floats, means: Floats, scatters: Floats) -> None:
        self.weights, self.means, self.scatters = map(_with_newcomer, (weights, means, scatters))
        self.width, self.scale = means.shape[1], _spread_scale(weights)
        self._centres: dict[tuple[float, float], tuple[Floats, Floats, float, float]] = {}

    def log_density(self, u: float, v: float) -> float:
        (count, df), weights, width = self._natural(u, v), self.weights, self.width
        location, covariance, precision, worth = self._centre(u, v)
        whiten = np.linalg.inv(np.linalg.cholesky(df * covariance))
        squares = self._squares(count, location)
        if width == 1:
            growth = np.log1p(squares[:, 0, 0] * whiten[0, 0] ** 2)
        else:
            growth = np.log1p(np.maximum(np.linalg.eigvalsh(whiten @ squares @ whiten.T), 0)).sum(1)
        rows = sum(_log_rising((df - at) / 2, weights / 2).sum() for at in range(width))
        rows += weights.sum() * np.log(whiten.diagonal()).sum() - (df + weights) @ growth / 2
        rows -= width / 2 * np.log1p(weights / count).sum()
        volume = np.linalg.slogdet(covariance / precision)[1] / 2
        volume -= width * (width + 1) / 4 * math.log(worth)
        return rows + volume + _half_cauchy(u + self.scale) + _half_cauchy(v)

    def moments(self, u: float, v: float) -> Sequence[Any]:
        (count, df), weights = self._natural(u, v), self.weights
        location, common, precision, worth = self._centre(u, v)
        borrowed, after = count / (count + weights), df + weights
        covariance = (df * common + self._squares(count, location)) / after[:, None, None]
        size = np.trace(covariance, axis1=1, axis2=2)
        shared = borrowed * math.sqrt(common.trace() / precision)
        own = self.means + borrowed[:, None] * (location - self.means)
        inverse_df = 1 / (after - self.width + 1) + (df / after) ** 2 / worth
        variance = size / (count + weights) + shared**2
        return own, variance, borrowed, shared, covariance, inverse_df, size**2

    def _natural(self, u: float, v: float) -> tuple[float, float]:
        """The df is above the least that is possible by 2 or more, so that a new row has a mean."""
        return math.exp(u), self.width + 1 + 2 * math.exp(v)

    def _squares(self, count: float, location: Floats) -> Floats:
        gaps = self.means - location
        pulls = count * self.weights / (count + self.weights)
        return self.scatters + (pulls[:, None] * gaps)[:, :, None] * gaps[:, None, :]

    def _centre(self, u: float, v: float) -> tuple[Floats, Floats, float, float]:
        """The prior's location and covariance, and how many rows each of them is worth."""
        if (u, v) in self._centres:
            return self._centres[u, v]
        (count, df), weights, width = self._natural(u, v), self.weights, self.width
        pulls, trust = count * weights / (count + weights), np.ones(len(weights))
        for _ in range(_ROUNDS):
            location = (trust * pulls) @ self.means / (precision := float(trust @ pulls))
            squares = self._squares(count, location).reshape(len(weights), -1)
            # Estimating the location costs one row. The ridge is far below any real spread.
            rows = max(trust @ weights - 1, trust @ weights / 2)
            covariance = (trust @ squares).reshape(width, width) / rows + 1e-24 * np.eye(width)
            covariance += 1e-14 * covariance.trace() * np.eye(width)
            trust = (df + weights) / (df + squares @ np.linalg.inv(covariance).ravel() / width)
        worth = (df * weights / (df + weights)).sum()
        self._centres[u, v] = location, covariance, precision, worth
        return self._centres[u, v]


def _averaged(
    log_density: Callable[..., float], moments: Callable[..., Sequence[Any]], dimensions: int
) -> list[Any]:
    """The `moments` over the hyperparameters. The first two are a mean and its total variance."""
    nodes = weighted_nodes(log_density, dimensions)
    usual = moments(*nodes[0][1])
    sums: list[Any] = [0.0] * len(usual)
    for weight, point in nodes:
        mean, variance, *others = moments(*point)
        parts = mean - usual[0], variance + _squared(mean - usual[0]), *others
        sums = [total + weight * part for total, part in zip(sums, parts, strict=True)]
    return [usual[0] + sums[0], sums[1] - _squared(sums[0]), *sums[2:]]


def _squared(gaps: Floats) -> Floats:
    return np.square(gaps).reshape(len(gaps), -1).sum(axis=1)


def _pooled(parts: list[Floats], borrowed: Floats, shared: Floats, variance: Floats) -> Pooled:
    posteriors = np.hstack([part.reshape(len(part), -1) for part in parts])
    loadings = shared / np.sqrt(np.where(variance > 0, variance, 1))
    return Pooled(posteriors, borrowed, np.minimum(loadings, 0.99))


def _with_newcomer(values: Floats) -> Floats:
    return np.concatenate([values, np.zeros_like(values[:1])])


def _spread_scale(weights: Floats) -> float:
    """The log of the squared scale of a spread's prior: a row's noise, or a group's if larger."""
    return max(-math.log(weights.mean()), 0)


def _half_cauchy(u: float) -> float:
    """The log density of u, where exp(-u / 2) is a standard half-Cauchy."""
    return -abs(u) / 2 - math.log1p(math.exp(-abs(u)))


def _log_rising(start: Any, steps: Floats) -> Floats:
    """log Γ(start + steps) - log Γ(start), by Stirling's series where the two would cancel."""
    if np.min(start) > 1e6:
        return (start + steps - 0.5) * np.log1p(steps / start) + steps * (np.log(start) - 1)
    return scipy.special.gammaln(start + steps) - scipy.special.gammaln(start)
