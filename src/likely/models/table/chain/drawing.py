"""New rows of a table: from its chains or else its mixture, made to obey its rules."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.predictor import ONE_COLUMN_GIVEN, Given
from likely.core.ranges import accepted, is_range, too_rare
from likely.data.fold import Blocks
from likely.errors import DataError
from likely.models.table.chain.chain import Chain
from likely.models.table.chain.conditions import Conditions
from likely.models.table.chain.hiding import are_rare, capped, replace_rare
from likely.models.table.chain.synthesis import Synthesis
from likely.models.table.chain.variables import RARE, in_rule_order, support_of
from likely.models.table.chain.walk import Walk
from likely.models.table.chain.weighing import drawn_cells
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.extremes import FEWEST_GUARDED, FEWEST_ROWS
from likely.models.table.columns.labels import Labels
from likely.models.table.distribution import Decoded
from likely.models.table.ensemble import Ensemble
from likely.models.table.ruled import Ruled
from likely.models.table.rules import Rule
from likely.models.table.rules.dependency import Dependency

_WALKED_ROWS = 2**14


class Synthesizer:
    """A model of format 1 has no `synthesis`, and gives its mixture's rows as they are."""

    def __init__(
        self, names: tuple[str, ...], ruled: Ruled, ensemble: Ensemble, synthesis: Synthesis | None
    ) -> None:
        self._names, self._ruled, self._ensemble, self._synthesis = (
            names,
            ruled,
            ensemble,
            synthesis,
        )
        self._weight, self._chains = ensemble.best.weight, synthesis.chains if synthesis else ()
        self._walks = [[Walk(c, self._ruled, gaps) for c in self._chains] for gaps in (False, True)]

    @property
    def draw_rows(self) -> int:
        """The fewest rows that are worth a walk along the chains."""
        return _WALKED_ROWS * bool(self._chains)

    def plain_rows(self, n: int) -> Floats:
        """The same ones each time."""
        return self.cells(n, {}, np.random.default_rng(0), gaps=False)

    def updated(self, rows: Blocks, ruled: Ruled) -> Synthesis | None:
        """What to keep after these further rows, under the types and rules that they lead to."""
        if (old := self._synthesis) is None:
            return None

        def rehearsed(chains: tuple[Chain, ...], n: int) -> Floats:
            some = Synthesizer(
                self._names, self._ruled, self._ensemble, replace(old, chains=chains)
            )
            return some.cells(n, {}, np.random.default_rng(n), gaps=True)

        return old.updated(rows, ruled, self._weight, rehearsed)

    def cells(self, n: int, given: Given, rng: np.random.Generator, gaps: bool) -> Floats:
        """The mixture also draws where the evidence is beyond what the chains have seen."""
        names = self._names
        if len(names) == 1 and not all(map(is_range, given.values())):
            raise DataError(ONE_COLUMN_GIVEN)
        if gaps and self._synthesis is None:
            raise DataError("This model was saved without its gaps. Fit it again to draw them.")
        conditions = Conditions.of(given, names, self._ruled)
        sources = [self._from_chains] * bool(n and self._chains)
        for source in (*sources, self._from_mixture):
            if (cells := accepted(partial(source, conditions, gaps, rng), n)) is not None:
                return cells
        raise too_rare([names[at] for at in conditions.columns])

    def _from_chains(
        self, conditions: Conditions, gaps: bool, rng: np.random.Generator, n: int
    ) -> Floats | None:
        if (cells := drawn_cells(self._walks[bool(gaps)], n, conditions, rng)) is None:
            return None
        free = self._free(conditions)
        for at in self._with_rare:
            if at not in conditions.labels:
                replace_rare(cells, at, self._ruled, rng)
        return self._sound(self._derived(cells, conditions), conditions, free, rng)

    def _from_mixture(
        self, conditions: Conditions, gaps: bool, rng: np.random.Generator, n: int
    ) -> Floats:
        whole = Decoded.of(self._names, self._ruled, self._ensemble.mixture.distribution)
        cells = whole.condition(conditions.exact).whole_rows(n, rng)
        if self._synthesis is None:
            return cells[conditions.met(cells)]
        free = self._free(conditions)
        for at in np.flatnonzero(free & (self._weight >= FEWEST_GUARDED)).tolist():
            column = self._ruled.encoding.columns[at]
            if isinstance(column.body, Levels):
                cells[:, at] = capped(cells[:, at], column.body, column.piles)
            elif at in self._with_rare:
                replace_rare(cells, at, self._ruled, rng)
        cells = self._sound(cells, conditions, free, rng)
        if gaps:
            empty = self._synthesis.patterns.drawn(len(cells), rng)
            empty[:, conditions.columns] = False
            cells[empty] = np.nan
        return cells

    def _free(self, conditions: Conditions) -> Flags:
        """The columns that the evidence neither bears on nor decides."""
        row = conditions.row[None]
        free = np.isnan(
            self._ruled.deduced(row, np.isnan(row))[0][0] if conditions.exact else row[0]
        )
        free[conditions.columns] = False
        return free

    @cached_property
    def _with_rare(self) -> dict[int, Labels]:
        """The columns that have labels to hide."""
        pooled = {v.column for c in self._chains for v in c.variables if v.pieces.lows[0] == RARE}
        return {
            at: column
            for at, column in enumerate(self._ruled.encoding.columns)
            if isinstance(column, Labels)
            and (
                at in pooled
                or (self._weight >= FEWEST_GUARDED and column.counts.min() < FEWEST_ROWS)
            )
        }

    def _derived(self, cells: Floats, conditions: Conditions) -> Floats:
        """With the columns that others decide worked out, which is far quicker than a repair."""
        (rules, encoding), units = self._ruled, self._ruled.encoding.rule_units
        deriving: dict[int | None, Rule] = {
            r.columns[0]: r for r in rules if isinstance(r, Dependency)
        }
        deriving |= zip(rules.derives, rules, strict=True)
        for at in in_rule_order(range(cells.shape[1]), rules):
            if (rule := deriving.get(at)) and np.isnan(conditions.row[at]):
                exact = rule.expected(self._rule_values(cells))[rule.columns.index(at)] * units[at]
                exact, (low, high) = (
                    encoding.columns[at].step.rounded(exact),
                    support_of(encoding.columns[at]),
                )
                known = cells[:, at] == cells[:, at]
                np.copyto(cells[:, at], exact, where=known & (low <= exact) & (exact <= high))
        return cells

    def _sound(
        self, cells: Floats, conditions: Conditions, free: Flags, rng: np.random.Generator
    ) -> Floats:
        """The rows that meet the conditions and obey the rules, after any mending."""
        ruled, kept = self._ruled, np.ones(len(cells), bool)
        if len(rows := np.flatnonzero(self._broken(cells))):
            movable = (cells[rows] == cells[rows]) & np.isnan(conditions.row)
            cells[rows] = mended = ruled.repaired(cells[rows], movable, rng)
            kept[rows] = ~self._broken(mended)
        for at, column in self._with_rare.items():
            if free[at] and len(rows):  # a repair may have reached for one
                kept[rows] &= ~are_rare(cells[rows, at], column)
        kept &= conditions.met(cells)
        return cells if kept.all() else cells.T[:, kept].T

    def _broken(self, cells: Floats) -> Flags:
        return np.asarray(self._ruled.rules.broken(self._rule_values(cells)).any(axis=1))

    def _rule_values(self, cells: Floats) -> Floats:
        """Drawn cells have no sentinels or new labels, so most tables need no copy."""
        units = self._ruled.encoding.rule_units
        return cells / units if self._ruled.rules and units.max() > 1 else cells
