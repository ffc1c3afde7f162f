"""Stacks of one-variable distributions, and of products of independent groups of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.joint import Joint
from likely.distributions.normal import Normal
from likely.distributions.rows.conditionals import Labels, Numbers, log_two_sided
from likely.distributions.rows.gaussian import DiagonalStack
from likely.distributions.rows.stack import Conditionals, Stack
from likely.distributions.univariate import Univariate


class NumberStack(Stack):
    """Distributions of one number, of any kinds."""

    def __init__(self, parts: Sequence[Univariate]) -> None:
        self.parts = parts

    def log_densities(self, cells: Floats, out: Floats) -> None:
        x = cells[:, 0]
        for row, part in zip(out, self.parts, strict=True):
            row[: len(x)] = np.where(x == x, part.logpdf(x), 0)

    def conditionals(self, cells: Floats, column: int) -> Numbers:
        return Numbers(self.parts)

    def tail_probability(self, cells: Floats) -> Floats:
        return np.where(
            cells == cells, np.exp(log_two_sided(self.parts[0], cells[:, 0]))[:, None], 1
        )[:, 0]


class LabelStack(Stack):
    """Distributions of one label, from their probabilities (components, labels)."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities
        with np.errstate(divide="ignore"):
            self._logs = np.pad(np.log(probabilities), [(0, 0), (0, 1)])  # the last is for empty

    def log_densities(self, cells: Floats, out: Floats) -> None:
        out[:, : len(cells)] = self._logs[:, np.nan_to_num(cells[:, 0], nan=-1).astype(np.intp)]

    def conditionals(self, cells: Floats, column: int) -> Labels:
        return Labels(self.probabilities[:, None])


class ProductStack(Stack):
    """Components that are each a product over the same groups of columns."""

    def __init__(self, groups: Sequence[tuple[list[int], Stack]]) -> None:
        self.groups = groups
        self.groups_patterns = any(stack.groups_patterns for _, stack in groups)

    def log_densities(self, cells: Floats, out: Floats) -> None:
        self._add("log_densities", cells, out)

    def typical_log_densities(self, cells: Floats, out: Floats) -> None:
        self._add("typical_log_densities", cells, out)

    def conditionals(self, cells: Floats, column: int) -> Conditionals:
        columns, stack = next(group for group in self.groups if column in group[0])
        return stack.conditionals(cells[:, columns], columns.index(column))

    def fill(self, cells: Floats, shares: Floats) -> Floats:
        filled = np.empty(cells.shape)
        for columns, stack in self.groups:
            filled[:, columns] = stack.fill(cells[:, columns], shares)
        return filled

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        filled = np.empty(cells.shape)
        for columns, stack in self.groups:
            filled[:, columns] = stack.draw(cells[:, columns], components, rng)
        return filled

    def _add(self, term: str, cells: Floats, out: Floats) -> None:
        out[:], own = 0, np.zeros(out.shape)
        for columns, stack in self.groups:
            getattr(stack, term)(cells[:, columns], own)
            out += own


def stack_of(components: Sequence[Any]) -> Stack | None:
    """These distributions as one stack, if their kind has one."""
    first = components[0]
    if all(type(part) is Normal and not part._shape for part in components):
        means, variances = np.array([[[part.mean, part.variance]] for part in components]).T
        if np.all((variances > 1e-300) & (variances < 1e300)):
            return DiagonalStack(means.T, variances.T)
    if isinstance(first, Univariate):
        return NumberStack(components)
    if any(type(part) is not type(first) for part in components):
        return None
    if isinstance(first, Joint):
        return first._stack(components)
    return LabelStack(np.array([part.pdf(list(first.labels)) for part in components]))
