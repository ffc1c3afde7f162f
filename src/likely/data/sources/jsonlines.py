"""JSON Lines: one object on each line."""

import itertools
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from likely.data.cells.columns import Cells
from likely.data.sources.memory import gathered
from likely.data.sources.options import CELL_OPTIONS, ReadOptions
from likely.data.sources.origin import Origin
from likely.data.sources.source import CHUNK_ROWS, Chunk, Source, distinct_names
from likely.data.spool import BYTES_PER_TEXT, Spool
from likely.errors import DataError

_Run = tuple[int, dict[str, list[Any]]]


class JsonLinesSource(Source):
    """Parsed whole when opened, since any line may bring a new column."""

    replayed = True

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        options.allow("A JSON Lines file", "encoding", *CELL_OPTIONS)
        self._origin, self._encoding = origin, options.encoding
        self._spelling = options.spelling()
        self._parsed = Spool(self._parse, lambda run: BYTES_PER_TEXT * run[0] * len(run[1]))
        names: dict[str, None] = {}
        self.count = 0
        for rows, columns in self._parsed:
            names.update(dict.fromkeys(columns))
            self.count += rows
        if not self.count:
            raise DataError(f"{origin.name} is empty: it has no rows to read. Check the file.")
        self.names = distinct_names(list(names), origin.name)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._origin.text(self._encoding) as text:
            yield from ((number, line) for number, line in enumerate(text, 1) if line.strip())

    def _parse(self, fraction: Callable[[str], Any] = float) -> Iterator[_Run]:
        decode = json.JSONDecoder(parse_float=fraction).decode
        records = itertools.starmap(partial(self._record, decode), self._lines())
        while some := list(itertools.islice(records, CHUNK_ROWS)):
            yield len(some), gathered(some)

    def _record(self, decode: Callable[[str], Any], number: int, line: str) -> dict[str, Any]:
        try:
            record = decode(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            fault = f"is not valid JSON ({cause})"
        else:
            if isinstance(record, dict):
                return record
            fault = "is not an object"
        raise DataError(
            f"Line {number} of {self._origin.name} {fault}. JSON Lines has one object on each"
            ' line, such as {"x": 1.5, "y": "a"}.'
        )

    def chunks(self, columns: Sequence[int], verbatim: Collection[int] = ()) -> Iterator[Chunk]:
        return self._chunks(self._parsed, columns)

    def stored(self) -> Iterator[Chunk]:
        return self._chunks(self._parse(_exact), range(len(self.names)))

    def _chunks(self, runs: Iterable[_Run], columns: Sequence[int]) -> Iterator[Chunk]:
        for rows, parsed in runs:
            values = [parsed.get(self.names[at]) or [None] * rows for at in columns]
            yield Chunk(rows, [Cells(cells, self._spelling) for cells in values])

    def place(self, row: int) -> str:
        number, _ = next(itertools.islice(self._lines(), row, None))
        return f"line {number} of {self._origin.name}"


def _exact(text: str) -> float | Decimal:
    """A fraction as a float, unless that would lose some of its digits."""
    number = float(text)
    kept = len(text) <= 16 or repr(number) == text or "e" in text.lower()
    return number if kept else Decimal(text)
