"""What every column type offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.models.table.columns.bodies import Body
from likely.models.table.columns.steps import NO_STEP, Step


class Encoded(NamedTuple):
    """A column's cells as latent variables, in which NaN is a value that is not known.

    Attributes:
        number: the latent number, if the type has one.
        states: the codes of each of its latent labels.
    """

    number: Floats | None
    states: Sequence[Floats]


class ColumnType(ABC):
    """How one column is read. The mixture sees it as at most one number, and some labels.

    Attributes:
        labels: what its cells are codes of. There are none if they are numbers or dates.
        body: the scale of its latent number, if it has one.
        clock: whether it only grows, so that a later value is no surprise.
        piles: the values that each have a probability of their own.
        sentinels: the values that stand for an unknown one.
    """

    if TYPE_CHECKING:  # each is a field of some types and a property of the others

        @property
        def labels(self) -> tuple[Label, ...]: ...

        @property
        def body(self) -> Body | None: ...

        @property
        def clock(self) -> bool: ...

        @property
        def piles(self) -> tuple[float, ...]: ...

        @property
        def sentinels(self) -> tuple[float, ...]: ...

    @property
    @abstractmethod
    def kind(self) -> str:
        """Its name in `model.types`."""

    @property
    @abstractmethod
    def state_counts(self) -> tuple[int, ...]:
        """How many values each of its latent labels has."""

    @abstractmethod
    def encode(self, cells: Floats) -> Encoded: ...

    @abstractmethod
    def log_factors(self, cells: Floats) -> Floats:
        """What each cell adds to the latent log density, to make it that of the cells."""

    @abstractmethod
    def novelties(self, cells: Floats) -> Floats:
        """The chance of each cell that the type has no place for, and 1 for any other."""

    @abstractmethod
    def decode(
        self, latent: Encoded, count: int, rng: np.random.Generator, centres: Floats | None
    ) -> Floats:
        """The cells that `count` draws of the latent variables stand for.

        `centres` are the means of the latent number, where the rows have their own.
        """

    @abstractmethod
    def updated(self, cells: Floats, weights: Floats, labels: tuple[Label, ...]) -> Self:
        """The type after more rows. Latent values keep their meaning, and states may be added."""

    @abstractmethod
    def faded(self, forget: float) -> Self:
        """The type with the weights of its rows multiplied by `forget`."""

    @abstractmethod
    def described(self) -> str:
        """How the column was read, in a few words."""

    @property
    def step(self) -> Step:
        return NO_STEP

    def nearest(self, cells: Floats) -> Floats:
        """The nearest cells that the column could hold."""
        return cells

    def misfits(self, cells: Floats) -> Flags:
        """Which of the cells that it has been `updated` with call for another type."""
        return self.novelties(cells) < 1

    def known(self, cells: Floats) -> Floats:
        """The cells, with any code for an unknown value made empty."""
        return cells

    def written(self, cells: Floats) -> Any:
        """Cells as the user sees them."""
        return cells

    def shown(self, cell: float) -> str:
        """One cell in a sentence."""
        return f"{cell:.10g}"
