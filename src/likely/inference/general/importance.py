"""Importance sampling from a proposal that adapts, with checks on the weights."""

import math
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.inference.general.proposal import Proposal, effective_size, fitted, normalised
from likely.inference.general.space import Target

EFFECTIVE = 4000  # the effective size aimed for
_SPREAD_ERROR = 0.02  # and the relative error of each standard deviation, which tails make costly
_MOST_FOR_SPREADS = 32_000
_MOST_DRAWS = 100_000
_LEAST_EFFICIENCY = 0.1  # below which it gives up sooner
_TRIMMED = 8  # times the usual weight
_HEAVIEST = 0.005  # the most weight that one draw may have


class Sampled(NamedTuple):
    """Weighted points from a posterior. `stages` is 0 for the short cut."""

    points: Floats
    weights: Floats
    log_evidence: float
    error: float
    effective_size: float
    stages: int = 0
    warning: str = ""


class _Draws(NamedTuple):
    """Points, with the log densities of the target and of the proposal."""

    points: Floats
    heights: Floats
    proposed: Floats

    @property
    def logs(self) -> Floats:
        return self.heights - self.proposed

    @property
    def efficiency(self) -> float:
        return effective_size(self.logs) / len(self.points)


def weighed(
    target: Target, proposal: Proposal, rng: np.random.Generator, least_at_first: float
) -> tuple[Sampled, Proposal] | None:
    """A sample, and the proposal as it was adapted; None if the weights are too uneven."""
    pilot = 1000 + 3 * target.space.size**2
    draws = _drawn(target, proposal, pilot, rng)
    if draws.efficiency < least_at_first:
        return None
    curved = len(proposal.shares) > 1 or draws.efficiency < 0.7
    for _ in range(5):
        if draws.efficiency > 0.6:
            break
        trial = _fit_to(draws.points, draws.logs, rng).beside(proposal, 0.3)
        tried = _drawn(target, trial, (2 if draws.efficiency > 0.25 else 5) * pilot, rng)
        if 0.25 < draws.efficiency > tried.efficiency / 1.1:
            break
        proposal, draws = trial, tried
    if curved:
        proposal = proposal.beside(_outskirts(target, proposal, draws, 2 * pilot, rng), 0.25)
        draws = _drawn(target, proposal, 2 * pilot, rng)
    while more := _lacking(target, draws):
        if len(draws.points) >= _MOST_DRAWS * min(1, draws.efficiency / _LEAST_EFFICIENCY):
            return None
        pairs = zip(draws, _drawn(target, proposal, more, rng), strict=True)
        draws = _Draws(*map(np.concatenate, pairs))
    count, size, weights = len(draws.points), effective_size(draws.logs), normalised(draws.logs)
    evidence = float(np.logaddexp.reduce(draws.logs)) - math.log(count)
    error, kept = math.sqrt(max(1 / size - 1 / count, 0)), weights > 1e-12
    # One heavy draw far out in a tail would do more harm to a spread than trimming it does.
    weights = np.minimum(weights[kept], _TRIMMED / size)
    return Sampled(draws.points[kept], weights / weights.sum(), evidence, error, size), proposal


def _drawn(target: Target, proposal: Proposal, n: int, rng: np.random.Generator) -> _Draws:
    points = proposal.draw(n, rng)
    return _Draws(points, target(points), proposal.log_density(points))


def _fit_to(points: Floats, log_weights: Floats, rng: np.random.Generator) -> Proposal:
    return fitted(points, np.minimum(normalised(log_weights), 8 / len(points)), rng)


def _outskirts(
    target: Target, proposal: Proposal, draws: _Draws, n: int, rng: np.random.Generator
) -> Proposal:
    """A fit to a flattened target, which follows a curved ridge beyond where particles reach."""
    power = 1 / (1 + 2.5 / math.sqrt(target.space.size))
    for rounds_left in range(3, -1, -1):
        found = _fit_to(draws.points, power * draws.heights - draws.proposed, rng)
        if rounds_left:
            draws = _drawn(target, found.beside(proposal, 0.1), n, rng)
    return found


def _lacking(target: Target, draws: _Draws) -> int:
    """How many more draws to make."""
    count, weights = len(draws.points), normalised(draws.logs)
    need = max(EFFECTIVE * (weights @ weights), weights.max() / _HEAVIEST)
    if need <= 1 and count < _MOST_FOR_SPREADS:
        kept = weights > 1e-12
        values, weights = target.space.values(draws.points[kept]).values(), weights[kept]
        flat = np.hstack([own.reshape(len(weights), -1) for own in values])
        with np.errstate(all="ignore"):
            squares = (flat - flat[0] - weights @ (flat - flat[0])) ** 2
            errors = weights**2 @ np.nan_to_num(squares / (weights @ squares) - 1) ** 2 / 4
        need = min(errors.max() / _SPREAD_ERROR**2, _MOST_FOR_SPREADS / count)
    return int(count * np.clip(1.03 * need - 1, 0.1, 4)) if need > 1 else 0
