"""A stack of Gaussians, for rows that were measured with known noise."""

import numpy as np
import scipy

from likely.arrays import Floats, Integers, or_else
from likely.distributions.rows.conditionals import Normals
from likely.distributions.rows.gaussian import GaussianStack
from likely.distributions.rows.stack import Stack, certain
from likely.kernels.noisy import noisy_terms
from likely.kernels.tiles import room_for


class NoisyStack(Stack):
    """`noise` is each cell's standard deviation, for one particular block of rows.

    Densities are of the measurements. Conditionals are of the true values. Each run of `widths`
    components is one Student t, as normals of several widths.
    """

    bounds_mixtures = True

    def __init__(
        self, gaussians: GaussianStack, noise: Floats, weights: Floats, widths: int = 1
    ) -> None:
        self.gaussians, self.noise, self.weights, self.widths = gaussians, noise, weights, widths

    def log_densities(self, cells: Floats, out: Floats) -> None:
        peaks, distances, _, _ = self._terms(cells, 0)
        np.subtract(peaks, distances / 2, out=out)

    def conditionals(self, cells: Floats, column: int) -> Normals:
        return Normals(*self._terms(cells, column)[2:])

    def tail_probability(self, cells: Floats) -> Floats:
        """Each component's own, averaged over which one gave the row."""
        peaks, distances = self._terms(cells, 0)[:2, :, : len(cells)]
        with np.errstate(all="ignore"):
            logs = np.log(self.weights)[:, None] + peaks - distances / 2
            responsibilities = scipy.special.softmax(logs, 0)
        if self.widths > 1:  # a far row must not be judged by the widest normal alone
            weights = self.weights.reshape(-1, self.widths, 1)
            pooled = responsibilities.reshape(*weights.shape[:2], -1).sum(axis=1, keepdims=True)
            pooled = pooled * weights / weights.sum(axis=1, keepdims=True)
            responsibilities = pooled.reshape(distances.shape)
        observed = np.maximum(np.count_nonzero(cells == cells, axis=1), 1)
        return (responsibilities * scipy.special.chdtrc(observed, distances)).sum(axis=0)

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        filled = cells.copy()
        for column in np.flatnonzero(np.isnan(cells).any(axis=0)).tolist():
            expected = self.conditionals(cells, column).expected(responsibilities)
            filled[:, column] = np.where(np.isnan(cells[:, column]), expected, cells[:, column])
        return filled

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        """Matheron's rule, with a measurement simulated as well as a true row."""
        true = self.gaussians.deviations(components, rng)
        responsibilities = certain(components, len(self.weights))
        moved = cells - true - self.noise * rng.standard_normal(cells.shape)
        return or_else(cells, self.fill(moved, responsibilities) + true)

    def _terms(self, cells: Floats, column: int) -> Floats:
        out = np.ones((4, len(self.weights), room_for(len(cells))))
        both = np.hstack([cells, self.noise])
        noisy_terms(both, self.gaussians.means, self.gaussians.matrices, column, out)
        return out
