"""Events over a probability table's outcomes."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from likely.arrays import Flags
from likely.distributions.evidence import read_evidence
from likely.distributions.joint import Joint
from likely.errors import DataError


class Event:
    """A set of outcomes, to combine with `|` (or), `&` (and) and `~` (not).

    It is given as {name: label or list of labels}, as the same in keywords, or as a function of
    one outcome, which is a dict.

    >>> Event(sky="rain") | ~Event({"wind": ["calm", "light"]})
    (Event({'sky': 'rain'}) | ~Event({'wind': ['calm', 'light']}))
    """

    def __init__(
        self, test: "Mapping[Any, Any] | Callable[[Any], Any] | None" = None, /, **labels: Any
    ) -> None:
        if test is None or isinstance(test, Mapping):
            test = {**(test or {}), **labels}
            if any(isinstance(value, Mapping) for value in test.values()):
                raise DataError("An event takes labels. For likelihoods, use condition.")
        elif labels or not callable(test):
            raise DataError(
                f"An event is {{name: label or labels}} or a function of an outcome, not {test!r}."
            )
        self._test = test

    def __or__(self, other: Any) -> "Event":
        return _Compound("|", self, event_of(other))

    def __and__(self, other: Any) -> "Event":
        return _Compound("&", self, event_of(other))

    def __invert__(self) -> "Event":
        return _Compound("~", self)

    __ror__, __rand__ = __or__, __and__

    def __bool__(self) -> bool:
        raise DataError("Combine events with |, & and ~, not with 'or', 'and' and 'not'.")

    def __repr__(self) -> str:
        return f"Event({self._test!r})"

    def _holds(self, table: Joint) -> Flags:
        """Whether each outcome is in the event, in a shape that broadcasts to the table's."""
        if callable(self._test):
            outcomes = itertools.product(*table._labels.values())
            found = [bool(self._test(dict(zip(table._keys, one, strict=True)))) for one in outcomes]
            return np.reshape(found, [len(labels) for labels in table._labels.values()])
        evidence = read_evidence(self._test, None, table._position, table._labels)
        holds = np.ones((1,) * table.dimension, dtype=bool)
        for at, likelihoods in evidence.labels.items():
            holds = holds & (likelihoods > 0).reshape(-1, *[1] * (table.dimension - at - 1))
        return holds


class _Compound(Event):
    def __init__(self, operator: str, *events: Event) -> None:
        self._operator, self._events = operator, events

    def __repr__(self) -> str:
        joined = f" {self._operator} ".join(map(repr, self._events))
        return f"~{joined}" if self._operator == "~" else f"({joined})"

    def _holds(self, table: Joint) -> Flags:
        combine: Any = {"|": np.logical_or, "&": np.logical_and, "~": np.logical_not}[
            self._operator
        ]
        return combine(*(event._holds(table) for event in self._events))


def event_of(given: Any) -> Event:
    """`given` as an Event."""
    return given if isinstance(given, Event) else Event(given)
