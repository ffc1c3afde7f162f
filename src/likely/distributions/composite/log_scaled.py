"""A joint distribution of which some variables are modelled on a log scale."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.composite.transformed import Transformed
from likely.distributions.evidence import Evidence
from likely.distributions.joint import IMPOSSIBLE, Conditioned, Joint
from likely.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class LogScaled(Joint):
    """`base` is of log(x + shift), for each variable whose position is in `shifts`.

    A heavy tail in the logs has no finite mean, so moments count values only up to `ceilings`.
    """

    base: Joint
    shifts: Mapping[int, float]
    ceilings: Mapping[int, float]

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.base.names

    @property
    def dimension(self) -> int:
        return self.base.dimension

    @property
    def _labels(self) -> Mapping[int, tuple[Label, ...]]:
        return self.base._labels

    @cached_property
    def covariance(self) -> Floats:
        cells, masses = self._nodes()
        return np.atleast_2d(np.cov(cells.T, aweights=masses, bias=True))

    @property
    def mode(self) -> Any:
        """The peak on the log scale."""
        return self._point(unlogged(self.base._read(self.base.mode)[0], self.shifts)[0])

    def _log_density(self, cells: Floats) -> Floats:
        logs, log_slopes = logged(cells, self.shifts)
        return self.base._log_density(logs) + log_slopes

    def _draw_cells(self, n: int, rng: np.random.Generator) -> Floats:
        return unlogged(self.base._draw_cells(n, rng), self.shifts)

    def _nodes(self) -> tuple[Floats, Floats]:
        cells, masses = self.base._nodes()
        ceilings = [self.ceilings.get(at, np.inf) for at in range(self.dimension)]
        return np.minimum(unlogged(cells, self.shifts), ceilings), masses

    def _variable(self, position: int) -> Distribution:
        variable: Any = self.base._variable(position)
        if position not in self.shifts:
            return variable
        return Unlogged(variable, "exp", 1, -self.shifts[position], self.ceilings[position])

    def _marginal(self, positions: Sequence[int]) -> Joint:
        return self._around(self.base._marginal(positions), positions)

    def _condition(self, evidence: Evidence) -> Conditioned:
        scaled = evidence.numbers.keys() & self.shifts.keys()
        if scaled and evidence.noise is not None:
            raise DataError("A variable on a log scale takes exact values, not noisy ones.")
        if any(evidence.numbers[at] + self.shifts[at] <= 0 for at in scaled):
            return IMPOSSIBLE
        logs = {at: float(np.log(evidence.numbers[at] + self.shifts[at])) for at in scaled}
        rest, log_evidence, dimensions = self.base._condition(
            replace(evidence, numbers=evidence.numbers | logs)
        )
        rest = rest and self._around(rest, evidence.remaining(self.dimension))
        return Conditioned(rest, log_evidence - sum(logs.values()), dimensions)

    def _around(self, base: Joint, positions: Sequence[int]) -> Joint:
        shifts = {new: self.shifts[old] for new, old in enumerate(positions) if old in self.shifts}
        ceilings = {at: self.ceilings[positions[at]] for at in shifts}
        return LogScaled(base, shifts, ceilings) if shifts else base


@dataclass(frozen=True, eq=False, repr=False)
class Unlogged(Transformed):
    """The exponential of `base`, plus `shift`, with the moments of its values up to `ceiling`."""

    ceiling: float = math.inf

    @cached_property
    def _bounded(self) -> Transformed:
        top = math.log(self.ceiling - self.shift)
        low, high = self.base.interval(1 - 1e-6)
        kept = self.base.truncate(low, max(top, self.base.isf(0.25)) if top < high else top)
        return Transformed(kept, "exp", 1, self.shift)

    @property
    def mode(self) -> float:
        return self._bounded.mode

    def _curved_moment(self, order: int) -> float:
        return self._bounded._curved_moment(order)


def logged(cells: Floats, shifts: Mapping[int, float]) -> tuple[Floats, Floats]:
    """The cells on their scales, and what that adds to each row's log density.

    A value too low to have a log becomes an empty cell, in a row of density 0.
    """
    logs, log_slopes = cells.copy(order="F") if shifts else cells, np.zeros(len(cells))
    for at, shift in shifts.items():
        too_low = cells[:, at] + shift <= 0
        logs[:, at] = np.log(np.where(too_low, np.nan, cells[:, at] + shift))
        log_slopes -= np.where(too_low, np.inf, np.nan_to_num(logs[:, at]))
    return logs, log_slopes


def unlogged(logs: Floats, shifts: Mapping[int, float]) -> Floats:
    cells = logs.copy()
    for at, shift in shifts.items():
        cells[:, at] = np.exp(np.minimum(logs[:, at], 700)) - shift
    return cells
