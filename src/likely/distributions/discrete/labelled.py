"""What the distributions with a parameter for each label share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.label_codes import is_keyed_by
from likely.distributions.numerics.pointwise import in_order, points
from likely.errors import DataError, listed, unknown


class Labelled(Distribution):
    """A distribution with one parameter given as a list, or as {label: value} in a kept order."""

    _field: ClassVar[str]  # that parameter's name
    _values: Floats  # its values, in the order of `labels`

    def _check_values(self, check: Callable[[str, Any], Floats]) -> None:
        given = getattr(self, self._field)
        if hasattr(given, "to_dict") and getattr(given, "ndim", 0) == 1:  # a pandas column
            given = given.to_dict()
        named = isinstance(given, Mapping)
        name = f"{type(self).__name__}'s {self._field}"
        values = check(name, list(given.values()) if named else given)
        stored = dict(zip(given, values.tolist(), strict=True)) if named else values
        self.__dict__.update({self._field: stored, "_values": values})

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The labels in their declared order, or 0 to k - 1 for a list."""
        given = getattr(self, self._field)
        return tuple(given if isinstance(given, Mapping) else range(len(given)))

    @abstractmethod
    def marginal(self, label: Any) -> Any: ...

    @property
    def _pieces(self) -> Sequence[Any]:
        return self.labels

    @property
    def _width(self) -> int:
        return len(self.labels)

    def _variable(self, position: int) -> Distribution:
        return self.marginal(self.labels[position])

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def _position(self, label: Label) -> int:
        try:
            return self._positions[label]
        except (KeyError, TypeError):
            raise unknown("label", label, self.labels) from None

    def _split(self, label: Label) -> tuple[float, float]:
        """The value for a label, or for a position, and the total of the others."""
        if (
            isinstance(label, int)
            and label not in self._positions
            and 0 <= label < len(self.labels)
        ):
            label = self.labels[label]
        place = self._position(label)
        return float(self._values[place]), float(np.delete(self._values, place).sum())

    def _vectors(self, x: Any) -> Floats:
        """Points with one value for each label along the last axis, from arrays or by name."""
        if isinstance(x, Mapping):
            for label in x:
                self._position(label)
            x = np.stack(np.broadcast_arrays(*(points(x.get(key, 0)) for key in self.labels)), -1)
        elif is_keyed_by(x, self.labels) or set(self.labels) <= set(getattr(x, "columns", ())):
            x = np.stack([points(x[label]) for label in self.labels], -1)
        x = points(in_order(x, self.labels))
        if x.shape[-1:] != self._values.shape:
            raise DataError(
                f"Expected one value for each of {listed(self.labels)} along the last axis, "
                f"not an array of shape {x.shape}."
            )
        return x


def multinomial_covariance(values: Floats) -> Floats:
    """diag(p) - p pᵀ, where p holds each value over the total."""
    p = values / values.sum()
    covariance = -np.outer(p, p)
    np.fill_diagonal(covariance, 0)
    np.fill_diagonal(covariance, -covariance.sum(axis=1))  # p (1 - p), with no cancellation
    return covariance + 0.0
