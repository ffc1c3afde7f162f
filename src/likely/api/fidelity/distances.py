"""How far apart two tables are in each column, and in each pair of columns."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers

_BINS, _PAIR_BINS = 24, 8  # of one column
_MOST_PAIRED = 200


def column_distances(
    real: Floats, drawn: Floats, names: Sequence[str], labels: Collection[int]
) -> dict[str, Any]:
    codes = _codes(real, drawn, labels, _BINS)
    distances = [_distance(own, len(real)) for own in codes]
    return _worst_first({"column": np.array(names, object), "distance": np.array(distances)})


def pair_distances(
    real: Floats, drawn: Floats, names: Sequence[str], labels: Collection[int]
) -> dict[str, Any]:
    codes = _codes(real[:, :_MOST_PAIRED], drawn[:, :_MOST_PAIRED], labels, _PAIR_BINS)
    pairs = np.array(list(combinations(range(len(codes)), 2)), np.intp).reshape(-1, 2)
    distances = [_distance(codes[a] * (_PAIR_BINS + 2) + codes[b], len(real)) for a, b in pairs]
    first, second = np.array(names, object)[pairs.T]
    return _worst_first({"first": first, "second": second, "distance": np.array(distances)})


def _worst_first(table: dict[str, Any]) -> dict[str, Any]:
    order = np.argsort(-table["distance"], kind="stable")
    return {name: values[order] for name, values in table.items()}


def _codes(real: Floats, drawn: Floats, labels: Collection[int], bins: int) -> list[Integers]:
    """Each cell's bin, in the rows of one table and then the other's. An empty cell has its own.

    Numbers are cut at quantiles, and the commonest labels are kept apart.
    """
    found = []
    for at, x in enumerate(np.r_[real, drawn].T):
        known, codes = x == x, np.zeros(len(x), np.intp)
        _, places, counts = np.unique(x[known], return_inverse=True, return_counts=True)
        if at in labels:
            table = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), bins)
        else:
            table = ((counts.cumsum() - counts / 2) * bins // max(counts.sum(), 1)).astype(np.intp)
        codes[known] = 1 + table[places]
        found.append(codes)
    return found


def _distance(codes: Integers, count: int) -> float:
    """Hellinger's, between the first `count` codes and the rest, less what chance would give."""
    a, b = (np.bincount(own, minlength=codes.max() + 1) for own in np.split(codes, [count]))
    chance = (np.count_nonzero(a + b) - 1) * (1 / a.sum() + 1 / b.sum()) / 8
    squared = 1 - np.sqrt(a / a.sum() * b / b.sum()).sum()
    return float(np.sqrt(max(squared - chance * (1 - squared), 0)))
