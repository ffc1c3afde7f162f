"""The table model's answers: worked out on each column's own scale, and valid in the user's."""

from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.distributions.label_codes import encoded
from likely.distributions.log_scaled import logged
from likely.distributions.rows.answers import RowWise
from likely.errors import DataError
from likely.families.questions import Columns, Questions, is_soft

_WIDEST_LOG_VARIANCE = 2.0


class TableQuestions(Questions):
    """For a fit with `scaled` and `grouping`, whose family has `columns` and `shifts`."""

    fit: Any

    @cached_property
    def rows(self) -> RowWise:
        return RowWise(self.fit.scaled)

    def rows_for(self, block: Block, usual: RowWise | None = None) -> RowWise:
        if block.side:
            raise DataError("noise= needs a normal, or a mixture of them, and not the table model.")
        return usual or self.rows

    def cells(self, block: Block, ignored: int | None = None) -> Floats:
        """The cells on their scales. A new label, or a value that has no log, becomes empty."""
        cells = logged(block.cells, self.fit.family.shifts)[0]
        for at, new in self._new_labels(block).items():
            cells = cells.copy(order="F")
            cells[new, at] = np.nan
        return cells

    def log_density(self, block: Block) -> Floats:
        return self.rows_for(block).log_density(self.cells(block)) + self._extra_log_density(block)

    def score(self, block: Block, level: float) -> Columns:
        cells, columns = self.cells(block), self.fit.family.columns
        scaled = self.rows_for(block).log_density(cells)
        tail = self.tail(cells, scaled)
        chances = [own.novelty * bool(own.labels) for own in columns]
        strange = np.isnan(cells) & ~np.isnan(block.cells)
        for at in np.flatnonzero(strange.any(axis=0)).tolist():
            tail = np.where(strange[:, at], np.minimum(tail, chances[at]), tail)
        scores = self.scores(block, cells, scaled + self._extra_log_density(block), tail, level)
        for at in np.flatnonzero(strange.any(axis=0)).tolist():
            if chances[at] >= level:
                continue
            rows = np.flatnonzero(strange[:, at])
            scores["reason"][rows] = self.names[at]
            scores["expected"][rows] = self.predict(block.take(rows), at, 0.5, False)["prediction"]
        return scores

    def responsibilities(self, block: Block) -> Floats:
        shares, count = (
            self._grouping.responsibilities(self.cells(block)),
            len(self.fit.component_numbers),
        )
        return np.add.reduceat(shares, np.arange(count), axis=1)

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        answers = super().predict(block, column, level, probabilities)
        if column not in self.labels:
            answers["lower"] = self._valid(self._unscaled(answers["lower"], column), column)
            answers["upper"] = self._valid(self._unscaled(answers["upper"], column), column)
            answers["prediction"] = self._valid(answers["prediction"], column)
        return answers

    def expected(self, given: Any, shares: Floats, column: int) -> Floats:
        """On a log scale a Student t has no mean, so each component is taken as log-normal."""
        shift = self.fit.family.shifts.get(column)
        if shift is None:
            return given.expected(shares)
        logs = given.locations + np.minimum(given.scales**2, _WIDEST_LOG_VARIANCE) / 2
        most = np.log(self._reach(column)[1] + shift)
        return np.einsum("kr,kr->r", shares, np.exp(np.minimum(logs, most))) - shift

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        rows, cells, empty = self.rows_for(block), self.cells(block), np.isnan(block.cells)
        filled = rows.filled(cells, rng)
        for at in self.fit.family.shifts if rng is None else ():
            if len(lacking := np.flatnonzero(empty[:, at])):
                means = rows.about(cells[lacking], at, lambda g, s, at=at: self.expected(g, s, at))  # type: ignore[misc]
                filled[lacking, at] = np.log(means + self.fit.family.shifts[at])
        return self.columns(filled if rng is None else self._with_zeros(filled))

    def sample(self, n: int, given: dict[int, Any], rng: np.random.Generator) -> Columns:
        shifts, whole = self.fit.family.shifts, self.fit.scaled
        if given and len(self.names) == 1:
            raise DataError("given= needs a model of several columns, which depend on each other.")
        if given:
            self.fit.distribution.condition(
                self.named(given)
            )  # for its errors, which are in the user's units
        scaled = {at: np.log(x + shifts[at]) if at in shifts else x for at, x in given.items()}
        free = [at for at in range(len(self.names)) if at not in given or is_soft(given[at])]
        cells = np.zeros((n, len(self.names)))
        cells[:, free] = whole.condition(scaled)._draw_cells(n, rng)
        drawn = self.columns(self._with_zeros(cells))
        for at in given.keys() - free:
            labels, name = self.labels.get(at), self.names[at]
            value = np.full(n, encoded(given[at], labels, name) if labels else float(given[at]))
            drawn[name] = super().written(value, at)
        return drawn

    def written(self, values: Any, column: int) -> Any:
        if column in self.labels:
            return super().written(values, column)
        valid = self._valid(self._unscaled(values, column), column)
        return np.rint(valid) if self.fit.family.columns[column].whole else valid

    @cached_property
    def _grouping(self) -> RowWise:
        return RowWise(self.fit.grouping)

    def _unscaled(self, values: Floats, column: int) -> Floats:
        shift = self.fit.family.shifts.get(column)
        return values if shift is None else np.exp(np.minimum(values, 700)) - shift

    def _valid(self, values: Floats, column: int) -> Floats:
        return np.clip(values, *self._reach(column))

    def _reach(self, column: int) -> tuple[float, float]:
        return self.fit.family.columns[column].reach

    def _with_zeros(self, cells: Floats) -> Floats:
        """Draws, with the lowest at exactly 0 as often as the data were. The model blurs a pile."""
        for at, (edge, zero) in self._piles.items():
            cells[cells[:, at] <= edge, at] = zero
        return cells

    @cached_property
    def _piles(self) -> dict[int, tuple[float, float]]:
        return {
            at: (self.fit.scaled.marginal(at).quantile(own.zeros), -np.inf if own.shift else 0.0)
            for at, own in enumerate(self.fit.family.columns)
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
        for at, shift in self.fit.family.shifts.items():
            too_low = cells[:, at] + shift <= 0
            cells[too_low, at] = np.nan
            extra[too_low] += np.log(self.fit.family.columns[at].novelty)
        extra += logged(cells, self.fit.family.shifts)[1]
        for at, new in self._new_labels(block).items():
            extra[new] += np.log(self.fit.family.columns[at].novelty)
        return extra
