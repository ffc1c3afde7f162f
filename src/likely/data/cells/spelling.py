"""What one cell means. Files, frames, workbooks and lists all cast their cells here."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from likely.data.cells.numerals import Amount, evident_grouping, is_ambiguous, is_grouped, numeral

Sort = Literal["number", "label", "other", "empty", "mark"]

_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!")
_MARKERS = frozenset({"na", "n/a", "nan", "-nan", "null", "<na>", "\\n", *_SHEET_ERRORS})
_NO_NUMBER = _MARKERS | {"", "none", "."}
_MONTHS = "jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec"
_NARROWED = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_PLAIN = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)", re.I)
_BARE = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
# Digits in groups that no number has, such as +44 20 7946 0034.
_TELEPHONE = re.compile(r"(?=(\D*\d){8})(?!\+?[1-9]\d{0,2}( \d{3})+$)\+?\d+( \d+)+")
# Such as <0.5, 1,250 or 12 kg: meant as a number, though not readable as one. Marks that neither
# group thousands nor start a fraction make it a version, an address or a list, as in 3.1.1.
_DRESSED = re.compile(
    r"[-+−(<>≤≥~=$€£¥'\s]*(?=[.,]?\d)"
    r"(\d*|\d{1,3}(,\d\d)*(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*)"
    r"((?!(?P=mark))[.,]\d*)?(e[-+]?\d+)?\s*[-)]?"
    rf"(\s*[%$€£¥*]|\s(?!({_MONTHS})\b)[^\d\s]{{1,4}})?",
    re.I,
)
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{2,4}|\d\d?:\d\d"
    rf"|(\d\d?[-. ]+({_MONTHS})[a-z]*|({_MONTHS})[a-z]*\.? \d\d?)[-,. ]+\d{{2,4}})([T :].*)?",
    re.I,
)


def is_null(cell: Any) -> bool:
    """Whether the cell is None, NaN or a data frame's own missing value."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, float | Decimal | np.generic) and bool(cell != cell)


def trimmed(text: Any) -> str:
    """Text without differences that never mean anything: outer spaces, composition and width."""
    text = str(text)
    if not text.isascii():  # NFKC would also turn 10² into 102
        text = unicodedata.normalize("NFC", text).translate(_NARROWED)
    return text.strip()


def folded(text: Any) -> str:
    """Trimmed text without differences of case."""
    return trimmed(text).casefold()


def is_padded(cell: Any) -> bool:
    """Whether the cell is digits with a leading zero, which a number would not keep."""
    return isinstance(cell, str) and "00" <= (text := cell.strip()) < "0:" and text.isdecimal()


@dataclass(frozen=True)
class Spelling:
    """How a source writes numbers and empty cells. The fields are the options of `read`.

    Attributes:
        file: whether the cells come from a file, where `read` can settle what is ambiguous.
        typeless: whether the format has no null, so that `NA` is empty among labels too.
        codes: what is a label in this column though it is empty in others, such as `NA`.
        doubtful: whether nothing settles the decimal mark, so that `1.250` is refused.
        declared: whether the cells are a categorical column's, and so each its own label.
    """

    decimal: str = "."
    thousands: str | None = None
    missing: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    units: tuple[str, ...] = ()
    file: bool = False
    typeless: bool = False
    codes: frozenset[str] = frozenset()
    doubtful: bool = False
    declared: bool = False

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
        is_marker = self.typeless and text in _MARKERS
        return is_marker and text not in self.keep and cell.strip() not in self.codes

    def surely_labels(self, texts: set[str]) -> bool:
        """Whether none of these folded texts can be empty."""
        return texts.isdisjoint(["", *self.missing, *_MARKERS])

    def number(self, cell: Any) -> float | None:
        """The cell as a number: NaN if it is empty, and None if it is something else."""
        if isinstance(cell, str):
            text = folded(cell)
            if text in _NO_NUMBER or text in self.missing:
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

    def are_numbers(self, cells: Iterable[Any]) -> bool:
        """Whether every cell is a number or empty, and none is padded as a code is."""
        if self.decimal == "." and self.thousands != "." and not self.doubtful:
            cells = (c for c in cells if not (type(c) is str and _BARE.fullmatch(c)))
        return not any(is_padded(cell) or self.number(cell) is None for cell in cells)

    def _parsed(self, text: str) -> float | None:
        for unit in self.units:
            text = text.removeprefix(unit).removesuffix(unit).strip()
        if self.thousands != "." and self.decimal == "." and _PLAIN.fullmatch(text):
            return None if self.doubtful and is_ambiguous(text.lstrip("+-")) else float(text)
        if not (parts := numeral(text, self.units)):
            return None
        sign, digits, unit = parts
        if self.doubtful and is_ambiguous(digits):
            return None
        thousands = self.thousands or evident_grouping(digits, self.decimal)
        # Money seldom has a third decimal place, but a file's 1,789 € may be the price of fuel.
        if (
            not thousands
            and unit not in ("", "%")
            and not (self.file and unit == "€" and "," in digits)
        ):
            thousands = "," if self.decimal == "." else "."
        if thousands and is_grouped(digits, thousands, self.decimal):
            digits = digits.replace(thousands, "")
        if self.decimal != ".":
            digits = "" if "." in digits else digits.replace(self.decimal, ".")
        if not _PLAIN.fullmatch(digits):
            return None
        if not unit:
            return sign * float(digits)
        amount = Amount(sign * float(digits))
        amount.unit = unit
        return amount

    def sort(self, cell: Any) -> Sort:
        """What the cell says about its column. A "mark", such as `?`, would fit any column."""
        return self.sorted_number(cell)[0]

    def sorted_number(self, cell: Any) -> tuple[Sort, float | None]:
        """The cell's sort, and its value if that is "number" and it can be read as one."""
        if self.is_empty(cell):
            return "empty", None
        if isinstance(cell, bool | np.bool_):
            return "label", None
        number = self.number(cell)
        if not isinstance(cell, str):
            return "other" if number is None and not isinstance(cell, complex) else "number", number
        text = cell.strip()
        if text.casefold() in ("true", "false") or text in self.codes:
            return "label", None
        if number is not None:
            return "mark" if math.isnan(number) else "number", number
        if _DATE.fullmatch(text):
            return "other", None
        if _TELEPHONE.fullmatch(text):
            return "label", None
        if _DRESSED.fullmatch(text) or self.needs_marks(text):
            return "number", None
        return "label" if any(map(str.isalnum, text)) else "mark", None

    def needs_marks(self, cell: Any) -> bool:
        """Whether the cell would be a number if its mark were known to group digits."""
        return bool(self._grouping(cell)) and self.number(cell) is None

    def _grouping(self, cell: Any) -> tuple[str, str] | None:
        """A mark that may be grouping the cell's digits, and those digits."""
        if isinstance(cell, str) and (parts := numeral(folded(cell), self.units)):
            for mark, decimal in (",.", ".,", " .", " ,", "'."):
                if is_grouped(parts.digits, mark, decimal):
                    return mark, parts.digits
        return None

    def remedy(self, cell: Any, column: str) -> str:
        """What to do about a cell that should be a number and is not."""
        if isinstance(cell, complex):
            return "Complex numbers cannot be modelled. Give their real and imaginary parts."
        if folded(cell) in ("yes", "no", "y", "n"):
            return "Write 1 for yes and 0 for no, or true and false."
        if not self.file or not isinstance(cell, str):
            return "Correct the cell or make it empty, or leave the column out."
        text = cell.strip()
        if folded(text) == folded(column):
            return "The header is repeated there. Leave such lines out with the option drop."
        if self.needs_marks(cell) and (grouping := self._grouping(cell)):
            mark, digits = grouping
            advice = f", or decimal={mark!r} if it starts a fraction" * is_ambiguous(digits)
            return f"Give the option thousands={mark!r} if that mark groups digits{advice}."
        if _PLAIN.fullmatch(text.replace(",", ".")):
            return f"Give the option decimal={',' if ',' in text else '.'!r}, or correct the cell."
        unit = re.fullmatch(r"([$€£¥])\s*[-\d.,]+|[-\d.,]+\s*([^-+()\d\s.,][^\d\s.,]*)", text)
        if unit:
            return f"Give the option units={unit[1] or unit[2]!r} to read the number alone."
        return (
            f"Give the option missing={text!r} to read it as empty, or the option drop to leave"
            " out a line of units, totals or notes. Or leave the column out."
        )


PYTHON = Spelling()
TYPELESS = Spelling(typeless=True)
DECLARED = Spelling(declared=True)
