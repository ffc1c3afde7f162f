"""`match`: which of some known sources a batch of rows resembles."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likely.api.comparing.partition import partition_distances
from likely.api.comparing.sides import Side, paired
from likely.arrays import Floats, Label
from likely.core.model import Model
from likely.data.block import Block
from likely.data.cells.labels import Vocabulary
from likely.data.table import open_table
from likely.distributions.base import Distribution
from likely.distributions.discrete.labelled import Labelled
from likely.distributions.divergence.information import bhattacharyya
from likely.distributions.univariate import Univariate, check_operand
from likely.errors import DataError, listed
from likely.models.density.edges import automatic_edges
from likely.models.scalar.minimum_distance import binned_distance
from likely.summaries.ordered import Ordered, ordered

_FEWEST_DRAWS, _MOST_DRAWS = 2**14, 2**17


def match(
    data: Any, candidates: Any, *, columns: Any = None, weights: Any = None
) -> dict[Any, float]:
    """Each candidate's Bhattacharyya distance to the data on common bins, nearest first.

    Args:
        candidates: {name: model or distribution}, or a list, whose names are its positions.
        columns: the data's columns, in the candidates' order, where names do not settle it.
        weights: each row's frequency, as an array or a column's name.

    >>> from likely import Normal
    >>> list(match([4.2, 5.1, 5.5, 6.3], {"low": Normal(0, 1), "high": Normal(5, 1)}))
    ['high', 'low']
    """
    named = _checked(candidates)
    wholes = [one.distribution if isinstance(one, Model) else one for one in named.values()]
    side = Side(open_table(data), weights)
    own = side.names
    if columns is not None:
        own = list(side.table.find(list(columns) if np.ndim(columns) else [columns]))
    found = [_columns_of(name, one, own, columns is not None) for name, one in named.items()]
    if others := [one for one in found if set(one) != set(found[0])]:
        raise DataError(
            f"The candidates must be of the same columns, not {listed(found[0])} and "
            f"{listed(others[0])}."
        )
    if all(isinstance(whole, Univariate) for whole in wholes):
        block = _observed(side.read(found[0], {}))
        distances = _of_numbers(ordered(block.cells[:, 0], block.weights), wholes)
    elif len(found[0]) == 1 and all(isinstance(w._leaves[0][1], Labelled) for w in wholes):
        distances = _of_labels(_observed(side.read(found[0], {0: ()})), wholes)
    else:
        distances = _of_draws(side, wholes, found).tolist()
    return dict(sorted(zip(named, map(float, distances), strict=True), key=lambda pair: pair[1]))


def _checked(candidates: Any) -> dict[Any, Any]:
    if isinstance(candidates, Sequence):
        candidates = dict(enumerate(candidates))
    if not isinstance(candidates, Mapping) or not candidates:
        raise DataError("Give the candidates as {name: model or distribution}, with one or more.")
    for name, one in candidates.items():
        if not isinstance(one, Model | Distribution):
            raise DataError(
                f"Candidate {name!r} must be a model or a distribution, not {one!r:.60}. "
                "Make a model of rows with lk.fit."
            )
        if isinstance(one, Univariate):
            check_operand(f"Candidate {name!r}", one)
    return dict(candidates)


def _columns_of(name: Any, one: Any, own: list[str], chosen: bool) -> list[str]:
    """The data's name for each of a candidate's variables."""
    wanted = one.columns if isinstance(one, Model) else getattr(one, "names", None)
    count = len(wanted) if wanted else len(open_table(one.sample(2, seed=0)).names)
    pairs = {} if not wanted or (chosen and not set(wanted) <= set(own)) else paired(wanted, own)
    if wanted and len(pairs) == count:
        return list(pairs.values())
    if count != len(own) or (wanted and not chosen):
        needs = listed(wanted) if wanted else f"{count} column{'s' * (count > 1)}"
        raise DataError(
            f"Candidate {name!r} is of {needs}, but the data have {listed(own)}. "
            "Choose the data's with columns=."
        )
    return own


def _observed(block: Block) -> Block:
    if not len(block := block.informative()):
        raise DataError("There are no usable rows: every cell to be matched is empty.")
    return block


def _of_numbers(column: Ordered, wholes: Sequence[Univariate]) -> list[float]:
    """On the data's own bins, in which the candidates' masses are exact."""
    values, cuts = column.values, column.values
    if len(values) > 1:
        cuts = automatic_edges(column, column.moments._replace(weight=max(column.weight, 2)))
        cuts = np.r_[cuts[:-1], np.nextafter(cuts[-1], np.inf)]
    if (values == np.rint(values)).all() and (len(values) == 1 or any(w.discrete for w in wholes)):
        cuts = np.unique(np.r_[np.ceil(cuts), values[-1] + 1]) - 0.5
    elif len(values) == 1:
        cuts = values + np.array([-1, 1]) * min(np.ptp(w.interval(0.1)) or np.inf for w in wholes)
    shares = column.counts(cuts) / column.weight
    return [binned_distance(shares, whole, cuts) for whole in wholes]


def _of_labels(block: Block, wholes: Sequence[Any]) -> list[float]:
    labels = block.labels[0]
    seen = dict(
        zip(labels, np.bincount(block.cells[:, 0].astype(np.intp), block.row_weights), strict=False)
    )
    distances = []
    for whole in wholes:
        known, counts = Vocabulary(whole.labels), defaultdict[Label, float](float)
        for label, count in seen.items():
            counts[known.spelled(label)] += count
        distances.append(bhattacharyya(counts, {label: whole.pdf(label) for label in whole.labels}))
    return distances


def _of_draws(side: Side, wholes: Sequence[Any], found: Sequence[list[str]]) -> Floats:
    names, kinds = found[0], side.table.kinds()
    labels: Any = {at: () for at, name in enumerate(names) if kinds[name] in ("label", "other")}
    rows = _observed(side.read(names, labels))
    count, labels, draws = min(max(4 * len(rows), _FEWEST_DRAWS), _MOST_DRAWS), rows.labels, []
    for whole, own in zip(wholes, found, strict=True):
        table = open_table(whole.sample(count, seed=0))
        block = Side(table).read([table.names[own.index(name)] for name in names], labels)
        draws.append(block.cells)
        labels = block.labels
    return partition_distances(rows, draws)
