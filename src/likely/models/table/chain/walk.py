"""Drawing rows from one chain: first each variable's piece, and then the cells."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.cells.dates import DAY
from likely.kernels.choices import Classes
from likely.models.table.chain.chain import Chain
from likely.models.table.chain.link import NO_WEIGHTS
from likely.models.table.chain.pieces import Pieces
from likely.models.table.chain.variables import support_of
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.date import Date, phases
from likely.models.table.ruled import Ruled
from likely.models.table.rules.applicability import Applicability

Likelihoods = Mapping[int, Floats]  # of each piece, by the variable's position

_FILLED = np.array([1.0, 0.0])  # the likelihoods of a gap's pieces, for a cell that has evidence
_NO_EVIDENCE: Likelihoods = {}
_NEAR = 1 / 16  # of the range of a span


class Walk:
    """A chain, under a table's present types and rules.

    Rows are drawn as `classes`, which are (variables, rows). The class of an empty cell is its
    piece plus the number of pieces, which later links read as an unknown value.
    """

    def __init__(self, chain: Chain, ruled: Ruled, gaps: bool) -> None:
        self.chain, self.columns = chain, ruled.encoding.columns
        self.firsts: dict[int, int] = {}  # each column's first variable, but for its gap
        for at, variable in enumerate(chain.variables):
            if variable.part != "gap":
                self.firsts.setdefault(variable.column, at)
        # The columns whose cells are not all copies of their pieces' single values.
        self._stretched = {
            v.column for v in chain.variables if v.part == "span" or v.pieces.has_stretches
        }
        self._gappy = set(range(len(self.columns)) if gaps else ())
        self._switches: dict[int, tuple[int, Flags]] = {}
        for rule in ruled.rules:
            if isinstance(rule, Applicability):
                self._add(rule)

    def _add(self, rule: Applicability) -> None:
        """Note which classes of the rule's source leave its column empty."""
        column, source = rule.columns
        if not len(rule.keys):  # the two are empty together, and nothing else says when
            self._gappy.add(source)
        if (at := self.firsts.get(source)) is not None:
            centres = self.chain.variables[at].pieces.centres
            excluded = replace(rule, columns=(0, 1)).check(np.c_[centres, centres])[0]
            self._switches[column] = at, np.r_[excluded, np.full(len(centres), rule.inherited)]

    def classes(
        self,
        count: int,
        rng: np.random.Generator,
        start: Classes | None = None,
        likelihoods: Likelihoods = _NO_EVIDENCE,
        weights: Floats = NO_WEIGHTS,
    ) -> Classes:
        """The variables after those in `start`. With evidence, only as far as the last with any."""
        variables, layout = self.chain.variables, self.chain.layout
        variables = variables[: max(likelihoods) + 1] if likelihoods else variables
        classes, shown = np.zeros((2, len(variables), count), np.uint16)
        bins = np.empty((layout.features[len(variables)], count), np.uint8)
        asked, empty = {variables[at].column for at in likelihoods}, dict[int, Flags]()
        for at, (column, part, pieces, _) in enumerate(variables):
            draw, size = self.chain.drawers[at].draw, np.uint16(len(pieces))
            if start is not None and at < len(start):
                classes[at] = start[at]
            elif part == "gap":
                evidence = (_FILLED, weights) if column in asked else ()
                if column in self._gappy:
                    classes[at] = draw(bins, shown, rng, *evidence)
                if (switch := self._switches.get(column)) and switch[0] < at:
                    classes[at] |= switch[1][classes[switch[0]]]
                if column in asked:
                    weights *= classes[at] == 0
            else:
                evidence = (likelihoods[at], weights) if at in likelihoods else ()
                classes[at] = draw(bins, shown, rng, *evidence)
                if column in empty:
                    classes[at] += size * empty[column]
            if part == "gap":
                empty[column] = classes[at] == 1
            np.minimum(classes[at], size, out=shown[at])
            layout.set_bins(at, shown[at], bins)
        return classes

    def cells(self, classes: Classes, given: Floats, rng: np.random.Generator) -> Floats:
        """(rows, columns). `given` is a row of the cells that are settled, with NaN in the others.

        Where a span does not come near a given end, that end is left empty.
        """
        cells = np.repeat(given[:, None], classes.shape[1], axis=1)
        empty: dict[int, Flags] = {}
        for (at, part, pieces, base), own in zip(self.chain.variables, classes, strict=True):
            x, settled = cells[at], given[at] == given[at]
            if part == "gap":
                empty[at] = own == 1
            elif part == "span" and settled and np.isnan(given[base]):
                starts = x - pieces.values(own, rng)
                reach = _NEAR * (pieces.highs[-1] - pieces.lows[0]) + self.columns[at].step.size
                empty[at], cells[base] = abs(starts - cells[base]) > reach, starts
            elif settled:
                continue
            elif part == "span":
                x[:] = _reflected(
                    cells[base] + pieces.values(own, rng), *support_of(self.columns[at])
                )
            elif part == "weekday":
                x += _moves(
                    x, pieces.values(own, rng), self.chain.variables[self.firsts[at]].pieces
                )
            elif part == "time":
                x += pieces.values(own, rng)
            else:
                x[:] = pieces.values(own, rng)
        for at, (column, x) in enumerate(zip(self.columns, cells, strict=True)):
            if at in self._stretched and np.isnan(given[at]):
                listed = isinstance(column, Date) or isinstance(column.body, Levels)
                x[:] = column.nearest(x) if listed else column.step.rounded(x)
            if at in empty:
                np.copyto(x, np.nan, where=empty[at])
        return cells.T


def _reflected(x: Floats, low: float, high: float) -> Floats:
    return np.clip(2 * np.clip(x, low, high) - x, low, high)


def _moves(seconds: Floats, weekdays: Floats, days: Pieces) -> Floats:
    """To the nearest date with each weekday that is not beyond the `days`."""
    moves = ((weekdays - phases(seconds, "weekday") + 3) % 7 - 3) * DAY
    early, late = seconds + moves < days.lows[0], seconds + moves >= days.highs[-1] + DAY
    return moves + 7 * DAY * (1.0 * early - late)
