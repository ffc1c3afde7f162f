"""Turning values into the bins that trees split on.

A feature has 63 bins for known values. A column that needs more becomes several features: numbers
with interleaved edges, and labels a share of them at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from likely.arrays import Bytes, Flags, Floats, Integers
from likely.checks import are_positions, shaped, typed
from likely.kernels.features import bin_values
from likely.kernels.tree_growth import BINS
from likely.registry import saveable

_EDGES = BINS - 2  # of one feature
_MOST_CODES = 6 * _EDGES
_FEWEST_CODES, _ROWS_PER_CODE = 6, 8


class Cut(NamedTuple):
    """One source's edges, and for each of its features, the bin of each gap between them."""

    edges: Floats
    ordered: Sequence[Integers] = ()
    unordered: Sequence[Integers] = ()


def cut_labels(codes: Floats, count: int) -> Cut:
    """A code that is none of the labels is as good as unknown."""
    counts = np.bincount(codes[codes < count].astype(np.intp), minlength=count)
    return Cut(
        np.arange(0.5, count, dtype=float), (), [np.r_[table, 0] for table in _by_frequency(counts)]
    )


def cut_numbers(x: Floats, least: int, features: int, codes: bool = False) -> Cut:
    """Into about `features` ordered features, with at least `least` rows beyond every edge.

    With `codes`, numbers that repeat a lot are read as labels too, since they may be just that.
    """
    values, counts = np.unique(x[x == x], return_counts=True)
    below = counts.cumsum()[:-1]
    gaps = np.flatnonzero((below >= least) & (below <= counts.sum() - least))
    middles, kept = values[gaps] / 2 + values[gaps + 1] / 2, np.arange(len(gaps))
    if len(gaps) > (most := features * _EDGES):
        # Equal counts alone would leave a long tail, or all that lies beside a pile, in one bin.
        spans = (middles - middles[0]) / (middles[-1] - middles[0])
        places = 0.4 * below[gaps] / counts.sum() + 0.4 * kept / len(gaps) + 0.2 * spans
        kept = np.unique(places.searchsorted(np.linspace(places[0], places[-1], most)))
    coded = codes and _FEWEST_CODES < len(values) < min(counts.sum() / _ROWS_PER_CODE, 1000)
    edges, copies = middles if coded else middles[kept], -(-len(kept) // _EDGES)
    lower = np.r_[-np.inf, edges]
    ordered = [1 + middles[kept[at::copies]].searchsorted(lower, "right") for at in range(copies)]
    if not coded or len(edges) < 2:
        return Cut(edges, ordered)
    return Cut(edges, ordered, _by_frequency(np.add.reduceat(counts, np.r_[0, gaps + 1])))


def _by_frequency(counts: Integers) -> list[Integers]:
    """Tables that each give some labels bins of their own, and the rest one between them."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return [
        np.where((first <= ranks) & (ranks < first + _EDGES), 1 + ranks - first, BINS - 1)
        for first in range(0, min(len(counts), _MOST_CODES) if len(counts) > 1 else 0, _EDGES)
    ]


@saveable
@dataclass(frozen=True)
class Binning:
    """The `Cut`s of several sources, laid end to end. See `bin_values`."""

    edges: Floats
    starts: Integers
    sources: Integers
    tables: Bytes
    ordered: Flags

    @classmethod
    def of(cls, cuts: Sequence[Cut]) -> Self:
        found = [
            (source, table, ordered)
            for source, cut in enumerate(cuts)
            for ordered, tables in ((True, cut.ordered), (False, cut.unordered))
            for table in tables
        ]
        sizes = [len(cut.edges) + 1 for cut in cuts]
        tables = np.zeros((len(found), max(sizes, default=0)), np.uint8)
        for row, (_, table, _) in zip(tables, found, strict=True):
            row[: len(table)] = table
        return cls(
            np.concatenate([[], *(np.r_[-np.inf, cut.edges] for cut in cuts)]),
            np.cumsum([0, *sizes]),
            np.array([source for source, _, _ in found], np.int64),
            tables,
            np.array([ordered for _, _, ordered in found], bool),
        )

    def checks(self) -> dict[str, bool]:
        starts, count = self.starts, self.sources.size
        return {
            "starts": are_positions(starts, 2**31, max(starts.size, 1))
            and starts[0] == 0
            and bool((np.diff(starts) > 0).all()),
            "edges": shaped(self.edges, starts[-1]),
            "sources": are_positions(self.sources, self.width, count),
            "tables": typed(self.tables, np.uint8, count, np.diff(starts).max(initial=0))
            and self.tables.max(initial=0) < BINS,
            "ordered": typed(self.ordered, bool, count),
        }

    @property
    def width(self) -> int:
        """The number of sources."""
        return len(self.starts) - 1

    def __len__(self) -> int:
        return len(self.sources)

    def bins(self, values: Floats) -> Bytes:
        """(features, rows), from (sources, rows)."""
        bins, places = (
            np.empty((len(self), values.shape[1]), np.uint8),
            np.empty((1, values.shape[1])),
        )
        bin_values(values, self.edges, self.starts, self.sources, self.tables, places, bins)
        return bins
