"""How sure a fit is of its parameters: from the likelihood's curvature, or from a posterior."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.joint import Joint
from likely.distributions.numerics.pointwise import plain
from likely.errors import DataError
from likely.inference.transforms import Transform

_DRAWS = 4000
NOT_CURVED = (
    "There are no standard errors, since the likelihood is not curved in every direction at this "
    "fit. Fix a parameter, or fit more rows."
)
Intervals = dict[str, tuple[Any, Any]]


class Uncertainty(ABC):
    @property
    def residual_df(self) -> float | None:
        """The degrees of freedom of its intervals, if they are Student's."""
        return None

    @abstractmethod
    def standard_errors(self) -> dict[str, Any]: ...

    @abstractmethod
    def intervals(self, level: float) -> Intervals: ...

    @abstractmethod
    def covariance(self) -> Floats:
        """Of all the parameters in their order, with arrays flattened."""

    @abstractmethod
    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]: ...


class Curvature(Uncertainty):
    """A normal approximation about the estimate, in coordinates that suit it."""

    @abstractmethod
    def directions(self) -> Floats:
        """Independent moves of one standard error each, in rows."""

    @abstractmethod
    def moved(self, move: Floats) -> Distribution:
        """The distribution at the estimate plus `move`."""

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        """The delta method finds the direction in which `function` changes fastest.

        The ends are its values along that direction, so they are values that it can take.
        """

        def at(move: Floats) -> Floats:
            return np.asarray(function(self.moved(move)), dtype=float)

        directions = self.directions()
        centre = at(np.zeros(directions.shape[1]))
        slopes = np.array([(at(1e-3 * d) - at(-1e-3 * d)).ravel() for d in directions])
        ends = np.empty((2, centre.size))
        for index, slope in enumerate(slopes.reshape(-1, centre.size).T):
            if not np.isfinite(slope).all():
                raise DataError("The function is not finite at the fit, so it has no interval.")
            move = (
                normal_reach(level)
                * (slope / (np.hypot.reduce(slope, initial=0) or 1))
                @ directions
            )
            reached = [at(-move).flat[index], centre.flat[index], at(move).flat[index]]
            ends[:, index] = min(reached), max(reached)
        low, high = ends.reshape(2, *centre.shape)
        return plain(low), plain(high)


@dataclass(frozen=True)
class DeltaMethod(Curvature):
    """For parameters that are plain numbers. `information` is of the free ones, transformed."""

    values: Mapping[str, float]
    transforms: Mapping[str, Transform]
    information: Floats
    build: Callable[..., Distribution]

    @cached_property
    def _centre(self) -> Floats:
        return np.array([t.to_coordinate(self.values[name]) for name, t in self.transforms.items()])

    @cached_property
    def _root(self) -> Floats:
        with np.errstate(all="ignore"):
            scales = np.sqrt(self.information.diagonal())
            try:
                lower = np.linalg.cholesky(self.information / scales / scales[:, None])
            except np.linalg.LinAlgError:
                lower = np.full_like(self.information, np.nan)
        if not np.isfinite(lower).all():
            raise DataError(NOT_CURVED)
        return np.linalg.inv(lower) / scales

    def directions(self) -> Floats:
        return self._root

    def moved(self, move: Floats) -> Distribution:
        return self.build(**self._values_at(self._centre + move))

    def standard_errors(self) -> dict[str, Any]:
        errors = abs(self._slopes) * np.hypot.reduce(self._root, axis=0, initial=0)
        free = dict(zip(self.transforms, errors.tolist(), strict=True))
        return dict.fromkeys(self.values, 0.0) | free

    def intervals(self, level: float) -> Intervals:
        reach = normal_reach(level) * np.hypot.reduce(self._root, axis=0, initial=0)
        a, b = self._values_at(self._centre - reach), self._values_at(self._centre + reach)
        return {name: (min(a[name], b[name]), max(a[name], b[name])) for name in self.values}

    def covariance(self) -> Floats:
        free = [list(self.values).index(name) for name in self.transforms]
        whole = np.zeros((len(self.values), len(self.values)))
        with np.errstate(invalid="ignore"):
            whole[np.ix_(free, free)] = (
                self._root.T @ self._root * np.outer(self._slopes, self._slopes)
            )
        return whole

    @property
    def _slopes(self) -> Floats:
        return np.array(
            [k.slope(u) for k, u in zip(self.transforms.values(), self._centre, strict=True)]
        )

    def _values_at(self, coordinates: Floats) -> dict[str, float]:
        pairs = zip(self.transforms.items(), coordinates.tolist(), strict=True)
        return {**self.values, **{name: k.to_parameter(max(u, k.least)) for (name, k), u in pairs}}


@dataclass(frozen=True)
class Posterior(Uncertainty):
    """From a posterior, with a marginal for each of `values`.

    `draws(n, rng)` gives the distribution of a row at each of `n` draws from it.
    """

    values: Mapping[str, Any]
    marginals: Mapping[str, Any]
    draws: Callable[[int, np.random.Generator], list[Distribution]]

    def standard_errors(self) -> dict[str, Any]:
        return {name: like(self.values[name], _spread(m)) for name, m in self.marginals.items()}

    def intervals(self, level: float) -> Intervals:
        return {
            name: ends_like(self.values[name], *_interval(marginal, level))
            for name, marginal in self.marginals.items()
        }

    def covariance(self) -> Floats:
        """The variances are exact, and the correlations are those of seeded draws."""
        flat = np.array([flattened(estimated(draw)) for draw in self._seeded])
        flat -= flat[0].copy()
        flat -= flat.mean(axis=0)
        flat /= np.where(flat.any(axis=0), np.hypot.reduce(flat, axis=0), 1)
        errors = flattened(self.standard_errors())
        with np.errstate(invalid="ignore"):
            return flat.T @ flat * np.outer(errors, errors)

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        values = np.array([function(draw) for draw in self._seeded], dtype=float)
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0, method="hazen")
        return plain(low), plain(high)

    @cached_property
    def _seeded(self) -> list[Distribution]:
        return self.draws(_DRAWS, np.random.default_rng(0))


def normal_reach(level: float) -> float:
    """How many standard errors either way hold `level` of a normal."""
    return float(scipy.special.ndtri((1 + level) / 2))


def flattened(parameters: Mapping[str, Any]) -> Floats:
    """The parameters in one vector."""
    values = (list(v.values()) if isinstance(v, Mapping) else v for v in parameters.values())
    return np.concatenate([np.ravel(value) for value in values], dtype=float)


def like(model: Any, values: Any) -> Any:
    """Flat `values`, keyed or shaped as the parameter `model` is."""
    if isinstance(model, Mapping):
        return dict(zip(model, np.asarray(values).tolist(), strict=True))
    return np.reshape(values, np.shape(model)) if np.ndim(model) else values


def ends_like(model: Any, low: Any, high: Any) -> Any:
    """The lower and upper ends, each in the form of the parameter `model`."""
    return like(model, low), like(model, high)


def _spread(marginal: Any) -> Any:
    return np.sqrt(marginal.covariance.diagonal()) if isinstance(marginal, Joint) else marginal.std


def _interval(marginal: Any, level: float) -> tuple[Any, Any]:
    if not isinstance(marginal, Joint | Dirichlet):
        return marginal.interval(level)
    if isinstance(marginal, Joint):
        parts = [marginal.marginal(at) for at in range(marginal.dimension)]
    else:
        parts = [marginal.marginal(label) for label in marginal.labels]
    low, high = np.array([part.interval(level) for part in parts]).T
    return low, high


def estimated(distribution: Distribution) -> dict[str, Any]:
    """The arguments of a distribution that a fit estimates."""
    given = "names", "trials", "variables", "edges"
    return {name: value for name, value in distribution.parameters.items() if name not in given}
