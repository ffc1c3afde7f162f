"""CSV and its relatives.

The standard library's reader defines what a file means. A large regular file goes through DuckDB,
which is far faster, and which hands back to that reader at the first line that it dislikes.
"""

import csv
import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.columns import Cells
from likely.data.formulas import unguarded
from likely.data.grid import HEAD_LINES, GridSource
from likely.data.layout import Record, find_separator
from likely.data.options import CELL_OPTIONS, LAYOUT_OPTIONS, Options
from likely.data.origin import Origin
from likely.data.source import Chunk
from likely.errors import DataError

# Below this size, starting DuckDB takes longer than reading the file without it.
LARGE_BYTES = 500_000
_END = "\0\0end"


class DelimitedSource(GridSource):
    def __init__(self, origin: Origin, options: Options) -> None:
        options.allow(
            "A text file", "separator", "ragged", "encoding", *LAYOUT_OPTIONS, *CELL_OPTIONS
        )
        self.origin = origin
        skip = options.skip or 0
        with origin.text(options.encoding) as text:
            head = list(itertools.islice(text, skip + HEAD_LINES))
        if any("\0" in line for line in head):
            raise DataError(
                f"{origin.name} is not a table of text. If it is UTF-16, give the option"
                " encoding='utf-16-le'. Otherwise save it as CSV, Parquet or xlsx."
            )
        self._line_lengths = list(map(len, head))  # in characters, so never more than in bytes
        self._separator = options.separator or find_separator(head[skip:])
        self._padded = self._separator == " " or _quotes_follow_spaces(head, self._separator)
        super().__init__(origin.name, options)
        self.names = tuple(unguarded(list(self.names)))
        self._headings = unguarded(self._headings)
        # DuckDB skips records rather than lines, so each line above the rows must be one.
        whole = not any(line.count('"') % 2 for line in head[: self.first_line - 1])
        regular = whole and not (self._padded or options.encoding or options.drop)
        self._quick = regular and origin.path.stat().st_size >= LARGE_BYTES

    def records(self) -> Iterator[Record]:
        line = (skip := self.options.skip or 0) + 1
        with self.origin.text(self.options.encoding) as text:
            # A last line of its own shows whether a quote was left open.
            lines = itertools.chain(itertools.islice(text, skip, None), [_END])
            reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=self._padded)
            try:
                for cells in reader:
                    if cells and cells[-1].endswith(_END):
                        if cells == [_END]:
                            return
                        raise csv.Error("a quote is never closed")
                    yield Record(line, cells)
                    line = skip + reader.line_num + 1
            except csv.Error as error:
                raise DataError(
                    f"Cannot read line {line} of {self.name}: {error}. Check its quotes."
                ) from None

    def cells(self, position: int, values: list[Any], parsed: Floats | None = None) -> Cells:
        return Cells(unguarded(values), self.spellings[position], parsed=parsed)

    def cut(
        self, columns: Sequence[int], verbatim: Collection[int], start: int = 0
    ) -> Iterator[Chunk]:
        if self._quick:
            from likely.data import duck

            with self.origin.unchanged(), suppress(duck.Error), duck.connection() as opened:
                for batch in duck.batches(opened, self._query(columns, verbatim)):
                    start += len(batch[0])
                    yield Chunk(len(batch[0]), list(self._paired(columns, verbatim, iter(batch))))
                return
        yield from super().cut(columns, verbatim, start)

    def _query(self, columns: Sequence[int], verbatim: Collection[int]) -> str:
        """Every cell is read as text. DuckDB casts only those that are plainly numbers."""
        from likely.data import duck

        chosen, wary = [], not set(columns) <= set(verbatim) and self._may_have_odd_numbers()
        for at in columns:
            # It would also take 1_000 and +-1, and a point where the decimal mark is a comma.
            text = f"c{at}"
            odd = f"contains(c{at}, '_') OR starts_with(c{at}, '+-')" if wary else "false"
            if self.spellings[at].decimal == ",":
                text, odd = f"replace(c{at}, ',', '.')", f"{odd} OR contains(c{at}, '.')"
            number = f"if({odd}, NULL, TRY_CAST({text} AS DOUBLE)) AS n{at}"
            chosen.append(
                f"c{at}" if at in verbatim else f"{number}, if(isfinite(n{at}), NULL, c{at})"
            )
        types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(self.names)))
        return f"""
            SELECT {", ".join(chosen)} FROM read_csv(
                {duck.one_file(self.origin.path)}, columns = {{{types}}},
                delim = {duck.literal(self._separator)}, quote = '"', escape = '"',
                skip = {self.first_line - 1}, header = false, auto_detect = false,
                strict_mode = true, hive_partitioning = false,
                compression = '{"gzip" if self.origin.gzipped else "none"}')"""

    def _may_have_odd_numbers(self) -> bool:
        """Searching the rows' bytes for "_" and "+-" is far cheaper than searching each cell."""
        if self.origin.gzipped:
            return True
        with self.origin.binary() as file:
            file.seek(sum(self._line_lengths[: self.first_line - 1]))
            last = b""
            while some := file.read(2**18):
                if b"_" in some or last + some[:1] == b"+-" or (b"+" in some and b"+-" in some):
                    return True
                last = some[-1:]
        return False

    def _paired(
        self, columns: Sequence[int], verbatim: Collection[int], batch: Iterator[Any]
    ) -> Iterator[Cells]:
        for at in columns:
            if at in verbatim:
                yield self.cells(at, next(batch))
                continue
            parsed, texts = np.ma.filled(next(batch), np.nan), next(batch)
            rest = np.flatnonzero(~np.isfinite(parsed))
            parsed[rest] = np.nan
            yield self.cells(at, list(map(texts.__getitem__, rest.tolist())), parsed)


def _quotes_follow_spaces(lines: Sequence[str], separator: str) -> bool:
    outside = "".join(lines).split('"')[:-1:2]
    return any(text.endswith(" ") and text.rstrip(" ")[-1:] in separator + "\n" for text in outside)
