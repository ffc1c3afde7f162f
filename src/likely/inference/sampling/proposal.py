"""Mixtures of Student distributions, fitted to weighted points, from which to propose others."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats, Integers

_SWEEPS = 10
_MOST_COMPONENTS = 32
_MOST_POINTS = 8000
# Each component has a close part, and a broad one that keeps importance weights bounded.
_BROAD_WEIGHT, _BROAD_DF = 0.1, 3.0


class Proposal(NamedTuple):
    """`roots[k]` holds independent moves of one standard deviation, in rows."""

    mixing_weights: Floats
    centres: Floats
    roots: Floats

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        which = rng.choice(len(self.mixing_weights), n, p=self.mixing_weights)
        broad, (close_df, stretch) = rng.random(n) < _BROAD_WEIGHT, self._tails
        df = np.where(broad, _BROAD_DF, close_df)
        scales = np.sqrt(df / rng.chisquare(df)) * np.where(broad, stretch, 1)
        return self.centres[which] + scales[:, None] * self._moves(which, rng)

    def walked(
        self, points: Floats, lengths: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Steps in the shape of a component near each point, and the log odds of stepping back."""

        def nearness(at: Floats) -> Floats:
            squares, logs = self._squares(at)
            logs = logs - (at.shape[1] + 10) / 2 * np.log1p(squares / 10)
            return logs - np.logaddexp.reduce(logs, axis=0)

        here, each = nearness(points), np.arange(len(points))
        which = (here + rng.gumbel(size=here.shape)).argmax(axis=0)
        trials = points + lengths[:, None] * self._moves(which, rng)
        return trials, nearness(trials)[which, each] - here[which, each]

    def log_density(self, points: Floats) -> Floats:
        squares, logs = self._squares(points)
        size, (close_df, stretch) = points.shape[1], self._tails

        def student(weight: float, df: float, scale: float) -> Floats:
            peak = math.lgamma((df + size) / 2) - math.lgamma(df / 2) + math.log(weight)
            peak -= size * math.log(scale * math.sqrt(df * math.pi))
            return peak - (df + size) / 2 * np.log1p(squares / (df * scale * scale))

        parts = student(1 - _BROAD_WEIGHT, close_df, 1), student(_BROAD_WEIGHT, _BROAD_DF, stretch)
        return np.logaddexp.reduce(np.logaddexp(*parts) + logs, axis=0)

    def beside(self, other: "Proposal", weight: float) -> "Proposal":
        """The mixture that gives `weight` to `other`."""
        weights = np.r_[self.mixing_weights * (1 - weight), other.mixing_weights * weight]
        return Proposal(weights, np.r_[self.centres, other.centres], np.r_[self.roots, other.roots])

    @property
    def _tails(self) -> tuple[float, float]:
        size = self.centres.shape[1]
        return 10.0 + 3 * size, 1 + 1 / math.sqrt(size)

    def _moves(self, which: Integers, rng: np.random.Generator) -> Floats:
        moves = rng.standard_normal((len(which), self.centres.shape[1]))
        for at, root in enumerate(self.roots):
            moves[which == at] = moves[which == at] @ root
        return moves

    def _squares(self, points: Floats) -> tuple[Floats, Floats]:
        """(components, points) squared distances, and each one's log weight over its volume."""
        standard = (points - self.centres[:, None]) @ np.linalg.inv(self.roots)
        logs = np.log(self.mixing_weights) - np.linalg.slogdet(self.roots)[1]
        return np.einsum("kpc,kpc->kp", standard, standard), logs[:, None]


def fitted(points: Floats, weights: Floats, rng: np.random.Generator) -> Proposal:
    """A mixture by EM, in which the number of components doubles while that pays."""
    # Copies of a point count as one heavy point, or components would collapse onto them.
    live = np.flatnonzero(weights > 1e-6 * weights.max())[:_MOST_POINTS]
    _, first, which = np.unique(points[live, 0], return_index=True, return_inverse=True)
    points, weights = points[live[first]], np.bincount(which, weights[live]).astype(float)
    weights /= weights.sum()
    origin = weights @ points
    # Whitening by a factor, and not by the covariance, keeps the digits of a very thin ridge.
    least = np.diag(np.maximum(8 * np.spacing(abs(origin)), 1e-150))
    units = np.linalg.qr(np.r_[(points - origin) * np.sqrt(weights)[:, None], least], mode="r")
    points = scipy.linalg.solve_triangular(units, (points - origin).T, trans="T").T
    size, count = points.shape[1], 1 / (weights @ weights)
    cost = (size + 1) * (size + 2) / 2 * 2 / count  # of a component, in log density per point
    best, score = _swept(points, weights, np.ones((1, len(points))), 1)
    unturned, components, misses = points @ (units / np.hypot.reduce(units, axis=0)), 2, 0
    score -= cost
    while misses < 2 and components <= min(_MOST_COMPONENTS, count / (8 * size + 8)):
        seeds = _partition(unturned if misses else points, weights, components, rng)
        found, trial_score = _swept(points, weights, seeds, _SWEEPS)
        trial_score -= cost * len(found.mixing_weights)
        misses = 0 if trial_score > score + 0.03 else misses + 1
        best, score = (best, score) if misses else (found, trial_score)
        components *= 2
    return Proposal(best.mixing_weights, origin + best.centres @ units, best.roots @ units)


def normalised(log_weights: Floats) -> Floats:
    return scipy.special.softmax(log_weights)


def effective_size(log_weights: Floats) -> float:
    if (top := log_weights.max()) == -np.inf:
        return 0.0
    weights = np.exp(log_weights - top)
    return float(weights.sum() ** 2 / (weights @ weights))


def _partition(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(parts, points) flags of the nearest of some seeds, each chosen far from the others."""
    chances = weights
    squares: list[Floats] = []
    while len(squares) < count and chances.any():
        gaps = points - points[rng.choice(len(points), p=chances / chances.sum())]
        squares.append(np.einsum("pc,pc->p", gaps, gaps))
        chances = weights * np.min(squares, axis=0)
    return 1.0 * (np.argmin(squares, axis=0) == np.arange(len(squares))[:, None])


def _swept(
    points: Floats, weights: Floats, responsibilities: Floats, sweeps: int
) -> tuple[Proposal, float]:
    """Steps of EM for normal components, and the mean log density at the end."""
    size = points.shape[1]
    for _ in range(sweeps):
        weighted = responsibilities * weights
        powers = np.einsum("kp,kp->k", weighted, weighted)
        counts = weighted.sum(axis=1) ** 2 / np.maximum(powers, 1e-300)
        kept = counts >= min(size + 2, counts.max())
        masses, counts = weighted[kept].sum(axis=1), counts[kept, None, None]
        weighted = weighted[kept] / masses[:, None]
        centres = weighted @ points
        gaps = points - centres[:, None]
        spreads = (gaps * weighted[..., None]).mT @ gaps
        # Few points understate the narrowest directions.
        ridge = np.where(counts < 3 * size, size / counts, 1e-10) * spreads + 1e-18
        roots = np.linalg.cholesky(spreads + ridge * np.eye(size)).mT
        found = Proposal(masses / masses.sum(), centres, roots)
        squares, logs = found._squares(points)
        logs = logs - squares / 2
        top = logs.max(axis=0)
        responsibilities = np.exp(np.maximum(logs - top, -100))
        totals = responsibilities.sum(axis=0)
        responsibilities /= totals
    return found, float(weights @ (top + np.log(totals)))
