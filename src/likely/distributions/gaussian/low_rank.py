"""The covariance of a factor model: a few shared directions, plus each variable's own variance."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.gaussian.covariance import Covariance
from likely.distributions.parameters import read_only


class LowRank(Covariance):
    """`loadings @ loadings.T + diag(residuals)`. A variable with no residual must be constant.

    Only `matrix` and `root` are as large as variables × variables.
    """

    def __init__(self, loadings: Floats, residuals: Floats) -> None:
        self.loadings, self.residuals = read_only(loadings), read_only(residuals)
        self.variances = read_only(residuals + np.einsum("va,va->v", loadings, loadings))
        self._varies = slice(None) if residuals.all() else residuals > 0
        self._scales = np.sqrt(residuals[self._varies])

    @classmethod
    def averaged(cls, weights: Floats, parts: Sequence["LowRank"], gaps: Floats) -> "LowRank":
        """Of a mixture, whose components' means are `gaps` from its own."""
        roots = np.sqrt(weights)
        within = (root * part.loadings for root, part in zip(roots, parts, strict=True))
        residuals = weights @ [part.residuals for part in parts]
        return cls(np.hstack([*within, gaps.T * roots]), residuals)

    @cached_property
    def matrix(self) -> Floats:  # type: ignore[override]
        matrix = self.loadings @ self.loadings.T
        np.fill_diagonal(matrix, self.variances)
        return read_only(matrix)

    held = property(lambda self: self.matrix)

    @cached_property
    def root(self) -> Floats:
        return self.colour(np.eye(self.rank)).T

    @property
    def rank(self) -> int:
        return len(self._scales)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._scales).sum() + np.log(self._directions[1]).sum())

    def take(self, positions: Sequence[int]) -> "LowRank":
        return LowRank(self.loadings[list(positions)], self.residuals[list(positions)])

    def stretched(self, factor: float) -> "LowRank":
        """Of the variables times `factor`."""
        return LowRank(self.loadings * factor, self.residuals * factor**2)

    def whiten(self, deviations: Floats) -> Floats:
        axes, stds = self._directions
        standard = deviations[:, self._varies] / self._scales
        return standard + (standard @ axes * (1 / stds - 1)) @ axes.T

    def colour(self, whitened: Floats) -> Floats:
        (axes, stds), coloured = self._directions, np.zeros((len(whitened), len(self.variances)))
        stretched = whitened + (whitened @ axes * (stds - 1)) @ axes.T
        coloured[:, self._varies] = stretched * self._scales
        return coloured

    def principal_axes(self, count: int) -> tuple[Floats, Floats]:
        size = len(self.variances)
        if 4 * count >= size:
            variances, axes = np.linalg.eigh(self.matrix)
        else:  # Lanczos iteration needs only products with the matrix
            loadings, residuals = self.loadings, self.residuals
            product = scipy.sparse.linalg.LinearOperator(
                (size, size), lambda x: loadings @ (x @ loadings) + residuals * x, dtype=float
            )
            start = np.random.default_rng(0).standard_normal(size)
            variances, axes = scipy.sparse.linalg.eigsh(product, count, which="LA", v0=start)
        return np.sqrt(np.maximum(variances[::-1][:count], 0)), axes.T[::-1][:count]

    def factors_given(self, deviations: Floats) -> tuple[Floats, Floats]:
        """The mean of the standard normal factors behind one point, and a root of their spread."""
        standard = self.loadings[self._varies] / self._scales[:, None]
        prior = np.eye(standard.shape[1])
        basis, triangle = np.linalg.qr(np.vstack([standard, prior]))
        root = np.linalg.inv(triangle)
        return root @ (deviations[self._varies] / self._scales @ basis[: self.rank]), root

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """In units of the residuals: the axes along which the std is above 1, and that std."""
        standard = self.loadings[self._varies] / self._scales[:, None]
        axes, strengths, _ = np.linalg.svd(standard, full_matrices=False)
        return axes, np.hypot(strengths, 1)
