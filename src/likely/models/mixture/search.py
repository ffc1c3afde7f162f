"""Where a mixture's last climb begins: the best start, and the best number of components."""

from dataclasses import replace
from typing import Any

import numpy as np

from likely.data.block import Block
from likely.data.survey import Survey
from likely.errors import DataError
from likely.inference.em.choice import MOST_COMPONENTS, best_by_bic
from likely.inference.em.em import EM
from likely.inference.em.evidence import Candidate, by_evidence, candidate, of_size, settled
from likely.inference.em.search import Search, sample_size
from likely.inference.optimisation.ascent import Ascent


def likeliest(
    em: EM, found: Survey, count: Any, size: int, rng: np.random.Generator
) -> tuple[EM, Ascent]:
    """By a search on `size` of the rows, and by BIC if `count` is "auto"."""
    small = isinstance(em.rows, Block) and len(em.rows) <= size
    sample = em.rows if isinstance(em.rows, Block) and small else found.sample(size)
    search = Search(replace(em, rows=sample, regroup=False), sample, rng)
    if count == "auto":
        judge, judged = em, found.rows
        if not isinstance(em.rows, Block):
            judge, judged = replace(em, rows=found.sample(found.room), regroup=False), found.room
        most = _distinct_rows(sample, MOST_COMPONENTS)
        search, ascent = best_by_bic(search, judge, most, judged, found.rows)
        small = judge is em
    else:
        _require_rows(sample, count)
        search, ascent = search.best_sized(count)
    em = em.of(search.em.components)
    return em, ascent if small else Ascent(ascent.next_points, found.weight)


def best_by_evidence(em: EM, sample: Block, count: Any, rng: np.random.Generator) -> Candidate:
    """The prior that the sample favours and the best mixture under it, by the evidence."""
    if count != "auto":
        _require_rows(sample, count)
        return of_size(em, sample, count, rng)
    most = max(len(sample) // 4, 1)
    tried = by_evidence(em, sample, most, rng)
    best, seen = max(tried, key=lambda one: one.evidence), {one.clusters for one in tried}
    # The sizes that were tried have gaps, so look at those on either side of the best.
    while best.clusters < min(most, MOST_COMPONENTS) and best.clusters + 1 not in seen:
        larger = candidate(best.em, sample, best.clusters + 1, rng, best.point)
        if larger.evidence <= best.evidence:
            break
        best = larger
    while best.clusters > 1 and (smaller := _without_lightest(best)).evidence > best.evidence:
        best = smaller
    return best


def searched_rows(width: int, count: Any) -> int:
    return sample_size(width, 12 if count == "auto" else count)


def _without_lightest(one: Candidate) -> Candidate:
    table = one.em.table(one.point[None])[0]
    rest = np.delete(table, table[: one.clusters, 0].argmin(), axis=0)
    return settled(one.em, rest.ravel(), one.clusters - 1)


def _require_rows(sample: Block, count: int) -> None:
    if (distinct := _distinct_rows(sample, count)) < count:
        raise DataError(
            f"{count} components need as many distinct rows, but there are only "
            f"{distinct}. Ask for fewer components."
        )


def _distinct_rows(sample: Block, enough: int) -> int:
    """How many rows differ, counting no further than `enough`."""
    rows = np.nan_to_num(sample.cells, nan=np.inf)
    for part in (rows[: 2 * enough], rows):
        if (distinct := len(set(map(tuple, part.tolist())))) >= enough:
            break
    return min(distinct, enough)
