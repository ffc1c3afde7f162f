"""Keeping text from running as a spreadsheet formula: an apostrophe goes before it."""

import re

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_HARMLESS = re.compile(r"\s*[-+]?([\d.,]*(e[-+]?\d+)?|inf|infinity|nan)\s*", re.I)
# A spreadsheet takes -$5 and -5% for numbers, and so does any program that reads the rest.
_AMOUNT = re.compile(r"[-+]([$€£¥] ?[\d.,]+|[\d.,]+\s?[$€£¥%])")
# Finds, in cells that each follow a NUL, any that is worth a closer look.
_SUSPECT = re.compile(r"\0(?:[=+@'\s]|-(?![\d.]+\0))")


def guarded(cells: list[str]) -> list[str]:
    """The cells as they are safe to write."""
    joined = "\0" + "\0".join(cells) + "\0"
    signs = joined.encode(errors="replace").translate(None, b"0123456789.\0")
    if len(signs) == joined.count("\0-") or not _SUSPECT.search(
        joined
    ):  # plain numbers are quickest
        return cells
    return [
        "'" + cell if _needs_guard(cell) and not _AMOUNT.fullmatch(cell) else cell for cell in cells
    ]


def unguarded(cells: list[str]) -> list[str]:
    """The inverse of `guarded`."""
    if "'" not in "".join(cells):
        return cells
    return [cell[1:] if cell[:1] == "'" and _needs_guard(cell[1:]) else cell for cell in cells]


def _needs_guard(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _HARMLESS.fullmatch(cell.lstrip("'"))
