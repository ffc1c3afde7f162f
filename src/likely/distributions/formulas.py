"""Makes whole methods of the bare formulas in a distribution from outside the package."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import pointwise
from likely.distributions.parameters import PROBABILITY, Real, checked

Formula = Callable[[Any, Real], Real]


def _log_density(formula: Formula, self: Any, x: Real) -> Real:
    inside = np.clip(np.floor(x) if self.discrete else x, *self.support)
    logs = formula(self, inside)  # NaN is inf - inf, far out in a tail
    impossible = (inside != x) | np.isinf(x) | np.isnan(logs)
    return np.where(np.isnan(x), x, np.where(impossible, -np.inf, logs))


def _tail(formula: Formula, self: Any, x: Real, below: float, above: float) -> Real:
    low, high = self.support
    values = formula(self, np.clip(np.floor(x) if self.discrete else x, low, high))
    before = x < low if self.discrete else x <= low
    return np.select([np.isnan(x), before, x >= high], [x, below, above], values)


def _quantile(formula: Formula, self: Any, p: Real) -> Real:
    checked("A probability", np.where(np.isnan(p), 0, p), PROBABILITY)
    return formula(self, p)


GUARDS: dict[str, Callable[[Formula, Any, Real], Real]] = {
    "logpdf": _log_density,
    "cdf": partial(_tail, below=0, above=1),
    "sf": partial(_tail, below=1, above=0),
    "logcdf": partial(_tail, below=-np.inf, above=0),
    "logsf": partial(_tail, below=0, above=-np.inf),
    "quantile": _quantile,
    "isf": _quantile,
}


def guarded(name: str, formula: Formula) -> Callable[..., Real]:
    """The method `name`, for any points, from a formula that holds within the support."""
    return pointwise(wraps(formula)(partial(GUARDS[name], formula)))
