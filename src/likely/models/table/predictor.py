"""The table model's answers: from its mixture and its trees, within its types and rules."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.core.audit.findings import Auditor
from likely.core.predictor import Conditional, Given, NamedArrays, Predictor, Tail
from likely.data.block import Block
from likely.data.fold import Blocks
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.stack import chosen
from likely.distributions.rows.tail_probability import POINTS, TailProbability
from likely.errors import DataError
from likely.kernels.tiles import block_rows
from likely.models.table.audit.fingerprint import NO_FINGERPRINT, Fingerprint
from likely.models.table.boosted import Boosted
from likely.models.table.chain.conditions import cell_of
from likely.models.table.chain.drawing import Synthesizer
from likely.models.table.chain.synthesis import Synthesis
from likely.models.table.clocks import Clocks
from likely.models.table.columns.labels import Labels
from likely.models.table.conditional import (
    Blend,
    Confined,
    NumberConditional,
    Reordered,
    Supported,
    guarded,
)
from likely.models.table.ensemble import Ensemble
from likely.models.table.ruled import Ruled
from likely.models.table.tree_cells import number_of
from likely.models.table.wide import WIDE
from likely.models.table.wide_guesses import wide_guesses
from likely.models.trees import Reading

_LABEL_MARGIN = 4  # so that the test of labels adds at most a quarter to the false alarms
_HEAD_START = 1.5  # nats
_SUSPECT = 0.1  # the tail probability below which a row is worth judging twice
_SLIP = 1e-3  # the probability left to the labels that a rule excludes


class TablePredictor(Predictor):
    scores_new_labels = takes_ranges = True

    def __init__(
        self,
        names: tuple[str, ...],
        ruled: Ruled,
        ensemble: Ensemble,
        trees: Boosted,
        synthesis: Synthesis | None = None,
        fingerprint: Fingerprint = NO_FINGERPRINT,
    ) -> None:
        self.synthesis, self.fingerprint = synthesis, fingerprint
        self.ruled, self.encoding, self.ensemble = ruled, ruled.encoding, ensemble
        self.trees = trees
        self.types, self.mixture = ruled.encoding.columns, ensemble.mixture
        super().__init__(names, {at: c.labels for at, c in enumerate(self.types) if c.labels})
        self.block_rows = min(block_rows(len(self.mixture.weights), self.encoding.width), 2**15)

    def log_density(self, block: Block) -> Floats:
        latent = self._latent(block)
        return self._rows.log_density(latent) + self.encoding.log_factors(block.cells)

    def tail(self, block: Block) -> Tail:
        log_density, tails, latent = self._judged(self._latent(block))
        self._excuse_totals(block.cells, tails)
        # How the tails fall beyond the rarest rows seen is a guess, so only half of it counts.
        tails = np.maximum(tails, np.sqrt(self._rarest * tails))
        novelties, breaks = self.encoding.novelties(block.cells), self.ruled.chances(block.cells)
        tails = np.min([tails, self._label_tails(latent), *novelties, breaks], axis=0)
        return Tail(log_density + self.encoding.log_factors(block.cells), tails)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        cells, novelties = block.cells, self.encoding.novelties(block.cells)
        columns = self.encoding.owners[self._rows.oddest(self._judged(self._latent(block))[2])[0]]
        if self.trees.conditionals:
            columns = self._oddest_by_trees(cells, columns)
        rows, blamed, decided = self.ruled.blamed(cells, level)
        columns[rows] = blamed
        novel = novelties.min(axis=0) < level
        columns[novel] = novelties.argmin(axis=0)[novel]
        expected = np.empty(len(block))
        for at in np.unique(columns).tolist():
            own = cells[columns == at]
            # A rule that the row keeps would only give the odd cell back.
            own[np.ix_(self.ruled.chances(own) == 1, self.ruled.partners(at))] = np.nan
            expected[columns == at] = self._expected(Block(own), at)
        expected[rows[~novel[rows]]] = decided[~novel[rows]]
        return columns, expected

    def conditional(self, block: Block, column: int) -> Conditional:
        others = _without(block, column)
        bounds = self.ruled.bounds(others.cells, column) if self.ruled.touches(column) else None
        conditional = self._conditional(others.cells, column)
        return Confined(conditional, *bounds) if bounds else conditional

    def probabilities(self, block: Block, column: int) -> Floats:
        others = _without(block, column)
        table = self._probabilities(others.cells, column)
        if self.ruled.touches(column):
            codes = self.ruled.deduced(others.cells, np.isnan(others.cells))[0][:, column]
            rows = np.flatnonzero(codes >= 0)
            table[rows] *= _SLIP
            table[rows, codes[rows].astype(np.intp)] += 1 - _SLIP
        return table

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        filled = _cells(block).copy(order="F")
        rows = np.flatnonzero(np.isnan(filled).any(axis=1))
        cells, inapplicable = self.ruled.deduced(filled[rows])
        free = np.isnan(cells) & ~inapplicable
        cells = self._best_guesses(cells, free) if rng is None else self._draws(cells, free, rng)
        filled[rows] = self.ruled.repaired(cells, free, rng)
        return filled

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self.columns(self._synthesizer.cells(n, given, rng, gaps=False))

    def draw_with_gaps(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        return self.columns(self._synthesizer.cells(n, given, rng, gaps=True))

    def responsibilities(self, block: Block) -> Floats:
        shares = self._grouping.responsibilities(self._latent(block))
        return np.add.reduceat(shares, np.arange(len(self.component_numbers)), axis=1)

    def auditor(self, rows: Blocks, level: float) -> Auditor:
        from likely.models.table.audit.auditor import TableAuditor, judges_for

        judges = judges_for(rows, self.ruled, self.mixture, self.trees, self.fingerprint)
        return TableAuditor(self, self.ruled, judges, level, bool(self.trees.conditionals))

    @property
    def component_numbers(self) -> Integers:
        numbers = np.arange(self.ensemble.group_count)
        return np.append(numbers, -1) if self.ensemble.best.backgrounds else numbers

    @property
    def draw_rows(self) -> int:
        return max(256 * self.ensemble.group_count, self._synthesizer.draw_rows)

    def observed(self, block: Block) -> Block:
        return replace(block, cells=self.encoding.known(block.cells))

    def read(self, value: Any, column: int) -> Any:
        return cell_of(self.types[column], self.names[column], value)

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
    def _synthesizer(self) -> Synthesizer:
        return Synthesizer(self.names, self.ruled, self.ensemble, self.synthesis)

    @cached_property
    def _clocks(self) -> Clocks:
        return Clocks(self.encoding, self.mixture)

    def _latent(self, block: Block) -> Floats:
        return self.encoding.encode(_cells(block))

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

    def _excuse_totals(self, cells: Floats, tails: Floats) -> None:
        """Raise the `tails` of rows that are odd only with a total that adds up.

        On curved scales a sum is a thin, bent sheet, which clusters miss where rows are few.
        """
        if not self.ruled.rules or not len(rows := np.flatnonzero(tails < _SUSPECT)):
            return
        totals = self.ruled.totals(cells[rows])
        if (some := totals.any(axis=1)).any():
            rows = rows[some]
            parts = self.encoding.encode(np.where(totals[some], np.nan, cells[rows]))
            tails[rows] = np.clip(self._judged(parts)[1], tails[rows], _SUSPECT)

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

    def _conditional(
        self, cells: Floats, column: int, reading: Reading | None = None
    ) -> Conditional:
        """For rows in which the column is empty, and which the trees may have read already."""
        if not self.trees.answers(column):
            return self.mixed_conditional(cells, column)
        answer, weights = self.trees.given(reading or self.trees.read(cells), column)
        trees = Supported.of(number_of(self.types[column]), answer.numbers())
        if not len(rows := np.flatnonzero(weights)):
            return trees
        return Blend(trees, self.mixed_conditional(cells[rows], column), rows, weights[rows])

    def _probabilities(self, cells: Floats, column: int, reading: Reading | None = None) -> Floats:
        """As `_conditional`. Labels that are newer than the trees are left to the mixture."""
        if not self.trees.answers(column):
            return self.mixed_probabilities(cells, column)
        answer, weights = self.trees.given(reading or self.trees.read(cells), column)
        known = self.trees.columns[column]
        assert isinstance(known, Labels)
        table = known.probabilities(answer.probabilities())
        if newer := len(self.labels[column]) - len(known.labels):
            table = np.pad(table, ((0, 0), (0, newer)))
        if len(rows := np.flatnonzero(weights + newer)):
            mixed = self.mixed_probabilities(cells[rows], column)
            trees = table[rows] * mixed[:, : len(known.labels)].sum(axis=1, keepdims=True)
            trees[:, len(known.labels) :] = mixed[:, len(known.labels) :]
            table[rows] = trees + weights[rows, None] * (mixed - trees)
        return table

    def mixed_conditional(self, cells: Floats, column: int) -> Conditional:
        """By the mixture alone, for rows in which the column is empty."""
        latent, place = self.encoding.encode(cells), self.encoding.numbers.get(column)
        number = number_of(self.types[column])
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

    def mixed_probabilities(self, cells: Floats, column: int) -> Floats:
        latent = self.encoding.encode(cells)
        labels, table = self.types[column], np.ones((len(latent), 1))
        assert isinstance(labels, Labels)
        for place in self.encoding.states[column]:
            table = self._rows.conditional(latent, place).probabilities()
        return labels.probabilities(table)

    def _oddest_by_trees(self, cells: Floats, suspects: Integers) -> Integers:
        """The column whose cell is least likely, with a head start for the mixture's `suspects`."""
        assert self.trees.conditionals
        surprises = self.trees.surprises(cells)
        surprises[suspects, np.arange(len(cells))] += _HEAD_START
        judged = np.array([at in self.trees.conditionals for at in range(len(surprises))])
        return np.where(judged[suspects], surprises.argmax(axis=0), suspects)

    def _expected(self, block: Block, column: int) -> Floats:
        if column in self.labels:
            return self.probabilities(block, column).argmax(axis=1)
        return self.types[column].nearest(self.conditional(block, column).mean())

    def _best_guesses(self, cells: Floats, free: Flags) -> Floats:
        """The likeliest label or the mean in each `free` cell, as the column could hold it."""
        guesses, columns = cells.copy(order="F"), np.flatnonzero(free.any(axis=0)).tolist()
        whole = self.trees.read(cells) if any(map(self.trees.answers, columns)) else None
        if len(self.types) > WIDE and columns:
            mixed, done = [at for at in columns if not self.trees.answers(at)], set()
            for at, rows, found in wide_guesses(self.encoding, self.mixture, cells, free, mixed):
                guesses[rows, at] = found
                done.add(at)
            columns = [at for at in columns if at not in done]
        for at in columns:
            rows = np.flatnonzero(free[:, at])
            question = cells[rows], at, whole and whole.take(rows)
            if at in self.labels:
                guesses[rows, at] = self._probabilities(*question).argmax(axis=1)
            else:
                guesses[rows, at] = self.types[at].nearest(self._conditional(*question).mean())
        return guesses

    def _draws(self, cells: Floats, free: Flags, rng: np.random.Generator) -> Floats:
        """A joint draw of the `free` cells, each given the known ones and those drawn before it.

        The mixture draws all that the trees leave to it at once.
        """
        cells = cells.copy(order="F")
        for at in filter(self.trees.answers, np.flatnonzero(free.any(axis=0)).tolist()):
            rows = np.flatnonzero(free[:, at] & np.isnan(cells[:, at]))
            if not len(rows):
                continue
            if at in self.labels:
                cells[rows, at] = chosen(self._probabilities(cells[rows], at).T, rng)
            else:
                answer, weights = self.trees.given(self.trees.read(cells[rows]), at)
                trees = Supported.of(number_of(self.types[at]), answer.numbers())
                drawn = self.types[at].nearest(trees.quantile(rng.random(len(rows))))
                if (mixed := rng.random(len(rows)) < weights).any():
                    drawn[mixed] = self._mixed_draws(cells[rows[mixed]], rng)[:, at]
                cells[rows, at] = drawn
            if self.ruled.touches(at):
                cells[rows] = self.ruled.deduced(cells[rows], free[rows] & np.isnan(cells[rows]))[0]
        if len(rows := np.flatnonzero((free & np.isnan(cells)).any(axis=1))):
            cells[rows] = np.where(free[rows], self._mixed_draws(cells[rows], rng), cells[rows])
        return cells

    def _mixed_draws(self, cells: Floats, rng: np.random.Generator) -> Floats:
        latent = self.encoding.encode(cells)
        centres = self._rows.filled(latent)
        return self.encoding.decode(self._rows.filled(latent, rng), cells, rng, centres)


def _cells(block: Block) -> Floats:
    if block.side:
        raise DataError("noise= needs a normal, or a mixture of them, and not the table model.")
    return block.cells


def _without(block: Block, column: int) -> Block:
    cells = _cells(block).copy(order="F")
    cells[:, column] = np.nan
    return Block(cells)
