"""Deciding how to read each column of a table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.core.estimator import IDENTIFIERS
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block
from likely.data.cells.dates import DateSpelling, is_pattern, spelling_of
from likely.data.cells.labels import in_order
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.data.survey import EVENLY, survey
from likely.data.table import Table
from likely.errors import DataError, unknown
from likely.models.mixture.trimming import subsample
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.columns.date import Date
from likely.models.table.columns.labels import Labels
from likely.models.table.columns.number import Number
from likely.models.table.reading import identifiers
from likely.models.table.reading.association import LazyFeatures
from likely.models.table.reading.dates import doubt_year, numeric_spelling, read_date
from likely.models.table.reading.names import names_identifier
from likely.models.table.reading.numbers import read_number, sentinels_of

TYPES = ("number", "label", "date", "identifier", "constant", "ignore")
FREE_TEXT, AS_ASKED = "free text", "as asked"
MOST_LABELS = 10_000
SAMPLED_ROWS = 8192
_SEARCHED_ROWS = 2**20  # for a date that shows which is the day and which the month


class Reading(NamedTuple):
    """The columns' types, why others were left out, and a sample of the former's cells."""

    columns: dict[str, ColumnType]
    left_out: dict[str, str]
    sample: Block


def checked_types(types: Any) -> None:
    if not isinstance(types or {}, Mapping):
        raise DataError(f"types must be a dict such as {{'year': 'number'}}, not {types!r}.")
    for wanted in (types or {}).values():
        if wanted not in TYPES and not (isinstance(wanted, str) and "%" in wanted):
            raise unknown("type", wanted, TYPES)
        if not is_pattern(wanted):
            raise DataError(f"{wanted!r} is no pattern of dates, such as '%d/%m/%Y %H:%M'.")


def read_columns(
    table: Table, names: Sequence[str], types: Mapping[Any, str], weights: Any
) -> Reading:
    """`types` overrules how some columns are read."""
    asked = dict(zip(table.find(list(types)), types.values(), strict=True))
    reader = _Reader(table, asked, weights)
    for name in names:
        reader.glance(name)
    found = reader.read([name for name in names if name not in reader.left_out])
    return found._replace(left_out={n: found.left_out[n] for n in names if n in found.left_out})


class _Reader:
    """Sorts columns into numbers, `labels`, `dates` and those `left_out`, and then types them."""

    def __init__(self, table: Table, asked: Mapping[str, str], weights: Any) -> None:
        self.table, self.asked, self.weights, self.kinds = table, asked, weights, table.kinds()
        self.left_out: dict[str, str] = {}
        self.dates: dict[str, DateSpelling] = {}
        self.labels: dict[str, Sequence[Label]] = {}
        texts = [n for n, kind in self.kinds.items() if kind in ("label", "other")]
        texts = [n for n in texts if asked.get(n) not in ("ignore", "identifier", "number")]
        self.first = table.first_cells(texts, SAMPLED_ROWS)

    def glance(self, name: str) -> None:
        """The first rows find dates and free text, before those can fill memory as labels."""
        asked, kind = self.asked.get(name), self.kinds[name]
        first = self.first.get(name, Counter())
        cells = list(first)
        if asked in ("ignore", "identifier"):
            self.left_out[name] = AS_ASKED if asked == "ignore" else IDENTIFIERS
        elif kind == "empty" and not asked:
            self.left_out[name] = "empty"
        elif asked and "%" in asked:
            given = DateSpelling(asked, kind == "number" and asked == "%Y%m%d")
            self.dates[name] = given.with_century(cells)
        elif asked != "label" and len(cells) and (spelling := spelling_of(cells)):
            if not spelling.is_shown_by(cells):  # a sorted log's first rows may all be of one day
                later = self.table.first_cells([name], _SEARCHED_ROWS)[name]
                spelling = spelling_of(list(later)) or spelling
            self.dates[name] = spelling
            doubt_year(name, spelling, cells)
        elif asked == "date" and kind != "number":
            raise DataError(
                f"Column {name!r} has cells such as {next(iter(cells), '')!r:.40}, which are in no "
                f"usual spelling of dates. Give its pattern, as in types={{{name!r}: '%d.%m.%Y'}}."
            )
        elif asked == "label" or (kind == "label" and asked != "number"):
            self.labels[name] = ()
            if not asked and identifiers.are_plainly(cells, first.total()):
                self.left_out[name] = FREE_TEXT if identifiers.are_prose(cells) else IDENTIFIERS
        elif kind == "other" and not asked:
            self.left_out[name] = "neither numbers, labels nor dates"

    def read(self, names: list[str]) -> Reading:
        if not names:
            return Reading({}, self.left_out, Block(np.empty((0, 0))))
        labels = {name: () for name in names if name in self.labels}
        rows = self.table.with_dates(self.dates).rows(names, labels=labels, weights=self.weights)
        found = survey(rows, len(names), SAMPLED_ROWS, 0, reference=EVENLY)
        sample = subsample(found, SAMPLED_ROWS)
        # Weights below 1 say how much rows count, and not that a value is rarer than one row.
        unit = min(found.weight / max(found.rows, 1), 1) or 1
        sample = sample if unit == 1 else sample.weighted(sample.row_weights / unit)
        cells, weights = dict(zip(names, sample.cells.T.copy(), strict=True)), sample.row_weights
        columns: dict[str, ColumnType] = {}
        counts = _label_counts(rows, found.kept if len(sample) == found.rows else None)
        seen: dict[str, ValueCounts] = {}
        ends = {n: (m.low, m.high) for n, m in zip(names, found.columns.each, strict=True)}
        for at, (name, moments) in enumerate(zip(names, found.columns.each, strict=True)):
            if not moments.weight:
                self.left_out[name] = "empty"
            elif name in labels:
                columns[name], cells[name] = _labels(
                    rows.labels[at], counts[at] / unit, cells[name]
                )
            elif name not in self.dates:
                seen[name] = ValueCounts.of(cells[name], weights)
                if len(seen[name].values) < 2:  # the sample may have missed the few others
                    extremes = np.r_[cells[name], moments.low, moments.high]
                    seen[name] = ValueCounts.of(extremes, np.r_[weights, 1e-3, 1e-3])
                self._find_dates(name, seen, cells)
        self._leave_out_identifiers(columns, seen, cells, weights)
        kept = [name for name in names if name not in self.left_out]
        for name in kept:
            if name in self.dates:
                others = self._features(cells, weights, [n for n in kept if n not in self.dates])
                columns[name] = read_date(cells[name], weights, self.dates[name], others, ())
            elif name in seen:
                columns[name] = number = self._number(name, seen[name])
                _require_squarable(name, number, np.r_[seen[name].values, ends[name]])
            if self.asked.get(name) == "constant":
                columns[name], cells[name] = _constant(columns[name], cells[name], weights)
        self._recount(columns, cells, weights, len(sample) == found.rows)
        block = Block(
            np.reshape([cells[name] for name in kept], (len(kept), len(sample))).T, sample.weights
        )
        return Reading({name: columns[name] for name in kept}, self.left_out, block)

    def _find_dates(
        self, name: str, seen: dict[str, ValueCounts], cells: dict[str, Floats]
    ) -> None:
        asked = self.asked.get(name)
        if asked == "date" or not (asked or names_identifier(name)):
            if spelling := numeric_spelling(name, seen[name].values, asked == "date"):
                self.dates[name], cells[name] = spelling, spelling.of_numbers(cells[name])
                del seen[name]
            elif asked:
                raise DataError(
                    f"Column {name!r} has numbers such as {seen[name].values[-1]:.15g}, which are "
                    "neither dates such as 20240131 nor seconds since 1970."
                )

    def _leave_out_identifiers(
        self,
        columns: dict[str, ColumnType],
        seen: dict[str, ValueCounts],
        cells: dict[str, Floats],
        weights: Floats,
    ) -> None:
        """A column that might only tell rows apart stays if it predicts one that does not."""
        doubts = {
            name: identifiers.doubt_of_labels(name, column)
            for name, column in columns.items()
            if isinstance(column, Labels)
        }
        doubts |= {name: identifiers.doubt_of_numbers(name, own) for name, own in seen.items()}
        doubted = {
            name: doubt for name, doubt in doubts.items() if doubt and name not in self.asked
        }
        sure = [name for name in doubts if name not in doubted]
        features = self._features(cells, weights, sure)
        for name, doubt in doubted.items():
            if doubt == "running":  # with nothing else to model, only its name can rule it out
                alone = not (sure or self.dates or identifiers.counts_rows(name, seen[name]))
                stays = alone or features().follow(cells[name])
            else:
                stays = doubt == "code" or (
                    doubt == "repeating" and features().depend_on(cells[name])
                )
            if not stays:
                prose = name in columns and identifiers.are_prose(columns[name].labels)
                self.left_out[name] = FREE_TEXT if prose else IDENTIFIERS
            elif doubt != "running" and name in seen:
                self.labels[name] = ()
        for name, column in columns.items():
            if name in self.asked and len(column.labels) > MOST_LABELS:
                raise DataError(
                    f"Column {name!r} has {len(column.labels):,} labels, and the most is "
                    f"{MOST_LABELS:,}. Leave it out, or join some of its labels."
                )
            if len(column.labels) > MOST_LABELS:
                self.left_out[name] = IDENTIFIERS

    def _features(
        self, cells: dict[str, Floats], weights: Floats, names: list[str]
    ) -> LazyFeatures:
        return LazyFeatures([(cells[name], name in self.labels) for name in names], weights)

    def _number(self, name: str, seen: ValueCounts) -> Number:
        literal = self.asked.get(name) == "number"
        sentinels = () if literal else sentinels_of(seen)
        known = seen.where(~np.isin(seen.values, sentinels))
        if name not in self.asked and len(seen.values) == 2 and seen.whole:
            self.labels[name] = ()  # two codes have no order to keep
        number = read_number(known, sentinels, identifiers.is_clock(name, known))
        return replace(number, literal=literal)

    def _recount(
        self, columns: dict[str, ColumnType], cells: dict[str, Floats], weights: Floats, whole: bool
    ) -> None:
        """Make labels of the numbers that turned out to be codes."""
        names = [
            n for n in self.labels if isinstance(columns.get(n), Number) and n not in self.left_out
        ]
        seen = {name: ValueCounts.of(cells[name], weights) for name in names}
        known = {name: tuple(map(int, seen[name].values)) for name in names}
        counts = [seen[name].counts for name in names]
        labels: list[Sequence[Label]] = list(known.values())
        if names and not whole:
            rows = self.table.rows(names, labels=known, weights=self.weights)
            counts, labels = list(_label_counts(rows, None).values()), list(rows.labels.values())
        for name, met, own in zip(names, labels, counts, strict=True):
            codes = seen[name].values.searchsorted(cells[name]) + 0 * cells[name]
            met = tuple(
                int(label) if isinstance(label, str) and label.isdecimal() else label
                for label in met
            )
            columns[name], cells[name] = _labels(met, own, codes)


class _Counts(NamedTuple):
    """The weight of each label, for each column that has them."""

    each: dict[int, Floats]

    @staticmethod
    def of(block: Block) -> "_Counts":
        each: dict[int, Any] = {}
        for at in block.labels:
            codes = block.cells[:, at]
            each[at] = np.bincount(np.fmax(codes + 1, 0).astype(np.intp), block.row_weights)[1:]
        return _Counts(each)

    def merge(self, other: "_Counts") -> "_Counts":
        pairs = {at: sorted((own, other.each[at]), key=len) for at, own in self.each.items()}
        return _Counts({at: b + np.pad(a, (0, len(b) - len(a))) for at, (a, b) in pairs.items()})


def _label_counts(rows: Rows, whole: Block | None) -> dict[int, Floats]:
    """From the `whole` block, if all the rows are in one."""
    if not rows.labels:
        return {}
    return (fold(rows, _Counts.of, COLUMN_BLOCK) if whole is None else _Counts.of(whole)).each


def _labels(met: Sequence[Label], counts: Floats, codes: Floats) -> tuple[Labels, Floats]:
    """The type of the labels that have any weight, in order, and the sample's codes among them."""
    places = {met[code]: code for code in np.flatnonzero(counts).tolist()}
    labels = in_order(places)
    old = [places[label] for label in labels]
    new = np.full(len(met) + 1, np.nan)
    new[old] = np.arange(len(old))
    return Labels.of(labels, counts[old]), new[np.fmax(codes, -1).astype(np.intp)]


def _require_squarable(name: str, number: Number, values: Floats) -> None:
    """On the scale that the mixture sees, where a log may have drawn them together."""
    with np.errstate(all="ignore"):
        latent = number.encode(values).number
    if latent is None or not len(latent := latent[latent == latent]):
        return
    spread = latent.max() / 2 - latent.min() / 2
    if spread and not 1e-140 < spread < 1e140:
        fault = "close" if spread < 1 else f"far apart (they reach {abs(values).max():.3g})"
        raise DataError(
            f"The values of column {name!r} are too {fault} to square. Change the units, or"
            " correct any wild cell."
        )


def _constant(column: ColumnType, cells: Floats, weights: Floats) -> tuple[ColumnType, Floats]:
    """The column as always having its commonest value."""
    seen = ValueCounts.of(cells, weights)
    usual = seen.where(np.arange(len(seen.values)) == seen.counts.argmax())
    if column.labels:
        labels = (column.labels[int(usual.values[0])],)
        return Labels.of(labels, usual.counts), (cells != usual.values[0]) + 0 * cells
    constant = read_number(usual, (), False)
    return replace(column, trend=constant, cycles=(), day=None) if isinstance(
        column, Date
    ) else constant, cells
