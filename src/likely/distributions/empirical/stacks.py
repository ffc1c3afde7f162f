"""Row-wise answers from a histogram or a kernel density, a few rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.joint import patterns
from likely.distributions.rows.stack import Stack

_HELD = 2**19  # numbers for all the rows that are answered together


class Given(Protocol):
    """One column's distribution for each of some rows."""

    def expected(self) -> Floats: ...

    def below(self, x: Floats) -> Floats: ...

    def quantile(self, p: float) -> Floats: ...

    def draw(self, rng: np.random.Generator) -> Floats: ...


class LoneStack(Stack):
    """One joint distribution, whose `_given(cells, column)` is `Given` for rows of one pattern."""

    def __init__(self, only: Any) -> None:
        self.only = only

    @classmethod
    def of(cls, components: Sequence[Any]) -> "LoneStack | None":
        return cls(components[0]) if len(components) == 1 else None

    def log_densities(self, cells: Floats, out: Floats) -> None:
        out[0, : len(cells)] = self.only._log_density(cells)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        stds = np.sqrt(self.only.covariance.diagonal())
        out[0, : len(cells)] = (cells == cells) @ -(np.log(stds) + np.log(2 * np.pi) / 2)

    def conditionals(self, cells: Floats, column: int) -> "_InTurn":
        return _InTurn(self.only, cells, column)


@dataclass(frozen=True)
class _InTurn:
    """Each row has a number for every bin or point, so only a few rows' are held at once."""

    only: Any
    cells: Floats
    column: int

    def expected(self, weights: Floats) -> Floats:
        return self._asked(lambda given, _: given.expected())[0]

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        below = self._asked(lambda given, rows: given.below(values[rows]))[0]
        centre, whole = self.expected(weights), self.only._variable(self.column)
        # Where the tail is lost to rounding, the cell that is furthest out is the oddest.
        tail = np.maximum(2 * np.minimum(below, 1 - below), 0)
        return np.where(tail > 1e-12, np.log(tail), -28 - abs(values - centre) / whole.std)

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        return self._asked(lambda given, _: given.draw(rng))[0]

    def interval(self, weights: Floats, tail: float) -> tuple[Floats, Floats]:
        low, high = self._asked(lambda given, _: [given.quantile(p) for p in (tail, 1 - tail)], 2)
        return low, high

    def _asked(self, ask: Callable[[Given, Integers], Any], count: int = 1) -> Floats:
        answers = np.empty((count, len(self.cells)))
        size = max(_HELD // self.only._row_cost(self.column), 16)
        for alike, _ in patterns(self.cells == self.cells):
            rows = np.arange(len(self.cells))[alike]
            for first in range(0, len(rows), size):
                few = rows[first : first + size]
                answers[:, few] = ask(self.only._given(self.cells[few], self.column), few)
        return answers
