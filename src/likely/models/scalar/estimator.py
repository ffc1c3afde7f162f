"""What the families of one column of numbers share: named parameters, any of which can be fixed."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.exact import Exact
from likely.core.mixable import Mixable
from likely.core.support import OutsideError, not_counts
from likely.core.uncertainty import DeltaMethod, Uncertainty
from likely.data.block import Block
from likely.data.censored import limits
from likely.distributions.base import Distribution
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives, Optimum
from likely.inference.transforms import Transform
from likely.models.scalar.scores import numerical_information, row_scores
from likely.summaries.frequencies import Frequencies, frequencies_of, tallied
from likely.summaries.moments import Moments, column_moments

ABOVE_ZERO = math.ulp(0.0)
_TYPICAL = (np.arange(16) + 0.5) / 16


class OneNumber(Mixable):
    """An estimator of `kind`, whose fields fix the parameters of the same names, unless None."""

    kind: ClassVar[type[Univariate]]
    transforms: ClassVar[Mapping[str, Transform]]
    takes, vets_itself = frozenset({"censored"}), True
    lowest: ClassVar[float] = -np.inf  # the least value that can be fitted
    highest: ClassVar[float] = np.inf
    whole: ClassVar[bool] = False  # whether the values are counts
    smooth: ClassVar[bool] = True  # whether the likelihood has two derivatives
    sharp_ends: ClassVar[bool] = False  # whether its parameters are the ends of the support
    has_variance: ClassVar[bool] = False  # whether a prior may be of its last parameter's square
    iterated: ClassVar[bool] = False  # whether `summarise_at` gives `Derivatives`

    def __post_init__(self) -> None:
        if fixed := self.fixed:
            if any(np.ndim(value) for value in fixed.values()):
                raise DataError(f"A fixed parameter of lk.{self.name}() must be one number.")
            checked = self.kind(**self._any_values() | fixed).parameters
            self.__dict__.update({name: checked[name] for name in fixed})
            del self.__dict__["fixed"]  # so that it is worked out again, from the checked values

    @abstractmethod
    def guess(self, block: Block) -> Univariate:
        """A rough fit to a block of values, from which to climb."""

    @abstractmethod
    def m_step(self, seen: Any, current: Univariate) -> tuple[Floats, Floats]:
        """From `summarise_at`: a move uphill in the coordinates, and the slope there."""

    @abstractmethod
    def summarise_at(self, block: Block, current: Any) -> Any: ...

    def information(self, at: Any) -> Any:
        """The textbook Fisher information of one row, if there is a formula for it.

        It is a matrix, in the distribution's own parameters and in their order.
        """
        return None

    def transformed_fisher(self, at: Univariate) -> Floats | None:
        """`information`, in all the coordinates."""
        if (textbook := self.information(at)) is None:
            return None
        values = at.parameters
        derivatives = np.array(
            [k.slope(k.to_coordinate(values[name])) for name, k in self.transforms.items()]
        )
        return np.reshape(textbook, (len(derivatives), -1)) * derivatives * derivatives[:, None]

    def row_information(self, at: Univariate, typical: Block) -> Floats:
        """About how curved one row's log-likelihood is, in each free coordinate."""
        if (known := self.transformed_fisher(at)) is not None:
            return self.of_free(known).diagonal()
        return np.square(row_scores(at, self.free, typical.cells[:, 0])).mean(axis=1)

    def settled(self, optimum: Optimum, exact: Moments, column: str) -> tuple[Univariate, Optimum]:
        """The fit where a climb ended, which may be an edge that it could only approach."""
        return self.located(optimum.point), optimum

    def allows(self, coordinates: Floats, extent: Moments) -> bool:
        """Whether the support still holds earlier rows, of which only the range is known."""
        return True

    def covering(self, at: Any, extent: Moments) -> Univariate:
        """`at`, or a distribution near it whose support holds this range."""
        return at

    def remarks(self, at: Any) -> tuple[str, ...]:
        """What a reader should know of a fit that ended at `at`."""
        return ()

    @cached_property
    def fixed(self) -> dict[str, float]:
        values = {name: getattr(self, name) for name in self.transforms}
        return {name: value for name, value in values.items() if value is not None}

    @cached_property
    def free(self) -> dict[str, Transform]:
        return {name: t for name, t in self.transforms.items() if name not in self.fixed}

    @cached_property
    def least(self) -> Floats:
        """The lower bound of each free parameter's coordinate."""
        return np.array([transform.least for transform in self.free.values()])

    def build(self, **values: Any) -> Univariate:
        """The distribution with these values for the parameters that are not fixed."""
        return self.kind(**values | self.fixed)

    def coordinates(self, distribution: Univariate) -> Floats:
        return np.array([k.to_coordinate(getattr(distribution, n)) for n, k in self.free.items()])

    def located(self, coordinates: Floats) -> Univariate:
        pairs = zip(self.free.items(), coordinates.tolist(), strict=True)
        return self.build(**{name: transform.to_parameter(u) for (name, transform), u in pairs})

    def of_free(self, values: Floats) -> Floats:
        """The part of a gradient or a Hessian in all the coordinates that is of the free ones."""
        if not self.fixed:
            return values
        kept = [name in self.free for name in self.transforms]
        return values[np.ix_(*[kept] * values.ndim)]

    def uncertainty_from(self, at: Univariate, information: Floats) -> Uncertainty:
        return DeltaMethod(at.parameters, self.free, information, self.kind)

    def outside(self, block: Block) -> Flags | None:
        """The rows that must lie outside the support."""
        lowest, highest = self.lowest, self.highest
        lower = upper = block.cells
        if block.side:
            lower, upper = (bound[:, None] for bound in limits(block)[:2])
        if highest == np.inf:
            return None if lowest == -np.inf else upper < lowest
        return (upper < lowest) | (lower > highest)

    def moments(self, block: Block) -> Moments:
        """The block's moments, whose range shows at no cost whether every value is allowed."""
        seen = column_moments(block.cells, block.kernel_weights)[0]
        if seen.low < self.lowest or seen.high > self.highest or math.inf in (-seen.low, seen.high):
            raise OutsideError
        return seen

    def neighbours(self, at: Any) -> list[tuple[Distribution, Distribution]] | None:
        if self.sharp_ends:  # they are found so sharply that they cost nothing
            return []
        centre = self.coordinates(at)
        typical = Block(np.maximum(at.quantile(_TYPICAL), self.lowest)[:, None])
        with np.errstate(all="ignore"):
            steps = np.fmin(1e-5 / np.sqrt(self.row_information(at, typical)), 1e300)
        return [
            (self.located(centre + move), self.located(np.maximum(centre - move, self.least)))
            for move in np.diag(steps)[centre > self.least]
        ]

    @property
    def instead(self) -> str:
        if not self.free:
            return super().instead
        shown = ", ".join(f"{parameter!r}: ..." for parameter in self.free)
        return f" like this, since it has no conjugate or reference prior. Give prior={{{shown}}}."

    def spans(self, width: int) -> bool:
        return width == 1

    def _any_values(self) -> dict[str, float]:
        """Parameters that are allowed, beside which the fixed ones can be checked."""
        return dict.fromkeys(self.transforms, 1.0)


def observed(block: Block) -> Block:
    """The rows of a one-column block whose cell is not empty."""
    present = block.cells[:, 0] == block.cells[:, 0]
    return block if np.count_nonzero(present) == len(present) else block.take(present)


def counts_in(block: Block) -> Frequencies:
    """The frequencies of a one-column block, which must hold only counts and empty cells."""
    if block.weights is None and (found := tallied(block.cells[:, 0])):
        return found
    block = observed(block)
    if not_counts(block.cells).any() or np.isinf(block.cells).any():
        raise OutsideError
    return frequencies_of(block.cells[:, 0], block.weights)


class ExactOneNumber(OneNumber, Exact):
    """One column of numbers, with sufficient statistics. Censored rows have none."""

    def transformed_information(self, seen: Any, at: Any) -> Floats:
        """All the rows' information at the maximum `at`, in all the coordinates.

        It follows from `information`, or else from the density. A family gives it directly only to
        keep digits that the change of coordinates would lose.
        """
        known = self.transformed_fisher(at)
        return seen.weight * (
            numerical_information(at, self.transforms) if known is None else known
        )

    def row_information(self, at: Univariate, typical: Block) -> Floats:
        information = self.transformed_information(self.summarise(typical), at)
        return self.of_free(information).diagonal() / len(typical)

    def notes(self, seen: Any, at: Any) -> tuple[str, ...]:
        return self.remarks(at)

    def free_parameters(self, seen: Any) -> int:
        return len(self.free)

    def curvature(self, seen: Any, at: Any) -> Uncertainty:
        return self.uncertainty_from(at, self.of_free(self.transformed_information(seen, at)))

    def derivatives_at_maximum(self, seen: Any, at: Univariate) -> Derivatives:
        hessian = -self.of_free(self.transformed_information(seen, at))
        value = self.log_likelihood(seen, at)
        return Derivatives(seen.weight, seen.cells, value, np.zeros(len(hessian)), hessian)

    def guess(self, block: Block) -> Any:
        return self.maximum(self.summarise(block), ("the data",))

    def summarise_at(self, block: Block, current: Univariate) -> Any:
        return self.summarise(block)

    def m_step(self, seen: Any, current: Univariate) -> tuple[Floats, Floats]:
        best: Any = self.maximum(seen, ("a component",))
        step = self.coordinates(best) - self.coordinates(current)
        if not self.smooth:  # with no slope to follow, EM takes its plain steps
            return step, np.zeros_like(step)
        return step, self.of_free(self.transformed_information(seen, best)) @ step
