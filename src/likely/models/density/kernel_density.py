"""The kernel density family."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, are_amounts, are_cells, are_names, shaped
from likely.core.estimator import Estimator, Fit, Record
from likely.core.family import Family
from likely.core.request import ChosenColumns, Request
from likely.core.support import held_rows
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.empirical.bounds import checked_bounds
from likely.distributions.empirical.kernel_density import KernelDensity, kernel_of
from likely.distributions.joint import patterns
from likely.distributions.parameters import FINITE, POSITIVE, checked
from likely.errors import DataError, unknown
from likely.models.density.bandwidth import RULES, matrix_bandwidth, one_bandwidth
from likely.models.density.options import by_column, frozen
from likely.outlines import Outline, Sheet
from likely.registry import saveable
from likely.summaries.ordered import ordered

_COMPLETIONS = 4  # of each row that has empty cells
_MOST_SCORED = 8192  # rows of several columns, for the log-likelihood


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class kernel_density(Family):
    """A `KernelDensity` of one column or several. The model keeps the rows.

    Args:
        bandwidth: "auto", which is Sheather and Jones's rule, kept from collapsing onto ties;
            "sheather_jones", "silverman" or "scott"; a standard deviation, or one for each column;
            or the kernel's covariance matrix.
        bounds: `(low, high)`, which no mass passes, or a pair for each column in a list or a dict.
            None is an open end.

    >>> from likely import fit
    >>> fit([0, 1, 5], kernel_density(bounds=(0, None))).distribution.cdf(0)
    0.0
    """

    bandwidth: Any = "auto"
    bounds: Any = None

    def __post_init__(self) -> None:
        self.__dict__.update(bandwidth=frozen(self.bandwidth), bounds=frozen(self.bounds))
        if isinstance(self.bandwidth, str) and self.bandwidth not in RULES:
            raise unknown("bandwidth rule", self.bandwidth, RULES)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        bandwidth, bounds, names = self.bandwidth, self.bounds, columns.names
        if isinstance(bounds, Mapping):
            bounds = by_column(bounds, names, None)
            bounds = [(None, None) if pair is None else pair for pair in bounds]
        limits = checked_bounds(bounds, len(names))
        if isinstance(bandwidth, Mapping):
            bandwidth = by_column(bandwidth, names, None)
        if not isinstance(bandwidth, str):
            if len(names) == 1 and np.ndim(checked("The bandwidth", bandwidth, FINITE)) == 0:
                bandwidth = checked("The bandwidth", bandwidth, POSITIVE)
            else:
                matrix = kernel_of(bandwidth, limits).matrix
                bandwidth = matrix if len(names) > 1 else math.sqrt(matrix[0, 0])
        return Smoothing(bandwidth, limits, names, columns.table.named)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Smoothing(Estimator):
    """What `lk.kernel_density` is on known columns."""

    bandwidth: Any
    limits: Floats
    names: tuple[str, ...]
    named: bool

    name, needs = "kernel_density", "values within its bounds"

    def outside(self, block: Block) -> Flags | None:
        if np.isinf(self.limits).all():
            return None
        return (block.cells < self.limits[:, 0]) | (block.cells > self.limits[:, 1])

    def fit(self, rows: Rows, request: Request) -> Fit:
        block = held_rows(self, rows)
        return self.fit_of(block.cells, block.weights, len(block), request.seed)

    def fit_of(self, cells: Floats, weights: Floats | None, rows: int, seed: int) -> "KernelFit":
        if not len(cells):
            raise DataError("There are no usable rows: every cell to be fitted is empty.")
        bandwidth = self.bandwidth
        if len(self.names) == 1:
            column = ordered(cells[:, 0], weights)
            cells, weights = column.values[:, None], column.weights
            if isinstance(bandwidth, str):
                bandwidth = one_bandwidth(bandwidth, column, self.names[0])
            return KernelFit(self, cells, weights, bandwidth, rows, seed)
        weights = np.ones(len(cells)) if weights is None else weights
        if (empty := np.isnan(cells)).any():
            if empty.any(axis=1).all():
                raise DataError(
                    "Every row has an empty cell, and a kernel density completes rows from whole "
                    "ones. Leave out the emptiest column, or fit lk.mixture()."
                )
            # Copies must be completed alike, as one row with their weight would be.
            cells, which = np.unique(np.where(empty, np.inf, cells), return_inverse=True, axis=0)
            cells[np.isinf(cells)] = np.nan
            weights = np.bincount(which, weights).astype(float)
        if isinstance(bandwidth, str):
            bounded = np.flatnonzero(np.isfinite(self.limits).any(axis=1)).tolist()
            bandwidth = matrix_bandwidth(bandwidth, cells, weights, self.names, bounded)
        return KernelFit(self, cells, weights, bandwidth, rows, seed)

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def checks(self) -> Verdicts:
        kernel_density(self.bandwidth)
        return {"limits": shaped(self.limits, len(self.names), 2)}


@saveable
@dataclass(frozen=True)
class KernelFit(Fit):
    """The rows themselves, with their empty cells, and the bandwidth that was chosen for them."""

    estimator: Smoothing
    cells: Floats
    weights: Floats
    bandwidth: Any
    rows: int
    seed: int

    @cached_property
    def distribution(self) -> KernelDensity:
        estimator = self.estimator
        if self.cells.shape[1] == 1:
            return KernelDensity(self.cells[:, 0], self.bandwidth, self.weights, estimator.limits)
        points, weights = self.cells, self.weights
        if len(self._partial):
            points, weights = self._completed()
        names = estimator.names if estimator.named else None
        return KernelDensity(points, self.bandwidth, weights, estimator.limits, names)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"bandwidth": self.bandwidth}

    @cached_property
    def record(self) -> Record:
        notes = []
        if len(self._partial):
            notes.append("Rows with empty cells were completed at random from similar whole rows.")
        if self._sampled:
            notes.append(f"The log-likelihood is estimated from {_MOST_SCORED:,} of the rows.")
        return Record(self.rows, float(self.weights.sum()), notes=tuple(notes))

    @property
    def log_likelihood(self) -> float:
        return self._figures[0]

    @property
    def free_parameters(self) -> float:
        """The effective number: the sum of each row's share in the density at itself."""
        return self._figures[1]

    def described(self, names: tuple[str, ...]) -> Outline:
        table = [["", "bandwidth", "mean", "std"]]
        for at, name in enumerate(names):
            marginal = self.distribution.marginal(at) if len(names) > 1 else self.distribution
            table.append(
                [
                    name,
                    *(
                        f"{figure:.6g}"
                        for figure in (marginal.bandwidth, marginal.mean, marginal.std)
                    ),
                ]
            )
        return [Sheet(table)]

    def faded(self, forget: float) -> Fit:
        return self._with(np.empty((0, self.cells.shape[1])), np.empty(0), 0, forget)

    def update(self, rows: Rows, forget: float) -> Fit:
        block = held_rows(self.estimator, rows)
        return self._with(block.cells, block.row_weights, len(block), forget)

    def merge(self, other: Any) -> Fit:
        return self._with(other.cells, other.weights, other.rows, 1)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def checks(self) -> Verdicts:
        rows = len(self.cells)
        return {
            "cells": are_cells(self.cells, rows, len(self.estimator.names)),
            "weights": are_amounts(self.weights, rows),
        }

    def _with(self, cells: Floats, weights: Floats, rows: int, forget: float) -> Fit:
        cells, weights = np.vstack([self.cells, cells]), np.r_[self.weights * forget, weights]
        live = weights > 0
        rows += self.rows if forget else 0
        return self.estimator.fit_of(cells[live], weights[live], rows, self.seed)

    @cached_property
    def _partial(self) -> Any:
        empty = np.isnan(self.cells)
        return np.flatnonzero(empty.any(axis=1) if empty.any() else ())

    @property
    def _sampled(self) -> bool:
        return self.cells.shape[1] > 1 and len(self.cells) > _MOST_SCORED

    def _completed(self) -> tuple[Floats, Floats]:
        """Each partial row becomes a few, each at the centre of a kernel drawn given its cells."""
        whole = replace(
            self,
            cells=np.delete(self.cells, self._partial, axis=0),
            weights=np.delete(self.weights, self._partial),
        )
        rng, partial = np.random.default_rng(self.seed), self.cells[self._partial]
        drawn = np.repeat(partial[:, None], _COMPLETIONS, axis=1)
        for rows, observed in patterns(partial == partial):
            empty = np.flatnonzero(np.isnan(partial[rows][0]))
            found = whole.distribution._drawn_centres(partial[rows], observed, _COMPLETIONS, rng)
            drawn[np.ix_(np.arange(len(partial))[rows], np.arange(_COMPLETIONS), empty)] = found
        weights = np.repeat(self.weights[self._partial] / _COMPLETIONS, _COMPLETIONS)
        return np.vstack([whole.cells, *drawn]), np.r_[whole.weights, weights]

    @cached_property
    def _figures(self) -> tuple[float, float]:
        cells, weights, total = self.cells, self.weights, self.record.weight
        if self._sampled:
            places = (
                np.arange(_MOST_SCORED) + np.random.default_rng(0).random(_MOST_SCORED)
            ) * total
            cells = cells[weights.cumsum().searchsorted(places / _MOST_SCORED)]
            weights = np.full(_MOST_SCORED, total / _MOST_SCORED)
        if cells.shape[1] == 1:
            logs = self.distribution.logpdf(cells[:, 0])
            peaks = np.full(len(cells), -math.log(self.bandwidth))
        else:
            logs, peaks = self.distribution.logpdf(cells), np.empty(len(cells))
            for rows, observed in patterns(cells == cells):
                peaks[rows] = -np.linalg.slogdet(self.bandwidth[np.ix_(observed, observed)])[1] / 2
        peaks -= np.count_nonzero(cells == cells, axis=1) * math.log(math.tau) / 2
        return float(weights @ logs), float(weights @ np.exp(peaks - logs) / total)
