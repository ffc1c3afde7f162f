"""What a fit through the likelihood keeps of its rows, once it has let them go."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts, finite, is_amount
from likely.data.block import Block
from likely.registry import saveable
from likely.summaries.summary import Summary

_SHORTEST_RUN = 3


@saveable
class LogDensityRanks(NamedTuple):
    """The weight of the rows whose log density is at most each of the rising `knots`."""

    knots: Floats
    weights: Floats

    def tail_probability(self, log_densities: Floats) -> Floats:
        """The share of the rows with as low a density, counting the new row too."""
        below = np.interp(log_densities, self.knots, self.weights, left=0)
        return (below + 1) / (self.weights[-1] + 1)

    def checks(self) -> Verdicts:
        count = len(self.knots)
        return {
            "knots": count and finite(self.knots, count) and (np.diff(self.knots) > 0).all(),
            "weights": are_amounts(self.weights, count),
        }


def ranks_of(log_densities: Floats, weights: Floats) -> LogDensityRanks:
    """A row's log density can give the row away, so the inner knots are means of several.

    A run is about as long as the sampling error of its rank, which bounds what it can lose.
    """
    order = log_densities.argsort()
    logs = np.maximum(log_densities[order], -1e300)
    knots, first = [logs[0], logs[-1]], 1
    while (stop := first + max(_SHORTEST_RUN, math.isqrt(first))) < len(logs):
        knots.append(logs[first] + (logs[first:stop] - logs[first]).mean())  # exact for ties
        first = stop
    rising = np.unique(knots)
    return LogDensityRanks(rising, weights[order].cumsum()[logs.searchsorted(rising, "right") - 1])


@saveable
@dataclass(frozen=True, eq=False)
class RowDigest:
    """Stands where a fit's rows did.

    Attributes:
        probe: has the rows' columns and labels. For a user's code it has one made-up row, whose
            `probe_log_likelihood` shows whether the code that is given again is the same.
        summary: the family's sums, if it has any for these rows.
        ranks: for a family that has no distribution to give tail probabilities.
    """

    count: int
    total_weight: float
    probe: Block
    summary: Summary | None
    probe_log_likelihood: float = math.nan
    ranks: LogDensityRanks | None = None

    def __len__(self) -> int:
        return self.count

    def scaled(self, factor: float) -> "RowDigest":
        assert self.summary is not None
        count, weight = self.count if factor else 0, self.total_weight * factor
        return replace(self, count=count, total_weight=weight, summary=self.summary.scaled(factor))

    def merge(self, other: "RowDigest") -> "RowDigest":
        assert self.summary is not None
        count, weight = self.count + other.count, self.total_weight + other.total_weight
        summary = self.summary.merge(other.summary)
        return replace(self, count=count, total_weight=weight, summary=summary)

    def checks(self) -> Verdicts:
        return {"total_weight": is_amount(self.total_weight), "probe": len(self.probe) <= 1}


def layout_of(rows: Block | RowDigest) -> Block:
    """A block with the columns and labels of these rows."""
    return rows.probe if isinstance(rows, RowDigest) else rows


def middle_row(rows: Block) -> Block:
    """One row of each column's middle value."""
    columns = (np.sort(column[np.isfinite(column)]) for column in rows.cells.T)
    middles = [column[len(column) // 2] if len(column) else np.nan for column in columns]
    return Block(np.array([middles]), labels=rows.labels)
