"""A file, with the options that settle what is ambiguous in it."""

import os
from collections.abc import Iterable
from typing import Any

from likely.data.sources.options import ReadOptions
from likely.data.table import Table
from likely.errors import DataError


def read(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    drop: int | str | Iterable[int | str] = (),
    ragged: bool = False,
    quotes: bool | None = None,
    encoding: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    keep: str | Iterable[str] = (),
    units: str | Iterable[str] = (),
    sheet: str | int | None = None,
) -> Table:
    """Open a file as data. A plain path needs this only when a message asks for an option.

    Args:
        path: a CSV, TSV, JSON Lines, Parquet, xlsx or npy file, perhaps gzipped; a pattern such
            as "logs/*.csv"; or "-" for standard input.
        separator: the character between cells.
        decimal: "." or ",", the mark that starts a fraction.
        thousands: the mark that groups digits.
        header: whether the first row holds the columns' names.
        skip: how many lines come above the table.
        drop: lines to leave out, by number (from 1) or by the text of their first cell.
        ragged: whether a row with too few cells ends in empty ones.
        quotes: whether a quote that starts a cell encloses it, or is only text, as a ditto mark is.
        encoding: the text's encoding, if it is not UTF-8.
        missing: more cells to read as empty, such as "?" or -999.
        keep: labels to take as they stand, such as "NA" or a last row's "Total".
        units: text to remove from either end of a number, such as "kg".
        sheet: a workbook's sheet, by name or by position from 0.

    >>> read("examples/penguins.csv", missing="?").names[:2]
    ('species', 'island')
    """
    from likely.data.sources.formats import open_path

    if not isinstance(path, str | os.PathLike):
        raise DataError(
            f"lk.read takes a path, not a {type(path).__name__}. Give other data as is."
        )
    options = ReadOptions(
        separator="\t" if separator in ("tab", r"\t") else separator,
        decimal=decimal,
        thousands=thousands,
        header=header,
        skip=skip,
        # A command line gives line numbers as text.
        drop=tuple(int(item) if str(item).isdecimal() else item for item in _several(drop)),
        ragged=ragged,
        quotes=quotes,
        encoding=encoding,
        missing=_several(missing),
        keep=_several(keep),
        units=_several(units),
        sheet=sheet,
    )
    return Table(open_path(path, options))


def _several(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
