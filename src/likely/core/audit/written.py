"""What shows only in the cells as they are written: strays, other spellings, and repeated rows."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator

import numpy as np

from likely.arrays import Floats
from likely.core.audit.findings import PLAINLY_WRONG, Finding, Kind, plain, spoken
from likely.core.audit.repeats import Hashes, Repeats
from likely.data.cells.columns import Cells, Column, Numbers, as_cells, is_numeric, shifted
from likely.data.cells.date_columns import Dates
from likely.data.cells.labels import label_key
from likely.data.cells.leniency import Leniency, Uncased
from likely.data.sources.source import Source

_OUTNUMBERED = 4  # times, for a spelling to be a slip


def written_findings(
    source: Source,
    numbers: Collection[str],
    labels: Collection[str],
    leniency: Leniency,
    level: float,
) -> list[Finding]:
    """One pass over every column. The model reads those named as `numbers` or as `labels`."""
    readers: dict[int, Numbers | Dates] = {
        at: Dates(leniency.dates[name], leniency) if name in leniency.dates else Numbers(leniency)
        for at, name in enumerate(source.names)
        if name in numbers
    }
    every, repeats, found, offset = range(len(source.names)), Repeats(), list[Finding](), 0
    for count, columns in source.chunks(every, set(every) - readers.keys()):
        keys, new = np.empty((len(every), count), np.uint64), list[Finding]()
        for at, (name, column) in enumerate(zip(source.names, columns, strict=True)):
            if at in readers:
                read = readers[at].read(column, name, shifted(source.place, offset)).astype(float)
                new += _strays(name, column, read, "date" if name in leniency.dates else "number")
                keys[at] = _number_keys(read)
            elif type(column) is np.ndarray and column.dtype.kind == "f":
                keys[at] = _number_keys(column.astype(float))
            else:
                cells = as_cells(column)
                values, codes = cells.distinct()
                cells = Cells(values, cells.spelling, codes)
                keys[at] = _text_keys(cells)
                if name in labels:
                    new += _respelt(name, cells, leniency.uncased(name))
        found += (one._replace(row=one.row + offset) for one in new)
        repeats.add(keys)
        offset += count
    return found + repeats.findings(level)


def _number_keys(numbers: Floats) -> Hashes:
    return ~(numbers + 0.0).view(np.uint64) * (numbers == numbers)


def _text_keys(cells: Cells) -> Hashes:
    values, codes = cells.distinct()
    keys = [0 if cells.spelling.is_empty(value) else hash(f"{value}.") for value in values]
    return np.array(keys, np.int64).view(np.uint64)[codes]


def _strays(name: str, column: Column, read: Floats, noun: str) -> Iterator[Finding]:
    """The cells that were read as unknown, though they are not empty."""
    rows = np.flatnonzero(np.isnan(read))
    if is_numeric(column):
        rows = rows[np.ma.filled(column[rows] == column[rows], False)]
    if not len(rows):
        return
    cells = as_cells(column)
    for row, cell in zip(rows.tolist(), cells.at(rows), strict=True):
        number = cells.spelling.number(cell)
        if cells.spelling.is_empty(cell) or number != number or number in cells.spelling.sentinels:
            continue
        value, is_amount = plain(cell), noun == "number" and np.isfinite(number or np.nan)
        fault = "is not in the column's unit" if is_amount else f"is not a {noun}"
        note = f"{spoken(value)} {fault}, so it was read as unknown"
        yield Finding(row, name, value, None, PLAINLY_WRONG, Kind.NOT_A_NUMBER, note)


def _respelt(name: str, cells: Cells, uncased: Uncased) -> Iterator[Finding]:
    """The rare spellings that the model reads as a commoner one, such as MALE among male."""
    values, codes = cells.distinct()
    counts, spellings = np.bincount(codes), defaultdict[Hashable, list[int]](list)
    for code, value in enumerate(values):
        if isinstance(value, str) and not cells.spelling.is_empty(value):
            spellings[label_key(value, uncased)].append(code)
    meant = np.full(len(values), -1)
    for alike in spellings.values():
        usual = max(alike, key=counts.__getitem__)
        meant[[code for code in alike if _OUTNUMBERED * counts[code] <= counts[usual]]] = usual
    for row in np.flatnonzero(meant[codes] >= 0).tolist():
        value, expected = plain(values[codes[row]]), plain(values[meant[codes[row]]])
        note = f"{spoken(value)} was read as {spoken(expected)}, which is how most rows write it"
        yield Finding(row, name, value, expected, 1e-4, Kind.MISSPELT, note)
