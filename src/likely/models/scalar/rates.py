"""What the families of rates and proportions have in common: their rows reduce to `Events`."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.exact import Conjugate
from likely.core.mixable import Mixable
from likely.core.support import OutsideError
from likely.core.uncertainty import Intervals, Uncertainty, normal_reach
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.pooling.conjugate import Pooled, pooled_rates, pooled_shares
from likely.kernels.counts import count_sums
from likely.models.scalar.estimator import counts_in
from likely.summaries.events import Events
from likely.summaries.stacking import StackedEvents, Stacking


class Rates(Mixable, Conjugate):
    """An estimator whose log-likelihood is Σ count log(rate) - exposure rate, and a constant."""

    vets_itself = True
    one_column: ClassVar[bool] = True
    sums_to_one: ClassVar[bool] = False  # whether a column's rates sum to 1
    whole: ClassVar[bool] = True  # whether the values are counts

    @abstractmethod
    def events(self, block: Block) -> tuple[Floats, Floats]:
        """Counts (rows, columns, rates) and exposures (rows, columns). NaN for an empty cell."""

    @abstractmethod
    def of_rates(self, rates: Any, size: float) -> Any:
        """The distribution with these rates, where a typical row's exposure is `size`."""

    @abstractmethod
    def rates_of(self, distribution: Any) -> list[float]: ...

    def sizes(self, block: Block) -> Any:
        """Each row's exposure or trials, or one number for all; None for the row's own total."""
        return None

    def summarise(self, block: Block) -> Events:
        rows, width = block.cells.shape
        if rows > 512 and width == 1 and not block.side:  # a log mass for each distinct count
            cells, values, weights = counts_in(block)
            return self._summed(Block(values[:, None], weights))._replace(cells=cells)
        return self._summed(block)

    def neighbours(self, at: Any) -> list[tuple[Distribution, Distribution]] | None:
        (name,), rate = self.prior_names, self.rates_of(at)[0]
        return [(at, type(at)(**at.parameters | {name: rate * (1 - 1e-6)}))]

    def spans(self, width: int) -> bool:
        return width == 1 or not self.one_column

    def could_give(self, seen: Events, width: int) -> bool:
        return len(seen.counts) == (1 + self.sums_to_one if self.one_column else width)

    @property
    def stacking(self) -> Stacking | None:
        return (
            StackedEvents(1 + self.sums_to_one, self.sums_to_one, self.whole)
            if self.one_column
            else None
        )

    def stacked_values(self, block: Block) -> tuple[Floats, Floats]:
        counts, sizes = self.events(block)
        return counts[:, 0], sizes[:, 0]

    def pooled(
        self, summaries: Sequence[Events], whole: Events, columns: tuple[str, ...]
    ) -> Pooled:
        if not whole.exposure > 1e-299 * sum(whole.counts):
            raise DataError(f"No group has any trials, time or exposure in column {columns[0]!r}.")
        counts = np.array([seen.counts for seen in summaries])
        if self.sums_to_one:
            return pooled_shares(counts)
        return pooled_rates(counts[:, 0], np.array([seen.exposure for seen in summaries]))

    def pooled_posterior(self, row: Floats, seen: Events) -> Distribution:
        return self.prior_kind[0](*row.tolist())

    def posterior_of_mean(self, posterior: Any) -> Univariate | None:
        return posterior if self.one_column else None

    def _summed(self, block: Block) -> Events:
        sizes, width = self.sizes(block), block.cells.shape[1]
        out = np.empty(4 + width + (self.sums_to_one and sizes is not None))
        sizes = np.array(() if sizes is None else sizes, float, ndmin=1)
        if not count_sums(block.cells, block.kernel_weights, sizes, self.sums_to_one, out):
            raise OutsideError
        weight, rows, exposure, best, *counts = out.tolist()
        return Events(weight, rows, tuple(counts), exposure, best)

    def maximum(self, seen: Events, columns: tuple[str, ...]) -> Distribution:
        if not seen.exposure:
            raise DataError(
                f"The rows of column {columns[0]!r} have no trials, time or exposure between them, "
                "so they say nothing of a rate. Give a prior."
            )
        return self.of_rates(seen.rates, seen.exposure / seen.weight)

    def log_likelihood(self, seen: Events, at: Any) -> float:
        return seen.log_likelihood(self.rates_of(at))

    def free_parameters(self, seen: Events) -> int:
        return len(seen.counts) - self.sums_to_one


@dataclass(frozen=True)
class OneRate(Uncertainty):
    """For one rate or share. `ends(z)` is its score interval, which is sound at the edges too."""

    name: str
    error: float
    ends: Callable[[float], tuple[float, float]]
    build: Callable[[float], Distribution]

    def standard_errors(self) -> dict[str, Any]:
        return {self.name: self.error}

    def intervals(self, level: float) -> Intervals:
        return {self.name: self.ends(normal_reach(level))}

    def covariance(self) -> Floats:
        return np.array([[self.error**2]])

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        rates = np.linspace(*self.ends(normal_reach(level)), 33).tolist()
        values = np.array([function(self.build(rate)) for rate in rates], dtype=float)
        return values.min(axis=0).tolist(), values.max(axis=0).tolist()


def wilson(proportion: Any, trials: float, z: float) -> tuple[Any, Any]:
    """The proportions from which the one seen is at most `z` standard errors away."""
    pull = z * z / trials
    reach = np.sqrt(pull * (proportion * (1 - proportion) + pull / 4))
    ends = (
        (proportion + pull / 2 - reach) / (1 + pull),
        (proportion + pull / 2 + reach) / (1 + pull),
    )
    return np.clip(ends[0], 0, proportion).tolist(), np.clip(ends[1], proportion, 1).tolist()


def per_row(name: str, value: Any) -> dict[str, Any]:
    """The `side` of a family whose argument `name` is one number, an array or a column's name."""
    return {} if isinstance(value, Real) else {name: value}
