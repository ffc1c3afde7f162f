"""Turning a column of labels into codes."""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.data.columns import Cells, Column, Place, as_cells, shifted
from likely.data.source import CHUNK_ROWS
from likely.data.spelling import folded
from likely.errors import DataError

# A number as a program prints it. "007" and "1.10" are codes, and stay apart from 7 and 1.1.
_PRINTED = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.0|(\.[0-9]*[1-9]))?")


def label_key(label: Any) -> Hashable:
    """What two spellings of one label share: "Yes" and " yes", "1" and 1, "true" and True."""
    if not isinstance(label, str):
        # These have one spelling, which is how a text file holds them.
        spelled = type(label).__name__ in ("Interval", "Period", "UUID", "date")
        return folded(str(label)) if spelled else label
    text = folded(label)
    if printed := _PRINTED.fullmatch(text):
        return float(text) if printed[3] else int(text.removesuffix(".0"))
    return {"true": True, "false": False}.get(text, text)


class Vocabulary:
    """One column's labels: those known beforehand, then new ones in order of first appearance."""

    def __init__(self, known: Iterable[Label]) -> None:
        self.labels = tuple(known)
        self._exact = {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        return {label_key(label): code for label, code in reversed(self._exact.items())}

    def extend(self, labels: Iterable[Label]) -> None:
        """Add those that are new among another vocabulary's labels."""
        new: list[Label] = []
        for label in labels:
            unused = len(self.labels) + len(new)
            if self._codes.setdefault(label_key(label), unused) == unused:
                new.append(label)
        self.labels += tuple(new)

    def codes(self, column: Column, name: str, place: Place) -> Floats:
        """Each cell's position among the labels, or NaN where it is empty."""
        if isinstance(column, np.ndarray) and len(column) > CHUNK_ROWS:  # keeps the work in cache
            return np.concatenate(
                [
                    self.codes(column[start : start + CHUNK_ROWS], name, shifted(place, start))
                    for start in range(0, len(column), CHUNK_ROWS)
                ]
            )
        only = column[0] if isinstance(column, np.ndarray) and len(column) == 1 else None
        if type(only) is str and only in self._exact:  # one row, as in a stream of updates
            return np.array([self._exact[only]], float)
        cells = _distinct_numbers(column) or as_cells(column)
        values, positions = cells.distinct()
        codes = np.full(len(values), np.nan)
        new: list[Label] = []
        try:
            for position, value in enumerate(values):
                if not isinstance(value, Hashable) or (
                    isinstance(value, float) and np.isinf(value)
                ):
                    raise DataError(
                        f"Column {name!r} has {value!r:.60} in"
                        f" {place(int(np.argmax(positions == position)))}, which cannot be a"
                        " label. Give text, a finite number or a boolean."
                    )
                if value in self._exact:
                    codes[position] = self._exact[value]
                elif not cells.spelling.is_empty(value):
                    unused = len(self.labels) + len(new)
                    codes[position] = code = self._codes.setdefault(label_key(value), unused)
                    if code == unused:
                        label: Any = value
                        if isinstance(value, np.generic) and value.dtype.kind in "biufc":
                            label = value.item()  # not a timedelta64, which would lose its unit
                        new.append(str.strip(label) if isinstance(label, str) else label)
        finally:
            self.labels += tuple(new)
        return codes[positions]


def _distinct_numbers(column: Column) -> Cells | None:
    """A numeric array's distinct values, without making a Python object of each cell."""
    if type(column) is not np.ndarray or column.dtype.kind not in "biuf" or len(column) < 1000:
        return None
    values = np.unique(column)
    positions = np.searchsorted(values, column)
    first = np.full(len(values), len(column))
    np.minimum.at(first, positions, np.arange(len(column)))
    order = np.argsort(first)
    return Cells(values[order].tolist(), codes=np.argsort(order)[positions])
