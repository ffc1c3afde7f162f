"""The search for rules of every kind."""

from collections.abc import Sequence
from itertools import compress, permutations

import numpy as np

from likely.arrays import Floats
from likely.models.table.rules.applicability import find_applicabilities
from likely.models.table.rules.base import SLIPS, Rule
from likely.models.table.rules.dependency import Dependency, find_dependencies
from likely.models.table.rules.linear import Linear
from likely.models.table.rules.linear_search import find_linear
from likely.models.table.rules.ordering import find_orderings
from likely.models.table.rules.rules import Rules
from likely.models.table.rules.sample import Sample, Variable

_FEWEST_ROWS = 10


def find_rules(values: Floats, weights: Floats | None, variables: Sequence[Variable]) -> Rules:
    """The rules that hold in these rows, that chance would not give, and that no others imply.

    `values` is (rows, columns), and `weights` count as copies of the rows.

    >>> parts, labour = np.random.default_rng(0).integers(1, 500, (2, 200))
    >>> variables = [Variable(name, step=1) for name in ("parts", "labour", "total")]
    >>> list(find_rules(np.column_stack([parts, labour, parts + labour]), None, variables))
    [total = parts + labour (no exceptions in 200 rows)]
    """
    values = np.asarray(values, dtype=float)
    if weights is None:
        weights = np.ones(len(values))
    elif not weights.all():
        values, weights = values[weights > 0], weights[weights > 0]
    if weights.sum() < _FEWEST_ROWS or len(variables) < 2:
        return Rules()
    sample = Sample(values, np.asarray(weights, dtype=float), variables)
    linear = find_linear(sample)
    pairs = [set(rule.columns) for rule in linear if len(rule.columns) == 2]
    dependencies = _not_implied(find_dependencies(sample, pairs), linear)
    signed = sample.weights @ (sample.values < 0) > SLIPS / 2 * sample.weights.sum()
    implied = {pair for rule in linear for pair in rule.orderings(signed)}
    orderings = find_orderings(sample, implied, _tied(linear, dependencies))
    rules: list[Rule] = [*find_applicabilities(sample), *linear, *dependencies, *orderings]
    derivations = _derivations(sample, linear, dependencies)
    return Rules(
        members=tuple(rules),
        supports=sample.supports,
        labels=np.array([variable.kind == "label" for variable in variables]),
        derives=tuple(derivations.get(rule) for rule in rules),
    )


def _not_implied(dependencies: list[Dependency], linear: list[Linear]) -> list[Dependency]:
    """Leave out a dependency whose target is a sum of other columns that its source decides."""
    kept = list(dependencies)
    for equation in linear:
        for rule in kept:
            target, source = rule.columns
            decided = {other.columns[0] for other in kept if other.columns[1] == source}
            if target == equation.columns[0] and {*equation.columns} <= {source, *decided}:
                kept.remove(rule)
                break
    return kept


def _tied(linear: list[Linear], dependencies: list[Dependency]) -> set[tuple[int, int]]:
    """The pairs of columns that one column decides, and so puts in order or not."""
    pairs = [rule.columns for rule in linear if len(rule.columns) == 2]
    links = [rule.columns for rule in dependencies] + pairs + [pair[::-1] for pair in pairs]
    tied: set[tuple[int, int]] = set()
    for _, source in links:
        family = {source}
        while more := {target for target, key in links if key in family} - family:
            family |= more
        tied.update(permutations(family, 2))
    return tied


def _derivations(
    sample: Sample, linear: list[Linear], dependencies: list[Dependency]
) -> dict[Rule, int]:
    """For some rules, a column that the rule gives nearly wherever it is known, with no cycle."""
    # A number that is a key may take any value in a new row, and would then decide nothing.
    offers: list[tuple[Rule, int]] = [
        (rule, rule.columns[0]) for rule in dependencies if sample.is_label(rule.columns[1])
    ]
    for equation in linear:
        suitable = equation.decided(sample.supports) & equation.absorbing(sample.supports)
        offers += [(equation, column) for column in compress(equation.columns, suitable)]
    derivations: dict[Rule, int] = {}
    inputs: dict[int, set[int]] = {}
    for rule, column in offers:
        if rule in derivations or column in inputs:
            continue
        needed = set(rule.columns) - {column}
        while more := {c for known in needed for c in inputs.get(known, ())} - needed:
            needed |= more
        known = sample.weights[~np.isnan(sample.values[:, column])].sum()
        if column not in needed and rule.rows >= (1 - SLIPS) * known:
            derivations[rule], inputs[column] = column, needed
    return derivations
