"""The table model's answers: from its latent mixture, through its column types and rules."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.core.predictor import ONE_COLUMN_GIVEN, Conditional, Given, NamedArrays, Predictor, Tail
from likely.data.block import Block
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.tail_probability import POINTS, TailProbability
from likely.errors import DataError
from likely.kernels.tiles import block_rows
from likely.models.table.clocks import Clocks
from likely.models.table.columns.date import Date
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.conditional import Confined, NumberConditional, Reordered, guarded
from likely.models.table.distribution import Decoded
from likely.models.table.ensemble import Ensemble
from likely.models.table.ruled import Ruled

_LABEL_MARGIN = 4  # so that the test of labels adds at most a quarter to the false alarms
_SLIP = 1e-3  # the probability left to the labels that a rule excludes


class TablePredictor(Predictor):
    scores_new_labels = True

    def __init__(self, names: tuple[str, ...], ruled: Ruled, ensemble: Ensemble) -> None:
        self.ruled, self.encoding, self.ensemble = ruled, ruled.encoding, ensemble
        self.types, self.mixture = ruled.encoding.columns, ensemble.mixture
        super().__init__(names, {at: c.labels for at, c in enumerate(self.types) if c.labels})
        self.block_rows = min(block_rows(len(self.mixture.weights), self.encoding.width), 2**15)

    def log_density(self, block: Block) -> Floats:
        latent = self._latent(block)
        return self._rows.log_density(latent) + self.encoding.log_factors(block.cells)

    def tail(self, block: Block) -> Tail:
        log_density, tails, latent = self._judged(self._latent(block))
        # How the tails fall beyond the rarest rows seen is a guess, so only half of it counts.
        tails = np.maximum(tails, np.sqrt(self._rarest * tails))
        novelties, breaks = self.encoding.novelties(block.cells), self.ruled.chances(block.cells)
        tails = np.min([tails, self._label_tails(latent), *novelties, breaks], axis=0)
        return Tail(log_density + self.encoding.log_factors(block.cells), tails)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        cells, novelties = block.cells, self.encoding.novelties(block.cells)
        columns = self.encoding.owners[self._rows.oddest(self._judged(self._latent(block))[2])[0]]
        rows, blamed, decided = self.ruled.blamed(cells, level)
        columns[rows] = blamed
        novel = novelties.min(axis=0) < level
        columns[novel] = novelties.argmin(axis=0)[novel]
        expected = np.empty(len(block))
        for at in np.unique(columns).tolist():
            expected[columns == at] = self._expected(block.take(columns == at), at)
        expected[rows[~novel[rows]]] = decided[~novel[rows]]
        return columns, expected

    def conditional(self, block: Block, column: int) -> Conditional:
        others = _without(block, column)
        bounds = self.ruled.bounds(others.cells, column) if self.ruled.touches(column) else None
        conditional = self._conditional(self._latent(others), column)
        return Confined(conditional, *bounds) if bounds else conditional

    def probabilities(self, block: Block, column: int) -> Floats:
        others = _without(block, column)
        table = self._probabilities(self._latent(others), column)
        if self.ruled.touches(column):
            codes = self.ruled.deduced(others.cells, np.isnan(others.cells))[0][:, column]
            rows = np.flatnonzero(codes >= 0)
            table[rows] *= _SLIP
            table[rows, codes[rows].astype(np.intp)] += 1 - _SLIP
        return table

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        filled = block.cells.copy(order="F")
        rows = np.flatnonzero(np.isnan(filled).any(axis=1))
        cells, inapplicable = self.ruled.deduced(filled[rows])
        free = np.isnan(cells) & ~inapplicable
        latent = self._latent(Block(cells, side=block.side))
        if rng is None:
            cells = self._best_guesses(latent, cells, free)
        else:
            centres = self._rows.filled(latent)
            cells = self.encoding.decode(self._rows.filled(latent, rng), cells, rng, centres)
            cells[inapplicable] = np.nan
        filled[rows] = self.ruled.repaired(cells, free, rng)
        return filled

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        if given and len(self.names) == 1:
            raise DataError(ONE_COLUMN_GIVEN)
        evidence = {self.names[at]: value for at, value in given.items()}
        whole = Decoded.of(self.names, self.ruled, self.mixture.distribution).condition(evidence)
        return self.columns(whole.whole_rows(n, rng))

    def responsibilities(self, block: Block) -> Floats:
        shares = self._grouping.responsibilities(self._latent(block))
        return np.add.reduceat(shares, np.arange(len(self.component_numbers)), axis=1)

    @property
    def component_numbers(self) -> Integers:
        numbers = np.arange(self.ensemble.group_count)
        return np.append(numbers, -1) if self.ensemble.best.junk else numbers

    @property
    def draw_rows(self) -> int:
        return 256 * self.ensemble.group_count

    def observed(self, block: Block) -> Block:
        return replace(block, cells=self.encoding.known(block.cells))

    def written(self, cells: Any, column: int) -> Any:
        return self.types[column].written(cells)

    @property
    def _rarest(self) -> float:
        """The least tail that the rows vouch for: 1 in 45 with 100, and 1 in 500 with 500."""
        return float(min(22 / self.ensemble.best.weight**1.5, 0.1))

    @cached_property
    def _rows(self) -> RowWise:
        return RowWise(self.mixture.distribution)

    @cached_property
    def _tails(self) -> TailProbability:
        # Piles empty the latent numbers in many patterns, and each needs a table.
        piled = sum(bool(column.body and column.piles) for column in self.types)
        return TailProbability(
            self._rows, POINTS // min(1 + piled // 2, 4), self.encoding.at_levels
        )

    @cached_property
    def _grouping(self) -> RowWise:
        return RowWise(self.ensemble.with_background)

    @cached_property
    def _clocks(self) -> Clocks:
        return Clocks(self.encoding, self.mixture)

    def _latent(self, block: Block) -> Floats:
        if block.side:
            raise DataError("noise= needs a normal, or a mixture of them, and not the table model.")
        return self.encoding.encode(block.cells)

    def _judged(self, latent: Floats) -> tuple[Floats, Floats, Floats]:
        """The latent log densities, the tail probabilities, and the rows that those are of."""
        log_density = self._rows.log_density(latent).copy()
        tails, later = self._tails(latent, log_density), np.flatnonzero(self._clocks.later(latent))
        if len(later):
            tails[later] = -1
            for earlier in list(self._clocks.brought_back(latent[later])):
                found = self._tails(earlier, self._rows.log_density(earlier).copy())
                better = found > tails[later]
                tails[later[better]], latent[later[better]] = found[better], earlier[better]
        return log_density, tails, latent

    def _label_tails(self, latent: Floats) -> Floats:
        """A bound on the chance of any label as unlikely, given the rest of its row.

        One wrong label lowers a wide row's density too little to show among the numbers' spread.
        """
        places, least = self.encoding.places(self.labels), np.ones(len(latent))
        if not places or self.encoding.width == len(places) == 1:
            return least
        shares = self._rows.responsibilities(latent)
        for place in places:
            odds = np.vstack([1 / self.mixture.label(place).T, np.zeros(shares.shape[1])])
            states = np.fmax(latent[:, place], -1).astype(np.intp)
            surprise = np.einsum("rk,rk->r", shares, odds[states])  # 1 / P(label | the rest)
            least = np.minimum(
                least, _LABEL_MARGIN * len(places) * (len(odds) - 1) / (surprise + 1e-9)
            )
        return np.minimum(least + 1 / (self.ensemble.best.weight + 1), 1)  # no surer than its rows

    def _conditional(self, latent: Floats, column: int) -> Conditional:
        """For rows in which the column is empty."""
        own, place = self.types[column], self.encoding.numbers.get(column)
        number = own.trend if isinstance(own, Date) else own
        assert isinstance(number, Number)
        if not (number.body or number.state_counts):
            return NumberConditional(number, np.ones((1, len(latent))), np.empty(0), None)
        states, moves = self.encoding.states[column], self._clocks.seasons_back(latent)
        if moves is not None:
            latent = np.hstack([latent[:, : moves.shape[1]] - moves, latent[:, moves.shape[1] :]])
        students, shares, order = self._rows.conditional(
            latent, states[0] if place is None else place
        )
        piles = np.empty((0, len(latent)))
        if number.piles:
            table = self.mixture.label(states[0])
            piles = np.einsum("kp,kr->pr", table[:, : len(number.piles)], shares)
            shares = shares * table[:, -1:]
        if place is not None:
            students = guarded(
                students, self.mixture.number(place).mean, self.mixture.variances[place]
            )
            if moves is not None:
                students.locations[:] += moves[slice(None) if order is None else order, place]
        found = NumberConditional(number, piles, shares, None if place is None else students)
        return found if order is None else Reordered(found, order.argsort())

    def _probabilities(self, latent: Floats, column: int) -> Floats:
        labels, table = self.types[column], np.ones((len(latent), 1))
        assert isinstance(labels, Labels)
        for place in self.encoding.states[column]:
            table = self._rows.conditional(latent, place).probabilities()
        return labels.probabilities(table)

    def _expected(self, block: Block, column: int) -> Floats:
        if column in self.labels:
            return self.probabilities(block, column).argmax(axis=1)
        return self.types[column].nearest(self.conditional(block, column).mean())

    def _best_guesses(self, latent: Floats, cells: Floats, free: Flags) -> Floats:
        """The likeliest label or the mean in each `free` cell, as the column could hold it."""
        cells = cells.copy(order="F")
        for at in np.flatnonzero(free.any(axis=0)).tolist():
            rows = np.flatnonzero(free[:, at])
            if at in self.labels:
                cells[rows, at] = self._probabilities(latent[rows], at).argmax(axis=1)
            else:
                cells[rows, at] = self.types[at].nearest(self._conditional(latent[rows], at).mean())
        return cells


def _without(block: Block, column: int) -> Block:
    cells = block.cells.copy(order="F")
    cells[:, column] = np.nan
    return Block(cells, side=block.side)
