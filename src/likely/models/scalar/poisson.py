"""The Poisson family."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats
from likely.core.estimator import Estimator
from likely.core.exact import improper
from likely.core.link import Link
from likely.core.request import ChosenColumns, Request
from likely.core.support import not_counts
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.named import over_parameter
from likely.distributions.parameters import POSITIVE, checked
from likely.distributions.scalar.gamma import Gamma
from likely.models.scalar.rate_family import RateFamily
from likely.models.scalar.rates import OneRate, per_row
from likely.registry import saveable
from likely.summaries.events import Events


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class poisson(RateFamily):
    """A `Poisson`, whose rate is for one unit of exposure.

    Args:
        exposure: the time or size behind each count: a number, an array or a column's name.

    >>> from likely import fit
    >>> fit([2, 7], poisson(exposure=[1, 2])).distribution
    Poisson(rate=3)
    """

    exposure: Any = 1

    needs = "whole counts of 0 or more, in an exposure above 0"
    ranked_as = "mass"
    prior_names = ("rate",)
    prior_kind = Gamma, "Gamma(1, 1)"

    def __post_init__(self) -> None:
        if not self.side:
            self.__dict__["exposure"] = checked("The exposure", self.exposure, POSITIVE)

    @property
    def side(self) -> dict[str, Any]:
        return per_row("exposure", self.exposure)

    @property
    def per_row(self) -> bool:
        return bool(self.side) or self.exposure != 1

    def for_bare_column(self, column: ChosenColumns, request: Request) -> Estimator | None:
        return None if self.side else self.bind(column, request)

    @property
    def link(self) -> Link:
        from likely.models.scalar.rate_links import LogLink

        return LogLink(self, 1 if self.side else self.exposure)

    def outside(self, block: Block) -> Flags:
        refused = not_counts(block.cells)
        if "exposure" in block.side:
            exposure = block.side["exposure"][:, None]
            refused |= (block.cells >= 0) & ~((exposure > 0) | (exposure == 0) & (block.cells == 0))
        return refused

    def sizes(self, block: Block) -> Any:
        return block.side.get("exposure", 1 if self.side else self.exposure)

    def events(self, block: Block) -> tuple[Floats, Floats]:
        exposure = np.reshape(self.sizes(block), (-1, 1))
        return block.cells[:, :, None], exposure + 0 * block.cells

    def of_rates(self, rates: Any, size: float) -> Poisson:
        return Poisson(rates[0])

    def rates_of(self, distribution: Poisson) -> list[float]:
        return [distribution.rate]

    def for_rows(self, distribution: Any, block: Block) -> Distribution | None:
        mean = distribution.mean * np.nan_to_num(self.sizes(block), nan=1)
        bayesian = isinstance(distribution, NegativeBinomial)
        return NegativeBinomial(distribution.size, mean) if bayesian else Poisson(mean)

    def curvature(self, seen: Events, at: Poisson) -> Uncertainty:
        count, exposure = seen.counts[0], seen.exposure

        def ends(z: float) -> tuple[float, float]:
            root = math.sqrt(count + z * z / 4) + z / 2
            return (count / root) ** 2 / exposure, root * root / exposure

        return OneRate("rate", math.sqrt(count) / exposure, ends, Poisson)

    def posterior(self, prior: Gamma | None, seen: Events) -> Gamma:
        return rate_posterior(prior, seen, reference_shape=0.5)

    def predictive(self, posterior: Gamma, seen: Events) -> Distribution:
        return NegativeBinomial(posterior.shape, posterior.mean)

    def at(self, point: float, seen: Events) -> Poisson:
        return Poisson(point)


def rate_posterior(prior: Gamma | None, seen: Events, reference_shape: float) -> Gamma:
    shape, rate = (reference_shape, 0.0) if prior is None else (prior.shape, prior.rate)
    if not (shape + seen.counts[0] and rate + seen.exposure):
        raise improper("the rows have no events or no exposure", "Gamma(1, 1)")
    return over_parameter(Gamma(shape + seen.counts[0], rate + seen.exposure), "rate")
