"""Choosing the number of components."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from likely import progress
from likely.arrays import Floats
from likely.inference.em.em import EM
from likely.inference.em.search import Search
from likely.inference.optimisation.ascent import Ascent, climb

MOST_COMPONENTS = 32
PATIENCE = 2  # how many larger mixtures in a row must fail to do better
_PASSES = 60
_ENOUGH_NATS = 0.05


class _Scored(Protocol):
    @property
    def evidence(self) -> float: ...


Tried = TypeVar("Tried", bound=_Scored)


def growing(
    counts: Iterable[int],
    fitted: Callable[[int, Tried | None], Tried],
    patience: Callable[[int], int],
) -> list[Tried]:
    """Ever larger mixtures, each from the last, until `patience(count)` in a row do no better."""
    tried: list[Tried] = []
    with progress.task("Choosing the number of components") as advance:
        for count in counts:
            tried.append(fitted(count, tried[-1] if tried else None))
            advance(1, "sizes")
            best = max(range(len(tried)), key=lambda at: tried[at].evidence)
            if len(tried) - 1 - best >= patience(count):
                break
    return tried


class _Judged(NamedTuple):
    """`evidence` is minus half the BIC."""

    search: Search
    ascent: Ascent
    point: Floats
    evidence: float


def best_by_bic(
    first: Search, judge: EM, most: int, rows_judged: int, rows: int
) -> tuple[Search, Ascent]:
    """Add components until BIC stops improving. `judge` holds `rows_judged` of all the rows."""
    fraction = rows_judged / rows
    penalty = math.log(max(judge.weight * fraction, 3)) / 2
    enough = max(_ENOUGH_NATS, 2e-5 * rows_judged) / (judge.weight * fraction)

    def judged(count: int, smaller: _Judged | None) -> _Judged:
        search = smaller.search if smaller else first
        search, ascent = search.resized(search.best(count, smaller.point if smaller else None))
        kind = search.em.components
        if judge.rows is not search.sample:
            ascent = Ascent(ascent.next_points, judge.weight)
        peak = climb(ascent, judge.of(kind), enough / 10, _PASSES)
        cost = (kind.free_parameters(count) + count - 1) * penalty
        evidence = peak.objective * fraction - peak.flaw - cost
        return _Judged(search, ascent, np.array(peak.point), evidence)

    counts = range(1, min(most, MOST_COMPONENTS) + 1)
    tried = growing(counts, judged, lambda count: PATIENCE + count // 8)
    best = max(tried, key=lambda one: one.evidence)
    return best.search, best.ascent
