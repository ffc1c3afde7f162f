"""What the workbook reader cannot see in an xlsx file: formulas that were never calculated."""

import posixpath
import re
import zipfile
from typing import IO, TypeAlias
from xml.etree import ElementTree

# A cell's row and column, from 0.
Position: TypeAlias = tuple[int, int]

_WORKBOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(rb"[<:]f[ >/]")


def unstored_formulas(file: IO[bytes], sheet: str) -> list[Position]:
    """Where a sheet has formulas without values, as a program that cannot calculate leaves them."""
    if not zipfile.is_zipfile(file):
        return []
    with zipfile.ZipFile(file) as archive:
        if not {_WORKBOOK, _LINKS} <= set(archive.namelist()):
            return []
        book = ElementTree.fromstring(archive.read(_WORKBOOK))
        path = _sheet_path(book, ElementTree.fromstring(archive.read(_LINKS)), sheet)
        if path not in archive.namelist() or not _FORMULA.search(archive.read(path)):
            return []
        with archive.open(path) as cells:
            values = _formula_values(cells)
    # XlsxWriter stores 0 for every formula, and asks for them all to be calculated on opening.
    stale = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    if stale and set(values.values()) == {"0"}:
        return list(values)
    return [position for position, value in values.items() if value is None]


def _sheet_path(book: ElementTree.Element, links: ElementTree.Element, name: str) -> str:
    sheet = next(own for own in book.iterfind(".//{*}sheet") if own.get("name") == name)
    ids = [value for key, value in sheet.items() if key.endswith("}id")]
    target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _formula_values(sheet: IO[bytes]) -> dict[Position, str | None]:
    values: dict[Position, str | None] = {}
    row = -1
    for _, element in ElementTree.iterparse(sheet):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                value = cell.findtext("{*}v")
                # A formula may give empty text, and its cell then has the type of text.
                values[row, column] = value if value or cell.get("t") == "str" else None
        element.clear()
    return values


def _column(reference: str) -> int:
    """The column, from 0, of a reference such as "AB12"."""
    letters = reference.rstrip("0123456789").upper()[::-1]
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters)) - 1
