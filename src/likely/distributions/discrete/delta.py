"""Certainty: all the probability on one value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any

import numpy as np

from likely.distributions.numerics.pointwise import plain, points
from likely.distributions.parameters import FINITE_OR_INFINITE, Real, checked
from likely.distributions.univariate import Univariate
from likely.errors import DataError, listed, unknown
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Delta(Univariate):
    """A number, an array or a dict of named parameters that is known for certain.

    It is the posterior of a fit by maximum likelihood. An array is one point for `logpdf`, and
    the other methods treat it element by element.

    >>> Delta({"mean": 3, "std": 2}).marginal("std")
    Delta(value=2)
    """

    value: Any

    def __post_init__(self) -> None:
        value = _stored("Delta's value", self.value)
        self.__dict__.update(value=value, _shape=np.shape(value) if _numeric(value) else ())

    discrete = True

    @property
    def support(self) -> tuple[Real, Real]:
        return self._number, self._number

    @property
    def names(self) -> tuple[Any, ...]:
        """The names of the parameters, or none for a number or an array."""
        return tuple(self.value) if isinstance(self.value, dict) else ()

    @property
    def _number(self) -> Real:
        if isinstance(self.value, dict):
            raise DataError(f"Choose one of {listed(self.value)} first, with marginal(name).")
        if not _numeric(self.value):
            raise DataError(f"This Delta holds {self.value!r}, which is not a number.")
        return self.value

    mean = property(lambda self: self.value)
    mode = property(lambda self: self.value)
    variance = property(lambda self: plain(np.zeros(np.shape(self._number))))
    skewness = property(lambda self: self.variance * np.nan)
    kurtosis = property(lambda self: self.variance * np.nan)

    def entropy(self) -> float:
        return 0.0

    def expect(self, function: Callable[[Any], Any]) -> Any:
        return function(self.value)

    def marginal(self, names: Any) -> Any:
        """The certainty of one entry, or of a list of them, by name or position."""
        if (found := self._parameter(names)) is not None:
            return found
        if isinstance(names, list):
            if isinstance(self.value, dict):
                return Delta({name: self.value[name] for name in map(self._key, names)})
            return Delta([self.marginal(name).value for name in names])
        return Delta(self.value[self._key(names)])

    def logpdf(self, x: Any) -> Real:
        if _numeric(self.value):
            x = points(x)
            logs = np.select([x == self.value, np.isnan(x)], [0, x], -np.inf)
            return plain(logs.sum(axis=tuple(range(-len(self._shape), 0))))
        if not isinstance(self.value, dict):
            return 0.0 if np.array_equal(self.value, x) else -np.inf
        if not isinstance(x, Mapping) or not set(self.value) <= set(x):
            raise DataError(f"Expected a dict with the keys {listed(self.value)}, not {x!r}.")
        return sum(Delta(entry).logpdf(x[name]) for name, entry in self.value.items())

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return np.select([np.isnan(x), (x < self._number) == upper], [x, 0], -np.inf)

    def _invert(self, p: Real, upper: bool) -> Real:
        return self._number + 0 * p

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return _repeated(self.value, n)

    def _key(self, name: Any) -> Any:
        keys: Sequence[Any] = self.names or range(self._shape[0] if self._shape else 0)
        if name in keys:
            return name
        if isinstance(name, Integral) and 0 <= int(name) < len(keys):
            return keys[int(name)]
        raise unknown("parameter", name, keys)


def _stored(name: str, value: Any) -> Any:
    """Numbers and arrays are checked and copied, and any other object is kept as it is."""
    if isinstance(value, Mapping):
        return {key: _stored(f"{name} for {key!r}", entry) for key, entry in value.items()}
    if isinstance(value, list | tuple) and all(isinstance(one, Number | list) for one in value):
        return checked(name, value, FINITE_OR_INFINITE)
    return checked(name, value, FINITE_OR_INFINITE) if _numeric(value) else value


def _numeric(value: object) -> bool:
    return isinstance(value, Number) or (
        isinstance(value, np.ndarray) and value.dtype.kind in "iuf"
    )


def _repeated(value: Any, n: int) -> Any:
    if isinstance(value, dict):
        return {name: _repeated(entry, n) for name, entry in value.items()}
    return np.full((n, *np.shape(value)), value) if _numeric(value) else [value] * n
