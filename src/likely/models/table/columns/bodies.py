"""The body of a column of numbers: those of its values that are in no pile."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.models.table.columns.counts import ValueCounts, unseen_probability
from likely.models.table.columns.extremes import raised
from likely.models.table.columns.steps import NO_STEP, Step, nearest, step_of
from likely.models.table.columns.transform import Transform
from likely.registry import saveable

MOST_LEVELS = 40
_YIELDS_AT = 0.1  # of the column's range
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


@saveable
class Bound(NamedTuple):
    """An end of a column's support.

    The data lie on a `firm` one. Any other is only a natural end, such as 0, that no value passed.
    It yields to a prediction that is clearly beyond it, and a value beyond it is no surprise.
    """

    value: float
    firm: bool = False

    def checks(self) -> dict[str, bool]:
        return {"value": not math.isnan(self.value)}

    def admitting(self, extreme: float, before: float, none: "Bound") -> "Bound":
        """After a new extreme. A bound that was only the extreme `before` moves with it."""
        if self.value == before:
            return self._replace(value=extreme)
        return none if (extreme - self.value) * none.value > 0 else self


NO_LOWER, NO_UPPER = Bound(-math.inf), Bound(math.inf)


class Body(ABC):
    """Values in order, which a latent number stands for. `low` and `high` are about its ends."""

    if TYPE_CHECKING:  # each is a field of some bodies and a property of the others

        @property
        def transform(self) -> Transform: ...

        @property
        def step(self) -> Step: ...

        @property
        def low(self) -> float: ...

        @property
        def high(self) -> float: ...

        @property
        def support(self) -> tuple[float, float]: ...

        @property
        def novelty(self) -> float: ...

    @abstractmethod
    def outside(self, x: Floats) -> Flags:
        """Which values the column cannot have."""

    @abstractmethod
    def values_at(self, z: Floats, centres: Floats | None = None) -> Floats:
        """The values that latent draws stand for. `centres` are the means of their rows."""

    @abstractmethod
    def quantiles_at(self, z: Floats, centres: Floats) -> Floats:
        """The values at latent quantiles."""

    @abstractmethod
    def cuts_at(self, x: Floats) -> Floats:
        """The latent values up to which the column's are at most `x`."""

    @abstractmethod
    def means(self, locations: Floats, stds: Floats, centres: Floats) -> Floats:
        """The expected value under each of these latent normals."""

    @abstractmethod
    def nearest(self, x: Floats) -> Floats:
        """The nearest values that the column could hold."""

    @abstractmethod
    def widths(self, x: Floats) -> Floats:
        """How far each value is from the next that the column could hold."""

    @abstractmethod
    def updated(self, x: Floats, weights: Floats) -> Self: ...

    def faded(self, forget: float) -> Self:
        return self


@saveable
@dataclass(frozen=True)
class Continuous(Body):
    """Any multiple of the step, between the bounds. Latent values beyond one are reflected in it.

    `novelty` is the chance of a value beyond a firm bound, or of one that has no log.
    """

    transform: Transform
    low: float
    high: float
    novelty: float
    step: Step = NO_STEP
    lower: Bound = NO_LOWER
    upper: Bound = NO_UPPER

    def checks(self) -> dict[str, bool]:
        return {
            "low": -math.inf < self.low <= self.high < math.inf,
            "novelty": 0 < self.novelty <= 1,
            "lower": self.lower.value <= self.low,
            "upper": self.upper.value >= self.high,
        }

    @cached_property
    def reach(self) -> tuple[float, float]:
        """How far an answer may go, since a Student t's tails on a curved scale are absurd."""
        beyond = (self.high - self.low) * (10 if self.transform.kind == "linear" else 2)
        low, high = self.step.rounded(np.array([self.low - beyond, self.high + beyond])).tolist()
        return max(low, self.transform.origin) if self.transform.kind == "log" else low, high

    @property
    def support(self) -> tuple[float, float]:
        return max(self.lower.value, self.reach[0]), min(self.upper.value, self.reach[1])

    @cached_property
    def mirrors(self) -> Floats:
        """The latent values at which draws are reflected."""
        half = self.step.size / 2
        return self.transform.forward(np.array([self.lower.value - half, self.upper.value + half]))

    def outside(self, x: Floats) -> Flags:
        slack = self.step.size / 2 or 1e-7 * (self.high - self.low)
        below, above = x < self.lower.value - slack, x > self.upper.value + slack
        no_log = (x <= self.transform.origin) & (self.transform.kind == "log")
        return (below & self.lower.firm) | (above & self.upper.firm) | no_log

    def yields(self, centres: Floats) -> Flags:
        """Which rows are expected so far past a bound that it was none."""
        x, margin = self.transform.inverse(centres), _YIELDS_AT * (self.high - self.low)
        below = (x < self.lower.value - margin) & (not self.lower.firm)
        return below | ((x > self.upper.value + margin) & (not self.upper.firm))

    def values_at(self, z: Floats, centres: Floats | None = None) -> Floats:
        return self.step.rounded(self._unrounded(z, centres, reflect=True))

    def quantiles_at(self, z: Floats, centres: Floats) -> Floats:
        return self.step.rounded(self._unrounded(z, centres, reflect=False))

    def cuts_at(self, x: Floats) -> Floats:
        return self.transform.forward(self.step.floored(x) + self.step.size / 2)

    def means(self, locations: Floats, stds: Floats, centres: Floats) -> Floats:
        means = self._unrounded(locations, centres, reflect=False)
        (first, last), linear = self.mirrors, self.transform.kind == "linear"
        bent = (locations - 4 * stds < first) | (locations + 4 * stds > last) | (not linear)
        nodes = locations[bent] + _NODES[:, None] * stds[bent]
        values = self._unrounded(nodes, centres[bent], reflect=True)
        if not linear:  # a wide normal's mean there would rest on values that were never seen
            values = np.clip(values, np.fmin(self.low, means), np.fmax(self.high, means))
        means[bent] = np.einsum("n,nr->r", _NODE_WEIGHTS / _NODE_WEIGHTS.sum(), values)
        return means

    def nearest(self, x: Floats) -> Floats:
        return self.step.rounded(x)

    def widths(self, x: Floats) -> Floats:
        return np.full(len(x), self.step.size)

    def updated(self, x: Floats, weights: Floats) -> Self:
        x = x[~self.outside(x)]
        lower, upper, width = self.lower, self.upper, self.high - self.low
        if (least := float(x.min(initial=self.low))) < self.low:
            lower = lower.admitting(least, self.low, NO_LOWER)
        if (most := float(x.max(initial=self.high))) > self.high:
            upper = upper.admitting(most, self.high, NO_UPPER)
        step = self.step.admitting(x)
        ends = step.rounded(np.array([-raised(-self.low, -x, width), raised(self.high, x, width)]))
        floor = least if self.transform.forward(ends[0]) == -np.inf else lower.value
        low, high = np.clip(ends, floor, upper.value).tolist()
        return replace(self, low=low, high=high, step=step, lower=lower, upper=upper)

    def _unrounded(self, z: Floats, centres: Floats | None, reflect: bool) -> Floats:
        (first, last), inside = self.mirrors, z
        if centres is not None:  # or the further out a row's centre, the further in its reflection
            inside = z + (np.clip(centres, first, last) - centres)
        if reflect and first > -np.inf:
            inside = np.maximum(inside, 2 * first - inside)
        if reflect and last < np.inf:
            inside = np.minimum(inside, 2 * last - inside)
        x = np.clip(self.transform.inverse(inside), *self.support)
        if centres is None or not (free := self.yields(centres)).any():
            return x
        return np.where(free, np.clip(self.transform.inverse(z), *self.reach), x)


@saveable
@dataclass(frozen=True)
class Levels(Body):
    """A few values that repeat, such as ratings, small counts or months.

    As in an ordered probit, each takes a stretch of the latent line. The `thresholds` between them
    follow from the fitted mixture, so that every level has its share of the `counts`.
    """

    transform: Transform
    values: Floats
    counts: Floats
    thresholds: Floats | None = field(default=None, metadata={"saved": False})

    def checks(self) -> dict[str, bool]:
        values, counts = self.values, self.counts
        return {
            "values": values.ndim == 1
            and len(values) > 1
            and bool(np.isfinite(self.transform.forward(values)).all())
            and bool((np.diff(values) > 0).all()),
            "counts": counts.shape == values.shape and 0 <= counts.min() <= counts.max() < math.inf,
        }

    @property
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @cached_property
    def step(self) -> Step:
        return step_of(self.values)

    @cached_property
    def novelty(self) -> float:
        return unseen_probability(self.counts)

    @cached_property
    def cuts(self) -> Floats:
        """The latent values that part the levels."""
        if self.thresholds is not None:
            return self.thresholds
        return self.transform.forward(self.values[:-1] / 2 + self.values[1:] / 2)

    def outside(self, x: Floats) -> Flags:
        return abs(x - self.nearest(x)) > 1e-6 * np.fmin(abs(x), self.high - self.low)

    def values_at(self, z: Floats, centres: Floats | None = None) -> Floats:
        return self.values[self.cuts.searchsorted(z)]

    def quantiles_at(self, z: Floats, centres: Floats) -> Floats:
        return self.values_at(z)

    def cuts_at(self, x: Floats) -> Floats:
        return np.r_[-np.inf, self.cuts, np.inf][self.values.searchsorted(x, "right")]

    def means(self, locations: Floats, stds: Floats, centres: Floats) -> Floats:
        means = np.full(len(locations), self.low)
        for cut, rise in zip(self.cuts, np.diff(self.values), strict=True):
            means += rise * scipy.special.ndtr((locations - cut) / stds)
        return means

    def nearest(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), np.nan, self.values[nearest(self.values, x)])

    def widths(self, x: Floats) -> Floats:
        gaps = np.diff(self.values)
        return np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])[nearest(self.values, x)]

    def updated(self, x: Floats, weights: Floats) -> Self:
        placed = np.isfinite(self.transform.forward(x))
        x, weights = np.where(self.outside(x), x, self.nearest(x))[placed], weights[placed]
        if len(np.union1d(self.values, x)) > 2 * MOST_LEVELS:  # the column will be read afresh
            x = self.nearest(x)
        values, counts = ValueCounts.of(np.r_[self.values, x], np.r_[self.counts, weights])
        return replace(self, values=values, counts=counts, thresholds=None)

    def faded(self, forget: float) -> Self:
        return replace(self, counts=self.counts * forget)
