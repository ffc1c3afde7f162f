"""Each column's own values, and the spans between related dates."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.cells.dates import DAY
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.reading.dates import placeholders_of
from likely.summaries.ordered import Ordered, ordered

Span: TypeAlias = tuple[int, int]  # a column of dates, and the one from which its days are counted

_RELATED = 0.3  # the correlation of two dates whose span means something
_FEWEST_RELATED = 20


def margin_of(block: Block, at: int) -> Ordered:
    """The values of a column of numbers, or the codes of one of labels."""
    if at not in block.labels:
        return ordered(block.cells[:, at], block.weights)
    codes = np.fmax(block.cells[:, at] + 1, 0).astype(np.intp)
    counts = np.bincount(codes, block.weights)[1:].astype(float)
    return Ordered(np.flatnonzero(counts).astype(float), counts[counts > 0])


def pooled(a: Ordered, b: Ordered) -> Ordered:
    return ordered(np.r_[a.values, b.values], np.r_[a.weights, b.weights])


def label_counts(margin: Ordered, size: int) -> Floats:
    """The weight of each of a column's `size` labels."""
    return np.bincount(margin.values.astype(np.intp), margin.weights, size).astype(float)


def span_margin(block: Block, span: Span) -> Ordered:
    return ordered((block.cells[:, span[0]] - block.cells[:, span[1]]) / DAY, block.weights)


def spans_of(block: Block, dates: Sequence[int]) -> list[Span]:
    """For each column of dates, the first one before it that it moves with, if there is any."""
    spans = []
    for place, at in enumerate(dates):
        related = (origin for origin in dates[:place] if _are_related(block.cells[:, [at, origin]]))
        if (origin := next(related, None)) is not None:
            spans.append((at, origin))
    return spans


def without_placeholders(block: Block, dates: Collection[int]) -> Block:
    """With dates such as 1900-01-01 as the empty cells that they stand for."""
    cells = block.cells
    for at in dates:
        if found := placeholders_of(ValueCounts.of(cells[:, at], block.row_weights)):
            cells = cells.copy() if cells is block.cells else cells
            cells[np.isin(cells[:, at], found), at] = np.nan
    return Block(cells, block.weights, labels=block.labels)


def _are_related(pairs: Floats) -> bool:
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    if len(pairs) < _FEWEST_RELATED or not np.ptp(pairs, axis=0).all():
        return False
    return bool(np.min(np.corrcoef(pairs.T)) > _RELATED)
