"""The exponential family."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Estimator
from likely.core.link import Link
from likely.core.request import ChosenColumns, Method, Request
from likely.data.block import Block
from likely.data.censored import limits
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.errors import DataError
from likely.inference.transforms import LOG
from likely.models.scalar.family import ExactNumber
from likely.models.scalar.poisson import rate_posterior
from likely.models.scalar.rate_family import RateFamily
from likely.registry import saveable
from likely.summaries.events import Events

if TYPE_CHECKING:
    from likely.data.survey import Survey
    from likely.inference.em.components import Components


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class exponential(ExactNumber, RateFamily):
    """An `Exponential`, for waiting times. Its prior is conjugate under right censoring too.

    >>> from likely import fit
    >>> fit([1, 3], exponential(), prior=Gamma(1, 1)).posterior
    Gamma(shape=3, rate=5)
    """

    rate: float | None = None

    kind = Exponential
    transforms: ClassVar = {"rate": LOG}
    lowest, needs, whole = 0.0, "values of 0 or more", False
    prior_names = ("rate",)
    prior_kind = Gamma, "Gamma(1, 1)"

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        return self if request.component else super().bind(columns, request)

    @property
    def link(self) -> Link:
        from likely.models.scalar.links import ExponentialLink

        return ExponentialLink(self, "time ratio")

    def sums_censored(self, rows: Rows) -> bool:
        return not any(
            ((lower < upper) & (upper < np.inf) | (exit_ < np.inf)).any()
            for lower, upper, _, exit_ in map(limits, rows.blocks(2**16))
        )

    def summarise(self, block: Block) -> Events:
        if block.side:
            block = block.informative()
            lower, upper, entry, _ = limits(block)
            weight, rows = block.total_weight, float(len(block))
            events = float(block.row_weights[lower == upper].sum())
            time = float(np.sum(np.maximum(lower - np.maximum(entry, 0), 0) * block.row_weights))
        else:
            weight, mean, *_, rows = self.moments(block)
            events, time = weight, weight * mean
        # With no time, any rate has the likelihood rate ** events. A tiny time stands for that.
        time = time or 1e-300 * events
        best = events * (math.log(events) - math.log(time) - 1) if events else 0.0
        return Events(weight, rows, (events,), time, best)

    def events(self, block: Block) -> tuple[Floats, Floats]:
        return 1 + 0 * block.cells[:, :, None], block.cells

    def stacks(self, rows: Rows) -> bool:
        return not rows.censored or self.sums_censored(rows)

    def stacked_values(self, block: Block) -> tuple[Floats, Floats]:
        if not block.side:
            return super().stacked_values(block)
        lower, upper, entry, _ = limits(block)
        events = np.where(np.isnan(block.cells[:, 0]), np.nan, lower == upper)
        return events[:, None], np.maximum(lower - np.maximum(entry, 0), 0)

    def posterior_of_mean(self, posterior: Gamma) -> InverseGamma:
        return InverseGamma(posterior.shape, posterior.rate)

    def of_rates(self, rates: Any, size: float) -> Any:
        return self.build(rate=rates[0])

    def rates_of(self, distribution: Exponential) -> list[float]:
        return [distribution.rate]

    def maximum(self, seen: Events, columns: tuple[str, ...]) -> Distribution:
        if self.rate is None and not 0 < seen.rates[0] < 1e299:
            cause = "All values are 0" if seen.counts[0] else "Every row is censored on the right"
            raise DataError(
                f"{cause} in column {columns[0]!r}, so the likelihood has no maximum. "
                "Give a prior, such as prior=lk.Gamma(1, 1)."
            )
        return self.of_rates(seen.rates, 0)

    def transformed_information(self, seen: Events, at: Exponential) -> Floats:
        return np.array([[at.rate * seen.exposure]])

    def posterior(self, prior: Gamma | None, seen: Events) -> Gamma:
        if self.fixed:
            raise DataError(f"The rate of lk.{self!r} is fixed, so it cannot have a prior.")
        if seen.exposure < 1e-299 * seen.counts[0]:
            seen = seen._replace(exposure=0.0)
        return rate_posterior(prior, seen, reference_shape=0.0)

    def predictive(self, posterior: Gamma, seen: Events) -> Distribution:
        return GeneralizedPareto(1 / posterior.shape, posterior.rate / posterior.shape)

    def at(self, point: float, seen: Events) -> Exponential:
        if not point:
            raise DataError("The posterior's mode is a rate of 0. Use method='bayes'.")
        return Exponential(point)

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> "Components":
        if self.fixed:
            raise DataError(
                "With its rate fixed, every component of the mixture would be the same."
            )
        return RateFamily.components(self, found, rows, method, shared)
