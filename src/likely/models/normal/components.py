"""Gaussians as the components of a mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_names
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.gaussian.covariance import Covariance, Dense, Diagonal
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.rows.gaussian import DiagonalStack, FullStack
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Sums
from likely.kernels.diagonal import diagonal_sums
from likely.kernels.gaussian_moments import gaussian_sums
from likely.kernels.gaussian_step import gaussian_step, recentre
from likely.models.mixture.scales import Scales
from likely.registry import saveable

# A variance this far below a component's own, in some direction, is lost to rounding.
_LEAST_EIGENVALUE = 1e-12
_ON_THE_FLOOR = 1 + 1e-6


@saveable
@dataclass(frozen=True)
class DiagonalComponents(Components):
    """Gaussians with independent columns. The parameters are the means, then the variances."""

    scales: Scales
    names: tuple[str, ...] | None
    shared: bool = False
    isotropic: bool = False

    def __post_init__(self) -> None:
        width = len(self.scales.mean)
        self.__dict__.update(width=width, size=2 * width, least_rows=4)
        self.__dict__["dependent"] = () if self.isotropic else self.scales.dependent

    def free_parameters(self, count: int) -> int:
        width = self.width - len(self.scales.dependent)
        variances = 1 if self.isotropic else width
        return count * width + (1 if self.shared else count) * variances

    def at(self, parameters: Floats, sizes: Floats) -> "_CurrentDiagonal":
        return _CurrentDiagonal(self, parameters)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        variances = self.scales.variance.mean() if self.isotropic else self.scales.variance
        parameters = np.empty((counts.size, self.size))
        parameters[:, : self.width], parameters[:, self.width :] = self.scales.mean, variances
        return _stepped(self, parameters, block, responsibilities, counts)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return np.hstack([means, variances])

    def coordinates(self, block: Block) -> Floats:
        scales = self.scales
        if self.isotropic:  # here the columns' own units are part of the model
            common = np.full(self.width, scales.variance.max())
            scales = scales._replace(local=np.sqrt(common), variance=common)
        return scales.coordinates(block.cells)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        if self.width == 1:
            return [Normal(mean, variance**0.5) for mean, variance in parameters.tolist()]
        return [
            MultivariateNormal(row[: self.width], Diagonal(row[self.width :].copy()), self.names)
            for row in parameters
        ]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        variances = np.array([spread.variances for spread in _spreads(distributions, self.width)])
        variances = (
            variances.mean(axis=1, keepdims=True) + 0 * variances if self.isotropic else variances
        )
        variances = variances.mean(axis=0) + 0 * variances if self.shared else variances
        return np.column_stack([[one.mean for one in distributions], variances])

    def checks(self) -> Verdicts:
        return {"names": are_names(self.names, len(self.scales.mean))}


class _CurrentDiagonal(Current):
    def __init__(self, kind: DiagonalComponents, parameters: Floats) -> None:
        self.kind = kind
        varying = kind.scales.varying if kind.scales.dependent else slice(None)
        self.floor = kind.scales.floor[varying].min() if kind.isotropic else kind.scales.floor
        means, variances = parameters[:, : kind.width], parameters[:, kind.width :]
        np.fmax(variances, self.floor, out=variances)
        self.collapsed = np.asarray(
            (variances < self.floor * _ON_THE_FLOOR)[:, varying].any(axis=1)
        )
        self.stack = DiagonalStack(means, variances)

    def log_densities(self, block: Block, out: Floats) -> None:
        self.stack.log_densities(block.cells, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Sums:
        sums = np.zeros((len(responsibilities), 3, self.kind.width))
        diagonal_sums(block.cells, responsibilities, self.stack.means, sums)
        return Sums(sums)

    def summed(self, weights: Floats, deviations: Floats, scatters: Floats) -> Sums:
        squares = np.einsum("kaa->ka", scatters)
        return Sums(np.stack([weights[:, None] + 0 * squares, deviations, squares], axis=1))

    def recalled(self, sizes: Floats) -> Sums:
        weights = sizes[:, None] + 0 * self.stack.variances
        return Sums(np.stack([weights, 0 * weights, weights * self.stack.variances], axis=1))

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        width, variances = self.kind.width, self.stack.variances
        weight, deviation, square = summary.values.transpose(1, 0, 2)
        shift = deviation / np.maximum(weight, 1e-300)
        pooled, scatter = weight, square - shift * deviation
        if axes := (1,) * self.kind.shared + (2,) * self.kind.isotropic:
            both = np.array([weight, scatter]).reshape(2, *counts.shape, width)
            both[:] = both.sum(axis=tuple(axis + 1 for axis in axes), keepdims=True)
            pooled, scatter = both.reshape(2, -1, width)
        estimate = np.divide(scatter, pooled, out=variances.copy(), where=pooled > 0)
        change = np.maximum(estimate, self.floor) - variances
        step[:, :width], step[:, width:] = shift, change
        gradient[:, :width] = deviation / variances
        gradient[:, width:] = (weight * change + shift * deviation) / variances / (2 * variances)


@saveable
@dataclass(frozen=True)
class FullComponents(Components):
    """Gaussians with any covariance. The parameters are the mean, then the flattened covariance."""

    scales: Scales
    names: tuple[str, ...] | None
    shared: bool = False

    groups_patterns = True

    def __post_init__(self) -> None:
        width = len(self.scales.mean)
        self.__dict__.update(width=width, size=width + width**2, least_rows=2 * (width + 1))
        self.__dict__["dependent"] = self.scales.dependent

    def free_parameters(self, count: int) -> int:
        width = self.width - len(self.dependent)
        return count * width + (1 if self.shared else count) * width * (width + 1) // 2

    def at(self, parameters: Floats, sizes: Floats) -> "_CurrentFull":
        return _CurrentFull(self, parameters)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        return _stepped(
            self, self.rough(block, responsibilities, counts), block, responsibilities, counts
        )

    def rough(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        """Each group's columns on their own, from which its empty cells can be conditioned."""
        columns = DiagonalComponents(self.scales, None, self.shared)
        return self.broad(*np.hsplit(columns.initialise(block, responsibilities, counts), 2))

    def broad(self, means: Floats, variances: Floats) -> Floats:
        parameters = np.zeros((len(means), self.size))
        parameters[:, : self.width], parameters[:, self.width :: self.width + 1] = means, variances
        return parameters

    def coordinates(self, block: Block) -> Floats:
        return self.scales.coordinates(block.cells)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        width = self.width
        if width == 1:
            return DiagonalComponents(self.scales, None).distributions(parameters, sizes)
        return [
            MultivariateNormal(
                row[:width], Dense(row[width:].reshape(width, -1).copy()), self.names
            )
            for row in parameters
        ]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        flat = np.array([spread.matrix.ravel() for spread in _spreads(distributions, self.width)])
        flat = flat.mean(axis=0) + 0 * flat if self.shared else flat
        return np.column_stack([[one.mean for one in distributions], flat])

    def allows(self, parameters: Floats) -> bool:
        matrices = parameters[:, self.width : self.size].reshape(-1, self.width, self.width)
        try:
            np.linalg.cholesky(matrices * (1 + 1e-9 * np.eye(self.width)))
        except np.linalg.LinAlgError:
            return False
        return True

    def checks(self) -> Verdicts:
        return {"names": are_names(self.names, len(self.scales.mean))}


class _CurrentFull(Current):
    def __init__(self, kind: FullComponents, parameters: Floats) -> None:
        self.kind = kind
        means, covariances = parameters[:, : kind.width], parameters[:, kind.width :]
        self.stack = FullStack(means, covariances)
        # The trace of floor @ precision is above its largest eigenvalue, so most pass at a glance.
        trace = np.einsum("kaa,ka->k", self.stack.precisions, self._floors(covariances))
        self.collapsed = np.zeros(len(trace), dtype=bool)
        self.held = np.flatnonzero(~(trace < 1 / _ON_THE_FLOOR))
        if len(self.held):
            covariances[self.held], heights = self._raised(covariances[self.held])
            # The data themselves have no spread in as many directions as columns are dependent.
            self.collapsed[self.held] = heights[:, len(kind.dependent)] < _ON_THE_FLOOR
            lowest = heights[:, 0]
            # Only an extrapolation can be well below 0, and that is never stepped from.
            self.held = self.held[(lowest < _ON_THE_FLOOR) & (lowest > -1)]
            if lowest.min() < 1:
                self.stack = FullStack(means, covariances)

    def log_densities(self, block: Block, out: Floats) -> None:
        self.stack.log_densities(block.cells, out)

    def summarise(
        self, block: Block, responsibilities: Floats, rescaled: Floats | None = None
    ) -> Sums:
        sums = np.zeros((len(responsibilities), self.kind.width + 1, self.kind.width))
        weights = responsibilities if rescaled is None else rescaled
        gaussian_sums(
            block.cells, weights, responsibilities, self.stack.means, self.stack.precisions, sums
        )
        return Sums(sums)

    def summed(self, weights: Floats, deviations: Floats, scatters: Floats) -> Sums:
        """The summary of rows with these totals about the current means."""
        return Sums(np.concatenate([scatters, deviations[:, None]], axis=1))

    def recalled(self, sizes: Floats) -> Sums:
        return self.summed(sizes, 0 * self.stack.means, sizes[:, None, None] * self.stack.matrices)

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        covariances, precisions = self.stack.covariances, self.stack.precisions
        recentre(summary.values, counts)
        gaussian_step(
            summary.values, counts, self.kind.shared, covariances, precisions, step, gradient
        )
        if len(self.held):  # a step into the floor is no step
            held, moves = covariances[self.held], step[:, self.kind.width :]
            moves[self.held] = self._raised(held + moves[self.held])[0] - held

    def _floors(self, covariances: Floats) -> Floats:
        variances = covariances[:, :: self.kind.width + 1]
        return np.fmax(self.kind.scales.floor, _LEAST_EIGENVALUE * variances)

    def _raised(self, covariances: Floats) -> tuple[Floats, Floats]:
        """The likeliest covariances that are nowhere below the floor, and how low each was.

        That is its variance along each principal axis, least first, as a multiple of the floor.
        """
        units = np.sqrt(self._floors(covariances))
        units = units[:, :, None] * units[:, None, :]
        in_floors = np.fmin(np.fmax(covariances.reshape(units.shape) / units, -1e13), 1e13)
        values, vectors = np.linalg.eigh(in_floors)
        lifts = vectors * np.sqrt(np.maximum(1 - values, 0))[:, None, :]
        raised = (in_floors + np.einsum("kac,kbc->kab", lifts, lifts)) * units
        return raised.reshape(len(units), -1), values - 1e-14 * values[:, -1:]


def _stepped(
    kind: Components, parameters: Floats, block: Block, responsibilities: Floats, counts: Floats
) -> Floats:
    """The parameters after one M step."""
    current, (step, gradient) = (
        kind.at(parameters, counts.ravel()),
        np.empty((2, *parameters.shape)),
    )
    current.m_step(current.summarise(block, responsibilities), counts, step, gradient)
    return parameters + step


def _spreads(gaussians: Sequence[Any], width: int) -> list[Covariance]:
    """The covariances of a start's components, if they are what the fit needs."""
    for one in gaussians:
        if not isinstance(one, Normal | MultivariateNormal) or np.size(one.mean) != width:
            raise DataError(f"start must be a mixture of normals of {width} columns, not of {one}.")
        if isinstance(one, MultivariateNormal) and one._spread.singular:
            raise DataError("A component of start has a singular covariance.")
    return [
        Diagonal(np.array([g.variance])) if isinstance(g, Normal) else g._spread for g in gaussians
    ]
