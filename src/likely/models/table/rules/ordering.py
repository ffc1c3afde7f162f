"""One column is never above another."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, is_amount
from likely.models.table.rules.base import MOST_RULES, SLIPS, Rule, are_slips, beyond_chance
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.sample import Sample
from likely.models.table.rules.supports import Supports
from likely.registry import saveable

_SCREENED_ROWS = 256
# Most wrong cells leave their row in order, so an ordering is allowed fewer exceptions.
_SLIPS_THAT_BREAK = 0.25


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Ordering(Rule):
    """The first column plus `gap` is at most the second, to within `tolerance`."""

    gap: float
    tolerance: float

    def checks(self) -> Verdicts:
        gap = len(self.columns) == 2 and is_amount(self.tolerance, abs(self.gap))
        return super().checks() | {"gap": gap}

    def check(self, values: Floats) -> tuple[Flags, Flags]:
        low, high = self.columns
        differences = values[:, high] - values[:, low]
        return ~np.isnan(differences), differences < self.gap - self.tolerance

    def expected(self, values: Floats) -> list[Floats]:
        low, high = self.columns
        return [values[:, high] - self.gap, values[:, low] + self.gap]

    def narrow(self, deduction: Deduction) -> None:
        low, high = self.columns
        deduction.bound(low, -np.inf, deduction.upper[:, high] - self.gap)
        deduction.bound(high, deduction.lower[:, low] + self.gap, np.inf)

    def nudged(self, values: Floats, free: Flags, supports: Supports) -> Floats:
        """Two free cells change places, which piles up no ties as clipping would."""
        cells = values[:, self.columns]
        return np.where(free[:, self.columns].all(axis=1, keepdims=True), cells[:, ::-1], cells)


def find_orderings(
    sample: Sample, implied: Set[tuple[int, int]], skipped: Set[tuple[int, int]]
) -> list[Ordering]:
    """The orderings that follow neither from each other nor from the `implied` ones."""
    below = np.eye(len(sample.variables), dtype=bool)

    def join(low: int, high: int) -> None:
        below[below[:, low]] |= below[high]

    for pair in implied:
        join(*pair)
    found: list[Ordering] = []
    tried = len(sample.numbers) ** 2
    tested = 0
    for low, high in _screened(sample):
        if below[low, high] or below[high, low] or (low, high) in skipped:
            continue
        if rule := _ordering(sample, low, high, tried):
            found.append(rule)
            join(low, high)
        tested += 1
        if len(found) == MOST_RULES or tested == 10 * MOST_RULES:
            break
    return found


def _screened(sample: Sample) -> list[tuple[int, int]]:
    """Pairs in order on a few rows, closest first, so that a chain's links precede its span."""
    pairs = []
    for kind in ("number", "date"):
        columns = np.array([c for c in sample.numbers if sample.variables[c].kind == kind], int)
        cells = np.ascontiguousarray(sample.probe[:_SCREENED_ROWS, columns].T)
        known = (~np.isnan(cells)).astype(np.float32)
        allowed = 2 * SLIPS * (known @ known.T) + 1
        sparse = known.sum(axis=1) < min(len(sample.probe), _SCREENED_ROWS / 2)
        others = np.roll(cells, 1, axis=1)
        for place, low in enumerate(columns):
            above = (cells[place] > cells).sum(axis=1)
            by_chance = (cells[place] > others).sum(axis=1)
            kept = (above <= allowed[place]) & (2 * above <= by_chance)
            kept &= (by_chance > 0) | sparse | sparse[place]
            for high in columns[kept & (columns != low)]:
                pairs.append((int(low), int(high)))
    # Mean ranks add up along a chain, and a wild slip cannot move them.
    pooled = np.sort(sample.probe[:_SCREENED_ROWS, sample.numbers], axis=None)
    ranks = {
        column: np.searchsorted(pooled, sample.sorted[: sample.known[column], column]).mean()
        for column in {column for pair in pairs for column in pair}
    }
    return sorted(pairs, key=lambda pair: abs(ranks[pair[1]] - ranks[pair[0]]))


def _ordering(sample: Sample, low: int, high: int, tried: int) -> Ordering | None:
    cells, weights = sample.complete((low, high))
    supports, pair = sample.supports, [low, high]
    # Rounding to 32 bits keeps any order, so numbers far from 0 need no allowance for it.
    blurs = 1e-6 * supports.spreads + 1e-13 * np.abs(supports.centres)
    tolerance = float(np.where(supports.steps > 0, supports.resolutions, blurs)[pair].min() / 4)
    differences = cells[:, 1] - cells[:, 0]
    broken, tied = differences < -tolerance, np.abs(differences) <= tolerance
    rows, exceptions = weights.sum(), weights[broken].sum()
    if rows == 0 or not are_slips(exceptions, rows, _SLIPS_THAT_BREAK):
        return None
    if exceptions and not _has_cliff(differences, weights, tolerance):
        return None

    # The chance that one row's low is above another's high. Slips must not make the ranges meet.
    lows, highs, sound = cells[~broken, 0], cells[~broken, 1], weights[~broken]
    order = np.argsort(highs)
    shares = np.append(0, np.cumsum(sound[order])) / sound.sum()

    def chance_of_excess(excess: float) -> float:
        return np.average(shares[np.searchsorted(highs[order], lows - excess)], weights=sound)

    chance = chance_of_excess(tolerance)
    if chance < 0.01 or not beyond_chance(exceptions, rows, chance, tried):
        return None
    # Dates are in one unit, and so are finely graded numbers that often tie above their floor.
    dates = sample.variables[low].kind == "date"
    ties = weights[tied & (cells[:, 0] > lows.min())].sum()
    if not dates and not (ties >= max(5, 0.01 * rows) and sample.distinct[low] >= 20):
        if chance < 0.1 or not are_slips(exceptions, rows, chance / 2):
            return None
        if (np.diff(lows[order]) >= 0).all():  # a number and its logarithm
            return None
        # A wrong cell overshoots as far as chance does. A mere tendency is missed narrowly.
        if exceptions >= 2:
            excess = _median(-differences[broken], weights[broken])
            if chance_of_excess(excess + tolerance) > 0.85 * chance:
                return None

    step = supports.steps[low]
    strict = step == supports.steps[high] and not tied.any()
    strict = strict and weights[np.abs(differences - step) <= tolerance].sum() >= 20
    if strict:
        relation = "is always before" if dates else "is always below"
    else:
        relation = "is never after" if dates else "is never above"
    statement = f"{sample.name(low)} {relation} {sample.name(high)}"
    gap = float(step) if strict else 0.0
    return Ordering((low, high), statement, float(rows), float(exceptions), gap, tolerance)


def _has_cliff(differences: Floats, weights: Floats, tolerance: float) -> bool:
    """Whether rows crowd up to zero. A tail that merely crosses it thins out smoothly."""
    broken = differences < -tolerance
    reach = _median(-differences[broken], weights[broken]) - tolerance
    return weights[~broken & (differences < reach)].sum() >= 10 * weights[broken].sum() + 10


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
