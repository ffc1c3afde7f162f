"""Evidence: what was observed of some variables, exactly or not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.label_codes import encoded
from likely.distributions.parameters import FINITE, NOT_NEGATIVE, checked
from likely.errors import DataError, listed


@dataclass(frozen=True)
class Evidence:
    """Observations of a joint distribution's variables, by position.

    Attributes:
        numbers: each number's value, less any bias of its measurement.
        noise: a matrix whose product with its transpose is the covariance of the errors of
            `numbers`, in their order; None if they are exact.
        labels: for each label variable, the likelihood of what was seen under each label.
        settled: the variables that are now known, and so leave the distribution.
    """

    numbers: dict[int, float]
    noise: Floats | None
    labels: dict[int, Floats]
    settled: frozenset[int]

    def about(self, positions: Sequence[int]) -> "Evidence":
        """The part that bears on `positions`, which are numbered afresh."""
        renumbered = {position: at for at, position in enumerate(positions)}
        mine = np.array([position in renumbered for position in self.numbers], dtype=bool)
        if self.noise is not None and (self.noise[mine] @ self.noise[~mine].T).any():
            raise DataError(
                "Errors that are correlated between independent groups of variables are not "
                "supported. Give each variable's own standard deviation."
            )
        return Evidence(
            {renumbered[at]: value for at, value in self.numbers.items() if at in renumbered},
            None if self.noise is None else self.noise[mine],
            {renumbered[at]: value for at, value in self.labels.items() if at in renumbered},
            frozenset(renumbered[at] for at in self.settled if at in renumbered),
        )

    @property
    def error_variances(self) -> Floats | None:
        """Of each number, unless the errors are correlated."""
        if self.noise is None:
            return np.zeros(len(self.numbers))
        if np.count_nonzero(self.noise, axis=0).max(initial=0) > 1:
            return None
        return np.einsum("ne,ne->n", self.noise, self.noise)

    def remaining(self, dimension: int) -> list[int]:
        return [position for position in range(dimension) if position not in self.settled]


def read_evidence(
    values: Mapping[Any, Any],
    noise: Any,
    position_of: Callable[[Any], int],
    labels_at: Mapping[int, tuple[Label, ...]],
) -> Evidence:
    """The evidence in the arguments of `condition`."""
    numbers, labels, settled = {}, {}, set()
    for variable, value in values.items():
        at = position_of(variable)
        if at not in labels_at:
            numbers[at] = checked(f"The value of {variable!r}", value, FINITE)
            if not isinstance(numbers[at], float):
                raise DataError(f"The value of {variable!r} must be one number, not {value!r}.")
            continue
        likelihoods = _likelihoods(variable, value, labels_at[at])
        labels[at] = np.zeros(len(labels_at[at]))
        codes = encoded(np.fromiter(likelihoods, object), labels_at[at], variable)
        if np.isnan(codes).any():
            raise DataError(f"The value of {variable!r} is empty. Leave it out instead.")
        labels[at][codes.astype(int)] = checked(
            f"A likelihood of {variable!r}", list(likelihoods.values()), NOT_NEGATIVE
        )
        if not isinstance(value, Mapping | list | set):
            settled.add(at)
    if noise is None:
        return Evidence(numbers, None, labels, frozenset(settled | set(numbers)))
    if not numbers:
        raise DataError(
            "noise is for numbers. For an uncertain label, give its likelihoods as the value, "
            "such as {'a': 0.9, 'b': 0.2}."
        )
    bias, root = read_noise(noise, list(numbers), position_of)
    measured = {at: value - error for (at, value), error in zip(numbers.items(), bias, strict=True)}
    return Evidence(measured, root, labels, frozenset(settled))


def _likelihoods(variable: Any, value: Any, labels: tuple[Label, ...]) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(value if isinstance(value, list | set) else [value], 1.0)
    encoded(np.fromiter(value, object), labels, variable)
    if lacking := [label for label in labels if label not in value]:
        raise DataError(
            f"The likelihoods of {variable!r} leave out {listed(lacking)}. "
            "Give one for every label, with 0 for those that are ruled out."
        )
    return value


def read_noise(
    noise: Any, measured: Sequence[int], position_of: Callable[[Any], int] | None = None
) -> tuple[Floats, Floats]:
    """The mean of the errors on the `measured` positions, and a root of their covariance."""
    count = len(measured)

    def arranged(variables: Any) -> list[int]:
        if position_of is None:
            return list(range(len(variables)))
        positions = [position_of(variable) for variable in variables]
        if sorted(positions) != sorted(measured):
            raise DataError(
                f"noise is given for {listed(variables)}, which are not just the numbers that "
                "were measured. Give one for each, with 0 where it is exact."
            )
        return [positions.index(position) for position in measured]

    if hasattr(noise, "_spread"):
        order = arranged(noise.names) if noise.names else list(range(noise.dimension))
        bias, root = noise.mean[order], noise._spread.root[order]
    else:
        if isinstance(noise, Mapping):
            noise = [list(noise.values())[at] for at in arranged(noise)]
        deviations = checked("noise", noise, NOT_NEGATIVE)
        if np.ndim(deviations) > 1:
            raise DataError(
                "noise is a standard deviation, so a bare matrix is ambiguous. For correlated "
                "errors, give MultivariateNormal(zeros, covariance)."
            )
        root = np.diag(np.full(count, deviations) if np.ndim(deviations) == 0 else deviations)
        bias = np.zeros(len(root))
    if len(root) != count:
        raise DataError(f"noise is for {len(root)} values, but {count} were measured.")
    return bias, root
