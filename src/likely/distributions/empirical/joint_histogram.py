"""Histograms of several numbers, and their answers for many rows at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.discrete.table_sums import masses_at, summed
from likely.distributions.empirical.histogram import Histogram, bin_of, middles
from likely.distributions.empirical.stacks import LoneStack
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint, patterns
from likely.distributions.rows.stack import Stack, chosen
from likely.errors import DataError


class JointHistogram(Histogram, Joint):
    """A histogram with an axis for each variable."""

    @property
    def dimension(self) -> int:
        return len(self._axes)

    @cached_property
    def mean(self) -> Floats:
        return np.array([self._variable(at).mean for at in range(self.dimension)])

    @property
    def mode(self) -> Floats:
        return self._peak

    @cached_property
    def covariance(self) -> Floats:
        gaps = [middles(edges) - mean for edges, mean in zip(self._axes, self.mean, strict=True)]
        matrix = np.diag([self._variable(at).variance for at in range(self.dimension)])
        for a, b in np.transpose(np.triu_indices(self.dimension, 1)).tolist():
            matrix[a, b] = matrix[b, a] = gaps[a] @ self._summed([a, b]) @ gaps[b]
        return matrix

    def _log_density(self, cells: Floats) -> Floats:
        logs = np.zeros(len(cells))
        codes, inside = self._codes(cells)
        for rows, observed in patterns(cells == cells):
            if observed:
                places = codes[rows][:, observed].astype(np.intp).T
                logs[rows] = self._marginal(observed)._log_heights[*places]
        return np.where(inside, logs, -np.inf)

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        flat = rng.choice(self.probabilities.size, n, p=self.probabilities.ravel())
        pairs = zip(self._axes, np.unravel_index(flat, self.probabilities.shape), strict=True)
        return np.column_stack([rng.uniform(edges[at], edges[at + 1]) for edges, at in pairs])

    def _variable(self, position: int) -> Histogram:
        return Histogram(self._axes[position], self._summed([position]))

    def _marginal(self, positions: Sequence[int]) -> Any:
        if list(positions) == list(range(self.dimension)):
            return self
        return self._over_axes(positions, self._summed(positions))

    def _condition(self, evidence: Evidence) -> Conditioned:
        if evidence.noise is not None:
            raise DataError(
                "A histogram given a noisy value is no longer level within its bins. Give exact "
                "values, or use a kernel density or a mixture."
            )
        cells = np.array([[evidence.numbers.get(at, np.nan) for at in range(self.dimension)]])
        if (log_density := float(self._log_density(cells)[0])) == -math.inf:
            return IMPOSSIBLE
        place = [slice(None) if math.isnan(at) else int(at) for at in self._codes(cells)[0][0]]
        rest = evidence.remaining(self.dimension)
        left = self._over_axes(rest, self.probabilities[*place]) if rest else None
        return Conditioned(left, log_density, len(evidence.numbers))

    @classmethod
    def _stack(cls, components: Sequence[Any]) -> Stack | None:
        return LoneStack.of(components)

    def _probe(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        live = np.nonzero(self.probabilities)
        cells = [middles(edges)[at] for edges, at in zip(self._axes, live, strict=True)]
        return np.column_stack(cells), self.probabilities[live]

    def _row_cost(self, column: int) -> int:
        return len(self._axes[column])

    def _given(self, cells: Floats, column: int) -> "_Binned":
        codes, inside = self._codes(cells)
        masses = masses_at(self.probabilities[None], codes, column)[0]
        # Cells that are impossible together say nothing of the column.
        masses[~(inside & masses.any(axis=1))] = self._summed([column])
        return _Binned(self._axes[column], masses / masses.sum(axis=1, keepdims=True))

    def _summed(self, positions: Sequence[int]) -> Floats:
        return summed(self.probabilities[None], positions)[0]

    def _over_axes(self, positions: Sequence[int], masses: Floats) -> Any:
        return Histogram([self._axes[at] for at in positions], masses, self._names_at(positions))

    def _codes(self, cells: Floats) -> tuple[Floats, Any]:
        """Each cell's nearest bin, or NaN, and which rows have no cell outside the grid."""
        codes = np.column_stack([bin_of(e, x) for e, x in zip(self._axes, cells.T, strict=True)])
        nearest = np.clip(codes, 0, np.array(self.probabilities.shape) - 1)
        empty = np.isnan(cells)
        return np.where(empty, np.nan, nearest), (empty | (codes == nearest)).all(axis=1)


@dataclass(frozen=True)
class _Binned:
    """A histogram for each row, from its `masses` (rows, bins)."""

    edges: Floats
    masses: Floats

    def expected(self) -> Floats:
        return self.masses @ middles(self.edges)

    def below(self, x: Floats) -> Floats:
        fractions = np.clip((x[:, None] - self.edges[:-1]) / np.diff(self.edges), 0, 1)
        return np.einsum("rb,rb->r", self.masses, fractions)

    def quantile(self, p: float) -> Floats:
        sums, rows = self.masses.cumsum(axis=1), np.arange(len(self.masses))
        at: Integers = (sums < p * sums[:, -1:]).sum(axis=1)
        excess = (sums[rows, at] - p) / self.masses[rows, at]
        return self.edges[at + 1] - excess * np.diff(self.edges)[at]

    def draw(self, rng: np.random.Generator) -> Floats:
        at = chosen(self.masses.T, rng)
        return rng.uniform(self.edges[at], self.edges[at + 1])
