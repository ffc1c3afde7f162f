"""Stacks of Student t distributions: Gaussians, with their distances rescaled."""

from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers, or_else
from likely.distributions.numerics.saddle_point import log_gamma_ratio
from likely.distributions.rows.conditionals import Students
from likely.distributions.rows.gaussian import GaussianStack
from likely.distributions.rows.stack import Stack, certain
from likely.distributions.scalar.student_t import log_peak, stretches
from likely.kernels.patterns import observed_cells
from likely.kernels.student import stretch_scales, subtract_falls
from likely.kernels.tails import student_tails
from likely.kernels.tiles import scratch


class StudentStack(Stack):
    """Student t distributions with the centres and scales of `gaussians`, and a finite df each."""

    def __init__(self, gaussians: GaussianStack, df: Floats) -> None:
        self.gaussians, self.df = gaussians, df[:, None]
        self.groups_patterns = gaussians.groups_patterns
        # How far each peak is above the Gaussian's, by the number of observed cells.
        self._gains = log_gamma_ratio(self.df / 2, np.arange(gaussians.means.shape[1] + 1) / 2)

    def log_densities(self, cells: Floats, out: Floats) -> None:
        self.log_densities_and_distances(cells, out, scratch(len(out), len(cells), "distances"))

    def log_densities_and_distances(self, cells: Floats, out: Floats, distances: Floats) -> None:
        """Set `out`, and the squared `distances` that it follows from."""
        rows, observed = len(cells), observed_cells(cells)
        self.gaussians.terms(cells, 0.0, 1.0, distances)
        if observed[:rows].min(initial=cells.shape[1]) == cells.shape[1]:
            out[:] = self.gaussians.whole_peaks + self._gains[:, -1:]
        else:
            self.gaussians.terms(cells, 1.0, 0.0, out)
            out += self._gains.take(observed.astype(np.intp), axis=1)
        subtract_falls(distances, rows, observed, self.df[:, 0].copy(), out)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        self.gaussians.typical_log_densities(cells, out)

    def conditionals(self, cells: Floats, column: int) -> Students:
        normals, observed = self.gaussians.conditionals(cells, column), observed_cells(cells)
        stretch = scratch(len(self.df), len(cells), "distances")
        self.gaussians.terms(cells, 0.0, 1.0, stretch)
        stretch_scales(stretch, observed, self.df[:, 0].copy(), normals.stds)
        return Students(normals, self.df, observed, len(cells))

    def tail_probability(self, cells: Floats) -> Floats:
        squares, df = self.gaussians.padded_distances(cells)[0], float(self.df[0, 0])
        if cells.shape[1] == 1:
            student_tails(squares, df, self._peak, squares)
            return squares[: len(cells)]
        observed = np.maximum(_observed(cells), 1)
        return scipy.special.fdtrc(observed, df, squares[: len(cells)] / observed)

    @cached_property
    def _peak(self) -> float:
        return float(np.exp(log_peak(self.df[0, 0])))

    def suspects(self, cells: Floats) -> Flags:
        return self.gaussians.suspects(cells)

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        return self.gaussians.fill(cells, responsibilities)

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        # A Gaussian draw, stretched about the conditional mean that the two share.
        responsibilities = certain(components, len(self.df))
        centres = self.fill(cells, responsibilities)
        deviations = self.gaussians.draw(cells, components, rng) - centres
        df, total = (both[components, np.arange(len(cells))] for both in self._updated(cells))
        drawn = centres + deviations * stretches(df, total, len(cells), rng)[:, None]
        return or_else(cells, drawn)

    def _updated(self, cells: Floats) -> tuple[Floats, Floats]:
        """df plus each row's number of observed cells, and df plus their squared distance."""
        return self.df + _observed(cells), self.df + self.gaussians.squared_distances(cells)


def _observed(cells: Floats) -> Floats:
    return observed_cells(cells)[: len(cells)]
