"""The table model's answers: worked out on each column's own scale, and valid in the user's."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.predictor import (
    ONE_COLUMN_GIVEN,
    Conditional,
    Given,
    NamedArrays,
    Predictor,
    Tail,
    by_name,
    is_soft,
)
from likely.data.block import Block
from likely.distributions.composite.log_scaled import logged
from likely.distributions.label_codes import encoded
from likely.distributions.rows.answers import MixedConditional, RowWise
from likely.distributions.rows.tail_probability import TailProbability
from likely.errors import DataError

_WIDEST_LOG_VARIANCE = 2.0


class TablePredictor(Predictor):
    """For a fit with `scaled` and `grouping`, whose family has `columns` and `shifts`."""

    scores_new_labels = True

    def __init__(self, fit: Any, names: tuple[str, ...]) -> None:
        super().__init__(names, fit.labels)
        self.fit, self.rows = fit, RowWise(fit.scaled)
        self.block_rows = min(self.rows.block_rows(len(names)), 2**15)
        self._tails = TailProbability(self.rows)

    def cells(self, block: Block) -> Floats:
        """The cells on their scales. A new label, or a value that has no log, becomes empty."""
        if block.side:
            raise DataError("noise= needs a normal, or a mixture of them, and not the table model.")
        cells = logged(block.cells, self.fit.estimator.shifts)[0]
        for at, new in self._new_labels(block).items():
            cells = cells.copy(order="F")
            cells[new, at] = np.nan
        return cells

    def log_density(self, block: Block) -> Floats:
        return self.rows.log_density(self.cells(block)) + self._extra_log_density(block)

    def tail(self, block: Block) -> Tail:
        cells = self.cells(block)
        scaled = self.rows.log_density(cells)
        tail, strange = self._tails(cells, scaled), np.isnan(cells) & ~np.isnan(block.cells)
        for at in np.flatnonzero(strange.any(axis=0)).tolist():
            tail = np.where(strange[:, at], np.minimum(tail, self._chance(at)), tail)
        return Tail(scaled + self._extra_log_density(block), tail)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        cells = self.cells(block)
        columns, expected = self.rows.oddest(cells)
        for at in np.unique(columns).tolist():
            expected[columns == at] = self._restored(expected[columns == at], at)
        strange = np.isnan(cells) & ~np.isnan(block.cells)
        for at in np.flatnonzero(strange.any(axis=0)).tolist():
            if self._chance(at) < level:
                rows = block.take(strange[:, at])
                columns[strange[:, at]] = at
                expected[strange[:, at]] = (
                    self.probabilities(rows, at).argmax(axis=1)
                    if at in self.labels
                    else self.conditional(rows, at).mean()
                )
        return columns, expected

    def _chance(self, column: int) -> float:
        """Of a cell that the model has no place for."""
        return self.fit.estimator.columns[column].novelty * (column in self.labels)

    @property
    def component_numbers(self) -> Integers:
        return self.fit.component_numbers

    @property
    def draw_rows(self) -> int:
        return 256 * self.fit.members[0].count

    def responsibilities(self, block: Block) -> Floats:
        shares, count = (
            self._grouping.responsibilities(self.cells(block)),
            len(self.fit.component_numbers),
        )
        return np.add.reduceat(shares, np.arange(count), axis=1)

    def conditional(self, block: Block, column: int) -> Conditional:
        return _Unscaled(self, self.rows.conditional(self.cells(block), column), column)

    def probabilities(self, block: Block, column: int) -> Floats:
        return self.rows.conditional(self.cells(block), column).probabilities()

    def expected(self, scaled: MixedConditional, column: int) -> Floats:
        """On a log scale a Student t has no mean, so each component is taken as log-normal."""
        shift = self.fit.estimator.shifts.get(column)
        if shift is None:
            return scaled.mean()
        given, shares, order = scaled
        logs = given.locations + np.minimum(given.scales**2, _WIDEST_LOG_VARIANCE) / 2
        most = np.log(self._reach(column)[1] + shift)
        means = np.einsum("kr,kr->r", shares, np.exp(np.minimum(logs, most))) - shift
        return means if order is None else means[order.argsort()]

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        rows, cells, empty = self.rows, self.cells(block), np.isnan(block.cells)
        filled = rows.filled(cells, rng)
        for at in self.fit.estimator.shifts if rng is None else ():
            if len(lacking := np.flatnonzero(empty[:, at])):
                means = self.expected(rows.conditional(cells[lacking], at), at)
                filled[lacking, at] = np.log(means + self.fit.estimator.shifts[at])
        return self._all_restored(filled if rng is None else self._with_zeros(filled))

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        shifts, whole = self.fit.estimator.shifts, self.fit.scaled
        if given and len(self.names) == 1:
            raise DataError(ONE_COLUMN_GIVEN)
        if given:  # for its errors, which are in the user's units
            self.fit.distribution.condition(by_name(given, self.fit.distribution))
        scaled = {at: np.log(x + shifts[at]) if at in shifts else x for at, x in given.items()}
        free = [at for at in range(len(self.names)) if at not in given or is_soft(given[at])]
        cells = np.zeros((n, len(self.names)))
        cells[:, free] = whole.condition(scaled)._draw_cells(n, rng)
        drawn = self.columns(self._all_restored(self._with_zeros(cells)))
        for at in given.keys() - free:
            labels, name = self.labels.get(at), self.names[at]
            value = np.full(n, encoded(given[at], labels, name) if labels else float(given[at]))
            drawn[name] = self.written(value, at)
        return drawn

    def _all_restored(self, cells: Floats) -> Floats:
        for at in range(cells.shape[1]):
            cells[:, at] = self._restored(cells[:, at], at)
        return cells

    def _restored(self, values: Floats, column: int) -> Floats:
        if column in self.labels:
            return values
        valid = self._valid(self._unscaled(values, column), column)
        return np.rint(valid) if self.fit.estimator.columns[column].whole else valid

    @cached_property
    def _grouping(self) -> RowWise:
        return RowWise(self.fit.grouping)

    def _unscaled(self, values: Floats, column: int) -> Floats:
        shift = self.fit.estimator.shifts.get(column)
        return values if shift is None else np.exp(np.minimum(values, 700)) - shift

    def _valid(self, values: Floats, column: int) -> Floats:
        return np.clip(values, *self._reach(column))

    def _reach(self, column: int) -> tuple[float, float]:
        return self.fit.estimator.columns[column].reach

    def _with_zeros(self, cells: Floats) -> Floats:
        """Draws, with the lowest at exactly 0 as often as the data were. The model blurs a pile."""
        for at, (edge, zero) in self._piles.items():
            cells[cells[:, at] <= edge, at] = zero
        return cells

    @cached_property
    def _piles(self) -> dict[int, tuple[float, float]]:
        return {
            at: (self.fit.scaled.marginal(at).quantile(own.zeros), -np.inf if own.shift else 0.0)
            for at, own in enumerate(self.fit.estimator.columns)
            if own.zeros > 0.05 and not own.whole
        }

    def _new_labels(self, block: Block) -> dict[int, Any]:
        return {
            at: block.cells[:, at] >= len(known)
            for at, known in self.labels.items()
            if len(block.labels[at]) > len(known)
        }

    def _extra_log_density(self, block: Block) -> Floats:
        """The log scales' slopes, and the chance of each cell that the model has no place for."""
        cells, extra = block.cells.copy(order="F"), np.zeros(len(block))
        for at, shift in self.fit.estimator.shifts.items():
            too_low = cells[:, at] + shift <= 0
            cells[too_low, at] = np.nan
            extra[too_low] += np.log(self.fit.estimator.columns[at].novelty)
        extra += logged(cells, self.fit.estimator.shifts)[1]
        for at, new in self._new_labels(block).items():
            extra[new] += np.log(self.fit.estimator.columns[at].novelty)
        return extra


class _Unscaled(NamedTuple):
    predictor: TablePredictor
    scaled: MixedConditional
    column: int

    def mean(self) -> Floats:
        return self.predictor._valid(self.predictor.expected(self.scaled, self.column), self.column)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = (
            self.predictor._valid(self.predictor._unscaled(end, self.column), self.column)
            for end in self.scaled.interval(level)
        )
        return lower, upper
