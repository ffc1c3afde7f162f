"""A variable's values in pieces: common values, and stretches that hold the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from likely.arrays import Bytes, Flags, Floats, Integers
from likely.checks import Verdicts, finite
from likely.kernels.choices import Classes
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.table.columns.steps import Step
from likely.models.trees.binning import Binning, cut_labels, cut_numbers
from likely.registry import saveable

_FEWEST_AT_AN_END = 8  # so that the value at which the extremes are capped is averaged too
_STRETCHES = 256
_NEIGHBOURS = 8  # values on each side, against which one is judged to be heaped
_FEATURES = 2  # of a number, for trees
_MOST_INDICATORS, _ROWS_PER_INDICATOR, _LEAST_PILE = 24, 10, 0.1
_ROUND_STEPS = np.outer(10.0 ** np.arange(7), [1, 5]).ravel()


@saveable
@dataclass(frozen=True)
class Pieces:
    """Piece p has the values from `lows[p]` to `highs[p]`, evenly, and had `counts[p]` rows.

    The number after the last piece's stands for an unknown value.

    Attributes:
        spacings: between each piece's values, or 0 if it has every value.
        labelled: whether the values are codes, which have no order.
    """

    lows: Floats
    highs: Floats
    spacings: Floats
    counts: Floats
    labelled: bool = False

    def checks(self) -> Verdicts:
        count = len(self.lows)
        return {
            "lows": 0 < count < 2**15 and finite(self.lows, count),
            "highs": finite(self.highs, count) and bool((self.highs >= self.lows).all()),
            "spacings": finite(self.spacings, count) and self.spacings.min() >= 0,
            "counts": finite(self.counts, count)
            and 1 <= self.counts.min() <= self.counts.max() < 2**20,
        }

    def __len__(self) -> int:
        return len(self.lows)

    @classmethod
    def of_codes(cls, codes: Floats) -> tuple[Self, Integers]:
        """With each row's piece."""
        values, counts = np.unique(codes[codes == codes], return_counts=True)
        return cls(values, values, 0 * values, counts.astype(float), True), values.searchsorted(
            codes
        )

    @classmethod
    def of_numbers(
        cls, x: Floats, step: Step, support: tuple[float, float]
    ) -> tuple[Self, Integers]:
        """With each row's piece. The extreme values are capped, so that none comes back."""
        order = x.argsort(kind="stable")[: np.count_nonzero(x == x)]
        if len(order) < 2 * FEWEST_ROWS:
            return cls.of_codes(np.full(len(x), np.nan))
        values = step.rounded(x[order])
        found = np.array(list(_parted(values, step.size)))
        starts, atoms = found[:, 0].astype(np.intp), found[:, 1]
        starts[0] = 0
        counts = np.diff(starts, append=len(values))
        places = np.full(len(x), len(starts))
        places[order] = np.repeat(np.arange(len(starts)), counts)
        capped = np.clip(values, values[FEWEST_ROWS - 1], values[-FEWEST_ROWS])
        lows, highs = np.clip(_even_ends(capped, starts, counts, atoms, step.size), *support)
        lows, highs, spacings = _on_grid(lows, highs, values, starts, step)
        lows, highs = (np.where(atoms == atoms, atoms, ends) for ends in (lows, highs))
        return cls(lows, highs, spacings, counts * 1.0), places

    @cached_property
    def centres(self) -> Floats:
        return self.lows / 2 + self.highs / 2

    @cached_property
    def has_stretches(self) -> bool:
        return bool((self.highs > self.lows).any())

    def values(self, pieces: Classes, rng: np.random.Generator) -> Floats:
        """One from each of these pieces, which is yet to be rounded to the column's step."""
        places = pieces.astype(np.intp)
        values = self.lows.take(places, mode="wrap")
        if self.has_stretches:
            offsets = rng.random(len(places))
            offsets *= (self.highs - self.lows + self.spacings).take(places, mode="wrap")
            if self.spacings.all():
                spacings = self.spacings.take(places, mode="wrap")
                offsets = np.floor(offsets / spacings) * spacings
            values += offsets
        return values

    def overlaps(self, low: float, high: float) -> Floats:
        """1 for each piece that has a value in this range, and 0 for the others."""
        return ((self.lows <= high) & (self.highs >= low)).astype(float)

    def densities_at(self, value: float, step: float) -> Floats:
        """The likelihood of a value under each piece. One between two belongs to the nearer."""
        densities = np.zeros(len(self))
        distances = np.maximum(self.lows - value, value - self.highs)
        at, widths = distances.argmin(), self.highs - self.lows + step
        inside = self.lows[0] <= value <= self.highs[-1]
        if distances[at] <= step / 2 or (inside and not self.labelled and widths[at] > step):
            densities[at] = 1 / (widths[at] or 1)
        return densities

    @cached_property
    def features(self) -> tuple[Bytes, Flags]:
        """(features, pieces + 1): the bins that trees split on; and whether each is ordered."""
        rows = np.repeat(np.arange(len(self), dtype=float), self.counts.astype(np.intp))
        cut = (
            cut_labels(rows, len(self))
            if self.labelled
            else cut_numbers(
                rows, FEWEST_ROWS, _FEATURES, codes=bool((self.lows == self.highs).all())
            )
        )
        binning, numbers = Binning.of([cut]), np.full((1, len(self) // 64 * 64 + 64), np.nan)
        numbers[0, : len(self)] = np.arange(len(self))
        return binning.bins(numbers)[:, : len(self) + 1].copy(), binning.ordered

    @cached_property
    def terms(self) -> Floats:
        """(terms, pieces + 1): what lines are made of, standardised, with 0 for an unknown value.

        A number has its normal score, its value and its log, and then indicators as a label has.
        """
        counts, total, terms = self.counts, self.counts.sum(), []
        if len(self) > 2 and not self.labelled:
            values = self.centres / abs(self.centres).max()
            terms += [scipy.special.ndtri((counts.cumsum() - counts / 2) / total), values]
            if values[0] > 0 and values[-1] > 2 * values[0]:
                terms.append(np.log(values))
        least = max(_ROWS_PER_INDICATOR, _LEAST_PILE * total * bool(terms))
        for at in np.argsort(-counts, kind="stable")[: 1 if len(self) == 2 else _MOST_INDICATORS]:
            if counts[at] >= least and total - counts[at] >= _ROWS_PER_INDICATOR:
                terms.append(np.arange(len(self)) == at)
        table = np.array(terms, float).reshape(-1, len(self))
        table -= (table * counts).sum(axis=1, keepdims=True) / total
        table /= np.sqrt((table**2 * counts).sum(axis=1, keepdims=True) / total) + 1e-300
        return np.pad(table, ((0, 0), (0, 1)))


def _parted(values: Floats, step: float) -> Iterator[tuple[int, float]]:
    """Each piece's first row among these sorted values, and its one value, or else NaN.

    The rows between two common values go to those, unless they are enough for a stretch.
    """
    count = len(values)
    bounds = np.r_[0, np.flatnonzero(np.diff(values)) + 1, count]
    middles = (bounds[1:] + bounds[:-1]) / 2
    # Stretches are shorter in the tails, where values are further apart.
    sizes = np.maximum(np.pi * np.sqrt(middles * (count - middles)) / _STRETCHES, FEWEST_ROWS)
    atoms = np.flatnonzero(_are_atoms(values[bounds[:-1]], bounds, sizes, step)).tolist()
    reach = bounds.searchsorted(bounds[:-1] + sizes)
    after = 0  # the last atom
    for atom in [*atoms, len(sizes)]:
        start, end = bounds[after], bounds[atom]
        at_an_end = after == 0 or atom == len(sizes)
        if end - start >= (_FEWEST_AT_AN_END if at_an_end else FEWEST_ROWS):
            at = after
            while at < atom and bounds[at] <= min(end - FEWEST_ROWS, count - _FEWEST_AT_AN_END):
                yield bounds[at], np.nan
                at = max(reach[at], bounds.searchsorted(_FEWEST_AT_AN_END) if at == 0 else 0)
        elif not at_an_end:
            end = values.searchsorted(values[start - 1] / 2 + values[end] / 2, "right")
        if atom < len(sizes):
            yield end, values[bounds[atom]]
        after = atom + 1


def _are_atoms(values: Floats, bounds: Integers, sizes: Floats, step: float) -> Flags:
    """Which values have a stretch's worth of rows, or far more than the steps around them."""
    counts, places = np.diff(bounds), np.arange(len(values))
    first, last = np.maximum(places - _NEIGHBOURS, 0), np.minimum(places + _NEIGHBOURS, places[-1])
    others = bounds[last + 1] - bounds[first] - counts
    usual = others * step / np.maximum(values[last] - values[first], step or 1)
    return (counts >= sizes) | (counts >= np.maximum(usual + 4 * np.sqrt(usual), FEWEST_ROWS))


def _even_ends(
    values: Floats, starts: Integers, counts: Integers, atoms: Floats, step: float
) -> Floats:
    """Of the even spread with each stretch's mean and variance. Near neighbours meet."""
    means = np.add.reduceat(values / np.repeat(counts, counts), starts)
    units = np.maximum(values[starts + counts - 1] - values[starts], 1e-300)
    squares = ((values - np.repeat(means, counts)) / np.repeat(units, counts)).clip(-1, 1) ** 2
    halves = np.hypot(units * np.sqrt(3 * np.add.reduceat(squares, starts) / counts), step / 2)
    fixed = atoms == atoms
    means[fixed], halves[fixed] = atoms[fixed], step / 2
    lows, highs = means - halves, means + halves
    edges = np.select(
        [fixed[:-1], fixed[1:]], [highs[:-1], lows[1:]], highs[:-1] / 2 + lows[1:] / 2
    )
    edges = np.clip(edges, means[:-1], means[1:])
    near = lows[1:] - highs[:-1] <= halves[1:] + halves[:-1]
    lows[1:][near], highs[:-1][near] = edges[near], edges[near]
    return np.array([lows + step / 2, highs - step / 2])


def _on_grid(
    lows: Floats, highs: Floats, values: Floats, starts: Integers, step: Step
) -> tuple[Floats, Floats, Floats]:
    """A stretch whose values are all round has only such values."""
    lows = step.rounded(lows)
    highs, spacings = np.maximum(step.rounded(highs), lows), np.full(len(lows), step.size)
    for spacing in step.size * _ROUND_STEPS[1:] if step.units and not step.offset else ():
        multiples = abs(np.rint(values / spacing) * spacing - values) < step.size / 2
        first, last = np.ceil(lows / spacing - 1e-9), np.floor(highs / spacing + 1e-9)
        coarse = np.logical_and.reduceat(multiples, starts) & (first < last)
        if not coarse.any():
            break
        lows[coarse], highs[coarse] = first[coarse] * spacing, last[coarse] * spacing
        spacings[coarse] = spacing
    return step.rounded(lows), step.rounded(highs), spacings
