"""Stacks of multinomials, in which each row is judged given its own total."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.rows.conditionals import Univariates, log_two_sided
from likely.distributions.rows.stack import Stack


class CountVectorStack(Stack):
    """Multinomials or Dirichlet-multinomials, with a column for each label.

    Some of the counts, given their own total, are again of the same kind. Only a row that is
    wholly empty uses a component's `trials`.
    """

    bounds_mixtures = True

    def __init__(self, parts: Sequence[CountVector]) -> None:
        self.parts = parts

    def log_densities(self, cells: Floats, out: Floats) -> None:
        counts, seen = np.nan_to_num(cells), cells == cells
        for row, part in zip(out, self.parts, strict=True):
            row[: len(cells)] = part._log_given_total(counts, seen)

    def conditionals(self, cells: Floats, column: int) -> Univariates:
        """With the total unknown, a count is negative binomial, in proportion to the others."""
        seen, totals = cells == cells, np.nansum(cells, axis=1).clip(1)
        parts = []
        for part in self.parts:
            value, others = part._values[column], seen @ part._values
            known = others > 0
            others = np.where(known, others, part._values.sum())
            total = np.where(known, totals, max(part.trials, 1))
            size = 1 / (1 / total + part._dispersion(value) + part._dispersion(others))
            parts.append(NegativeBinomial(size, np.maximum(total * value / others, 1e-300)))
        return Univariates(parts)

    def tail_probability(self, cells: Floats) -> Floats:
        """Bonferroni's bound over the columns, under the component that is least surprised."""
        counts, seen = np.nan_to_num(cells), cells == cells
        tests = np.count_nonzero(seen, axis=1)
        tests -= tests == 2  # two counts with a known total are one test
        totals, tails = np.rint(counts.sum(axis=1, keepdims=True)).clip(0), np.zeros(len(cells))
        for part in self.parts:
            others = np.maximum((seen @ part._values)[:, None] - seen * part._values, 1e-300)
            logs = log_two_sided(part._count(totals, part._values, others), counts)
            tails = np.maximum(tails, tests.clip(1) * np.exp(np.where(seen, logs, 0).min(axis=1)))
        return np.minimum(tails, 1)

    def draw(self, cells: Floats, components: Integers, rng: np.random.Generator) -> Floats:
        cells, empty = cells.copy(), np.isnan(cells).all(axis=1)
        for k, part in enumerate(self.parts):
            rows = np.flatnonzero(empty & (components == k))
            cells[rows] = part._draw(len(rows), rng)
        return super().draw(cells, components, rng)
