"""Counts of events against the exposure in which they happened."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from likely.checks import Verdicts, is_amount
from likely.registry import saveable


@saveable
class Events(NamedTuple):
    """All that rows say about rates, or about probabilities, which are rates per trial.

    `best` is the log-likelihood at the rates `counts / exposure`. Any other rates fall short of it
    by a deviance, which keeps its digits where the textbook terms are huge and cancel.
    """

    weight: float
    cells: float
    counts: tuple[float, ...]
    exposure: float
    best: float

    @property
    def rates(self) -> list[float]:
        return [count / (self.exposure or 1) for count in self.counts]

    def log_likelihood(self, rates: Sequence[float]) -> float:
        expected = (rate * self.exposure for rate in rates)
        return self.best - sum(map(_deviance, self.counts, expected))

    def merge(self, other: "Events") -> "Events":
        counts = tuple(map(float.__add__, self.counts, other.counts))
        exposure = self.exposure + other.exposure
        rates = [count / (exposure or 1) for count in counts]
        best = self.log_likelihood(rates) + other.log_likelihood(rates)
        return Events(self.weight + other.weight, self.cells + other.cells, counts, exposure, best)

    def scaled(self, factor: float) -> "Events":
        weight, cells, counts, exposure, best = self
        counts = tuple(count * factor for count in counts)
        return Events(weight * factor, cells, counts, exposure * factor, best * factor)

    def checks(self) -> Verdicts:
        counts = self.counts and all(type(n) is float and math.isfinite(n) for n in self.counts)
        return {
            "weight": is_amount(self.weight),
            "cells": is_amount(self.cells),
            "counts": counts,
            "exposure": is_amount(self.exposure),
        }


def _deviance(count: float, expected: float) -> float:
    """count log(count / expected) - count + expected."""
    if not count:
        return expected
    return count * log_gap(expected / count) if expected else math.inf


def log_gap(ratio: float) -> float:
    """ratio - 1 - log(ratio): how far the logarithm falls below its tangent at 1."""
    return ratio - 1 - math.log(ratio)
