"""A line that wrong rows do not move."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from likely.api.fitting import fit
from likely.arrays import Floats
from likely.core.model import Model
from likely.core.support import COLUMN_BLOCK
from likely.data.block import joined
from likely.data.table import open_table
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.errors import DataError
from likely.models.regression.family import regression
from likely.models.regression.terms import complete
from likely.sklearn.adapter import RandomState, TableAdapter, seed_of

_DETERMINED = 1e-11  # how much of a column's length rounding may leave unexplained
_FAINT = 1e-10  # the prior's count, against a predictor's mean square


class RobustRegressor(RegressorMixin, TableAdapter):  # type: ignore[misc]
    """A linear regression under a robust loss.

    Args:
        loss, df, cutoff: as for `lk.regression`. "tukey" withstands nearly half the rows.
        max_iter, tol: `lk.fit`'s `max_iterations` and `tolerance`.
        random_state: of the search.

    >>> line = RobustRegressor().fit([[0], [1], [2], [3], [4], [5]], [1, 3, 5, 70, 9, 11])
    >>> line.coef_.round(6), round(line.intercept_, 6)
    (array([2.]), 1.0)
    """

    coef_: Floats
    intercept_: float
    scale_: float
    terms_: list[str]
    n_iter_: int

    def __init__(
        self,
        loss: str | Callable[[Any], Any] = "tukey",
        *,
        df: float | None = None,
        cutoff: float | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.loss, self.df, self.cutoff = loss, df, cutoff
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        table = self._table(X, fitting=True)
        table = self._with_target(table, self._checked_target(y, table, np.float64))
        self.model_ = self._fitted(table, self._weights(sample_weight, table))
        found, types = self.model_.parameters, self.model_.types
        self.terms_ = []
        for name in self._names:
            indicators = [term for term in found if term.startswith(f"{name}[")]
            self.terms_ += indicators if types.get(name) == "label" else [name]
        self.coef_ = np.array([found.get(term, 0.0) for term in self.terms_])
        self.intercept_, self.scale_ = float(found["intercept"]), float(found["scale"])
        self.n_iter_ = self.model_.iterations
        return self

    def predict(self, X: Any) -> Floats:
        """The line's value, with any empty predictor integrated out."""
        table = self._table(X)
        return np.array(self.model_.predict(table, self._target)["prediction"])

    def _fitted(self, data: Any, weights: Floats | None) -> Model:
        family = regression(self._target, None, self.loss, self.df, self.cutoff)
        options: dict[str, Any] = {"weights": weights, "seed": seed_of(self.random_state)}
        options |= {"max_iterations": self.max_iter, "tolerance": self.tol}
        try:
            return fit(data, family, **options)
        except DataError:
            # Earlier steps of a pipeline often make redundant columns, such as one-hot ones.
            table = open_table(data)
            numbers = [name for name, kind in table.kinds().items() if kind == "number"]
            rows = joined(list(table.rows(numbers, weights=weights).blocks(COLUMN_BLOCK)))
            whole, skipped = complete(rows.counted())
            cells = np.unique(whole.cells, axis=0)[:, :-1]
            free = _independent(cells)
            wide = len(cells) <= free.sum() + 1
            if (wide and (skipped or len(cells) < 2)) or (free.all() and not wide):
                raise
        if wide:
            warnings.warn(
                f"{len(cells)} distinct rows are too few for {len(free)} predictors, so no row can "
                "be told to be wrong. This is the line through all of them with the least slopes.",
                ConvergenceWarning,
                stacklevel=3,
            )
            prior = NormalInverseGamma(0, _FAINT * min(float(np.mean(cells**2)), 1), 1, 1e-300)
            return fit(data, regression(family.target), prior=prior, weights=weights)
        redundant = {name for name, own in zip(numbers, free, strict=False) if not own}
        kept = [name for name in table.names if name not in redundant]
        return fit(data, family, columns=kept, **options)


def _independent(cells: Floats) -> Any:
    """Whether each column is more than a constant plus multiples of the earlier ones."""
    free = np.zeros(cells.shape[1], dtype=bool)
    basis = np.full((len(cells), 1), max(len(cells), 1) ** -0.5)
    for at, column in enumerate(cells.T):
        left = column - basis @ (column @ basis)
        left -= basis @ (left @ basis)  # a second time, for what rounding left of the first
        if (length := np.linalg.norm(left)) > _DETERMINED * np.linalg.norm(column):
            free[at], basis = True, np.column_stack([basis, left / length])
    return free
