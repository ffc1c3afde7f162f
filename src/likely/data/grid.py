"""A table laid out by a person, in a text file or on a sheet: titles, header, rows, totals."""

import itertools
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from typing import Any

from likely.data.columns import Cells, Kind
from likely.data.layout import Record, filled_count, find_decimal, find_start
from likely.data.options import Options, folded
from likely.data.source import CHUNK_ROWS, Chunk, Source, distinct_names, positional_names
from likely.errors import DataError

HEAD_LINES = 500
_TOTAL = re.compile(r"\s*(grand total|totals?|sum|mean|average)\s*:?\s*", re.I)


class GridSource(Source):
    """Finds the table among the records that a subclass reads."""

    replayed = True
    line_word = "line"

    def __init__(self, name: str, options: Options) -> None:
        self.name, self.options = name, options
        self._dropped = {*options.drop, *folded(i for i in options.drop if isinstance(i, str))}
        lines = (record for record in self.records() if record.line > (options.skip or 0))
        head = [r for r in itertools.islice(lines, HEAD_LINES) if r.line not in self._dropped]
        first, self.named = find_start(head, options, name)
        body = [record for record in head if record.line >= first.line + self.named]
        if not any(filled_count(record.cells) for record in body) and len(head) < HEAD_LINES:
            raise DataError(
                f"{name} has a header but no rows. If its only line is data, give the option"
                " header=False."
            )
        self.first_line = body[0].line if body else first.line + 1
        header = list(first.cells)
        if self.named:  # a separator may end the header alone
            longest = max((len(record.cells) for record in body), default=len(header))
            while len(header) > longest and not str(header[-1]).strip():
                header.pop()
        self._headings = [str(cell) for cell in header]
        self.names = positional_names(len(header))
        if self.named:
            own = [text.strip() for text in self._headings]
            spare = (blank + "_" * (blank in own) for blank in self.names)
            self.names = distinct_names([a or b for a, b in zip(own, spare, strict=True)], name)
        columns = itertools.zip_longest(header, *(record.cells for record in body))
        marks = [find_decimal(column[1:]) for column in columns][: len(header)]
        usual = set[str]().union(*marks)
        self.spellings = [
            options.spelling("," if (own or usual) == {","} else ".", typeless=True)
            for own in marks
        ]

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every line's cells, from the top."""

    @property
    def headings(self) -> Sequence[str]:
        return self._headings if self.named else self.names

    def kinds(self) -> list[Kind]:
        kinds = super().kinds()
        # pandas and R write their row numbers first, under a blank name.
        if self.named and not self._headings[0].strip() and kinds[0] == "number":
            kinds[0] = "other"
        return kinds

    def place(self, row: int) -> str:
        record = next(itertools.islice(self.body(), row, None), None)
        return self._at(record.line) if record else f"row {row + 1} of {self.name}"

    def _at(self, line: int) -> str:
        return f"{self.line_word} {line} of {self.name}"

    def body(self) -> Iterator[Record]:
        """The table's rows, each with a cell for every column."""
        width, dropped = len(self.names), self._dropped
        for record in self.records():
            line, cells = record
            if line < self.first_line:
                continue
            if dropped and (line in dropped or dropped.intersection(folded(cells[:1]))):
                continue
            if len(cells) == width:
                yield record
            elif filled_count(cells) or width == 1:  # a blank line is a lone column's empty cell
                yield Record(line, self._evened(line, cells))

    def _evened(self, line: int, cells: list[Any]) -> list[Any]:
        width = len(self.names)
        short = 0 < len(cells) < width and not self.options.ragged
        if short or filled_count(cells[width:]):
            remedy = (
                "Give the option ragged=True to read the rest as empty"
                if short
                else "Put quotes around a cell that holds the separator, give the option separator"
            )
            raise DataError(
                f"The rows are ragged: {self._at(line)} has {len(cells)} cells, but the table has"
                f" {width} columns. {remedy}, or leave the line out with the option drop={line}."
            )
        return (cells + [""] * width)[:width]

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        extra = 0 not in columns
        count, last = 0, None
        for chunk in self.cut([0, *columns] if extra else columns, verbatim):
            if last:
                yield Chunk(last.rows, last.columns[extra:])
            count, last = count + chunk.rows, chunk
        if last:
            self._refuse_totals(last.columns[0 if extra else list(columns).index(0)], count)
            yield Chunk(last.rows, last.columns[extra:])

    def cut(
        self, columns: Sequence[int], verbatim: Collection[int], start: int = 0
    ) -> Iterator[Chunk]:
        """The chunks from row `start` on."""
        rows = map(itemgetter(1), itertools.islice(self.body(), start, None))
        size = min(CHUNK_ROWS, 1 + 2**20 // len(self.names))
        while some := list(itertools.islice(rows, size)):
            cells = [self.cells(at, list(map(itemgetter(at), some))) for at in columns]
            yield Chunk(len(some), cells)

    def cells(self, position: int, values: list[Any]) -> Cells:
        return Cells(values, self.spellings[position])

    def _refuse_totals(self, first_column: Any, count: int) -> None:
        """A last row of totals is all numbers, and would otherwise be fitted as an outlier."""
        values, keep = first_column.values, self.spellings[0].keep
        for cell in values[-3:]:
            is_total = isinstance(cell, str) and _TOTAL.fullmatch(cell)
            if is_total and folded([cell])[0] not in keep and values.count(cell) == 1 < count:
                line = max(record.line for record in self.body() if record.cells[0] == cell)
                raise DataError(
                    f"Column {self.names[0]!r} has {cell!r} in {self._at(line)}, which looks like"
                    f" a row of totals. Leave it out with the option drop={line}, or give the"
                    f" option keep={cell.strip()!r} if it is data."
                )
