"""Each column of a table, given any of the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Floats
from likely.models.trees.column import ColumnTrees, Inputs
from likely.models.trees.distributions import Numbers
from likely.models.trees.features import Features, Reading
from likely.models.trees.lines import Moments
from likely.models.trees.sample import Lessons, Sample
from likely.models.trees.starts import Start, fit_start
from likely.models.trees.target import Target
from likely.models.trees.training import Trainer, Trial
from likely.models.trees.variables import Variable
from likely.registry import saveable
from likely.threads import ordered_map

_FEATURE_ROWS, _LINE_ROWS = 2**14, 2**15  # that the bins and the lines are taken from
_LEAST_ROWS = 5
_EAGERNESS = 3


@saveable
@dataclass(frozen=True)
class Conditionals:
    """Conditional distributions by boosted trees. In cells, labels are codes and NaN is unknown.

    Attributes:
        columns: each variable's trees. It has none if it is constant or was too seldom known.
        least: the fewest rows that a leaf rests on.
    """

    features: Features
    columns: tuple[ColumnTrees | None, ...]
    least: int

    def checks(self) -> dict[str, bool]:
        return {
            "columns": len(self.columns) == len(self.features.variables)
            and all(trees.fits(self.features, at) for at, trees in enumerate(self.columns) if trees)
        }

    def __contains__(self, column: int) -> bool:
        return self.columns[column] is not None

    def read(self, cells: Floats) -> Reading:
        """Rows, ready to be asked about any column. A column's own cell is never looked at."""
        return self.features.read(cells)

    def given(self, reading: Reading, column: int) -> "Answer":
        trees = self.columns[column]
        assert trees
        variable, inputs = self.features.variables[column], trees.inputs(self.features, reading)
        return Answer(trees, variable, inputs, reading.size)

    def drawn(self, rng: np.random.Generator) -> Self:
        """The conditionals with lines that the rows might as well have given."""
        columns = (trees and replace(trees, line=trees.line.drawn(rng)) for trees in self.columns)
        return replace(self, columns=tuple(columns))

    def faded(self, forget: float) -> Self:
        columns = (trees and replace(trees, weight=trees.weight * forget) for trees in self.columns)
        return replace(self, columns=tuple(columns))

    def updated(self, sample: Sample, rng: np.random.Generator) -> "Fitted":
        """With more trees, grown on the new rows alone, which count as far as those weigh.

        Later trees correct earlier ones, so they count for more than their rows' share.
        """
        features, least = self.features, self.least
        lessons = Lessons.of(sample, features.owners, rng)
        reading, seeds = self.read(lessons.shown), rng.spawn(len(self.columns))

        def update(column: int) -> tuple[ColumnTrees | None, Trial | None]:
            if not (trees := self.columns[column]):
                return None, None
            allowed = trees.relevance[features.owners] > 0
            target = Target.of(features, column, allowed, lessons, reading)
            if not target.is_enough:
                return trees, None
            inputs = trees.inputs(features, target.reading)
            share = min(_EAGERNESS * target.size / (trees.weight + target.size), 1)
            start = Start(trees, inputs, inputs.sums)
            return Trainer(target, start, share, least, seeds[column]).trained()

        return _on_threads(update, features, lessons, least)

    @property
    def bytes(self) -> int:
        """The size of the trees."""
        forests = [trees.classes for trees in self.columns if trees]
        forests += [trees.body.location for trees in self.columns if trees and trees.body]
        return sum(forest.bytes for forest in forests)


class Answer(NamedTuple):
    """One column's trees, with their inputs for some rows."""

    trees: ColumnTrees
    variable: Variable
    inputs: Inputs
    rows: int

    @property
    def lack(self) -> Floats:
        """For each row, the share of what bears on the column that is unknown."""
        return self.inputs.lack[: self.rows]

    def probabilities(self) -> Floats:
        """(rows, labels), for a column of labels."""
        return self.trees.probabilities(self.inputs, self.rows).T

    def numbers(self) -> Numbers:
        return self.trees.numbers(self.inputs, self.rows, self.variable.piles)

    def tail(self, cells: Floats) -> Floats:
        """The chance of a cell as odd as each of these, or 1 if it is unknown."""
        known = cells == cells
        x, chances = np.where(known, cells, 0), self.trees.probabilities(self.inputs, self.rows)
        codes = self.variable.codes(x).astype(np.intp)
        found = chances[codes, np.arange(len(x))]
        tails = np.where(chances <= found, chances, 0).sum(axis=0)
        if self.trees.body:
            below = self.trees.body.given(self.inputs, self.rows).cdf(x)
            in_body = codes == len(self.variable.atoms)
            tails = np.where(in_body, tails * 2 * np.minimum(below, 1 - below), tails)
        return np.where(known, tails, 1)


class Fitted(NamedTuple):
    """The conditionals, and how they did on some `cells` that were held out. See `Trial.rows`."""

    conditionals: Conditionals
    cells: Floats
    trials: Mapping[int, Trial]


def fit_conditionals(
    sample: Sample,
    variables: Sequence[Variable],
    rng: np.random.Generator,
    given: Mapping[int, Sequence[int]] | None = None,
    least: int = _LEAST_ROWS,
    hides: bool = True,
) -> Fitted:
    """Trees for each column, on the threads of the pool.

    Args:
        given: the columns to fit, each with those that it may depend on. By default, all on all.
        least: the fewest rows in a leaf, or beyond the edge of a bin.
        hides: whether to learn from rows with cells hidden, which rows with new gaps need.
    """
    cells = sample.cells[:_FEATURE_ROWS]
    if given is not None:  # a column that nothing reads gets no bins or terms
        sources = [at if each.source is None else each.source for at, each in enumerate(variables)]
        cells = np.where(np.isin(sources, [*given, *chain(*given.values())]), cells, np.nan)
    features = Features.of(cells, variables, least)
    owners, width = features.owners, len(variables)
    lessons = Lessons.of(sample, owners if hides else None, rng)
    reading, seeds = features.read(lessons.shown), rng.spawn(width)
    first = slice(min(_LINE_ROWS, len(sample.cells)))
    design = features.design(features.values.read(sample.cells[first])).T[first]
    moments = Moments.of(design, sample.fitted_weights[first], sample.held_weights[first])

    def fit(column: int) -> tuple[ColumnTrees | None, Trial | None]:
        if owners[column] != column or not (given is None or column in given):
            return None, None
        allowed = owners != column
        if given is not None:
            allowed &= np.isin(owners, given[column])
        target = Target.of(features, column, allowed, lessons, reading)
        if not (start := fit_start(target, moments, least)):
            return None, None
        return Trainer(target, start, 1.0, least, seeds[column]).trained()

    return _on_threads(fit, features, lessons, least)


def _on_threads(
    job: Callable[[int], tuple[ColumnTrees | None, Trial | None]],
    features: Features,
    lessons: Lessons,
    least: int,
) -> Fitted:
    """The columns with most classes take longest, so they start first."""
    variables = features.variables
    order = sorted(range(len(variables)), key=lambda at: -variables[at].classes)
    found = dict(zip(order, ordered_map(job, order), strict=True))
    columns = tuple(found[at][0] for at in range(len(variables)))
    trials = {at: trial for at, (_, trial) in sorted(found.items()) if trial}
    return Fitted(Conditionals(features, columns, least), lessons.shown, trials)
