"""What the trees are told about each column."""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.registry import saveable


@saveable
class Variable(NamedTuple):
    """A column of label codes, or of numbers.

    Attributes:
        labels: how many labels it has, or 0 for numbers.
        piles: the numbers, in order, that have a probability of their own.
        continuous: whether it has numbers besides those.
        source: the position of the column that it was worked out from, as a weekday is from a date.
            It is then a feature of the others alone, and has no conditional.
    """

    labels: int = 0
    piles: tuple[float, ...] = ()
    continuous: bool = True
    source: int | None = None

    def checks(self) -> dict[str, bool]:
        return {
            "labels": self.labels < 2**15,
            "piles": all(map(math.isfinite, self.piles)) and bool((np.diff(self.piles) > 0).all()),
            "continuous": bool(self.continuous or self.piles or self.labels),
        }

    @property
    def atoms(self) -> tuple[float, ...]:
        """The values that have a probability of their own."""
        return tuple(range(self.labels)) or self.piles

    @property
    def has_body(self) -> bool:
        return self.continuous and not self.labels

    @property
    def classes(self) -> int:
        """One for each atom, and a last one for the body."""
        return len(self.atoms) + self.has_body

    def codes(self, x: Floats) -> Floats:
        """The class of each known cell. With no body, a number counts as its nearest pile."""
        if self.labels:
            return x
        piles = np.array(self.piles)
        places = (piles[:-1] / 2 + piles[1:] / 2).searchsorted(x)
        if self.has_body and self.piles:
            places = np.where(piles[places] == x, places, len(piles))
        return places.astype(float)
