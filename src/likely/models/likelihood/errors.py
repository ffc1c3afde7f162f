"""Standard errors and intervals, from the curvature at a peak or from weighted draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.uncertainty import Curvature, Intervals, Uncertainty, ends_like, like, normal_reach
from likely.distributions.empirical.samples import Samples
from likely.distributions.numerics.pointwise import plain
from likely.errors import DataError
from likely.inference.sampling.space import Space, Values
from likely.models.likelihood.likelihood import Likelihood
from likely.models.likelihood.reporting import points_of
from likely.summaries.summary import Summary

_NUDGE = 1e-3  # of a standard error


@dataclass(frozen=True)
class PeakErrors(Curvature):
    """The delta method, from the coordinates to the parameters. Whole numbers are held fixed."""

    estimator: Likelihood
    summary: Summary | None
    space: Space
    values: Values
    root: Floats

    def __post_init__(self) -> None:
        if self.space.whole.any():
            raise DataError(
                "A label or a whole number has no curvature, so this fit has no standard errors. "
                "Use method='bayes'."
            )

    def directions(self) -> Floats:
        return self.root

    def moved(self, move: Floats) -> Any:
        return self.estimator.at(points_of(self._reported(move[None]), {})[0], self.summary)

    def covariance(self) -> Floats:
        return self._slopes.T @ self._slopes

    def standard_errors(self) -> dict[str, Any]:
        return self._named(np.hypot.reduce(self._slopes, axis=0, initial=0))

    def intervals(self, level: float) -> Intervals:
        """Each number's values along its own steepest direction, so that they are in its range."""
        lengths = np.hypot.reduce(self._slopes, axis=0, initial=0)
        moves = normal_reach(level) * (self._slopes / np.where(lengths, lengths, 1)).T @ self.root
        low, high = (self._named(self._flat(way * moves).diagonal()) for way in (-1, 1))
        return {name: (low[name], high[name]) for name in low}

    @cached_property
    def _slopes(self) -> Floats:
        """(directions, numbers)."""
        return (self._flat(_NUDGE * self.root) - self._flat(-_NUDGE * self.root)) / (2 * _NUDGE)

    def _reported(self, moves: Floats) -> Values:
        return self.estimator.reported(self.space.values(self.space.locate(self.values) + moves))

    def _flat(self, moves: Floats) -> Floats:
        return np.hstack(
            [value.reshape(len(moves), -1) for value in self._reported(moves).values()]
        )

    def _named(self, flat: Floats) -> dict[str, Any]:
        named, first = {}, 0
        for name, value in self.estimator.reported(self.values).items():
            named[name] = plain(flat[first : first + value.size].reshape(value.shape[1:]))
            first += value.size
        return named


@dataclass(frozen=True)
class DrawnErrors(Uncertainty):
    """From the draws of a posterior, of which `parameters` are the means."""

    estimator: Likelihood
    summary: Summary | None
    parameters: Mapping[str, Any]
    posterior: Samples

    def standard_errors(self) -> dict[str, Any]:
        return {name: like(self.parameters[name], std) for name, std in self._draws.std.items()}

    def intervals(self, level: float) -> Intervals:
        low, high = self._draws.interval(level)
        return {
            name: ends_like(value, low[name], high[name]) for name, value in self.parameters.items()
        }

    def covariance(self) -> Floats:
        return self._draws.covariance

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        draws = self._draws
        points = map(draws._one, range(len(draws.weights)))
        drawn = (self.estimator.at(point, self.summary) for point in points)
        values = np.array([*map(function, drawn)], dtype=float)
        tails = [(1 - level) / 2, (1 + level) / 2]
        low, high = np.quantile(values, tails, axis=0, weights=draws.weights, method="inverted_cdf")
        return plain(low), plain(high)

    @cached_property
    def _draws(self) -> Samples:
        return self.posterior.marginal(list(self.parameters))
