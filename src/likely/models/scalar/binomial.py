"""The binomial and Bernoulli families."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.core.estimator import Estimator
from likely.core.link import Link
from likely.core.request import ChosenColumns, Request
from likely.core.support import not_counts
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.beta_binomial import BetaBinomial
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.named import over_parameter
from likely.distributions.parameters import COUNT, checked
from likely.distributions.scalar.beta import Beta
from likely.errors import DataError, listed
from likely.models.scalar.rate_family import RateFamily
from likely.models.scalar.rates import OneRate, per_row, wilson
from likely.models.scalar.two_labels import TwoLabels, outcomes_in
from likely.registry import saveable
from likely.summaries.events import Events


class Successes(RateFamily):
    """Successes in a known number of trials. The two rates are of success and of failure."""

    sums_to_one = True
    prior_names = ("p",)
    prior_kind = Beta, "Beta(2, 2)"

    def sizes(self, block: Block) -> Any:
        return 1

    def events(self, block: Block) -> tuple[Floats, Floats]:
        trials = np.reshape(self.sizes(block), (-1, 1)) + 0 * block.cells
        return np.stack([block.cells, trials - block.cells], axis=2), trials

    def rates_of(self, distribution: Any) -> list[float]:
        return [distribution.p, 1 - distribution.p]

    def curvature(self, seen: Events, at: Any) -> Uncertainty:
        error = math.sqrt(at.p * (1 - at.p) / seen.exposure)
        return OneRate(
            "p", error, partial(wilson, at.p, seen.exposure), partial(self.at, seen=seen)
        )

    def proper_reference(self, seen: Events) -> Beta:
        return _JEFFREYS

    def posterior(self, prior: Beta | None, seen: Events) -> Beta:
        prior = prior or _JEFFREYS
        return over_parameter(Beta(prior.a + seen.counts[0], prior.b + seen.counts[1]), "p")

    def at(self, point: float, seen: Events) -> Distribution:
        return self.of_rates([point], seen.exposure / (seen.weight or 1))


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class bernoulli(Successes):
    """A `Bernoulli`, for a column of 0 and 1, of false and true, or of any two labels.

    With labels, the model's `distribution` and answers are of those labels.

    Args:
        event: the label whose probability is `p`. By default, the one that means yes, or else
            the last in alphabetical order.
        other: the other label, if the rows may lack it.

    >>> from likely import fit
    >>> fit([1, 1, 1], bernoulli(), prior=Beta(2, 2)).posterior
    Beta(a=5, b=2)
    >>> fit(["dead", "alive", "alive", "alive"], bernoulli(event="dead")).parameters
    {'p': 0.25}
    """

    event: Label = None
    other: Label = None

    needs, ranked_as = "0 or 1, or two labels", "mass"

    def __post_init__(self) -> None:
        if self.event is None and self.other is None:
            return
        labels = self.event, self.other
        hashable = all(isinstance(label, Hashable) for label in labels)
        if not hashable or self.event is None or self.event == self.other:
            raise DataError(
                f"event must be a label, and other a different one if it is given, not "
                f"{listed(labels)}."
            )
        needs = " or ".join(repr(label) for label in labels if label is not None)
        self.__dict__.update(reads="labels", needs=needs)

    def for_bare_column(self, column: ChosenColumns, request: Request) -> Estimator | None:
        return self.bind(column, request) if self.event is None else None

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if not request.component:
            columns.require_one(self.name)
        outcomes = outcomes_in(columns, self.event, self.other)
        if not outcomes:
            return super().bind(columns, request)
        other, event = next(iter(outcomes.values()))
        named = self if request.component else bernoulli(event, other)
        return TwoLabels(RateFamily.bind(named, columns, request), outcomes)

    def for_target(self, target: ChosenColumns) -> "bernoulli":
        outcomes = outcomes_in(target, self.event, self.other)
        return bernoulli(*outcomes[0][::-1]) if outcomes else self

    @property
    def found_options(self) -> dict[str, Any]:
        """So that models of different events are not merged."""
        return {} if self.event is None else {"event": self.event, "other": self.other}

    @property
    def link(self) -> Link:
        from likely.models.scalar.rate_links import CoinLink

        return CoinLink(self, () if self.event is None else (self.other, self.event))

    def outside(self, block: Block) -> Flags:
        return abs(block.cells - block.cells * block.cells) > 0

    def of_rates(self, rates: Any, size: float) -> Bernoulli:
        return Bernoulli(rates[0])

    def predictive(self, posterior: Beta, seen: Events) -> Distribution:
        return Bernoulli(posterior.mean)


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class binomial(Successes):
    """A `Binomial`, for counts of successes.

    Args:
        trials: a number, an array or a column's name. Where it varies, the model's
            `distribution` is for the average number, rounded.

    >>> from likely import fit
    >>> fit([3, 5], binomial(10)).distribution
    Binomial(trials=10, p=0.4)
    """

    trials: Any

    needs = "whole counts from 0 to the number of trials"

    def __post_init__(self) -> None:
        if not self.side:
            self.__dict__["trials"] = checked("The number of trials", self.trials, COUNT)

    @property
    def side(self) -> dict[str, Any]:
        return per_row("trials", self.trials)

    @property
    def link(self) -> Link:
        from likely.models.scalar.rate_links import LogitLink

        return LogitLink(self, 1 if self.side else self.trials)

    def sizes(self, block: Block) -> Any:
        return block.side.get("trials", self.trials)

    def outside(self, block: Block) -> Flags:
        trials = np.reshape(self.sizes(block), (-1, 1))
        possible = (block.cells <= trials) & (np.floor(trials) == trials)
        return not_counts(block.cells) | (block.cells >= 0) & ~possible

    def of_rates(self, rates: Any, size: float) -> Binomial:
        return Binomial(max(round(size), 1) if self.side else self.trials, rates[0])

    def for_rows(self, distribution: Any, block: Block) -> Distribution | None:
        if not block.side:
            return None
        trials = np.where(np.isnan(block.side["trials"]), distribution.trials, block.side["trials"])
        return type(distribution)(**distribution.parameters | {"trials": trials})

    def predictive(self, posterior: Beta, seen: Events) -> Distribution:
        usual: Any = self.at(posterior.mean, seen)
        return BetaBinomial(usual.trials, posterior.a, posterior.b)


_JEFFREYS = Beta(0.5, 0.5)
