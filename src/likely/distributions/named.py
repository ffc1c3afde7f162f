"""A distribution of one parameter or one column, which knows its name."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeVar

from likely.distributions.base import Distribution
from likely.distributions.discrete.delta import Delta

Over = TypeVar("Over", bound=Distribution)


def over_parameter(
    distribution: Over, name: str, others: Mapping[str, Any] = MappingProxyType({})
) -> Over:
    """An equal distribution whose `marginal` takes `name`, and each key of `others`.

    Each of `others` is a fixed value, or the distribution of a parameter that follows from this.

    >>> from likely.distributions.scalar.normal import Normal
    >>> posterior = over_parameter(Normal(3, 0.5), "mean", {"std": 2})
    >>> posterior.marginal("mean"), posterior.marginal("std")
    (Normal(mean=3, std=0.5), Delta(value=2))
    """
    known = {
        key: one if isinstance(one, Distribution) else Delta(one) for key, one in others.items()
    }
    named = object.__new__(type(distribution))
    named.__dict__.update(distribution.__dict__, _over=(name, known))
    return named
