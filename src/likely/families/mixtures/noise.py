"""Known measurement noise: reading it, and fitting Gaussians to the true values behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.source import position_of
from likely.data.table import open_table
from likely.distributions.base import Distribution
from likely.distributions.rows.noisy import NoisyStack
from likely.errors import DataError
from likely.families.mixtures.gaussians import DiagonalComponents, FullComponents
from likely.families.mixtures.normal_beliefs import NormalBeliefs
from likely.inference.components import Components, Current, Sums
from likely.kernels.noisy import noisy_sums


def noise_side(noise: Any, columns: Sequence[str]) -> dict[str, Any]:
    """`noise=` as side values: one for each column, by position."""
    if hasattr(noise, "columns") or hasattr(noise, "column_names"):
        table = open_table(noise)
        names = table.find(columns) if set(columns) <= set(table.names) else table.names
        noise = np.vstack([block.cells for block in table.rows(names).blocks(2**20)])
    if isinstance(noise, Mapping):
        given = {position_of(column, tuple(columns)): value for column, value in noise.items()}
        values = [given.get(at, 0) for at in range(len(columns))]
    elif isinstance(noise, str | Distribution):
        if isinstance(noise, Distribution) or len(columns) > 1:
            raise DataError(
                "For rows, noise is each cell's own standard deviation: an array like the data, "
                "or {column: a number, or the name of a column}."
            )
        values = [noise]
    elif np.ndim(noise) == 0 or (np.ndim(noise) == 1 and len(columns) == 1):
        values = [noise] * len(columns)
    elif np.shape(noise)[-1] == len(columns) and np.ndim(noise) <= 2:
        values = list(np.transpose(noise))
    else:
        raise DataError(f"noise has shape {np.shape(noise)}, but there are {len(columns)} columns.")
    return {f"noise {at}": value for at, value in enumerate(values)}


def noise_of(block: Block) -> Floats:
    """(rows, columns), with 0 beside empty cells."""
    noise = np.column_stack([block.side[f"noise {at}"] for at in range(block.cells.shape[1])])
    noise[np.isnan(block.cells)] = 0
    if not noise.min(initial=0) >= 0:
        raise DataError(
            f"The noise of an observed cell is {noise[~(noise >= 0)][0]:g}. It is a standard "
            "deviation, so give 0 or more, with 0 for an exact value."
        )
    return noise


@dataclass(frozen=True)
class NoisyComponents(Components):
    """Full or diagonal `gaussians` of the true values, for blocks that may carry noise."""

    gaussians: Any

    def __post_init__(self) -> None:
        own = self.gaussians
        if not isinstance(own, DiagonalComponents | FullComponents | NormalBeliefs):
            raise DataError("noise= is for normal components with no fixed mean= or std=.")
        self.__dict__.update(width=own.width, size=own.size, least_rows=own.least_rows)
        self.__dict__["variational"] = own.variational

    def refined(self, parameters: Floats, sizes: Floats) -> "NoisyComponents":
        return NoisyComponents(self.gaussians.refined(parameters, sizes))

    def loosened(self) -> "NoisyComponents":
        return NoisyComponents(self.gaussians.loosened())

    def free_parameters(self, count: int) -> int:
        return self.gaussians.free_parameters(count)

    def at(self, parameters: Floats, sizes: Floats) -> Current:
        return _CurrentNoisy(self.gaussians.at(parameters, sizes))

    def from_shares(self, block: Block, shares: Floats, counts: Floats) -> Floats:
        return self.gaussians.from_shares(block, shares, counts)

    def coordinates(self, block: Block) -> Floats:
        return self.gaussians.coordinates(block)

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return self.gaussians.broad(means, variances)

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        return self.gaussians.distributions(parameters, sizes)

    def parameters(self, distributions: Sequence[Distribution]) -> Floats:
        return self.gaussians.parameters(distributions)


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

    def summarise(self, block: Block, shares: Floats) -> Sums:
        """A true row has deviation S p and covariance S - S inverse(C) S, for covariance S."""
        (count, width), spread = self.stack.means.shape, self.stack.matrices
        sums = np.zeros((count, width + 1, width))
        both = np.hstack([block.cells, noise_of(block)])
        noisy_sums(both, shares, self.stack.means, spread, sums.reshape(count, -1))
        inner = sums[:, :-1] + np.tril(sums[:, :-1], -1).transpose(0, 2, 1)
        weights = shares[:, : len(block)].sum(axis=1)
        scatter = spread @ inner @ spread + weights[:, None, None] * spread
        return self.gaussians.summed(weights, (sums[:, -1:] @ spread)[:, 0], scatter)

    def improve(self, summary: Sums, counts: Floats, step: Floats, gradient: Floats) -> None:
        self.gaussians.improve(summary, counts, step, gradient)

    def recalled(self, sizes: Floats) -> Sums:
        return self.gaussians.recalled(sizes)
