"""What needs care in a large text file, found in its bytes far more cheaply than in its cells."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Flags, Integers
from likely.data.sources.origin import Origin


class Irregularities(NamedTuple):
    """Each is false only if the file is sure to be free of it.

    Attributes:
        numbers: cells such as 1_000 or +-1, which DuckDB would take for numbers.
        blank_rows: lines of empty cells.
        open_quotes: lines with an odd number of quotes, as where a cell runs on to the next.
    """

    numbers: bool = True
    blank_rows: bool = True
    open_quotes: bool = True


def irregularities(origin: Origin, separator: str, start: int) -> Irregularities:
    """Those of the bytes from `start` on, which is at or before the first row."""
    if origin.gzipped or not separator.isascii():
        return Irregularities()
    numbers = blank_rows = open_quotes = False
    is_filler = np.isin(np.arange(256), list(f'" \r\n{separator}'.encode()))
    with origin.binary() as file:
        file.seek(start)
        while lines := file.read(2**18) + file.readline(2**22):
            if b"\n" not in lines and b"\r" in lines:  # its lines end in CR alone
                return Irregularities()
            numbers |= b"_" in lines or (b"+" in lines and b"+-" in lines)
            text = np.frombuffer(b"\n" + lines.removesuffix(b"\n") + b"\n\n\n", np.uint8)
            ends = np.flatnonzero(text[:-2] == ord("\n"))
            starts = ends[:-1] + 1
            blank_rows |= bool((is_filler[text[starts]] & is_filler[text[starts + 1]]).any())
            if b'"' in lines:
                open_quotes |= _odd_before(text == ord('"'), ends)
    return Irregularities(numbers, blank_rows, open_quotes)


def _odd_before(flags: Flags, places: Integers) -> bool:
    """Whether an odd number of flags come before any of the places. It counts 64 at a time."""
    words = np.packbits(np.pad(flags, (0, -len(flags) % 64)), bitorder="little").view("<u8")
    through = np.bitwise_count(words).cumsum(dtype=np.uint8)[places >> 6]
    after = np.bitwise_count(words[places >> 6] >> (places & 63).astype(np.uint64))
    return bool(((through - after) & 1).any())
