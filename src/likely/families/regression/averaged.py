"""A regression's target and answers, averaged over draws of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.mixture import Mixture
from likely.distributions.normal import Normal
from likely.distributions.product import Product
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.independent import NumberStack
from likely.distributions.rows.tail_probability import TailProbability
from likely.distributions.student_t import StudentT
from likely.families.questions import Columns
from likely.families.regression.answers import LineQuestions
from likely.families.regression.line import Line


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

    def __repr__(self) -> str:
        return f"<the average of {len(self.lines)} lines>"


class AveragedQuestions(LineQuestions):
    """Each row's target has a mixture of its own."""

    fit: Any
    block_rows = 2048

    @cached_property
    def line(self) -> Line:
        """At the posterior mean."""
        return self.fit.family.at(self.fit.parameters, self.fit.summary)

    def log_density(self, block: Block) -> Floats:
        return self.score(block, 0.5)["log_density"]

    def score(self, block: Block, level: float) -> Columns:
        at, rows = self.line.terms.target, self._mixtures(block)
        cells = block.cells[:, [at]]
        log_density = rows.log_density(cells)
        tail = TailProbability(rows)(cells, log_density)
        outlier, expected = tail < level, self._targets(block).centre + self.line.origin[-1]
        return {
            "log_density": log_density,
            "tail_probability": tail,
            "outlier": outlier,
            "reason": np.array([None, self.names[at]], object)[outlier.astype(int)],
            "expected": np.where(outlier, expected, np.nan),
        }

    def sample(self, n: int, given: dict[int, Any], rng: np.random.Generator) -> Columns:
        drawn, at = super().sample(n, given, rng), self.line.terms.target
        columns = [
            np.array([*map(self.labels[k].index, own)], float) if k in self.labels else own
            for k, own in enumerate(drawn.values())
        ]
        rows = self._mixtures(Block(np.column_stack(columns), labels=self.labels))
        return drawn | {self.names[at]: rows.filled(np.full((n, 1), np.nan), rng)[:, 0]}

    def _predicted(self, block: Block, level: float) -> tuple[Floats, Floats, Floats]:
        def ask(given: Any, shares: Floats) -> Floats:
            return np.array(given.interval(shares, (1 - level) / 2)).T

        lower, upper = self._mixtures(block).about(np.zeros((len(block), 1)), 0, ask).T
        return self._targets(block).centre + self.line.origin[-1], lower, upper

    def _mixtures(self, block: Block) -> RowWise:
        whole, block = self.fit.distribution, replace(block, cells=self.cells(block))
        weights, lines = getattr(whole, "weights", [1.0]), getattr(whole, "lines", [whole])
        parts: list[Any] = []
        for line in lines:
            found = line.targets(block)
            shown = found.centre + line.origin[-1], found.spread
            parts.append(StudentT(line.df, *shown) if line.df else Normal(*shown))
        return RowWise(Mixture(weights, [Normal(0, 1)] * len(parts)), NumberStack(parts))
