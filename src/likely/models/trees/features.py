"""What is read from a table's cells, once, for the conditionals of all its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Bytes, Flags, Floats, Integers
from likely.checks import are_positions, finite, shaped
from likely.kernels.features import read_terms
from likely.kernels.row_sets import WORD
from likely.models.trees.binning import Binning, cut_labels, cut_numbers
from likely.models.trees.variables import Variable
from likely.registry import saveable

_FEATURES_PER_NUMBER = 3
_MOST_DIFFERENCES, _LEAST_CORRELATION = 12, 0.6
_MOST_INDICATORS, _MOST_OF_ONE_COLUMN, _ROWS_PER_INDICATOR = 200, 32, 10
_STRAIGHT = 0.999  # a curved scale that correlates as well as this with the plain one adds nothing
_FARTHEST = 1e100


class Reading(NamedTuple):
    """Rows as the lines and the trees see them, padded to whole words.

    `values` and `bins` are (items, rows), and `gappy` tells which variables are unknown in any.
    """

    values: Floats
    bins: Bytes
    gappy: Flags
    size: int

    def take(self, rows: Integers) -> "Reading":
        padded: Integers = np.r_[rows, np.zeros(-len(rows) % WORD, np.int64)]
        values, bins = self.values.take(padded, 1), self.bins.take(padded, 1)
        return Reading(values, bins, self.gappy, len(rows))


@saveable
@dataclass(frozen=True)
class Values:
    """The values of a row: its cells, the differences of some pairs, and asinh of some cells.

    Numbers are taken from an origin, in a unit, such that asinh is near their log if they are
    positive. Trees cannot follow a diagonal, so numbers that move together also give their
    difference, the first less `slopes` times the second.
    """

    origins: Floats
    units: Floats
    pairs: Integers
    slopes: Floats
    curved: Integers

    @classmethod
    def of(cls, cells: Floats, variables: Sequence[Variable]) -> Self:
        width = len(variables)
        origins, units, curved, varied = np.zeros(width), np.ones(width), [], []
        for at, variable in enumerate(variables):
            x = cells[:, at]
            if variable.labels or len(x := np.sort(x[x == x])) < 2 or x[0] == x[-1]:
                continue
            origins[at], units[at] = _origin_and_unit(x)
            x = np.clip((x - origins[at]) / units[at], -_FARTHEST, _FARTHEST)
            if np.count_nonzero(np.diff(x)) > 4:
                varied.append(at)
                if np.corrcoef(x, np.arcsinh(x))[0, 1] < _STRAIGHT:
                    curved.append(at)
        scaled = np.clip(((cells[:2048] - origins) / units)[:, varied], -_FARTHEST, _FARTHEST)
        pairs, slopes = _closest_pairs(scaled)
        positions = np.array(varied, np.int64)[pairs]
        return cls(origins, units, positions, slopes, np.array(curved, np.int64))

    def checks(self) -> dict[str, bool]:
        width, count = self.origins.size, self.slopes.size
        return {
            "origins": finite(self.origins, width),
            "units": finite(self.units, width) and bool((self.units > 0).all()),
            "pairs": are_positions(self.pairs, width, count, 2),
            "slopes": finite(self.slopes, count),
            "curved": are_positions(self.curved, width, self.curved.size)
            and bool((np.diff(self.curved) > 0).all()),
        }

    @cached_property
    def columns(self) -> Integers:
        """(values, 2): the columns that each value rests on."""
        alone = np.arange(len(self.origins))
        return np.vstack([np.c_[alone, alone], self.pairs, np.c_[self.curved, self.curved]])

    def curve_of(self, column: int) -> int | None:
        """The position of a column's asinh among the values."""
        found = np.flatnonzero(self.curved == column)
        return len(self.origins) + len(self.pairs) + int(found[0]) if len(found) else None

    def scaled(self, cells: Floats, column: int) -> Floats:
        return (cells - self.origins[column]) / self.units[column]

    def read(self, cells: Floats) -> Floats:
        """(values, rows padded to whole words with zeros)."""
        (rows, width), (first, second) = cells.shape, self.pairs.T
        values = np.zeros((len(self.columns), rows + -rows % WORD))
        plain = values[:width, :rows]
        with np.errstate(over="ignore"):
            np.subtract(cells.T, self.origins[:, None], out=plain)
            np.clip(plain / self.units[:, None], -_FARTHEST, _FARTHEST, out=plain)
        values[width : width + len(first)] = values[first] - self.slopes[:, None] * values[second]
        values[width + len(first) :] = np.arcsinh(values[self.curved])
        return values


def _origin_and_unit(x: Floats) -> tuple[float, float]:
    """For sorted values that are not all the same."""
    if x[0] >= 0:
        positive = x[x > 0]
        return 0.0, positive[len(positive) // 10] / 2
    middle = x[len(x) // 2]
    return middle, float(np.median(abs(x[x != middle] - middle)))


def _closest_pairs(cells: Floats) -> tuple[Integers, Floats]:
    """The most correlated pairs of columns, and the slope of the first of each on the second."""
    known = (cells == cells).astype(float)
    cells = np.nan_to_num(cells)
    centred = (cells - cells.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    products = np.einsum("ra,rb->ab", centred, centred)
    squares = np.einsum("ra,rb->ab", known, centred**2) + 1e-300  # of b, where a is known
    correlations = np.triu(abs(products) / np.sqrt(squares) / np.sqrt(squares.T), 1)
    order = np.argsort(-correlations.round(9), axis=None, kind="stable")[:_MOST_DIFFERENCES]
    order = order[correlations.flat[order] > _LEAST_CORRELATION]
    pairs = np.column_stack(np.unravel_index(order, products.shape)) if len(order) else order
    return pairs.reshape(-1, 2), products.flat[order] / squares.flat[order]


@saveable
@dataclass(frozen=True)
class Features:
    """The bins that trees split on, and the standardised terms that lines are made of.

    Attributes:
        sources: the value that each term is read from.
        terms: for each, the value that it indicates or NaN, its centre and its scale.
    """

    variables: tuple[Variable, ...]
    values: Values
    binning: Binning
    sources: Integers
    terms: Floats

    @classmethod
    def of(cls, cells: Floats, variables: Sequence[Variable], least: int) -> Self:
        """From rows in random order. No edge has fewer than `least` of them beyond it."""
        reader = Values.of(cells, variables)
        values, width = reader.read(cells)[:, : len(cells)], len(variables)
        cuts = [
            cut_labels(x, variable.labels)
            if variable.labels
            else cut_numbers(x, least, _FEATURES_PER_NUMBER, codes=True)
            for x, variable in zip(values, variables, strict=False)
        ]
        cuts += [cut_numbers(x, least, 1) for x in values[width : width + len(reader.pairs)]]
        sources, terms = _terms(values, reader, variables)
        return cls(tuple(variables), reader, Binning.of(cuts), sources, terms)

    def checks(self) -> dict[str, bool]:
        width, terms = len(self.variables), self.terms
        return {
            "variables": all((each.source or 0) < width for each in self.variables),
            "values": len(self.values.origins) == width,
            "binning": self.binning.width == width + len(self.values.pairs),
            "sources": are_positions(self.sources, len(self.values.columns), self.sources.size),
            "terms": shaped(terms, self.sources.size, 3)
            and bool(np.isfinite(terms[:, 1:]).all() and (terms[:, 2] > 0).all()),
        }

    @cached_property
    def owners(self) -> Integers:
        """The column that each variable is, or was worked out from."""
        pairs = enumerate(self.variables)
        return np.array([at if each.source is None else each.source for at, each in pairs])

    @cached_property
    def term_columns(self) -> Integers:
        return self.owners[self.values.columns[self.sources, 0]]

    @cached_property
    def feature_columns(self) -> Integers:
        """(features, 2)."""
        return self.owners[self.values.columns[self.binning.sources]]

    def read(self, cells: Floats) -> Reading:
        values = self.values.read(cells)
        gappy = np.isnan(values[: len(self.variables)].min(axis=1, initial=0))
        return Reading(values, self.binning.bins(values), gappy, len(cells))

    def design(self, values: Floats, terms: Integers | slice = slice(None)) -> Floats:
        """(terms, rows)."""
        sources = self.sources[terms]
        design = np.empty((len(sources), values.shape[1]))
        read_terms(values, sources, self.terms[terms], design)
        return design

    def terms_of(self, source: int | None, match: float = np.nan) -> Flags:
        """The term that is this value, or that indicates its being `match`. There may be none."""
        matches = self.terms[:, 0]
        return (self.sources == source) & (
            matches == match if match == match else np.isnan(matches)
        )


def _terms(
    values: Floats, reader: Values, variables: Sequence[Variable]
) -> tuple[Integers, Floats]:
    """Every number on each of its scales, and an indicator for each of the commonest atoms."""
    numbers, indicators = [], []
    for at, variable in enumerate(variables):
        known = values[at] == values[at]
        for source in () if variable.labels else (at, reader.curve_of(at)):
            if source is not None and len(x := values[source, known]) and (std := x.std()):
                numbers.append((source, np.nan, x.mean(), std))
        atoms, x = reader.scaled(np.array(variable.atoms, float), at), np.sort(values[at, known])
        counts = x.searchsorted(atoms, "right") - x.searchsorted(atoms)
        skipped = int(variable.labels == 2)  # the second says it all
        for atom in skipped + np.argsort(-counts[skipped:], kind="stable")[:_MOST_OF_ONE_COLUMN]:
            if (rarer := min(counts[atom], len(x) - counts[atom])) >= _ROWS_PER_INDICATOR:
                share = counts[atom] / len(x)
                indicators.append((-rarer, at, atoms[atom], share, np.sqrt(share * (1 - share))))
    commonest = sorted(term[1:] for term in sorted(indicators)[:_MOST_INDICATORS])
    table = np.array(numbers + commonest).reshape(-1, 4)
    return table[:, 0].astype(np.int64), np.ascontiguousarray(table[:, 1:])
