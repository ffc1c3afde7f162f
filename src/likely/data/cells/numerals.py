"""The parts of a written number: its sign, its currency or percent sign, and its grouped digits."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_CURRENCIES = (
    "aed|ars|aud|brl|cad|chf|clp|cny|czk|dkk|egp|eur|gbp|hkd|huf|idr|ils|inr|jpy|kes|krw|mxn|myr"
    "|ngn|nok|nzd|pln|ron|sar|sek|sgd|thb|twd|uah|usd|vnd|zar|kr|zł|kč"
)
# A currency's letters stand apart from the digits, since CAD12 may be a part's code.
_UNIT = re.compile(
    rf"(?:us|au|ca|nz|hk|[acrs])?\$|[€£¥₹₩₽₺₪฿%]|\b(?:{_CURRENCIES})(?= )|(?<= )(?:{_CURRENCIES})\b"
)
_PARTS = re.compile(r"(\D*?)([.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)(\D*)", re.I)
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("", "-"): -1, ("(", ")"): -1}
_TYPED = str.maketrans("\u2212\u2013\u2019\xa0\u2009\u202f", "--'   ")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}({0}\d{{2,3}})*{0}\d{{3}}({1}\d*)?"


class Numeral(NamedTuple):
    """A number as written. `digits` still have their decimal and grouping marks."""

    sign: int
    digits: str
    unit: str


class Amount(float):
    """A number that was written with a currency or a percent sign."""

    unit: str


def unit_of(number: float | None) -> str:
    return number.unit if isinstance(number, Amount) else ""


def numeral(text: str, ignored: Sequence[str] = ()) -> Numeral | None:
    """The parts of folded text such as "-$1,200", "(4.1%)" or "120.96-", less `ignored` units."""
    text = text.translate(_TYPED)
    if not (parts := _PARTS.fullmatch(text)):
        # A spreadsheet's accounting format shows 0 as a dash beside the currency.
        currency = text.strip("- ")
        is_zero = text.count("-") == 1 and currency != "%" and _UNIT.fullmatch(currency)
        return Numeral(1, "0", currency) if is_zero else None
    around = f"{parts[1]}0{parts[3]}"
    for own in ignored:
        around = around.replace(own, "", 1)
    unit = found[0] if (found := _UNIT.search(around)) else ""
    before, _, after = around.replace(unit, "", 1).replace(" ", "").partition("0")
    sign = _SIGNS.get((before, after))
    return Numeral(sign, parts[2], unit) if sign else None


def written_like(digits: str, example: str) -> str:
    """Digits, perhaps after a minus, with the unit that `example` has before or after its own."""
    parts = _PARTS.fullmatch(example.strip().translate(_TYPED))
    if not parts:
        return digits
    before, after = (re.sub("[-+()]", "", parts[at]) for at in (1, 3))
    if any(map(str.isalpha, before)):  # a spreadsheet would take -USD 5 for a formula
        return before + digits + after
    return "-" * digits.startswith("-") + before + digits.removeprefix("-") + after


def is_grouped(digits: str, thousands: str, decimal: str) -> bool:
    """Whether the digits have that mark between their thousands."""
    return bool(re.fullmatch(_GROUPED.format(re.escape(thousands), re.escape(decimal)), digits))


def is_ambiguous(digits: str) -> bool:
    """Whether the one mark might as well group thousands as start a fraction, as in 1,250."""
    return bool(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits))


def evident_grouping(digits: str, decimal: str) -> str | None:
    """The mark that can only be grouping these digits, as the comma of 1,234.5 or 1,234,567."""
    for mark in ",.' ".replace(decimal, ""):
        if mark in digits and is_grouped(digits, mark, decimal):
            # Several points or spaces may be an address or a telephone number.
            return mark if decimal in digits or (mark in ",'" and digits.count(mark) > 1) else None
    return None
