"""The two sides of a comparison, read so that their columns and labels correspond."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Label
from likely.core.model import Model
from likely.data.aligning import by_number
from likely.data.block import Block
from likely.data.cells.spelling import folded
from likely.data.fold import NoRowsError
from likely.data.holding import held
from likely.data.table import Table, open_table
from likely.distributions.base import Distribution
from likely.errors import DataError, listed

_FEWEST_DRAWS, _MOST_DRAWS, _MOST_CELLS = 2**14, 2**18, 2**24


class Side(NamedTuple):
    """A table, or draws from a model that stand for `evidence` rows."""

    table: Table
    weights: Any = None
    evidence: float | None = None

    @property
    def names(self) -> list[str]:
        used = self.table.find([self.weights]) if isinstance(self.weights, str) else ()
        return [name for name in self.table.names if name not in used]

    def read(self, names: Sequence[str], labels: Mapping[int, Sequence[Label]]) -> Block:
        """These columns, with those at the positions in `labels` as codes that follow on."""
        known = {names[at]: own for at, own in labels.items()}
        try:
            block = held(self.table.rows(names, labels=known, weights=self.weights))
        except NoRowsError:
            raise DataError("One side has no rows, or no weight. Give rows on both.") from None
        if self.evidence is None:
            return block
        return block.weighted(np.full(len(block), self.evidence / len(block)))


def side_of(given: Any, weights: Any, seed: int) -> Side:
    if isinstance(given, Distribution):
        raise DataError(
            "compare takes tables and models. For a distribution, use lk.match(data, "
            "[distribution]), or compare with its sample()."
        )
    if not isinstance(given, Model):
        return Side(open_table(given), weights)
    # A model is no surer than the rows that it was fitted to, and the draws add their own noise.
    rows = given.total_weight
    count = min(max(int(8 * rows), _FEWEST_DRAWS), _MOST_DRAWS, _MOST_CELLS // len(given.columns))
    return Side(open_table(given.sample(count, seed=seed)), None, 1 / (1 / rows + 1 / count))


def paired(a: Sequence[str], b: Sequence[str]) -> dict[str, str]:
    """For each of the columns `a` that has a twin among `b`, that twin."""
    spellings = {folded(name): name for name in b if name not in a}
    pairs = {name: name if name in b else spellings.get(folded(name)) for name in a}
    found = {name: twin for name, twin in pairs.items() if twin is not None}
    unnamed = any(all(re.fullmatch(r"x\d+", name) for name in own) for own in (a, b))
    if found or not unnamed:
        return found
    if len(a) == len(b) and (places := by_number(a, b)):
        return {name: b[at] for name, at in zip(a, places, strict=True)}
    if len(a) == len(b) and (places := by_number(b, a)):
        return {a[at]: name for name, at in zip(b, places, strict=True)}
    if len(a) != len(b):
        raise DataError(
            f"Columns without names are matched by position, but there are {len(a)} on one side "
            f"({listed(a)}) and {len(b)} on the other ({listed(b)}). Choose some with columns=."
        )
    return dict(zip(a, b, strict=True))
