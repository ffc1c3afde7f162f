"""The distribution of a target given the predictors, and the labels whose intercepts are pooled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts, are_amounts, finite, typed
from likely.core.predictor import Given, NamedArrays
from likely.data.block import Block
from likely.data.sources.source import position_of
from likely.distributions.label_codes import decoded
from likely.models.regression.conditional import LinkedLine
from likely.models.regression.linked_predictor import LinkedPredictor
from likely.models.regression.pooled.gaussian import DOUBT, GaussianLink
from likely.models.regression.row_mixture import RowMixture
from likely.registry import saveable

Labels = Mapping[int, tuple[Label, ...]]

_KNOWN_NODES, _MOST_NODES = 9, 601
_REACH = 6.0  # of a grid, in standard deviations


@saveable
class Intercepts(NamedTuple):
    """Those of one factor, whose levels are the labels of a column, or of nested columns together.

    Attributes:
        keys: each level's codes in the `columns`, as one number. They rise.
        errors: the standard deviation of each intercept, given the parameters.
        overlaps: for the largest factor, how far the variance of the sum of a row's intercepts is
            below the sum of their variances. It is exact if they are nested, and else an average.
    """

    columns: tuple[int, ...]
    keys: Integers
    weights: Floats
    means: Floats
    errors: Floats
    overlaps: Floats

    def name(self, names: Sequence[str]) -> str:
        return "/".join(names[at] for at in self.columns)

    def sizes(self, labels: Labels) -> list[int]:
        return [len(labels[at]) for at in self.columns]

    def levels(self, cells: Floats, labels: Labels) -> Integers:
        """Of each row, or one past the last where its labels are new or empty."""
        codes, sizes = cells[:, self.columns], self.sizes(labels)
        known = np.asarray((codes < sizes).all(axis=1))
        keys = level_keys(np.where(known[:, None], codes, 0), sizes)
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(known & (self.keys[places] == keys), places, len(self.keys))

    def checks(self) -> Verdicts:
        count = len(self.keys)
        return {
            "keys": typed(self.keys, np.int64, count) and count and (np.diff(self.keys) > 0).all(),
            "weights": are_amounts(self.weights, count) and self.weights.any(),
            "means": finite(self.means, count),
            "overlaps": finite(self.overlaps, count),
            "errors": are_amounts(self.errors, count),
        }


def level_keys(codes: Floats, sizes: Sequence[int]) -> Integers:
    return np.ravel_multi_index(tuple(codes.T.astype(np.intp)), sizes).astype(np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class PooledLine(LinkedLine):
    """A known label adds its intercept, with its error. A new or empty one adds a draw of one.

    Attributes:
        resolution: about the least change in the linear predictor that one row can tell.
    """

    pooled_labels: Labels
    factors: tuple[Intercepts, ...]
    spreads: Floats
    resolution: float

    @property
    def parameters(self) -> dict[str, Any]:
        return super().parameters | dict(
            zip(self._spread_names, self.spreads.tolist(), strict=True)
        )

    @property
    def intercepts(self) -> dict[str, NamedArrays]:
        """For each pooled column, a table of its labels' `weight`, `intercept` and its `error`."""
        names, tables = self.layout.terms.columns, {}
        for factor in self.factors:
            codes = np.unravel_index(factor.keys, factor.sizes(self.labels))
            pairs = zip(factor.columns, codes, strict=True)
            table = {names[at]: decoded(own, self.labels[at]) for at, own in pairs}
            figures = {"weight": factor.weights, "intercept": factor.means, "error": factor.errors}
            tables[factor.name(names)] = table | {k: own.copy() for k, own in figures.items()}
        return tables

    def at(self, points: Sequence[Mapping[str, float]], weights: Floats) -> "PooledLine":
        spreads = weights @ [[point[name] for name in self._spread_names] for point in points]
        line: Any = super().at(points, weights)
        return replace(line, spreads=spreads)

    @cached_property
    def labels(self) -> dict[int, tuple[Label, ...]]:
        return {**super().labels, **self.pooled_labels}

    def coded(self, column: Any, value: Any) -> float:
        at = position_of(column, self.layout.terms.columns)
        if at not in self.pooled_labels:
            return super().coded(column, value)
        labels = self.pooled_labels[at]
        return float(labels.index(value) if value in labels else len(labels))

    def mixtures(self, block: Block) -> Iterator[tuple[Integers, RowMixture]]:
        shifts, variances, overlaps, new = np.zeros((4, len(block)))
        for factor, spread in zip(self.factors, self.spreads, strict=True):
            levels = factor.levels(block.cells, self.labels)
            known, levels = levels < len(factor.keys), np.minimum(levels, len(factor.keys) - 1)
            shifts += factor.means[levels] * known
            variances += np.where(known, factor.errors[levels], spread) ** 2
            overlaps += factor.overlaps[levels]
            new += ~known
        variances = np.maximum(variances - overlaps * (new == 0), 0)
        for rows, mixture in super().mixtures(block):
            mixture, errors = (
                replace(mixture, linear=mixture.linear + shifts[rows]),
                np.sqrt(variances[rows]),
            )
            if isinstance(self.link, GaussianLink):
                targets = replace(mixture.targets, side={**mixture.targets.side, DOUBT: errors})
                yield rows, replace(mixture, targets=targets)
                continue
            for chosen, nodes in ((new[rows] == 0, _hermite()), (new[rows] > 0, self._grid)):
                for some, widened in _widened(mixture, np.flatnonzero(chosen), errors, *nodes):
                    yield rows[some], widened

    @property
    def _spread_names(self) -> list[str]:
        return [f"spread[{factor.name(self.layout.terms.columns)}]" for factor in self.factors]

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """For a new label, whose intercept may vary far more than a row does about it."""
        steps = _REACH * max(math.hypot(*self.spreads) / self.resolution, 1.5)
        nodes = np.linspace(-_REACH, _REACH, min(2 * math.ceil(steps) + 1, _MOST_NODES))
        return nodes, np.exp(-(nodes**2) / 2)


class PooledPredictor(LinkedPredictor):
    """A pooled column may have new labels. An empty one is filled by how common each is."""

    line: PooledLine
    scores_new_labels = True

    def known_cells(self, block: Block, ignored: int | None = None) -> Floats:
        labels = {**block.labels, **self.line.pooled_labels}
        return super().known_cells(replace(block, labels=labels), ignored)

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        filled = block.cells.copy()
        for factor in reversed(self.line.factors):  # so that nested labels belong together
            self._fill_labels(factor, filled, rng)
        cells = super().fill(replace(block, cells=filled) if rng else block, rng)
        for at, labels in self.line.pooled_labels.items():  # a new label is kept from the data
            cells[:, at] = np.fmin(filled[:, at], len(labels) - 1)
        return cells

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        stated = given.keys() & self.line.pooled_labels.keys()
        labels = {self.names[at]: decoded(np.zeros(n), [given[at]]) for at in stated}
        return super().draw(n, given, rng) | labels

    def _fill_labels(
        self, factor: Intercepts, cells: Floats, rng: np.random.Generator | None
    ) -> None:
        rows = np.flatnonzero(np.isnan(cells[:, factor.columns]).any(axis=1))
        levels = np.transpose(np.unravel_index(factor.keys, factor.sizes(self.labels)))
        patterns, which = np.unique(
            np.fmax(cells[rows][:, factor.columns], -1), axis=0, return_inverse=True
        )
        for number, pattern in enumerate(patterns):
            own = rows[which.ravel() == number]
            agrees = ((levels == pattern) | (pattern < 0)).all(axis=1)
            weights = factor.weights * (agrees if agrees.any() else 1)
            picks = (
                rng.choice(len(weights), len(own), p=weights / weights.sum())
                if rng
                else weights.argmax()
            )
            cells[np.ix_(own, factor.columns)] = np.where(pattern < 0, levels[picks], pattern)


def _hermite() -> tuple[Floats, Floats]:
    return np.polynomial.hermite_e.hermegauss(_KNOWN_NODES)


def _widened(
    mixture: RowMixture, rows: Integers, errors: Floats, nodes: Floats, masses: Floats
) -> Iterator[tuple[Integers, RowMixture]]:
    """These rows a few at a time, with a component for each node of their intercepts' errors."""
    weights = np.outer(mixture.weights, masses / masses.sum()).ravel()
    shared, size = mixture.shared.repeat(len(nodes), axis=0), 2**18 // len(weights) + 1
    for some in (rows[first : first + size] for first in range(0, len(rows), size)):
        linear = mixture.linear[0][:, None, some] + np.outer(nodes, errors[some])
        linear = linear.reshape(1, -1, len(some))
        yield some, RowMixture(mixture.link, weights, linear, shared, mixture.targets.take(some))
