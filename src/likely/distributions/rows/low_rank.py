"""Stacks of Gaussians with low-rank covariances, which never form a columns × columns matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers, or_else
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.rows.conditionals import Normals
from likely.distributions.rows.gaussian import CorrelatedStack
from likely.kernels.low_rank import GROUP, factor_scores, factor_sums
from likely.kernels.tiles import room_for

_FEW_COLUMNS, _SUSPECTS = 32, 2


class Scored(NamedTuple):
    """For each component and padded row: the expected factors, and the log density's terms."""

    scores: Floats
    log_peaks: Floats
    distances: Floats


class LowRankStack(CorrelatedStack):
    """`loadings` is (components, columns, rank), and `residuals` has each column's own variance."""

    def __init__(self, means: Floats, loadings: Floats, residuals: Floats) -> None:
        self.means, self.loadings, self.residuals = means, loadings, residuals
        count, width, self.rank = loadings.shape
        room, factors = -(-width // GROUP) * GROUP, (self.rank // GROUP + 1) * GROUP
        columns, padded = np.zeros((count, 4, room)), np.zeros((count, room, factors))
        columns[:, :, :width] = np.stack([means, residuals, 1 / residuals, np.log(residuals)], 1)
        padded[:, :width, : self.rank] = loadings
        scaled = padded * columns[:, 2, :, None]
        self._arrays = columns, padded, scaled, padded.mT @ scaled + np.eye(factors)

    @classmethod
    def of(cls, means: Sequence[Floats], spreads: Sequence[LowRank]) -> "LowRankStack":
        """Those of a lower rank get factors with no loadings."""
        ranks = [spread.loadings.shape[1] for spread in spreads]
        loadings = np.zeros((len(means), len(means[0]), max(ranks)))
        for own, rank, spread in zip(loadings, ranks, spreads, strict=True):
            own[:, :rank] = spread.loadings
        return cls(np.array(means), loadings, np.array([spread.residuals for spread in spreads]))

    def scored(self, cells: Floats) -> Scored:
        shape = len(self.means), room_for(len(cells))
        found = Scored(np.empty((*shape, self._arrays[1].shape[2])), *np.zeros((2, *shape)))
        factor_scores(cells, *self._arrays, self.rank, *found)
        return found

    def sums(self, cells: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The weighted expectations of x zᵀ, z zᵀ and x², for deviations x and z = (factors, 1)."""
        (count, room, factors), width, size = self._arrays[1].shape, cells.shape[1], self.rank + 1
        products, squares = np.zeros((count, room + factors, factors)), np.zeros((count, room))
        factor_sums(cells, *self._arrays, self.rank, scores, weights, products, squares)
        products = products[:, :, :size]
        return products[:, :width], products[:, room : room + size], squares[:, :width]

    def terms(self, cells: Floats, per_peak: float, per_distance: float, out: Floats) -> None:
        found, rows = self.scored(cells), len(cells)
        out[:, :rows], out[:, rows:] = per_peak * found.log_peaks[:, :rows], 0
        if per_distance:
            out[:, :rows] += per_distance * found.distances[:, :rows]

    def conditionals(self, cells: Floats, column: int) -> Normals:
        without, present = self.scored(cells), cells.copy(order="K")
        present[:, column] = 0
        # Seeing the cell lowers the peak by that of its own conditional density, wherever it is.
        stds = np.exp(without.log_peaks - self.scored(present).log_peaks) / np.sqrt(2 * np.pi)
        means, scores = np.zeros(stds.shape), without.scores[:, : len(cells), : self.rank]
        means[:, : len(cells)] = np.einsum("kra,ka->kr", scores, self.loadings[:, column])
        return Normals(means + self.means[:, [column]], stds)

    def suspects(self, cells: Floats) -> Flags:
        """Among many columns, each component's largest studentised residuals."""
        if cells.shape[1] <= _FEW_COLUMNS:
            return super().suspects(cells)
        (_, padded, scaled, precisions), (rows, width) = self._arrays, cells.shape
        leverages = np.einsum("kca,kca->kc", padded @ np.linalg.inv(precisions), scaled)[:, :width]
        stds = np.sqrt(self.residuals * np.maximum(1 - leverages, 1e-12))
        suspects, scores = np.zeros(cells.shape, bool), self.scored(cells).scores
        for k, loadings in enumerate(self.loadings):
            misfits = cells - self.means[k] - scores[k, :rows, : self.rank] @ loadings.T
            largest = np.argpartition(-abs(misfits / stds[k]), _SUSPECTS)[:, :_SUSPECTS]
            np.put_along_axis(suspects, largest, True, axis=1)
        return suspects

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        scores = self.scored(cells).scores[:, : len(cells), : self.rank]
        weighted = scores * responsibilities[:, :, None]
        expected = np.tensordot(weighted, self.loadings, ([0, 2], [0, 2]))
        return or_else(cells, expected + responsibilities.T @ self.means)

    def deviations(self, components: Integers, rng: np.random.Generator) -> Floats:
        draws = rng.standard_normal((len(components), self.means.shape[1]))
        factors = rng.standard_normal((len(components), self.rank))
        for k in np.unique(components):
            rows = components == k
            draws[rows] = (
                draws[rows] * self.residuals[k] ** 0.5 + factors[rows] @ self.loadings[k].T
            )
        return draws

    @property
    def matrices(self) -> Floats:
        diagonals = self.residuals[:, :, None] * np.eye(self.means.shape[1])
        return self.loadings @ self.loadings.mT + diagonals
