"""The weight, mean, scatter and range of a column of numbers."""

import math
from typing import Literal, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, is_amount
from likely.kernels.describe import describe, describe_plain
from likely.registry import saveable


@saveable
class Moments(NamedTuple):
    """A column's observed cells, summed. `scatter` is Σ weight * (x - mean)²."""

    weight: float
    mean: float
    scatter: float
    low: float
    high: float
    cells: float

    @property
    def variance(self) -> float:
        return self.scatter / self.weight

    def merge(self, other: "Moments") -> "Moments":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        fraction, rest = other.weight / weight, self.weight / weight
        mean = self.mean + gap * fraction if fraction <= 0.5 else other.mean - gap * rest
        return Moments(
            weight,
            mean,
            self.scatter + other.scatter + gap * (self.weight * fraction) * gap,
            min(self.low, other.low),
            max(self.high, other.high),
            self.cells + other.cells,
        )

    def scaled(self, factor: float) -> "Moments":
        """The same rows with their weights multiplied."""
        weight, mean, scatter, low, high, cells = self
        return Moments(weight * factor, mean, scatter * factor, low, high, cells)

    def checks(self) -> Verdicts:
        spans = not self.weight or -math.inf < self.low <= self.high < math.inf
        return {"weight": is_amount(self.weight), "cells": is_amount(self.cells), "low": spans}


NO_MOMENTS = Moments(0.0, 0.0, 0.0, math.inf, -math.inf, 0.0)


@saveable
class Columns(NamedTuple):
    """The moments of each of several columns."""

    each: tuple[Moments, ...]

    def merge(self, other: "Columns") -> "Columns":
        return Columns(tuple(map(Moments.merge, self.each, other.each)))

    def scaled(self, factor: float) -> "Columns":
        return Columns(tuple(moments.scaled(factor) for moments in self.each))

    def array(self, name: Literal["weight", "mean", "scatter", "variance"]) -> Floats:
        """One field of every column."""
        return np.array([getattr(moments, name) for moments in self.each])


def column_moments(cells: Floats, weights: Floats) -> tuple[Moments, ...]:
    """The moments of each column. `weights` is empty if all are 1."""
    rows, width = cells.shape
    if width == 1 and rows and not len(weights) and cells.flags.c_contiguous:
        found = Moments._make(describe_plain(cells.ravel()))
        if found.scatter == found.scatter:
            return (found,)
    described = np.empty((width, len(Moments._fields)))
    describe(cells, weights, described)
    return tuple(map(Moments._make, described.tolist()))
