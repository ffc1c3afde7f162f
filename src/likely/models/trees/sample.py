"""The rows that trees learn from: some held out, and some again with cells hidden."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Floats, Integers
from likely.kernels.row_sets import WORD

_HELD_SHARE, _MOST_HELD = 1 / 8, 8000
_COINCIDENCE = 1e-3  # copies of a row that independent columns would give, above which it is plain
_MOST_COPIES = 2**15
_FEWEST_HIDDEN, _HIDDEN_SHARE = 5000, 0.25
_HIDDEN_WEIGHT = 0.7


class Sample(NamedTuple):
    """Rows in an order that depends only on their cells, with weights that average about 1."""

    cells: Floats
    weights: Floats
    held: Flags

    @classmethod
    def of(cls, cells: Floats, weights: Floats | None, rng: np.random.Generator) -> "Sample":
        """A weight and as many copies give the same sample.

        Copies of a detailed row are one row of more weight, or a held-out one would vouch for the
        trees that learnt its twin. Copies of a plain row are coincidences, and count one by one.
        """
        given = np.ones(len(cells)) if weights is None else weights
        cells, given = cells[given > 0], given[given > 0]
        _, first, places = np.unique(hashes(cells), return_index=True, return_inverse=True)
        cells, repeats = cells[first], np.bincount(places)
        totals = np.bincount(places, given * max(1, len(given) / given.sum())).astype(float)
        copies = np.ones(len(cells), np.int64)
        if len(heavy := np.flatnonzero(totals >= 1.5)):
            plain = heavy[_expected_copies(cells, heavy) > _COINCIDENCE]
            room = max(_MOST_COPIES, int(repeats.sum()))
            copies[plain] = np.ceil(totals[plain] * min(1, room / totals.sum()) - 0.25).clip(1)
        rows = rng.permutation(np.repeat(np.arange(len(cells)), copies))
        each, count = (totals / copies)[rows], len(rows)
        share = min(_HELD_SHARE, _MOST_HELD / count)
        held = np.diff(np.floor(np.arange(count + 1) * share)) > 0
        return cls(cells[rows], each / each.mean(), held)

    @property
    def fitted_weights(self) -> Floats:
        return self.weights * ~self.held

    @property
    def held_weights(self) -> Floats:
        return self.weights * self.held


class Lessons(NamedTuple):
    """A sample, then some of it again with cells hidden, then rows of no weight to fill a word.

    Attributes:
        shown: the cells that the trees are given.
        truth: the cells with none hidden.
        natural: whether a row is as it came.
    """

    shown: Floats
    truth: Floats
    weights: Floats
    held: Flags
    natural: Flags

    @classmethod
    def of(cls, sample: Sample, owners: Integers | None, rng: np.random.Generator) -> "Lessons":
        """Variables with the same owner are hidden together. With no `owners`, none is."""
        count = len(sample.cells)
        again = 0 if owners is None else min(count, max(_FEWEST_HIDDEN, int(_HIDDEN_SHARE * count)))
        rows = np.r_[:count, :again, np.zeros(-(count + again) % WORD, np.int64)]
        truth, weights = sample.cells[rows], sample.weights[rows]
        weights[count:] *= _HIDDEN_WEIGHT
        weights[count + again :] = 0
        shown = truth.copy()
        if owners is not None:
            hidden = rng.random((again, len(owners))) < rng.random((again, 1)) ** 1.5
            shown[count : count + again][hidden[:, owners]] = np.nan
        return cls(shown, truth, weights, sample.held[rows], np.arange(len(rows)) < count)


def hashes(cells: Floats) -> Integers:
    """A number for each row, which only the order within each column bears on."""
    found = np.zeros(len(cells), np.uint64)
    for x in cells.T:
        found = (found + np.unique(x, return_inverse=True)[1].astype(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        found ^= found >> np.uint64(29)
    return found.view(np.int64)


def _expected_copies(cells: Floats, rows: Integers) -> Floats:
    """How many of the distinct rows would be like each of `rows`, were the columns independent."""
    expected = np.full(len(rows), float(len(cells)))
    for x in cells.T:
        places = np.unique(x, return_inverse=True)[1]
        expected *= (np.bincount(places)[places[rows]] - 1) / len(cells)
    return expected
