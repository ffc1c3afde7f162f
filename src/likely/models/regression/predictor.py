"""The predictor of a regression."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.predictor import Conditional, Given, NamedArrays, Predictor, Symmetric, Tail
from likely.data.block import Block
from likely.distributions.rows.stack import chosen
from likely.distributions.scalar.student_t import StudentT
from likely.models.regression.line import Line, Targets

_BLOCK_CELLS = 2**18  # so that each step's arrays stay in cache


class LinePredictor(Predictor):
    """Only the target is judged or predicted. Empty predictors are integrated out.

    Args:
        noise: of a new row's residual over its spread.
        doubt: the moves of the coefficients that stand for their errors, if they are not known.
        resists: whether the fit is robust, and so must not excuse a far residual because the
            predictors are far too.
        weights: what the loss makes of rows that are so many scales from the line.
    """

    def __init__(
        self,
        line: Line,
        noise: StudentT,
        doubt: Floats | None = None,
        resists: bool = False,
        weights: Callable[[Floats], Floats] = np.ones_like,
    ) -> None:
        super().__init__(line.terms.columns, line.terms.labels)
        self.line, self.noise, self.doubt = line, noise, doubt
        self.resists, self.weights = resists, weights
        self.block_rows = max(_BLOCK_CELLS // len(line.origin), 2048)

    @property
    def reasons(self) -> Sequence[int]:
        return [self.line.terms.target]

    def log_density(self, block: Block) -> Floats:
        return self.line.log_densities(self._targets(block))

    def tail(self, block: Block) -> Tail:
        line, found = self.line, self._targets(block)
        spreads = line.spreads(found, None if self.resists else self.doubt)
        probability = 2 * self.noise.sf(line.sizes(found, spreads))
        weights = self.weights(line.sizes(found, found.spread))
        return Tail(line.log_densities(found), probability, {"weight": weights})

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        centres = self._targets(block).centre + self.line.origin[-1]
        return np.full(len(block), self.line.terms.target), centres

    def conditional(self, block: Block, column: int) -> Conditional:
        self.line.terms.require_target(column)
        line, found = self.line, self._targets(block)
        return Symmetric(
            found.centre + line.origin[-1], line.spreads(found, self.doubt), self.noise
        )

    def probabilities(self, block: Block, column: int) -> Floats:
        self.line.terms.require_target(column)
        return super().probabilities(block, column)

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        line, cells = self.line, self.known_cells(block).copy()
        at = line.terms.target
        if len(rows := np.flatnonzero(np.isnan(np.delete(cells, at, axis=1)).any(axis=1))):
            cells[rows] = self.with_predictors(cells[rows], rng)
        rows = np.flatnonzero(np.isnan(cells[:, at]))
        found = line.targets(Block(cells[rows], labels=block.labels))
        cells[rows, at] = found.centre + line.origin[-1]
        if rng is not None:
            noise = StudentT(line.df or np.inf).sample(len(rows), rng)
            cells[rows, at] += line.spreads(found) * noise
        return cells

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self.columns(self._drawn_cells(n, given, rng))

    def _drawn_cells(self, n: int, given: Given, rng: np.random.Generator) -> Floats:
        cells = np.full((n, len(self.names)), np.nan)
        for at, value in given.items():
            cells[:, at] = self.line.terms.coded(at, value)
        return self.fill(Block(cells, labels=self.labels), rng)

    def _targets(self, block: Block) -> Targets:
        return self.line.targets(replace(block, cells=self.known_cells(block)))

    def with_predictors(self, cells: Floats, rng: np.random.Generator | None) -> Floats:
        """Labels are filled in turn, by their indicators' expected values, and then numbers."""
        line, terms, everyone = self.line, self.line.terms, np.ones((1, len(cells)))
        positions = np.array([at for at, _ in terms.keys()[1:]])

        def known() -> Floats:
            return terms.expanded(Block(cells, labels=terms.labels), line.origin)[1:].T

        for at in terms.labels:
            chances = line.joint.fill(known(), everyone)[:, positions == at].T
            chances = np.maximum(np.vstack([1 - chances.sum(axis=0), chances]), 0)
            codes = chances.argmax(axis=0) if rng is None else chosen(chances / chances.sum(0), rng)
            cells[:, at] = np.where(np.isnan(cells[:, at]), codes, cells[:, at])
        if rng is None:
            filled = line.joint.fill(known(), everyone)
        else:
            filled = line.joint.draw(known(), np.zeros(len(cells), np.int64), rng)
        for term, at in enumerate(positions[:-1]):
            empty = np.isnan(cells[:, at])
            cells[empty, at] = filled[empty, term] + line.origin[1 + term]
        return cells
