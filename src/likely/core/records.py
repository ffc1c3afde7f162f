"""Records as the rows of a question: a key that one lacks is an empty cell, unless misspelt."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from likely.core.schema import Schema
from likely.data.cells.spelling import folded
from likely.data.sources.memory import DictSource, gathered
from likely.data.table import Table, open_table
from likely.errors import DataError, listed

_NEAR = 0.8  # of difflib's ratio, which bill_depth and bill_length are below

Keys = tuple[Any, ...]


def open_rows(
    data: Any, schema: Schema, arguments: Iterable[Any] = (), unread: int | None = None
) -> Table:
    """`data` as a table. Records are given each of the model's columns that they all lack.

    Args:
        arguments: the values of the call's other arguments, any of which may name a key.
        unread: the position of a column that the question does not read.
    """
    if not isinstance(data, Mapping | list | tuple):
        return open_table(data)
    named = {value for value in arguments if isinstance(value, str)}
    records = [data] if _is_record(data, (*schema.names, *named)) else data
    if isinstance(records, Mapping) or not (records and isinstance(records[0], Mapping)):
        return open_table(data)
    columns = gathered(records)
    keys = _spelled(schema.names, columns)
    if not schema.named and all(key not in columns for key in keys):
        return open_table(data)  # matched by position
    read = [key for at, key in enumerate(keys) if at != unread]
    first_rows = {tuple(records[row]): row for row in reversed(range(len(records)))}
    _refuse_misspelt(first_rows, read, {*keys, *named, *schema.left_out})
    if read and all(key not in columns for key in keys):
        raise _none_of(read, 0, tuple(records[0]))
    blank = [None] * len(records)
    return Table(DictSource(columns | {key: blank for key in read if key not in columns}))


def _is_record(data: Any, used: Collection[str]) -> bool:
    """Whether it is a dict of single values. Keys that are not `used` may hold anything."""
    if not isinstance(data, Mapping):
        return False
    several = [
        key
        for key, value in data.items()
        if isinstance(value, Iterable) and not isinstance(value, str | bytes)
    ]
    if not several or len(several) == len(data):
        return not several
    return set(map(folded, several)).isdisjoint(map(folded, used))


def _spelled(names: Sequence[str], keys: Collection[Any]) -> list[Any]:
    """The key that stands for each name, as in a table, or the name itself if none does."""
    exact, taken = {str(key): key for key in keys}, set(names)
    others = {folded(text): key for text, key in exact.items() if text not in taken}
    return [exact.get(name, others.get(folded(name), name)) for name in names]


def _refuse_misspelt(first_rows: Mapping[Keys, int], read: list[Any], known: set[Any]) -> None:
    """A key that any record has beside a column is another field, and no misspelling of it."""
    beside: dict[Any, set[Any]] = {}
    for keys in first_rows:
        for key in set(keys) - known:
            beside.setdefault(key, set()).update(keys)
    if not beside:
        return
    for key, others in beside.items():
        if meant := [name for name in read if name not in others and _is_near(key, name)]:
            row = min(row for keys, row in first_rows.items() if key in keys)
            raise DataError(
                f"Row {row} lacks the model's column {meant[0]!r}, but has {key!r}. Correct the "
                f"key, or if it is another field, give {meant[0]!r} as None."
            )
    foreign = {key for key, others in beside.items() if others.isdisjoint(known)}
    for keys, row in first_rows.items():
        if read and keys and foreign.issuperset(keys):
            raise _none_of(read, row, keys)


def _is_near(key: Any, name: Any) -> bool:
    """Whether they differ by a slip. Those with other digits, as lag_1 and lag_2, do not."""
    one, other = (re.sub(r"[\W_]", "", folded(text)) for text in (key, name))
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False
    return sorted(one) == sorted(other) or bool(difflib.get_close_matches(one, [other], 1, _NEAR))


def _none_of(names: Sequence[Any], row: int, keys: Keys) -> DataError:
    return DataError(
        f"Row {row} has none of the model's columns ({listed(names)}), but has "
        f"{listed(keys) or 'no key'}. Give one or more of them, with None for an empty cell."
    )
