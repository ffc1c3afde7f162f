"""Keeping a label or an extreme level of fewer than the fewest rows out of the draws."""

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.chain.variables import RARE
from likely.models.table.columns.bodies import Levels
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.table.columns.labels import Labels
from likely.models.table.ruled import Ruled
from likely.models.table.rules.dependency import Dependency


def are_rare(codes: Floats, column: Labels) -> Flags:
    rare = np.r_[True, column.counts < FEWEST_ROWS, False]
    return rare[np.fmin(codes - RARE, len(rare) - 1).astype(np.intp)]


def replace_rare(cells: Floats, at: int, ruled: Ruled, rng: np.random.Generator) -> None:
    """The least common of the other labels stand in, so that the commonest keep their shares.

    If the column decides another, as a town does its district, the stand-in agrees with that too.
    """
    column = ruled.encoding.columns[at]
    assert isinstance(column, Labels)
    rows = np.flatnonzero(are_rare(cells[:, at], column))
    odds = (column.counts >= FEWEST_ROWS) / column.counts
    cells[rows, at] = _chosen(odds, len(rows), rng) if odds.any() else np.nan
    rules = [r for r in ruled.rules if isinstance(r, Dependency) and r.columns[1] == at]
    for rule in rules[:1]:
        outcomes, keys = cells[rows, rule.columns[0]], rule.keys.astype(np.intp)
        for outcome in np.intersect1d(outcomes, rule.outcomes[odds[keys] > 0]):
            own, agreeing = keys[rule.outcomes == outcome], rows[outcomes == outcome]
            cells[agreeing, at] = own[_chosen(odds[own], len(agreeing), rng).astype(np.intp)]


def _chosen(odds: Floats, count: int, rng: np.random.Generator) -> Floats:
    return rng.choice(len(odds), count, p=odds / odds.sum()).astype(float)


def capped(x: Floats, body: Levels, piles: tuple[float, ...]) -> Floats:
    """Without the levels at each end that too few rows reach."""
    below, above = body.counts.cumsum(), body.counts[::-1].cumsum()[::-1]
    inner = body.values[(below >= FEWEST_ROWS) & (above >= FEWEST_ROWS)]
    ends = inner if len(inner) else piles or body.values[[len(body.values) // 2]]
    return np.where(np.isin(x, piles), x, np.clip(x, ends[0], ends[-1]))
