"""What a column's name, or the form of its text, suggests."""

import re
from collections.abc import Sequence

from likely.arrays import Label

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFIER_ENDS = frozenset(
    [
        "id",
        "ids",
        "uid",
        "uuid",
        "guid",
        "pid",
        "sid",
        "key",
        "index",
        "row",
        "rownames",
        "serial",
        "no",
        "nr",
        "ref",
        "ssn",
        "iban",
        "passport",
        "isbn",
        "imei",
        "vin",
        "phone",
        "telephone",
        "mobile",
        "fax",
    ]
)
_JOINED_IDENTIFIER = re.compile(
    r"(user|cust|customer|client|pat|patient|person|subj|subject|case|order|account|member|emp|"
    r"employee|student|household|hh|session|device|record|row|item|product|transaction)(id|no)"
)
_OWNERS = frozenset(
    [
        "user",
        "customer",
        "client",
        "patient",
        "person",
        "account",
        "order",
        "invoice",
        "employee",
        "member",
        "card",
        "phone",
        "ticket",
        "policy",
        "serial",
        "tracking",
    ]
)
_PERSONAL_WORDS = frozenset(
    [
        "name",
        "surname",
        "firstname",
        "lastname",
        "fullname",
        "username",
        "login",
        "email",
        "address",
        "user",
        "customer",
        "client",
        "patient",
        "person",
        "employee",
        "member",
        "owner",
        "contact",
        "token",
    ]
)
_CODE_WORDS = frozenset(["zip", "zipcode", "postcode", "postal", "fips", "sku"])
_CLOCK_WORDS = frozenset(
    ["year", "yr", "time", "timestamp", "date", "period", "t", "seq", "sequence"]
)
_PERSONAL_TEXT = re.compile(
    r"[^@\s]+@[^@\s]+\.[^@\s]+"  # email
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}"  # UUID or hash
    r"|(\d{1,3}\.){3}\d{1,3}|([0-9a-f]{0,4}:){5,7}[0-9a-f]{1,4}"  # network address
    r"|\+\d[\d ()./-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|\d{3}-\d\d-\d{4}"  # telephone or SSN
    r"|(\d{4}[ -]){3}\d{4}|[a-z]{2}\d\d( ?[a-z0-9]{2})( ?\d){10,}",  # card or IBAN
    re.IGNORECASE,
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def names_identifier(name: str) -> bool:
    """Such as `id`, `customerID` or `order_number`."""
    *first, last = words_of(name) or [""]
    numbered = last in ("number", "num", "code") and bool(first) and first[-1] in _OWNERS
    return numbered or last in _IDENTIFIER_ENDS or bool(_JOINED_IDENTIFIER.fullmatch(last))


def names_person(name: str) -> bool:
    """Such as `name` or `customer`, if the column holds text."""
    return (words_of(name) or [""])[-1] in _PERSONAL_WORDS


def names_code(name: str) -> bool:
    return not _CODE_WORDS.isdisjoint(words_of(name))


def names_clock(name: str) -> bool:
    return not _CLOCK_WORDS.isdisjoint(words_of(name))


def are_personal(labels: Sequence[Label]) -> bool:
    """Whether many are email addresses, telephone numbers, or the like."""
    some = labels[:: 1 + len(labels) // 50]
    matches = sum(bool(_PERSONAL_TEXT.fullmatch(str(label)[:200])) for label in some)
    return 4 * matches > len(some)
