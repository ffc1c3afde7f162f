"""Row-wise answers for any distribution, which is seen as a mixture of one or more components."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, or_else, taken_rows
from likely.distributions.base import Distribution
from likely.distributions.rows.independent import stack_of
from likely.distributions.rows.stack import Conditionals, Stack, chosen
from likely.errors import DataError
from likely.kernels.normalise import UNDERFLOW, normalise
from likely.kernels.patterns import pattern_order, patterns_of
from likely.kernels.tiles import block_rows, scratch
from likely.threads import ordered_map

_UNWEIGHTED = np.empty(0)


class RowWise:
    """A distribution, ready to answer for blocks of cells, in which NaN is an empty cell."""

    def __init__(self, distribution: Distribution, stack: Stack | None = None) -> None:
        self.distribution = distribution
        weights, self.parts = zip(*distribution._leaves, strict=True)
        self.weights = np.array(weights)
        self.varies = stack is not None  # whether the components differ from row to row
        self._stack = stack or stack_of(self.parts)
        self._usual: Floats | None = None

    @property
    def stackable(self) -> bool:
        return self._stack is not None

    @cached_property
    def stack(self) -> Stack:
        if self._stack is None:
            raise DataError(f"Rows cannot be scored or filled by this {self.distribution._kind}.")
        return self._stack

    def block_rows(self, width: int) -> int:
        """How many rows to ask about at a time."""
        return block_rows(len(self.weights), width)

    def log_density(self, cells: Floats) -> Floats:
        """The log density of each row's observed cells, for any number of rows."""
        size = self.block_rows(cells.shape[1])
        if self.varies or len(cells) <= size:
            # NaN comes only from an overflow, in a row that is absurdly far out.
            return np.fmax(self._grouped(cells, self._log_density), -np.inf)
        answers = np.empty(len(cells))

        def answer(first: int) -> None:
            answers[first : first + size] = self.log_density(cells[first : first + size])

        for _ in ordered_map(answer, range(0, len(cells), size)):
            pass
        return answers

    def typical_log_density(self, cells: Floats) -> Floats:
        """The log density of a usual row that lacks the same cells, up to a constant."""

        def typical(rows: Floats) -> Floats:
            out = scratch(len(self.weights), len(rows))
            self.stack.typical_log_densities(rows, out)
            return np.einsum("k,kr->r", self.weights, out[:, : len(rows)])

        return self._grouped(cells, typical)

    def responsibilities(self, cells: Floats) -> Floats:
        """(rows, components): the probability that each component gave each row."""
        responsibilities = self._grouped(cells, lambda rows: self._responsibilities(rows).copy().T)
        sizes = [len(part._leaves) for part in self.distribution.parameters.get("components", ())]
        if len(sizes) in (0, len(self.parts)):
            return responsibilities
        return np.add.reduceat(responsibilities, np.cumsum([0, *sizes[:-1]]), axis=1)

    def conditional(self, cells: Floats, column: int) -> "MixedConditional":
        """The distribution of `column`, given each row's other cells."""
        others, order = cells.copy(order="K"), None
        others[:, column] = 0
        alike = not np.isnan(others.min(initial=0))
        others[:, column] = np.nan
        if not alike and (order := self._order(others)) is not None:
            others = taken_rows(others, order)
        return MixedConditional(*self._given(others, column), order)

    def filled(self, cells: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The rows with their empty cells at their expected values, or drawn if there is `rng`."""

        def fill(rows: Floats) -> Floats:
            if rng is None and (found := self.stack.fill_at_once(rows, self.weights)) is not None:
                return found
            responsibilities = self._responsibilities(rows)
            if rng is None:
                return self.stack.fill(rows, responsibilities)
            return self.stack.draw(rows, chosen(responsibilities, rng), rng)

        if self.varies:
            return fill(cells)
        if cells.shape[1] == 1 and rng is None:  # with nothing to go on, every fill is the same
            if self._usual is None:
                self._usual = fill(np.full((1, 1), np.nan))
            return or_else(cells, self._usual)
        observed, keys = (own[: len(cells)] for own in patterns_of(cells))
        lacking = np.flatnonzero(observed < cells.shape[1])
        if self.stack.groups_patterns:
            lacking = lacking[keys[lacking].astype(np.uint16).argsort(kind="stable")]
        filled = cells.copy(order="K")
        filled[lacking] = fill(taken_rows(cells, lacking))
        return filled

    def oddest(self, cells: Floats) -> tuple[Integers, Floats]:
        """Each row's column that is most at odds with the rest, and the value expected there."""
        lowest, expected = np.full(len(cells), np.inf), np.full(len(cells), np.nan)
        columns = np.zeros(len(cells), dtype=np.int64)
        if cells.shape[1] == 1:
            return columns, self.filled(expected[:, None])[:, 0]
        suspects = (self.stack.suspects(cells) & ~np.isnan(cells)) | self.varies
        for column in np.flatnonzero(suspects.any(axis=0)).tolist():
            rows = np.flatnonzero(suspects[:, column])
            others = cells[rows]
            others[:, column] = np.nan
            conditionals, responsibilities = self._given(others, column)
            with np.errstate(all="ignore"):
                usualness = conditionals.log_usualness(responsibilities, cells[rows, column])
                odder = (usualness < lowest[rows]) & ~np.isnan(cells[rows, column])
                lowest[rows[odder]], columns[rows[odder]] = usualness[odder], column
                expected[rows[odder]] = conditionals.expected(responsibilities)[odder]
        return columns, expected

    def _given(self, others: Floats, column: int) -> tuple[Conditionals, Floats]:
        return self.stack.conditionals(others, column), self._responsibilities(others)

    def _log_density(self, cells: Floats) -> Floats:
        return self._weighed(cells)[1]

    def _responsibilities(self, cells: Floats) -> Floats:
        """(components, rows), in this thread's scratch space."""
        if len(self.weights) == 1:
            return np.ones((1, len(cells)))
        responsibilities, log_density = self._weighed(cells)
        if log_density.min(initial=0) == -np.inf:  # an impossible row favours none
            responsibilities[:, log_density == -np.inf] = self.weights[:, None]
        return responsibilities

    def _weighed(self, cells: Floats) -> tuple[Floats, Floats]:
        """The responsibilities, unless there is one component, and each row's log density."""
        count, rows = len(self.weights), len(cells)
        table = scratch(count, rows)
        self.stack.log_densities(cells, table)
        if count == 1:
            return table[:, :rows], table[0, :rows]
        log_density, totals = scratch(1, rows, "densities"), np.empty((1, count + 1))
        normalise(table, rows, self.weights[None], _UNWEIGHTED, UNDERFLOW, log_density, totals)
        return table[:, :rows], log_density[0, :rows]

    def _order(self, cells: Floats) -> Integers | None:
        """The rows with like patterns of empty cells side by side, if that is quicker."""
        return None if self.varies or not self.stack.groups_patterns else pattern_order(cells)

    def _grouped(self, cells: Floats, answer: Callable[[Floats], Floats]) -> Floats:
        order = self._order(cells)
        return _put_back(answer(cells if order is None else taken_rows(cells, order)), order)


class MixedConditional(NamedTuple):
    """One column's distribution for each row: each component's, by its responsibility for the row.

    The rows are held in `order`, and in this thread's scratch space.
    """

    components: Any
    responsibilities: Floats
    order: Integers | None

    def mean(self) -> Floats:
        return _put_back(self.components.expected(self.responsibilities), self.order)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self.components.interval(self.responsibilities, (1 - level) / 2)
        return _put_back(lower, self.order), _put_back(upper, self.order)

    def probabilities(self) -> Floats:
        """(rows, labels), for a column of labels."""
        return _put_back(self.components.probabilities(self.responsibilities), self.order)


def _put_back(answers: Floats, order: Integers | None) -> Floats:
    if order is None:
        return answers
    restored = np.empty_like(answers)
    restored[order] = answers
    return restored
