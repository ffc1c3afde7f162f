"""The search for a mixture's highest sound peak: many cheap starts race, and the best is repaired.

Every start is a division of a subsample's rows: (components, rows) of weighted responsibilities.
So the search works for any kind of component.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.inference.em.em import EM
from likely.inference.optimisation.ascent import Ascent
from likely.kernels.partition import nearest_others, partition
from likely.kernels.serial import products
from likely.kernels.tiles import room_for

_FEWEST_STARTS, _MOST_STARTS = 4, 32
_BUDGET = 4e5  # for one pass of all the starts, in about nanoseconds
_CLOSE = 1e-6  # a gap in the objective, for each row, that is as good as none
_HOPE = 10  # the most that a run may yet gain, over its own estimate of that
_MOST_SPLITS, _MOST_MENDS = 24, 6
_MANY = 32  # components, beyond which a repair makes several changes at once


def sample_size(width: int, count: int) -> int:
    """Enough rows to tell a good start from a poor one."""
    each = max(256, 16 * (width + 1))
    return max(2048, each * min(count, _MANY + (count - _MANY) * 3 // 8))


@dataclass(frozen=True)
class Search:
    """A search on the rows of `sample`."""

    em: EM
    sample: Block
    rng: np.random.Generator
    most_starts: int = _MOST_STARTS  # with fewer, the best is not repaired either

    def best(self, count: int, smaller: Floats | None = None) -> Ascent:
        """The most promising run with `count` components. `smaller` is a good one of fewer."""
        starts = self._affordable(count)
        divisions = self._fresh(count, starts) if count > 1 else [self._weights[None]]
        if smaller is not None:
            division = self._division(self.em, smaller)
            while len(division) < count - 1:
                division = self._splits(division, 1)[0]
            divisions += self._splits(division, max(starts // 2, 2))
        best = self._race(divisions, count, 8)
        # With many components, every start leaves two in one cluster, and one across two.
        for attempt in range(count if count > 4 and self.most_starts == _MOST_STARTS else 0):
            sound, bar = _standing(best, self._noise)
            rival = self._race(self._repairs(best.points[0]), count, 4, bar if sound else -np.inf)
            if (sound, bar) < _standing(rival, 0) < (sound, bar + best.remaining[0]):
                for _ in range(rival.passes):  # its lead may be owed to these passes alone
                    best.advance(self.em)
            # Among very many, a repair that leaves another collapsed is still a step on the way.
            mending = count > _MANY and best.flaws[0] == np.inf and attempt < _MOST_MENDS
            lead = _standing(rival, 0) > _standing(best, self._noise)
            if not (mending or (lead and rival.flaws[0] < np.inf)):
                break
            best = rival
        return best

    def doubled(self, em: EM, mixture: Floats) -> Floats:
        """A start in which each of this mixture's clusters is cut in two. `em` has its prior."""
        division = self._division(em, mixture)
        halves = [self._divided(self._points[0], group, (1, 2, 2), rounds=2) for group in division]
        return em.initialise(self.sample, np.vstack(halves), 2 * len(division))[0]

    def best_sized(self, count: int) -> tuple["Search", Ascent]:
        """`best`, and if that shows the components to need another size, the best of that size."""
        search, ascent = self.resized(self.best(count))
        if search is self:
            return search, ascent
        rival = search.best(count)
        return search.resized(rival if _standing(rival, 0) > _standing(ascent, 0) else ascent)

    def resized(self, ascent: Ascent) -> tuple["Search", Ascent]:
        """The search and its best run, once the components are of the size that their rows need."""
        kind, mixture = self.em.components, ascent.points[0]
        if not kind.chooses:
            return self, ascent
        division = self.em.responsibilities(mixture, self.sample)
        if (resized := kind.resized(self.sample, division)) is kind:
            return self, ascent
        search = replace(self, em=self.em.of(resized))
        return search, search._race([division], len(division), 8)

    @property
    def _noise(self) -> float:
        """A gain that a repair could owe to the luck of the subsample."""
        return self.em.weight / len(self.sample) * self.em.components.free_parameters(1) / 4

    def _affordable(self, count: int) -> int:
        """How many starts: plenty where they are nearly free, and never very few."""
        if self.em.components.in_python:
            return 2 * _FEWEST_STARTS
        cost = count * (len(self.sample) + 200) * (8 + self.em.components.size / 4)
        return int(min(max(_BUDGET / cost, _FEWEST_STARTS), self.most_starts if count > 2 else 8))

    def _race(
        self, divisions: list[Floats], count: int, passes: int, bar: float = -np.inf
    ) -> Ascent:
        """Climb from every division, dropping the worst after `passes` and every few more.

        Runs that have no hope of passing the `bar`, or a run that has settled, go at once.
        """
        starts = self.em.initialise(self.sample, np.vstack(divisions), count)
        ascent = Ascent(starts, self.em.weight)
        close, steady = _CLOSE * ascent.weight, not self.em.components.variational
        while True:
            for _ in range(passes):
                ascent.advance(self.em)
                sound = ascent.flaws < np.inf
                if ascent.passes < 2 or not np.count_nonzero(sound):
                    continue
                # A run that still climbs may be on its way to collapse, and so sets no bar. Nor
                # does an ELBO, which rests between leaps as components empty.
                settled = (ascent.remaining < close) & (ascent.flaws == 0) & steady
                bar = ascent.objectives.max(where=settled, initial=bar)
                hopeful = sound & ~(ascent.objectives + _HOPE * ascent.remaining < bar + close)
                if _agreed(ascent) or not np.count_nonzero(hopeful):
                    ascent.keep(_leaders(ascent)[:1])
                    return ascent
                if np.count_nonzero(hopeful | settled) < len(ascent):
                    ascent.keep(hopeful | settled)
            ascent.keep(_leaders(ascent))
            if len(ascent) == 1:
                return ascent
            passes = 3

    def _division(self, em: EM, mixture: Floats) -> Floats:
        groups = em.responsibilities(mixture, self.sample)
        division = np.zeros((len(groups), len(self._weights)))
        division[:, : groups.shape[1]] = groups
        return division

    def _fresh(self, count: int, starts: int) -> list[Floats]:
        """Divisions of four kinds, since each kind finds peaks that the others miss."""
        (local, standard), each = self._points, starts // 4
        tries = 2 + int(math.log(count))
        return [
            self._divided(local, self._weights, (each, count, tries), rounds=2),
            self._divided(standard, self._weights, (each, count, tries), rounds=2),
            self._divided(standard, self._weights, (each, count, 1), rounds=0, spreading=False),
            self._with_knot(each, count),
        ]

    def _with_knot(self, starts: int, count: int) -> Floats:
        """Divisions in which the last group is a small knot of neighbouring rows."""
        points, rows = self._points[1], len(self.sample)
        division = np.zeros((starts, count, points.shape[1]))
        broad = self._divided(points, self._weights, (starts, count - 1, 2), rounds=1)
        division[:, :-1] = broad.reshape(starts, count - 1, -1)
        centres = points[:, self.rng.integers(rows, size=starts)].T
        distances = ((points[:, :rows] - centres[:, :, None]) ** 2).sum(axis=1)
        size = int(min(max(1.5 * self.em.components.least_rows, rows / 4 / count), rows // count))
        size = max(size, 1)
        taken = 0.9 * (distances <= np.partition(distances, size - 1)[:, size - 1 : size])
        division[:, :, :rows] *= 1 - taken[:, None]
        division[:, -1, :rows] = taken * self._weights[:rows]
        return division.reshape(starts * count, -1)

    def _repairs(self, mixture: Floats) -> list[Floats]:
        """Divisions in which the two that overlap most become one, and another becomes two."""
        division = self._division(self.em, mixture)
        unweighted = division.copy()
        unweighted[:, : len(self.sample)] /= self.sample.row_weights
        overlap = products(unweighted, division)
        sizes = division.sum(axis=1) + 1e-9 * self.em.weight
        closeness = overlap / np.minimum.outer(sizes, sizes) + 1e-6 * sizes.min() / sizes
        np.fill_diagonal(closeness, -1)
        if len(division) > _MANY:
            thin = unweighted.sum(axis=1) < self.em.components.least_rows
            closeness[thin] += 2 * (closeness[thin] >= 0)  # these go first
            counts = 1, len(division) // 48 + 1, len(division) // 16
            moves = sorted({min(max(size, int(thin.sum())), len(division) // 4) for size in counts})
            spreads = self._spreads(division)
            return [self._rearranged(division, closeness, spreads, count) for count in moves]
        kept, gone = divmod(int(closeness.argmax()), len(division))
        division[kept] += division[gone]
        return self._splits(np.delete(division, gone, axis=0), self._affordable(len(division)) * 4)

    def _rearranged(
        self, division: Floats, closeness: Floats, spreads: Floats, moves: int
    ) -> Floats:
        """The division with `moves` merges of the closest, and as many splits of the widest."""
        divided, closeness, spreads, freed = division.copy(), closeness.copy(), spreads.copy(), []
        for _ in range(moves):
            kept, gone = pair = list(divmod(int(closeness.argmax()), len(division)))
            closeness[pair] = closeness[:, pair] = spreads[pair] = -1
            divided[kept] += divided[gone]
            freed.append(gone)
        for gone, wide in zip(freed, np.argsort(-spreads).tolist(), strict=False):
            divided[[wide, gone]] = self._divided(self._points[0], divided[wide], (1, 2, 3), 3)
        return divided

    def _splits(self, division: Floats, most: int) -> list[Floats]:
        """For each of the widest groups, the division with that one cut in two."""
        widest = np.argsort(-self._spreads(division))[: min(most, _MOST_SPLITS)]
        return [self._split(division, k) for k in widest]

    def _spreads(self, division: Floats) -> Floats:
        """Each group's summed squared distance from its own mean."""
        points = self._points[0]
        sums = products(division, points)
        squares = np.einsum("kr,r->k", division, np.einsum("ar,ar->r", points, points))
        return squares - (sums**2).sum(axis=1) / np.maximum(division.sum(axis=1), 1e-300)

    def _split(self, division: Floats, k: int) -> Floats:
        """The division with group k cut in two."""
        divided = np.vstack([division, division[k]])
        divided[[k, -1]] = self._divided(self._points[0], divided[k], (1, 2, 3), rounds=3)
        return divided

    def _divided(
        self,
        points: Floats,
        weights: Floats,
        shape: tuple[int, int, int],
        rounds: int,
        spreading: bool = True,
    ) -> Floats:
        """k-means, roughly. `shape` is the number of starts, of groups, and of tries at each."""
        division = np.empty((shape[0] * shape[1], len(weights)))
        partition(points, weights, self.rng.random(shape), spreading, rounds, division)
        return division

    @cached_property
    def _weights(self) -> Floats:
        weights = np.zeros(room_for(len(self.sample)))
        weights[: len(self.sample)] = self.sample.row_weights
        if len(self.em.background) and len(self.sample) > 20:
            weights[self._loneliest()] *= 1e-12
        return weights

    def _loneliest(self) -> Integers:
        """The rows furthest from some random others, which must not seed a cluster."""
        points, rows = self._points[0], len(self.sample)
        nearest = np.full(points.shape[1], np.inf)
        nearest_others(points, self.rng.permutation(rows)[:96], nearest)
        return np.argsort(-nearest[:rows])[: rows // 8]

    @cached_property
    def _points(self) -> Floats:
        coordinates = self.em.components.coordinates(self.sample)
        points = np.zeros((*coordinates.shape[:2], room_for(len(self.sample))))
        points[:, :, : len(self.sample)] = np.clip(coordinates, -1e100, 1e100)
        return points


def _standing(ascent: Ascent, bonus: float) -> tuple[bool, float]:
    """How a lone run ranks: sound ones first, then by objective, less any flaw."""
    sound = bool(ascent.flaws[0] < np.inf)
    return sound, ascent.objectives[0] - (ascent.flaws[0] if sound else 0) + bonus


def _agreed(ascent: Ascent) -> bool:
    """Whether many of the runs have come to rest on the best peak, as clear clusters do."""
    if ascent.passes > 4 or ascent.flaws[best := ascent.objectives.argmax()]:
        return False
    level = ascent.objectives[best] - _CLOSE * ascent.weight
    at_rest = ascent.remaining[best] < _CLOSE * ascent.weight
    return bool(at_rest and np.count_nonzero(ascent.objectives > level) > len(ascent) / 4 + 1)


def _leaders(ascent: Ascent) -> Integers:
    """The better half of the runs, without those that are degenerate or repeat a better one."""
    sound = np.flatnonzero(ascent.flaws < np.inf)
    runs = sound if len(sound) else np.arange(len(ascent))
    scores = ascent.objectives[runs] - (ascent.flaws[runs] if len(sound) else 0)
    order = np.argsort(-scores, kind="stable")
    new = np.ones(len(runs), dtype=bool)
    new[1:] = scores[order[1:]] < scores[order[:-1]] - 1e-5 * ascent.weight
    return runs[order[new][: max(len(ascent) // 2, 1)]]
