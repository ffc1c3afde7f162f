"""What seeing some landmarks says about a shape's coefficients, and about its pose.

A shape is mean + coefficients @ root + a residual that is independent from point to point. So the
points can be whitened one by one, and a QR step leaves `measure` a row for each coefficient.
"""

from functools import cached_property

import numpy as np

from likely.arrays import Floats
from likely.distributions.gaussian.covariance import EPSILON
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.measurement import Measured, measure
from likely.models.shapes.distribution.pose import Motions


class LandmarkObservation:
    """The landmarks that are seen, before their values are.

    Args:
        mean, root, residual: the distribution's, at these landmarks.
        noise: each point's covariance of errors.
        motions: if given, the pose is unknown. Its amounts have a flat prior, and come before the
            coefficients in every answer.
    """

    def __init__(
        self,
        mean: Floats,
        root: Floats,
        residual: Floats,
        noise: Floats | float = 0.0,
        motions: Motions | None = None,
    ) -> None:
        self.mean, self.motions, self._rank = mean, motions, len(root)
        variances, axes = np.linalg.eigh(residual + noise)
        if motions:  # an exact point would pin a pose that is still being sought
            variances = np.maximum(variances, (1e-9 * motions.radius) ** 2)
            root = np.concatenate([motions.of(mean), root])
        self._free = len(root) - self._rank
        soft = variances > 4 * EPSILON * variances[:, -1:]
        self._whitener = axes / np.sqrt(np.where(soft, variances, 1))[:, None]
        self._soft = soft.ravel()
        softened = self._whitener * soft[:, None]
        # The share of each point's surprise that its own residual takes up.
        self.gain = softened @ softened.mT @ residual
        self._log_determinant = float(np.log(variances[soft]).sum())
        self._design = (root.swapaxes(0, 1) @ self._whitener).mT.reshape(mean.size, len(root))
        self._basis, self._triangle = np.linalg.qr(self._design[self._soft])

    def _whitened(self, points: Floats) -> Floats:
        return ((points - self.mean)[..., None, :] @ self._whitener).reshape(*points.shape[:-2], -1)

    @cached_property
    def _pose_factors(self) -> tuple[Floats, Floats]:
        """A root of the covariance that is left in the motions, and their map from the points."""
        prior = np.eye(self._free + self._rank)[self._free :]
        basis, triangle = np.linalg.qr(np.vstack([self._triangle, prior]))
        root = np.linalg.inv(triangle)[: self._free]
        return root, root @ basis[: len(self._triangle)].T @ self._basis.T

    @property
    def pose_root(self) -> Floats:
        return self._pose_factors[0]

    def amounts(self, points: Floats) -> Floats:
        """How much of each motion the points call for."""
        return self._pose_factors[1] @ self._whitened(points)

    def measured(self, points: Floats) -> Measured:
        """The coefficients given the points, and the density of the points apart from any pose."""
        whitened, free, rank = self._whitened(points), self._free, self._rank
        along = self._basis.T @ whitened[self._soft]
        beside = whitened[self._soft] - self._basis @ along
        matrix = np.vstack([self._triangle[free:, free:], self._design[~self._soft, free:]])
        values = np.r_[along[free:], whitened[~self._soft]]
        found = Measured(np.zeros(rank), np.eye(rank), 0.0, 0.0, 0)
        if len(values):
            errors = np.eye(len(values), len(along) - free)
            found = measure(found.mean, found.root, matrix, values, errors)
        mean, root = found.mean, found.root
        log_determinant = found.log_determinant + self._log_determinant
        if self.motions:
            inverse = np.linalg.inv(self._triangle[:free, :free])
            tied = inverse @ self._triangle[:free, free:]
            mean = np.r_[inverse @ along[:free] - tied @ mean, mean]
            root = np.block([[inverse, -tied @ root], [np.zeros((rank, free)), root]])
            moves = self.motions.of(self.mean).reshape(free, -1)
            log_determinant -= 2 * np.linalg.slogdet(inverse)[1]
            log_determinant -= np.linalg.slogdet(moves @ moves.T)[1]
        distance = found.squared_distance + float(beside @ beside)
        return Measured(
            mean, root, distance, log_determinant, found.rank + len(beside) - len(along)
        )

    def log_densities(self, shapes: Floats) -> Floats:
        """Of many sets of points in a known pose, at the cost of one measurement."""
        if not self._soft.all():
            return np.array([self.measured(points).log_density for points in shapes])
        whitened = self._whitened(shapes)
        along = whitened @ self._basis
        whitened -= along @ self._basis.T
        spread = LowRank(self._triangle, np.ones(len(self._triangle)))
        distances = spread.squared_distances(along, np.zeros_like(along))
        distances += np.einsum("ij,ij->i", whitened, whitened)
        return self.measured(self.mean).log_density - distances / 2

    def oddest(self, points: Floats, found: Measured) -> int:
        """Which point is most at odds with the others."""
        misfit = self._whitened(points) - self._design @ found.mean
        misfit, size = misfit.reshape(points.shape), points.shape[1]
        reach = (self._design @ found.root).reshape(*points.shape, -1)
        unexplained = (1 + 1e-9) * np.eye(size) - reach @ reach.mT
        surprises = np.linalg.solve(unexplained, misfit[..., None])[..., 0] * misfit
        return int(surprises.sum(axis=1).argmax())
