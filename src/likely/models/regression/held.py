"""A regression's rows, held in memory to be reweighted."""

import math
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Floats
from likely.data.block import Block
from likely.inference.optimisation.irls import Refit
from likely.inference.optimisation.losses import Loss
from likely.kernels.triangle import project, subtract
from likely.models.regression.line import ROUNDING
from likely.models.regression.scales import Rule
from likely.models.regression.terms import Terms, require_finite
from likely.summaries.ranks import centre_and_spread, weighted_sum
from likely.summaries.triangle import factor_of, solution, stacked

_DAMPING = 1e-9  # so that a term whose rows all have weight 0 keeps its coefficient
_WORTH_REUSING = 8192  # rows
_FURTHEST = 100.0  # spreads, beyond which a row is drawn in before it can swamp a sum


class HeldRows:
    """Complete rows as terms and a target, less `origin`."""

    def __init__(self, terms: Terms, block: Block, origin: Floats) -> None:
        self.terms, self.block, self.origin, self.weights = terms, block, origin, block.weights
        self.expanded = terms.expanded(block, origin)
        self.columns, self.target = self.expanded[:-1], self.expanded[-1]
        self.weight = block.total_weight

    @cached_property
    def units(self) -> Floats:
        """A usual size for each term and the target, which no minority of rows can inflate."""
        few = np.sort(abs(self.expanded[:, :: len(self.target) // 512 + 1]))
        zeros = np.count_nonzero(few == 0, axis=1)
        units = few[np.arange(len(few)), (zeros + few.shape[1] - 1) // 2]
        for at in np.flatnonzero(units == 0):  # it is rarely off its origin
            units[at] = centre_and_spread(self.expanded[at], None)[1]
        return units

    @cached_property
    def factor(self) -> Floats:
        return factor_of(self.columns, self.target, self.weights)

    @cached_property
    def bounding_weights(self) -> Floats:
        """Weights under which no row is far out in any column."""
        furthest = np.full(len(self.target), _FURTHEST)
        for column, unit in zip(self.expanded[1:], self.units[1:], strict=True):
            np.maximum(furthest, abs(column) / unit, out=furthest)
        return (_FURTHEST / furthest) ** 2

    def weighted(self, weights: Floats) -> Floats:
        return weights if self.weights is None else weights * self.weights

    def residuals(self, coefficients: Floats) -> Floats:
        out = np.empty(len(self.target))
        subtract(self.columns, self.target, np.ascontiguousarray(coefficients), out)
        return out

    def projected(self, values: Floats) -> Floats:
        out = np.empty(len(self.columns))
        project(self.columns, values, out)
        return out

    def rounding(self, coefficients: Floats, factor: Floats | None = None) -> float:
        """How large a usual row's residual may be from rounding alone, or one of this triangle."""
        sizes = self.units + abs(self.origin)
        if factor is not None:
            sizes[:-1] += np.hypot.reduce(factor, axis=0) / math.sqrt(self.weight)
        return ROUNDING * float(abs(coefficients) @ sizes[:-1] + sizes[-1]) / 4

    def triangle(self, residuals: Floats, weights: Floats) -> Floats:
        """Of the terms and the residuals, under the rows' own weights times these."""
        own = self.weighted(weights)
        factor = factor_of(self.columns, residuals, own)
        floor = _DAMPING * math.sqrt(self.weight) * self.units[:-1]
        if not (factor.diagonal()[:-1] > 1e-6 * floor).all():
            factor = stacked(factor, np.diag(np.append(floor, 0)))
        require_finite(factor[:-1])
        return factor

    def refitted(self, coefficients: Floats, weights: Floats) -> Floats:
        factor = self.triangle(self.residuals(coefficients), weights)
        return coefficients + solution(factor)

    def total(self, values: Floats) -> float:
        return weighted_sum(values, self.weights)


class LineProblem:
    """The reweighting of a line, under one rule for the scale. It remembers its last point."""

    residuals: Floats
    scale: float
    loss: Loss

    def __init__(self, rows: HeldRows, rule: Rule) -> None:
        self.rows, self.rule = rows, rule
        self._factor: Floats | None = None
        self._pull = math.inf

    def sizes(self, point: Floats) -> tuple[Floats, Loss] | None:
        self.residuals = self.rows.residuals(point)
        sizes = abs(self.residuals)
        self.scale, self.loss = self.rule(sizes, self.rows.weights)
        if not self.scale > self.rows.rounding(point):
            return None
        sizes /= self.scale
        return sizes, self.loss

    def refit(self, point: Floats, weights: Floats) -> Refit:
        """While steps shrink fast, the last triangle serves. The point they lead to is the same."""
        rows, factor, pull = self.rows, self._factor, None
        if factor is not None:
            slopes = rows.projected(rows.weighted(weights) * self.residuals)
            pull = scipy.linalg.solve_triangular(factor, slopes, trans="T", check_finite=False)
        if factor is None or pull is None or not math.hypot(*pull) < 0.6 * self._pull:
            whole = rows.triangle(self.residuals, weights)
            factor, pull = whole[:-1, :-1], whole[:-1, -1]
        self._factor = factor if len(weights) > _WORTH_REUSING else None
        self._pull, step = math.hypot(*pull), pull / (math.sqrt(rows.weight) * self.scale)
        rounding = rows.rounding(point, factor) / self.scale
        return Refit(point + np.linalg.solve(factor, pull), step, rounding)
