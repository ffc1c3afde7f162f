"""What EM needs of a kind of component."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.errors import DataError


class Current(ABC):
    """Many components at their present parameters, for the length of one pass."""

    # A flag for each component that is held up only by a bound on its narrowness.
    collapsed: Flags
    # Under a prior: what each component adds to all its log densities, and to the objective.
    offsets: Floats = np.empty(0)
    penalties: Floats = np.empty(0)

    @abstractmethod
    def log_densities(self, block: Block, out: Floats) -> None:
        """Set `out[component, row]`."""

    @abstractmethod
    def summarise(self, block: Block, responsibilities: Floats) -> Any:
        """A mergeable summary of the block for each component, weighted by its responsibilities."""

    @abstractmethod
    def m_step(self, summary: Any, counts: Floats, step: Floats, gradient: Floats) -> None:
        """Set the move to each component's next parameters, and the objective's gradient.

        `counts` is each component's summed responsibilities, as (mixtures, components).
        """

    @abstractmethod
    def recalled(self, sizes: Floats) -> Any:
        """The summary of earlier rows, `sizes` of them for each, that gave these parameters."""

    def e_step(self, block: Block, out: Floats) -> Callable[[Floats], Any]:
        """`log_densities`, giving this block's `summarise`, which may reuse that work."""
        self.log_densities(block, out)
        return partial(self.summarise, block)


class Components(ABC):
    """One kind of component. Each is a row of `size` parameters."""

    size: int
    width: int  # of the data
    least_rows: float  # fewer than this leave a component free to fit mere chance
    groups_patterns = False
    tallies = (
        False  # whether the data are one column of counts, which their frequencies can replace
    )
    constant = 0.0  # the part of the log-likelihood that `log_densities` leaves out
    dependent: Sequence[tuple[int, tuple[int, ...]]] = ()  # columns, and those that determine them
    in_python = False  # whether each component costs a round of Python calls
    creeps = False  # whether EM may only ever creep toward the peak
    chooses = False  # whether `resized` may change them
    variational = False  # whether the mixture's weights, too, are uncertain

    @abstractmethod
    def free_parameters(self, count: int) -> int:
        """How many parameters `count` components have between them."""

    @abstractmethod
    def at(self, parameters: Floats, sizes: Floats) -> Current:
        """These components, each with `sizes` of the rows' weight.

        Any that are out of bounds are moved inside, in place.
        """

    @abstractmethod
    def initialise(self, block: Block, responsibilities: Floats, counts: Floats) -> Floats:
        """First parameters, from a rough division of the rows."""

    @abstractmethod
    def coordinates(self, block: Block) -> Floats:
        """(scalings, coordinates, rows): views of the rows in which near ones belong together."""

    @abstractmethod
    def distributions(self, parameters: Floats, sizes: Floats) -> list[Distribution]: ...

    @abstractmethod
    def parameters(self, distributions: Sequence[Distribution]) -> Floats:
        """The reverse of `distributions`."""

    def broad(self, means: Floats, variances: Floats) -> Floats:
        """The parameters of components with these means and independent variances."""
        raise DataError("background=True is for mixtures of lk.normal() and lk.student_t().")

    def resized(self, block: Block, responsibilities: Floats) -> Self:
        """With as many parameters as these groups of the rows call for, if that is left open."""
        return self

    def like(self, distributions: Sequence[Distribution]) -> Self:
        """With as many parameters as these have, if that is left open."""
        return self

    def off_boundary(self, block: Block, parameters: Floats) -> tuple["Components", Floats]:
        """These components, moved off any edge that EM could not leave in time for these rows."""
        return self, parameters

    def allows(self, parameters: Floats) -> bool:
        """Whether EM could have ended at these parameters, as a file may claim."""
        return True

    @property
    def column_labels(self) -> tuple[tuple[Label, ...], ...]:
        """Each column's labels, if all the columns are of labels."""
        return ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What a summary should say of them."""
        return ()

    def without_noise(self) -> "Components":
        """The same components, for exact rows."""
        return self

    def empirical_bayes(self, parameters: Floats, sizes: Floats) -> Self:
        """Under the prior that best explains these components, if they have one."""
        return self

    def loosened(self) -> Self:
        """Under a prior that leaves a search free to find narrower components."""
        return self

    def at_modes(self) -> "Components":
        """Under the same prior, but keeping only each posterior's mode."""
        return self

    def without_prior(self) -> "Components":
        """The components that a draw from the `posteriors` gives the parameters of."""
        return self

    def posteriors(self, parameters: Floats, sizes: Floats) -> Sequence[Distribution]:
        """Under a prior, each component's distribution of its leading parameters."""
        return []


class Sums(NamedTuple):
    """A summary that merges by adding, as sums about the same current parameters do."""

    values: Floats

    def merge(self, other: "Sums") -> "Sums":
        return Sums(self.values + other.values)


class Each(tuple[Any, ...]):
    """Several summaries, which merge one by one."""

    def merge(self, other: "Each") -> "Each":
        return Each(mine.merge(theirs) for mine, theirs in zip(self, other, strict=True))
