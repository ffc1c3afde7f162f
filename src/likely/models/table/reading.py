"""Deciding how to read each column of a table: as a number, as a label, or not at all."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, are_labels, is_amount
from likely.core.support import COLUMN_BLOCK
from likely.data.block import Block
from likely.data.cells.labels import in_order
from likely.data.fold import fold
from likely.data.survey import survey
from likely.data.table import Table
from likely.errors import DataError, unknown
from likely.inference.em.components import Sums
from likely.registry import saveable
from likely.summaries.moments import Moments

TYPES = ("number", "label", "ignore")
_GLANCED_ROWS = 8192
_MOST_LABELS = 500
_MOST_CODES = 8
_IDENTIFIER = re.compile(r"(?i:(^|[^a-z])(id|index|key|row|rownames|serial|no|nr)$)|[a-z]I[dD]$")


@saveable
class Column(NamedTuple):
    """How one column is read.

    Attributes:
        labels: its labels, or none for a number.
        shift: for a number on a log scale, what is added before the log is taken; else None.
        whole: whether every value is a whole number.
        low, high: the range of its values.
        novelty: about how likely the next row is to have a new label, or a value with no log.
        zeros: the share of its values that are 0, if none is less.
    """

    labels: tuple[Label, ...] = ()
    shift: float | None = None
    whole: bool = False
    low: float = 0.0
    high: float = 0.0
    novelty: float = 0.0
    zeros: float = 0.0

    @property
    def reach(self) -> tuple[float, float]:
        """How far answers may go: never below 0 if the data never were, and not absurdly far."""
        beyond = (self.high - self.low) * (10 if self.shift is None else 2)
        return max(self.low - beyond, 0) if self.low >= 0 else self.low - beyond, self.high + beyond

    def checks(self) -> Verdicts:
        return {
            "labels": are_labels(self.labels),
            "shift": self.shift is None or (math.isfinite(self.shift) and not self.labels),
            "low": -math.inf < self.low <= self.high < math.inf,
            "novelty": is_amount(self.novelty),
            "zeros": is_amount(self.zeros),
        }


def readings(
    table: Table, names: Sequence[str], types: Mapping[Any, str], weights: Any
) -> dict[str, Column | str]:
    """Each column's reading, or the reason for leaving it out."""
    chosen = dict(zip(table.find(list(types)), types.values(), strict=True))
    for wanted in set(chosen.values()) - set(TYPES):
        raise unknown("type", wanted, TYPES)
    kinds, found = table.kinds(), dict[str, Column | str]()
    for name in names:
        if chosen.get(name) == "ignore":
            found[name] = "as asked"
        elif name not in chosen and kinds[name] in ("other", "empty"):
            found[name] = "empty" if kinds[name] == "empty" else "dates or nested values"
    rest = [name for name in names if name not in found]
    numbers = [name for name in rest if chosen.get(name, kinds[name]) == "number"]
    if numbers:
        found |= _numbers(table, numbers, chosen, weights)
    coded = {n: own.labels for n, own in found.items() if isinstance(own, Column) and own.labels}
    labelled = [name for name in rest if name not in found or name in coded]
    if labelled:
        found |= _labels(table, {n: coded.get(n, ()) for n in labelled}, chosen, weights)
    return {name: found[name] for name in names}


def _numbers(
    table: Table, names: list[str], chosen: Mapping[str, str], weights: Any
) -> dict[str, Column | str]:
    rows = table.rows(names, weights=weights)
    seen = survey(rows, len(names), _GLANCED_ROWS, 0)
    sample, found = seen.sample(_GLANCED_ROWS), dict[str, Column | str]()
    fractional = _fractions(seen.kept).values
    if len(seen.kept) < seen.rows and not fractional.all():
        fractional = fold(rows, _fractions, COLUMN_BLOCK).values
    for at, (name, moments) in enumerate(zip(names, seen.columns.each, strict=True)):
        present = sample.cells[:, at] == sample.cells[:, at]
        x, own, whole = sample.cells[present, at], sample.row_weights[present], not fractional[at]
        distinct, free = np.unique(x), name not in chosen
        if not moments.low < moments.high:
            found[name] = "constant" if moments.weight else "empty"
        elif free and whole and len(distinct) == len(x) > 4 and _counts_rows(name, moments):
            found[name] = "identifiers"
        elif free and whole and len(distinct) <= min(_MOST_CODES, max(moments.weight / 4, 2)):
            found[name] = Column(tuple(int(value) for value in distinct))
        else:
            found[name] = Column(
                (),
                _log_shift(x, own, moments),
                whole,
                moments.low,
                moments.high,
                (moments.weight + 1) ** -2,
                float(own[x == 0].sum() / own.sum()) * (moments.low == 0),
            )
    return found


def _fractions(block: Block) -> Sums:
    return Sums((np.floor(block.cells) < block.cells).any(axis=0).astype(float))


def _counts_rows(name: str, moments: Moments) -> bool:
    """Whether whole numbers that never repeat only tell the rows apart."""
    unbroken = moments.high - moments.low + 1 == moments.cells
    return (unbroken and (moments.low in (0, 1) or moments.cells > 200)) or bool(
        _IDENTIFIER.search(name)
    )


def _log_shift(x: Floats, weights: Floats, moments: Moments) -> float | None:
    """What to add before taking logs, if the column is clearly likelier that way."""
    if moments.low < 0 or len(x) < 8 or not (x > 0).any():
        return None
    # Zeros sit a little below the small positive values, and not infinitely far.
    shift = 0.0 if moments.low > 0 else float(np.quantile(x[x > 0], 0.25))
    logs = np.log(x + shift)
    spreads = (np.cov(values, aweights=weights, bias=True) for values in (x / moments.high, logs))
    plain, scaled = (np.log(max(float(spread), 1e-300)) / 2 for spread in spreads)
    gain = plain + np.log(moments.high) - scaled - np.average(logs, weights=weights)
    return shift if gain > 0.05 + 2 / weights.sum() else None


class _Counts(NamedTuple):
    """Each column's weight of each label."""

    each: list[Any]

    @staticmethod
    def of(block: Block) -> "_Counts":
        present = block.cells.T == block.cells.T
        return _Counts(
            [
                np.bincount(codes[seen].astype(np.intp), block.row_weights[seen])
                for codes, seen in zip(block.cells.T, present, strict=True)
            ]
        )

    def merge(self, other: "_Counts") -> "_Counts":
        pairs = (sorted(pair, key=len) for pair in zip(self.each, other.each, strict=True))
        return _Counts([long + np.pad(short, (0, len(long) - len(short))) for short, long in pairs])


def _labels(
    table: Table, known: Mapping[str, Sequence[Label]], chosen: Mapping[str, str], weights: Any
) -> dict[str, Column | str]:
    """A glance at the first rows finds free text, before it can fill memory with its labels."""
    found: dict[str, Column | str] = {}
    for glancing in (True, False):
        if not (names := [name for name in known if name not in found]):
            break
        rows = table.rows(names, labels=known, weights=weights)
        if glancing:
            first = rows.glance(_GLANCED_ROWS)
            counts = [np.zeros(0)] * len(names) if first is None else _Counts.of(first).each
        else:
            counts = fold(rows, _Counts.of, COLUMN_BLOCK).each
        for at, (name, own) in enumerate(zip(names, counts, strict=True)):
            labels, total = np.count_nonzero(own), own.sum()
            if labels > _MOST_LABELS and name in chosen and labels > total / 2:
                raise DataError(f"Column {name!r} has {labels:,} labels, nearly one for each row.")
            if name not in chosen and (labels > _MOST_LABELS or labels > max(total / 2, 7)):
                found[name] = "identifiers or free text"
            elif not glancing and labels < 2:
                found[name] = "constant" if labels else "empty"
            elif not glancing:
                met = [label for label, count in zip(rows.labels[at], own, strict=False) if count]
                lone = np.count_nonzero(own == 1)  # Good and Turing's estimate
                found[name] = Column(
                    in_order(met), novelty=max(lone, 1 / (total + 1)) / (total + 1)
                )
    return found
