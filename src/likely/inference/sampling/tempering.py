"""Sequential Monte Carlo: carrying particles from one density to another, by easy stages."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likely import progress
from likely.arrays import Floats, Integers
from likely.inference.sampling.proposal import Proposal, effective_size, fitted, normalised

# At some points: the log density to start from, and what the density to end at adds to it.
Bridge = Callable[[Floats], tuple[Floats, Floats]]

_KEPT = 0.5  # the fraction of the effective size that a stage may leave
_MOST_STAGES = 300
_MOST_MOVES = 40
_SPELL, _MOST_SPELLS = 4, 10  # renewals between looks for drift, and looks
_LEVELS = np.array([0.02, 0.2, 0.5, 0.8, 0.98])
_MIXED = 0.25  # the correlation between particles before and after a stage's moves


class Particles(NamedTuple):
    """Particles, with the two terms of the bridge at each."""

    points: Floats
    base: Floats
    gain: Floats

    def take(self, which: Integers) -> "Particles":
        return Particles(self.points[which], self.base[which], self.gain[which])


class Tempered(NamedTuple):
    """Particles of equal weight from the far end of a bridge.

    Attributes:
        log_ratio: the log of the total mass at that end over that at the start.
        variance: of that estimate.
        memory: the correlation that the last stage's moves left.
        stuck: whether some stage's moves left the particles much as they were.
        leaps: the acceptance rate of the last independent proposals, which is high only
            where a mixture fits the particles.
    """

    particles: Particles
    log_ratio: float
    variance: float
    memory: float
    stages: int
    stuck: bool
    leaps: float


def tempered(
    bridge: Bridge, particles: Particles, rng: np.random.Generator, peaks: Proposal | None = None
) -> Tempered:
    """Raise the power of the gain from 0 to 1. Moves also try any known `peaks` of the far end."""
    count = len(particles.points)
    power = log_ratio = variance = memory = 0.0
    stages, stuck, mover = 0, False, _Mover(bridge, rng, peaks)
    with progress.task("Sampling") as advance:
        while power < 1:
            stages += 1
            rise = _rise(particles.gain, 1 - power) if stages < _MOST_STAGES else 1 - power
            power = 1.0 if rise == 1 - power else power + rise
            logs = rise * particles.gain
            log_ratio += float(np.logaddexp.reduce(logs)) - math.log(count)
            variance += (1 / effective_size(logs) - 1 / count) * (1 + memory) / (1.001 - memory)
            particles, memory = mover.renewed(particles, normalised(logs), power)
            stuck |= memory > 0.9
            advance(1, "stages")
    stuck |= stages >= _MOST_STAGES
    return Tempered(particles, log_ratio, variance, memory, stages, stuck, mover.leaps)


def settled(
    bridge: Bridge, run: Tempered, rng: np.random.Generator, peaks: Proposal | None
) -> tuple[Tempered, int]:
    """Go on moving at the far end until the particles stop drifting, as they do into a funnel.

    Also gives the number of spells in which they drifted.
    """
    particles, mover = run.particles, _Mover(bridge, rng, peaks)
    count = len(particles.points)
    for spells in range(_MOST_SPELLS):
        marks = np.quantile(np.c_[particles.points, particles.gain], _LEVELS, axis=0)
        for _ in range(_SPELL):
            particles, memory = mover.renewed(
                particles.take(rng.permutation(count)), np.ones(count) / count, 1
            )
        below = (np.c_[particles.points, particles.gain] <= marks[:, None]).mean(axis=1)
        shifts = (
            abs(below - _LEVELS[:, None]) / np.sqrt(2 * _LEVELS * (1 - _LEVELS) / count)[:, None]
        )
        tied = (marks[0] == marks[-1]) | (np.diff(marks, axis=0) == 0).any(axis=0)
        if shifts[:, ~tied].max(initial=0) < 4:
            return run._replace(particles=particles, memory=memory), spells
    return run._replace(particles=particles, stuck=True), _MOST_SPELLS


def resampled(weights: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Rising positions, each about `count` times its weight in number."""
    reached = weights.cumsum()
    return np.searchsorted(reached, (np.arange(count) + 1 - rng.random()) / count * reached[-1])


def _rise(gains: Floats, most: float) -> float:
    """The greatest rise in the power that keeps enough of the possible particles."""
    gains = gains[gains > -np.inf]
    gains, wanted = gains - gains.max(), _KEPT * len(gains)
    if effective_size(most * gains) >= 0.8 * wanted:
        return most
    low, high = -700.0, math.log(most)
    for _ in range(16):
        middle = (low + high) / 2
        enough = effective_size(math.exp(middle) * gains) >= wanted
        low, high = (middle, high) if enough else (low, middle)
    return math.exp(low)


class _Mover:
    """Metropolis moves, whose proposals are fitted to the particles."""

    def __init__(self, bridge: Bridge, rng: np.random.Generator, peaks: Proposal | None) -> None:
        self._bridge, self._rng, self._peaks = bridge, rng, peaks
        self._power, self._reach, self.leaps = 0.0, 2.4, 1.0
        self._parts: list[tuple[Proposal, slice]] = []

    def renewed(
        self, particles: Particles, weights: Floats, power: float
    ) -> tuple[Particles, float]:
        """Resampled and moved particles, and their correlation with where they were."""
        count, middle = len(weights), int(np.searchsorted(weights.cumsum(), 0.5))
        # A proposal fitted to the very particles that it moves would draw them together.
        halves = [np.arange(middle, count), np.arange(middle)]
        if min(np.count_nonzero(weights[half] > 0.1 / count) for half in halves) < 10:
            halves = [np.arange(count)] * 2
        proposals = [fitted(particles.points[half], weights[half], self._rng) for half in halves]
        if (peaks := self._peaks) is not None:
            tempered_peaks = peaks._replace(roots=peaks.roots / math.sqrt(max(power, 1e-100)))
            proposals = [proposal.beside(tempered_peaks, 0.15) for proposal in proposals]
        picks = resampled(weights, count, self._rng)
        split, self._power = int(np.searchsorted(picks, middle)), power
        self._parts = list(zip(proposals, [slice(split), slice(split, None)], strict=True))
        return self._mixed(particles.take(picks), self._rng)

    def _mixed(self, particles: Particles, rng: np.random.Generator) -> tuple[Particles, float]:
        before, self.leaps = _ranks(particles), 1.0
        for move in range(_MOST_MOVES):
            # Independent draws are best where they are accepted, and a walk works anywhere.
            if self.leaps > 0.05 or not move % 4:
                particles, self.leaps = self._leapt(particles, rng)
            if self.leaps < 0.3:
                particles = self._walked(particles, rng)
            memory = max(float((before * _ranks(particles)).mean(axis=0).max()), 0)
            if memory < _MIXED:
                break
        return particles, memory

    def _leapt(self, particles: Particles, rng: np.random.Generator) -> tuple[Particles, float]:
        trials, odds = np.empty_like(particles.points), np.empty(len(particles.points))
        for proposal, part in self._parts:
            trials[part] = proposal.draw(len(odds[part]), rng)
            odds[part] = proposal.log_density(particles.points[part]) - proposal.log_density(
                trials[part]
            )
        return self._judged(particles, trials, odds, rng)

    def _walked(self, particles: Particles, rng: np.random.Generator) -> Particles:
        count, size = particles.points.shape
        lengths = self._reach / math.sqrt(size) * np.exp(rng.normal(0, 0.7, count))
        steps = [
            proposal.walked(particles.points[part], lengths[part], rng)
            for proposal, part in self._parts
        ]
        trials, odds = map(np.concatenate, zip(*steps, strict=True))
        particles, accepted = self._judged(particles, trials, odds, rng)
        self._reach *= math.exp(2 * (accepted - 0.3))
        return particles

    def _judged(
        self, particles: Particles, trials: Floats, odds: Floats, rng: np.random.Generator
    ) -> tuple[Particles, float]:
        base, gain = self._bridge(trials)
        odds = odds + base - particles.base + self._power * (gain - particles.gain)
        taken = odds > -rng.exponential(size=len(trials))
        points = np.where(taken[:, None], trials, particles.points)
        moved = Particles(
            points, np.where(taken, base, particles.base), np.where(taken, gain, particles.gain)
        )
        return moved, float(taken.mean())


def _ranks(particles: Particles) -> Floats:
    """The standardised ranks of each coordinate and of the gain, which no heavy tail can sway."""
    columns = np.c_[particles.points, particles.gain].T
    ranks = np.array([np.sort(column).searchsorted(column) for column in columns], dtype=float).T
    return (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
