"""Importance sampling from a proposal that adapts, with checks on the weights."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.inference.sampling.nesting import Nested
from likely.inference.sampling.peaks import climb, first_steps, start_count
from likely.inference.sampling.proposal import Proposal, effective_size, fitted, normalised
from likely.inference.sampling.space import Target

EFFECTIVE = 4000  # the effective size aimed for
_SPREAD_ERROR = 0.02  # and the relative error of each standard deviation, which tails make costly
_MOST_FOR_SPREADS = 32_000
_MOST_DRAWS, _MOST_NESTED = 100_000, 40_000
_LEAST_EFFICIENCY = 0.1  # below which it gives up sooner
_TRIMMED = 8  # times the usual weight
_HEAVIEST = 0.005  # the most weight that one draw may have
_OUTSTANDING = 0.5  # the log of a weight over the next heaviest, as on the skirt of a narrow mode
_MOST_REVISIONS = 4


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
    """Proposals, with the target's log density and their own, and the whole points made of them."""

    proposals: Floats
    log_densities: Floats
    proposed: Floats
    points: Floats

    @property
    def logs(self) -> Floats:
        return self.log_densities - self.proposed

    @property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce(self.logs)) - math.log(len(self.points))

    @property
    def efficiency(self) -> float:
        return effective_size(self.logs) / len(self.points)


def weighed(
    target: Target,
    proposal: Proposal,
    rng: np.random.Generator,
    least_at_first: float,
    nested: Nested | None = None,
    peaks: Proposal | None = None,
) -> tuple[Sampled, Proposal] | None:
    """A sample, and the proposal as it was adapted; None if the weights are too uneven.

    With `nested`, the proposal is of its outer coordinates alone. It gains any of the `peaks`
    that it neglects, and those of narrow modes that a draw chances upon.
    """
    suspects = [] if peaks is None else [(np.inf, centre) for centre in peaks.centres]

    def drawn(source: Proposal, n: int) -> _Draws:
        proposals = source.draw(n, rng)
        points, log_densities = nested(proposals, rng) if nested else (proposals, target(proposals))
        found = _Draws(proposals, log_densities, source.log_density(proposals), points)
        suspects.extend(_outstanding(found))
        return found

    pilot = (400 if nested else 1000) + 3 * proposal.centres.shape[1] ** 2
    draws = drawn(proposal, pilot)
    if draws.efficiency < least_at_first:
        return None
    curved = len(proposal.mixing_weights) > 1 or draws.efficiency < 0.7
    for _ in range(5):
        if draws.efficiency > 0.6:
            break
        trial = _fit_to(draws.proposals, draws.logs, rng).beside(proposal, 0.3)
        tried = drawn(trial, (2 if draws.efficiency > 0.25 else 5) * pilot)
        if 0.25 < draws.efficiency > tried.efficiency / 1.1:
            break
        proposal, draws = trial, tried
    if curved:
        proposal = proposal.beside(_outskirts(drawn, proposal, draws, 2 * pilot, rng), 0.25)
        draws = drawn(proposal, 2 * pilot)
    revisions, most = (0, _MOST_NESTED) if nested else (_MOST_REVISIONS, _MOST_DRAWS)
    while True:
        if revisions and suspects and (hidden := _hidden(target, proposal, draws, suspects)):
            proposal, revisions = proposal.beside(*hidden), revisions - 1
            suspects.clear()
            draws = drawn(proposal, pilot)
            continue
        suspects.clear()
        if not (more := _lacking(target, draws)):
            break
        if len(draws.points) >= most * min(1, draws.efficiency / _LEAST_EFFICIENCY):
            return None
        draws = _Draws(*map(np.concatenate, zip(draws, drawn(proposal, more), strict=True)))
    count, size, weights = len(draws.points), effective_size(draws.logs), normalised(draws.logs)
    error, kept = math.sqrt(max(1 / size - 1 / count, 0)), weights > 1e-12
    # One heavy draw far out in a tail would do more harm to a spread than trimming it does.
    weights = np.minimum(weights[kept], _TRIMMED / size)
    return Sampled(
        draws.points[kept], weights / weights.sum(), draws.log_evidence, error, size
    ), proposal


def _outstanding(draws: _Draws) -> list[tuple[float, Floats]]:
    """The few draws that weigh well above the rest, each with the log of by how much."""
    order = np.argsort(-draws.logs, stable=True)
    with np.errstate(invalid="ignore"):
        excesses = draws.logs[order[:3]] - draws.logs[order[len(order) // 200 + 3]]
    pairs = zip(excesses.tolist(), draws.points[order[:3]], strict=True)
    return [pair for pair in pairs if pair[0] > _OUTSTANDING]


def _hidden(
    target: Target, proposal: Proposal, draws: _Draws, suspects: list[tuple[float, Floats]]
) -> tuple[Proposal, float] | None:
    """The peaks by some suspects that the proposal would seldom draw, and the weight they need."""
    space = target.space
    if space.whole.any():
        return None
    ranked = sorted(suspects, key=lambda pair: -pair[0])
    count = sum(excess == np.inf for excess, _ in ranked) + start_count(space.size) // 3
    starts = np.array([point for _, point in ranked[:count]])
    peaks = climb(target, starts, first_steps(draws.points), space.bounded, 1e-3, 8).distinct()
    weights = peaks.log_densities - proposal.log_density(peaks.points) - draws.log_evidence
    peaks = peaks.take((weights > math.log(_TRIMMED)) & (peaks.log_masses > draws.log_evidence - 8))
    if not len(peaks.points):
        return None
    weight = scipy.special.expit(np.logaddexp.reduce(peaks.log_masses) - draws.log_evidence)
    return peaks.proposal(), float(np.clip(weight, 0.05, 0.9))


def _fit_to(points: Floats, log_weights: Floats, rng: np.random.Generator) -> Proposal:
    return fitted(points, np.minimum(normalised(log_weights), 8 / len(points)), rng)


def _outskirts(
    drawn: Callable[[Proposal, int], _Draws],
    proposal: Proposal,
    draws: _Draws,
    n: int,
    rng: np.random.Generator,
) -> Proposal:
    """A fit to a flattened target, which follows a curved ridge beyond where particles reach."""
    power = 1 / (1 + 2.5 / math.sqrt(proposal.centres.shape[1]))
    for rounds_left in range(3, -1, -1):
        found = _fit_to(draws.proposals, power * draws.log_densities - draws.proposed, rng)
        if rounds_left:
            draws = drawn(found.beside(proposal, 0.1), n)
    return found


def _lacking(target: Target, draws: _Draws) -> int:
    """How many more draws to make."""
    count, weights = len(draws.points), normalised(draws.logs)
    need = max(EFFECTIVE * (weights @ weights), weights.max() / _HEAVIEST)
    if need <= 1 and count < _MOST_FOR_SPREADS:
        kept = weights > 1e-12
        values, weights = target.space.values(draws.points[kept]).values(), weights[kept]
        flat = np.hstack([value.reshape(len(weights), -1) for value in values])
        with np.errstate(all="ignore"):
            squares = (flat - flat[0] - weights @ (flat - flat[0])) ** 2
            errors = weights**2 @ np.nan_to_num(squares / (weights @ squares) - 1) ** 2 / 4
        need = min(errors.max() / _SPREAD_ERROR**2, _MOST_FOR_SPREADS / count)
    return int(count * np.clip(1.03 * need - 1, 0.1, 4)) if need > 1 else 0
