"""The sufficient statistics of every group, found in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.checks import Verdicts, are_labels
from likely.core.exact import Exact
from likely.core.support import guard, placing_errors
from likely.data.cells.labels import sorted_with_positions
from likely.data.fold import each
from likely.data.rows import Rows
from likely.errors import DataError
from likely.models.grouped.base import Grouping
from likely.models.grouped.splitting import split, without_group
from likely.registry import saveable
from likely.summaries.stacking import ROWS, WEIGHT, Stacking
from likely.summaries.summary import Statistics


@saveable
@dataclass(frozen=True)
class GroupSums:
    """The summary of each label: the rows of a table if the family stacks them, or else a tuple."""

    estimator: Exact
    labels: tuple[Label, ...]
    held: Floats | tuple[Statistics, ...]

    @classmethod
    def of_rows(cls, grouped: Grouping, rows: Rows) -> "GroupSums":
        """In one pass."""
        estimator: Any = grouped.inner.uncoded
        if not estimator.stacks(rows) and (rows.censored or estimator.stacking):
            raise DataError(
                f"These censored rows leave lk.{estimator.name}() no conjugate prior to pool. "
                "Use lk.regression(..., pooled=) instead."
            )
        if estimator.stacking:
            table = placing_errors(grouped, rows, lambda: _table(grouped, estimator, rows))
            return cls(estimator, rows.labels[len(rows.names) - 1], table).tidied()
        found = {}
        for label, group in split(rows):
            try:
                found[label] = estimator.summary_to_pool(group)
            except DataError as error:
                raise DataError(f"In group {label!r}: {error}") from None
        return cls(estimator, tuple(found), tuple(found.values())).tidied()

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, at: int) -> Any:
        if isinstance(self.held, tuple):
            return self.held[at]
        return self._stacking.summary(self.held[at].tolist())

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.held, tuple):
            return iter(self.held)
        return map(self._stacking.summary, self.held.tolist())

    @property
    def sizes(self) -> tuple[Floats, Floats]:
        """Each group's rows and weight."""
        if isinstance(self.held, tuple):
            return np.array([s.cells for s in self.held]), np.array([s.weight for s in self.held])
        return self.held[:, ROWS], self.held[:, WEIGHT]

    def tidied(self) -> "GroupSums":
        """In the order of the labels, without the groups that have no weight."""
        labels, order = sorted_with_positions(self.labels)
        ordered = GroupSums(self.estimator, labels, self._held_at(order))
        weighty = ordered.sizes[1] > 0
        return ordered if weighty.all() else ordered.taken(np.flatnonzero(weighty))

    def taken(self, positions: Integers) -> "GroupSums":
        labels = tuple(map(self.labels.__getitem__, positions.tolist()))
        return GroupSums(self.estimator, labels, self._held_at(positions))

    def scaled(self, factor: float) -> "GroupSums":
        return self._with(self.labels, [seen.scaled(factor) for seen in self]).tidied()

    def merge(self, other: "GroupSums") -> "GroupSums":
        places = {label: at for at, label in enumerate(self.labels)}
        merged = [
            self[places.pop(label)].merge(seen) if label in places else seen
            for label, seen in zip(other.labels, other, strict=True)
        ]
        changed, rest = (
            self._with(other.labels, merged),
            self.taken(np.array([*places.values()], int)),
        )
        held: Any = rest.held, changed.held
        held = held[0] + held[1] if isinstance(rest.held, tuple) else np.vstack(held)
        return GroupSums(self.estimator, rest.labels + changed.labels, held).tidied()

    def checks(self) -> Verdicts:
        held, stacking = self.held, self.estimator.stacking
        if isinstance(held, tuple):
            sound = stacking is None and len(held) == len(self.labels)
        else:
            sound = stacking is not None and stacking.could_hold(held, len(self.labels))
        return {"labels": self.labels and are_labels(self.labels), "held": sound}

    @cached_property
    def _stacking(self) -> Stacking:
        assert self.estimator.stacking
        return self.estimator.stacking

    def _held_at(self, positions: Integers) -> Floats | tuple[Statistics, ...]:
        if isinstance(self.held, tuple):
            return tuple(map(self.held.__getitem__, positions.tolist()))
        return self.held.take(positions, axis=0)

    def _with(self, labels: tuple[Label, ...], summaries: Sequence[Any]) -> "GroupSums":
        if isinstance(self.held, tuple):
            return GroupSums(self.estimator, labels, tuple(summaries))
        table = np.array([*map(self._stacking.row, summaries)], float)
        return GroupSums(self.estimator, labels, table.reshape(-1, self._stacking.width))


def _table(grouped: Grouping, estimator: Exact, rows: Rows) -> Floats:
    """The rows are checked and prepared on threads, and added in their order."""
    stacking, by = estimator.stacking, len(rows.names) - 1
    assert stacking

    def prepared(block: Any) -> tuple[Any, ...]:
        block = guard(grouped, block.counted())
        with np.errstate(all="ignore"):  # a row with no label may hold anything
            return block, estimator.stacked_values(without_group(block))

    table = np.zeros((0, stacking.width))
    for block, values in each(rows, prepared, stacking.block_rows):
        if (count := len(block.labels[by])) > len(table):  # with room to spare, as a list grows
            table = np.pad(table, [(0, max(count - len(table), len(table) // 2)), (0, 0)])
        stacking.add(table, values, block.cells[:, -1], block.kernel_weights)
    count = len(rows.labels[by])
    return np.pad(table, [(0, count - len(table)), (0, 0)]) if count > len(table) else table[:count]
