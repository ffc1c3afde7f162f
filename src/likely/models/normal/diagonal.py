"""The normal family on several columns that are taken as independent."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_names, is_amount
from likely.core.exact import Exact
from likely.core.support import require_spread, require_values
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.gaussian.covariance import Diagonal
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.models.normal.errors import NormalErrors
from likely.models.normal.mixable import MixableNormal
from likely.models.normal.univariate import normal_log_likelihood, unbiased_divisor
from likely.registry import saveable
from likely.summaries.moments import Columns, column_moments


@saveable
class RowsOfColumns(NamedTuple):
    """Each column's moments, with the weight and number of the rows that have any cell."""

    weight: float
    cells: float
    columns: Columns

    def merge(self, other: "RowsOfColumns") -> "RowsOfColumns":
        columns = self.columns.merge(other.columns)
        return RowsOfColumns(self.weight + other.weight, self.cells + other.cells, columns)

    def scaled(self, factor: float) -> "RowsOfColumns":
        return RowsOfColumns(self.weight * factor, self.cells, self.columns.scaled(factor))

    def checks(self) -> Verdicts:
        return {"weight": is_amount(self.weight), "cells": is_amount(self.cells)}


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NormalColumns(MixableNormal, Exact):
    """What `lk.normal("diagonal")` and `lk.normal("isotropic")` are on several columns."""

    names: tuple[str, ...] | None
    isotropic: bool = False
    unbiased: bool = False

    name = "normal"

    @property
    def covariance(self) -> str:
        return "isotropic" if self.isotropic else "diagonal"

    def searched_width(self, width: int) -> int:
        return 1

    def summarise(self, block: Block) -> RowsOfColumns:
        columns = column_moments(block.cells, block.kernel_weights)
        if all(moments.cells < len(block) for moments in columns):
            block = block.informative()
        return RowsOfColumns(block.total_weight, len(block), Columns(columns))

    def maximum(self, seen: RowsOfColumns, columns: tuple[str, ...]) -> MultivariateNormal:
        scatters = seen.columns.array("scatter")
        for moments, column in zip(seen.columns.each, columns, strict=True):
            require_values(moments, column)
            if not (self.isotropic and scatters.any()):
                require_spread(moments, column, "Leave it out with columns=.")
        divisors = np.array([unbiased_divisor(m.weight, self.unbiased) for m in seen.columns.each])
        variances = self._pooled(scatters) / self._pooled(divisors)
        return MultivariateNormal(seen.columns.array("mean"), Diagonal(variances), self.names)

    def log_likelihood(self, seen: RowsOfColumns, at: MultivariateNormal) -> float:
        stds = np.sqrt(at._spread.variances)
        return math.fsum(map(normal_log_likelihood, seen.columns.each, at.mean, stds))

    def curvature(self, seen: RowsOfColumns, at: MultivariateNormal) -> Uncertainty:
        weights = seen.columns.array("weight")
        return NormalErrors(at, seen.weight, {}, (weights, self._pooled(weights)), self.isotropic)

    def free_parameters(self, seen: RowsOfColumns) -> int:
        width = len(seen.columns.each)
        return width + (1 if self.isotropic else width)

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def could_give(self, seen: RowsOfColumns, width: int) -> bool:
        return len(seen.columns.each) == width

    def _pooled(self, values: Floats) -> Floats:
        return np.full(len(values), values.sum()) if self.isotropic else values
