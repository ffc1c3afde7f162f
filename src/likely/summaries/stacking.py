"""The summaries of many groups, as the rows of one table that a single pass fills."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.checks import are_amounts, shaped
from likely.kernels.groups import add_events, add_log_masses, add_moments
from likely.summaries.events import Events
from likely.summaries.gaps import Gaps
from likely.summaries.moments import Moments

WEIGHT, ROWS = 0, 1  # the columns that every table starts with


class Stacking(ABC):
    """How one kind of summary is held in a table. A group with no rows is all zeros."""

    block_rows = 2**16

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def add(self, table: Floats, values: Any, codes: Floats, weights: Floats) -> None:
        """Add each row's `values` to the group that its code names. `weights` may be empty."""

    @abstractmethod
    def summary(self, row: list[float]) -> Any: ...

    @abstractmethod
    def row(self, summary: Any) -> list[float]: ...

    @abstractmethod
    def ordinary(self, table: Floats) -> Flags:
        """The groups that are sure to have an estimate. The others may have one."""

    def could_hold(self, table: Floats, groups: int) -> bool:
        """Whether a pass could have made this, as a file may claim."""
        return shaped(table, groups, self.width) and are_amounts(table[:, :2], groups, 2)


class StackedMoments(Stacking):
    """`Moments`, of an array of values."""

    width = 6

    def add(self, table: Floats, values: Floats, codes: Floats, weights: Floats) -> None:
        add_moments(values, codes, weights, table)

    def summary(self, row: list[float]) -> Any:
        weight, rows, mean, scatter, low, high = row[:6]
        return Moments(weight, mean, scatter, low, high, rows)

    def row(self, summary: Any) -> list[float]:
        weight, mean, scatter, low, high, rows = summary
        return [weight, rows, mean, scatter, low, high]

    def ordinary(self, table: Floats) -> Flags:
        weight, _, _, scatter, low, high = table.T[:6]
        return (weight > 1) & (low < high) & (scatter > 1e-200 * weight) & (scatter < 1e200)


class StackedGaps(StackedMoments):
    """`Gaps`, of an array of positive values."""

    width = 7

    def summary(self, row: list[float]) -> Any:
        return Gaps(super().summary(row), row[6])

    def row(self, summary: Gaps) -> list[float]:
        return [*super().row(summary.moments), summary.gap]


@dataclass(frozen=True)
class StackedEvents(Stacking):
    """`Events`, of counts (rows, rates) and each row's exposure. Unless `whole`, they are waits."""

    rates: int
    shares: bool
    whole: bool

    block_rows = 2**18  # each block costs a few steps for every group

    @property
    def width(self) -> int:
        return 4 + self.rates

    def add(self, table: Floats, values: Any, codes: Floats, weights: Floats) -> None:
        before, (added, sizes) = table.copy(), values
        add_events(added, sizes, codes, weights, table)
        counts, exposure = table[:, 4:], table[:, 2:3]
        if not self.whole:  # with no time at all, a tiny one stands in, as it does in `Events`
            exposure[:] = np.where(exposure > 0, exposure, 1e-300 * counts)
        rates = counts / np.where(exposure > 0, exposure, 1)
        if self.whole:  # the earlier rows are now judged at other rates than their best
            table[:, 3] -= scipy.special.kl_div(before[:, 4:], rates * before[:, 2:3]).sum(axis=1)
            add_log_masses(added, sizes, codes, weights, self.shares, table)
        else:
            table[:, 3] = (scipy.special.xlogy(counts, rates) - counts).sum(axis=1)

    def summary(self, row: list[float]) -> Events:
        weight, rows, exposure, best, *counts = row
        return Events(weight, rows, tuple(counts), exposure, best)

    def row(self, summary: Events) -> list[float]:
        weight, rows, counts, exposure, best = summary
        return [weight, rows, exposure, best, *counts]

    def ordinary(self, table: Floats) -> Flags:
        counts, exposure = table[:, 4:].sum(axis=1), table[:, 2]
        return (exposure > 1e-200 * counts) & (self.whole | (counts > 1))
