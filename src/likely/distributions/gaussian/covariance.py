"""Covariances, in the forms that hold them. Distributions reach one only through this interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.parameters import FINITE, checked, read_only
from likely.errors import DataError

EPSILON = float(np.finfo(float).eps)
# How far a correlation may be off, as after a trip through single precision, and still be taken.
_FORGIVEN = 1e-7


class Covariance(ABC):
    """A positive semidefinite matrix. Its rank is judged on correlations, so units never matter."""

    held: Floats  # the least array from which `covariance_of` gives this back
    matrix: Floats
    variances: Floats

    @property
    @abstractmethod
    def root(self) -> Floats:
        """(variables, rank), whose product with its transpose is the matrix."""

    @property
    @abstractmethod
    def rank(self) -> int: ...

    @property
    @abstractmethod
    def log_determinant(self) -> float:
        """The log of the product of the eigenvalues that are not 0."""

    @abstractmethod
    def take(self, positions: Sequence[int]) -> "Covariance": ...

    @abstractmethod
    def whiten(self, deviations: Floats) -> Floats:
        """From (points, variables) to (points, rank), uncorrelated and of variance 1."""

    @abstractmethod
    def colour(self, whitened: Floats) -> Floats:
        """The reverse of `whiten`."""

    @property
    def singular(self) -> bool:
        return self.rank < len(self.variances)

    def principal_axes(self, count: int) -> tuple[Floats, Floats]:
        """The `count` largest standard deviations in any direction, and those axes in rows."""
        axes, lengths, _ = np.linalg.svd(self.root)
        return np.pad(lengths, (0, len(axes) - len(lengths)))[:count], axes.T[:count]

    def squared_distances(self, x: Floats, y: Floats) -> Floats:
        """The squared Mahalanobis distances: infinite where `x - y` leaves the subspace."""
        whitened = self.whiten(x - y)
        distances = np.einsum("ij,ij->i", whitened, whitened)
        if self.singular:
            scale = np.sqrt(self.variances * (1 + distances[:, None]))
            distances[strays(x - y - self.colour(whitened), scale, abs(x) + abs(y))] = np.inf
        return np.where(np.isinf(x - y).any(axis=1), np.inf, distances)


def strays(residuals: Floats, spread: Floats, size: Floats) -> Any:
    """Whether a point is further from a subspace than rounding explains."""
    return (abs(residuals) > _FORGIVEN * spread + 1e-12 * size).any(axis=-1)


class Diagonal(Covariance):
    """Independent variables."""

    def __init__(self, variances: Floats) -> None:
        self.held = self.variances = read_only(variances)
        self._varies = variances > 0

    @cached_property
    def matrix(self) -> Floats:  # type: ignore[override]
        return read_only(np.diag(self.variances))

    @property
    def root(self) -> Floats:
        return np.sqrt(self.matrix)[:, self._varies]

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self._varies))

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.variances[self._varies]).sum())

    def take(self, positions: Sequence[int]) -> Covariance:
        return Diagonal(self.variances[list(positions)])

    def whiten(self, deviations: Floats) -> Floats:
        return deviations[:, self._varies] / np.sqrt(self.variances[self._varies])

    def colour(self, whitened: Floats) -> Floats:
        if whitened.shape[1] == len(self.variances):
            return whitened * np.sqrt(self.variances)
        coloured = np.zeros((len(whitened), len(self.variances)))
        coloured[:, self._varies] = whitened * np.sqrt(self.variances[self._varies])
        return coloured


class Dense(Covariance):
    """Any covariance, held whole. It is factorised when first needed."""

    def __init__(self, matrix: Floats) -> None:
        self.held = self.matrix = read_only(matrix)
        self.variances = matrix.diagonal()

    @cached_property
    def _scales(self) -> Floats:
        return np.sqrt(np.where(self.variances > 0, self.variances, 1.0))

    @cached_property
    def _correlations(self) -> Floats:
        return self.matrix / self._scales / self._scales[:, None]

    @cached_property
    def root(self) -> Floats:
        """The Cholesky factor, or scaled eigenvectors where there is none."""
        scales, negligible = self._scales[:, None], 16 * EPSILON * len(self.matrix)
        try:
            lower = np.linalg.cholesky(self._correlations)
        except np.linalg.LinAlgError:
            lower = np.zeros_like(self.matrix)
        # Rounding can leave a zero pivot well above zero, so the eigenvalues settle close calls.
        if lower.diagonal().min() < 1e-3:
            values, vectors = np.linalg.eigh(self._correlations)
            kept = values > negligible * values[-1]
            if not (kept.all() and lower.any()):
                return np.sqrt(self.variances)[:, None] * vectors[:, kept] * np.sqrt(values[kept])
        return scales * lower

    @cached_property
    def _whitener(self) -> Floats:
        standard = self.root / self._scales[:, None]
        return (np.linalg.pinv if self.singular else np.linalg.inv)(standard) / self._scales

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    @cached_property
    def log_determinant(self) -> float:
        if not self.singular:
            standard = np.linalg.slogdet(self.root / self._scales[:, None])[1]
            return 2 * float(standard + np.log(self._scales).sum())
        # QR keeps small rows accurate if the large ones come first.
        triangle: Any = np.linalg.qr(self.root[np.argsort(-self.variances)], mode="r")
        return 2 * float(np.log(abs(triangle.diagonal())).sum())

    def take(self, positions: Sequence[int]) -> Covariance:
        return Dense(self.matrix[np.ix_(positions, positions)])

    def whiten(self, deviations: Floats) -> Floats:
        return deviations @ self._whitener.T

    def colour(self, whitened: Floats) -> Floats:
        return (self.root @ whitened.T).T if np.isfortran(whitened) else whitened @ self.root.T


def from_root(root: Floats) -> Dense:
    """The covariance `root @ root.T`."""
    return Dense(root @ root.T)


def covariance_of(given: Any, size: int, name: str) -> Covariance:
    """A user's matrix, or list of variances, once it is known to be a covariance."""
    if isinstance(given, Covariance):
        return given
    values = np.array(checked(f"Each entry of the {name}", given, FINITE), ndmin=1)
    if values.shape not in ((size, size), (size,)):
        raise DataError(f"The {name} must have shape {(size, size)}, not {values.shape}.")
    variances = values if values.ndim == 1 else values.diagonal()
    if variances.min() < 0:
        raise DataError(
            f"The {name} is not positive semidefinite: it has the variance {variances.min():.6g}."
        )
    if np.count_nonzero(values) == np.count_nonzero(variances):
        return Diagonal(variances.copy())
    bounds = np.outer(np.sqrt(variances), np.sqrt(variances))
    lopsided = abs(values - values.T) > _FORGIVEN * bounds
    if lopsided.any():
        a, b = np.argwhere(lopsided)[0]
        raise DataError(
            f"The {name} is not symmetric: entry ({a}, {b}) is {values[a, b]:.10g}, "
            f"but entry ({b}, {a}) is {values[b, a]:.10g}."
        )
    dense = Dense(values + (values.T - values) / 2 if (values != values.T).any() else values)
    if dense.singular and (
        (abs(values) > 2 * bounds).any()
        or np.linalg.eigvalsh(dense._correlations)[0] < -_FORGIVEN * math.sqrt(size)
    ):
        raise DataError(
            f"The {name} is not positive semidefinite: it has the eigenvalue "
            f"{np.linalg.eigvalsh(values)[0]:.6g}."
        )
    return dense
