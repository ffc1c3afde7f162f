"""Rows as the text of a CSV, TSV or JSON Lines file."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likely.data.columns import Array, Cells, Column, as_list, is_numeric
from likely.data.formulas import guarded
from likely.data.spelling import PYTHON, is_null

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Page:
    """Rows to write.

    Attributes:
        names: each column's name, none blank or repeated.
        headings: the names as the input spelled them.
        fresh: the positions of the columns that the input does not already hold.
    """

    names: Sequence[str]
    headings: Sequence[str]
    columns: Sequence[Column]
    fresh: Sequence[int] = ()

    def split(self, size: int) -> Iterator["Page"]:
        whole = [c if isinstance(c, np.ndarray) else as_list(c) for c in self.columns]
        for start in range(0, len(whole[0]) or 1, size):
            columns = [
                values[start : start + size]
                if isinstance(values, np.ndarray)
                else Cells(values[start : start + size], getattr(column, "spelling", PYTHON))
                for column, values in zip(self.columns, whole, strict=True)
            ]
            yield replace(self, columns=columns)


def is_typeless(column: Column) -> bool:
    """Whether the column came from a format in which text may stand for a number."""
    return isinstance(column, Cells) and column.spelling.typeless


def printed(column: Column) -> list[str]:
    """Each cell as text that reads back as the same value, and "" for an empty one."""
    if is_numeric(column):
        return _printed_numbers(column)
    cells = as_list(column)
    if set(map(type, cells)) <= {str}:
        return list(cells)
    return [cell if type(cell) is str else "" if cell is None else _printed(cell) for cell in cells]


def _printed(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, list | dict):
        return _json(cell)
    return "" if is_null(cell) else str(cell)


def _printed_numbers(column: Array) -> list[str]:
    values = np.ma.getdata(column)
    texts: list[str]
    if values.dtype.kind == "b":
        texts = list(map(("false", "true").__getitem__, values.tolist()))
    elif values.dtype.kind == "f" and values.dtype != np.float64:
        texts = values.astype(str).tolist()
    else:
        texts = list(map(str, values.tolist()))
    for row in np.flatnonzero(np.ma.getmaskarray(column) | np.isnan(values)).tolist():
        texts[row] = ""
    return texts


def delimited(pages: Iterable[Page], separator: str) -> Iterator[str]:
    for number, page in enumerate(pages):
        columns = [
            printed(column) if is_numeric(column) else _quoted(printed(column), separator)
            for column in page.columns
        ]
        if not number:
            yield separator.join(_quoted(list(page.headings), separator)) + "\n"
        if len(columns) == 1:  # most readers pass over a blank line
            columns = [[cell or '""' for cell in columns[0]]]
        if columns[0]:
            yield "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"


def _quoted(cells: list[str], separator: str) -> list[str]:
    # Another separator is quoted too: a spreadsheet may split there, and find a formula after it.
    marks = {separator, *'"\r\n\t;,'}
    cells, joined = guarded(cells), "".join(cells)
    if not any(mark in joined for mark in marks):
        return cells
    return [c if marks.isdisjoint(c) else '"' + c.replace('"', '""') + '"' for c in cells]


def json_lines(pages: Iterable[Page]) -> Iterator[str]:
    for page in pages:
        fields = ", ".join(_json(name).replace("%", "%%") + ": %s" for name in page.names)
        rows = zip(*map(_json_cells, page.columns), strict=True)
        yield "".join(map(f"{{{fields}}}\n".__mod__, rows))


def _json_cells(column: Column) -> list[str]:
    if is_numeric(column):
        spelled = {"": "null", "inf": "1e999", "-inf": "-1e999"}  # JSON has no word for infinity
        texts = printed(column)
        return list(map(spelled.get, texts, texts))
    cells, typeless = as_list(column), is_typeless(column)
    known: dict[str, str] = {}
    for text in {cell for cell in cells if type(cell) is str}:
        bare = typeless and _JSON_NUMBER.fullmatch(text)
        known[text] = text if bare else "null" if typeless and not text else _json(text)
    return [known[cell] if type(cell) is str else _json(cell) for cell in cells]


def _json(cell: Any) -> str:
    if is_null(cell):
        return "null"
    if isinstance(cell, np.number | np.bool_):
        cell = cell.item()
    if isinstance(cell, float):
        return repr(cell) if math.isfinite(cell) else f"{math.copysign(1, cell):.0f}e999"
    return json.dumps(cell, ensure_ascii=False, default=str)
