"""The link of a two-part regression: one line for the chance of 0, and one for the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.core.link import Link, RowDerivatives, Side
from likely.data.block import Block
from likely.distributions.composite.hurdle import Hurdle
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate
from likely.errors import DataError


class HurdleLink(Link):
    """The first slot is the logit of the chance of 0, and the others are those of `rest`."""

    def __init__(self, zeros: Link, rest: Link, counts: bool) -> None:
        self.zeros, self.rest = zeros, rest
        self.above = _AboveZero(rest) if counts else rest
        self.parts, self.ratios = ("zero:", *rest.parts), (*zeros.ratios, *rest.ratios)
        self.shared, self.needs = rest.shared, f"0, or else {rest.needs.partition(', or 0')[0]}"
        self.meaning = (
            f"{rest.meaning.removesuffix('.')}, for values above 0. "
            "Those after zero: are of the log of the odds of 0."
        )

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        rest = self.rest.distribution(linear[1:], shared, side)
        return Hurdle(scipy.special.expit(linear[0]), rest)

    def start(self, targets: Block) -> Floats:
        if not (positive := targets.cells[:, 0] > 0).any():
            raise DataError("Every value of 'the data' is 0, so a hurdle has no rest to fit.")
        return np.r_[self.zeros.start(_flags(targets)), self.rest.start(targets.take(positive))]

    def outside(self, targets: Block) -> Flags | None:
        refused = self.rest.outside(targets)
        return (
            refused
            if refused is None or self.above is not self.rest
            else refused & (targets.cells != 0)
        )

    def constant(self, targets: Block) -> Real:
        positive, constant = targets.cells[:, 0] > 0, np.zeros(len(targets))
        constant[positive] = self.above.constant(targets.take(positive))
        return constant

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        return np.r_[1.0, self.rest.units(linear[1:], coordinates)]

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        zeros = self.zeros.derivatives(linear[:1], coordinates[:0], _flags(targets))
        rows = np.flatnonzero(targets.cells[:, 0] > 0)

        def spread(values: Real) -> Floats:
            whole = np.zeros(len(targets))
            whole[rows] = values
            return whole

        slots = range(len(linear) - 1 + len(coordinates))
        if len(rows):
            rest = self.above.derivatives(linear[1:, rows], coordinates, targets.take(rows))
        else:
            none = np.zeros(0)
            pairs = {(a, b): none for a in slots for b in range(a + 1)}
            rest = RowDerivatives(none, [none] * len(slots), pairs)
        information = {(a + 1, b + 1): spread(own) for (a, b), own in rest.information.items()}
        gradient = [*zeros.gradient, *map(spread, rest.gradient)]
        value = zeros.value + spread(rest.value)
        return RowDerivatives(value, gradient, {**zeros.information, **information})


class _AboveZero(Link):
    """A link of counts, truncated at 0."""

    def __init__(self, counts: Link) -> None:
        self.counts, self.shared = counts, counts.shared

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        return Hurdle(0, self.counts.distribution(linear, shared, side))

    def start(self, targets: Block) -> Floats:
        return self.counts.start(targets)

    def outside(self, targets: Block) -> Flags | None:
        return self.counts.outside(targets)

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        return self.counts.units(linear, coordinates)


def _flags(targets: Block) -> Block:
    return replace(targets, cells=(targets.cells == 0).astype(float), side={})
