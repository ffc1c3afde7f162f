"""A regression's target and answers, averaged over draws of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.predictor import Conditional, Given, Tail
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.independent import NumberStack
from likely.distributions.rows.tail_probability import TailProbability
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.models.regression.line import Line
from likely.models.regression.predictor import LinePredictor


@dataclass(frozen=True, eq=False, repr=False)
class AveragedLine(Distribution):
    """A mixture of `lines`, which like each of them describes the target given the predictors."""

    weights: Floats
    lines: list[Line]

    def condition(self, values: Mapping[Any, Any]) -> Product:
        """The distribution of the target, given predictors by name or position."""
        terms = self.lines[0].terms
        parts = [line.condition(values).marginal(0) for line in self.lines]
        return Product({terms.columns[terms.target]: Mixture(self.weights, parts)})

    def logpdf(self, x: Any) -> Floats:
        logs = np.array([line.logpdf(x) for line in self.lines])
        return np.logaddexp.reduce(logs + np.log(self.weights)[:, None], axis=0)

    _whole_row = _draw = entropy = expect = Line._whole_row  # type: ignore[assignment]
    mean = mode = property(Line._whole_row)
    _drawing = Line._drawing

    def __repr__(self) -> str:
        return f"<the average of {len(self.lines)} lines>"


class AveragedPredictor(LinePredictor):
    """Each row's target has a mixture of its own, over the lines. `line` is at their mean."""

    def __init__(self, line: Line, whole: Line | AveragedLine) -> None:
        super().__init__(line, StudentT(line.df or np.inf))
        self.whole = whole if isinstance(whole, AveragedLine) else AveragedLine(np.ones(1), [whole])
        self.block_rows = 2048

    def log_density(self, block: Block) -> Floats:
        return self._mixtures(block).log_density(block.cells[:, self.reasons])

    def tail(self, block: Block) -> Tail:
        rows, cells = self._mixtures(block), block.cells[:, self.reasons]
        log_density = rows.log_density(cells)
        return Tail(log_density, TailProbability(rows)(cells, log_density))

    def conditional(self, block: Block, column: int) -> Conditional:
        centre = super().conditional(block, column).mean()
        return _Centred(centre, self._mixtures(block).conditional(np.zeros((len(block), 1)), 0))

    def _drawn_cells(self, n: int, given: Given, rng: np.random.Generator) -> Floats:
        cells = super()._drawn_cells(n, given, rng)
        rows = self._mixtures(Block(cells, labels=self.labels))
        cells[:, self.reasons] = rows.filled(np.full((n, 1), np.nan), rng)
        return cells

    def _mixtures(self, block: Block) -> RowWise:
        block = replace(block, cells=self.known_cells(block))
        parts: list[Any] = []
        for line in self.whole.lines:
            found = line.targets(block)
            shown = found.centre + line.origin[-1], found.spread
            parts.append(StudentT(line.df, *shown) if line.df else Normal(*shown))
        return RowWise(Mixture(self.whole.weights, [Normal(0, 1)] * len(parts)), NumberStack(parts))


class _Centred(NamedTuple):
    """A mixture whose mean is known more exactly than its few components give it."""

    centre: Floats
    mixture: Conditional

    def mean(self) -> Floats:
        return self.centre

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self.mixture.interval(level)
