"""What a model remembers of a column's currency or percent sign."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.registry import saveable

_FAR = 20  # fractions are a hundredth of their percentages


@saveable
class Unit(NamedTuple):
    """A currency, a percent sign or nothing, and roughly the size of the numbers that have it."""

    symbol: str = ""
    size: float = 0.0

    @staticmethod
    def of(symbol: str, numbers: Floats) -> "Unit":
        """At least one of the numbers is neither empty nor 0."""
        sizes = abs(numbers)
        return Unit(symbol, float(f"{np.median(sizes[sizes > 0]):.0e}"))

    def conflict(self, asked: "Unit") -> str | None:
        """Why later numbers may be on another scale. Bare ones are usually not, since draws are."""
        if asked.symbol and asked.symbol != self.symbol and (self.symbol or asked.symbol == "%"):
            fitted = f"were in {self.symbol!r}" if self.symbol else "had no unit"
            return (
                f"is in {asked.symbol!r}, but the numbers that the model was fitted to {fitted}."
                " They are read without their unit, and not converted"
            )
        if (self.symbol, asked.symbol) == ("%", "") and asked.size < min(1, self.size / _FAR):
            return (
                f"has numbers of about {asked.size:g}, but the model was fitted to percentages of"
                f" about {self.size:g}%. They are read as percentages: multiply fractions by 100"
            )
        return None
