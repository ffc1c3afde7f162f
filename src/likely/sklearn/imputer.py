"""Filling empty cells from the rest of their rows."""

from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from likely.arrays import Floats
from likely.core.family import Family
from likely.core.support import COLUMN_BLOCK
from likely.data.block import joined
from likely.data.table import Table, open_table
from likely.sklearn.adapter import RandomState, TableAdapter, renamed, seed_of


class Imputer(OneToOneFeatureMixin, TransformerMixin, TableAdapter):  # type: ignore[misc]
    """Fills each empty cell with what a model of the whole table expects there.

    Args:
        family: to fit, by default `lk.table()`.
        draw: whether to fill with a joint random draw, for multiple imputation.
        random_state: of the search and the draws.

    >>> from likely import normal
    >>> rows = [[1, 2.1], [2, 3.9], [3, 5.9], [4, 8.1]]
    >>> Imputer(normal()).fit(rows).transform([[5, np.nan]]).round(6)
    array([[ 5., 10.]])
    """

    def __init__(
        self, family: Family | None = None, *, draw: bool = False, random_state: RandomState = 0
    ) -> None:
        self.family, self.draw, self.random_state = family, draw, random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        table = self._table(X, fitting=True)
        weights = self._weights(sample_weight, table)
        self._fit(table, self.family, weights)
        opened, modelled = open_table(table), self.model_.columns
        self._usual = {
            name: _usual(opened, name, kind, weights)
            for name, kind in opened.kinds().items()
            if name not in modelled and kind != "other"
        }
        return self

    def transform(self, X: Any) -> Any:
        """An array, or for a data frame with labels, a data frame."""
        table = self._table(X)
        table = self.model_.impute(
            table, self.draw, seed_of(self.random_state) if self.draw else None
        )
        if self.model_.rules:  # cells that do not apply are still empty
            table = open_table(table).filled(self._guesses(table))
        if self._usual:
            count = len(table[self._names[0]])
            usual = {name: np.full(count, value) for name, value in self._usual.items()}
            table = open_table(table).filled(usual)
        if isinstance(table, dict):
            return np.column_stack([np.asarray(column, float) for column in table.values()])
        return renamed(table, nw.from_native(X).columns)

    def _guesses(self, table: Any) -> dict[str, Any]:
        """The predictions for each column that has an empty cell."""
        frame = nw.from_native(table, eager_only=True, pass_through=True)
        gappy = [
            name
            for name in self.model_.columns
            if (
                np.isnan(frame[name]).any() if isinstance(frame, dict) else frame[name].null_count()
            )
        ]
        return {name: np.asarray(self.model_.predict(table, name)["prediction"]) for name in gappy}


def _usual(table: Table, name: str, kind: str, weights: Floats | None) -> Any:
    """What fills a column that the model left out: the median, the commonest label, or 0."""
    rows = table.rows([name], labels={name: ()} if kind == "label" else {}, weights=weights)
    block = joined(list(rows.blocks(COLUMN_BLOCK))).counted().informative()
    cells, weights = block.cells[:, 0], block.row_weights
    if kind == "label":
        return block.labels[0][np.bincount(cells.astype(int), weights, 1).argmax()]
    return np.quantile(cells, 0.5, weights=weights, method="inverted_cdf") if len(cells) else 0.0
