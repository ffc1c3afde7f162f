"""The table model's trees, and how far their answers are blended with the mixture's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from likely.arrays import Floats
from likely.checks import finite
from likely.data.block import Block
from likely.models.table.columns.base import ColumnType
from likely.models.table.tree_cells import tree_cells, variables_of
from likely.models.trees import Answer, Conditionals, Reading
from likely.registry import saveable

LACKS = np.array([1e-9, 0.25, 0.6])  # part the strata, by how much is unknown in a row

_LEAST_CHANCE = 1e-3  # below this, a wrong cell and those that it makes odd look alike
_PRIOR_PRECISION = 6  # of the mixture's weight, about a half
# Shares of the squared error, for which a second answer is worth its time.
_LEAST_TREE_GAIN, _LEAST_MIXTURE_GAIN = 0.003, 0.015


@saveable
@dataclass(frozen=True)
class Boosted:
    """Conditionals by trees.

    Attributes:
        columns: the types that they read cells by. Updates may have changed the model's since.
        evidence: (columns, strata, sums), over held-out rows. With d the mixture's answer less the
            trees', and e the trees' error, the sums are of d², d e, e² and 1.
        waiting: rows of updates that were too few to grow trees on as yet.
    """

    columns: tuple[ColumnType, ...] = ()
    conditionals: Conditionals | None = None
    evidence: Floats = field(default_factory=lambda: np.zeros((0, len(LACKS) + 1, 4)))
    waiting: Block | None = field(default=None, metadata={"saved": False})

    def checks(self) -> dict[str, bool]:
        variables = self.conditionals.features.variables if self.conditionals else ()
        return {
            "conditionals": list(variables) == variables_of(self.columns),
            "evidence": finite(self.evidence, len(self.columns), len(LACKS) + 1, 4),
        }

    def suits(self, columns: Sequence[ColumnType]) -> bool:
        """Whether the model's types could have grown from these."""
        counts = [[len(column.labels) for column in each] for each in (self.columns, columns)]
        return not self.columns or (
            len(self.columns) == len(columns)
            and all(min(now, 1) <= then <= now for then, now in zip(*counts, strict=True))
        )

    def answers(self, column: int) -> bool:
        """Whether the trees have a say in this column."""
        if not (self.conditionals and column in self.conditionals):
            return False
        return bool((self._weights[column] < 1).any())

    def read(self, cells: Floats) -> Reading:
        assert self.conditionals
        return self.conditionals.read(tree_cells(self.columns, cells))

    def given(self, reading: Reading, column: int) -> tuple[Answer, Floats]:
        """The trees' answer, and for each row, the weight of the mixture's beside it."""
        assert self.conditionals
        answer = self.conditionals.given(reading, column)
        return answer, self._weights[column, LACKS.searchsorted(answer.lack)]

    def surprises(self, cells: Floats) -> Floats:
        """(columns, rows): minus the log of the chance of a cell as odd, given the rest of its row.

        It is 0 where the cell is empty, or the column has no trees.
        """
        assert self.conditionals
        cells, chances = tree_cells(self.columns, cells), np.ones((len(self.columns), len(cells)))
        reading = self.conditionals.read(cells)
        for at in filter(self.conditionals.__contains__, range(len(self.columns))):
            chances[at] = self.conditionals.given(reading, at).tail(cells[:, at])
        return -np.log(chances + _LEAST_CHANCE)

    def drawn(self, rng: np.random.Generator) -> Self:
        return replace(self, conditionals=self.conditionals and self.conditionals.drawn(rng))

    def faded(self, forget: float) -> Self:
        waiting = self.waiting and self.waiting.weighted(self.waiting.row_weights * forget)
        conditionals = self.conditionals and self.conditionals.faded(forget)
        return replace(self, conditionals=conditionals, waiting=waiting)

    @cached_property
    def _weights(self) -> Floats:
        """(columns, strata): the posterior mean of the weight that gives the least error."""
        difference, pull, error, rows = np.moveaxis(self.evidence, 2, 0)
        prior = _PRIOR_PRECISION * error / np.maximum(rows, 1) + 1e-300
        weights = np.clip((pull + prior / 2) / (difference + prior), 0, 1)
        gains = difference / (error + 1e-300) * np.array([1 - weights, weights]) ** 2
        weights[(gains[1] < _LEAST_MIXTURE_GAIN) & (weights < 0.25)] = 0
        weights[gains[0] < _LEAST_TREE_GAIN] = 1
        return weights


NO_TREES = Boosted()
