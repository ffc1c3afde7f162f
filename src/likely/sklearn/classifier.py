"""Classifying by Bayes' rule."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from likely.arrays import Floats
from likely.core.family import Family
from likely.errors import DataError
from likely.sklearn.adapter import RandomState, TableAdapter


class Classifier(ClassifierMixin, TableAdapter):  # type: ignore[misc]
    """Predicts by Bayes' rule, from the cells that a row has.

    Args:
        family: by default `lk.table()`, which models X and y together. Any other is fitted to each
            class: `lk.normal()` is quadratic discriminant analysis, and "diagonal" naive Bayes.
        random_state: of the search.

    >>> from likely import normal
    >>> found = Classifier(normal()).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> found.predict([[3]]).tolist()
    ['low']
    """

    classes_: NDArray[Any]

    def __init__(self, family: Family | None = None, *, random_state: RandomState = 0) -> None:
        self.family, self.random_state = family, random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        table = self._table(X, fitting=True)
        classes = self._checked_target(y, table, None)
        check_classification_targets(classes)
        self.classes_, codes = np.unique(classes, return_inverse=True)
        weights, table = self._weights(sample_weight, table), self._with_target(table, codes)
        self._seen = np.flatnonzero(np.bincount(codes, weights))
        if len(self._seen) < 2:
            raise DataError("y has only one class with any weight, so there is nothing to tell.")
        if family := self._table_family(self.family, "label"):
            self._fit(table, family, weights)
        else:
            self._fit(table, self.family, weights, by=self._target)
            if unfitted := self.model_.groups.unfitted:
                code, reason = next(iter(unfitted.items()))
                raise DataError(
                    f"Class {self.classes_.tolist()[code]!r} cannot be fitted. {reason}"
                )
        return self

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        table = self._table(X)
        found = self.model_.predict(table, self._target, probabilities=True)
        probabilities = np.zeros((len(found["probability"]), len(self.classes_)))
        for code in self._seen:  # a class whose rows had no weight keeps its 0
            probabilities[:, code] = found[str(code)]
        return probabilities

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
