"""Coordinates without bounds for each kind of prior.

A whole number or a label is the floor of its coordinate, which spreads its mass over a unit
interval. So the same samplers move every kind of parameter.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import scipy
from numpy.typing import ArrayLike

from likely.arrays import Flags, Floats, Label
from likely.distributions.base import Distribution
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.finite import Finite
from likely.distributions.discrete.multinomial import CountVector
from likely.distributions.gaussian.inverse_wishart import InverseWishart, NormalInverseWishart
from likely.distributions.joint import Joint
from likely.distributions.univariate import Univariate
from likely.errors import DataError

Prior = TypeVar("Prior", bound=Distribution, covariant=True)


class UnconstrainedPrior(ABC, Generic[Prior]):
    """A prior's values, with a leading axis of draws, as (draws, coordinates).

    Attributes:
        whole: which coordinates count only by their floor.
        bent: which are logarithms or logits, whose infinite ends are edges of the support.
        labels: for the variables whose values are positions in a list of labels, that list.
        variables: how many names a joint prior may be keyed by.
        is_array: whether it may instead be of one parameter.
    """

    labels: Mapping[int, tuple[Label, ...]] = {}
    variables, is_array = 0, True

    def __init__(self, prior: Prior, whole: ArrayLike, bounded: ArrayLike) -> None:
        self.prior = prior
        self.whole: Flags = np.array(whole, dtype=bool)
        self.bounded: Flags = np.broadcast_to(np.array(bounded, dtype=bool), self.whole.shape)

    @abstractmethod
    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        """The values, and the log Jacobian, which is -inf where floats cannot hold them."""

    @abstractmethod
    def to_coordinate(self, values: Floats) -> Floats:
        """The coordinates of values, with each whole one at the start of its interval."""

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.prior._draw(n, rng)

    def log_density(self, values: Floats) -> Floats:
        return self.prior.logpdf(values)

    def split(self, values: Floats) -> Iterable[Floats]:
        """The values of each of the `variables`."""
        return values.T

    def joined(self, variables: list[Floats]) -> Floats:
        return np.stack(variables, axis=1)


class Box(UnconstrainedPrior[Prior]):
    """Numbers that each have their own bounds."""

    def __init__(
        self,
        prior: Prior,
        shape: tuple[int, ...],
        low: ArrayLike,
        high: ArrayLike,
        whole: ArrayLike,
    ) -> None:
        self._shape = shape
        low, high, whole = (np.broadcast_to(one, shape).ravel() for one in (low, high, whole))
        self._low, self._high = np.where(whole, -np.inf, low), np.where(whole, np.inf, high)
        has_low, has_high = np.isfinite(self._low), np.isfinite(self._high)
        super().__init__(prior, whole, has_low | has_high)
        self._both, self._one = has_low & has_high, has_low ^ has_high
        self._end = np.where(has_low, self._low, self._high)[self._one]
        self._sign = np.where(has_low, 1.0, -1.0)[self._one]

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats]:
        values = np.where(self.whole, np.floor(coordinates), coordinates)
        logs = np.zeros(len(values))
        if len(self._end):
            values[:, self._one] = self._end + self._sign * np.exp(coordinates[:, self._one])
            logs += coordinates[:, self._one].sum(axis=1)
        if self._both.any():
            u, low, high = coordinates[:, self._both], self._low[self._both], self._high[self._both]
            near = (high - low) * scipy.special.expit(-abs(u))
            values[:, self._both] = np.where(u < 0, low + near, high - near)
            logs += (np.log(near) + scipy.special.log_expit(abs(u))).sum(axis=1)
        logs[~((values > self._low) & (values < self._high)).all(axis=1)] = -np.inf
        return values.reshape(-1, *self._shape), logs

    def to_coordinate(self, values: Floats) -> Floats:
        x = np.array(values, dtype=float).reshape(len(values), -1)
        from_low = np.where(np.isfinite(self._low), np.log(x - self._low), 0)
        from_high = np.where(np.isfinite(self._high), np.log(self._high - x), 0)
        return np.where(
            self._both, from_low - from_high, np.where(self._one, from_low + from_high, x)
        )

    def log_density(self, values: Floats) -> Floats:
        return self.prior.logpdf(values).reshape(len(values), len(self.whole)).sum(axis=1)


class JointBox(Box[Joint]):
    """The variables of a joint distribution."""

    def __init__(self, prior: Joint) -> None:
        self.labels, self.variables = prior._labels, prior.dimension
        self.is_array = not self.labels
        bounds = [
            (0, 0, True)
            if at in self.labels
            else (*(one := prior.marginal(at)).support, one.discrete)
            for at in range(prior.dimension)
        ]
        if prior._singular or any(low == high and not whole for low, high, whole in bounds):
            raise DataError("it is singular. Give a prior to the free variables alone")
        super().__init__(prior, (prior.dimension,), *zip(*bounds, strict=True))

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats]:
        cells, logs = super().to_parameter(coordinates)
        for at, labels in self.labels.items():
            logs[(cells[:, at] < 0) | (cells[:, at] >= len(labels))] = -np.inf
        return cells, logs

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.prior._draw_cells(n, rng)

    def log_density(self, values: Floats) -> Floats:
        return self.prior._log_density(values)


class Choice(UnconstrainedPrior[Finite]):
    """One of a list of rising numbers, which for labels are their positions."""

    def __init__(self, choices: Floats, masses: Floats, labels: tuple[Label, ...] = ()) -> None:
        super().__init__(Finite(choices, masses / masses.sum()), [True], False)
        self.labels = {0: labels} if labels else {}

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        at, choices = coordinates[:, 0], self.prior.values
        inside = (at >= 0) & (at < len(choices))
        return choices[np.where(inside, at, 0).astype(np.intp)], np.where(inside, 0, -np.inf)

    def to_coordinate(self, values: Floats) -> Floats:
        return np.searchsorted(self.prior.values, values)[:, None].astype(float)


class Constant(UnconstrainedPrior[Delta]):
    """A parameter that is known."""

    def __init__(self, prior: Delta) -> None:
        super().__init__(prior, [], False)
        self._value = prior._number

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        return np.full((len(coordinates), *np.shape(self._value)), self._value, float), 0.0

    def to_coordinate(self, values: Floats) -> Floats:
        return np.empty((len(values), 0))

    def log_density(self, values: Floats) -> Floats:
        return np.zeros(len(values))


class LogRatios(UnconstrainedPrior[Distribution]):
    """Probabilities that sum to 1, by the log of each over the last."""

    def __init__(self, prior: Distribution, size: int) -> None:
        super().__init__(prior, [False] * (size - 1), True)

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        probabilities = scipy.special.softmax(np.pad(coordinates, [(0, 0), (0, 1)]), axis=1)
        return probabilities, np.log(probabilities).sum(axis=1)

    def to_coordinate(self, values: Floats) -> Floats:
        return np.log(values[:, :-1]) - np.log(values[:, -1:])


class Counts(UnconstrainedPrior[CountVector]):
    """Counts with a known total, by all but the last."""

    def __init__(self, prior: CountVector) -> None:
        super().__init__(prior, [True] * (len(prior.labels) - 1), False)

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        first = np.floor(coordinates)
        counts = np.c_[first, self.prior.trials - first.sum(axis=1)]
        return counts, np.where((counts >= 0).all(axis=1), 0, -np.inf)

    def to_coordinate(self, values: Floats) -> Floats:
        return np.array(values[:, :-1], dtype=float)


class Covariances(UnconstrainedPrior[InverseWishart | NormalInverseWishart]):
    """Covariances, by their Cholesky factor with the log of its diagonal, after any mean."""

    def __init__(self, prior: InverseWishart | NormalInverseWishart) -> None:
        self._size = size = prior.dimension
        self._rows, self._columns = np.tril_indices(size)
        self._means = size * isinstance(prior, NormalInverseWishart)
        if self._means:
            self.variables, self.is_array = 2, False
        bounded = np.r_[np.zeros(self._means, bool), self._rows == self._columns]
        super().__init__(prior, np.zeros(len(bounded)), bounded)

    def to_parameter(self, coordinates: Floats) -> tuple[Any, Floats]:
        entries = np.where(self.bounded, np.exp(coordinates), coordinates)
        lower = np.zeros((len(entries), self._size, self._size))
        lower[:, self._rows, self._columns] = entries[:, self._means :]
        matrices = lower @ lower.mT
        logs = coordinates[:, self.bounded] @ np.arange(self._size + 1, 1, -1)
        logs += self._size * math.log(2)
        logs[~np.isfinite(matrices).all(axis=(1, 2))] = -np.inf
        if self._means:
            return {"mean": entries[:, : self._means], "covariance": matrices}, logs
        return matrices, logs

    def to_coordinate(self, values: Any) -> Floats:
        matrices = values["covariance"] if self._means else values
        # Rounding can leave an extreme draw just short of positive definite.
        lower = np.linalg.cholesky(matrices * (1 + 1e-14 * np.eye(self._size)))
        entries = lower[:, self._rows, self._columns]
        entries = np.c_[values["mean"], entries] if self._means else entries
        return np.where(self.bounded, np.log(entries), entries)

    def split(self, values: Any) -> Iterable[Floats]:
        return values.values()

    def joined(self, variables: list[Floats]) -> Any:
        return dict(zip(("mean", "covariance"), variables, strict=True))


class Modes(UnconstrainedPrior[Distribution]):
    """The coefficients of the modes. Any residual, a coordinate for each number, is left out."""

    def __init__(self, prior: Distribution, modes: Floats) -> None:
        super().__init__(prior, np.zeros(len(modes)), False)
        flat = modes.reshape(len(modes), prior.mean.size)
        self._modes, self._dual = modes, flat.T / (flat**2).sum(axis=1)

    def to_parameter(self, coordinates: Floats) -> tuple[Floats, Floats | float]:
        return self.prior.mean + np.tensordot(coordinates, self._modes, 1), 0.0

    def to_coordinate(self, values: Floats) -> Floats:
        return (values - self.prior.mean).reshape(len(values), -1) @ self._dual

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.to_parameter(rng.standard_normal((n, len(self.whole))))[0]

    def log_density(self, values: Floats) -> Floats:
        return -(self.to_coordinate(values) ** 2 + math.log(math.tau)).sum(axis=1) / 2


def unconstrained_prior(prior: object) -> UnconstrainedPrior[Distribution]:
    """The coordinates for a prior. An error's message ends a sentence about that prior."""
    if isinstance(prior, Distribution) and (found := _of_distribution(prior)):
        return found
    raise DataError(f"it must be a distribution such as lk.Normal(0, 10), not {prior!r:.60}")


def _of_distribution(prior: Distribution) -> UnconstrainedPrior[Distribution] | None:
    if isinstance(prior, Delta):
        return Constant(prior)
    if isinstance(prior, Univariate):
        if prior.discrete and (isinstance(prior, Finite) or (prior.sample(64, 0) % 1).any()):
            values, masses = prior._terms
            distinct, which = np.unique(values, return_inverse=True)
            return Choice(distinct, np.bincount(which, masses).astype(float))
        return Box(prior, prior._shape, *prior.support, prior.discrete)
    if isinstance(prior, Joint):
        return JointBox(prior)
    if prior._modes is not None:
        return Modes(prior, prior._modes)
    if isinstance(component := prior._leaves[0][1], Dirichlet):
        return LogRatios(prior, len(component.labels))
    if isinstance(prior, CountVector):
        return Counts(prior)
    if isinstance(prior, InverseWishart | NormalInverseWishart):
        return Covariances(prior)
    if labels := prior._labels.get(0):
        return Choice(np.arange(len(labels), dtype=float), prior.pdf(list(labels)), labels)
    if prior._empirical:
        raise DataError("draws have no density. To go on from a posterior, use model.update")
    return None
