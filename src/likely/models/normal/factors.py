"""How many factors some rows have, and roughly which, by their scatter's leading eigenvalues.

In units of the residuals, a factor of eigenvalue λ adds (λ − 1 − log λ) / 2 to each row's
log-likelihood. The residuals depend on the factors, so the two are found in turn.
"""

import math
from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats
from likely.inference.em.neighbours import orthonormal

MOST_CHOSEN_RANK = 100
_FEWEST_ROWS, _MOST_CELLS = 1024, 2**22  # of a subsample
_SPARE = 6  # directions beyond the rank, which hasten subspace iteration
_LEAST_RESIDUAL = 1e-4  # of a column's variance. EM is slow to leave a smaller one
_ROUNDS = 3
_FEW_COLUMNS = 32
# Akaike's criterion charges 1, at which chance alone comes close to earning a factor.
_NATS_FOR_A_LOADING = 1.25


class Spectrum:
    """Subspace iteration on the rows of one group, whose empty cells are taken as its `centre`.

    `least` is added to each column's variance.
    """

    def __init__(self, cells: Floats, weights: Floats, centre: Floats, least: Floats) -> None:
        rows = np.flatnonzero(weights > 1e-9 * weights.max())
        most = max(_MOST_CELLS // len(centre), _FEWEST_ROWS)
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        cells, weights = cells[rows], weights[rows]
        # Rows that stand for many tell no more of the rank than their own number does (Kish).
        self.size = float(min(weights.sum(), 1 / np.sum((weights / weights.sum()) ** 2)))
        weights, filled = weights / weights.sum(), np.ones(len(centre))
        cells -= centre
        if (empty := np.isnan(cells)).any():
            cells[empty] = 0
            filled = np.maximum(np.einsum("r,rc->c", weights, ~empty), 1e-9)
        cells *= np.sqrt(weights)[:, None]
        self._rows, self._filled, self._least = cells, filled, least
        self.width = len(centre)
        self._variances = np.einsum("rc,rc->c", cells, cells) + least
        self._residuals, self._axes = self._variances, np.empty((len(centre), 0))
        self._units, self.values = np.ones((len(centre), 1)), np.empty(0)

    def advance(self, rank: int) -> None:
        """One step toward the leading `rank` directions, and a few more."""
        width, units = self.width, np.sqrt(self._residuals)[:, None]
        axes = self._axes * self._units / units
        if (more := min(rank + _SPARE, width) - axes.shape[1]) > 0:
            # Sums of rows, unlike random directions, do not depend on the columns' order or signs.
            sums = np.random.default_rng(rank).standard_normal((more, len(self._rows))) @ self._rows
            axes = np.hstack([axes, sums.T / units])
        scores = orthonormal(self._rows @ (axes / units))
        reach = (scores.T @ self._rows).T / units
        values, turns = np.linalg.eigh(reach.T @ reach)
        self.values = np.maximum(values[::-1], 1)
        self._axes, self._units = reach @ turns[:, ::-1] / np.sqrt(self.values), units

    def explain(self, rank: int) -> Floats:
        """The loadings of `rank` factors. The residuals become what those leave."""
        loadings = np.zeros((self.width, rank))
        values = self.values[:rank]
        # A factor with no loadings at all could never gain any.
        strengths = np.sqrt(np.maximum(values - 1, 0.01))
        loadings[:, : len(values)] = self._axes[:, :rank] * strengths * self._units
        left = self._variances - np.einsum("ca,ca->c", loadings, loadings)
        self._residuals = np.maximum(left, _LEAST_RESIDUAL * self._variances + self._least)
        return loadings

    def start(self, rank: int) -> tuple[Floats, Floats]:
        """Loadings and residual variances, from which EM can go on."""
        for _ in range(_ROUNDS):
            self.advance(rank)
            loadings = self.explain(rank)
        # Empty cells shrank the loadings, and added to the residuals what they took.
        loadings /= np.sqrt(self._filled)[:, None]
        return loadings, self._residuals / self._filled

    def log_likelihood(self, rank: int) -> float:
        """Up to a constant, after several more steps with this many factors."""
        for _ in range(3 * _ROUNDS):
            self.explain(rank)
            self.advance(rank)
        values, residuals = self.values[:rank], self._residuals
        misfit = np.sum(np.log(residuals) + self._variances / residuals)
        return self.size / 2 * float(np.sum(values - 1 - np.log(values)) - misfit)

    def gains(self, rank: int, count: int) -> Floats:
        """What each of `count` factors adds to the log-likelihood, if `rank` gave the residuals."""
        # The factors took up some of the rows' freedom, which left the residuals too small.
        values = np.maximum(self.values[:count] * max(1 - (rank + 1) / self.size, 0), 1)
        return np.pad(self.size / 2 * (values - 1 - np.log(values)), (0, count - len(values)))


def chosen_rank(groups: Sequence[Spectrum]) -> int:
    """The number of factors that best explains all these groups, after paying for its loadings."""
    width, rank = groups[0].width, 0
    most = min(identifiable_rank(width), MOST_CHOSEN_RANK)
    costs = len(groups) * (_NATS_FOR_A_LOADING * (width - np.arange(most)) + 2)
    steady = 0
    for _ in range(40):
        count = min(2 * rank + 8, most)
        for group in groups:
            group.advance(count)
        gains = sum(group.gains(rank, count) for group in groups) - costs[:count]
        best = int(np.cumsum(np.r_[0, gains]).argmax())
        steady, rank = (steady + 1) * (best == rank), best
        if steady == _ROUNDS:
            break
        for group in groups:
            group.explain(rank)
    # Among few columns, the residuals hide much of a factor until it has been fitted.
    while width <= _FEW_COLUMNS and rank < min(most, sum(g.size for g in groups) / len(groups) / 5):
        before = sum(group.log_likelihood(rank) for group in groups)
        if sum(group.log_likelihood(rank + 1) for group in groups) - before < costs[rank]:
            break
        rank += 1
    return rank


def identifiable_rank(width: int) -> int:
    """Ledermann's bound: the most factors that have no more parameters than a full covariance.

    Two columns may still have one, or they could not be correlated.
    """
    return max(int(width + (1 - math.sqrt(8 * width + 1)) / 2), min(width - 1, 1))
