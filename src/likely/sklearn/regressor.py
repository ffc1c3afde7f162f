"""Predicting a number, with an interval."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from likely.arrays import Floats
from likely.core.family import Family
from likely.sklearn.adapter import RandomState, TableAdapter


class Regressor(RegressorMixin, TableAdapter):  # type: ignore[misc]
    """Predicts from the cells that a row has, by a model of X and y together.

    Args:
        family: by default `lk.table()`. `lk.normal()` gives the line of least squares.
        random_state: of the search.

    >>> from likely import normal
    >>> found = Regressor(normal()).fit([[1], [2], [3], [4]], [2.1, 3.9, 5.9, 8.1])
    >>> found.predict([[5]]).round(2), found.predict_interval([[5]]).round(2)
    (array([10.]), array([[ 9.84, 10.16]]))
    """

    def __init__(self, family: Family | None = None, *, random_state: RandomState = 0) -> None:
        self.family, self.random_state = family, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        table = self._table(X, fitting=True)
        table = self._with_target(table, self._checked_target(y, table, np.float64))
        family = self._table_family(self.family, "number") or self.family
        self._fit(table, family, self._weights(sample_weight, table))
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of y for each row."""
        table = self._table(X)
        return np.array(self.model_.predict(table, self._target)["prediction"], float)

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """(rows, 2): the lower and upper ends, between which y lies with the chance `level`."""
        table = self._table(X)
        found = self.model_.predict(table, self._target, level)
        return np.column_stack([np.asarray(found[end], float) for end in ("lower", "upper")])
