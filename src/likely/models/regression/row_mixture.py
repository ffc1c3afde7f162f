"""Each row's own distribution of a regression's target, as a mixture over sets of parameters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.censoring import known_targets
from likely.core.link import Link
from likely.data.block import Block
from likely.data.censored import is_censored, limits
from likely.distributions.parameters import Real
from likely.distributions.rows.stack import chosen
from likely.distributions.univariate import Univariate

# A double exponential rule for ∫ f(t) exp(-t) dt from 0 upward, where f may be steep at 0.
_STEPS = np.arange(-3.25, 4.6, 0.25)
_HAZARDS = np.exp(_STEPS - np.exp(-_STEPS))
_MASSES = _HAZARDS * (1 + np.exp(-_STEPS)) * np.exp(-_HAZARDS) / 4


@dataclass(frozen=True, eq=False)
class RowMixture:
    """`linear` is (parts, components, rows), and `shared` is (components, parameters).

    With the side value "after", the mean and the quantiles are given that the target is above it.
    """

    link: Link
    weights: Floats
    linear: Floats
    shared: Floats
    targets: Block

    @cached_property
    def parts(self) -> Univariate:
        """With parameters of shape (components, rows)."""
        side = self.targets.side
        sizes = {name: np.where(own == own, own, 1) for name, own in side.items()}
        return self.link.distribution(self.linear, list(self.shared.T[..., None]), sizes)

    def probabilities(self) -> Floats:
        """(rows, labels)."""
        return (self.weights @ np.exp(self.link.log_probabilities(self.linear))).T

    def log_density(self) -> Floats:
        """Of a censored row, the log probability of its bounds. An empty one has 0."""
        known, logs = known_targets(self.targets), np.zeros(len(self.targets))
        own = replace(self, linear=self.linear[..., known], targets=self.targets.take(known))
        if not known.any():
            return logs
        with np.errstate(all="ignore"):
            if self.link.outcomes or is_censored(own.targets.side):
                shared = list(self.shared.T[..., None])
                each = self.link.log_likelihoods(own.linear, shared, own.targets)
            else:
                each = own.parts.logpdf(own.targets.cells[:, 0])
            logs[known] = self._mixed(each)
        return logs

    def tail(self) -> Floats:
        """The chance of a label as rare; or twice that of a number as far out, on its side."""
        cells = self.targets.cells[:, 0]
        if self.link.outcomes:
            table = self.probabilities()
            own = table[np.arange(len(cells)), np.nan_to_num(cells).astype(np.intp), None]
            return np.where(cells == cells, np.fmin((table * (table <= own)).sum(axis=1), 1), 1)
        lower, upper, entry, exit_ = limits(self.targets)
        with np.errstate(all="ignore"):
            if np.isinf(entry).all() and np.isinf(exit_).all():
                sides = self.parts.cdf(upper), np.exp(self.parts._log_at_least(lower))
                return np.fmin(2 * np.minimum(*(self.weights @ side for side in sides)), 1)
            ends = (entry, np.fmin(upper, exit_)), (np.fmax(lower, entry), exit_), (entry, exit_)
            below, above, whole = (
                self._mixed(self.parts._log_between(low[None], high[None])) for low, high in ends
            )
            return np.fmin(2 * np.exp(np.minimum(below, above) - whole), 1)

    def sf(self, x: Real) -> Floats:
        return self.weights @ self.parts.sf(x)

    def mean(self) -> Floats:
        if "after" not in self.targets.side:
            return self.weights @ self.parts.mean
        lasting = self._log_lasting
        means = sum(
            mass * self._age(lasting - hazard)
            for hazard, mass in zip(_HAZARDS, _MASSES / _MASSES.sum(), strict=True)
        )
        return np.sum(
            self.weights[:, None] * np.exp(lasting - self._mixed(lasting)) * means, axis=0
        )

    def isf(self, p: Real) -> Floats:
        """It lies among the components' own, between which it is found by halving."""
        lasting = self._log_lasting
        each = self._age(lasting + np.log(p)) if lasting.any() else self.parts.isf(p)
        low, high = each.min(axis=0), each.max(axis=0)
        if len(each) == 1:
            return low
        goal, whole = self._mixed(lasting) + np.log(p), self.parts.discrete
        high = np.where(self._mixed(self.parts.logsf(low)) <= goal, low, high)
        while (unsettled := high - low > (1 if whole else 1e-9 * (abs(low) + abs(high)))).any():
            middle = low + (np.floor((high - low) / 2) if whole else (high - low) / 2)
            if not (unsettled := unsettled & (low < middle) & (middle < high)).any():
                break
            short = self._mixed(self.parts.logsf(middle)) > goal
            low, high = (
                np.where(unsettled & short, middle, low),
                np.where(unsettled & ~short, middle, high),
            )
        return high

    def draw(self, rng: np.random.Generator) -> Floats:
        if self.link.outcomes:
            return chosen(self.probabilities().T, rng).astype(float)
        count = len(self.targets)
        which = rng.choice(len(self.weights), count, p=self.weights / self.weights.sum())
        return self.parts._take((which, np.arange(count))).sample(1, rng)[0]

    @cached_property
    def _log_lasting(self) -> Floats:
        """(components, rows): the log chance of being above "after", which may be empty."""
        if (after := self.targets.side.get("after")) is None:
            return np.zeros(self.linear.shape[1:])
        return self.parts.logsf(np.fmax(after, -np.inf))

    def _age(self, log_sf: Floats) -> Floats:
        """Where a survival too small for a float is asked for, what remains is taken as none."""
        after = self.targets.side.get("after", -np.inf)
        return np.fmax(self.parts.isf(np.exp(np.clip(log_sf, -700, -1e-15))), after)

    def _mixed(self, logs: Floats) -> Floats:
        if len(logs) == 1:
            return logs[0]
        return scipy.special.logsumexp(logs, axis=0, b=self.weights[:, None])
