"""How each column of a text file or a sheet writes its cells, as its first rows show."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from likely.data.cells.numerals import evident_grouping, is_ambiguous, numeral
from likely.data.cells.spelling import TYPELESS, Spelling, folded
from likely.data.sources.options import ReadOptions

_POINTED = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
_UNTELLING = re.compile(r"-?(\d+|[1-9]\d{0,2}\.\d{3})")
_FRACTION = re.compile(r"[\d.,' ]*([.,])\d+(e[-+]?\d+)?")
# What would be an empty cell, and the codes among which it is one more: Namibia, North America,
# sodium.
_LIKE_CODES = {
    "NA": re.compile("[A-Z]{2}|EMEA|APAC|APJ|LATAM|MENA|ANZ"),
    "Na": re.compile("[A-Z][a-z]?"),
    "na": re.compile("[a-z]{2}"),
}
_LETTERS = re.compile(r"\s*[A-Za-z]{1,2}\s*")


def spellings(
    columns: Sequence[Collection[str]], options: ReadOptions, separator: str
) -> list[Spelling]:
    """A spelling for each column, from the distinct texts among its first cells."""
    ignored = options.spelling().units
    digits = [_telling_digits(texts, ignored) for texts in columns]
    marks = list(map(_decimal_marks, digits))
    usual = set[str]().union(*marks)
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    unsettled = len(usual) != 1 if separator == ";" else usual == {","}
    unsettled &= not (options.decimal or options.thousands)
    found = []
    for texts, numerals, own in zip(columns, digits, marks, strict=True):
        spelling = options.spelling("," if (own or usual) == {","} else ".", typeless=True)
        groupings = (evident_grouping(some, spelling.decimal) for some in numerals)
        found.append(
            replace(
                spelling,
                thousands=spelling.thousands or next(filter(None, groupings), None),
                doubtful=unsettled and not own,
                codes=_codes(texts),
            )
        )
    return found


def _telling_digits(texts: Collection[str], ignored: Sequence[str]) -> list[str]:
    """The digits of a column's numbers. Of those with a plain decimal point, one says it all."""
    rest = list(itertools.filterfalse(_POINTED.fullmatch, texts))
    telling = itertools.filterfalse(_UNTELLING.fullmatch, rest)
    found = [parts.digits for text in telling if (parts := numeral(folded(text), ignored))]
    return found if len(rest) == len(texts) else [*found, "0.5"]


def _decimal_marks(numerals: Sequence[str]) -> set[str]:
    """The marks that some of a column's numbers can only be using to start a fraction."""
    marks = set()
    for digits in numerals:
        fraction = _FRACTION.fullmatch(digits)
        if fraction and digits.count(fraction[1]) == 1 and not is_ambiguous(digits):
            marks.add(fraction[1])
    return marks


def _codes(texts: Collection[str]) -> frozenset[str]:
    """The spellings of NA that most of the column's other labels look like."""
    if not any(map(_LETTERS.fullmatch, texts)):
        return frozenset()
    labels = [text.strip() for text in texts if not TYPELESS.is_empty(text)]
    return frozenset(
        code
        for code, like in _LIKE_CODES.items()
        if 2 * sum(bool(like.fullmatch(own)) and own.lower() != "no" for own in labels)
        > len(labels)
    )
