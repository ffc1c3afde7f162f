"""A stack: several distributions over the same columns, evaluated together on a block of rows."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from likely.arrays import Flags, Floats, Integers


class Conditionals(Protocol):
    """One column's distribution under each component, given each row's other cells.

    `weights` (components, rows) mix them, and are the components' responsibilities for each row.
    """

    def expected(self, weights: Floats) -> Floats:
        """The mean, or the likeliest label's code."""

    def log_usualness(self, weights: Floats, values: Floats) -> Floats:
        """Roughly the log of the chance of a value at least as far out as each of `values`."""

    def draw(self, components: Integers, rng: np.random.Generator) -> Floats:
        """One value for each row, from the given component."""


class Stack(ABC):
    """Components of one kind. A lone distribution is a stack of one."""

    groups_patterns = False  # whether rows that lack the same cells are quicker side by side
    bounds_mixtures = False  # whether `tail_probability` also holds for a stack of several

    @abstractmethod
    def log_densities(self, cells: Floats, out: Floats) -> None:
        """Set `out[k, row]` to component k's log density of the row's observed cells."""

    @abstractmethod
    def conditionals(self, cells: Floats, column: int) -> Conditionals:
        """The distributions of `column`, which is empty in every row."""

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        """As `log_densities`, for a usual row that lacks the same cells; up to a constant."""
        out[:] = 0

    def tail_probability(self, cells: Floats) -> Floats | None:
        """For a stack of one, the chance of a row as unusual, if there is a formula for it."""
        return None

    def tail_at(self, cells: Floats, log_density: Floats) -> Floats | None:
        """`tail_probability`, of rows whose density is known already."""
        tails = self.tail_probability(cells)
        return None if tails is None else np.fmax(tails, 0)

    def suspects(self, cells: Floats) -> Flags:
        """The cells that may be the most at odds with their rows. Each costs a pass to judge."""
        return np.ones(cells.shape, bool)

    def fill(self, cells: Floats, responsibilities: Floats) -> Floats:
        """The rows with each empty cell at its expected value."""
        filled, empty = cells.copy(), np.isnan(cells)
        for column in np.flatnonzero(empty.any(axis=0)).tolist():
            rows = np.flatnonzero(empty[:, column])
            filled[rows, column] = self.conditionals(cells[rows], column).expected(
                responsibilities[:, rows]
            )
        return filled

    def fill_at_once(self, cells: Floats, weights: Floats) -> Floats | None:
        """`fill` for the mixture with these weights, if that is quicker than in two steps."""
        return None

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        """The rows with their empty cells drawn jointly, from the given component of each."""
        filled, empty = cells.copy(), np.isnan(cells)
        for column in np.flatnonzero(empty.any(axis=0)).tolist():
            rows = np.flatnonzero(empty[:, column])
            filled[rows, column] = self.conditionals(filled[rows], column).draw(
                components[rows], rng
            )
        return filled


def chosen(probabilities: Floats, rng: np.random.Generator) -> Integers:
    """One position along the first axis for each row, with these probabilities."""
    cumulative = probabilities.cumsum(axis=0)
    return (cumulative <= rng.random(probabilities.shape[1]) * cumulative[-1]).sum(axis=0)


def certain(components: Integers, count: int) -> Floats:
    """The responsibilities of `count` components, where it is known which gave each row."""
    return (components == np.arange(count)[:, None]).astype(float)
