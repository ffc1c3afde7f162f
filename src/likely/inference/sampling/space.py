"""Named priors as one space of coordinates, and the posterior's density over it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.distributions.base import Distribution
from likely.errors import DataError, listed
from likely.inference.sampling.unconstrained import UnconstrainedPrior, unconstrained_prior

# Each parameter, with a leading axis of draws. A label is its position among the labels.
Values = dict[str, Floats]
Key = str | tuple[str, ...]  # the parameters that one prior is of


class Space:
    """Independent priors, each keyed by a name, or by a tuple of names for a joint one."""

    def __init__(self, priors: Mapping[Any, Distribution]) -> None:
        self._parts: list[tuple[Key, UnconstrainedPrior[Distribution], slice]] = []
        self.labels: dict[str, tuple[Label, ...]] = {}
        self.counts: set[str] = set()  # the parameters that are whole numbers
        self.size = 0
        for key, prior in priors.items():
            try:
                part = unconstrained_prior(prior)
                _require_named(key, part)
            except DataError as error:
                raise DataError(f"The prior of {key!r} cannot be used: {error}.") from None
            self._parts.append((key, part, slice(self.size, self.size + len(part.whole))))
            self.size += len(part.whole)
            self.labels |= {names_in([key])[at]: entry for at, entry in part.labels.items()}
            whole = [part.whole.all()] if isinstance(key, str) else part.whole
            if len(part.whole):
                self.counts |= {
                    name for name, entry in zip(names_in([key]), whole, strict=False) if entry
                }
        self.counts -= self.labels.keys()
        if not self.size:
            raise DataError("There is nothing to estimate. Give a parameter a prior with a spread.")
        self.whole = np.concatenate([part.whole for _, part, _ in self._parts])
        self.bounded = np.concatenate([part.bounded for _, part, _ in self._parts])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Coordinates from the prior. A draw that rounded onto an edge has an infinite one."""
        with np.errstate(all="ignore"):
            points = np.hstack(
                [part.to_coordinate(part.draw(n, rng)) for _, part, _ in self._parts]
            )
        return self._spread(points, rng)

    def locate(self, values: Values, rng: np.random.Generator | None = None) -> Floats:
        """The coordinates of `values`. Whole ones are mid-interval, or with `rng` anywhere."""
        with np.errstate(all="ignore"):
            parts = [
                part.to_coordinate(_gathered(key, part, values)) for key, part, _ in self._parts
            ]
        return self._spread(np.hstack(parts), rng)

    def values(self, points: Floats) -> Values:
        values: Values = {}
        with np.errstate(all="ignore"):
            for key, part, span in self._parts:
                value = part.to_parameter(points[:, span])[0]
                if isinstance(key, str):
                    values[key] = value
                else:
                    values |= dict(zip(key, part.split(value), strict=True))
        return values

    def log_prior(self, points: Floats) -> tuple[Floats, Floats]:
        """The log density of the values, and the log Jacobian that makes it one of `points`."""
        density, jacobian = np.zeros((2, len(points)))
        with np.errstate(all="ignore"):
            for _, part, span in self._parts:
                value, logs = part.to_parameter(points[:, span])
                jacobian += logs
                if not (held := np.isfinite(jacobian)).all():
                    if not held.any():
                        break
                    value = part.to_parameter(points[held, span])[0]
                density[held] += part.log_density(value)
        possible = np.isfinite(density + jacobian)
        return np.where(possible, density, -np.inf), np.where(possible, jacobian, 0)

    def _spread(self, points: Floats, rng: np.random.Generator | None) -> Floats:
        points[:, self.whole] += rng.random((len(points), self.whole.sum())) if rng else 0.5
        return points


class LogLikelihood(NamedTuple):
    """Some rows' log-likelihood.

    Attributes:
        at: its value at each of many parameter sets, with NaN where it cannot be worked out.
        blame: given one such set, raises the error that explains it, unless it may pass for
            impossible.
    """

    at: Callable[[Values], Floats]
    blame: Callable[[Values], None] = lambda values: None


class Target:
    """Prior times likelihood, at many points at once."""

    def __init__(self, space: Space, likelihood: LogLikelihood) -> None:
        self.space, self.likelihood = space, likelihood
        self._faults: list[Floats] = []

    def terms(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """The log prior, Jacobian and likelihood. Only points that the prior allows are tried."""
        prior, jacobian = self.space.log_prior(points)
        logs, allowed = np.full(len(points), -np.inf), prior > -np.inf
        if allowed.any():
            with np.errstate(all="ignore"):
                logs[allowed] = self.likelihood.at(self.space.values(points[allowed]))
        if (faulty := ~(logs < np.inf)).any():
            self._faults.append(points[faulty])
            logs[faulty] = -np.inf
        return prior, jacobian, logs

    def __call__(self, points: Floats) -> Floats:
        """The log density of the coordinates, which integrates to the evidence."""
        prior, jacobian, logs = self.terms(points)
        return prior + jacobian + logs

    def from_prior(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Draws, with their log prior in the coordinates and their log-likelihood."""
        points = self.space.draw(n, rng)
        earlier, self._faults = self._faults, []
        prior, jacobian, logs = self.terms(points)
        self.require_sound()
        self._faults = earlier
        return points, prior + jacobian, logs

    def require_sound(self, low: Floats | float = -np.inf, high: Floats | float = np.inf) -> None:
        """Explain any fault met between these corners. Searches stray where faults do no harm."""
        for points in self._faults:
            for point in points[((points >= low) & (points <= high)).all(axis=1)]:
                self.likelihood.blame(self.space.values(point[None]))

    def require_possible(self, start: Floats) -> None:
        if self(start)[0] == -np.inf:
            self.require_sound(start, start)
            raise DataError(
                "The start is outside the priors' supports, or the log-likelihood is minus "
                "infinity there. Choose another start, or leave it out."
            )

    def impossible(self, points: Floats) -> DataError:
        """The error for a likelihood of 0 at every one of these draws."""
        shown = points[np.isfinite(points).all(axis=1).argsort(stable=True)[-1:]]
        return DataError(
            f"The log-likelihood is minus infinity at all {len(points):,} draws from the prior, "
            f"such as {spelled(self.space.values(shown), self.space.labels)}. Check that every row "
            "is possible, and that the priors reach the values that could give these rows."
        )


def names_in(keys: Iterable[Key]) -> list[str]:
    """The parameters that some priors' keys name."""
    return [name for key in keys for name in (key if isinstance(key, tuple) else (key,))]


def spelled(values: Values, labels: Mapping[str, tuple[Label, ...]]) -> str:
    """The first parameter set, for a message."""

    def one(name: str, value: Floats) -> str:
        if name in labels:
            return repr(labels[name][int(value)])
        return np.array2string(value, separator=", ", formatter={"all": "{:.6g}".format})

    return ", ".join(f"{name}={one(name, np.asarray(value[0]))}" for name, value in values.items())


def _gathered(key: Key, part: UnconstrainedPrior[Distribution], values: Values) -> Floats:
    return values[key] if isinstance(key, str) else part.joined([values[name] for name in key])


def _require_named(key: Key, part: UnconstrainedPrior[Distribution]) -> None:
    names, count = names_in([key]), part.variables
    if not all(isinstance(name, str) for name in names):
        raise DataError("its key must be a parameter's name, or a tuple of names")
    if isinstance(key, tuple) and len(key) != count:
        raise DataError(f"it is not of the {len(key)} variables {listed(key)}")
    if isinstance(key, str) and not part.is_array:
        raise DataError(f"its {count} variables are not one vector. Key it by a tuple of names")
