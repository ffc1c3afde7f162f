"""Applying many rules at once: propagating them, and making rows obey them."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.models.table.rules.applicability import Applicability
from likely.models.table.rules.base import Rule, look_up
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.linear import Linear
from likely.models.table.rules.supports import Supports

# Bounds can creep round a cycle of rules for ever.
_MOST_SWEEPS = 30
_MOST_PAIRS = 2**20


def broken(rules: Sequence[Rule], values: Floats) -> Flags:
    found = np.zeros((len(values), len(rules)), bool, order="F")
    for place, rule in enumerate(rules):
        found[:, place] = rule.check(values)[1]
    return found


def deduced(rules: Sequence[Rule], deduction: Deduction) -> Deduction:
    """Narrow `deduction` until no rule has more to say."""
    for sweep in range(_MOST_SWEEPS):
        changed, deduction.changed = deduction.changed, set()
        if not changed:
            break
        for rule in reversed(rules) if sweep % 2 else rules:
            if not (changed | deduction.changed).isdisjoint(rule.columns):
                rule.narrow(deduction)
    return deduction


def repaired(
    rules: Sequence[Rule],
    implied: Sequence[Rule],
    supports: Supports,
    values: Floats,
    free: Flags,
    rng: np.random.Generator | None,
) -> Floats:
    """Admit the free cells one column at a time, each within what is left possible by then.

    The `implied` rules only help to deduce. Nothing is taken back, so where rules interlock
    tightly an early choice can leave a later cell no value that obeys them all.
    """
    values = np.array(values, dtype=float, order="F")
    if not rules:
        return values
    free = np.broadcast_to(free, values.shape)
    columns, propagated = _in_order(rules, supports), [*rules, *implied]
    absent = free & np.isnan(values)
    if absent[:, columns].any():
        np.copyto(
            values, deduced(propagated, Deduction(values, absent, supports)).values, where=absent
        )
    # An empty cell may hide a break between the cells on either side of it.
    doubtful = broken(rules, values).any(axis=1) | np.isnan(values[:, columns]).any(axis=1)
    rows = np.flatnonzero(doubtful & free[:, columns].any(axis=1))
    if len(rows) == 0:
        return values
    proposals, free = np.asfortranarray(values[rows]), np.asfortranarray(free[rows])
    deduction = deduced(propagated, Deduction(proposals, free, supports))
    for column in columns:
        known = ~np.isnan(deduction.values[:, column])
        np.copyto(proposals[:, column], deduction.values[:, column], where=known)
    for rule in rules:
        wrong = np.flatnonzero(rule.check(proposals)[1])
        movable = free[wrong] & np.isnan(deduction.values[wrong])
        nudged = rule.nudged(proposals[wrong], movable, supports)
        proposals[wrong[:, None], rule.columns] = nudged
    for column in columns:
        if (deduction.unknown(column) & free[:, column]).any():
            cells = np.where(free[:, column], proposals[:, column], np.nan)
            cells = _within_bounds(deduction, column, cells, reflect=rng is not None)
            deduction.settle(column, _among_keys(rules, deduction, column, cells, rng))
            deduced(propagated, deduction)
    for rule in rules:
        if isinstance(rule, Applicability):  # only now is it known which free cells stay empty
            deduction.values[rule.check(deduction.values)[1], rule.columns[0]] = np.nan
    for column in columns:
        values[rows[free[:, column]], column] = deduction.values[free[:, column], column]
    return values


def _in_order(rules: Sequence[Rule], supports: Supports) -> list[int]:
    """Keys first and totals last. Coarse terms precede fine ones, which take up the remainder."""
    columns = sorted({column for rule in rules for column in rule.columns})
    governed, keys, coarseness, totals = np.zeros((4, len(supports.steps)))
    for rule in rules:
        if count := len(rule.choices()[0]):
            governed[rule.columns[-1]] += 1
            keys[rule.columns[-1]] = count
        if isinstance(rule, Linear):
            terms = list(rule.columns)
            totals[terms[np.argmax(rule.absorbing(supports))]] = 1
            steps = np.abs(rule.coefficients) * supports.steps[terms]
            coarseness[terms] = np.maximum(coarseness[terms], steps)
    columns.sort(key=lambda c: (-governed[c], -keys[c], totals[c], -coarseness[c]))
    for rule in rules:  # a cell that may not apply must not move the one that decides that
        if isinstance(rule, Applicability):
            column, source = map(columns.index, rule.columns)
            columns.insert(min(column, source), columns.pop(source))
    return columns


def _within_bounds(deduction: Deduction, column: int, cells: Floats, reflect: bool) -> Floats:
    lower, upper = deduction.lower[:, column], deduction.upper[:, column]
    nearest = np.clip(cells, lower, upper)
    if reflect:
        nearest = np.clip(2 * nearest - cells, lower, upper)
    return np.clip(deduction.supports.rounded(column, nearest), lower, upper)


def _among_keys(
    rules: Sequence[Rule],
    deduction: Deduction,
    column: int,
    cells: Floats,
    rng: np.random.Generator | None,
) -> Floats:
    """Replace the cells, such as towns, whose consequences contradict the rest of their row."""
    choices = [rule.choices() for rule in rules if rule.columns[-1] == column]
    if not any(len(keys) for keys, _ in choices):
        return cells
    every_key, every_count = map(np.concatenate, zip(*choices, strict=True))
    keys, first = np.unique(every_key, return_index=True)
    counts = every_count[first]
    alone = np.full((len(keys), deduction.values.shape[1]), np.nan)
    alone[:, column] = keys
    follows = deduced(rules, Deduction(alone, np.isnan(alone), deduction.supports))
    affected = np.flatnonzero((~np.isnan(follows.values) | follows.inapplicable).any(axis=0))

    def allowed(rows: Integers, places: Integers) -> Flags:
        fits = np.ones(np.broadcast_shapes(rows.shape, places.shape), bool)
        for other in affected:
            value, slack = follows.values[places, other], deduction.supports.resolutions[other] / 2
            fits &= ~(value < deduction.lower[rows, other] - slack)
            fits &= ~(value > deduction.upper[rows, other] + slack)
            fits &= ~follows.inapplicable[places, other] | np.isnan(deduction.values[rows, other])
        return fits

    places, found = look_up(keys, cells)
    rows = np.flatnonzero(found & deduction.unknown(column))
    rows = rows[~allowed(rows, places[rows])]
    cells = cells.copy()
    for chunk in np.array_split(rows, len(rows) * len(keys) // _MOST_PAIRS + 1):
        odds = allowed(chunk[:, None], np.arange(len(keys))) * counts
        if rng is None:
            picks = np.argmax(odds, axis=1)
        else:
            ends = np.cumsum(odds, axis=1)
            picks = np.argmax(ends > rng.random((len(chunk), 1)) * ends[:, -1:], axis=1)
        cells[chunk] = np.where(odds.any(axis=1), keys[picks], cells[chunk])
    return cells
