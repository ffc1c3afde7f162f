"""When a cell applies: structural, rather than accidental, emptiness."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from likely.arrays import Flags, Floats, Integers
from likely.checks import Verdicts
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

# With more keys, such as countries, the cells are likelier to be unrecorded than not to apply.
_MOST_KEYS = 20
# Two columns that are empty together in fewer rows than this were just not measured there.
_LEAST_JOINTLY_EMPTY = 0.2


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Applicability(Rule):
    """The first column is empty where the second is one of the `keys` that `excludes` marks.

    `counts` has each key's rows. If the rule is `inherited`, the first column does not apply
    either where the second does not. With no keys, the two are empty together.
    """

    keys: Floats
    excludes: Flags
    counts: Floats
    inherited: bool

    def checks(self) -> Verdicts:
        return super().checks() | {
            "keys": len(self.columns) == 2 and are_keys(self.keys, self.counts),
            "excludes": self.excludes.shape == self.keys.shape and self.excludes.dtype == bool,
        }

    def check(self, values: Floats) -> tuple[Flags, Flags]:
        column, source = self.columns
        tested = self._excluded(values[:, source])
        return tested, tested & ~np.isnan(values[:, column])

    def expected(self, values: Floats) -> list[Floats]:
        return [np.full(len(values), np.nan)]

    def narrow(self, deduction: Deduction) -> None:
        column, source = self.columns
        excluded = self._excluded(deduction.values[:, source])
        present = ~np.isnan(deduction.values[:, column])
        if len(self.keys) == 0:
            excluded &= ~deduction.hidden[:, source] & ~present
            deduction.exclude(source, excluded & ~deduction.hidden[:, column])
        elif self.excludes.all() and deduction.supports.lower[source] == 0:
            least = deduction.supports.resolutions[source]
            deduction.bound(source, np.where(present, least, np.nan), np.inf)
        if self.inherited:
            excluded |= deduction.inapplicable[:, source]
        deduction.exclude(column, excluded)

    def choices(self) -> tuple[Floats, Floats]:
        return self.keys, self.counts

    def _excluded(self, cells: Floats) -> Flags:
        if len(self.keys) == 0:
            return np.isnan(cells)
        places, found = look_up(self.keys, cells)
        return found & self.excludes[places]


def find_applicabilities(sample: Sample) -> list[Applicability]:
    """For each column with empty cells, the rule that explains most of them, if any does."""
    empty = np.isnan(sample.values)
    gaps = sample.weights @ empty
    columns = np.flatnonzero((gaps >= 5) & ~empty.all(axis=0))
    if len(columns) == 0:
        return []
    tried = len(columns) * len(sample.variables)
    probed = np.isnan(sample.probe[:, columns]).astype(np.float32)
    candidates: list[tuple[float, int, int]] = []
    for source in sample.varying:
        keys = _keys(sample, source)
        members = (sample.probe[:, source] == keys[:, None]).astype(np.float32)
        empties = members @ probed
        explained = (empties * (empties >= 0.9 * members.sum(axis=1)[:, None])).sum(axis=0)
        for place in np.flatnonzero(explained >= np.maximum(0.1 * probed.sum(axis=0), 1)):
            candidates.append((explained[place], source, int(columns[place])))
    # Of equal explanations, the one with the fewest keys is the plainest.
    candidates.sort(key=lambda candidate: (-candidate[0], sample.distinct[candidate[1]]))
    found: dict[int, Applicability] = {}
    for _, source, column in candidates[: 10 * MOST_RULES]:
        if column not in found and (rule := _by_keys(sample, column, source, tried)):
            found[column] = rule
    for column, source in _empty_together(sample, columns, probed):
        free = column not in found and source not in found
        if free and (rule := _jointly_empty(sample, column, source, tried)):
            found[column] = rule
    return [found[column] for column in sorted(found)][:MOST_RULES]


def _keys(sample: Sample, source: int) -> Floats:
    """The values that may switch a cell off: any of a few labels or whole numbers, or else 0."""
    variable = sample.variables[source]
    cells = sample.sorted[: sample.known[source], source]
    if variable.kind == "label":
        few = sample.distinct[source] <= _MOST_KEYS
        return np.unique(cells[cells >= 0]) if few else np.empty(0)
    if variable.kind == "number" and variable.step >= 1 and sample.distinct[source] <= 5:
        return np.unique(cells)
    return np.zeros(int(variable.kind == "number" and 0 in cells))


def _by_keys(sample: Sample, column: int, source: int, tried: int) -> Applicability | None:
    keys, cells = _keys(sample, source), sample.values[:, source]
    filled = sample.weights * ~np.isnan(sample.values[:, column])
    places, found = look_up(keys, cells)
    counts = np.bincount(places, sample.weights * found, len(keys)).astype(float)
    present = np.bincount(places, filled * found, len(keys))
    excludes = present <= np.maximum(2 * SLIPS * counts, counts >= 20)
    unknown = np.isnan(cells)
    total, total_present = sample.weights[~unknown].sum(), filled[~unknown].sum()
    others = total - counts[excludes].sum()
    unexplained = others - (total_present - present[excludes].sum())
    if others <= 0 or unexplained > min(others / 4, counts[excludes].sum()):
        return None
    excludes &= ((unexplained + 1) / (others + 2)) ** counts < 0.001  # rare keys, empty by chance
    rows, exceptions = counts[excludes].sum(), present[excludes].sum()
    choices = tried * special.comb(len(keys), excludes.sum())
    if not are_slips(exceptions, rows):
        return None
    # The binomial is nearest to Fisher's exact test with the smaller margin as its trials.
    smaller, larger = sorted([rows, total_present])
    if not beyond_chance(exceptions, smaller, larger / total, choices):
        return None

    variable = sample.variables[source]
    if excludes.sum() > max(3, (~excludes).sum()):
        condition = "unless {} is {}"
        named = keys[~excludes]
    else:
        condition, named = "where {} is {}", keys[excludes]
    condition = condition.format(variable.name, " or ".join(map(variable.spelt, named)))
    inherited = unknown.any() and are_slips(filled[unknown].sum(), sample.weights[unknown].sum())
    return Applicability(
        columns=(column, source),
        statement=f"{sample.name(column)} is empty {condition}",
        rows=float(rows),
        exceptions=float(exceptions),
        keys=keys,
        excludes=excludes,
        counts=counts,
        inherited=bool(inherited),
    )


def _empty_together(sample: Sample, columns: Integers, probed: Floats) -> list[tuple[int, int]]:
    """Pairs of a column and an earlier one that are empty in nearly the same rows."""
    both = probed.T @ probed
    either = np.diag(both)[:, None] + np.diag(both) - both
    alike = (both >= 0.9 * either) & (both >= _LEAST_JOINTLY_EMPTY * len(probed))
    pairs = columns[np.argwhere(np.tril(alike, -1))]
    return [(int(column), int(source)) for column, source in pairs]


def _jointly_empty(sample: Sample, column: int, source: int, tried: int) -> Applicability | None:
    empty, absent = np.isnan(sample.values[:, [column, source]]).T
    rows, exceptions = sample.weights[absent].sum(), sample.weights[absent & ~empty].sum()
    chance = np.average(~empty, weights=sample.weights)
    if not are_slips(sample.weights[absent != empty].sum(), rows):
        return None
    if not beyond_chance(exceptions, rows, chance, tried):
        return None
    statement = f"{sample.name(column)} is empty where {sample.name(source)} is empty"
    none = np.empty(0)
    return Applicability(
        (column, source), statement, float(rows), float(exceptions), none, none > 0, none, True
    )
