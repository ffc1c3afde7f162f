"""What the user asked of a fit, and on which columns."""

import math
import sys
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, get_args

from likely.data.table import Table
from likely.distributions.base import Distribution
from likely.errors import DataError, listed, unknown
from likely.registry import saveable

Method = Literal["ml", "map", "bayes", "bhattacharyya"]
SEARCH_OPTIONS = frozenset({"start", "max_iterations", "tolerance"})
_METHODS = get_args(Method)


class ChosenColumns(NamedTuple):
    """The columns to fit. `weights` is as the user gave it."""

    table: Table
    names: tuple[str, ...]
    weights: Any = None

    @property
    def own_names(self) -> tuple[str, ...] | None:
        """The names, if they are the data's own."""
        return self.names if self.table.named else None

    def require_one(self, family: str) -> None:
        if len(self.names) > 1:
            raise DataError(
                f"lk.{family}() fits one column, but there are {len(self.names)}: "
                f"{listed(self.names)}. Choose one with columns=."
            )


@saveable
class Request(NamedTuple):
    """The arguments of `fit` that say how to fit.

    Attributes:
        method_given: whether the user named the method.
        noisy: whether the rows come with measurement noise.
        component: whether the estimator is for the components of a mixture.
    """

    method: Method = "ml"
    prior: Any = None
    seed: int = 0
    start: Distribution | None = None
    max_iterations: int | None = None
    tolerance: float | None = None
    method_given: bool = False
    noisy: bool = False
    component: bool = False

    def require_valid(self) -> None:
        """Refuse values that mean nothing for any family."""
        if self.method not in _METHODS:
            raise unknown("method", self.method, _METHODS)
        _require("seed", self.seed, Integral, 0)
        if self.max_iterations is not None:
            _require("max_iterations", self.max_iterations, Integral, 1)
        if self.tolerance is not None:
            _require("tolerance", self.tolerance, Real, 0)
            if sys.float_info.max < self.tolerance < math.inf:
                raise DataError("tolerance is too large to compute with. Give one such as 1e-6.")

    @property
    def has_named_priors(self) -> bool:
        """Whether the prior is a dict, with a distribution for each parameter."""
        return self.prior is not None and isinstance(self.prior, Mapping)


def _require(name: str, value: Any, kind: Any, least: int) -> None:
    if not ((type(value) is int or isinstance(value, kind)) and value >= least):
        number = "a whole number" if kind is Integral else "a number"
        raise DataError(f"{name} must be {number} of {least} or more, not {value!r}.")
