"""The reweighting of a location and a scatter matrix, consistent at the normal."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.collinearity import determined
from likely.distributions.rows.gaussian import FullStack
from likely.inference.optimisation.irls import Refit
from likely.inference.optimisation.losses import Loss
from likely.models.robust.standardised import StandardisedRows, normals

_VANISHED = 1e-26  # a variance, in units of its column's squared spread


class ScatterProblem:
    """A point is the mean and then the flattened covariance. A size of 1 is at `radii`.

    Each row is stretched about the mean so that, under the normal, its expected contribution to
    the scatter is the covariance, however many cells it has.

    Attributes:
        radii: for each number of observed cells.
        draws_in: whether a weight draws its row toward the mean, as in Huber's proposal 2,
            instead of lessening its share.
        inflation: a further factor on the covariance.
    """

    stack: FullStack

    def __init__(
        self,
        sample: StandardisedRows,
        loss: Loss,
        radii: Floats,
        draws_in: bool,
        inflation: float = 1.0,
    ) -> None:
        self.sample, self.loss, self.draws_in = sample, loss, draws_in
        self.radii = sample.by_row(radii)
        left = [shrinkage(loss.weight, r, k, draws_in) for k, r in enumerate(radii, 1)]
        self.stretch = sample.by_row(np.sqrt(inflation / np.array(left)))

    def sizes(self, point: Floats) -> tuple[Floats, Loss] | None:
        mean, covariance = unpacked(point, self.sample.width)
        if is_flat(covariance):
            return None
        self.stack = normals(mean[None], covariance[None])
        return np.sqrt(self.sample.squared_distances(self.stack)[0]) / self.radii, self.loss

    def refit(self, point: Floats, weights: Floats) -> Refit:
        sample, (mean, covariance) = self.sample, unpacked(point, self.sample.width)
        row_weights: Any = sample.block.row_weights * (1 if self.draws_in else weights)
        stretch = self.stretch * (weights if self.draws_in else 1)
        if np.ndim(stretch):
            about_zero = normals(0 * mean[None], covariance[None])
            cells = sample.cells - mean
            cells *= stretch[:, None]
            (shift,), (products,) = sample.moments(about_zero, row_weights[None], cells)
            new, shift = products - np.outer(shift, shift), shift / np.mean(self.stretch)
        else:
            (shift,), (products,) = sample.moments(self.stack, row_weights[None])
            new = (products - np.outer(shift, shift)) * stretch**2
        whitener = self.stack.whiteners[0]
        step = np.append(whitener @ shift, whitener @ (new - covariance) @ whitener.T / 2)
        rounding = 1e-15 * float(self.stack.precisions[0].diagonal() @ covariance.diagonal())
        return Refit(np.append(mean + shift, new), step, rounding)


def unpacked(point: Floats, width: int) -> tuple[Floats, Floats]:
    return point[:width], point[width:].reshape(width, width)


def is_flat(covariance: Floats) -> bool:
    return not covariance.diagonal().min() > _VANISHED or determined(covariance) is not None


def shrinkage(weight: Callable[[Floats], Floats], radius: float, cells: int, drawn: bool) -> float:
    """What the weights leave of a normal's covariance. Beyond `radius` they are 0, or 1 / size."""
    nodes, masses = _legendre()
    top = min(radius, np.sqrt(cells) + 10)
    distances = top * nodes
    log_density = (cells - 1) * np.log(distances) - distances**2 / 2
    log_density -= (cells / 2 - 1) * np.log(2) + scipy.special.gammaln(cells / 2)
    masses = top * masses * np.exp(log_density) * weight(distances / radius)
    inside = masses @ distances**2 / cells
    if drawn:
        return float(inside + radius**2 * scipy.special.chdtrc(cells, radius**2) / cells)
    return float(inside / masses.sum())


@cache
def _legendre() -> tuple[Floats, Floats]:
    """Gauss's rule on the interval from 0 to 1."""
    nodes, masses = np.polynomial.legendre.leggauss(96)
    return (nodes + 1) / 2, masses / 2
