"""One EM pass over a mixture of any components, for several mixtures at once.

A mixture is a row of numbers: for each component, the log of its weight and then its parameters.
Its last few components may be a background for outliers, of which only the weights are fitted.
With variational components the pass is one of variational Bayes, and its objective is the ELBO.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.data.survey import grouped
from likely.distributions.composite.mixture import Mixture
from likely.inference.em.components import Components, Current
from likely.inference.optimisation.ascent import Step
from likely.kernels.normalise import NEGLIGIBLE, normalise
from likely.kernels.tiles import block_rows, scratch

_LEAST_WEIGHT = 1e-150
_FIRST_BACKGROUND = 0.02
_WORTH_A_THREAD = 7e5  # nanoseconds
NO_BACKGROUND = np.empty((0, 0))


class _Pass(NamedTuple):
    totals: Floats
    summary: Any

    def merge(self, other: "_Pass") -> "_Pass":
        return _Pass(self.totals + other.totals, self.summary.merge(other.summary))


@dataclass(frozen=True)
class EM:
    """EM for mixtures of these components on these rows, whose total weight is `weight`.

    Attributes:
        background: the parameters of the background's components.
        regroup: whether to put rows that lack the same cells side by side first.
        earlier: whether `weight` is instead that of earlier rows, which the mixtures stand for.
            A pass is then a step of online EM.
    """

    components: Components
    rows: Blocks
    weight: float
    background: Floats
    regroup: bool = False
    earlier: bool = False

    def __call__(self, mixtures: Floats) -> Step:
        table, backgrounds = self.table(mixtures), len(self.background)
        weights = weights_of(table)
        current, proportions, penalty = self._current(table, weights)

        def summarise(block: Block) -> _Pass:
            block = grouped(block) if self.regroup else block
            responsibilities, totals, summarised = _responsibilities(current, proportions, block)
            if backgrounds:
                responsibilities.reshape(*weights.shape, -1)[:, -backgrounds:] = 0
            return _Pass(totals, summarised(responsibilities))

        totals, summary = fold(self.rows, summarise, self._block_rows(weights.size))
        counts = totals[:, :-1]
        if self.earlier:
            counts = counts + self.weight * weights
            summary = summary.merge(current.recalled(self._clusters(self.weight * weights).ravel()))
        cluster_counts = self._clusters(counts)
        moves = np.empty((2, weights.size, table.shape[2]))
        current.m_step(summary, cluster_counts, moves[0, :, 1:], moves[1, :, 1:])
        if backgrounds:
            moves.reshape(2, *table.shape)[:, :, -backgrounds:] = 0
        seen = np.add.reduce(counts, axis=1, keepdims=True) + 1e-300
        moves[0, :, 0] = np.log(np.fmax(counts / seen, _LEAST_WEIGHT) / weights).ravel()
        moves[1, :, 0] = (counts - seen * weights).ravel()
        steps, gradients = moves.reshape(2, len(table), -1)
        return Step(totals[:, -1] + penalty, steps, gradients, self._flaws(current, counts))

    def of(self, components: Components) -> "EM":
        """EM for these components of another size. A background's further parameters are all 0."""
        background = self.background[:, : components.size]
        if len(background):
            background = np.pad(background, [(0, 0), (0, components.size - background.shape[1])])
        return replace(self, components=components, background=background)

    def table(self, mixtures: Floats) -> Floats:
        """A view as (mixtures, components, log weight and parameters)."""
        return mixtures.reshape(len(mixtures), -1, 1 + self.components.size)

    def responsibilities(self, mixture: Floats, block: Block) -> Floats:
        """(clusters, rows): each row's weight, divided among one mixture's components."""
        table = self.table(mixture[None].copy())
        current, proportions, _ = self._current(table, weights_of(table))
        responsibilities = _responsibilities(current, proportions, block)[0]
        return responsibilities[: len(responsibilities) - len(self.background), : len(block)].copy()

    def initialise(self, block: Block, responsibilities: Floats, count: int) -> Floats:
        """A mixture for each `count` rows of padded `responsibilities`."""
        totals = responsibilities.sum(axis=1).reshape(-1, count)
        counts = np.fmax(totals, _LEAST_WEIGHT * self.weight)
        parameters = self.components.initialise(block, responsibilities, counts)
        return self._backed(counts / self.weight, parameters)

    def point(self, mixture: Mixture) -> Floats:
        """The row of numbers for these clusters."""
        weights = np.maximum(mixture.weights, _LEAST_WEIGHT)[None]
        return self._backed(weights, self.components.parameters(mixture.components))[0]

    def _block_rows(self, components: int) -> int:
        """A search's subsample may be one block, which is cut up if that is worth a second core."""
        size = block_rows(components, self.components.width)
        if not isinstance(self.rows, Block) or components * self._cost < 2 * _WORTH_A_THREAD:
            return size
        parts = max(
            2 if components * self._cost < 16 * _WORTH_A_THREAD else 4, len(self.rows) / size
        )
        return -(-len(self.rows) // (2 * math.ceil(parts / 2)))

    @cached_property
    def _cost(self) -> float:
        """About how many nanoseconds one component takes over a block of all the rows."""
        assert isinstance(self.rows, Block)
        cells = self.rows.cells
        rows, width = cells.shape
        lacking = np.isnan(cells[:: rows // 64 + 1].min(initial=0))
        return rows * (3 + width / 4 + width * width / 40) * (1 + width / 2 * lacking)

    def _backed(self, weights: Floats, parameters: Floats) -> Floats:
        """Mixtures of these clusters, by (mixtures, clusters) `weights`, and the background."""
        runs, count = weights.shape
        table = np.empty((runs, count + len(self.background), 1 + self.components.size))
        table[:, :count, 0], table[:, count:, 0] = np.log(weights), math.log(_FIRST_BACKGROUND)
        table[:, :count, 1:] = parameters.reshape(runs, count, -1)
        if len(self.background):
            table[:, count:, 1:] = self.background
        return table.reshape(runs, -1)

    def _clusters(self, values: Floats) -> Floats:
        """(mixtures, components), with 0 for the background."""
        if not len(self.background):
            return values
        values = values.copy()
        values[:, -len(self.background) :] = 0
        return values

    def _current(self, table: Floats, weights: Floats) -> tuple[Current, Floats, Floats | float]:
        """The components, what to weigh their densities by, and what to add to the objective."""
        kind, sizes = self.components, self.weight * weights
        current = kind.at(table.reshape(-1, table.shape[2])[:, 1:], sizes.ravel())
        if not len(current.penalties):
            return current, weights, kind.constant
        penalty = self._clusters(current.penalties.reshape(weights.shape)).sum(axis=1)
        offsets = self._clusters(current.offsets.reshape(weights.shape))
        if kind.variational:  # the weights have a flat Dirichlet prior
            count, psi, log_gamma = weights.shape[1], scipy.special.psi, scipy.special.gammaln
            expected = psi(sizes + 1) - psi(self.weight + count)
            penalty += (log_gamma(sizes + 1) - sizes * expected).sum(axis=1)
            penalty += math.lgamma(count) - math.lgamma(self.weight + count)
            return current, np.exp(np.maximum(expected + offsets, -700)), penalty
        return current, weights * np.exp(np.maximum(offsets, -300)), penalty

    def _flaws(self, current: Current, counts: Floats) -> Floats:
        """Infinity for a collapsed or empty cluster. A thin one must earn its BIC twice over."""
        least, clusters = self.components.least_rows, counts.shape[1] - len(self.background)
        thin = max(least, min(0.03 * self.weight, 5 * least))
        fewest = counts[:, :clusters].min(axis=1)
        penalty = self.components.free_parameters(1) * math.log(max(self.weight, 3))
        flaws = (fewest < thin) * penalty
        if np.count_nonzero(current.collapsed) or np.count_nonzero(flaws):
            flaws[current.collapsed.reshape(counts.shape)[:, :clusters].any(axis=1)] = np.inf
            flaws[(fewest < 1e-12 * self.weight) & (least > 0)] = np.inf
        return flaws


def weights_of(table: Floats) -> Floats:
    """The weights of (mixtures, components, log weight and parameters)."""
    weights = np.exp(np.minimum(np.maximum(table[:, :, 0], -400), 200))
    return weights / np.add.reduce(weights, axis=1, keepdims=True)


def _responsibilities(
    current: Current, proportions: Floats, block: Block
) -> tuple[Floats, Floats, Callable[[Floats], Any]]:
    rows, (mixtures, count) = len(block), proportions.shape
    responsibilities, totals = scratch(proportions.size, rows), np.empty((mixtures, count + 1))
    summarised = current.e_step(block, responsibilities)
    by_row = scratch(mixtures, rows, "densities")
    normalise(responsibilities, rows, proportions, block.kernel_weights, NEGLIGIBLE, by_row, totals)
    return responsibilities, totals, summarised
