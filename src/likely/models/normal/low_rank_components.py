"""Factor analysers as the components of a mixture."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_names
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.gaussian.low_rank_normal import LowRankNormal
from likely.distributions.rows.low_rank import LowRankStack
from likely.errors import DataError
from likely.inference.em.components import Components, Current, Each, Sums
from likely.inference.em.neighbours import views
from likely.models.mixture.scales import Scales
from likely.models.normal.factors import Spectrum, chosen_rank
from likely.registry import saveable

# Of a column's variance. Distances lose as many digits as a residual is smaller.
_LEAST_RESIDUAL = 1e-8


@saveable
@dataclass(frozen=True)
class LowRankComponents(Components):
    """The parameters are the mean, the logs of the residual variances, and the loadings.

    Attributes:
        shared: whether they have the same covariance.
        chooses: whether the rank may change to suit the rows.
    """

    scales: Scales
    names: tuple[str, ...] | None
    rank: int
    shared: bool = False
    chooses: bool = False

    groups_patterns = True
    creeps = True  # toward a residual of 0, where a factor is one of the columns

    def __post_init__(self) -> None:
        width, rank = len(self.scales.mean), self.rank
        self.__dict__.update(width=width, size=width * (2 + rank), least_rows=2 * (rank + 2))

    def free_parameters(self, count: int) -> int:
        loadings = self.width * self.rank - self.rank * (self.rank - 1) // 2
        return count * self.width + (1 if self.shared else count) * (self.width + loadings)

    def split(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        means, logs, loadings = np.hsplit(parameters[:, : self.size], [self.width, 2 * self.width])
        return means, logs, loadings.reshape(len(means), self.width, self.rank)

    def at(self, parameters: Floats, sizes: Floats) -> "CurrentLowRank":
        return CurrentLowRank(self, parameters)

    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        starts = []
        for groups in responsibilities.reshape(*counts.shape, -1):
            means, spectra = self._spectra(block, groups)
            loadings, residuals = zip(*(one.start(self.rank) for one in spectra), strict=True)
            each = len(means) if self.shared else 1
            starts.append(_packed(means, np.array(residuals * each), np.array(loadings * each)))
        return np.vstack(starts)

    def scores(self, block: Block) -> Floats:
        """(rows, rank): roughly each row's factors, strongest first, if all rows are one group."""
        weights = block.row_weights[None]
        totals = weights.sum(axis=1, keepdims=True)
        current = self.at(self.initialise(block, weights, totals), totals[0])
        return current.stack.scored(block.cells).scores[0, : len(block), : self.rank].copy()

    def resized(self, block: Block, responsibilities: Floats) -> "LowRankComponents":
        if not self.chooses:
            return self
        rank = chosen_rank(list(self._spectra(block, responsibilities)[1]))
        return self if rank == self.rank else replace(self, rank=rank)

    def like(self, distributions: Sequence[Distribution]) -> "LowRankComponents":
        if self.chooses and isinstance(first := distributions[0], LowRankNormal):
            return replace(self, rank=min(first.loadings.shape[1], self.width - 1))
        return self

    def broad(self, means: Floats, variances: Floats) -> Floats:
        return _packed(means, variances, np.zeros((*means.shape, self.rank)))

    def coordinates(self, block: Block) -> Floats:
        return views(np.nan_to_num((block.cells - self.scales.mean) / self.scales.local))

    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]:
        return [
            LowRankNormal(mean, _unrotated(loadings, np.exp(logs)), np.exp(logs), self.names)
            for mean, logs, loadings in zip(*self.split(parameters), strict=True)
        ]

    def parameters(self, distributions: Sequence[Any]) -> Floats:
        for one in distributions:
            if not isinstance(one, LowRankNormal) or one.loadings.shape != (self.width, self.rank):
                raise DataError(
                    f"start must be of LowRankNormal with {self.width} variables and rank "
                    f"{self.rank}. Give rank= as that of the start."
                )
        spreads = [distributions[0]] * len(distributions) if self.shared else distributions
        return _packed(
            np.array([one.mean for one in distributions]),
            np.maximum([one.residual_variances for one in spreads], self.floor),
            np.array([one.loadings for one in spreads]),
        )

    def allows(self, parameters: Floats) -> bool:
        return bool((abs(self.split(parameters)[1]) < 710).all())

    def checks(self) -> Verdicts:
        width = len(self.scales.mean)
        return {"names": are_names(self.names, width), "rank": self.rank < width}

    @property
    def notes(self) -> tuple[str, ...]:
        chosen = ", chosen from the data" * self.chooses
        return (f"The rank is {self.rank}{chosen}: so many factors, and each column's own noise.",)

    @property
    def floor(self) -> Floats:
        return np.maximum(self.scales.floor, _LEAST_RESIDUAL * self.scales.variance)

    def _spectra(self, block: Block, groups: Floats) -> tuple[Floats, Iterable[Spectrum]]:
        """Each group's means, and the spectrum within it, or within them all if that is shared."""
        groups, deviations = groups[:, : len(block)], block.cells - self.scales.mean
        groups = np.where(groups.any(axis=1, keepdims=True), groups, 1e-9 * block.row_weights)
        empty = np.isnan(deviations)
        totals = groups @ ~empty if empty.any() else groups.sum(axis=1, keepdims=True)
        deviations[empty] = 0
        means = self.scales.mean + groups @ deviations / np.maximum(totals, 1e-300)
        if not self.shared:
            pairs = zip(groups, means, strict=True)
            return means, (Spectrum(block.cells, *pair, self.floor) for pair in pairs)
        within = np.subtract(block.cells, means[groups.argmax(axis=0)], out=deviations)
        return means, [Spectrum(within, groups.sum(axis=0), 0 * means[0], self.floor)]


class CurrentLowRank(Current):
    def __init__(self, kind: LowRankComponents, parameters: Floats) -> None:
        self.kind, self.log_floor = kind, np.log(kind.floor)
        means, self.logs, loadings = kind.split(parameters)
        np.clip(self.logs, self.log_floor, 700, out=self.logs)
        self.stack = LowRankStack(means, loadings, np.exp(self.logs))
        self.collapsed = np.asarray((self.logs < self.log_floor + 1e-6).all(axis=1))

    def log_densities(self, block: Block, out: Floats) -> None:
        self.stack.log_densities(block.cells, out)

    def summarise(self, block: Block, responsibilities: Floats) -> Each:
        return self._summarised(block, self.stack.scored(block.cells).scores, responsibilities)

    def e_step(self, block: Block, out: Floats) -> Callable[[Floats], Each]:
        found = self.stack.scored(block.cells)
        np.subtract(found.log_peaks, found.distances / 2, out=out)
        return partial(self._summarised, block, found.scores)

    def _summarised(self, block: Block, scores: Floats, responsibilities: Floats) -> Each:
        return Each(map(Sums, self.stack.sums(block.cells, scores, responsibilities)))

    def recalled(self, sizes: Floats) -> Each:
        loadings, sizes = self.stack.loadings, sizes[:, None, None]
        variances = self.stack.residuals + np.einsum("kca,kca->kc", loadings, loadings)
        cross = sizes * np.pad(loadings, [(0, 0), (0, 0), (0, 1)])
        return Each(map(Sums, (cross, sizes * np.eye(self.kind.rank + 1), sizes[:, 0] * variances)))

    def m_step(self, summary: Each, counts: Floats, step: Floats, gradient: Floats) -> None:
        """Parameter-expanded EM, which also fits the factors' mean and covariance.

        It folds those into the mean and the loadings, whose scale plain EM would only creep toward.
        """
        (cross,), (moments,), (squares,) = summary
        loadings, residuals, sizes = self.stack.loadings, self.stack.residuals, moments[:, -1, -1:]
        misfit = cross - loadings @ moments[:, :-1]
        unexplained = squares - np.einsum("kca,kca->kc", loadings, (cross + misfit)[:, :, :-1])

        totals = np.maximum(sizes, 1e-300)
        shift, centre = cross[:, :, -1] / totals, moments[:, -1, :-1] / totals
        covariance = cross[:, :, :-1] / totals[:, None] - shift[:, :, None] * centre[:, None]
        spread = moments[:, :-1, :-1] / totals[:, None] - centre[:, :, None] * centre[:, None]
        variances = squares / totals - shift**2
        if self.kind.shared:
            covariance, spread, variances = (
                _pooled(own, counts) for own in (covariance, spread, variances)
            )
        values, turns = np.linalg.eigh(np.nan_to_num(spread))
        best = covariance @ (turns / np.sqrt(np.maximum(values, 1e-12))[:, None] @ turns.mT)
        left = variances - np.einsum("kca,kca->kc", best, best)
        logs = np.log(np.fmax(left, self.kind.floor))

        width, unseen = self.kind.width, (sizes[:, 0] == 0) & (not self.kind.shared)
        best[unseen], logs[unseen] = loadings[unseen], self.logs[unseen]
        step[:, :width], step[:, width : 2 * width] = shift, logs - self.logs
        step[:, 2 * width :] = (best - loadings).reshape(len(step), -1)
        misfit /= residuals[:, :, None]
        gradient[:, :width] = misfit[:, :, -1]
        free = np.maximum(logs, self.logs) > self.log_floor + 1e-9
        gradient[:, width : 2 * width] = free * (unexplained / residuals - sizes) / 2
        gradient[:, 2 * width :] = misfit[:, :, :-1].reshape(len(step), -1)


def _packed(means: Floats, residuals: Floats, loadings: Floats) -> Floats:
    return np.hstack([means, np.log(residuals), loadings.reshape(len(means), -1)])


def _pooled(values: Floats, counts: Floats) -> Floats:
    """For each component, the average over its mixture. `counts` is (mixtures, components)."""
    if counts.shape[1] == 1:
        return values
    weights = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    averages = np.einsum("mk,mkv->mv", weights, values.reshape(*counts.shape, values[0].size))
    return averages.repeat(counts.shape[1], axis=0).reshape(values.shape)


def _unrotated(loadings: Floats, residuals: Floats) -> Floats:
    """Any rotation is the same model. In this one, factors are uncorrelated given a whole row.

    The strongest comes first, and each has its largest loading positive, in units of the residuals.
    """
    standard = loadings / np.sqrt(residuals)[:, None]
    turns = np.linalg.eigh(standard.T @ standard)[1][:, ::-1]
    standard = standard @ turns
    signs = np.sign(standard[abs(standard).argmax(axis=0), range(len(turns))])
    return loadings @ turns * signs
