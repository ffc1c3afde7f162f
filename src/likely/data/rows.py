"""Chosen columns of a source, checked and cut into blocks of a fixed size."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from likely.arrays import Label
from likely.data.block import Block
from likely.data.cells.columns import Array, Numbers, Place, refuse_infinity, shifted
from likely.data.cells.date_columns import Dates
from likely.data.cells.labels import Vocabulary
from likely.data.cells.leniency import STRICT, Leniency
from likely.data.cells.units import Unit
from likely.data.sources.source import Source
from likely.data.spool import Spool
from likely.errors import DataError

# Weights or side values: a column's position, one number for all rows, or one for each.
PerRow: TypeAlias = int | float | Array
# Some rows, as their number and an array for each column, then for the weights and side values.
Run: TypeAlias = tuple[int, list[Array]]

_CHECKED_CELLS = 2**18  # at a time, so that their flags stay in cache


class Rows:
    """The rows that a fit or a question reads, any number of times. Made by `Table.rows`."""

    remote = False  # whether `fold` sends its work to Dask workers
    in_memory = False

    def __init__(
        self,
        source: Source,
        names: tuple[str, ...],
        positions: Sequence[int | None],
        vocabularies: Mapping[int, Vocabulary],
        weights: PerRow | None,
        side: Mapping[str, PerRow],
        leniency: Leniency = STRICT,
    ) -> None:
        self.names = names
        self.named, self.in_memory = source.named, source.in_memory
        self._source = source
        self._vocabularies = vocabularies
        self._weighted = weights is not None
        self._side = tuple(side)
        extras = [] if weights is None else [("weights", weights)]
        extras += side.items()
        # A matrix's rows are taken whole, and only a few labels or absent columns are patched in.
        self._matrix, self._patched = source.matrix, list[int]()
        if leniency.dates or leniency.units or (leniency.strays and _has_infinity(self._matrix)):
            self._matrix = None  # its cells need casting
        if self._matrix is not None and (vocabularies or None in positions):
            patched = [k for k, at in enumerate(positions) if at is None or k in vocabularies]
            if 2 * len(patched) < len(positions):
                last = self._matrix.shape[1] - 1
                self._picked = _as_slice(
                    [min(k, last) if at is None else at for k, at in enumerate(positions)]
                )
                self._patched, positions = patched, [positions[k] for k in patched]
                vocabularies = {patched.index(k): own for k, own in vocabularies.items()}
            else:
                self._matrix = None
        elif self._matrix is not None:
            self._picked, positions = _as_slice(positions), ()
        # Whether a pass must first look for infinity. One that would notice it may clear this.
        self.unchecked = self._matrix is not None
        self._width, self._whole = len(positions), not (extras or positions)
        self.units: dict[str, Unit] = {}  # of the columns that a whole pass found to have one
        read = partial(
            _runs, source, positions, vocabularies, extras, self._weighted, leniency, self.units
        )
        self._runs: Iterable[Run] | None = None
        self._read = read
        if source.in_memory:
            self._runs = list(read()) if positions or extras else [(source.count or 0, [])]
        elif source.replayed:
            self._runs = Spool(read, lambda run: sum(array.nbytes for array in run[1]))

    def once(self) -> "Rows":
        """These rows, keeping nothing for a second pass."""
        if not self.in_memory:
            self._runs = None
        return self

    @property
    def count(self) -> int | None:
        """The number of rows, or None until a pass has counted them."""
        return self._source.count

    @property
    def side_names(self) -> tuple[str, ...]:
        return self._side

    @property
    def censored(self) -> bool:
        """Whether each cell is only a lower bound, with the upper one among the side values."""
        return "upper" in self._side or "observed" in self._side

    @property
    def labels(self) -> dict[int, tuple[Label, ...]]:
        """For each label column, by position, the labels met so far."""
        return {at: vocabulary.labels for at, vocabulary in self._vocabularies.items()}

    @property
    def merged_labels(self) -> tuple[tuple[str, str], ...]:
        """A few of the texts that were read as a label in another case, each with that label."""
        pairs = (pair for own in self._vocabularies.values() for pair in own.merged.items())
        return tuple(itertools.islice(pairs, 100))

    def place(self, row: int) -> str:
        """How a message names the row at this position."""
        return self._source.place(row)

    def blocks(self, size: int) -> Iterator[Block]:
        """Every row in order, `size` at a time, whatever the source's own batches."""
        if self.unchecked:
            self._refuse_infinity()
        if self._matrix is not None and self._whole and 0 < len(self._matrix) <= size:
            return iter((self._block([[]], 0, len(self._matrix)),))
        return itertools.starmap(self._block, self._cuts(size))

    def deferred(self, size: int) -> Iterator[Callable[[], Block]]:
        """For rows `in_memory`, a call that gives each block, on any thread."""
        if self.unchecked:
            self._refuse_infinity()
        return (partial(self._block, *cut) for cut in self._cuts(size))

    def glance(self, size: int) -> Block | None:
        """At most `size` of the first rows, if there are any."""
        return next(self.blocks(size), None)

    def _refuse_infinity(self) -> None:
        if self._matrix is not None and self._matrix.dtype.kind == "f":
            step = 1 + _CHECKED_CELLS // self._matrix.shape[1]
            for start in range(0, len(self._matrix), step):
                cells = self._matrix[start : start + step, self._picked]
                if self._patched:
                    if not np.count_nonzero(np.isinf(cells)):
                        continue
                    cells = cells.copy()
                    cells[:, self._patched] = 0
                refuse_infinity(cells, self.names, shifted(self._source.place, start))
        self.unchecked = False

    def _cuts(self, size: int) -> Iterator[tuple[list[list[Array]], int, int]]:
        offset = held = 0
        pieces: list[list[Array]] = []
        for count, arrays in self._read() if self._runs is None else self._runs:
            start = 0
            while start < count:
                stop = min(count, start + size - held)
                pieces.append([array[start:stop] for array in arrays])
                held += stop - start
                start = stop
                if held == size:
                    yield pieces, offset, held
                    pieces, offset, held = [], offset + held, 0
            if held and not self.in_memory:  # a reader may refill one buffer each time
                pieces[-1] = [array.copy() for array in pieces[-1]]
        if held:
            yield pieces, offset, held

    def _block(self, pieces: list[list[Array]], offset: int, count: int) -> Block:
        cells = None
        if self._matrix is not None:
            cells = self._matrix[offset : offset + count, self._picked]
            if cells.dtype != np.float64 or self._patched:
                cells = cells.astype(np.float64)
            if not pieces[0]:
                return Block(cells, None, offset)
        elif len(pieces) == len(pieces[0]) == self._width == 1 and self.in_memory:
            return Block(pieces[0][0].astype(float, copy=False)[:, None], None, offset, self.labels)
        values = np.empty((len(pieces[0]), count))
        for row, parts in zip(values, zip(*pieces, strict=True), strict=True):
            np.concatenate(parts, out=row)
        width = self._width
        if cells is not None and width:
            cells[:, self._patched] = values[:width].T
        return Block(
            values[:width].T if cells is None else cells,
            values[width] if self._weighted else None,
            offset,
            self.labels,
            dict(zip(self._side, values[width + self._weighted :], strict=True)),
        )


def _has_infinity(matrix: Array | None) -> bool:
    if matrix is None or matrix.dtype.kind != "f" or not matrix.size:
        return False
    return any(np.isinf(extreme.reduce(matrix, axis=None)) for extreme in (np.fmin, np.fmax))


def _as_slice(positions: Any) -> slice | list[int]:
    """Evenly spaced columns as a slice, which NumPy takes without a copy."""
    if isinstance(positions, range):
        return slice(positions.stop)
    if not positions:
        return slice(0)
    first = positions[0]
    step = (positions[-1] - first) // max(1, len(positions) - 1) or 1
    stop = first + step * len(positions)
    if positions != list(range(first, stop, step)):
        return positions
    return slice(first, stop if stop >= 0 else None, step)


def _runs(
    source: Source,
    positions: Sequence[int | None],
    vocabularies: Mapping[int, Vocabulary],
    extras: Sequence[tuple[str, PerRow]],
    weighted: bool,
    leniency: Leniency,
    units: dict[str, Unit],
) -> Iterator[Run]:
    """One pass over the source, in which every cell is cast and checked."""
    given = [*positions, *(value for _, value in extras)]
    wanted = sorted({at for at in given if isinstance(at, int)})
    verbatim = {at for index in vocabularies if (at := positions[index]) is not None}
    numbers: list[Numbers | Dates] = [Numbers(leniency) for _ in positions]
    numbers += [Numbers(STRICT) for _ in extras]
    for index, at in enumerate(positions):
        if at is not None and (spelling := leniency.dates.get(source.names[at])):
            numbers[index] = Dates(spelling, leniency)
    offset = 0
    for count, columns in source.chunks(wanted, verbatim):
        place = shifted(source.place, offset)
        read = dict(zip(wanted, columns, strict=True))
        arrays: list[Array] = []
        for index, value in enumerate(given):
            if isinstance(value, int):
                cast = vocabularies[index].codes if index in vocabularies else numbers[index].read
                arrays.append(cast(read[value], source.names[value], place))
            elif isinstance(value, np.ndarray):
                arrays.append(value[offset : offset + count])
            else:
                arrays.append(np.broadcast_to(np.nan if value is None else value, count))
        offset += count
        if all(len(array) == count for array in arrays):  # else count on, for the message
            if weighted:
                _check_weights(arrays[len(positions)], place)
            yield count, arrays
    source.count = offset
    for at, column in zip(positions, numbers, strict=False):
        if at is not None and isinstance(column, Numbers) and column.unit:
            units[source.names[at]] = column.unit
    if leniency.strays:
        for column in numbers:
            column.warn()
    for name, value in extras:
        if isinstance(value, np.ndarray) and len(value) != offset:
            raise DataError(
                f"The length of {name} is {len(value):,}, but the data has {offset:,} rows."
                " Give one value for each row."
            )


def _check_weights(weights: Array, place: Place) -> None:
    if len(weights) and not weights.min() >= 0:
        row = int(np.argmin(weights >= 0))
        fault = "missing (NaN)" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise DataError(
            f"The weight of {place(row)} is {fault}. The weights are frequencies:"
            " give each row 0 or more, where 0 leaves it out."
        )
