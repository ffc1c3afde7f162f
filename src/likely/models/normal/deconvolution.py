"""Gaussian components of the true values behind noisy measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.noise import noise_of
from likely.distributions.base import Distribution
from likely.distributions.rows.noisy import NoisyStack
from likely.inference.em.components import Components, Current, Sums
from likely.kernels.noisy import noisy_sums


@dataclass(frozen=True)
class NoisyComponents(Components):
    """Full or diagonal `gaussians` of the true values, for blocks that may carry noise."""

    gaussians: Components

    creeps = True  # toward a variance of 0, where noise explains all the spread in some direction

    def __post_init__(self) -> None:
        own = self.gaussians
        self.__dict__.update(width=own.width, size=own.size, least_rows=own.least_rows)
        self.__dict__.update(variational=own.variational, dependent=own.dependent)

    def empirical_bayes(self, parameters: Floats, sizes: Floats) -> "NoisyComponents":
        return NoisyComponents(self.gaussians.empirical_bayes(parameters, sizes))

    def loosened(self) -> "NoisyComponents":
        return NoisyComponents(self.gaussians.loosened())

    def free_parameters(self, count: int) -> int:
        return self.gaussians.free_parameters(count)

    def at(self, parameters: Floats, sizes: Floats) -> Current:
        return _CurrentNoisy(self.gaussians.at(parameters, sizes))

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        return self.gaussians.initialise(block, responsibilities, counts)

    def coordinates(self, block: Block) -> Floats:
        return self.gaussians.coordinates(block)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return self.gaussians.broad(means, variances)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        return self.gaussians.distributions(parameters, sizes)

    def parameters(self, distributions: Sequence[Distribution]) -> Floats:
        return self.gaussians.parameters(distributions)

    def at_modes(self) -> "NoisyComponents":
        return NoisyComponents(self.gaussians.at_modes())

    def without_noise(self) -> Components:
        return self.gaussians


class _CurrentNoisy(Current):
    def __init__(self, gaussians: Any) -> None:
        self.gaussians, self.stack = gaussians, gaussians.stack
        self.collapsed = gaussians.collapsed.copy()
        self.offsets, self.penalties = gaussians.offsets, gaussians.penalties

    def log_densities(self, block: Block, out: Floats) -> None:
        noise = noise_of(block)
        if np.array_equal(noise > 0, block.cells == block.cells):
            self.collapsed[:] = False  # noise bounds the likelihood, so no spread is too narrow
        NoisyStack(self.stack, noise, self.stack.means[:, 0]).log_densities(block.cells, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Sums:
        """A true row has deviation S p and covariance S - S inverse(C) S, for covariance S."""
        (count, width), spread = self.stack.means.shape, self.stack.matrices
        sums = np.zeros((count, width + 1, width))
        both = np.hstack([block.cells, noise_of(block)])
        noisy_sums(both, responsibilities, self.stack.means, spread, sums.reshape(count, -1))
        inner = sums[:, :-1] + np.tril(sums[:, :-1], -1).transpose(0, 2, 1)
        weights = responsibilities[:, : len(block)].sum(axis=1)
        scatter = spread @ inner @ spread + weights[:, None, None] * spread
        return self.gaussians.summed(weights, (sums[:, -1:] @ spread)[:, 0], scatter)

    def m_step(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        self.gaussians.m_step(summary, counts, step, gradient)

    def recalled(self, sizes: Floats) -> Sums:
        return self.gaussians.recalled(sizes)
