"""Opening a path as the source that its format needs."""

import glob
import os
from collections.abc import Iterator

import numpy as np

from likely.data.cells.columns import Array
from likely.data.sources.grids.delimited import DelimitedSource
from likely.data.sources.grids.workbook import SheetSource
from likely.data.sources.jsonlines import JsonLinesSource
from likely.data.sources.memory import ArraySource, open_array
from likely.data.sources.options import ReadOptions
from likely.data.sources.origin import Origin
from likely.data.sources.parts import FilesSource
from likely.data.sources.source import Source, StoredChunk
from likely.errors import DataError


def open_path(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Source:
    """A file, the files that match a pattern, or standard input for "-"."""
    name, options = os.path.expanduser(path), options or ReadOptions()
    if os.path.isdir(name):
        example = os.path.join(name, "*.csv")
        raise DataError(f"{name} is a folder. Give a file, or a pattern such as {example}.")
    if name == "-" or os.path.exists(name):  # a[1].csv is a name before it is a pattern
        return _open_file(name, options)
    if "://" in name:
        raise DataError(f"{name} is an address. Only local files are read, so download it first.")
    if not (matches := matching(name)):
        hint = "" if os.sep in name or "." in name else " To give one label, put it in a list."
        raise DataError(f"There is no file {name!r}. Check the path.{hint}")
    return FilesSource([_open_file(match, options) for match in matches], matches)


def matching(path: str) -> list[str]:
    """The path if it exists, and otherwise the files that match it as a pattern."""
    name = os.path.expanduser(path)
    if os.path.exists(name):
        return [name]
    return sorted(filter(os.path.isfile, glob.glob(name, recursive=True)))


def is_table_name(path: str | os.PathLike[str]) -> bool:
    """Whether the name ends as a table's does."""
    suffix = os.path.splitext(str(path).lower().removesuffix(".gz"))[1]
    return suffix in (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".npy")


def _open_file(name: str, options: ReadOptions) -> Source:
    origin = Origin(name)
    with origin.binary() as file:
        start = file.read(8)
    # Standard input has no extension, and each binary format says what it is.
    if start and (origin.suffix == ".parquet" or start.startswith(b"PAR1\x15")):
        from likely.data.sources.parquet import ParquetSource

        return ParquetSource(origin, options)
    if start and (origin.suffix == ".npy" or start.startswith(b"\x93NUMPY")):
        return _open_npy(origin, options)
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) or (start and origin.suffix == ".xlsx"):
        return SheetSource(origin, options)
    if origin.suffix in (".jsonl", ".ndjson", ".json") or start.startswith(b'{"'):
        return JsonLinesSource(origin, options)
    return DelimitedSource(origin, options)


class _Mapped(ArraySource):
    """An npy file, whose cells change if it is written to."""

    def __init__(self, array: Array, origin: Origin) -> None:
        super().__init__(array)
        self._origin = origin

    def stored(self) -> Iterator[StoredChunk]:
        with self._origin.unchanged():
            yield from super().stored()


def _open_npy(origin: Origin, options: ReadOptions) -> Source:
    options.allow("An npy file")
    path = origin.unzipped()
    try:
        array = np.lib.format.open_memmap(path, "r")
        return open_array(array) if array.dtype.names else _Mapped(np.asarray(array), origin)
    except DataError:
        raise
    except (ValueError, SyntaxError) as error:
        raise DataError(
            f"Cannot read {origin.name} as an array: {error}. Save numbers with numpy.save."
        ) from None
