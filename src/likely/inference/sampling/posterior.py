"""The posterior and the evidence: by a Laplace short cut if it passes its checks, else by SMC.

Either way, the answer is importance sampled where a proposal is found that covers the posterior,
since such draws are independent and their evidence has an exact error.
"""

import math

import numpy as np

from likely.arrays import Floats
from likely.inference.sampling.importance import EFFECTIVE, Sampled, weighed
from likely.inference.sampling.peaks import Peaks, climb, first_steps, spread_starts, start_count
from likely.inference.sampling.proposal import Proposal, fitted
from likely.inference.sampling.space import Target
from likely.inference.sampling.splitting import Structure
from likely.inference.sampling.tempering import (
    Bridge,
    Particles,
    Tempered,
    resampled,
    settled,
    tempered,
)

_MOST_FROM_PRIOR = 16_000
_ILL_FITTED, _WELL_FITTED = 0.3, 0.7  # the particles by a mixture, as the fraction of leaps taken
_ON_THE_WAY = np.array([0, 0.08, 0.25, 0.5])


def sampled(
    target: Target, rng: np.random.Generator, earlier: tuple[Target, Sampled] | None = None
) -> Sampled:
    """Sample `target`, going on from an `earlier` target's sample if there is one."""
    count = 1000 + 60 * target.space.size
    draws = from_prior(target, count, rng, required=earlier is None)
    found = None
    peaks, alone = _scouted(target, draws, earlier and earlier[1].points, rng)
    if alone and peaks and (short_cut := weighed(target, peaks, rng, least_at_first=0.15)):
        found = short_cut[0]
    if found is None and earlier is not None:
        found = _continued(target, *earlier, count, peaks, rng)
    if found is None:
        found = _afresh(target, draws, peaks, rng)
    centre = found.weights @ found.points
    reach = 4 * np.sqrt(found.weights @ (found.points - centre) ** 2)
    target.require_sound(centre - reach, centre + reach)
    return found


def from_prior(
    target: Target, count: int, rng: np.random.Generator, required: bool = True
) -> Particles:
    """At least `count` draws, and more if few of them could have given the rows."""
    particles = Particles(*target.from_prior(count, rng))
    while (possible := np.count_nonzero(particles.gain > -np.inf)) < 50 and required:
        if len(particles.gain) >= _MOST_FROM_PRIOR:
            if possible:
                break
            raise target.impossible(particles.points)
        more = target.from_prior(3 * len(particles.gain), rng)
        particles = Particles(*map(np.concatenate, zip(particles, more, strict=True)))
    return particles


def bridge_from_prior(target: Target) -> Bridge:
    def bridge(points: Floats) -> tuple[Floats, Floats]:
        prior, jacobian, logs = target.terms(points)
        return prior + jacobian, logs

    return bridge


def _scouted(
    target: Target, draws: Particles, known: Floats | None, rng: np.random.Generator
) -> tuple[Proposal | None, bool]:
    """The Laplace approximation at each peak found, and whether all climbs led to just one."""
    space, possible = target.space, draws.gain > -np.inf
    if space.whole.any() or not possible.any():
        return None, False
    points, log_densities = draws.points[possible], (draws.base + draws.gain)[possible]
    steps, count = first_steps(points), start_count(space.size)

    def climbed(starts: Floats) -> Peaks:
        return climb(target, starts, steps, space.bounded, 1e-3, 40)

    starts = spread_starts(points, log_densities, count)
    if known is not None:
        starts = np.r_[starts, known[rng.integers(len(known), size=count // 3)]]
    ends = climbed(starts)
    if len((peaks := ends.distinct()).points) == 1:
        ends = ends.joined(climbed(_suspects(target, peaks, points, log_densities, count // 3)))
        peaks = ends.distinct()
    if not len(peaks.points):
        return None, False
    alone = len(peaks.points) == 1 and bool(ends.settled.all())
    return peaks.proposal(), alone


def _suspects(
    target: Target, peak: Peaks, points: Floats, log_densities: Floats, count: int
) -> Floats:
    """The points that one peak accounts for worst, near which a narrow one may hide.

    On straight paths to it, some are higher than their neighbours suggest, and others are beyond a
    valley.
    """
    with np.errstate(all="ignore"):
        paths = points + _ON_THE_WAY[:, None, None] * (peak.points[0] - points)
        levels = np.r_[log_densities, target(np.vstack(paths[1:]))].reshape(len(paths), -1)
        below = 1 + peak.log_densities[0] - levels
        falls = np.nan_to_num((levels[:-1] - levels[1:]) / below[:-1])
        # How far below the peak each is, over what a normal would be: smooth along a plain path.
        normal = (peak.distances(0, points) * (1 - _ON_THE_WAY[:, None])) ** 2 / 2
        depths = np.log(np.maximum(below, 1e-3) / (1 + normal))
        outward = depths[1] + np.minimum(depths[1] - depths[2], 0)
        dips = np.minimum([outward, *depths[:-1]], [*depths[1:], 0 * outward]) - depths
    oddest = np.argsort(-np.nan_to_num(dips, posinf=0).ravel(), stable=True)[:count]
    deepest = np.argsort(-falls.ravel(), stable=True)[: 2 * count]
    beyond = np.vstack(paths[:-1])[deepest[falls.ravel()[deepest] > 0]]
    return np.r_[np.vstack(paths)[oddest], beyond]


def _verified(
    target: Target,
    run: Tempered,
    log_evidence: float,
    peaks: Proposal | None,
    rng: np.random.Generator,
) -> Sampled | None:
    """Independent draws that agree with a run: from a mixture if one serves, or else by nesting."""

    def agrees(found: Sampled | None) -> Sampled | None:
        least = log_evidence - 0.3 - 4 * math.sqrt(run.variance)
        return found._replace(stages=run.stages) if found and found.log_evidence > least else None

    structure = Structure(target, run.particles.points, rng)
    nest_first = run.leaps < _ILL_FITTED and structure.cheap
    if nest_first and (found := agrees(structure.sampled())):
        return found
    found = agrees(_polished(target, run.particles, peaks, rng))
    if found and (run.leaps > _WELL_FITTED or not structure.neglects(found)):
        return found
    return None if nest_first else agrees(structure.sampled())


def _polished(
    target: Target, particles: Particles, peaks: Proposal | None, rng: np.random.Generator
) -> Sampled | None:
    """Importance sampling from a fit to half the particles, if the others find it to cover them."""
    half = len(particles.points) // 2
    first = fitted(particles.points[:half], np.ones(half), rng)
    found = weighed(target, first, rng, 0.02, peaks=peaks)
    if found is None:
        return None
    sample, proposal = found
    logs = (particles.base + particles.gain - sample.log_evidence)[half:]
    # Particles that the proposal would almost never draw are mass that the sample lacks.
    unreached = np.mean(logs - proposal.log_density(particles.points[half:]) > math.log(300))
    return None if unreached > 0.004 else sample


def _continued(
    target: Target,
    before: Target,
    sample: Sampled,
    count: int,
    peaks: Proposal | None,
    rng: np.random.Generator,
) -> Sampled | None:
    """Temper in what the new rows add. None unless the result can be verified."""

    def bridge(points: Floats) -> tuple[Floats, Floats]:
        base = before(points)
        return base, target(points) - np.where(base > -np.inf, base, 0)

    points = sample.points[resampled(sample.weights, count, rng)]
    particles = Particles(points, *bridge(points))
    if sample.warning or np.mean(particles.gain > -np.inf) < 0.1 or particles.base.min() == -np.inf:
        return None
    run = tempered(bridge, particles, rng, peaks)
    return _verified(target, run, sample.log_evidence + run.log_ratio, peaks, rng)


def _afresh(
    target: Target, draws: Particles, peaks: Proposal | None, rng: np.random.Generator
) -> Sampled:
    bridge, count = bridge_from_prior(target), len(draws.gain)
    if np.count_nonzero(draws.gain > -np.inf) < 50:
        draws = from_prior(target, count, rng)
    first = tempered(bridge, draws, rng, peaks)
    if found := _verified(target, first, first.log_ratio, peaks, rng):
        return found
    # The particles themselves must serve, so a larger run gives them and the first checks it.
    run = tempered(bridge, from_prior(target, max(count, EFFECTIVE) + count, rng), rng, peaks)
    run, drifts = settled(bridge, run, rng, peaks)
    if found := _verified(target, run, run.log_ratio, peaks, rng):
        return found
    count, gap = len(run.particles.points), abs(run.log_ratio - first.log_ratio)
    size = count * (1 - run.memory) / (1 + run.memory)
    size = min(size, len(np.unique(run.particles.points[:, 0])))
    error, cause = max(math.sqrt(run.variance), gap / 2), ""
    if gap > 0.3 + 4 * math.sqrt(run.variance + first.variance) or gap > 2:
        cause = f"two runs differ by {gap:.2g} in the log evidence"
    elif drifts:
        cause = "its particles lagged behind the posterior, as they do in a funnel"
    elif run.stuck or size < 200:
        cause = "its moves could not mix the particles"
    weights = np.full(count, 1 / count)
    found = Sampled(run.particles.points, weights, run.log_ratio, error, size, run.stages)
    if not cause and Structure(target, found.points, rng).neglects(found):
        cause = "its particles did not reach the neck of a funnel"
    warning = cause and (
        f"The sampler failed: {cause}, so do not trust this posterior. Use narrower priors, or "
        "parameters that depend on each other less, such as effects in units of their spread."
    )
    return found._replace(warning=warning)
