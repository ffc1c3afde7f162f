"""Finding the table in the first lines of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from likely.data.cells.spelling import TYPELESS, Spelling, folded
from likely.data.sources.options import ReadOptions
from likely.errors import DataError

_FRACTION = re.compile(r"[-+−]?[\d.,' ]*([.,])\d+([eE][-+]?\d+)?")
_YEAR, _SURE_YEARS = re.compile(r"(1[89]|20)\d\d"), 4


class GridRow(NamedTuple):
    """A row of cells, and the line on which it starts, counted from 1."""

    line: int
    cells: list[Any]


def find_separator(lines: Sequence[str]) -> str:
    """The mark that splits the most lines into the same number of cells."""
    # Quoted text is emptied, so that only the marks between cells are counted.
    lines = list(filter(str.strip, re.sub(r'"[^"]*"', '""', "".join(lines)).splitlines()))
    if "," not in "".join(lines[:1]) and _all_match(r"\s*[-+]?(\d[\d.]*(,\d+)*)?\s*", lines[1:]):
        return ";" if any("," in line for line in lines) else ","  # one column: 1,5 is a number
    agreement = {}
    for mark in "\t;|,":  # the comma loses a tie, since it may be a decimal mark
        widths = Counter(line.count(mark) + 1 for line in lines)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        agreement[mark] = count if width > 1 else 0
    best = max(agreement, key=agreement.__getitem__)
    if agreement[best]:
        return best
    spaced = _all_match(r"\s*(\S+ +)+\S+\s*", lines) and "." in lines[-1]
    return " " if spaced and all(TYPELESS.number(c) is not None for c in lines[-1].split()) else ","


def _all_match(pattern: str, lines: Sequence[str]) -> bool:
    return all(re.fullmatch(pattern, line) for line in lines)


def filled_count(cells: Sequence[Any]) -> int:
    return len(cells) - list(map(str.strip, map(str, cells))).count("")


def find_start(head: Sequence[GridRow], options: ReadOptions, name: str) -> tuple[GridRow, bool]:
    """The table's first row, below any title, and whether that row is a header."""
    records = [record for record in head if filled_count(record.cells)]
    if not records:
        raise DataError(f"{name} is empty: it has no rows to read. Check the file.")
    start = 0
    if options.skip is None:
        counts = sorted(filled_count(record.cells) for record in records[1:] or records)
        fullest = counts[len(counts) * 3 // 4]
        while start < len(records) - 1 and _is_title(records[start:], fullest):
            if options.header is False and len(records[start].cells) >= fullest:
                break  # it may as well be a row with few cells filled
            start += 1
    first, below = records[start], [record.cells for record in records[start + 1 :]]
    if options.header is False:
        return first, False
    if start and _is_data(first.cells, below):
        above = records[start - 1]
        if len(above.cells) == len(first.cells) and not _is_data(above.cells, below):
            return above, True  # a header with blank names, or one behind "#"
        if options.header is None and not str(above.cells[0]).startswith("#"):
            raise DataError(
                f"Line {above.line} of {name} is neither a header for the {len(first.cells)} cells"
                f" of line {first.line} nor a title above one. Give the option"
                f" skip={first.line - 1} to pass over it, header=False if it is data,"
                " or the option separator."
            )
    if options.header:
        return first, True
    if _could_be_either(first.cells, below):
        raise DataError(
            f"Line {first.line} of {name} could be the header or a row of data."
            " Give the option header=True or header=False."
        )
    return first, not _is_data(first.cells, below)


def units_row(rows: Sequence[Sequence[Any]], spellings: Sequence[Spelling]) -> list[int]:
    """The columns of numbers over which the first row has units, if it is a line of units."""
    over, worded = [], False
    for at, spelling in enumerate(spellings):
        sorts = (spelling.sort(row[at] if at < len(row) else "") for row in rows)
        if (first := next(sorts, None)) == "number":
            return []
        if first in ("label", "mark") and set(sorts) - {"empty", "mark"} == {"number"}:
            over.append(at)
            worded |= first == "label" or str(rows[0][at]).strip() in "$€£¥%°"
    # One word beside the row's labels is only a stray cell.
    return over if worded and len(over) >= min(2, filled_count(rows[0])) else []


def _is_title(records: Sequence[GridRow], fullest: int) -> bool:
    """Whether the first of several records is a title or a comment."""
    cells = records[0].cells
    if str(cells[0]).startswith("#") and _is_comment(cells, [r.cells for r in records[1:]]):
        return True
    text = next(cell for cell in cells if str(cell).strip())
    return 2 * filled_count(cells) <= fullest and TYPELESS.sort(text) != "number"


def _is_comment(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row that starts with "#" is a comment, and not a header such as "# of kids"."""
    following, *rest = below
    if filled_count(cells[len(following) :]) or filled_count(following[len(cells) :]):
        return True
    if str(cells[0])[1:2] not in (" ", "#"):
        return False
    if str(following[0]).startswith("#"):
        return True
    recurring = {at for row in rest for at, cell in enumerate(row) if [cell] == following[at:][:1]}
    if len(cells) == 1:
        return not recurring
    # A header below it has a new word over every column of numbers.
    if numeric := [at for at in range(len(following)) if _numeric(rest, at)]:
        return all(_is_name(following[at]) and at not in recurring for at in numeric)
    return not recurring and _is_prose(cells) and not _is_prose(following)


def _is_name(cell: Any) -> bool:
    return TYPELESS.sort(cell) == "label" and not str(cell)[0].isdecimal()


def _is_prose(cells: Sequence[Any]) -> bool:
    return all(str(cell).startswith(" ") for cell in cells[1:])


def _numeric(below: Sequence[Sequence[Any]], position: int) -> bool:
    sorts = Counter(TYPELESS.sort(cells[position]) for cells in below[:50] if position < len(cells))
    return sorts["number"] + sorts["other"] > sorts["label"]


def _is_data(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row has numbers, and no words, in the columns that hold numbers."""
    sorts = {
        TYPELESS.sort(cell) for at, cell in enumerate(cells) if not below or _numeric(below, at)
    }
    if any(_is_quantity(cell) for cell in cells):
        return "label" not in sorts and not _are_years(cells, below)
    return bool(sorts) and sorts <= {"empty", "mark"} and not str(cells[-1]).strip()


def _are_years(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row's numbers are too many rising years for chance, over values of another kind."""
    numbered = [at for at, cell in enumerate(cells) if _is_quantity(cell)]
    years = [folded(cells[at]) for at in numbered]
    if len(years) < _SURE_YEARS or years != sorted(set(filter(_YEAR.fullmatch, years))):
        return False
    under = [folded(row[at]) for row in below[:50] for at in numbered if at < len(row)]
    return 4 * sum(bool(_YEAR.fullmatch(text)) for text in under) < filled_count(under)


def _is_quantity(cell: Any) -> bool:
    return TYPELESS.sort(cell) == "number"


def _could_be_either(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Headers of years or of 0, 1, 2 look like data, and rows of labels look like a header."""
    texts = list(map(folded, cells))

    def column(at: int) -> list[str]:
        return [folded(row[at]) for row in below if at < len(row)]

    if not any(_numeric(below, at) for at in range(len(cells))):
        return all(text in column(at) for at, text in enumerate(texts))
    numbered = [at for at, cell in enumerate(cells) if _is_quantity(cell)]
    names = [texts[at] for at in numbered]
    under = [text for at in numbered for text in column(at) if text]
    if not _is_data(cells, below):  # words, but mostly measurements
        return 2 * sum(bool(_FRACTION.fullmatch(name)) for name in names) > len(cells)
    whole = [int(name) for name in names if name.isdecimal() and len(name) < 9]
    if len(names) < 2 or len(whole) < len(names) or whole != sorted(set(whole)) or not under:
        return False
    if all(map(_YEAR.fullmatch, names)) and not any(map(_YEAR.fullmatch, under[:2])):
        return True
    return not any(text.lstrip("-").isdecimal() for text in under)
