"""Choosing the number of components, by BIC."""

import math

import numpy as np

from likely import progress
from likely.inference.ascent import Ascent, climb
from likely.inference.em import EM
from likely.inference.search import Search

MOST_COMPONENTS = 32
_PATIENCE = 2  # how many larger mixtures in a row must fail to do better
_PASSES = 60
_ENOUGH_NATS = 0.05


def best_by_bic(search: Search, judge: EM, most: int, rows_judged: int, rows: int) -> Ascent:
    """Add components until BIC stops improving. `judge` holds `rows_judged` of all the rows."""
    share = rows_judged / rows
    penalty = math.log(max(judge.weight * share, 3))
    best, best_score, smaller, failures = None, -math.inf, None, 0
    with progress.task("Choosing the number of components") as advance:
        for count in range(1, min(most, MOST_COMPONENTS) + 1):
            ascent = search.best(count, smaller)
            if judge.rows is not search.sample:
                ascent = Ascent(ascent.next_points, judge.weight)
            enough = max(_ENOUGH_NATS, 2e-5 * rows_judged) / (judge.weight * share)
            peak = climb(ascent, judge, enough / 10, _PASSES)
            fit = peak.objective * share - peak.flaw
            score = 2 * fit - (judge.components.free_parameters(count) + count - 1) * penalty
            if best is None or score > best_score:
                best, best_score, failures = ascent, score, 0
            elif (failures := failures + 1) >= _PATIENCE + count // 8:
                break
            smaller = np.array(peak.point)
            advance(1, "components")
    assert best is not None
    return best
