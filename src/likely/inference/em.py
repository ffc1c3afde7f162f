"""One EM pass over a mixture of any components, for several mixtures at once.

A mixture is a row of numbers: for each component, the log of its weight and then its parameters.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.survey import grouped
from likely.distributions.base import Distribution
from likely.distributions.mixture import Mixture
from likely.inference.ascent import Step
from likely.kernels.normalise import NEGLIGIBLE, normalise
from likely.kernels.tiles import block_rows, scratch

_LEAST_SHARE = 1e-200


class Current(Protocol):
    """Many components at their present parameters, for the length of one pass."""

    @property
    def collapsed(self) -> Any:
        """A flag for each component that is held up only by a bound on its narrowness."""

    def log_densities(self, block: Block, out: Floats) -> None:
        """Set `out[component, row]`."""

    def summarise(self, block: Block, shares: Floats) -> Any:
        """A mergeable summary of the block, in which each component has its share of each row."""

    def improve(self, summary: Any, counts: Floats, step: Floats, gradient: Floats) -> None:
        """Set the move to each component's next parameters, and the slope of the likelihood.

        `counts` is each component's summed share, as (mixtures, components).
        """


class Components(ABC):
    """One kind of component, as EM needs it. Each is a row of `size` parameters."""

    size: int
    width: int  # of the data
    least_rows: float  # fewer than this leave a component free to fit mere chance
    groups_patterns = False
    tallies = False  # whether the data are one column of counts, so that a tally can replace them
    constant = 0.0  # the part of the log-likelihood that `log_densities` leaves out
    in_python = False  # whether each component costs a round of Python calls

    @abstractmethod
    def free_parameters(self, count: int) -> int:
        """How many parameters `count` components have between them."""

    @abstractmethod
    def at(self, parameters: Floats) -> Current:
        """These components. Any that are out of bounds are moved inside, in place."""

    @abstractmethod
    def from_shares(self, block: Block, shares: Floats, counts: Floats) -> Floats:
        """First parameters, from a rough division of the rows."""

    @abstractmethod
    def coordinates(self, block: Block) -> Floats:
        """(scalings, coordinates, rows): views of the rows in which near ones belong together."""

    @abstractmethod
    def distributions(self, parameters: Floats) -> list[Distribution]: ...

    @abstractmethod
    def parameters(self, distributions: Sequence[Distribution]) -> Floats:
        """The reverse of `distributions`."""


class Sums(NamedTuple):
    """A summary that merges by adding, as sums about the same current parameters do."""

    values: Floats

    def merge(self, other: "Sums") -> "Sums":
        return Sums(self.values + other.values)


class Each(tuple[Any, ...]):
    """Several summaries, which merge one by one."""

    def merge(self, other: "Each") -> "Each":
        return Each(mine.merge(theirs) for mine, theirs in zip(self, other, strict=True))


class _Pass(NamedTuple):
    totals: Floats
    summary: Any

    def merge(self, other: "_Pass") -> "_Pass":
        return _Pass(self.totals + other.totals, self.summary.merge(other.summary))


@dataclass(frozen=True)
class EM:
    """EM for mixtures of these components on these rows, whose total weight is `weight`."""

    components: Components
    rows: Blocks
    weight: float
    regroup: bool = False

    def __call__(self, mixtures: Floats) -> Step:
        table = self.table(mixtures)
        current, weights = self._current(table)

        def summarise(block: Block) -> _Pass:
            block = grouped(block) if self.regroup else block
            shares, totals = self._shares(current, weights, block)
            return _Pass(totals, current.summarise(block, shares))

        found = fold(self.rows, summarise, block_rows(weights.size, self.components.width))
        counts = found.totals[:, :-1]
        moves = np.empty((2, weights.size, table.shape[2]))
        current.improve(found.summary, counts, moves[0, :, 1:], moves[1, :, 1:])
        seen = counts.sum(axis=1, keepdims=True)
        moves[0, :, 0] = np.log(np.fmax(counts / seen, _LEAST_SHARE) / weights).ravel()
        moves[1, :, 0] = (counts - seen * weights).ravel()
        steps, gradients = moves.reshape(2, len(table), -1)
        return Step(
            found.totals[:, -1] + self.components.constant,
            steps,
            gradients,
            self._flaws(current, counts),
        )

    def table(self, mixtures: Floats) -> Floats:
        """A view as (mixtures, components, log weight and parameters)."""
        return mixtures.reshape(len(mixtures), -1, 1 + self.components.size)

    def shares(self, mixture: Floats, block: Block) -> Floats:
        """(components, rows): each row's weight, divided among one mixture's components."""
        current, weights = self._current(self.table(mixture[None].copy()))
        return self._shares(current, weights, block)[0][:, : len(block)].copy()

    def from_shares(self, block: Block, shares: Floats, count: int) -> Floats:
        """A mixture for each `count` rows of padded `shares`."""
        counts = np.fmax(shares.sum(axis=1), _LEAST_SHARE * self.weight).reshape(-1, count)
        parameters = self.components.from_shares(block, shares, counts)
        return np.column_stack([np.log(counts.ravel() / self.weight), parameters]).reshape(
            len(counts), -1
        )

    def distribution(self, mixture: Floats) -> Mixture:
        """The mixture, with its heaviest component first."""
        table = self.table(mixture[None])[0]
        table = table[np.argsort(-table[:, 0], kind="stable")]
        return Mixture(_weights(table[None])[0], self.components.distributions(table[:, 1:]))

    def point(self, mixture: Mixture) -> Floats:
        """The reverse of `distribution`."""
        log_weights = np.log(np.maximum(mixture.weights, _LEAST_SHARE))
        parameters = self.components.parameters(mixture.components)
        return np.column_stack([log_weights, parameters]).ravel()

    def _current(self, table: Floats) -> tuple[Current, Floats]:
        parameters = table.reshape(-1, table.shape[2])[:, 1:]
        return self.components.at(parameters), _weights(table)

    def _shares(self, current: Current, weights: Floats, block: Block) -> tuple[Floats, Floats]:
        rows, (mixtures, count) = len(block), weights.shape
        shares, totals = scratch(weights.size, rows), np.empty((mixtures, count + 1))
        current.log_densities(block, shares)
        by_row = scratch(mixtures, rows, "densities")
        normalise(shares, rows, weights, block.kernel_weights, NEGLIGIBLE, by_row, totals)
        return shares, totals

    def _flaws(self, current: Current, counts: Floats) -> Floats:
        """Infinity for a collapsed or empty component. A thin one must earn its BIC twice over."""
        least = self.components.least_rows
        thin = max(least, min(0.03 * self.weight, 5 * least))
        fewest = counts.min(axis=1)
        penalty = self.components.free_parameters(1) * math.log(max(self.weight, 3))
        flaws = (fewest < thin) * penalty
        if np.count_nonzero(current.collapsed) or np.count_nonzero(flaws):
            flaws[current.collapsed.reshape(counts.shape).any(axis=1)] = np.inf
            flaws[fewest < 1e-12 * self.weight] = np.inf
        return flaws


def _weights(table: Floats) -> Floats:
    logs = table[:, :, 0]
    weights = np.exp(np.minimum(np.maximum(logs, -400), 200))
    return weights / np.add.reduce(weights, axis=1, keepdims=True)
