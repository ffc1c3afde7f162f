"""The design matrix of a block, in which a column of labels costs the same however many it has."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.data.block import Block
from likely.data.cells.labels import Vocabulary
from likely.kernels import design as kernels
from likely.kernels.tiles import room_for, scratch
from likely.models.regression.terms import Terms


class Products(NamedTuple):
    """Xᵀ W X, without the zeros between the labels of one column.

    Attributes:
        with_numbers: (terms and one more for the baselines, number terms).
        crossed: for each pair of label columns, a table of their labels' weights.
    """

    with_numbers: Floats
    crossed: tuple[Floats, ...]

    def merge(self, other: "Products") -> "Products":
        crossed = tuple(map(np.add, self.crossed, other.crossed))
        return Products(self.with_numbers + other.with_numbers, crossed)


class Design(NamedTuple):
    """The terms of some complete rows.

    Attributes:
        numbers: (number terms, rows and padding): 1, and then each number less its origin.
        codes: (label columns, rows): the position of each label's term. A baseline's is `count`.
    """

    layout: "Layout"
    numbers: Floats
    codes: Integers

    @property
    def places(self) -> Integers:
        return self.layout.places

    def linear(self, coefficients: Floats) -> Floats:
        """X β."""
        out = np.empty(self.numbers.shape[1])
        padded = np.append(coefficients, 0.0)
        kernels.linear_predictor(self.numbers, self.places, self.codes, padded, out)
        return out[: self.codes.shape[1]]

    def sums(self, values: Floats) -> Floats:
        """Xᵀ values."""
        out = np.zeros(self.layout.count + 1)
        kernels.add_term_sums(self.numbers, self.places, self.codes, self._per_row(values), out)
        return out[:-1]

    def products(self, weights: Floats) -> Products:
        out, weights = np.zeros((self.layout.count + 1, len(self.places))), self._per_row(weights)
        kernels.add_term_products(self.numbers, self.places, self.codes, weights, out)
        spans, crossed = self.layout.spans, []
        for a, b in itertools.combinations(range(len(spans)), 2):
            down, across = len(spans[a]) + 1, len(spans[b]) + 1  # the baselines come last
            first = np.minimum(self.codes[a] - spans[a].start, down - 1)
            second = np.minimum(self.codes[b] - spans[b].start, across - 1)
            table = np.bincount(first * across + second, weights, down * across)
            crossed.append(table.reshape(down, across)[:-1, :-1].astype(float, copy=False))
        return Products(out, tuple(crossed))

    def _per_row(self, values: Floats) -> Floats:
        if values.shape != self.codes.shape[1:]:  # kernels check no bounds
            raise ValueError(f"Expected {self.codes.shape[1]} values, not {values.shape}.")
        return np.ascontiguousarray(values, float)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each term is among the coefficients. `origin` has an entry for each, as in a `Line`."""

    terms: Terms
    origin: Floats

    @cached_property
    def count(self) -> int:
        return len(self._keys)

    @cached_property
    def places(self) -> Integers:
        """Of the intercept and the numbers."""
        return np.array([k for k, (_, label) in enumerate(self._keys) if label is None], np.int64)

    @cached_property
    def spans(self) -> list[range]:
        """Of each label column's terms."""
        spans, first = {}, 1
        for at in self.terms.predictors:
            size = len(self.terms.labels[at]) - 1 if at in self.terms.labels else 1
            spans[at], first = range(first, first + size), first + size
        return [spans[at] for at in self.terms.labels]

    def design(self, block: Block, passing: bool = False) -> Design:
        """Of rows that have every predictor, and no label but those of `terms`.

        A `passing` one is in this thread's scratch space, and is valid only until the next.
        """
        count, rows = len(self.places), len(block)
        numbers = scratch(count, rows, "design") if passing else np.empty((count, room_for(rows)))
        kernels.centre_columns(block.cells, self.columns, self.origin[self.places[1:]], numbers)
        codes = np.empty((len(self.spans), len(block)), np.int64)
        for out, at in zip(codes, self.terms.labels, strict=True):
            self._places_of(at, block.labels[at]).take(block.cells[:, at].astype(np.intp), out=out)
        return Design(self, numbers, codes)

    def matrix(self, products: Products) -> Floats:
        """(terms, terms)."""
        with_numbers = products.with_numbers[:-1]
        whole = np.diag(with_numbers[:, 0])  # the square of an indicator is itself
        whole[:, self.places], whole[self.places] = with_numbers, with_numbers.T
        parts = [slice(span.start, span.stop) for span in self.spans]
        for (a, b), table in zip(itertools.combinations(parts, 2), products.crossed, strict=True):
            whole[a, b], whole[b, a] = table, table.T
        return whole

    def eliminated(self, matrix: Floats) -> tuple[Floats, slice, Floats]:
        """A Schur complement, without the widest column of labels, whose own block is diagonal.

        With it come those labels' positions, and their rows of the others over that diagonal.
        """
        widest = max(self.spans, key=len, default=range(0))
        own = slice(widest.start, widest.stop)
        crossed = np.delete(matrix[own], own, axis=1)
        levers = crossed / matrix.diagonal()[own, None]
        others = np.delete(np.arange(len(matrix)), own)
        return matrix[np.ix_(others, others)] - crossed.T @ levers, own, levers

    def from_zero(self, coefficients: Floats) -> Floats:
        """With the intercept taken where every predictor is 0. Terms are on the last axis."""
        moved = coefficients.copy()
        moved[..., 0] -= coefficients[..., self.places] @ self.origin[self.places]
        return moved

    def from_origin(self, coefficients: Floats) -> Floats:
        """The reverse of `from_zero`."""
        moved = coefficients.copy()
        moved[..., 0] += coefficients[..., self.places] @ self.origin[self.places]
        return moved

    def translation(self, wider: "Layout") -> Floats:
        """The matrix that turns coefficients of `wider`, which has all these labels, into ours."""
        theirs = {key: k for k, key in enumerate(wider._keys)}
        matrix = np.zeros((self.count, wider.count + 1))  # the last column is for their baselines
        for k, key in enumerate(self._keys):
            matrix[k, theirs.get(key, -1)] = 1
        for (at, labels), span in zip(self.terms.labels.items(), self.spans, strict=True):
            baseline = theirs.get((at, labels[0]), -1)
            matrix[0, baseline], matrix[span.start : span.stop, baseline] = 1, -1
        matrix[0, wider.places] += self.origin[self.places] - wider.origin[wider.places]
        return matrix[:, :-1]

    @cached_property
    def _keys(self) -> tuple[tuple[int, object], ...]:
        return self.terms.keys()[:-1]

    @cached_property
    def columns(self) -> Integers:
        """The positions of the number predictors among the cells."""
        return np.array([self._keys[k][0] for k in self.places[1:]], np.int64)

    @cached_property
    def _last_met(self) -> dict[int, tuple[tuple[Label, ...], Integers]]:
        return {}

    def _places_of(self, at: int, labels: tuple[Label, ...]) -> Integers:
        """The position of each label's term. Most blocks have the labels of the one before."""
        met, places = self._last_met.get(at, (None, self.places))
        if met != labels:
            known, span = (
                Vocabulary(self.terms.labels[at]),
                self.spans[list(self.terms.labels).index(at)],
            )
            ranks = np.array([known.find(label) or 0 for label in labels], np.int64)
            places = np.where(ranks > 0, span.start + ranks - 1, self.count)
            self._last_met[at] = labels, places
        return places
