"""Drawing from chains given evidence, by importance sampling and resampling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.cells.dates import DAY
from likely.kernels.choices import Classes
from likely.models.table.chain.conditions import Conditions
from likely.models.table.chain.walk import Likelihoods, Walk
from likely.models.table.columns.date import phases

_FEWEST_WANTED, _FEWEST_EFFECTIVE = 1000, 50  # rows
_BATCH, _MOST_CELLS = 2**14, 2**23


class Pool(NamedTuple):
    """The first variables of some rows, whose weights add up to the chance of the evidence."""

    classes: Classes
    weights: Floats

    @property
    def effective_size(self) -> float:
        shares = self.weights / (self.weights.sum() or 1)
        return float(1 / (shares**2).sum()) if shares.any() else 0.0


def drawn_cells(
    walks: Sequence[Walk], count: int, conditions: Conditions, rng: np.random.Generator
) -> Floats | None:
    """Rows from chains by their weights, or None if the evidence is too rare for them."""
    shares = np.array([walk.chain.weight for walk in walks])
    pools: Sequence[Pool | None] = [None] * len(walks)
    if conditions.columns:
        pools = found = [_pool(walk, count, conditions, rng) for walk in walks]
        shares *= [pool.weights.sum() for pool in found]
        if found[shares.argmax()].effective_size < _FEWEST_EFFECTIVE:
            return None
    parts = []
    for walk, pool, size in zip(
        walks, pools, rng.multinomial(count, shares / shares.sum()), strict=True
    ):
        if size:
            classes = walk.classes(size, rng, pool and _resampled(pool, size, rng))
            parts.append(walk.cells(classes, conditions.row, rng))
    return rng.permutation(np.concatenate(parts)) if parts[1:] else parts[0]


def _pool(walk: Walk, count: int, conditions: Conditions, rng: np.random.Generator) -> Pool:
    """Enough rows to be worth `count` independent ones, if a bounded effort can find them."""
    likelihoods = _likelihoods(walk, conditions)
    if not (likelihoods and all(own.any() for own in likelihoods.values())):
        return Pool(np.empty((0, 0), np.uint16), np.empty(0))
    wanted, width, tried = max(count, _FEWEST_WANTED), max(likelihoods) + 1, 0
    pool, size = Pool(np.empty((width, 0), np.uint16), np.empty(0)), min(2 * wanted, _BATCH)
    while pool.effective_size < wanted and (not tried or tried * width < _MOST_CELLS):
        weights = np.ones(size)
        classes = walk.classes(size, rng, None, likelihoods, weights)
        # Light rows are thinned, and those that stay take up their weight.
        least = weights.mean() / 2
        kept = np.flatnonzero(weights > least * rng.random(size))
        weights = np.r_[pool.weights, np.maximum(weights[kept], least)]
        pool, tried, size = (
            Pool(np.c_[pool.classes, classes[:, kept]], weights),
            tried + size,
            _BATCH,
        )
    return pool._replace(weights=pool.weights / tried)


def _resampled(pool: Pool, count: int, rng: np.random.Generator) -> Classes:
    ends = pool.weights.cumsum()
    rows = ends[:-1].searchsorted((np.arange(count) + rng.random()) / count * ends[-1])
    return pool.classes[:, rng.permutation(rows)]


def _likelihoods(walk: Walk, conditions: Conditions) -> Likelihoods:
    """A range allows every piece that can reach it, and rows that miss it are rejected later."""
    variables, row, found = walk.chain.variables, conditions.row, dict[int, Floats]()
    if not walk.firsts.keys() >= set(conditions.columns):
        return {}
    moved = {variable.column for variable in variables if variable.part == "weekday"}

    def allow(at: int, likelihoods: Floats) -> None:
        found[at] = found.get(at, 1.0) * likelihoods

    def allow_between(column: int, low: float, high: float) -> None:
        _, part, pieces, _ = variables[at := walk.firsts[column]]
        reach = 6 * DAY * (column in moved)
        allow(at, pieces.overlaps(low - reach - DAY * (part == "day"), high + reach))

    for at, (column, part, pieces, base) in enumerate(variables):
        x, step = row[column], walk.columns[column].step.size
        low, high = conditions.ranges.get(column, (x, x))
        if part == "gap" or column not in conditions.columns:
            continue
        if column in conditions.labels:
            allow(at, np.append(conditions.labels[column], 0)[pieces.lows.astype(np.intp)])
        elif part == "span" and np.isnan(x - row[base]):
            allow(
                at,
                pieces.overlaps(low - row[base], high - row[base])
                if row[base] == row[base]
                else np.ones(len(pieces)),
            )
            allow_between(base, low - pieces.highs[-1], high - pieces.lows[0])
        elif x == x:
            parts = {"span": x - row[base], "day": x // DAY * DAY, "time": x % DAY}
            value = phases(row[[column]], "weekday")[0] if part == "weekday" else parts.get(part, x)
            allow(
                at, pieces.densities_at(value, DAY if part == "day" else step * (part != "weekday"))
            )
        elif at == walk.firsts[column]:
            allow_between(column, low, high)
    return found
