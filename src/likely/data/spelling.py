"""What one cell means. Files, frames, workbooks and lists all cast their cells here."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

Sort = Literal["number", "label", "other", "empty", "mark"]

_MARKERS = frozenset({"na", "n/a", "nan", "-nan", "null", "#n/a", "<na>", "\\n"})
_NARROWED = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_PLAIN = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)", re.I)
# Such as <0.5, $12, (3.5), 45% or 12 kg: meant as a number, though not readable as one.
_DRESSED = re.compile(
    r"[-+−(<>≤≥~=$€£¥'\s]*[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?[-)]?(\s*[%$€£¥*]|\s[^\d\s]{1,4})?"
)
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{2,4}|\d\d?:\d\d)([T :].*)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}({0}\d{{2,3}})*{0}\d{{3}}({1}\d*)?"


def is_null(cell: Any) -> bool:
    """Whether the cell is None, NaN or a data frame's own missing value."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, float | Decimal | np.generic) and bool(cell != cell)


def folded(text: Any) -> str:
    """Text without differences that mean nothing: case, outer spaces, composition and width."""
    text = str(text)
    if not text.isascii():  # NFKC would also turn 10² into 102
        text = unicodedata.normalize("NFC", text).translate(_NARROWED)
    return text.strip().casefold()


def is_grouped(text: str, thousands: str, decimal: str) -> bool:
    """Whether the text is a number with that mark between its thousands."""
    return bool(re.fullmatch(_GROUPED.format(re.escape(thousands), re.escape(decimal)), text))


@dataclass(frozen=True)
class Spelling:
    """How a source writes numbers and empty cells. The fields are the options of `read`.

    Attributes:
        file: whether the cells come from a file, where `read` can settle what is ambiguous.
        typeless: whether the format has no null, so that `NA` is empty among labels too.
    """

    decimal: str = "."
    thousands: str | None = None
    missing: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    units: tuple[str, ...] = ()
    file: bool = False
    typeless: bool = False

    @cached_property
    def sentinels(self) -> list[float]:
        """The numbers, such as -999, that stand for an empty cell."""
        return [number for text in self.missing if (number := self._parsed(text)) is not None]

    def is_empty(self, cell: Any) -> bool:
        """Whether the cell holds no label."""
        if not isinstance(cell, str):
            return is_null(cell) or (isinstance(cell, Real) and cell in self.sentinels)
        text = folded(cell)
        if not text or text in self.missing:
            return True
        return self.typeless and text in _MARKERS and text not in self.keep

    def number(self, cell: Any) -> float | None:
        """The cell as a number: NaN if it is empty, and None if it is something else."""
        if isinstance(cell, str):
            text = folded(cell)
            if not text or text in _MARKERS or text == "none" or text in self.missing:
                return math.nan
            return float(text == "true") if text in ("true", "false") else self._parsed(text)
        if is_null(cell):
            return math.nan
        if isinstance(cell, np.timedelta64) or not isinstance(cell, Real | Decimal | np.bool_):
            return None
        try:
            return float(cell)
        except OverflowError:
            return math.inf

    def _parsed(self, text: str) -> float | None:
        for unit in self.units:
            text = text.removeprefix(unit).removesuffix(unit).strip()
        text = text.replace("−", "-")
        if self.thousands:
            text = re.sub(r"\s", " ", text)  # spreadsheets group with no-break spaces
            if is_grouped(text, self.thousands, self.decimal):
                text = text.replace(self.thousands, "")
        if self.decimal != ".":
            if "." in text:
                return None
            text = text.replace(self.decimal, ".")
        return float(text) if _PLAIN.fullmatch(text) else None

    def sort(self, cell: Any) -> Sort:
        """What the cell says about its column. A "mark", such as `?`, would fit any column."""
        if self.is_empty(cell):
            return "empty"
        if isinstance(cell, bool | np.bool_):
            return "label"
        number = self.number(cell)
        if not isinstance(cell, str):
            return "other" if number is None and not isinstance(cell, complex) else "number"
        text = cell.strip()
        if text.casefold() in ("true", "false"):
            return "label"
        if number is not None:
            return "mark" if math.isnan(number) else "number"
        if _DATE.fullmatch(text):
            return "other"
        if _DRESSED.fullmatch(text):
            return "number"
        return "label" if any(map(str.isalnum, text)) else "mark"

    def remedy(self, cell: Any, column: str) -> str:
        """What to do about a cell that should be a number and is not."""
        if isinstance(cell, complex):
            return "Complex numbers cannot be modelled. Give their real and imaginary parts."
        if not self.file or not isinstance(cell, str):
            return "Correct the cell or make it empty, or leave the column out."
        text = cell.strip()
        if folded(text) == folded(column):
            return "The header is repeated there. Leave such lines out with the option drop."
        for mark, other in (",.", ".,", " .", " ,", "'."):
            if is_grouped(re.sub(r"\s", " ", text), mark, other):
                fraction = mark in ",." and text.count(mark) == 1 and other not in text
                advice = f", or decimal={mark!r} if it starts a fraction" if fraction else ""
                return f"Give the option thousands={mark!r} if that mark groups digits{advice}."
        if _PLAIN.fullmatch(text.replace(",", ".")):
            return f"Give the option decimal={',' if ',' in text else '.'!r}, or correct the cell."
        unit = re.fullmatch(r"([$€£¥])\s*[-\d.,]+|[-\d.,]+\s*([^\d\s.,]+)", text)
        if unit:
            return f"Give the option units={unit[1] or unit[2]!r} to read the number alone."
        return (
            f"Give the option missing={text!r} to read it as empty, or the option drop to leave"
            " out a line of units, totals or notes. Or leave the column out."
        )


PYTHON = Spelling()
