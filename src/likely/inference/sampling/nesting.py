"""Integrating out the inner coordinates by Laplace's method, at each value of the outer ones.

No mixture of a few ellipsoids fits a funnel or a thin curved ridge. But given its spread, a funnel
is close to normal, and so is the way across a ridge given the place along it. So only the outer
coordinates need a proposal, and importance weights correct what the approximation gets wrong.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Flags, Floats, Integers
from likely.inference.sampling.peaks import (
    LogDensity,
    best_trials,
    newton_moves,
    principal,
    rises_about,
)
from likely.inference.sampling.proposal import Proposal

_WIDE = 1.0  # the second difference that steps are sized to give: wide enough to span a kink
_STRIDES = np.array([3, 1, 0.3, 0.03])
_MOST_PASSES = 15
_MOST_KNOWN = 4000
_CELLS = 2**21


class Split(NamedTuple):
    """Which coordinates are inner.

    Attributes:
        swaying: the outer ones on which the inner ones' curvature depends.
        pairs: the inner ones that interact, by their positions among those.
    """

    inner: Flags
    swaying: Flags
    pairs: tuple[Integers, ...]

    @property
    def cost(self) -> int:
        """The evaluations that one step of Newton's method takes."""
        return 2 * (int(self.inner.sum()) + len(self.pairs[0])) + 1


class _Laplace(NamedTuple):
    """Points at their inner peaks, with independent moves of one standard deviation from there."""

    peaks: Floats
    roots: Floats
    log_densities: Floats
    settled: Flags

    @property
    def log_volumes(self) -> Floats:
        return np.linalg.slogdet(self.roots)[1]

    @property
    def log_masses(self) -> Floats:
        return self.log_densities + self.log_volumes


class Nested:
    """The density of the outer coordinates. Each climb starts from the nearest known peak."""

    def __init__(
        self, log_density: LogDensity, split: Split, points: Floats, steps: Floats
    ) -> None:
        self._log_density, self._split, self.outer = log_density, split, ~split.inner
        self._known, self._steps = points, np.tile(steps, (len(points), 1))
        self._units, self._rough = points[:, self.outer].std(axis=0) + 1e-300, True
        size = int(split.inner.sum())
        self._standard = Proposal(np.ones(1), np.zeros((1, size)), np.eye(size)[None])

    def __call__(self, outer: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Whole points, and the logs of unbiased estimates of the density at `outer`."""
        found, count = self._approximated(outer), len(outer)
        tries = 2 + self._split.cost // 4  # they cost far less than the approximation does
        standard = self._standard.draw(count * tries, rng)
        trials = np.repeat(found.peaks[:, None], tries, axis=1)
        trials[..., self._split.inner] += standard.reshape(count, tries, -1) @ found.roots
        logs = self._log_density(trials.reshape(count * tries, -1)) - self._standard.log_density(
            standard
        )
        logs = logs.reshape(count, tries) + found.log_volumes[:, None]
        logs[~found.settled] = -np.inf  # so far down a funnel, the density is rounding error
        chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
        return trials[range(count), chosen], np.logaddexp.reduce(logs, axis=1) - math.log(tries)

    def learns(self, points: Floats, elsewhere: Floats) -> bool:
        """Take the inner draws' spread from these particles, and tell if it then covers them.

        It does not if climbs from the inner coordinates of points `elsewhere` find a second peak.
        """
        found = self._approximated(points[:, self.outer])
        few = len(elsewhere)
        starts = np.where(self.outer, points[:few], elsewhere)
        other = self._from(starts, np.resize(self._steps, starts.shape))
        apart = np.linalg.norm(self._standardised(other, found.peaks[:few]), axis=1)
        rivals = other.settled & (apart > 5) & (other.log_masses > found.log_masses[:few] - 5)
        standard = self._standardised(found, points)
        spread = np.clip(np.sqrt(np.minimum(standard**2, 25).mean()), 1, 2)
        self._standard = self._standard._replace(roots=spread * self._standard.roots)
        surprises = (
            self._log_density(points) - found.log_densities - self._standard.log_density(standard)
        )
        missed = ~found.settled | (surprises > np.median(surprises) + 7)
        return bool(missed.mean() < 0.015 and not rivals.any())

    def resolves(self, points: Floats) -> bool:
        """Whether the inner coordinates have room to vary at these points, as floats."""
        found = self._approximated(points[:, self.outer])
        grains = np.spacing(abs(found.peaks[:, None, self._split.inner]) + 1e-150)
        finest = np.linalg.svd(found.roots / grains)[1][:, -1]
        return bool(np.mean(finest < 1000) < 0.02)

    def _approximated(self, outer: Floats) -> _Laplace:
        tree = scipy.spatial.KDTree(self._known[:, self.outer] / self._units)
        nearest = tree.query(np.clip(outer / self._units, -1e100, 1e100))[1]
        points, steps = self._known[nearest], self._steps[nearest]
        points[:, self.outer] = outer
        found = self._from(points, steps)
        if found.settled.any():  # the particles serve only until there are true peaks
            kept = slice(0 if self._rough else _MOST_KNOWN)
            self._known = np.r_[points[found.settled], self._known[kept]]
            self._steps, self._rough = np.r_[steps[found.settled], self._steps[kept]], False
        return found

    def _standardised(self, found: _Laplace, points: Floats) -> Floats:
        gaps = (points - found.peaks)[:, self._split.inner, None]
        return np.linalg.solve(found.roots.mT, gaps)[..., 0].astype(float)

    @np.errstate(all="ignore")
    def _from(self, points: Floats, steps: Floats) -> _Laplace:
        """Climb in place, as many points at a time as a modest memory holds."""
        parts = math.ceil(points.size * self._split.cost / _CELLS)
        each = map(self._climbed, np.array_split(points, parts), np.array_split(steps, parts))
        return _Laplace(points, *map(np.concatenate, zip(*each, strict=True)))

    def _climbed(self, points: Floats, steps: Floats) -> tuple[Floats, Floats, Flags]:
        """Newton's method. Gives the roots, the log densities, and which points settled."""
        inner, (count, size) = self._split.inner, points.shape
        ways, levels = np.eye(size)[inner], self._log_density(points)
        roots, settled = steps[:, inner, None] * np.eye(len(ways)), np.zeros(count, bool)
        going = np.flatnonzero(levels > -np.inf)
        for _ in range(_MOST_PASSES):
            if not len(going):
                break
            here, level = points[going], levels[going]
            steps[going] = np.maximum((here + steps[going]) - here, 4 * np.spacing(abs(here)))
            rises, moves = rises_about(self._log_density, here, level), steps[going, None] * ways
            ends = rises(slice(None), moves)
            basis, gradients, curvatures, sound = principal(
                rises, slice(None), moves, ends, self._split.pairs
            )
            factors = respacing(ends, level)
            steps[np.ix_(going, inner)] *= factors
            floor = 1e-15 * (1 + abs(level))[:, None]
            move, root, gain = newton_moves(basis, gradients, curvatures, floor)
            roots[going[sound]] = root[sound][..., inner]
            spaced = sound & (abs(np.log(factors)) < 0.7).all(axis=1)
            # So near the peak, the last step needs no check.
            done = spaced & (curvatures[:, 0] > 0) & (gain < 0.5 + len(ways) / 20)
            points[going[done]] += move[done]
            levels[going[done]] += gain[done]
            settled[going[done]] = True
            going, spaced = going[~done], spaced[~done]
            trials = here[~done, None] + _STRIDES[:, None] * move[~done, None]
            best, reached = best_trials(self._log_density, trials)
            risen = reached > levels[going]
            points[going[risen]], levels[going[risen]] = best[risen], reached[risen]
            going = going[risen | ~spaced]
        return roots, levels, settled


def respacing(ends: Floats, levels: Floats) -> Floats:
    """The factors that bring differences' steps nearer to a size that resolves the curvature."""
    wanted = np.maximum(_WIDE, 1e-9 * abs(levels))[:, None]
    return np.clip(np.sqrt(wanted / abs(ends.sum(axis=0))), 0.01, 30)
