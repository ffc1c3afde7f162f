"""Telling a column's kind from its cells."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from likely.arrays import Floats
from likely.data.cells.columns import Cells, Column, Kind, as_cells, empties, is_numeric
from likely.data.cells.numerals import Amount
from likely.data.cells.spelling import Sort, is_padded

# A column's kind follows from this many filled cells. Any later cell is checked as it is read.
EVIDENCE = 200_000
FEW = 20  # distinct values, which may then be categories
_KEPT = 1000  # distinct values of each sort
_MOST_UNITS = 5  # that the measurements of one column might be mixed in
_RANGE = re.compile(r"\d+ ?\+|\d+ ?(-|\u2013|to) ?\d+")
_POSTCODE = re.compile(r"\d{5}-\d{4}")
_LIST = re.compile(r"\d+((, \d+)+|([.,]\d+){2,})")
_CODE = re.compile(
    r"\d+(?!K$|M$|KG$)([A-Z]{1,2}|[a-d])|([A-Z]{1,3}|[a-z])-?\d+[A-Z]?|\d+(-\d+){2,}"
)


@dataclass
class KindEvidence:
    """The evidence for a column's kind, gathered a run of cells at a time.

    Attributes:
        cells: how many there are of each sort.
        distinct: some of the values of each sort.
        words: how often some of the texts occur that cannot be read as numbers.
        whole: whether all the numbers are bare and whole, and none is negative.
        padded: the most digits of any number with a leading zero.
        least: the smallest number without one.
    """

    cells: Counter[Sort] = field(default_factory=Counter)
    distinct: defaultdict[Sort, set[object]] = field(default_factory=lambda: defaultdict(set))
    words: Counter[str] = field(default_factory=Counter)
    whole: bool = True
    padded: int = 0
    least: float = math.inf

    def add(self, column: Column) -> None:
        for start in range(0, len(column) if isinstance(column, np.ndarray) else 1, EVIDENCE):
            if not self.settled:
                self._add(column if isinstance(column, Cells) else column[start : start + EVIDENCE])

    def _add(self, column: Column) -> None:
        if is_numeric(column):
            # One filled cell is enough, and is nearly always near the top.
            if any(not empties(part, part).all() for part in (column[:8], column)):
                self.cells["label" if column.dtype.kind == "b" else "number"] += EVIDENCE
            return
        cells = as_cells(column)
        if cells.parsed is not None:
            plain = cells.parsed[~np.isnan(cells.parsed)]
            self.cells["number"] += len(plain)
            self._add_numbers(plain)
        values, codes = cells.distinct()
        counts = np.bincount(codes, minlength=len(values)).tolist()
        numbers = []
        for value, count in zip(values[:EVIDENCE], counts, strict=False):
            sort, number = cells.spelling.sorted_number(value)
            self.cells[sort] += count
            if sort == "number" and number is not None:
                self.whole &= type(number) is not Amount
                if is_padded(value):
                    self.padded = max(self.padded, len(value.strip()))
                else:
                    numbers.append(number)
            elif sort not in ("empty", "mark") and len(self.distinct[sort]) < _KEPT:
                self.distinct[sort].add(text := str(value).strip())
                if sort != "other" and not cells.spelling.needs_marks(value):
                    self.words[text] += count
        self._add_numbers(np.array(numbers, float))

    def _add_numbers(self, numbers: Floats) -> None:
        if len(self.distinct["number"]) < _KEPT:
            spread = numbers[:: 1 + len(numbers) // (2 * _KEPT)]
            self.distinct["number"].update(np.unique(spread).tolist())
        if self.whole and len(numbers):
            self.least = min(self.least, numbers.min())
            self.whole = self.least >= 0 and bool((np.floor(numbers) == numbers).all())

    @property
    def filled(self) -> int:
        return self.cells["number"] + self.cells["label"] + self.cells["other"]

    @property
    def settled(self) -> bool:
        return self.filled >= EVIDENCE

    @property
    def kind(self) -> Kind:
        numbers, labels, others = self.cells["number"], self.cells["label"], self.cells["other"]
        distinct = Counter({sort: len(values) for sort, values in self.distinct.items()})
        # One word, such as "ND", may outnumber the measurements that it stands among.
        varied = distinct["number"] > 5 * (distinct["label"] + distinct["other"])
        if numbers and (numbers >= labels + others or varied):
            free_text = distinct["label"] > FEW and labels > numbers / 10
            coded = self._are_codes or self._are_compounds or self._are_categories
            return "label" if free_text or coded else "number"
        if others > labels:
            return "other"
        return "label" if labels or self.cells["mark"] else "empty"

    @property
    def _are_codes(self) -> bool:
        """Whole numbers padded to one width, as 01432 is, or beside 136A or 98115-4820."""
        if not self.whole:
            return False
        if self.padded and self.least >= 10 ** min(self.padded - 1, 300):
            return True
        codes = [count for word, count in self.words.items() if _CODE.fullmatch(word)]
        lone_slip = len(codes) < 2 and sum(codes) < self.filled / 100
        return not lone_slip or any(map(_POSTCODE.fullmatch, self.words))

    @property
    def _are_compounds(self) -> bool:
        """Lists or versions, as "2, 5" or 3.1.1, or digits before many endings, as 1019 BX."""
        lists = sum(count for word, count in self.words.items() if _LIST.fullmatch(word))
        endings = {word.split()[-1] for word in self.words if word[0].isdigit() and " " in word}
        return lists > self.filled / 10 or (
            len(endings) > _MOST_UNITS and self.distinct["number"] <= self.words.keys()
        )

    @property
    def _are_categories(self) -> bool:
        """A few recurring values of which some are not numbers, such as 0, 1, 2 and 3+."""
        numbers = len(self.distinct["number"] - self.words.keys())
        if not self.words or numbers + len(self.words) > FEW:
            return False
        if any(map(_RANGE.fullmatch, self.words)):
            return True
        worded = self.words.total()
        recurring = max(self.words.values()) > 1 and self.filled - worded >= 2 * numbers
        return recurring and (numbers <= 5 or worded >= self.filled / 100)
