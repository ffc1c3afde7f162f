"""Stacks of Student t distributions: Gaussians, with their distances rescaled."""

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.distributions.multivariate_student_t import stretches
from likely.distributions.rows.conditionals import Students
from likely.distributions.rows.gaussian import GaussianStack
from likely.distributions.rows.stack import Stack
from likely.distributions.saddle_point import log_gamma_ratio


class StudentStack(Stack):
    """Student t distributions with the centres and scales of `gaussians`, and a finite df each."""

    def __init__(self, gaussians: GaussianStack, df: Floats) -> None:
        self.gaussians, self.df = gaussians, df[:, None]
        self.groups_patterns = gaussians.groups_patterns
        # How far each peak is above the Gaussian's, by the number of observed cells.
        self._gains = log_gamma_ratio(self.df / 2, np.arange(gaussians.means.shape[1] + 1) / 2)

    def log_densities(self, cells: Floats, out: Floats) -> None:
        observed = _observed(cells)
        fall = np.log1p(self.gaussians.squared_distances(cells) / self.df)
        self.gaussians.terms(cells, 1.0, 0.0, out)
        out[:, : len(cells)] += self._gains[:, observed] - (self.df + observed) / 2 * fall

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        self.gaussians.typical_log_densities(cells, out)

    def conditionals(self, cells: Floats, column: int) -> Students:
        normals, rows = self.gaussians.conditionals(cells, column), len(cells)
        df, total = self._updated(cells)
        return Students(df, normals.means[:, :rows], normals.stds[:, :rows] * np.sqrt(total / df))

    def tail_probability(self, cells: Floats) -> Floats:
        observed = np.maximum(_observed(cells), 1)
        ratio = self.gaussians.squared_distances(cells)[0] / observed
        return scipy.special.fdtrc(observed, self.df[0], ratio)

    def fill(self, cells: Floats, shares: Floats) -> Floats:
        return self.gaussians.fill(cells, shares)

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        # A Gaussian draw, stretched about the conditional mean that the two share.
        shares = (components == np.arange(len(self.df))[:, None]).astype(float)
        centres = self.fill(cells, shares)
        deviations = self.gaussians.draw(cells, components, rng) - centres
        df, total = (both[components, np.arange(len(cells))] for both in self._updated(cells))
        drawn = centres + deviations * stretches(df, total, len(cells), rng)[:, None]
        return np.where(cells == cells, cells, drawn)

    def _updated(self, cells: Floats) -> tuple[Floats, Floats]:
        """df plus each row's number of observed cells, and df plus their squared distance."""
        return self.df + _observed(cells), self.df + self.gaussians.squared_distances(cells)


def _observed(cells: Floats) -> Integers:
    return np.einsum("ij->i", cells == cells, dtype=np.int64)
