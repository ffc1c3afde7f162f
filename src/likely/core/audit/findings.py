"""What an audit finds."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from likely.data.block import Block
from likely.data.cells.columns import objects
from likely.outlines import shortened

# The tail probability given to a cell that is plainly wrong, whatever its row.
PLAINLY_WRONG = 1e-12


class Kind(StrEnum):
    AT_ODDS = "at odds with the row"
    OUT_OF_RANGE = "out of range"
    SLIP = "unit or decimal slip"
    SENTINEL = "sentinel"
    MISSPELT = "misspelt label"
    BROKEN_RULE = "broken rule"
    NOT_A_NUMBER = "not a number"
    REPEATED = "repeated row"


class Finding(NamedTuple):
    """One suspect cell, or with no `column`, a whole row.

    Attributes:
        related: the name and text of the row's other cells that bear on it most.
    """

    row: int
    column: str | None
    value: Any
    expected: Any
    tail_probability: float
    kind: Kind
    note: str
    related: tuple[tuple[str, str], ...] = ()


# The findings in one block, whose rows count from the block's first.
Auditor = Callable[[Block], list[Finding]]


def as_columns(findings: Sequence[Finding]) -> dict[str, Any]:
    return {
        "row": np.array([one.row for one in findings], np.int64),
        "column": objects([one.column for one in findings]),
        "value": objects([one.value for one in findings]),
        "expected": objects([one.expected for one in findings]),
        "tail_probability": np.array([one.tail_probability for one in findings], float),
        "kind": objects([one.kind.value for one in findings]),
        "note": objects([one.note for one in findings]),
    }


def plain(cell: Any) -> Any:
    """A NumPy scalar as Python's own, and an empty cell as None."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]") if cell.dtype == "M8[ns]" else cell
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if cell == cell else None


def spoken(value: Any, digits: int = 12) -> str:
    """A cell in a sentence."""
    if not isinstance(value, float):
        return f"'{shortened(value, 60)}'" if isinstance(value, str) else shortened(value, 60)
    return f"{value:z.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z.{digits}g}"


def grouped(findings: Sequence[Finding]) -> dict[tuple[str | None, Kind], list[Finding]]:
    """Like findings together, by column and kind, in the order of each group's first."""
    groups: dict[tuple[str | None, Kind], list[Finding]] = {}
    for one in findings:
        groups.setdefault((one.column, one.kind), []).append(one)
    return groups
