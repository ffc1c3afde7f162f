"""Iteratively reweighted least squares (IRLS), the loop of every M-estimator."""

from typing import NamedTuple, Protocol

import numpy as np

from likely.arrays import Floats
from likely.inference.optimisation.losses import Loss

DEFAULT_PASSES = 1000
DEFAULT_TOLERANCE = 1e-9  # of a step, in units of the scale
_MEMORY = 5
_CLOSE = 0.05  # steps shorter than this are near enough to linear to be extrapolated


class Refit(NamedTuple):
    """The fit to weighted rows. `step` is the move to it, in units of the scale."""

    point: Floats
    step: Floats
    rounding: float = 0.0  # a step this short may be rounding alone


class Problem(Protocol):
    def sizes(self, point: Floats) -> tuple[Floats, Loss] | None:
        """Each row's distance in units of the scale, and the loss. None if there is no scale."""

    def refit(self, point: Floats, weights: Floats) -> Refit:
        """The fit with these weights, which came from the last call of `sizes`."""


class Settled(NamedTuple):
    """Where the loop ended. It `collapsed` if the scale is 0 there."""

    point: Floats
    passes: int
    converged: bool
    collapsed: bool = False


def reweight(
    problem: Problem, start: Floats, tolerance: float | None = None, most_passes: int | None = None
) -> Settled:
    """Reweight from `start`. With a tolerance of 0, all the passes are run, as plain steps."""
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    most_passes = most_passes or DEFAULT_PASSES
    point, leapt, last = start, False, np.inf
    recent: list[Refit] = []
    for passes in range(1, most_passes + 1):
        judged = problem.sizes(point)
        if judged is None and not leapt:
            return Settled(point, passes, True, True)
        found = judged and problem.refit(point, judged[1].weight(judged[0]))
        length = float(np.hypot.reduce(found.step, initial=0)) if found else np.inf
        if found is None or (leapt and not length < 2 * last):  # go back to the plain step
            point, leapt, recent = recent[-1].point, False, []
            continue
        if tolerance and length < max(tolerance, found.rounding):
            return Settled(found.point, passes, True)
        recent = [*recent[-_MEMORY:], found] if length < _CLOSE else []
        leap = _extrapolated(recent) if tolerance and len(recent) > 1 else None
        point, leapt, last = found.point if leap is None else leap, leap is not None, length
    return Settled(recent[-1].point if leapt else point, most_passes, False)


def _extrapolated(recent: list[Refit]) -> Floats | None:
    """Anderson's mix of the recent fits: the one whose own step would be shortest."""
    points, steps = np.array([r.point for r in recent]), np.array([r.step for r in recent])
    mix = np.linalg.lstsq((steps[-1] - steps[:-1]).T, steps[-1], rcond=1e-10)[0]
    # A leap against the step would head for a saddle, which plain steps are leaving.
    onward = -np.cumsum(mix) @ steps[1:] @ steps[-1] > -steps[-1] @ steps[-1]
    return points[-1] - mix @ (points[-1] - points[:-1]) if onward else None
