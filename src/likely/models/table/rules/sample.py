"""The rows that rules are sought in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from likely.arrays import Floats, Integers
from likely.models.table.rules.supports import Supports

_PROBE_ROWS = 4096


@dataclass(frozen=True)
class Variable:
    """A column. Its values are multiples of `step`, unless that is 0, and within the bounds."""

    name: str
    kind: Literal["number", "date", "label"] = "number"
    step: float = 0.0
    labels: tuple[str, ...] = ()
    lower: float = -math.inf
    upper: float = math.inf

    def spelt(self, value: float) -> str:
        return str(self.labels[int(value)]) if self.labels else f"{value:.10g}"


class Sample:
    """Weighted rows, and a shuffled, unweighted `probe` of them on which rules are screened."""

    def __init__(self, values: Floats, weights: Floats, variables: Sequence[Variable]) -> None:
        self.values, self.weights, self.variables = np.asfortranarray(values), weights, variables
        # Systematic sampling takes the same rows from weights as from copies.
        ends = np.cumsum(weights)
        size = min(math.ceil(ends[-1]), _PROBE_ROWS)
        marks = (np.random.default_rng(0).permutation(size) + 0.5) * ends[-1] / size
        self.probe = np.asfortranarray(values[np.searchsorted(ends, marks)])
        self.sorted = np.sort(self.probe, axis=0)
        self.known: Integers = (~np.isnan(self.probe)).sum(axis=0)
        varies = _quantiles(self.sorted, self.known, 0) < _quantiles(self.sorted, self.known, 1)
        self.varying = [int(column) for column in np.flatnonzero(varies)]
        self.numbers = [column for column in self.varying if variables[column].kind != "label"]
        self.distinct: Integers = (self.sorted[1:] > self.sorted[:-1]).sum(axis=0) + 1

    @cached_property
    def supports(self) -> Supports:
        centres = np.nan_to_num(_quantiles(self.sorted, self.known, 0.5))
        deviations = np.sort(np.abs(self.probe - centres), axis=0)
        spreads = _quantiles(deviations, self.known, 0.9) / 1.645
        root_mean_squares = np.hypot.reduce(
            np.nan_to_num(deviations) / np.sqrt(np.maximum(self.known, 1))
        )
        spreads = np.where(spreads > 0, spreads, root_mean_squares)
        numbers = np.array([variable.kind == "number" for variable in self.variables])
        lower = np.array([variable.lower for variable in self.variables], dtype=float)
        never_negative = numbers & ~(self.values < 0).any(axis=0)
        return Supports(
            steps=np.array([v.step if v.kind != "label" else 1 for v in self.variables], float),
            lower=np.where(never_negative, np.maximum(lower, 0), lower),
            upper=np.array([variable.upper for variable in self.variables], dtype=float),
            centres=centres,
            spreads=np.where(spreads > 0, spreads, 1.0),
        )

    def name(self, column: int) -> str:
        return self.variables[column].name

    def is_label(self, column: int) -> bool:
        return self.variables[column].kind == "label"

    def complete(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """These columns in the rows that have them all, and those rows' weights."""
        cells = self.values[:, list(columns)]
        kept = ~np.isnan(cells).any(axis=1)
        return (cells, self.weights) if kept.all() else (cells[kept], self.weights[kept])


def _quantiles(ordered: Floats, known: Integers, probability: float) -> Floats:
    places = (np.maximum(known - 1, 0) * probability).astype(int)
    return ordered[places, np.arange(len(known))]
