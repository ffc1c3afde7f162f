"""Finding which coordinates shape the others, as a spread does its effects, from the density."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from likely.arrays import Flags, Floats
from likely.inference.sampling.importance import Sampled, weighed
from likely.inference.sampling.nesting import Nested, Split, respacing
from likely.inference.sampling.peaks import first_steps, rises_about
from likely.inference.sampling.proposal import Proposal, fitted
from likely.inference.sampling.space import Target
from likely.inference.sampling.tempering import resampled

_PROBES = 6
_SWAYED = 0.3  # the change in the log of a curvature that no normal approximation should ignore
_MOST_COST = 1000
_WITNESSES, _SCOUTS = 200, 64
_STRETCH = 8.0  # how much farther than the particles to look along a coordinate that sways others
_TOO_FINE = (
    "The sampler failed: a spread may be so small that floats cannot tell its effects apart. Give "
    "it a prior that keeps further from 0, or write the effects in units of their spread."
)


class Structure:
    """What differences about some particles show of a posterior, which is worked out on demand."""

    def __init__(self, target: Target, points: Floats, rng: np.random.Generator) -> None:
        self._target, self._points, self._rng = target, points, rng

    @property
    def cheap(self) -> bool:
        """Whether nesting would cost less than a mixture that fits badly."""
        return any(split.cost < 50 for split in self._splits[:1])

    def sampled(self) -> Sampled | None:
        """By the first nesting that accounts for the particles, if one does."""
        for split in self._splits:
            points = self._rng.permutation(np.unique(self._points, axis=0))
            witnesses, others = np.split(points, [min(_WITNESSES, len(points) // 2)])
            nested = Nested(self._target, split, others, self._probed[0])
            elsewhere = np.r_[others[: 3 * _PROBES], self._target.space.draw(_PROBES, self._rng)]
            if nested.learns(witnesses, elsewhere):
                found = weighed(self._target, self._proposal(split, 0.2), self._rng, 1e-9, nested)
                if found:
                    sample = found[0]
                    usual = sample.points[resampled(sample.weights, _WITNESSES, self._rng)]
                    return sample if nested.resolves(usual) else sample._replace(warning=_TOO_FINE)
        return None

    def neglects(self, sample: Sampled) -> bool:
        """Whether there is mass that matters beyond a sample's reach, in the neck of a funnel."""
        for split in self._splits[:1]:
            nested = Nested(self._target, split, self._points, self._probed[0])
            proposal = self._proposal(split, 0.99)
            outer = proposal.draw(_SCOUTS, self._rng)
            drawn = sample.points[:, ~split.inner]
            low, high = np.quantile(
                drawn, [5e-4, 1 - 5e-4], axis=0, weights=sample.weights, method="inverted_cdf"
            )
            beyond = outer[((outer < low) | (outer > high))[:, split.swaying[~split.inner]].any(1)]
            if len(beyond):
                logs = nested(beyond, self._rng)[1] - proposal.log_density(beyond)
                return np.logaddexp.reduce(logs) - sample.log_evidence > np.log(0.004 * _SCOUTS)
        return False

    def _proposal(self, split: Split, weight: float) -> Proposal:
        """Of the outer coordinates. The particles may have reached only the mouth of a funnel."""
        outer = self._points[:, ~split.inner]
        near = fitted(outer, np.ones(len(outer)), self._rng)
        far = near._replace(roots=near.roots * np.where(split.swaying[~split.inner], _STRETCH, 1))
        return near.beside(far, weight)

    @cached_property
    def _splits(self) -> list[Split]:
        smooth = ~self._target.space.whole
        if np.count_nonzero(smooth) < 2 or len(np.unique(self._points[:, 0])) < 10 * _PROBES:
            return []
        return [split for split in _splits(*self._probed[1:], smooth) if split.cost <= _MOST_COST]

    @cached_property
    @np.errstate(all="ignore")
    def _probed(self) -> tuple[Floats, Floats, Flags]:
        """Steps for differences; how each pair sways the other's curvature; and if it interacts."""
        target, points, smooth = self._target, self._points, ~self._target.space.whole
        here, size = points[:: len(points) // _PROBES][:_PROBES], len(smooth)
        there = np.resize(np.quantile(points, [0.002, 0.998], axis=0), here.shape)
        ways, levels = np.diag(1.0 * smooth), target(here)
        steps, rises = np.tile(first_steps(points), (_PROBES, 1)), rises_about(target, here, levels)
        for _ in range(4):
            ends = rises(slice(None), moves := steps[:, None] * ways)
            steps *= np.where(smooth, respacing(ends, levels), 1)
        sways, linked = np.zeros((size, size)), np.zeros((size, size), bool)
        for axis in range(size):
            moved = np.where(np.arange(size) == axis, there, here)
            log_densities = target(moved)
            after = rises_about(target, moved, log_densities)(slice(None), moves)
            changes = abs(np.log(abs(after.sum(axis=0) / ends.sum(axis=0))))
            sways[axis] = np.quantile(np.nan_to_num(changes, posinf=0), 0.7, axis=0)
            rounding = 1e-6 + 1e-13 * (abs(log_densities) + abs(levels))[:, None]
            linked[axis] = (np.nan_to_num(abs(after - ends), posinf=0) > rounding).any(axis=(0, 1))
        others = ~np.eye(size, dtype=bool)
        sways, linked = np.fmax(sways, sways.T) * others, (linked | linked.T) & others
        return np.median(steps, axis=0), sways, linked


def _splits(sways: Floats, linked: Flags, smooth: Flags) -> Iterator[Split]:
    """Ways to leave inner coordinates that sway each other little, the most promising first."""
    sways = np.where(sways > _SWAYED, np.minimum(sways, 2), 0) * smooth * smooth[:, None]
    totals, earlier = sways.sum(axis=0), smooth
    for first in np.argsort(-totals, stable=True)[:2]:
        if totals[first] <= 0.7 * totals.max():
            return
        inner = smooth & (np.arange(len(smooth)) != first)
        while (left := inner * (inner @ sways)).any():
            inner[left.argmax()] = False
        if np.array_equal(inner, earlier):
            return
        # With the mean that they follow known, effects are independent. But many such means
        # may have a funnel of their own.
        earlier, degrees = inner, linked[:, inner].sum(axis=1)
        means = inner & (degrees > 2 * np.median(degrees[inner]))
        choices = [inner & ~means, inner] if means.any() else [inner]
        for chosen in choices if means.sum() < 3 else reversed(choices):
            pairs = np.nonzero(np.triu(linked[np.ix_(chosen, chosen)]))
            yield Split(chosen, smooth & ~inner, pairs)
