"""Reading the form of each column, and making one up for an identifier."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from likely.core.estimator import IDENTIFIERS
from likely.core.forms import SLOT, Form
from likely.data.table import Table
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.date import Date
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.table.columns.number import Number
from likely.models.table.reading.columns import AS_ASKED, SAMPLED_ROWS, Reading

_EXAMINED_ROWS = 2**16  # of an identifier
_MOST_DIGITS, _MOST_DRAWN = 18, 10**7  # a counter from 1 meets no real number above the second
_SHAPED = 2000  # distinct values, of which most must share a shape
_HEXADECIMAL = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f:-]{12,}", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_NUMBERED = re.compile(r"(\D{0,40})(\d{1,18})(\D{0,40})", re.ASCII)


def forms_of(table: Table, read: Reading) -> dict[str, Form]:
    """For every column but those that the user chose to ignore."""
    columns, left_out = read.columns, read.left_out
    forms = {name: Form("empty") for name, why in left_out.items() if why != AS_ASKED}
    identifiers = [name for name, why in left_out.items() if why == IDENTIFIERS]
    for name, cells in table.first_cells(identifiers, _EXAMINED_ROWS).items():
        forms[name] = _made_up(name, cells) if cells else Form("empty")
    whole = [name for name, column in columns.items() if _is_whole(column)]
    for name, cells in table.first_cells(whole, 16).items():
        if all("." not in str(cell) for cell in cells):
            forms[name] = Form("whole")
    texts = [name for name, column in columns.items() if str in map(type, column.labels)]
    for name, cells in table.first_cells(texts * table.in_memory, SAMPLED_ROWS).items():
        usual = {str(c).strip(): c for c, _ in cells.most_common()[::-1] if isinstance(c, str)}
        padded = [pair for pair in usual.items() if pair[0] != pair[1]]
        forms[name] = Form(spellings=tuple(p for p in padded if cells[p[1]] >= FEWEST_ROWS))
    return dict.fromkeys(columns, Form()) | forms


def _is_whole(column: ColumnType) -> bool:
    if isinstance(column, Date):
        return column.spelling.numeric
    return (
        isinstance(column, Number)
        and column.step.units > 0
        and not column.step.decimals
        and max(map(abs, column.support)) < 2**62
    )


def _made_up(name: str, cells: Mapping[Any, int]) -> Form:
    """A counter in the shape that most values have. Only what they all share is kept of them."""
    total, texts = sum(cells.values()), [str(cell).strip().removesuffix(".0") for cell in cells]
    form, some = Form("counter", rows_each=total / len(cells)), texts[:: 1 + len(texts) // _SHAPED]
    margin = 1 if total < _EXAMINED_ROWS / 2 else 1000  # for the values of rows that were not seen
    if _mostly(_EMAIL, some):
        return form._replace(template=f"made.up.{SLOT}@example.invalid")
    numbered = [found.groups() for found in map(_NUMBERED.fullmatch, texts) if found]
    for (head, tail), count in Counter((a, b) for a, _, b in numbered).most_common(1):
        if 2 * count > len(texts) and (count >= FEWEST_ROWS or not head + tail):
            digits = [middle for a, middle, b in numbered if (a, b) == (head, tail)]
            width, greatest = min(map(len, digits)), max(map(int, digits))
            padded = any(own[0] == "0" and own[1:] for own in digits)
            template = (head + SLOT * width + tail) * bool(head or tail or padded)
            first = _above(greatest * (1 if padded else margin), width)
            return form._replace(template=template, first=first)
    if len(texts) >= 2 * FEWEST_ROWS and (template := _shared_shape(some)):
        pattern = re.compile(re.escape(template).replace(SLOT, "([0-9])"))
        taken = [int("".join(found.groups())) for found in map(pattern.fullmatch, texts) if found]
        if min(taken, default=_MOST_DRAWN) < _MOST_DRAWN:
            form = form._replace(first=_above(max(taken), template.count(SLOT)))
        return form._replace(template=template)
    return form._replace(template=f"made-up {name[:40].replace(SLOT, '')} {SLOT}")


def _mostly(pattern: re.Pattern[str], texts: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts)


def _shared_shape(texts: Sequence[str]) -> str:
    """Of values such as 7590-VHVEG: a slot for each digit, and an X for each letter that varies."""
    hexadecimal = _mostly(_HEXADECIMAL, texts)

    def shape(text: str) -> str:
        return re.sub(r"[^\W_]", "a", text)

    usual, count = Counter(map(shape, texts)).most_common(1)[0]
    if 2 * count <= len(texts) or len(usual) > 128:
        return ""
    alike = [text for text in texts if shape(text) == usual]
    template = ""
    for characters in map(set, zip(*alike, strict=True)):
        if any(map(str.isdigit, characters)) or (hexadecimal and len(characters) > 1):
            template += SLOT
        else:
            template += (
                min(characters)
                if len(characters) == 1
                else "X"
                if min(characters).isupper()
                else "x"
            )
    return template if SLOT in template else ""


def _above(greatest: int, width: int) -> int:
    """Such as 90001: past every real number, and of their width if that leaves room."""
    start = 9 * 10 ** (min(width, _MOST_DIGITS) - 1)
    while start <= greatest and start < 10 ** (_MOST_DIGITS - 1):
        start *= 10
    return int(start) + 1
