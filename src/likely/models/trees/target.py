"""One column as a target: the rows in which it is known."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.kernels.row_sets import WORD
from likely.models.trees.features import Features, Reading
from likely.models.trees.sample import Lessons
from likely.models.trees.variables import Variable

_FEWEST_ROWS, _FEWEST_HELD = 40, 5
_HIDDEN_SAY = 0.4  # in the held-out loss, of a row with hidden cells


class Target(NamedTuple):
    """A column's cells `x` and their classes, in `rows` of the lessons. Some rows have no weight.

    `allowed` tells which columns it may depend on.
    """

    features: Features
    column: int
    allowed: Flags
    reading: Reading
    rows: Integers
    x: Floats
    codes: Floats
    weights: Floats
    held: Flags
    natural: Flags

    @classmethod
    def of(
        cls, features: Features, column: int, allowed: Flags, lessons: Lessons, reading: Reading
    ) -> "Target":
        variable, x = features.variables[column], lessons.truth[:, column]
        known = (x < (variable.labels or np.inf)) & (lessons.weights > 0)
        rows, weights = np.arange(len(x)), lessons.weights * known
        if known.mean() < 0.9:
            rows = np.flatnonzero(known)
            reading, count = reading.take(rows), len(rows)
            rows = np.r_[rows, np.zeros(-count % WORD, np.int64)]
            weights = weights[rows] * (np.arange(len(rows)) < count)
        x = np.where(weights > 0, x[rows], x[known.argmax()] if known.any() else 0)
        flags = lessons.held[rows], lessons.natural[rows]
        return cls(features, column, allowed, reading, rows, x, variable.codes(x), weights, *flags)

    @property
    def variable(self) -> Variable:
        return self.features.variables[self.column]

    @property
    def size(self) -> int:
        """The number of rows, without those that are there again with cells hidden."""
        return int(np.count_nonzero(self.weights * self.natural))

    @property
    def is_enough(self) -> bool:
        held = np.count_nonzero(self.weights * (self.natural & self.held))
        return bool(self.size >= _FEWEST_ROWS and held >= _FEWEST_HELD)

    @property
    def body(self) -> "Target":
        """With no weight on the rows that are in a pile."""
        return self._replace(weights=self.weights * (self.codes == len(self.variable.atoms)))

    def data(self, values: Floats) -> Floats:
        """What a `Grower` takes, to learn these values."""
        watched = self.weights * self.held * np.where(self.natural, 1, _HIDDEN_SAY)
        return np.array([values * (self.weights > 0), self.weights * ~self.held, watched])
