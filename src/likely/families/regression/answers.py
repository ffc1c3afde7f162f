"""A regression's answers for one block of rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.rows.stack import chosen
from likely.distributions.student_t import StudentT
from likely.errors import DataError
from likely.families.questions import Columns, Questions
from likely.families.regression.line import Line, Targets

if TYPE_CHECKING:
    from likely.families.regression.fit import LineFit

_BLOCK_CELLS = 2**18  # so that each step's arrays stay in cache


class LineQuestions(Questions):
    """Only the target is judged or predicted. Empty predictors are integrated out."""

    fit: "LineFit"

    @property
    def line(self) -> Line:
        return self.fit.distribution

    @property
    def block_rows(self) -> int:
        return max(_BLOCK_CELLS // len(self.line.origin), 2048)

    def log_density(self, block: Block) -> Floats:
        return self.line.log_densities(self._targets(block))

    def score(self, block: Block, level: float) -> Columns:
        line, found = self.line, self._targets(block)
        # A robust fit must not excuse a far residual because the predictors are far too.
        doubt = None if self.fit.resists else self.fit.errors.moves
        tail = 2 * self.fit.new_noise.sf(line.sizes(found, line.spreads(found, doubt)))
        outlier = tail < level
        return {
            "log_density": line.log_densities(found),
            "tail_probability": tail,
            "outlier": outlier,
            "reason": np.where(outlier, np.array(self.names[line.terms.target], object), None),  # type: ignore[call-overload]
            "expected": np.where(outlier, found.centre + line.origin[-1], np.nan),
            "weight": self.fit.weights(line.sizes(found, found.spread)),
        }

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        line, target = self.line, self.names[self.line.terms.target]
        if column != line.terms.target:
            raise DataError(
                f"This regression predicts {target!r}, not {self.names[column]!r}. "
                "Fit another, or a model of all the columns."
            )
        if probabilities:
            raise DataError(f"probabilities is for labels, and {target!r} is a number.")
        return dict(
            zip(("prediction", "lower", "upper"), self._predicted(block, level), strict=True)
        )

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        line, cells = self.line, self.cells(block).copy()
        at = line.terms.target
        if len(rows := np.flatnonzero(np.isnan(np.delete(cells, at, axis=1)).any(axis=1))):
            cells[rows] = self._with_predictors(cells[rows], rng)
        rows = np.flatnonzero(np.isnan(cells[:, at]))
        found = line.targets(Block(cells[rows], labels=block.labels))
        cells[rows, at] = found.centre + line.origin[-1]
        if rng is not None:
            noise = StudentT(line.df or np.inf).sample(len(rows), rng)
            cells[rows, at] += line.spreads(found) * noise
        return self.columns(cells)

    def sample(self, n: int, given: dict[int, Any], rng: np.random.Generator) -> Columns:
        cells = np.full((n, len(self.names)), np.nan)
        for at, value in given.items():
            cells[:, at] = self.line.coded(at, value)
        return self.impute(Block(cells, labels=self.labels), rng)

    def _predicted(self, block: Block, level: float) -> tuple[Floats, Floats, Floats]:
        line = self.line
        found = self._targets(block)
        reach = self.fit.new_noise.isf((1 - level) / 2) * line.spreads(found, self.fit.errors.moves)
        centre = found.centre + line.origin[-1]
        return centre, centre - reach, centre + reach

    def _targets(self, block: Block) -> Targets:
        return self.line.targets(replace(block, cells=self.cells(block)))

    def _with_predictors(self, cells: Floats, rng: np.random.Generator | None) -> Floats:
        """Labels are filled in turn, by their indicators' expected values, and then numbers."""
        line, terms, everyone = self.line, self.line.terms, np.ones((1, len(cells)))
        positions = np.array([at for at, _ in terms.keys()[1:]])

        def known() -> Floats:
            return terms.expanded(Block(cells, labels=terms.labels), line.origin)[1:].T

        for at in terms.labels:
            shares = line.joint.fill(known(), everyone)[:, positions == at].T
            shares = np.maximum(np.vstack([1 - shares.sum(axis=0), shares]), 0)
            codes = shares.argmax(axis=0) if rng is None else chosen(shares / shares.sum(0), rng)
            cells[:, at] = np.where(np.isnan(cells[:, at]), codes, cells[:, at])
        if rng is None:
            filled = line.joint.fill(known(), everyone)
        else:
            filled = line.joint.draw(known(), np.zeros(len(cells), np.int64), rng)
        for term, at in enumerate(positions[:-1]):
            empty = np.isnan(cells[:, at])
            cells[empty, at] = filled[empty, term] + line.origin[1 + term]
        return cells
