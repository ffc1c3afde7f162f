"""Which columns may do no more than tell people or things apart, or count the rows."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from likely.models.table.columns.counts import ValueCounts
from likely.models.table.columns.labels import Labels
from likely.models.table.reading.names import (
    are_personal,
    names_clock,
    names_code,
    names_identifier,
    names_person,
)

# "unique" is an identifier for certain. "repeating" and "running" ones stay if they predict another
# column, as labels and as a number. A "code" is a number that is to be read as a label.
Doubt = Literal["unique", "repeating", "running", "code"]

_FEW = 7  # distinct values, which are labels however few the rows
_FEWEST_NAMED = 20  # distinct values, for a column's name to make it an identifier
_MOST_LONE = 0.5  # the share of the rows whose label no other has
_GLANCED = 4000  # rows, in which even thousands of labels must begin to repeat


def are_plainly(cells: Sequence[Any], count: int) -> bool:
    """Whether a table's first rows are enough to show that these are no labels."""
    return are_personal(cells) or (count > _GLANCED and len(cells) > 0.8 * count)


def are_prose(cells: Sequence[Any]) -> bool:
    words = [sum(map(str.isalpha, str(cell).split())) for cell in cells[:100]]
    return bool(np.median(words) >= 4)


def doubt_of_labels(name: str, column: Labels) -> Doubt | None:
    counts = column.counts
    if len(counts) <= _FEW:
        return None
    if counts[counts < 1.5].sum() > _MOST_LONE * counts.sum():
        return "unique"
    named = names_identifier(name) or names_person(name)
    if (named and len(counts) >= _FEWEST_NAMED) or counts.sum() < 2.5 * len(counts):
        return "repeating"
    return None


def doubt_of_numbers(name: str, seen: ValueCounts) -> Doubt | None:
    count = len(seen.values)
    if count <= 4 or not seen.whole:
        return None
    repeating = seen.counts[seen.counts < 1.5].sum() <= _MOST_LONE * seen.total
    if names_code(name) and repeating:
        return "code"
    if names_identifier(name) and seen.values[0] >= 0:
        if not repeating:
            return "running"
        # An index that measures something has a peak, and ids cover their range more evenly.
        return (
            "repeating" if count >= _FEWEST_NAMED and not name.lower().endswith("index") else None
        )
    return "running" if _is_running(seen) and not _are_years(seen) else None


def is_clock(name: str, seen: ValueCounts) -> bool:
    """Whether the values count time or rows, so that later ones will be greater."""
    if len(seen.values) < 2:
        return names_clock(name) and _are_years(seen)
    if _is_running(seen) or (names_identifier(name) and seen.total < 1.5 * len(seen.values)):
        return True
    if not names_clock(name):
        return False
    below = (seen.counts.cumsum() - seen.counts / 2) / seen.total
    unevenness = abs(below - (seen.values - seen.values[0]) / np.ptp(seen.values)).max()
    cyclic = seen.values[-1] in (23, 24, 59, 365, 366)
    even = len(seen.values) >= _FEWEST_NAMED and unevenness < 0.05 + 0.5 / np.sqrt(seen.total)
    return _are_years(seen) or (even and not cyclic)


def counts_rows(name: str, seen: ValueCounts) -> bool:
    """Whether a running number is plainly one, by its name or by having no gaps."""
    return names_identifier(name) or bool(len(seen.values) == np.ptp(seen.values) + 1)


def _is_running(seen: ValueCounts) -> bool:
    """Whether whole numbers never repeat, though they are so close that measurements would."""
    count, span = len(seen.values), np.ptp(seen.values) + 1
    if (
        not seen.whole
        or count <= 4
        or seen.counts.max() > 1.5 * np.median(seen.counts)
        or seen.total > 1.5 * count
    ):
        return False
    return bool((count == span and seen.values[0] in (0, 1)) or count**2 / (2 * span) > 10)


def _are_years(seen: ValueCounts) -> bool:
    return bool(seen.values[0] >= 1500 and 1900 <= seen.values[-1] <= 2100)
