"""A distribution of one parameter or one column, which knows its name."""

from collections.abc import Mapping
from numbers import Integral
from types import MappingProxyType
from typing import Any, TypeVar

from likely.distributions.base import Distribution
from likely.errors import DataError, unknown

Over = TypeVar("Over", bound=Distribution)


def over_parameter(
    distribution: Over, name: str, others: Mapping[str, Any] = MappingProxyType({})
) -> Over:
    """An equal distribution whose `marginal` takes `name`, and each key of `others`.

    Each of `others` is a fixed value, or the distribution of a parameter that follows from this.

    >>> from likely.distributions.normal import Normal
    >>> posterior = over_parameter(Normal(3, 0.5), "mean", {"std": 2})
    >>> posterior.marginal("mean"), posterior.marginal("std")
    (Normal(mean=3, std=0.5), Delta(value=2))
    """
    named = object.__new__(type(distribution))
    named.__dict__.update(distribution.__dict__, _over=(name, {**others}))
    return named


def lone_marginal(self: Distribution, name: Any) -> Any:
    """Itself, by its name or as position 0. A list of that gives a joint distribution of it."""
    if isinstance(name, list | tuple) and len(name) == 1:
        from likely.distributions.product import Product

        names = name if isinstance(name[0], str) else self._over and self._over[:1]
        return Product([lone_marginal(self, name[0])], names)
    if isinstance(name, Integral) and name == 0:
        return self
    if self._over is None:
        raise DataError(f"This {self._kind} is of one variable already, which has no name.")
    if (found := self._parameter(name)) is None:
        raise unknown("variable", name, [self._over[0], *self._over[1]])
    return found
