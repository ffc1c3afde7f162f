"""The weight, mean and scatter matrix of rows of numbers."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, finite, is_amount
from likely.kernels.gaussian_moments import gaussian_sums
from likely.kernels.gaussian_step import recentre
from likely.kernels.tiles import scratch
from likely.registry import saveable


@saveable
class Scatter(NamedTuple):
    """Rows, summed. `scatter` is Σ weight * (x - mean)(x - mean)'.

    Rows with empty cells are here as their expectations under the fit. `gaps` then maps each
    pattern of observed cells, as a string of 0s and 1s, to its weight, and `offset` is what turns
    the log-likelihood of the completed rows into that of the observed cells.
    """

    weight: float
    cells: float
    mean: Floats
    scatter: Floats
    gaps: dict[str, float]
    offset: float = 0.0

    def merge(self, other: "Scatter") -> "Scatter":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        fraction = other.weight / weight
        return Scatter(
            weight,
            self.cells + other.cells,
            self.mean + gap * fraction,
            self.scatter + other.scatter + gap[:, None] * gap * (self.weight * fraction),
            added(self.gaps, other.gaps),
            self.offset + other.offset,
        )

    def scaled(self, factor: float) -> "Scatter":
        return self._replace(
            weight=self.weight * factor,
            scatter=self.scatter * factor,
            gaps={pattern: weight * factor for pattern, weight in self.gaps.items()},
            offset=self.offset * factor,
        )

    def checks(self) -> Verdicts:
        width = len(self.mean)
        patterns = all(len(pattern) == width and not pattern.strip("01") for pattern in self.gaps)
        return {
            "weight": is_amount(self.weight),
            "cells": is_amount(self.cells),
            "mean": finite(self.mean, width),
            "scatter": finite(self.scatter, width, width),
            "gaps": patterns and is_amount(*self.gaps.values()),
        }


def scatter_of(cells: Floats, weights: Floats, mean: Floats, precision: Floats) -> Scatter:
    """The rows' sums, taken about `mean`, which with `precision` completes any empty cells."""
    rows, width = cells.shape
    responsibilities, sums = scratch(1, rows), np.zeros((1, width + 1, width))
    responsibilities[0, :rows], responsibilities[0, rows:] = weights, 0
    weight = weights.sum(keepdims=True)
    gaussian_sums(cells, responsibilities, responsibilities, mean[None], precision[None], sums)
    recentre(sums, weight[None])
    return Scatter(float(weight[0]), rows, mean + sums[0, -1], sums[0, :-1], {})


def added(a: dict[str, float], b: dict[str, float]) -> dict[str, float]:
    return a | {key: a.get(key, 0.0) + weight for key, weight in b.items()}
