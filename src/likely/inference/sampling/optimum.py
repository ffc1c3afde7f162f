"""The greatest likelihood, or the posterior's mode in the priors' own variables."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.inference.sampling.peaks import (
    LogDensity,
    Peaks,
    climb,
    first_steps,
    simplex_search,
    spread_starts,
    start_count,
    surface,
)
from likely.inference.sampling.posterior import bridge_from_prior, from_prior
from likely.inference.sampling.space import Space, Target
from likely.inference.sampling.tempering import tempered

_PASSES = 200
_FLAT = 100.0  # a standard error this large in a log or a logit means an edge


class GlobalOptimum(NamedTuple):
    """`root` holds independent moves of one standard error, or is None if there are none."""

    point: Floats
    root: Floats | None
    passes: int
    converged: bool


def optimum(
    target: Target,
    with_prior: bool,
    rng: np.random.Generator,
    start: Floats | None = None,
    hints: Floats | None = None,
    enough: float | None = None,
    most_passes: int | None = None,
) -> GlobalOptimum:
    """Climb from `start`, or else from draws of the prior and from any `hints`."""
    space, smooth = target.space, ~target.space.whole

    def log_density(points: Floats) -> Floats:
        prior, _, logs = target.terms(points)
        return logs + prior if with_prior else logs

    def climbed(starts: Floats) -> Peaks:
        limits = 1e-11 if enough is None else enough, most_passes or _PASSES
        return climb(log_density, starts, steps, space.bounded, *limits, smooth)

    draws = space.draw(64, rng)
    steps = first_steps(np.nan_to_num(draws, posinf=0, neginf=0))
    if start is not None:
        target.require_possible(start)
        ends = climbed(start)
    else:
        particles = from_prior(target, 300 + 30 * space.size, rng, required=hints is None)
        starts = spread_starts(particles.points, particles.gain, start_count(space.size))
        ends = climbed(starts if hints is None else np.r_[hints, starts])
        if ends.log_densities.max() == -np.inf:
            ends = climbed(spread_starts(*from_prior(target, 1000, rng)[::2], 3))
        if np.ptp(ends.log_densities[ends.log_densities > -np.inf]) > 0.01 or not smooth.all():
            # There are several peaks, so tempering looks for the highest.
            run = tempered(bridge_from_prior(target), from_prior(target, 1000, rng), rng)
            points = run.particles.points
            starts = spread_starts(points, log_density(points), start_count(space.size))
            ends = ends.joined(climbed(starts))
    best = ends.take([int(ends.log_densities.argmax())])
    while not smooth.all():
        ways = np.eye(space.size)[space.whole]
        ends = climbed(best.points + np.r_[ways, -ways])
        if ends.log_densities.max() <= best.log_densities[0] + 1e-9:
            break
        best = ends.take([int(ends.log_densities.argmax())])
    cut_short = bool(most_passes and best.passes >= most_passes and not best.settled[0])
    found = _measured(log_density, best, target, cut_short or enough is not None)
    reach = abs(best.steps[0]) * 4 if found.root is None else np.hypot.reduce(found.root, initial=0)
    target.require_sound(found.point - reach, found.point + reach)
    return found._replace(converged=found.converged and not cut_short)


def _measured(
    log_density: LogDensity, best: Peaks, target: Target, as_it_is: bool
) -> GlobalOptimum:
    """The peak with its standard errors. At a kink or a wall, Newton's method gives neither."""
    space, axes = target.space, np.flatnonzero(~target.space.whole)
    point, root, converged = best.points[0], best.roots[0], True
    if not len(axes):
        return GlobalOptimum(point, root, best.passes, True)

    def widely(at: Floats) -> tuple[Floats, Floats, bool]:
        found = surface(log_density, at[None], log_density(at[None]), 100 * best.steps, axes, 1.0)
        return found[0][0], found[2][0], bool(found[4][0])

    def errors(of: Floats) -> Floats:
        return np.hypot.reduce(of, axis=0)

    steps, wide, concave = widely(point)
    kinked = concave and (errors(wide) > 2 * errors(root)).any()
    if (kinked or not best.settled[0]) and not as_it_is:
        units = np.where(space.bounded, np.minimum(steps, 1), np.maximum(steps, best.steps[0]))
        point, converged = simplex_search(log_density, point, np.diag(units)[axes])
        _, root, concave = widely(point)
    elif not kinked:
        concave = bool(best.settled[0]) or concave
    at_edge = (errors(best.roots[0] if best.settled[0] else root)[space.bounded] > _FLAT).any()
    if not as_it_is and _runs_away(log_density, point, space):
        return GlobalOptimum(point, None, best.passes, False)
    return GlobalOptimum(point, root if concave and not at_edge else None, best.passes, converged)


def _runs_away(log_density: LogDensity, point: Floats, space: Space) -> bool:
    """Whether the density rises for ever: to the limit of the floats, or towards a plateau."""
    unbounded = ~(space.bounded | space.whole)
    with np.errstate(over="ignore"):
        at_zero, here, beyond = log_density(point * np.where(unbounded, [[0], [1], [2]], 1))
    return bool(
        (abs(point) > np.where(space.bounded, 600, 1e150)).any() or at_zero + 0.01 < here <= beyond
    )
