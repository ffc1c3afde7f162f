"""The Predictor contract: what a fit knows of a block of rows.

`score`, `assign`, `predict`, `impute` and `sample` are built from these methods alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.core.audit.findings import Auditor
from likely.data.block import Block
from likely.data.fold import Blocks, fold
from likely.distributions.joint import Joint
from likely.distributions.label_codes import decoded
from likely.distributions.univariate import Univariate
from likely.errors import DataError, unknown
from likely.inference.em.components import Sums

NamedArrays = dict[str, Any]
Given = dict[int, Any]  # values, or lists or likelihoods of labels, by the column's position

ONE_COLUMN_GIVEN = "given= needs a model of several columns, which depend on each other."
NO_GAPS = "gaps=True needs the table model, which learns where cells are empty."


class Tail(NamedTuple):
    """How unusual each row is. `more` holds any further columns for `score`."""

    log_density: Floats
    probability: Floats
    more: Mapping[str, Floats] = {}


class Conditional(Protocol):
    """A distribution of one number for each row.

    It may rest on this thread's scratch space, so use it before asking a predictor anything else.
    """

    def mean(self) -> Floats: ...

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The quantiles that hold `level` between them, with equal tails."""


class Symmetric(NamedTuple):
    """A `Conditional`: each row's centre, plus its spread times noise that is symmetric about 0."""

    centre: Floats
    spread: Floats
    noise: Univariate

    def mean(self) -> Floats:
        return self.centre

    def interval(self, level: float) -> tuple[Floats, Floats]:
        reach = self.noise.isf((1 - level) / 2) * self.spread
        return self.centre - reach, self.centre + reach


class Predictor(ABC):
    """A fit's view of rows. Cells are in the user's units, with labels as codes and NaN for empty.

    Blocks are asked about on several threads at once.
    """

    block_rows = 2**15  # how many rows to ask about at a time
    scores_new_labels = False  # if not, a label that the fit never saw is refused
    reads_censored = False  # whether `tail` and `conditional` take bounds for cells
    takes_ranges = False  # in `draw`'s evidence. If not, rows outside them are rejected for it
    # Whether all answers follow from the fit's `distribution` of numbers, so that fits mix exactly.
    mixes_exactly = False

    def __init__(self, names: tuple[str, ...], labels: Mapping[int, tuple[Label, ...]]) -> None:
        self.names, self.labels = names, labels

    @abstractmethod
    def log_density(self, block: Block) -> Floats:
        """Of each row's observed cells."""

    @abstractmethod
    def tail(self, block: Block) -> Tail:
        """The chance of a row as unusual as each of these, and their log densities."""

    @abstractmethod
    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        """For outliers at `level`: the column most at odds with the rest, and its expected cell."""

    @abstractmethod
    def conditional(self, block: Block, column: int) -> Conditional:
        """A column of numbers, given each row's other cells."""

    @abstractmethod
    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        """The cells, with the empty ones at what is expected, or drawn jointly by `rng`."""

    @abstractmethod
    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        """New rows, as the user sees them."""

    def draw_with_gaps(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        """As `draw`, with cells empty as they were in the data."""
        raise DataError(NO_GAPS)

    def probabilities(self, block: Block, column: int) -> Floats:
        """(rows, labels): a column of labels, given each row's other cells."""
        raise DataError(f"This model does not predict the label {self.names[column]!r}.")

    def responsibilities(self, block: Block) -> Floats:
        """(rows, components): the probability that each component gave each row."""
        raise DataError(
            "assign needs a model with components, and this one has none. Fit lk.mixture() instead."
        )

    def auditor(self, rows: Blocks, level: float) -> Auditor | None:
        """What judges each cell of these rows. With none, `oddest` names a cell of each outlier."""
        return None

    @property
    def component_numbers(self) -> Integers:
        """What `assign` calls each column of `responsibilities`."""
        return np.arange(0)

    @property
    def reasons(self) -> Sequence[int]:
        """The columns that `oddest` may blame. With none, `score` gives no reasons."""
        return range(len(self.names))

    @cached_property
    def expects_numbers(self) -> bool:
        """Whether every column among the `reasons` is written as floats."""
        return all(
            at not in self.labels and self.written(np.empty(0), at).dtype == float
            for at in self.reasons
        )

    @property
    def filled_rows(self) -> int:
        """How many rows to fill at a time with random draws, which depend on this number."""
        return self.block_rows

    @property
    def draw_rows(self) -> int:
        """The fewest rows that are worth a call of `draw`, where many are wanted."""
        return 0

    def for_group(self, code: int, block: Block) -> Block:
        """Some rows of the group at this position, as it reads them. Without `by`, all are one."""
        return block

    def read(self, value: Any, column: int) -> Any:
        """A number or a date, as the user gives it, as a cell."""
        return value

    def written(self, cells: Any, column: int) -> Any:
        """One column's cells as the user sees them."""
        return decoded(cells, self.labels[column]) if column in self.labels else cells

    def observed(self, block: Block) -> Block:
        """The block without any cells that are only codes for an unknown value."""
        return block

    def columns(self, cells: Floats) -> NamedArrays:
        return {name: self.written(cells[:, at], at) for at, name in enumerate(self.names)}

    def known_cells(self, block: Block, ignored: int | None = None) -> Floats:
        """The block's cells, unless one outside column `ignored` is a label that is not known."""
        for at, known in self.labels.items():
            if at != ignored and len(block.labels[at]) > len(known):
                new = block.cells[block.cells[:, at] >= len(known), at]
                if len(new):
                    label = block.labels[at][int(new[0])]
                    raise unknown(f"label of {self.names[at]!r} called", label, known)
        return block.cells

    def log_likelihood(self, rows: Blocks) -> float:
        """The total log density of the rows."""

        def of_block(block: Block) -> Sums:
            return Sums(np.sum(self.log_density(block) * block.row_weights, keepdims=True))

        return float(fold(rows, of_block, self.block_rows).values[0])


def is_soft(value: object) -> bool:
    """Whether evidence leaves its label open: a list of labels, or their likelihoods."""
    return isinstance(value, dict | list | set)


def by_name(given: Given, distribution: Any) -> dict[Any, Any]:
    """Evidence by name where the distribution has names, so that its errors use them."""
    names = distribution.names if isinstance(distribution, Joint) else None
    return {names[at]: value for at, value in given.items()} if names else given
