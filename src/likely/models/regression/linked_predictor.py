"""The predictor of a regression with a family."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.predictor import Conditional, Given, NamedArrays, Predictor, Tail
from likely.data.block import Block
from likely.data.censored import is_censored, limits
from likely.distributions.scalar.student_t import StudentT
from likely.models.regression.conditional import LinkedLine
from likely.models.regression.predictor import LinePredictor
from likely.models.regression.row_mixture import RowMixture


class LinkedPredictor(Predictor):
    """Only the target is judged or predicted. Empty predictors are integrated out."""

    reads_censored = True

    def __init__(self, line: LinkedLine) -> None:
        super().__init__(line.layout.terms.columns, line.labels)
        self.line, self.terms = line, line.layout.terms
        self.block_rows = max(2**14 // (len(line.weights) * len(line.link.parts)), 512)

    @property
    def reasons(self) -> Sequence[int]:
        return [self.terms.target]

    def log_density(self, block: Block) -> Floats:
        return self.each(block, RowMixture.log_density)

    def tail(self, block: Block) -> Tail:
        both = self.each(block, lambda own: np.c_[own.log_density(), own.tail()])
        return Tail(both[:, 0], both[:, 1])

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        return np.full(len(block), self.terms.target), self.each(block, _expected)

    def conditional(self, block: Block, column: int) -> Conditional:
        self.terms.require_target(column)
        if is_censored(block.side):  # a censored row has lasted until its lower bound
            lower, upper, entry, _ = limits(block)
            after = np.where(lower < upper, np.maximum(lower, entry), entry)
            block = replace(block, side={**block.side, "after": after})
        return _Targets(self, block)

    def probabilities(self, block: Block, column: int) -> Floats:
        self.terms.require_target(column)
        return self.each(block, RowMixture.probabilities)

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        cells, at = self.known_cells(block).copy(), self.terms.target
        lacking = np.flatnonzero(np.isnan(cells[:, self.terms.predictors]).any(axis=1))
        if len(lacking):
            filler, others = LinePredictor(self.line.predictors, StudentT(np.inf)), cells[lacking]
            others[:, at] = np.nan
            cells[lacking] = filler.with_predictors(others, rng)
            cells[:, at] = block.cells[:, at]
        if len(rows := np.flatnonzero(np.isnan(cells[:, at]))):
            if rng is None:  # a mean is over the empty predictors, and not at their own means
                cells[rows, at] = self.each(block.take(rows), _expected)
            else:
                filled = replace(block.take(rows), cells=cells[rows])
                cells[rows, at] = self.each(filled, lambda own: own.draw(rng))
        return cells

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        cells = np.full((n, len(self.names)), np.nan)
        for at, value in given.items():
            cells[:, at] = self.line.coded(at, value)
        return self.columns(self.fill(Block(cells, labels=self.labels), rng))

    def each(self, block: Block, answer: Callable[[RowMixture], Floats]) -> Floats:
        """An answer for each row, along the first axis."""
        self.known_cells(block)
        found = [(rows, answer(own)) for rows, own in self.line.mixtures(block)]
        answers = np.empty((len(block), *(found[0][1].shape[1:] if found else ())))
        for rows, own in found:
            answers[rows] = own
        return answers


class _Targets(NamedTuple):
    predictor: LinkedPredictor
    block: Block

    def mean(self) -> Floats:
        return self.predictor.each(self.block, RowMixture.mean)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        tails = (1 + level) / 2, (1 - level) / 2
        ends = self.predictor.each(self.block, lambda own: np.transpose([*map(own.isf, tails)]))
        return ends[:, 0], ends[:, 1]


def _expected(own: RowMixture) -> Floats:
    return own.probabilities().argmax(axis=1).astype(float) if own.link.outcomes else own.mean()
