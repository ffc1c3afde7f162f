"""CSV and its relatives.

The standard library's reader defines what a file means. A large regular file goes through DuckDB,
which is far faster, and which hands back to that reader at the first line that it dislikes.
"""

import csv
import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.data.cells.columns import Cells
from likely.data.cells.formulas import unguarded
from likely.data.sources.grids.grid import HEAD_LINES, GridSource
from likely.data.sources.grids.irregular import irregularities
from likely.data.sources.grids.layout import GridRow, find_separator
from likely.data.sources.options import CELL_OPTIONS, LAYOUT_OPTIONS, ReadOptions
from likely.data.sources.origin import Origin
from likely.data.sources.source import Chunk
from likely.errors import DataError

# Below this size, starting DuckDB takes longer than reading the file without it.
LARGE_BYTES = 500_000
_END = "\0\0end"
_STRAY_QUOTE = "Give the option quotes=False if quotes are only text, as ditto and inch marks are"


class DelimitedSource(GridSource):
    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        options.allow(
            "A text file",
            "separator",
            "ragged",
            "quotes",
            "encoding",
            *LAYOUT_OPTIONS,
            *CELL_OPTIONS,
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
        self._separator = options.separator or find_separator(
            [line.replace('"', "") if options.quotes is False else line for line in head[skip:]]
        )
        self._padded = self._separator == " " or _quotes_follow_spaces(head, self._separator)
        super().__init__(origin.name, options, self._separator)
        self.names = tuple(unguarded(list(self.names)))
        self._headings = unguarded(self._headings)
        # DuckDB skips records rather than lines, so each line above the rows must be one.
        whole = not any(line.count('"') % 2 for line in head[: self.first_line - 1])
        regular = whole and not (self._padded or options.encoding or options.drop)
        self._quick = regular and origin.path.stat().st_size >= LARGE_BYTES
        if self._quick and len(self.names) == 1:  # it would take last blank lines for empty cells
            with origin.binary() as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
                self._quick = not file.read().replace(b"\r\n", b"\n").endswith(b"\n\n")

    def records(self) -> Iterator[GridRow]:
        line = (skip := self.options.skip or 0) + 1
        with self.origin.text(self.options.encoding) as text:
            # A last line of its own shows whether a quote was left open.
            lines = itertools.chain(itertools.islice(text, skip, None), [_END])
            reader = csv.reader(
                lines,
                delimiter=self._separator,
                skipinitialspace=self._padded,
                quoting=csv.QUOTE_NONE if self.options.quotes is False else csv.QUOTE_MINIMAL,
            )
            try:
                for cells in reader:
                    if cells and cells[-1].endswith(_END):
                        if cells == [_END]:
                            return
                        raise csv.Error("a quote is never closed")
                    last = skip + reader.line_num
                    if last > line and not self.options.quotes and self._swallows_rows(cells):
                        raise DataError(
                            f"A quote in line {line} of {self.name} closes only in line {last},"
                            f" which makes one cell of what look like rows. {_STRAY_QUOTE}, or"
                            " quotes=True if it is one cell."
                        )
                    yield GridRow(line, cells)
                    line = last + 1
            except csv.Error as error:
                raise DataError(
                    f"Cannot read line {line} of {self.name}: {error}. {_STRAY_QUOTE}."
                ) from None

    @property
    def _between_cells(self) -> str:
        """A pattern for the separator, but not for a comma in prose, which a space follows."""
        prose = self._separator in ",;" and not self._padded
        return re.escape(self._separator) + "([^ ]|$)" * prose

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a cell of several lines would split into rows as wide as the one it is in."""
        for at, cell in enumerate(cells):
            first, *lines = re.split(r"\r\n?|\n", cell)
            if not lines or (len(cells) == 1 and first and lines[-1]):
                continue
            counts = [line.count(self._separator) for line in (first, *lines)]
            counts[0] += at
            counts[-1] += len(cells) - 1 - at
            full = counts.count(len(cells) - 1)
            rows = len(counts) - lines[:-1].count("")
            if full > rows * 2 / 3 and (len(cells) == 1 or re.search(self._between_cells, cell)):
                return True
        return False

    def cells(self, position: int, values: list[Any], parsed: Floats | None = None) -> Cells:
        return Cells(unguarded(values), self.spellings[position], parsed=parsed)

    def cut(
        self, columns: Sequence[int], verbatim: Collection[int], start: int = 0
    ) -> Iterator[Chunk]:
        if self._quick:
            from likely.data.sources.grids import duck

            with self.origin.unchanged(), suppress(duck.Error), duck.connection() as opened:
                for batch in duck.batches(opened, self._query(columns, verbatim)):
                    start += len(batch[0])
                    yield Chunk(len(batch[0]), list(self._paired(columns, verbatim, iter(batch))))
                return
        yield from super().cut(columns, verbatim, start)

    def _query(self, columns: Sequence[int], verbatim: Collection[int]) -> str:
        """Every cell is read as text. DuckDB casts only those that are plainly numbers."""
        from likely.data.sources.grids import duck

        skipped = sum(self._line_lengths[: self.first_line - 1])
        found = irregularities(self.origin, self._separator, skipped)
        numbers = [self._number(at, found.numbers) for at in set(columns).difference(verbatim)]
        chosen = [
            f"c{at}" if at in verbatim else f"n{at}, if(isfinite(n{at}), NULL, c{at})"
            for at in columns
        ]
        every = [f"c{at}" for at in range(len(self.names))]
        whole_row, kept = f"concat({', '.join(every)})", "true"
        if found.blank_rows and len(every) > 1:
            kept = f"if(c{self._lead} >= '!', true, trim({whole_row}, ' ') <> '')"
        if found.open_quotes and self.options.quotes is None:  # the other reader judges those
            between = duck.literal(self._between_cells if len(every) > 1 else "")
            spans = (
                f"if(contains({c}, chr(10)), regexp_matches({c}, {between}), false)" for c in every
            )
            kept = f"if({' OR '.join(spans)}, error('lines in a cell'), {kept})"
        quote = "''" if self.options.quotes is False else "'\"'"
        # Two steps, since DuckDB is slow to plan a wide SELECT that refers to its own names.
        return f"""
            SELECT {", ".join(chosen)} FROM (SELECT {", ".join(["*", *numbers])} FROM read_csv(
                {duck.one_file(self.origin.path)},
                columns = {{{", ".join(f"{c}: 'VARCHAR'" for c in every)}}},
                delim = {duck.literal(self._separator)}, quote = {quote}, escape = {quote},
                skip = {self.first_line - 1}, header = false, auto_detect = false,
                strict_mode = true, hive_partitioning = false,
                compression = '{"gzip" if self.origin.gzipped else "none"}')
            WHERE {kept})"""

    def _number(self, at: int, wary: bool) -> str:
        """SQL for a column's plain numbers, which is null for its other cells."""
        text, spelling = f"c{at}", self.spellings[at]
        # A leading zero may mark a code. With AND, a wide table would take far longer to plan.
        odd = [f"(c{at} >= '00') = (c{at} < '0:')"]
        if wary:  # it would also take 1_000 and +-1
            odd += [f"contains(c{at}, '_')", f"starts_with(c{at}, '+-')"]
        if spelling.doubtful:
            odd.append(f"contains(c{at}, '{spelling.decimal}')")
        if spelling.decimal == ",":
            text = f"replace(c{at}, ',', '.')"
            odd.append(f"contains(c{at}, '.')")
        return f"if({' OR '.join(odd)}, NULL, TRY_CAST({text} AS DOUBLE)) AS n{at}"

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
