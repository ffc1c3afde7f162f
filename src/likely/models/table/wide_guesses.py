"""The best guesses for a wide table's empty cells, from one pass over its rows.

Asking for each column in turn would read every row once for each of its empty cells.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.conditionals import Normals, Students
from likely.kernels.patterns import observed_cells
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.conditional import NumberConditional, guarded
from likely.models.table.encoding import Encoding
from likely.models.table.latent import FactorMixture, LatentMixture


def wide_guesses(
    encoding: Encoding, mixture: LatentMixture, cells: Floats, free: Flags, columns: Iterable[int]
) -> Iterator[tuple[int, Integers, Floats]]:
    """For each of these columns that one pass serves: it, its `free` rows, and their guesses."""
    latent = encoding.encode(cells)
    every = RowWise(mixture.distribution).responsibilities(latent).T.copy()
    factors = _Factors(mixture, latent) if isinstance(mixture, FactorMixture) else None
    for at in columns:
        column, rows, states = (
            encoding.columns[at],
            np.flatnonzero(free[:, at]),
            encoding.states[at],
        )
        weights = every[:, rows]
        table = mixture.label(states[0]) if states else np.ones((len(weights), 1))
        if isinstance(column, Labels):
            yield at, rows, column.probabilities(weights.T @ table).argmax(axis=1)
        elif isinstance(column, Number) and column.body and factors:
            piles, students = table[:, :-1].T @ weights, factors.number(encoding.numbers[at], rows)
            found = NumberConditional(column, piles, weights * table[:, -1:], students)
            yield at, rows, column.nearest(found.mean())


class _Factors:
    """What each row's numbers tell of its factors, under each component.

    Their means are exact. Their variances, which only the mean of a skewed column needs, are as if
    the row had the same share of every column.
    """

    def __init__(self, mixture: FactorMixture, latent: Floats) -> None:
        self.mixture, numbers, stack = mixture, latent[:, : mixture.width], mixture.gaussians
        self.observed, found = observed_cells(numbers)[: len(latent)].copy(), stack.scored(numbers)
        self.scores, df = found.scores[:, :, : stack.rank], mixture.df[:, None]
        self.stretches = (df + found.distances[:, : len(latent)]) / (df + self.observed)
        strengths = np.einsum("kca,kc->ka", stack.loadings**2, 1 / stack.residuals) / mixture.width
        self.variances = 1 / (1 + self.observed[:, None] * strengths[:, None])

    def number(self, place: int, rows: Integers) -> Students:
        mixture, stack = self.mixture, self.mixture.gaussians
        loadings = stack.loadings[:, place]
        means = stack.means[:, [place]] + np.einsum("kra,ka->kr", self.scores[:, rows], loadings)
        shared = np.einsum("kra,ka->kr", self.variances[:, rows], loadings**2)
        scales = np.sqrt((stack.residuals[:, [place]] + shared) * self.stretches[:, rows])
        found = Students(
            Normals(means, scales), mixture.df[:, None], self.observed[rows], len(rows)
        )
        return guarded(found, mixture.number(place).mean, mixture.variances[place])
