"""The Link contract: what a family gives, in order to be the noise of a regression.

A row's log-likelihood is a function of a few slots: its linear predictors, and then the
coordinates of the parameters that all rows share. `targets` is a block of the target alone, with
its side values.
"""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Flags, Floats, Label
from likely.core.censoring import row_log_likelihoods
from likely.data.block import Block
from likely.data.censored import is_censored
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate
from likely.inference.transforms import Transform

Side = Mapping[str, Real]

_STEP = 2e-4  # of a slot's unit, which leaves eight digits in both derivatives


class RowDerivatives(NamedTuple):
    """Each row's log-likelihood, less `Link.constant`, and its derivatives in the slots.

    `information` is minus the second derivative, for each pair (a, b) with a ≥ b that has any.
    """

    value: Floats
    gradient: Sequence[Floats]
    information: Mapping[tuple[int, int], Floats]


class Link(ABC):
    """How a row's distribution follows from its linear predictors.

    Attributes:
        parts: for each linear predictor, what goes before the names of its coefficients.
        ratios: for each, what the exponential of a coefficient is called, or "" if it is nothing.
        shared: the other free parameters, by the names that the user sees. Methods go by position.
        outcomes: the target's labels, if it has any. Its cells are then their positions.
        needs: what the target must be, as the end of a sentence.
        censors: whether the target may be censored.
        meaning: a sentence that says what the coefficients are of.
    """

    parts: tuple[str, ...] = ("",)
    ratios: tuple[str, ...] = ("",)
    shared: Mapping[str, Transform] = {}
    outcomes: tuple[Label, ...] = ()
    needs = ""
    censors = False
    meaning = ""

    @abstractmethod
    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        """Of the target's cells. `linear` has the parts along its first axis, and all broadcast."""

    @abstractmethod
    def start(self, targets: Block) -> Floats:
        """Slots that roughly suit all of these rows."""

    @abstractmethod
    def outside(self, targets: Block) -> Flags | None:
        """Which cells the family cannot give."""

    def log_likelihoods(self, linear: Floats, shared: Sequence[Real], targets: Block) -> Floats:
        """(sets, rows), from `linear` of (parts, sets, rows) and each of `shared` as a column."""
        at = self.distribution(linear, shared, targets.side)
        if is_censored(targets.side):
            return row_log_likelihoods(at, targets)
        return at.logpdf(targets.cells[:, 0])

    def log_probabilities(self, linear: Floats) -> Floats:
        """Of the `outcomes`, along the first axis, from their log odds against the first."""
        logs = np.concatenate([np.zeros_like(linear[:1]), linear])
        logs -= logs.max(axis=0)
        return logs - np.log(np.exp(logs).sum(axis=0))

    def constant(self, targets: Block) -> Real:
        """What `derivatives` leaves out of each row's value, since no slot changes it."""
        return 0.0

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        """For each slot, about how far it moves before the likelihood changes its shape."""
        return np.ones(len(linear) + len(coordinates))

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        """By central differences. A link overrides this only to be quicker."""
        count, steps = len(linear), _STEP * self.units(linear, coordinates)
        # Beside a bound, the differences are taken one step inside it, and carried back.
        inward = np.r_[np.zeros(count), np.maximum(self.least + steps[count:] - coordinates, 0)]

        def at(move: Floats) -> Floats:
            shared = self.values(coordinates + move[count:])
            return self.log_likelihoods((linear + move[:count, None])[:, None], shared, targets)[0]

        centre, moves = at(inward), np.diag(steps)
        gradient, bends = [], []
        for move, step in zip(moves, steps, strict=True):
            ahead, behind = at(inward + move), at(inward - move)
            gradient.append((ahead - behind) / (2 * step))
            bends.append(2 * centre - ahead - behind)
        information = {(a, a): bend / steps[a] ** 2 for a, bend in enumerate(bends)}
        for b, a in itertools.combinations(range(len(steps)), 2):
            both = moves[a] + moves[b]
            bend = 2 * centre - at(inward + both) - at(inward - both)
            information[a, b] = (bend - bends[a] - bends[b]) / (2 * steps[a] * steps[b])
        if not inward.any():
            return RowDerivatives(centre, gradient, information)
        for a, b in itertools.product(range(len(steps)), repeat=2):
            gradient[a] = gradient[a] + information[max(a, b), min(a, b)] * inward[b]
        return RowDerivatives(at(0 * inward), gradient, information)

    @property
    def expected(self) -> "Link | None":
        """One whose information is Fisher's, if textbooks take the standard errors from that."""
        return None

    def named_apart(self, predictors: Collection[str]) -> Self:
        """With "family:" before any shared parameter that has the name of a predictor."""
        link = copy.copy(self)
        link.shared = {
            f"family:{name}" if name in predictors else name: transform
            for name, transform in self.shared.items()
        }
        return link

    def values(self, coordinates: Floats) -> list[float]:
        """The shared parameters at these coordinates."""
        pairs = zip(self.shared.values(), coordinates.tolist(), strict=True)
        return [transform.to_parameter(max(u, transform.least)) for transform, u in pairs]

    @property
    def least(self) -> Floats:
        """The lower bound of each shared coordinate."""
        return np.array([transform.least for transform in self.shared.values()])


def bounded_exp(linear: Real) -> Real:
    """The exponential, kept positive and finite so that it is always a valid parameter."""
    return np.exp(np.clip(linear, -600, 600))
