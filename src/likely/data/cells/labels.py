"""Turning a column of labels into codes."""

import itertools
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.data.cells.columns import Array, Cells, Column, Place, as_cells, shifted
from likely.data.cells.leniency import Uncased
from likely.data.cells.spelling import Spelling, trimmed
from likely.data.sources.source import CHUNK_ROWS
from likely.errors import DataError

# A number as a program prints it. "007" and "1.10" are codes, and stay apart from 7 and 1.1.
_PRINTED = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.0|(\.[0-9]*[1-9]))?")
_LETTERS = re.compile(r"[^\W_]+(?:'[^\W_]+)?")
_SHORT_WORDS = frozenset({"no", "ok", "of", "on", "or", "to", "up", "ja", "sí", "да"})
# Letters that spell no word: a genotype or a rating such as AAbb or AAA, or any without a vowel.
_NO_WORD = re.compile(r"((.)\2+)+|[^aeiouy\x80-\U0010ffff]+")
_RESPELLED = re.compile(r"\0( |-?[0-9]+\.|-0)")  # padding, or a number with other spellings
_WHOLE = re.compile(r"-?\d+")
_MANY = 256  # distinct values


def label_key(label: Any, uncased: Uncased = "words") -> Hashable:
    """What two spellings of one label share: "Yes" and " yes", "1" and 1, "true" and True."""
    if not isinstance(label, str):
        # These have one spelling, which is how a text file holds them.
        if type(label).__name__ not in ("Interval", "Period", "UUID", "date"):
            return label
        label = str(label)
    text = trimmed(label)
    if uncased == "all":
        text = text.casefold()
    elif uncased == "words" and not (text.islower() and text.isascii()):
        text = _LETTERS.sub(_uncased_word, text)
    if printed := _PRINTED.fullmatch(text):
        return float(text) if printed[3] else int(text.removesuffix(".0"))
    return {"true": True, "false": False}.get(text.lower(), text)


def _uncased_word(found: re.Match[str]) -> str:
    """A word loses its case. A code or a symbol, such as Aa or mW, means something by it."""
    letters, lower = found[0], found[0].casefold()
    cased_as_word = letters.isupper() or letters[1:].islower()
    is_word = len(lower) > 2 and lower.replace("'", "").isalpha() and not _NO_WORD.fullmatch(lower)
    return lower if cased_as_word and (is_word or lower in _SHORT_WORDS) else letters


class Vocabulary:
    """One column's labels: those known beforehand, then new ones in order of first appearance.

    Attributes:
        merged: the label for which each text in another case was read.
    """

    def __init__(self, known: Iterable[Label], uncased: Uncased = "words") -> None:
        self.labels, self.uncased = tuple(known), uncased
        self.merged: dict[str, str] = {}
        self._declared: dict[Label, int] = {}  # the codes of new labels from a categorical column
        self._met: tuple[Spelling | None, dict[Hashable, int]] = None, {}  # the codes of texts

    @cached_property
    def _exact(self) -> dict[Label, int]:
        """The codes of the labels that were known before any was looked up."""
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        return {self._key(label): code for label, code in reversed(self._exact.items())}

    def _key(self, label: Label) -> Hashable:
        return label_key(label, self.uncased)

    def find(self, label: Label) -> int | None:
        """The position of the label that this is a spelling of, if there is one."""
        return self._exact[label] if label in self._exact else self._codes.get(self._key(label))

    def spelled(self, label: Label) -> Label:
        """The label as it is spelled here, or as it is if it is new."""
        return label if (code := self.find(label)) is None else self.labels[code]

    def extend(self, other: "Vocabulary") -> None:
        """Add what a worker's copy has met."""
        known, new = len(self.labels), list[Label]()
        for label in other.labels:
            if label not in self._exact:
                self._add(label, label in other._declared, known, new)
        self.labels += tuple(new)
        self.merged |= {text: str(self.spelled(own)) for text, own in other.merged.items()}

    def _add(self, value: Any, declared: bool, known: int, new: list[Label]) -> int:
        """The code of a value, which is appended to `new` unless it spells an earlier label."""
        unused = known + len(new)
        code = self._codes.setdefault(self._key(value), unused)
        if isinstance(value, np.generic) and value.dtype.kind in "biufc":
            value = value.item()  # not a timedelta64, which would lose its unit
        label = str.strip(value) if isinstance(value, str) else value
        if code < unused:
            earlier = self.labels[code] if code < known else new[code - known]
            if not (isinstance(label, str) and isinstance(earlier, str)):
                return code
            if trimmed(label) == trimmed(earlier):
                return code
            if not (declared and earlier in self._declared):
                self.merged[label] = earlier
                return code
            if label in self._declared:
                return self._declared[label]
        if declared:
            self._declared[label] = unused
        new.append(label)
        return unused

    def codes(self, column: Column, name: str, place: Place) -> Floats:
        """Each cell's position among the labels, or NaN where it is empty."""
        if _is_long(column) and not _is_numeric(column):  # keeps the work in cache
            return np.concatenate(
                [
                    self.codes(column[start : start + CHUNK_ROWS], name, shifted(place, start))
                    for start in range(0, len(column), CHUNK_ROWS)
                ]
            )
        only = column[0] if isinstance(column, np.ndarray) and len(column) == 1 else None
        if type(only) is str and only in self._exact:  # one row, as in a stream of updates
            return np.array([self._exact[only]], float)
        cells, places = _distinct_numbers(column) or (as_cells(column), None)
        values, positions = cells.distinct() if places is None else (cells.values, places)
        kinds = set(map(type, values)) if len(values) > _MANY else set()
        whole = kinds == {int} and not cells.spelling.sentinels
        if not self.labels and (whole or (kinds == {str} and _are_apart(values, cells.spelling))):
            self.labels = tuple(values)
            if cells.spelling.declared and not whole:
                self._declared.update(zip(values, itertools.count(), strict=False))
            for lookup in ("_exact", "_codes"):  # they are made afresh only if more cells come
                self.__dict__.pop(lookup, None)
            return positions.astype(float, copy=False)
        if whole:
            return self._whole_codes(values, positions)
        codes, met = np.full(len(values), np.nan), {}
        unread: Iterable[int] = range(len(values))
        if kinds == {str}:  # each text is read only once
            if self._met[0] != cells.spelling:
                self._met = cells.spelling, {}
            met = self._met[1]
            codes = np.fromiter(map(met.get, values, itertools.repeat(np.nan)), float, len(values))
            unread = np.flatnonzero(np.isnan(codes)).tolist()
        new: list[Label] = []
        try:
            for position in unread:
                value = values[position]
                if not isinstance(value, Hashable) or (
                    isinstance(value, float) and np.isinf(value)
                ):
                    raise DataError(
                        f"Column {name!r} has {value!r:.60} in"
                        f" {place(int(np.argmax(positions == position)))}, which cannot be a"
                        " label. Give text, a finite number or a boolean."
                    )
                if value in self._exact:
                    codes[position] = self._exact[value]
                elif not cells.spelling.is_empty(value):
                    declared = cells.spelling.declared
                    codes[position] = met[value] = self._add(value, declared, len(self.labels), new)
        finally:
            self.labels += tuple(new)
        return codes.take(positions.astype(np.intp, copy=False))

    def _whole_codes(self, values: Sequence[int], positions: Array) -> Floats:
        """The same for distinct whole numbers, each of which is its own key."""
        new = [*itertools.filterfalse(self._codes.__contains__, values)]
        self._codes.update(zip(new, itertools.count(len(self.labels)), strict=False))
        self.labels += tuple(new)
        codes = np.array([self._exact.get(value, self._codes[value]) for value in values], float)
        return codes.take(positions.astype(np.intp, copy=False))


def _are_apart(texts: Sequence[str], spelling: Spelling) -> bool:
    """Whether each text is sure to be a label of its own, just as it is spelled."""
    joined = "\0".join(["", *texts, ""])
    if not joined.isascii() or _RESPELLED.search(joined) or " \0" in joined:
        return False
    folded = set(joined[1:-1].lower().split("\0"))
    plain = joined.replace("\0", "").isprintable() and joined.count("\0") == len(texts) + 1
    return plain and len(folded) == len(texts) and spelling.surely_labels(folded)


def _is_long(column: Column) -> TypeGuard[Array]:
    return isinstance(column, np.ndarray) and len(column) > CHUNK_ROWS


def _is_numeric(column: Column) -> TypeGuard[Array]:
    return type(column) is np.ndarray and column.dtype.kind in "biuf"


def _distinct_numbers(column: Column) -> tuple[Cells, Array] | None:
    """A numeric array's distinct values and each cell's place, with no Python object for a cell."""
    if not _is_numeric(column) or len(column) < 1000:
        return None
    if len(column) >= CHUNK_ROWS // 2:  # where hashing is worth loading a kernel for
        from likely.kernels.groups import factorise

        wide = np.ascontiguousarray(column, float if column.dtype.kind == "f" else np.int64)
        places, firsts = np.empty(len(column)), np.empty(len(column), np.int64)
        count = factorise(wide.view(np.int64), places, firsts)
        return Cells(column[firsts[:count]].tolist()), places
    values = np.unique(column)
    positions = np.searchsorted(values, column)
    first = np.full(len(values), len(column))
    np.minimum.at(first, positions, np.arange(len(column)))
    order = np.argsort(first)
    return Cells(values[order].tolist()), np.argsort(order)[positions]


def in_order(labels: Any) -> tuple[Label, ...]:
    """Labels sorted, with numbers and the text of numbers in numeric order."""
    return tuple(sorted(labels, key=_rank))


def sorted_with_positions(labels: Sequence[Label]) -> tuple[tuple[Label, ...], Integers]:
    """Many labels `in_order`, and the position that each one had."""
    kinds = set(map(type, labels))
    if kinds <= {int} and (numbers := np.array(labels)).dtype.kind == "i":
        order = numbers.argsort()
        return tuple(numbers[order].tolist()), order
    words = kinds == {str} and not any(map(_WHOLE.fullmatch, labels))  # type: ignore[arg-type]
    ranks: Any = labels if words else [*map(_rank, labels)]
    positions = sorted(range(len(labels)), key=ranks.__getitem__)
    return tuple(map(labels.__getitem__, positions)), np.array(positions, np.int64)


def _rank(label: Any) -> tuple[int, float, str]:
    numeric = isinstance(label, int | Real) or str(label).removeprefix("-").isdecimal()
    return (0, float(label), str(label)) if numeric else (1, 0, str(label))
