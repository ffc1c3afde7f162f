"""A table's cells as the latent variables of its mixture, and back."""

from collections.abc import Iterable, Sequence

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block
from likely.data.cells.dates import DAY
from likely.models.table.columns.base import ColumnType, Encoded
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.date import Date
from likely.models.table.columns.number import Number
from likely.models.table.rules import Variable


class Encoding:
    """The latent numbers come first, in the columns' order, and then the latent labels.

    Attributes:
        numbers: the place of the latent number of each column that has one.
        states: the places of each column's latent labels.
        owners: the column of each latent variable.
    """

    def __init__(self, columns: Sequence[ColumnType]) -> None:
        self.columns = tuple(columns)
        owners = [at for at, column in enumerate(columns) if column.body]
        self.numbers = {at: place for place, at in enumerate(owners)}
        self.states: list[range] = []
        for at, column in enumerate(columns):
            self.states.append(range(len(owners), len(owners) + len(column.state_counts)))
            owners += [at] * len(column.state_counts)
        self.owners, self.width = np.array(owners, np.int64), len(owners)
        self.state_counts = [count for column in columns for count in column.state_counts]

    def places(self, columns: Iterable[int]) -> list[int]:
        """Of all these columns' latent variables."""
        return np.flatnonzero(np.isin(self.owners, list(columns))).tolist()

    def encode(self, cells: Floats) -> Floats:
        latent = np.empty((self.width, len(cells))).T
        for at, column in enumerate(self.columns):
            number, states = column.encode(cells[:, at])
            if number is not None:
                latent[:, self.numbers[at]] = number
            for place, codes in zip(self.states[at], states, strict=True):
                latent[:, place] = codes
        return latent

    def encode_block(self, block: Block) -> Block:
        return Block(self.encode(block.cells), block.weights, block.offset)

    def log_factors(self, cells: Floats) -> Floats:
        """What turns each row's latent log density into that of its cells."""
        total = np.zeros(len(cells))
        for column, x in zip(self.columns, cells.T, strict=True):
            total += column.log_factors(x)
        return total

    def novelties(self, cells: Floats) -> Floats:
        """(columns, rows)."""
        return np.array([c.novelties(x) for c, x in zip(self.columns, cells.T, strict=True)])

    def known(self, cells: Floats) -> Floats:
        """A copy in which the codes for unknown values are empty."""
        return np.array([c.known(x) for c, x in zip(self.columns, cells.T, strict=True)]).T

    def decode(
        self,
        latent: Floats,
        cells: Floats,
        rng: np.random.Generator,
        centres: Floats | None = None,
    ) -> Floats:
        """`cells`, with the empty ones from latent draws about `centres`."""
        cells = cells.copy(order="F")
        for at, column in enumerate(self.columns):
            lacking = np.isnan(cells[:, at])
            if count := int(np.count_nonzero(lacking)):
                empty = slice(None) if count == len(cells) else lacking
                place = self.numbers.get(at)
                number = None if place is None else latent[empty, place]
                means = None if place is None or centres is None else centres[empty, place]
                drawn = Encoded(number, [latent[empty, state] for state in self.states[at]])
                cells[empty, at] = column.decode(drawn, count, rng, means)
        return cells

    def at_levels(self, latent: Floats) -> Floats:
        """Latent draws, with the numbers of ordered values moved to where their cells would be."""
        latent = latent.copy(order="F")
        for at, place in self.numbers.items():
            if isinstance(levels := self.columns[at].body, Levels):
                z = latent[:, place]
                z[z == z] = levels.transform.forward(levels.values_at(z[z == z]))
        return latent

    def variables(self, names: Sequence[str]) -> list[Variable]:
        """The columns as rules know them."""
        variables = []
        for name, column in zip(names, self.columns, strict=True):
            if isinstance(column, Date):
                variables.append(Variable(name, "date", column.step.size / DAY))
            elif isinstance(column, Number):
                step, (lower, upper) = column.step.spacing_from_zero, column.support
                variables.append(Variable(name, "number", step, lower=lower, upper=upper))
            else:
                variables.append(Variable(name, "label", labels=tuple(map(str, column.labels))))
        return variables

    @property
    def rule_units(self) -> Floats:
        """Rules count dates in days."""
        return np.array([DAY if isinstance(column, Date) else 1.0 for column in self.columns])

    def rule_values(self, cells: Floats) -> Floats:
        """The cells as rules read them, with -1 for a new label."""
        values = self.known(cells) / self.rule_units
        for column, codes in zip(self.columns, values.T, strict=True):
            if column.labels:
                codes[codes >= len(column.labels)] = -1
        return values

    def from_rule_values(self, values: Floats, cells: Floats, changed: Flags) -> Floats:
        """`cells`, with the `changed` ones from what rules gave."""
        cells, units = cells.copy(order="F"), self.rule_units
        for at in np.flatnonzero(changed.any(axis=0)).tolist():
            rows = changed[:, at]
            cells[rows, at] = self.columns[at].step.rounded(values[rows, at] * units[at])
        return cells
