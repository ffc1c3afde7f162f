"""One column decides another: a functional dependency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, are_codes, finite, is_amount
from likely.models.table.rules.base import (
    MOST_RULES,
    SLIPS,
    Rule,
    are_keys,
    are_slips,
    beyond_chance,
    look_up,
)
from likely.models.table.rules.deduction import Deduction
from likely.models.table.rules.sample import Sample
from likely.registry import saveable

_SCREENED_PAIRS = 200


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Dependency(Rule):
    """Where the second column is one of `keys`, the first has that key's entry of `outcomes`.

    Each key rests on `counts` rows, and at least two, so that no row vouches for itself. If the
    rule is `mutual`, each outcome has one key.
    """

    keys: Floats
    outcomes: Floats
    counts: Floats
    tolerance: float
    mutual: bool

    def checks(self) -> Verdicts:
        return super().checks() | {
            "keys": len(self.columns) == 2 and len(self.keys) and are_keys(self.keys, self.counts),
            "outcomes": finite(self.outcomes, len(self.keys)),
            "tolerance": is_amount(self.tolerance),
            "mutual": not self.mutual or len(np.unique(self.outcomes)) == len(self.keys),
        }

    def suits(self, label_counts: Sequence[int]) -> bool:
        sides = zip(self.columns, (self.outcomes, self.keys), strict=True)
        return all(are_codes(cells, label_counts[at]) for at, cells in sides if label_counts[at])

    def check(self, values: Floats) -> tuple[Flags, Flags]:
        errors = np.abs(values[:, self.columns[0]] - self.expected(values)[0])
        return ~np.isnan(errors), errors > self.tolerance

    def expected(self, values: Floats) -> list[Floats]:
        target, source = self.columns
        found = [_mapped(self.keys, self.outcomes, values[:, source])]
        if self.mutual:
            order = np.argsort(self.outcomes)
            found.append(_mapped(self.outcomes[order], self.keys[order], values[:, target]))
        return found

    def narrow(self, deduction: Deduction) -> None:
        for column, cells in zip(self.columns, self.expected(deduction.values), strict=False):
            deduction.settle(column, cells)

    def choices(self) -> tuple[Floats, Floats]:
        return self.keys, self.counts

    def with_new_keys(self, values: Floats, weights: Floats, labels: Flags) -> Self:
        """The rule with the keys that these rows add. `labels` marks the columns of labels."""
        cells = values[:, self.columns]
        new = ~np.isnan(cells).any(axis=1) & ~look_up(self.keys, cells[:, 1])[1]
        if not new.any():
            return self
        modes = _modes(cells[new], weights[new])
        kept = _trusted(modes, *labels[list(self.columns)])
        keys, order = np.unique(np.append(self.keys, modes.keys[kept]), return_index=True)
        outcomes = np.append(self.outcomes, modes.outcomes[kept])[order]
        counts = np.append(self.counts, modes.agreeing[kept])[order]
        if self.mutual and len(np.unique(outcomes)) < len(keys):
            return self
        return replace(self, keys=keys, outcomes=outcomes, counts=counts)


class _Modes(NamedTuple):
    """For each key, its commonest outcome, the rows that have it, and all its rows."""

    keys: Floats
    outcomes: Floats
    agreeing: Floats
    totals: Floats


def _mapped(keys: Floats, outcomes: Floats, cells: Floats) -> Floats:
    places, found = look_up(keys, cells)
    return np.where(found, outcomes[places], np.nan)


def _modes(cells: Floats, weights: Floats) -> _Modes:
    """`cells` has an outcome and a key in each row."""
    outcomes, outcome_of = np.unique(cells[:, 0], return_inverse=True)
    keys, key_of = np.unique(cells[:, 1], return_inverse=True)
    pairs, pair_of = np.unique(key_of * len(outcomes) + outcome_of, return_inverse=True)
    counts, owners = np.bincount(pair_of, weights).astype(float), pairs // len(outcomes)
    best = np.lexsort((-counts, owners))[np.searchsorted(owners, np.arange(len(keys)))]
    totals = np.bincount(key_of, weights).astype(float)
    return _Modes(keys, outcomes[pairs[best] % len(outcomes)], counts[best], totals)


def _trusted(modes: _Modes, label_outcomes: bool, label_keys: bool) -> Flags:
    pooled = (label_outcomes & (modes.outcomes < 0)) | (label_keys & (modes.keys < 0))
    return (modes.agreeing >= 2) & (modes.agreeing > modes.totals / 2) & ~pooled


def find_dependencies(sample: Sample, related: list[set[int]]) -> list[Dependency]:
    """The dependencies that follow neither from each other nor from a pair already `related`."""
    # The finest keys come first, and a label before a number that says the same.
    sources = [column for column in sample.varying if _may_be_key(sample, column)]
    sources.sort(key=lambda column: (not sample.is_label(column), -sample.distinct[column]))
    tried = len(sources) * len(sample.varying)
    found: dict[tuple[int, int], Dependency] = {}
    aliases: set[int] = set()
    tested = 0
    for source in sources:
        decided = any(target == source for _, target in found)
        if source in aliases or (decided and not sample.is_label(source)):
            continue
        for target in _screened(sample, source):
            if target in aliases or {source, target} in related or tested == 4 * MOST_RULES:
                continue
            tested += 1
            rule = _dependency(sample, source, target, tried)
            if rule and _holds_among_keys(rule, found, tried):
                found[source, target] = rule
                if rule.mutual:
                    aliases.add(target)
    # A transitive reduction, which keeps a shortcut where empty cells interrupt the long way.
    for (source, target), rule in list(found.items()):
        ways = ((found.get((source, via)), found.get((via, target))) for via in sources)
        if source in aliases or any(
            first and second and min(first.rows, second.rows) >= 0.5 * rule.rows
            for first, second in ways
        ):
            del found[source, target]
    return list(found.values())[:MOST_RULES]


def _may_be_key(sample: Sample, column: int) -> bool:
    """Labels may, and numbers that repeat and look like codes rather than measurements."""
    distinct, step = sample.distinct[column], sample.variables[column].step
    coded = (step >= 1 or distinct <= 30) and 5 * distinct <= sample.known[column]
    return sample.is_label(column) or bool(coded)


def _screened(sample: Sample, source: int) -> Iterator[int]:
    """The columns that nearly always agree between two rows with the same key."""
    keys = sample.probe[:, source]
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    if sample.is_label(source):
        same &= keys[order[1:]] >= 0
    places = np.flatnonzero(same)
    places = places[:: len(places) // _SCREENED_PAIRS + 1]
    changes = np.abs(sample.probe[order[places]] - sample.probe[order[places + 1]])
    differ, agree = (changes > 0).sum(axis=0), (changes == 0).sum(axis=0)
    # Two rows that agree on the commonest value say little, as most pairs of rows may do that.
    telling = (sample.probe[order[places]] != sample.supports.centres) & (changes == 0)
    passed = (differ <= 4 * SLIPS * agree + 2) & (differ <= telling.sum(axis=0)) & (agree > 0)
    return (column for column in sample.varying if passed[column] and column != source)


def _dependency(sample: Sample, source: int, target: int, tried: int) -> Dependency | None:
    cells, weights = sample.complete((target, source))
    if sample.is_label(source):
        cells, weights = cells[cells[:, 1] >= 0], weights[cells[:, 1] >= 0]
    if len(cells) == 0:
        return None
    modes = _modes(cells, weights)
    rows_per_key = 2 if sample.is_label(source) else 5
    if rows_per_key * (len(modes.keys) - 1) > modes.totals.sum() - modes.totals.max():
        return None
    # Keys with two outcomes are no slips.
    strays = modes.totals - modes.agreeing
    split = strays[(strays >= 3) & (strays > 0.2 * modes.totals)]
    if split.sum() > max(4, strays.sum() / 4):
        return None
    kept = _trusted(modes, sample.is_label(target), sample.is_label(source))
    if kept.sum() < 2 or not _is_telling(modes, tried):
        return None

    keys, outcomes = modes.keys[kept], modes.outcomes[kept]
    # Amounts that happen to differ do not name their keys.
    names = sample.is_label(target) or sample.variables[target].step >= 1
    mutual = (names or not sample.is_label(source)) and len(np.unique(modes.outcomes)) == len(
        modes.keys
    )
    first, second = sample.name(source), sample.name(target)
    rule = Dependency(
        columns=(target, source),
        statement=f"{first} and {second} decide each other"
        if mutual
        else f"{first} decides {second}",
        rows=0.0,
        exceptions=0.0,
        keys=keys,
        outcomes=outcomes,
        counts=modes.agreeing[kept],
        tolerance=float(sample.supports.resolutions[target] / 2),
        mutual=bool(mutual),
    )
    return rule.counted(sample.values, sample.weights)


def _is_telling(modes: _Modes, tried: int) -> bool:
    """Whether keys predict far better than the commonest outcome. A key's first row is no test."""
    tests = np.maximum(modes.totals - 1, 0)
    rows, exceptions = tests.sum(), (modes.totals - modes.agreeing).sum()
    commonest = np.bincount(np.unique(modes.outcomes, return_inverse=True)[1], tests).max()
    chance = 1 - commonest / rows if rows else 0.0
    return are_slips(exceptions, rows, chance) and beyond_chance(exceptions, rows, chance, tried)


def _holds_among_keys(
    rule: Dependency, found: dict[tuple[int, int], Dependency], tried: int
) -> bool:
    """Where a finer column decides both, its keys are the evidence, however many rows they have."""
    target, source = rule.columns
    for (finer, decided), first in found.items():
        if decided == source and (second := found.get((finer, target))):
            cells = np.column_stack(
                [_mapped(second.keys, second.outcomes, first.keys), first.outcomes]
            )
            cells = cells[~np.isnan(cells[:, 0])]
            modes = _modes(cells, np.ones(len(cells)))
            if not rule.mutual and not (len(cells) and _is_telling(modes, tried)):
                return False
    return True
