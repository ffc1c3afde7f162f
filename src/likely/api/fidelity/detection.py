"""How well boosted trees tell the rows of two tables apart."""

from collections.abc import Sequence

import numpy as np

from likely.arrays import Floats
from likely.models.trees import Sample, Variable, fit_conditionals

_FOLDS, _MOST_ROWS, _FEWEST_ROWS = 3, 5000, 30  # of each table


def detected(real: Floats, drawn: Floats, label_counts: Sequence[int]) -> float | None:
    """The area under the ROC curve, on rows that the trees have not seen. Rows are in random order.

    Args:
        label_counts: how many labels each column has, which is 0 for numbers.
    """
    count, target = min(len(real), len(drawn), _MOST_ROWS), len(label_counts)
    if count < _FEWEST_ROWS:
        return None
    cells = np.r_[real[:count], drawn[:count]]
    # The trees pass over an empty cell, so they are told of it too.
    empty = np.isnan(cells)[:, np.isnan(cells).any(axis=0)]
    cells = np.c_[cells, np.arange(2 * count) >= count, empty]
    variables = [
        Variable(min(labels, 2**15 - 1)) for labels in [*label_counts, *[2] * (1 + empty.shape[1])]
    ]
    folds, areas = np.arange(2 * count) % count % _FOLDS, []
    for fold in range(_FOLDS):
        rng, asked = np.random.default_rng(fold), cells[folds == fold]
        given = {target: [at for at in range(len(variables)) if at != target]}
        sample = Sample.of(cells[folds != fold], None, rng)
        trees = fit_conditionals(sample, variables, rng, given, hides=False).conditionals
        scores = np.zeros(len(asked))
        if target in trees:
            scores = trees.given(trees.read(asked), target).probabilities()[:, 1]
        areas.append(_area(*np.split(scores, 2)))
    return float(np.mean(areas))


def _area(low: Floats, high: Floats) -> float:
    """The chance that one of `high` is above one of `low`, with a half for a tie."""
    low = np.sort(low)
    return float((low.searchsorted(high) + low.searchsorted(high, "right")).mean() / 2 / len(low))
