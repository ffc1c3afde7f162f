"""A distribution known only through weighted draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from likely.arrays import Floats, Seed
from likely.distributions.base import Distribution
from likely.distributions.discrete.finite import Finite
from likely.distributions.numerics.pointwise import plain, points
from likely.distributions.parameters import FINITE, NOT_NEGATIVE, Real, checked, read_only
from likely.errors import DataError, listed, unknown
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Samples(Distribution):
    """Draws along the first axis of an array, or of each array in {name: array}.

    Summaries are of each element, and come in the shape of one draw. `weights` may have any total.

    >>> draws = Samples({"slope": [1, 2, 4], "noise": [3, 3, 6]}, weights=[2, 1, 1])
    >>> draws.mean, draws.marginal("slope").sf(1)
    ({'slope': 2.0, 'noise': 3.75}, 0.5)
    """

    values: Any
    weights: Any = None

    _empirical = True

    def __post_init__(self) -> None:
        self.__dict__["values"] = self._mapped(lambda one: checked("Each draw", one, FINITE))
        counts = {np.shape(one)[:1] for one in self._arrays}
        if len(counts) != 1 or counts & {(), (0,)}:
            shapes = listed(np.shape(one) for one in self._arrays)
            raise DataError(f"The draws must share a first axis that is not empty, not {shapes}.")
        (shape,) = counts
        weights = np.ones(shape) if self.weights is None else self.weights
        weights = checked("Each weight", weights, NOT_NEGATIVE)
        if np.shape(weights) != shape or not weights.any():
            raise DataError(f"Give {shape[0]} weights, one for each draw, and not all of them 0.")
        total = weights.sum()
        self.__dict__["weights"] = weights if abs(total - 1) < 1e-13 else read_only(weights / total)

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.values) if isinstance(self.values, Mapping) else None

    @property
    def effective_size(self) -> float:
        """How many equal draws would give means as precise as these."""
        return float(1 / (self.weights @ self.weights))

    @property
    def mean(self) -> Any:
        return self._mapped(self._average)

    @property
    def variance(self) -> Any:
        return self._mapped(self._variance)

    @property
    def std(self) -> Any:
        return self._mapped(lambda one: self._variance(one) ** 0.5)

    @property
    def covariance(self) -> Floats:
        """Of every number in a draw, flattened in order."""
        centred = self._flat - self._average(self._flat)
        return centred.T @ (self.weights[:, None] * centred)

    @property
    def mode(self) -> Any:
        """The draw with the most weight, counting its repeats."""
        _, first, masses = self._distinct
        return self._one(first[masses.argmax()])

    def quantile(self, p: Any) -> Any:
        """The least value of each element with at least `p` of the weight at or below it."""
        return self._elementwise(lambda number: number.quantile(p))

    def cdf(self, x: Any) -> Any:
        """The weight at or below `x`, for each element."""
        return self._elementwise(lambda number: number.cdf(x))

    def sf(self, x: Any) -> Any:
        """The weight above `x`, for each element."""
        return self._elementwise(lambda number: number.sf(x))

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The lower and the upper ends of each element's equal-tailed interval."""
        ends = self._elementwise(lambda number: np.array(number.interval(level)))
        return _mapped(lambda end: plain(end[0]), ends), _mapped(lambda end: plain(end[1]), ends)

    @property
    def _pieces(self) -> Sequence[Any]:
        return self.names or range(self.values.shape[1] if self.values.ndim == 2 else 0)

    def marginal(self, names: Any) -> Any:
        """The draws of one variable or a list of them. One number answers all that any does."""
        if isinstance(names, list | tuple):
            picked = dict(map(self._picked, names))
            values = picked if self.names else np.stack(list(picked.values()), axis=1)
            return Samples(values, self.weights)
        _, values = self._picked(names)
        return self._number(values) if values.ndim == 1 else Samples(values, self.weights)

    def expect(self, function: Callable[[Any], Any]) -> Any:
        """The weighted average of `function` of one draw."""
        live = np.flatnonzero(self.weights)
        values = np.array([function(self._one(at)) for at in live], dtype=float)
        return plain(np.tensordot(self.weights[live], values, 1))

    def probability(self, event: Callable[[Any], Any]) -> float:
        """The weight of the draws for which `event(draw)` is true."""
        if not callable(event):
            raise DataError(f"The event must be a function of one draw, not {event!r}.")
        return min(self.expect(lambda draw: bool(event(draw))), 1.0)

    def to_arviz(self, seed: Seed = 0) -> Any:
        """One ArviZ chain of equal draws, resampled to about the effective size."""
        from likely.distributions.empirical.arviz_chain import as_chain

        return as_chain(self, seed)

    def entropy(self) -> float:
        masses = self._distinct[2]
        return float(0.0 - masses @ np.log(np.where(masses > 0, masses, 1)))

    def logpdf(self, x: Any) -> Real:
        """The log of the weight on exactly this point."""
        try:
            given = [points(x[name]) for name in self.names] if self.names else [points(x)]
            shape = given[0].shape[: given[0].ndim - self._arrays[0].ndim + 1]
            pairs = zip(given, self._arrays, strict=True)
            flat = np.concatenate([a.reshape(*shape, b[0].size) for a, b in pairs], axis=-1)
        except (LookupError, TypeError, ValueError):
            raise DataError(f"A point must be laid out like a draw: {self._one(0)}.") from None
        distinct, _, masses = self._distinct
        known = dict(zip(map(tuple, distinct.tolist()), masses, strict=True))
        found = [known.get(tuple(row), 0) for row in flat.reshape(-1, flat.shape[-1]).tolist()]
        with np.errstate(divide="ignore"):
            return plain(np.log(found).reshape(shape))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        picks = rng.choice(len(self.weights), n, p=self.weights)
        return self._mapped(lambda one: one[picks])

    @property
    def _arrays(self) -> list[Floats]:
        return list(self.values.values()) if isinstance(self.values, dict) else [self.values]

    @property
    def _flat(self) -> Floats:
        return np.hstack([one.reshape(len(one), -1) for one in self._arrays])

    @cached_property
    def _distinct(self) -> tuple[Floats, Any, Floats]:
        """The different draws, flattened; where each first occurs; and the weight of each."""
        rows, first, which = np.unique(self._flat, return_index=True, return_inverse=True, axis=0)
        return rows, first, np.bincount(which.ravel(), self.weights).astype(float)

    def _mapped(self, function: Callable[[Any], Any]) -> Any:
        return _mapped(function, self.values)

    def _one(self, at: Any) -> Any:
        return self._mapped(lambda one: plain(one[at]))

    def _average(self, values: Floats) -> Real:
        origin = values[self.weights.argmax()]  # so that a constant comes back exactly
        return plain(origin + np.tensordot(self.weights, values - origin, 1))

    def _variance(self, values: Floats) -> Real:
        return plain(np.tensordot(self.weights, (values - self._average(values)) ** 2, 1))

    def _picked(self, name: Any) -> tuple[Any, Floats]:
        keys = self.names or range(self.values.shape[1] if self.values.ndim > 1 else 0)
        if name not in keys and isinstance(name, Integral) and 0 <= int(name) < len(keys):
            name = keys[int(name)]
        if name not in keys:
            raise unknown("variable", name, keys)
        return name, self.values[name] if self.names else self.values[:, name]

    def _number(self, values: Floats) -> Finite:
        distinct, which = np.unique(values, return_inverse=True)
        masses = np.bincount(which, self.weights)
        return Finite(distinct, masses / masses.sum())

    def _elementwise(self, ask: Callable[[Finite], Real]) -> Any:
        def answer(values: Floats) -> Real:
            columns = values.reshape(len(values), -1).T
            answers = np.stack([ask(self._number(column)) for column in columns], axis=-1)
            return plain(answers.reshape(answers.shape[:-1] + values.shape[1:]))

        return self._mapped(answer)


def _mapped(function: Callable[[Any], Any], values: Any) -> Any:
    if isinstance(values, Mapping):
        return {name: function(one) for name, one in values.items()}
    return function(values)
