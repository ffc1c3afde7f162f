"""A table laid out by a person, in a text file or on a sheet: titles, header, rows, totals."""

import itertools
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from typing import Any

from likely.data.cells.columns import Cells, Kind, as_cells
from likely.data.cells.evidence import FEW
from likely.data.cells.spelling import folded
from likely.data.sources.grids.conventions import spellings
from likely.data.sources.grids.layout import GridRow, filled_count, find_start, units_row
from likely.data.sources.options import ReadOptions
from likely.data.sources.source import CHUNK_ROWS, Chunk, Source, positional_names
from likely.errors import DataError

HEAD_LINES = 500
_GLANCED_LINES = 200
_TOTAL = re.compile(r"\s*(grand total|totals?|sum|mean|average)\s*:?\s*", re.I)


class GridSource(Source):
    """Finds the table among the records that a subclass reads."""

    replayed = True
    line_word = "line"

    def __init__(self, name: str, options: ReadOptions, separator: str = "") -> None:
        self.name, self.options = name, options
        self._dropped = {folded(item) if isinstance(item, str) else item for item in options.drop}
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
        header, self._glance = list(first.cells), body[:_GLANCED_LINES]
        if self.named:  # a separator may end the header alone
            longest = max((len(record.cells) for record in body), default=len(header))
            while len(header) > longest and not str(header[-1]).strip():
                header.pop()
        self._headings = [str(cell) for cell in header]
        self.names = positional_names(len(header))
        if self.named:
            self.names = _own_names(self._headings)
        columns = itertools.zip_longest(header, *(record.cells for record in body))
        texts = [{cell for cell in column[1:] if isinstance(cell, str)} for column in columns]
        self.spellings = spellings(texts[: len(header)], options, separator)
        self._units = units_row([record.cells for record in self._glance], self.spellings)
        # The first column that is not a blank margin.
        self._lead = min(
            next((at for at, cell in enumerate(record.cells) if str(cell).strip()), len(header) - 1)
            for record in (first, *body)
        )

    @abstractmethod
    def records(self) -> Iterator[GridRow]:
        """Every line's cells, from the top."""

    @property
    def headings(self) -> Sequence[str]:
        return self._headings if self.named else self.names

    def likely_labels(self) -> set[int]:
        found = set()
        for at, spelling in enumerate(self.spellings):
            cells = {row.cells[at] for row in self._glance if at < len(row.cells)}
            if len(cells) <= FEW or not spelling.are_numbers(cells):
                found.add(at)
        return found

    def declared(self, kinds: list[Kind]) -> list[Kind]:
        # pandas and R write their row numbers first, under a blank name.
        if self.named and not self._headings[0].strip() and kinds[0] == "number":
            kinds[0] = "other"
        return kinds

    def place(self, row: int) -> str:
        record = next(itertools.islice(self.body(), row, None), None)
        return self._at(record.line) if record else f"row {row + 1} of {self.name}"

    def _at(self, line: int) -> str:
        return f"{self.line_word} {line} of {self.name}"

    def body(self) -> Iterator[GridRow]:
        """The table's rows, each with a cell for every column."""
        width, dropped, lead = len(self.names), self._dropped, self._lead
        blanks: list[GridRow] = []
        for record in self.records():
            line, cells = record
            if line < self.first_line:
                continue
            if dropped and not dropped.isdisjoint([line, *map(folded, cells[lead : lead + 1])]):
                continue
            if width == 1:  # a blank line is a lone column's empty cell, unless no cell follows
                blanks.append(GridRow(line, self._evened(line, cells)))
                if cells:
                    yield from blanks
                    blanks.clear()
            elif len(cells) != width:
                if filled_count(cells):
                    yield GridRow(line, self._evened(line, cells))
            elif str(cells[lead]).strip(" ") or "".join(map(str, cells)).strip(" "):
                yield record

    def _evened(self, line: int, cells: list[Any]) -> list[Any]:
        width = len(self.names)
        short = 0 < len(cells) < width and not self.options.ragged
        if short or filled_count(cells[width:]):
            remedy = "Check its quotes and the options separator and skip"
            if short:
                remedy = "Give the option ragged=True to read the rest as empty"
            raise DataError(
                f"The rows are ragged: {self._at(line)} has {len(cells)} cells, but the table has"
                f" {width} columns. {remedy}, or leave the line out with the option drop={line}."
            )
        return (cells + [""] * width)[:width]

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        self._refuse_units(columns)
        read = list(columns) if self._lead in columns else [*columns, self._lead]
        # A chunk is held back until it is known whether it is the last.
        for chunk, following in itertools.pairwise(
            itertools.chain(self.cut(read, verbatim), [None])
        ):
            assert chunk is not None
            if following is None:
                self._refuse_totals(as_cells(chunk.columns[read.index(self._lead)]))
            yield Chunk(chunk.rows, chunk.columns[: len(columns)])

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

    def _refuse_units(self, columns: Sequence[int]) -> None:
        """A line of units below the header would otherwise be a row of stray cells."""
        for at in self._units:
            if at in columns:
                line, cells = self._glance[0]
                raise DataError(
                    f"Column {self.names[at]!r} has {cells[at]!r:.60} in {self._at(line)}, which"
                    f" looks like a line of units. Leave it out with the option drop={line}, or"
                    " give the option missing to read such cells as empty."
                )

    def _refuse_totals(self, lead: Cells) -> None:
        """A last row of totals is all numbers, and would otherwise be fitted as an outlier."""
        for cell in lead.values[-3:]:
            is_total = isinstance(cell, str) and _TOTAL.fullmatch(cell)
            if is_total and folded(cell) not in lead.spelling.keep and lead.values.count(cell) == 1:
                line = max(row.line for row in self.body() if row.cells[self._lead] == cell)
                raise DataError(
                    f"Column {self.names[self._lead]!r} has {cell!r} in {self._at(line)},"
                    f" which looks like a row of totals. Leave it out with the option drop={line},"
                    f" or give the option keep={cell.strip()!r} if it is data."
                )


def _own_names(headings: Sequence[str]) -> tuple[str, ...]:
    """A name for each column: a blank one is named by its position, and a repeat is numbered."""
    stripped = [text.strip() for text in headings]
    taken, names = set(stripped), dict[str, None]()
    for text, blank in zip(stripped, positional_names(len(stripped)), strict=True):
        name = text or blank + "_" * (blank in taken)
        if name in names:
            numbered = (f"{text}_{count}" for count in itertools.count(2))
            taken.add(name := next(own for own in numbered if own not in taken))
        names[name] = None
    return tuple(names)
