"""The canonical links of counts: the log of a rate, and the logit of a chance."""

from collections.abc import Sequence

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Label
from likely.core.link import Link, RowDerivatives, Side, bounded_exp
from likely.data.block import Block
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate
from likely.models.scalar.rates import Rates


class CountLink(Link):
    """`size` is the exposure or the trials of rows that have none of their own."""

    def __init__(self, family: Rates, size: float) -> None:
        self.family, self.size, self.needs = family, size, family.needs

    def outside(self, targets: Block) -> Flags | None:
        return self.family.outside(targets)

    def totals(self, targets: Block) -> tuple[float, float]:
        """The counts, and the exposures or trials, of an average row."""
        weights = targets.row_weights / targets.total_weight
        # A dot product this long would wake BLAS's threads, which then spin on our cores.
        return np.sum(targets.cells[:, 0] * weights), np.sum(self.family.sizes(targets) * weights)


class LogLink(CountLink):
    ratios = ("rate ratio",)
    meaning = "The coefficients are of the log of the rate."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        return Poisson(bounded_exp(linear[0]) * side.get("exposure", self.size))

    def start(self, targets: Block) -> Floats:
        count, exposure = self.totals(targets)
        return np.log([(count or 1 / len(targets)) / (exposure or 1)])

    def constant(self, targets: Block) -> Real:
        counts = targets.cells[:, 0]
        return Poisson(1).logpdf(counts) + 1 + counts * np.log(self._exposed(targets))

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        counts, mean = targets.cells[:, 0], np.exp(linear[0]) * self.family.sizes(targets)
        return RowDerivatives(counts * linear[0] - mean, [counts - mean], {(0, 0): mean})

    def _exposed(self, targets: Block) -> Real:
        return np.maximum(self.family.sizes(targets), 1e-300)


class LogitLink(CountLink):
    ratios = ("odds ratio",)
    meaning = "The coefficients are of the log of the odds."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        return Binomial(side.get("trials", self.size), scipy.special.expit(linear[0]))

    def start(self, targets: Block) -> Floats:
        count, trials = self.totals(targets)
        return np.log([(count or 1 / len(targets)) / (trials - count or 1 / len(targets))])

    def log_likelihoods(self, linear: Floats, shared: Sequence[Real], targets: Block) -> Floats:
        """From the logit itself, since a chance near 1 has lost the digits of its complement."""
        return self._value(linear[0], targets)[0] + self.constant(targets)

    def constant(self, targets: Block) -> Real:
        trials = self.family.sizes(targets)
        return Binomial(trials, 0.5).logpdf(targets.cells[:, 0]) + trials * np.log(2)

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        (logit,), trials = linear, self.family.sizes(targets)
        value, odds, rarer = self._value(logit, targets)
        likelier = 1 / (1 + odds)
        expected = trials * odds * likelier  # of the rarer outcome
        gradient = (expected - rarer) * np.copysign(1, logit)
        return RowDerivatives(value, [gradient], {(0, 0): expected * likelier})

    def _value(self, logit: Floats, targets: Block) -> tuple[Floats, Floats, Floats]:
        """With the odds of the outcome that is the less likely, and its count."""
        counts, trials = targets.cells[:, 0], self.family.sizes(targets)
        against = -abs(logit)
        odds, rarer = np.exp(against), abs(counts - trials * ~np.signbit(logit))
        return rarer * against - trials * np.log1p(odds), odds, rarer


class CoinLink(LogitLink):
    """For one trial, whose outcomes may be two labels."""

    def __init__(self, family: Rates, outcomes: tuple[Label, ...] = ()) -> None:
        super().__init__(family, 1)
        self.outcomes = outcomes
        if outcomes:
            self.meaning = f"The coefficients are of the log of the odds of {outcomes[1]!r}."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        return Bernoulli(scipy.special.expit(linear[0]))

    def constant(self, targets: Block) -> Real:
        return 0.0
