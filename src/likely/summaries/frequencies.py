"""The distinct values of a column of counts, with the weight of each."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, is_amount
from likely.kernels.counts import tally
from likely.kernels.tiles import STEP
from likely.registry import saveable


@saveable
class Frequencies(NamedTuple):
    cells: float
    values: Floats
    weights: Floats

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def merge(self, other: "Frequencies") -> "Frequencies":
        values = np.concatenate([self.values, other.values])
        merged = frequencies_of(values, np.concatenate([self.weights, other.weights]))
        return merged._replace(cells=self.cells + other.cells)

    def scaled(self, factor: float) -> "Frequencies":
        return self._replace(weights=self.weights * factor)

    def checks(self) -> Verdicts:
        values, count = self.values, len(self.values)
        return {
            "cells": is_amount(self.cells),
            "values": are_amounts(values, count) and not (values % 1).any(),
            "weights": are_amounts(self.weights, count),
        }


def tallied(values: Floats) -> Frequencies | None:
    """The frequencies in one quick pass, if all the values are empty or fairly small counts."""
    highest = np.fmax.reduce(values[:: len(values) // 64 + 1], initial=0)
    if not highest < 128 + len(values) / 64:
        return None
    tallies = np.zeros((STEP, 2 * int(highest) + 67))
    if not tally(np.ascontiguousarray(values), tallies):
        return None
    met = np.flatnonzero(totals := tallies.sum(axis=0))
    return Frequencies(float(totals.sum()), met.astype(float), totals[met])


def frequencies_of(counts: Floats, weights: Floats | None) -> Frequencies:
    """The frequencies of whole numbers of 0 or more."""
    if counts.max(initial=0) < 4 * len(counts) + 1000:
        totals = np.bincount(counts.astype(np.intp), weights)
        values = np.flatnonzero(totals)
        return Frequencies(len(counts), values.astype(float), totals[values].astype(float))
    distinct, which = np.unique(counts, return_inverse=True)
    return Frequencies(len(counts), distinct, np.bincount(which, weights).astype(float))
