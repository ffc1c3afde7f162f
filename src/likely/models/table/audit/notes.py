"""Saying what kind of error a cell is, in a sentence that a person can check."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.core.audit.findings import Finding, Kind, plain, spoken
from likely.data.block import Block
from likely.models.table.audit.evidence import UNITS, Evidence
from likely.models.table.audit.faults import Fault, Faults
from likely.models.table.audit.judges import Judges
from likely.models.table.audit.usual import UsualLabels, UsualNumbers
from likely.models.table.columns.date import Date
from likely.models.table.rules import Rule
from likely.outlines import counted, shortened


class Notes:
    """Writes the findings of one block."""

    def __init__(self, names: Sequence[str], judges: Judges, block: Block, faults: Faults) -> None:
        self._names, self._usual, self._block, self._faults = names, judges.usual, block, faults
        self._telling, self._short_names = judges.telling, [shortened(name, 40) for name in names]
        self._text = cache(self._uncached_text)  # most findings speak of the same few values

    def finding(
        self, row: int, at: int, tail: float, evidence: Evidence, rule: Rule | None = None
    ) -> Finding:
        """`evidence` is that of the one cell."""
        usual, fault = self._usual[at], Fault(self._faults.kinds[row, at])
        expected = (
            self._faults.read[row, at] if fault == Fault.MISSPELT else float(evidence.expected)
        )
        others = [other for other in rule.columns if other != at] if rule else self._telling[at]
        if isinstance(usual, UsualLabels):
            found = self._of_label(row, at, usual, fault, expected)
        else:
            found = self._of_number(row, at, usual, fault, evidence)
            if fault == Fault.SENTINEL and expected == expected:
                expected = usual.column.nearest(np.array([expected]))[0]
            elif found and found[0] == Kind.SLIP:
                expected = _unslipped(usual, self._block.cells[row, at], float(evidence.factor))
        kind, note = found or (
            self._of_rule(row, at, rule, others) if rule else self._at_odds(row, at, evidence)
        )
        value, related = self._block.cells[row, at], list(dict.fromkeys(others + self._telling[at]))
        shown = tuple(
            (self._names[c], self._text(c, self._block.cells[row, c], False)) for c in related
        )
        cells = self._value(at, value), self._value(at, expected)
        return Finding(row, self._names[at], *cells, tail, kind, note, shown)

    def _of_label(
        self, row: int, at: int, usual: UsualLabels, fault: Fault, expected: float
    ) -> tuple[Kind, str] | None:
        code = int(self._block.cells[row, at])
        value, rows = self._text(at, code), counted(float(usual.column.counts.sum()), "row")
        if fault == Fault.MISSPELT:
            count = counted(usual.column.weights[int(expected)], "row")
            return (
                Kind.MISSPELT,
                f"{value} is close to {self._text(at, expected)}, which {count} have",
            )
        if fault != Fault.OUTCAST:
            return None
        count = f"only {usual.counts[code]:.0f}" if code < len(usual.counts) else "none"
        commonest = self._text(at, usual.counts.argmax())
        return Kind.OUT_OF_RANGE, f"{value} is in {count} of {rows}; the commonest is {commonest}"

    def _of_number(
        self, row: int, at: int, usual: UsualNumbers, fault: Fault, evidence: Evidence
    ) -> tuple[Kind, str] | None:
        x, factor = self._block.cells[row, at], float(evidence.factor)
        value = self._text(at, x)
        if not len(usual.values):
            return (
                (Kind.SENTINEL, f"{value} is a code for unknown")
                if fault == Fault.SENTINEL
                else None
            )
        low, high = usual.ends
        ends = f"nearly all of the column is {self._span(at, np.array([low, high]))}"
        if fault == Fault.SENTINEL:
            return Kind.SENTINEL, f"{value} looks like a code for unknown, as {ends}"
        if factor < 0:
            return Kind.OUT_OF_RANGE, f"{value} would suit the row with the other sign"
        if factor == factor and _is_slip(usual, x, factor, evidence):
            sound = self._text(at, _unslipped(usual, x, factor))
            return (
                Kind.SLIP,
                f"{value} may be {sound} {_slip(factor)}, {self._usually(row, at, evidence)}",
            )
        if fault == Fault.UNSEEN and low < x < high:
            return Kind.OUT_OF_RANGE, f"{value} is between the values that the column has"
        if fault != Fault.NONE:
            return Kind.OUT_OF_RANGE, f"{value}, where {ends}"
        return None

    def _of_rule(self, row: int, at: int, rule: Rule, others: list[int]) -> tuple[Kind, str]:
        here = _joined([self._named(row, other) for other in others[:5]])
        held = f"{rule.rows - rule.exceptions:,.0f} of {counted(rule.rows, 'row')}"
        value = self._text(at, self._block.cells[row, at])
        return Kind.BROKEN_RULE, f"{value} with {here} breaks a rule of {held}: {rule.statement}"

    def _at_odds(self, row: int, at: int, evidence: Evidence) -> tuple[Kind, str]:
        value = self._text(at, self._block.cells[row, at])
        return Kind.AT_ODDS, f"{value}, {self._usually(row, at, evidence)}"

    def _usually(self, row: int, at: int, evidence: Evidence) -> str:
        known = [c for c in self._telling[at] if not self._faults.kinds[row, c]]
        known = [c for c in known if not np.isnan(self._block.cells[row, c])]
        like = _joined([self._named(row, other) for other in known[:2]])
        rows = f"rows like this one ({like})" if like else "rows like this one"
        if isinstance(usual := self._usual[at], UsualLabels):
            often = "nearly always" if evidence.high > 0.95 else "most often"
            return f"where {rows} {often} have {self._text(at, float(evidence.expected))}"
        ends = _rounded(usual, float(evidence.low), float(evidence.high))
        return f"where {rows} have {self._span(at, ends)}"

    def _span(self, at: int, ends: Floats) -> str:
        return " to ".join(dict.fromkeys(self._text(at, end) for end in ends))

    def _named(self, row: int, at: int) -> str:
        text = self._text(at, self._block.cells[row, at])
        return f"{self._short_names[at]} {text or 'empty'}"

    def _value(self, at: int, cell: float) -> Any:
        column = self._usual[at].column
        if cell != cell:
            return None
        if column.labels:
            return self._block.labels[at][int(cell)]
        return plain(
            column.spelling.written(np.array([cell]))[0] if isinstance(column, Date) else cell
        )

    def _uncached_text(self, at: int, cell: float, quoted: bool = True) -> str:
        column = self._usual[at].column
        if cell != cell:
            return ""
        if isinstance(column, Date):
            return column.shown(cell)
        value = self._value(at, cell)
        return shortened(value, 60) if column.labels and not quoted else spoken(value)


def _is_slip(usual: UsualNumbers, x: float, factor: float, evidence: Evidence) -> bool:
    """Whether undoing the factor suits the row. Many a value is two or three times too great."""
    low, high = float(evidence.low), float(evidence.high)
    if not low - (high - low) / 2 <= x / factor <= high + (high - low) / 2:
        return False
    rare, width = not usual.ends[0] <= x <= usual.ends[1], (high - low) / abs(x / factor)
    if 0.2 < factor < 5:
        return bool(usual.are_far(np.array(x))) or (rare and width < 0.3)
    return rare or width < 1


def _slip(factor: float) -> str:
    size = max(factor, 1 / factor)
    for ratio, units in UNITS.items():
        if math.isclose(size, ratio):
            return "in {} for {}".format(*units[:: 1 if factor > 1 else -1])
    return f"{'times' if factor > 1 else 'divided by'} {size:,.0f}"


def _unslipped(usual: UsualNumbers, x: float, factor: float) -> float:
    sound = float(usual.column.step.rounded(np.array(x / factor)))
    return float(f"{sound:.12g}")


def _rounded(usual: UsualNumbers, low: float, high: float) -> Floats:
    """The ends of an interval, as the column could hold them and to no needless digit."""
    ends = np.array([low, high])
    least, most = usual.values[[0, -1]]
    ends = np.clip(ends, min(least, high), max(most, low))
    if isinstance(usual.column, Date):
        return usual.column.nearest(ends)
    digits = 1 - math.floor(math.log10(max(ends[1] - ends[0], 1e-9 * abs(high), 1e-300)))
    return usual.column.nearest(np.array([round(end, digits) for end in ends.tolist()]))


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
