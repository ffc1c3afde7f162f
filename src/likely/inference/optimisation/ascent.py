"""Climbing by repeated steps, such as EM's, with quasi-Newton acceleration where they crawl."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likely import progress
from likely.arrays import Flags, Floats, Integers
from likely.kernels import quasi_newton
from likely.kernels.quasi_newton import ACCEPTED, OBJECTIVE, POINT, REMAINING, STEP, TRUST

_PLAIN_PASSES = 2  # early extrapolation jumps to worse peaks
_STALL_PASSES = 10
DEFAULT_PASSES = 2000


class Step(NamedTuple):
    """What one pass found at each of several points, one to a row.

    Attributes:
        step: the plain move, which should not lower the objective.
        flaws: how far each point is from being sound, in the objective's units. It is infinite
            for a degenerate point, which no extrapolation may reach.
    """

    objective: Floats
    step: Floats
    gradient: Floats
    flaws: Floats


# It may move a point that is not allowed to the nearest one that is, in place.
Stepper = Callable[[Floats], Step]


class Ascent:
    """Several runs that climb side by side, so that they share each pass over the data."""

    def __init__(self, starts: Floats, weight: float) -> None:
        self._trials = np.array(starts, order="C")
        self._vectors = np.zeros((len(starts), quasi_newton.VECTORS, starts.shape[1]))
        self._numbers = np.zeros((len(starts), quasi_newton.NUMBERS))
        self._numbers[:, OBJECTIVE] = -np.inf
        self.weight = weight
        self.flaws = np.zeros(len(starts))
        self.passes = 0

    def __len__(self) -> int:
        return len(self._trials)

    @property
    def points(self) -> Floats:
        """Each run's best point so far."""
        return self._vectors[:, POINT]

    @property
    def next_points(self) -> Floats:
        """One plain step on from `points`, or before any pass, the starts."""
        if not self.passes:
            return self._trials.copy()
        return self._vectors[:, POINT] + self._vectors[:, STEP]

    @property
    def objectives(self) -> Floats:
        return self._numbers[:, OBJECTIVE]

    @property
    def remaining(self) -> Floats:
        """An estimate of what each run has yet to gain."""
        return self._numbers[:, REMAINING]

    def advance(self, stepper: Stepper) -> None:
        """Take one pass."""
        objective, step, gradient, flaws = stepper(self._trials)
        if np.count_nonzero(flaws):
            leapt = (flaws == np.inf) & (self.flaws < np.inf) & (self._numbers[:, TRUST] > 0)
            objective = np.where(leapt, -np.inf, objective)
        self.passes += 1
        slack, extrapolate = 1e-14 * self.weight, self.passes > _PLAIN_PASSES
        quasi_newton.advance(
            self._trials,
            objective,
            step,
            gradient,
            slack,
            extrapolate,
            self._vectors,
            self._numbers,
        )
        self.flaws = np.where(self._numbers[:, ACCEPTED], flaws, self.flaws)

    def keep(self, runs: Integers | Flags) -> None:
        """Go on with only these runs."""
        self._trials, self._vectors = self._trials[runs], self._vectors[runs]
        self._numbers, self.flaws = self._numbers[runs], self.flaws[runs]


class Peak(NamedTuple):
    """Where a climb ended."""

    point: Floats
    objective: float
    flaw: float
    passes: int
    converged: bool


def climb(ascent: Ascent, stepper: Stepper, tolerance: float, most_passes: int) -> Peak:
    """Go on with a single run, until less than `tolerance` per unit of weight is left to gain."""
    enough, first = tolerance * ascent.weight, ascent.passes
    recent: deque[float] = deque(maxlen=_STALL_PASSES + 1)
    quiet = 0
    with progress.task("Fitting") as advance:
        while ascent.passes - first < most_passes:
            ascent.advance(stepper)
            advance(1, "passes")
            recent.append(float(ascent.objectives[0]))
            quiet = quiet + 1 if ascent.remaining[0] <= enough else 0
            # On a ridge, or against a bound, the estimate of what is left never falls.
            stalled = (
                len(recent) > _STALL_PASSES and recent[-1] - recent[0] <= _STALL_PASSES * enough
            )
            if quiet == 2 or stalled:
                flaw, passes = float(ascent.flaws[0]), ascent.passes - first
                return Peak(ascent.points[0], recent[-1], flaw, passes, True)
    return _measured(ascent.next_points, stepper, most_passes)


def finished(ascent: Ascent, stepper: Stepper, tolerance: float, most_passes: int | None) -> Peak:
    """`climb`, or with a tolerance of 0, exactly `most_passes` plain steps."""
    passes = most_passes or DEFAULT_PASSES
    if tolerance:
        return climb(ascent, stepper, tolerance, passes)
    point = ascent.next_points
    with progress.task("Fitting", passes) as advance:
        for _ in range(passes):
            step = stepper(point).step
            point += step
            advance(1, "passes")
    return _measured(point, stepper, passes)


def default_tolerance(rows: int, parameters: int = 1) -> float:
    """All the digits on small data, where passes are cheap; else 1/1000 of a nat in all.

    Many parameters share what is left, so it may be more, up to a tenth of a standard error each.
    """
    slack = max(min((parameters / 20) ** 2, 5 * parameters), 1)
    return slack * min(1e-3 / rows, 1e-17 * rows * rows)


def _measured(point: Floats, stepper: Stepper, passes: int) -> Peak:
    last = stepper(point)
    return Peak(point[0], float(last.objective[0]), float(last.flaws[0]), passes, False)
