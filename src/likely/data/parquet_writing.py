"""Rows as a Parquet file. It takes two steps, since a column's type depends on every row."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from likely.data import duck
from likely.data.columns import as_list, is_numeric
from likely.data.parquet import ParquetSource, scan
from likely.data.parts import FilesSource
from likely.data.printing import Page, is_typeless, printed
from likely.data.source import Source

# The types that text is stored as if every cell matches. A leading zero or 19 digits keep it text.
_NARROWER = {
    "BOOLEAN": "true|false",
    "BIGINT": r"0|-?[1-9]\d{0,17}",
    "DOUBLE": r"-?(0|[1-9]\d{0,14}|(0|[1-9]\d*)\.\d+)([eE][-+]?\d\d?)?|-?\d(\.\d+)?e[-+]\d+",
}


def parquet_bytes(pages: Iterable[Page], source: Source | None) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="likely-") as folder:
        whole = Path(folder, "whole.parquet")
        try:
            with duck.connection() as opened:
                query = _staged(opened, pages, _originals(source), Path(folder))
                opened.execute(f"COPY ({query}) TO {duck.literal(str(whole))} (FORMAT parquet)")
        except duck.Error as error:  # such as a full disk
            raise OSError(f"Cannot write Parquet: {error}") from None
        with whole.open("rb") as file:
            yield from iter(lambda: file.read(2**22), b"")


def _originals(source: Source | None) -> list[Path]:
    """The input's files if they are Parquet too, so that its columns keep their exact types."""
    files = source.files if isinstance(source, FilesSource) else [source]
    paths = [file.path for file in files if isinstance(file, ParquetSource)]
    return paths if len(paths) == len(files) else []


def _staged(opened: Any, pages: Iterable[Page], originals: list[Path], folder: Path) -> str:
    """Write each page to a file of its own, and return the query that joins them up."""
    parts: list[Path] = []
    loose: set[int] = set()
    page = Page(["empty"], ["empty"], [])
    for page in pages:
        staged = (page.fresh or [0]) if originals else range(len(page.columns))
        columns: dict[str, Any] = {}
        for at in staged:
            column = page.columns[at]
            columns[f"c{at}"] = column if is_numeric(column) else printed(column)
            types = set() if is_numeric(column) else set(map(type, as_list(column)))
            if is_typeless(column) or types - {str, type(None)}:
                loose.add(at)
        parts.append(folder / f"{len(parts)}.parquet")
        duck.relation(opened, columns).write_parquet(str(parts[-1]))
    if not parts:
        return f"FROM {scan(originals)}" if originals else "SELECT NULL AS empty WHERE false"
    chosen = []
    for at, name in enumerate(page.names):
        value = f"new.c{at}::{_narrowest(opened, parts, at)}" if at in loose else f"new.c{at}"
        if originals and at not in page.fresh:
            value = f"old.{duck.identifier(name)}"
        chosen.append(f"{value} AS {duck.identifier(name)}")
    joined = f"POSITIONAL JOIN {scan(originals)} AS old" if originals else ""
    return f"SELECT {', '.join(chosen)} FROM {scan(parts)} AS new {joined}"


def _narrowest(opened: Any, parts: list[Path], at: int) -> str:
    for kind, pattern in _NARROWER.items():
        misfit = f"NOT regexp_full_match(c{at}::VARCHAR, '{pattern}')"
        if not opened.sql(f"SELECT 1 FROM {scan(parts)} WHERE {misfit} LIMIT 1").fetchall():
            return kind
    return "VARCHAR"
