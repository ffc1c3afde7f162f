"""A distribution of `scipy.stats`, with the methods of this package."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from likely.distributions.numerics.pointwise import moment, pointwise
from likely.distributions.parameters import Real
from likely.distributions.univariate import Univariate
from likely.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class ScipyNumber(Univariate):
    """`source`, such as `scipy.stats.gumbel_r`, at these `values` of its parameters.

    >>> ScipyNumber(scipy.stats.expon, {"loc": 1.0, "scale": 2.0}).mean
    3.0
    """

    source: Any
    values: dict[str, float]

    def __post_init__(self) -> None:
        if np.isnan(self.support).any():
            raise DataError(f"SciPy does not allow the parameters of {self}.")

    @classmethod
    def unchecked(cls, source: Any, values: Any, shape: tuple[int, ...]) -> "ScipyNumber":
        """For arrays of parameters with this shape. Those that SciPy refuses give NaN."""
        made = object.__new__(cls)
        made.__dict__.update(source=source, values=values, _shape=shape)
        return made

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.values)

    @property
    def _kind(self) -> str:
        return f"scipy.stats.{self.source.name}"

    @property
    def discrete(self) -> bool:
        return isinstance(self.source, scipy.stats.rv_discrete)

    @property
    def support(self) -> tuple[Real, Real]:
        low, high = self.source.support(**self.values)
        return float(low), float(high)

    mean = moment(lambda self: self._statistic("m"))
    variance = moment(lambda self: self._statistic("v"))

    @pointwise
    def logpdf(self, x: Real) -> Real:
        return (self.source.logpmf if self.discrete else self.source.logpdf)(x, **self.values)

    def _statistic(self, letter: str) -> Real:
        value = self.source.stats(moments=letter, **self.values)
        return np.where(np.isnan(value), np.inf, value)

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return (self.source.logsf if upper else self.source.logcdf)(x, **self.values)

    def _invert(self, p: Real, upper: bool) -> Real:
        return (self.source.isf if upper else self.source.ppf)(p, **self.values)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.source.rvs(size=n, random_state=rng, **self.values)

    def _twin(self, stats: Any) -> Any:
        return self.source(**self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScipyNumber) and (self._kind, self.values) == (
            other._kind,
            other.values,
        )

    __hash__ = Univariate.__hash__
