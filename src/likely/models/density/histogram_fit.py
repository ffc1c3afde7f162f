"""A fitted histogram: its counts, how two are merged, and how one prints."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.core.estimator import Fit
from likely.core.exact import ConjugateFit, ExactFit
from likely.errors import DataError
from likely.models.labels.contingency import TableCounts
from likely.outlines import Outline, Sheet
from likely.registry import saveable
from likely.summaries.bins import Bins

_MOST_PRINTED = 20
_BAR = 40


class GridCounts(TableCounts):
    """The counts of a grid, with a table for each pattern of empty cells."""

    def __init__(self, seen: Bins) -> None:
        self.shape = tuple(size - 1 for size in seen.slots.shape)
        found = seen.slots
        for axis, size in enumerate(self.shape):
            found = np.add.reduceat(found, [0, size], axis)
        found.flat[0] = 1  # the complete rows' table comes first, even if there are none
        self.margins = {}
        for lacks in np.argwhere(found).tolist():
            place = [slice(-1, None) if empty else slice(-1) for empty in lacks]
            self.margins[tuple(np.flatnonzero(lacks).tolist())] = seen.slots[*place]


@saveable
@dataclass(frozen=True)
class HistogramFit(ExactFit):
    seen: Bins

    def merge(self, other: Any) -> Fit:
        """On the bins of the heavier, widened if need be."""
        mine: Any = self.estimator
        theirs = other.estimator
        if (mine.count, self.prior) != (theirs.count, other.prior):
            raise DataError("The models have different priors. Fit both with the same.")
        if not all(map(np.array_equal, mine.bins, theirs.bins)):
            raise DataError("The models were given different edges. Fit both with the same.")
        heavier, lighter = sorted([self.seen, other.seen], key=lambda seen: -seen.weight)
        edges = mine.spanning(heavier, [along[[0, -1]] for along in lighter.edges])
        seen, forgetful = heavier.on(edges).merge(lighter), self.forgetful or other.forgetful
        return mine.fit_of(seen, self.columns, self.method, self.prior, forgetful)

    def described(self, names: tuple[str, ...]) -> Outline:
        whole = self.distribution
        if len(names) > 1:
            table = [["", "bins", "from", "to", "mean", "std"]]
            for at, (name, along) in enumerate(zip(names, whole.edges, strict=True)):
                figures = (
                    len(along) - 1,
                    along[0],
                    along[-1],
                    whole.mean[at],
                    whole.marginal(at).std,
                )
                table.append([name, *(f"{figure:.6g}" for figure in figures)])
            return [Sheet(table)]
        count = len(whole.probabilities)
        firsts = np.arange(0, count, math.ceil(count / _MOST_PRINTED))
        edges = whole.edges[np.append(firsts, count)]
        probabilities = np.add.reduceat(whole.probabilities, firsts)
        heights = probabilities / np.diff(edges)
        digits = next(
            (n for n in range(5, 17) if len({f"{x:.{n}g}" for x in edges}) == len(edges)), 17
        )
        ends = [f"{x:.{digits}g}" for x in edges]
        bars = [("#" * round(_BAR * height / heights.max())).ljust(_BAR) for height in heights]
        heading = [f"{count:,} bin{'s' * (count > 1)}", "share", "density".ljust(_BAR)]
        lines = [
            [f"{ends[at]} to {ends[at + 1]}", f"{share:.1%}", bars[at]]
            for at, share in enumerate(probabilities)
        ]
        return [Sheet([heading, *lines])]


@saveable
@dataclass(frozen=True)
class DirichletHistogramFit(ConjugateFit, HistogramFit):
    """A histogram with a Dirichlet prior."""
