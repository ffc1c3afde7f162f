"""Values that are known only to lie between bounds."""

import copy
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.data.aligning import index_of, with_index
from likely.data.block import Block
from likely.data.rows import Rows
from likely.data.table import Table, open_table
from likely.errors import DataError


class Censored(Table):
    """A table of one column, the lower bounds, whose rows carry the rest as side values."""

    __slots__ = ("_side", "_whole")

    def __init__(self, table: Table, lower: str, side: Mapping[str, Any]) -> None:
        super().__init__(table.source)
        self.names = table.find([lower])
        self._side = side
        self._whole: Table | None = None  # if predictors may be read too

    @property
    def censored_column(self) -> str:
        return self.names[0]

    def with_predictors(self) -> "Censored":
        whole, wide = Table(self.source), copy.copy(self)
        used = whole.find([name for name in self._side.values() if isinstance(name, str)])
        others = (name for name in whole.names if name not in (self.names[0], *used))
        wide.names, wide._whole = (self.names[0], *others), whole
        return wide

    def find(self, columns: Sequence[str | int]) -> tuple[str, ...]:
        return self._whole.find(columns) if self._whole else super().find(columns)

    def kinds(self) -> Any:
        return (self._whole.kinds() if self._whole else {}) | {self.names[0]: "number"}

    def rows(
        self,
        columns: Sequence[str],
        *,
        labels: Mapping[str, Sequence[Label]] = {},
        weights: Any = None,
        side: Mapping[str, Any] = {},
        absent: Collection[str] = (),
    ) -> Rows:
        """Any of `columns` after the first are predictors, or labels to group by."""
        if columns[0] != self.names[0]:
            raise DataError(
                f"The censored column is {self.names[0]!r}, but this model's is {columns[0]!r}."
            )
        whole = (self._whole or Table(self.source)).read_with(self._leniency)
        rows = whole.rows(
            columns, labels=labels, weights=weights, side={**side, **self._side}, absent=absent
        )
        alone = whole.rows(columns[:1], weights=weights, side=self._side) if self._whole else rows
        for block in alone.blocks(2**16):
            _check(block, rows)
        return rows


def censored(
    lower: Any,
    upper: Any = None,
    *,
    observed: Any = None,
    truncated_below: Any = None,
    truncated_above: Any = None,
    data: Any = None,
) -> Censored:
    """Data in which some values are known only to lie between bounds.

    Args:
        lower: each row's lower bound, or with `observed`, its time. Alone, the values are exact.
        upper: each row's upper bound. Equal bounds are exact; an infinite or empty one is open.
        observed: true where the event was seen at that time, and false where it came later.
        truncated_below: the value under which the row would not be in the data at all, as with
            late entry or a deductible. One number, or one for each row.
        truncated_above: likewise, the value over which it would not be.
        data: a table or a path, if the other arguments name its columns.

    >>> from likely import exponential, fit
    >>> fit(censored([2, 3, 5], observed=[True, True, False]), exponential()).distribution
    Exponential(rate=0.2)
    """
    if upper is not None and observed is not None:
        raise DataError("Give either upper bounds or observed=, not both.")
    given = {
        "upper": upper,
        "observed": observed,
        "entry": truncated_below,
        "exit": truncated_above,
    }
    side = {name: value for name, value in given.items() if value is not None}
    if data is None and any(isinstance(value, str) for value in (lower, *side.values())):
        raise DataError("To name columns in lk.censored, give their table as data=.")
    if data is not None and not isinstance(lower, str):
        raise DataError("With data=, give the name of the column of lower bounds or times.")
    side = {name: _opened(name, value) for name, value in side.items()}
    if type(data).__module__.startswith("pandas"):  # its columns may change before a fit
        data = data.copy(deep=False)
    table = open_table(_opened("lower", lower) if data is None else data)
    if upper is None and observed is None:
        side["observed"] = 1.0
    return Censored(table, lower if data is not None else table.names[0], side)


def is_censored(side: Collection[str]) -> bool:
    """Whether rows with these side values have bounds for cells."""
    return "upper" in side or "observed" in side


def limits(block: Block) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's lower and upper bound, and its lower and upper truncation. Open is infinite."""
    lower, side = block.cells[:, 0], block.side
    upper = side.get("upper", lower)
    if "observed" in side:
        upper = np.where(side["observed"] == 1, lower, np.nan)
    empty = np.full(len(block), np.nan)
    lows = np.fmax([lower, side.get("entry", empty)], -np.inf)
    highs = np.fmin([upper, side.get("exit", empty)], np.inf)
    return lows[0], highs[0], lows[1], highs[1]


def _opened(name: str, values: Any) -> Any:
    """Bounds with the infinity of an open end as an empty cell."""
    if isinstance(values, str) or name == "observed":
        return values
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return values  # the door names the cell at fault
    if numbers.ndim > 1:
        raise DataError(f"lk.censored takes one column of bounds, not the shape {numbers.shape}.")
    numbers[numbers == (-np.inf if name in ("lower", "entry") else np.inf)] = np.nan
    return float(numbers) if isinstance(values, Real) else with_index(numbers, index_of(values))


def _check(block: Block, rows: Rows) -> None:
    lower, upper, entry, exit_ = limits(block)
    flags = block.side.get("observed", np.ones(len(block)))
    faults = {
        "observed is neither true nor false": (flags != 0) & (flags != 1) & np.isfinite(lower),
        "the lower bound is above the upper": lower > upper,
        "the value is outside the truncation, so it could not have been seen": (upper < entry)
        | (lower > exit_)
        | (entry >= exit_),
    }
    for fault, rows_at_fault in faults.items():
        if (counted := rows_at_fault & (block.row_weights > 0)).any():
            row = int(counted.argmax())
            raise DataError(f"In {rows.place(block.offset + row)}, {fault}. Correct that row.")
