"""Flagging rows that a model of the table finds unlikely."""

import math
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils._param_validation import Interval, StrOptions

from likely.arrays import Floats, Integers
from likely.core.family import Family
from likely.errors import DataError
from likely.sklearn.adapter import RandomState, TableAdapter

_LEVEL = 0.01
_LEAST_TAIL = 1e-300


class OutlierDetector(OutlierMixin, TableAdapter):  # type: ignore[misc]
    """Predicts -1 for a row whose tail probability is below `level`, and 1 for the others.

    Args:
        family: to fit, by default `lk.table()`.
        level: the share of ordinary rows that is flagged by chance.
        contamination: in place of `level`, the share of the training rows to flag.
        random_state: of the search.

    >>> from likely import robust
    >>> rows = [[9.1], [9.6], [9.9], [10], [10.2], [10.5], [600]]
    >>> OutlierDetector(robust()).fit_predict(rows)
    array([ 1,  1,  1,  1,  1,  1, -1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TableAdapter._parameter_constraints,
        "level": [Interval(Real, 0, 1, closed="neither")],
        "contamination": [StrOptions({"auto"}), Interval(Real, 0, 0.5, closed="right")],
    }

    offset_: float

    def __init__(
        self,
        family: Family | None = None,
        *,
        level: float = _LEVEL,
        contamination: float | Literal["auto"] = "auto",
        random_state: RandomState = 0,
    ) -> None:
        self.family, self.level = family, level
        self.contamination, self.random_state = contamination, random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        table = self._table(X, fitting=True)
        if self.contamination != "auto" and self.level != _LEVEL:
            raise DataError("level and contamination each set the threshold. Give only one.")
        weights = self._weights(sample_weight, table)
        self._fit(table, self.family, weights)
        self.offset_ = math.log(self.level)
        if self.contamination != "auto":
            # The lowest score to keep has just over `contamination` of the weight at or below it.
            scores, share = self._scores(table), self.contamination + 1e-12
            self.offset_ = float(np.quantile(scores, share, weights=weights, method="inverted_cdf"))
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log of each row's tail probability. Lower is odder."""
        return self._scores(self._table(X))

    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _scores(self, table: Any) -> Floats:
        # At this level hardly a row needs a reason, which is the slow part.
        found = self.model_.score(table, _LEAST_TAIL)
        tail, logs = np.asarray(found["tail_probability"]), np.asarray(found["log_density"])
        # Where the tail underflows, the density still ranks the rows.
        beyond = np.logaddexp(0, np.minimum(-logs, 1e300))
        return np.log(np.maximum(tail, _LEAST_TAIL)) - np.where(tail < _LEAST_TAIL, beyond, 0)
