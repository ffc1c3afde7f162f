"""What the estimators share: scikit-learn's conventions for X, weights and seeds."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from likely.api.fitting import fit
from likely.arrays import Floats, Integers
from likely.core.family import Family
from likely.core.model import Model
from likely.errors import DataError
from likely.models.table.family import table as table_family

RandomState = int | np.random.RandomState | None

_FEW_ROWS = 100
_MOST_COPIES = 10  # of the average row. More would let a nearly zero weight inflate the rest.


class Adapter(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes NaN."""

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.array_api_support = True, False
        return tags

    def _numbers(self, X: Any, fitting: bool = False) -> Floats:
        if not fitting:
            check_is_fitted(self)
        rules = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
        return validate_data(self, X, reset=fitting, ensure_min_samples=1 + fitting, **rules)


class TableAdapter(Adapter):
    """An estimator that holds a `Model`, and takes data frames with columns of labels."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"random_state": ["random_state"]}

    random_state: RandomState
    model_: Model

    @property
    def _names(self) -> list[str]:
        unnamed = [f"x{at}" for at in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", unnamed))

    @property
    def _target(self) -> str:
        """A name for y that no column of X can be taken for."""
        taken, name = {name.casefold().strip() for name in self._names}, "target"
        while name in taken:
            name += "_"
        return name

    def _table(self, X: Any, fitting: bool = False) -> Any:
        """A dict of numbers, or a frame with labels. Columns get their names in `fit` by place."""
        if fitting:
            self._validate_params()
        else:
            check_is_fitted(self)
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame) or all(
            t.is_numeric() for t in frame.schema.dtypes()
        ):
            columns = self._numbers(X, fitting).T
            return dict(zip(self._names, columns, strict=True))
        validate_data(self, X, reset=fitting, skip_check_array=True)
        return renamed(X, self._names)

    def _checked_target(self, y: Any, table: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            name = type(self).__name__
            raise DataError(f"{name} requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(table[self._names[0]], y)
        return y

    def _with_target(self, table: Any, y: NDArray[Any]) -> Any:
        if isinstance(table, dict):
            return table | {self._target: y}
        frame = nw.from_native(table, eager_only=True)
        target = nw.new_series(self._target, y, backend=frame.implementation)
        return frame.with_columns(target).to_native()

    def _table_family(self, family: Family | None, kind: str) -> Family | None:
        """The table model with y read as this `kind`, unless another family was asked for."""
        family = family or table_family()
        if not isinstance(family, table_family):
            return None
        return replace(family, types={**(family.types or {}), self._target: kind})

    def _weights(self, sample_weight: ArrayLike | None, table: Any) -> Floats | None:
        return checked_weights(sample_weight, len(table[self._names[0]]))

    def _fit(
        self, table: Any, family: Family | None, weights: Floats | None, **options: Any
    ) -> None:
        if isinstance(table, dict) and are_few(len(table[self._names[0]]), weights):
            order, weights = in_order(list(table.values()), weights)
            table = {name: column[order] for name, column in table.items()}
        seed = seed_of(self.random_state)
        self.model_ = fit(table, family, weights=weights, seed=seed, **options)


def are_few(count: int, weights: Floats | None) -> bool:
    """Whether a search's end is left to the luck of how the rows are laid out."""
    return bool((count if weights is None else weights.sum()) <= _FEW_ROWS)


def in_order(columns: Any, weights: Floats | None) -> tuple[Integers, Floats | None]:
    """Positions and weights of the rows sorted, with whole weights as copies."""
    order = np.lexsort(columns)
    if weights is None:
        return order, None
    if (weights % 1).any():
        return order, weights[order]
    return order.repeat(weights[order].astype(int)), None


def renamed(frame: Any, names: Sequence[Any]) -> Any:
    """A data frame with these names for its columns."""
    own = nw.from_native(frame, eager_only=True)
    return own.rename(dict(zip(own.columns, names, strict=True))).to_native()


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, but X has {rows:,} rows.")
    if weights.min() < 0 or not weights.any():
        raise DataError("sample_weight must have no negative weight, and at least one non-zero.")
    return _frequencies(weights)


def _frequencies(weights: Floats) -> Floats:
    """How many rows each one stands for, which only the ratios of the weights decide.

    scikit-learn asks both that scale be ignored and that whole weights be copies. So small whole
    multiples of the least weight are copies, and other weights keep the number of rows.
    """
    relative = weights / weights.max()
    counted = relative[relative > 0]
    if counted.mean() <= _MOST_COPIES * counted.min():
        copies = relative / counted.min()
        if np.allclose(copies, copies.round(), rtol=1e-6):  # which allows for single precision
            return copies.round()
    return relative / counted.mean()


def seed_of(random_state: RandomState) -> int:
    """A whole number is `lk.fit`'s seed as it is."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
