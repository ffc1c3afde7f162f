"""Rows as the text of a CSV, TSV or JSON Lines file."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from likely.data.cells.columns import Array, Cells, Column, as_list, is_numeric
from likely.data.cells.formulas import guarded
from likely.data.cells.spelling import is_null
from likely.data.sources.source import Stored

_JSON_WORDS = {"": "null", "inf": "1e999", "-inf": "-1e999"}  # JSON has no word for infinity
_JSON_WORDS |= {"Inf": "1e999", "-Inf": "-1e999"}


@dataclass(frozen=True)
class Page:
    """Rows to write.

    Attributes:
        names: each column's name, none blank or repeated.
        headings: the names as the input spelled them.
    """

    names: Sequence[str]
    headings: Sequence[str]
    columns: Sequence[Column | Stored]

    def cells(self) -> list[Column]:
        return [own.cells() if isinstance(own, Stored) else own for own in self.columns]


class Literals(Cells):
    """Text that JSON takes without quotes: numbers, true and false."""


def is_typeless(column: Column | Stored) -> bool:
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
    if is_null(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)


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
            for column in page.cells()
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
        rows = zip(*map(_json_cells, page.cells()), strict=True)
        yield "".join(map(f"{{{fields}}}\n".__mod__, rows))


def _json_cells(column: Column) -> list[str]:
    if is_numeric(column) or isinstance(column, Literals):
        texts = printed(column)
        return list(map(_JSON_WORDS.get, texts, texts))
    cells = as_list(column)
    known = {text: _json(text) for text in {cell for cell in cells if type(cell) is str}}
    return [known[cell] if type(cell) is str else _json(cell) for cell in cells]


def _json(cell: Any) -> str:
    if is_null(cell):
        return "null"
    if isinstance(cell, np.number | np.bool_):
        cell = cell.item()
    if isinstance(cell, float):
        return repr(cell) if math.isfinite(cell) else f"{math.copysign(1, cell):.0f}e999"
    if isinstance(cell, int | Decimal):
        return _printed(cell)
    if isinstance(cell, list | tuple):
        return f"[{', '.join(map(_json, cell))}]"
    if isinstance(cell, dict):
        return "{" + ", ".join(f"{_json(str(k))}: {_json(v)}" for k, v in cell.items()) + "}"
    return json.dumps(_printed(cell), ensure_ascii=False)
