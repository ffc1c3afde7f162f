"""Reading a column of dates: those written as numbers, and the cycles that matter."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.data.cells.dates import COMPACT, DAY, EPOCH_UNITS, DateSpelling, moments_of
from likely.errors import DataWarning
from likely.models.table.columns.bodies import Bound, Continuous
from likely.models.table.columns.counts import ValueCounts
from likely.models.table.columns.date import CYCLES, Cycle, Date, phases
from likely.models.table.columns.number import Number
from likely.models.table.columns.steps import step_of
from likely.models.table.columns.transform import Transform
from likely.models.table.reading.association import LEVEL, LazyFeatures
from likely.models.table.reading.names import words_of
from likely.models.table.reading.numbers import read_number

_TIME_WORD = re.compile(r".*(time|date|stamp|epoch).*|ts|dt|at|day|unix|created|updated|modified")
_YEAR = 365.25 * DAY
_PLACEHOLDER_GAP = 10 * _YEAR


def numeric_spelling(name: str, values: Floats, asked: bool) -> DateSpelling | None:
    """How these distinct, sorted numbers write dates, if they do."""
    if not len(values):
        return None
    named = asked or any(map(_TIME_WORD.fullmatch, words_of(name)))
    compact = DateSpelling(COMPACT, True)
    if 1e7 < values[len(values) // 2] < 1e8 and (named or len(values) >= 8):
        years = 1970 + compact.of_numbers(values) / _YEAR
        if np.mean((years > 1700) & (years < 2200)) >= 0.95:
            return compact
    for pattern, unit in EPOCH_UNITS.items():
        first, last = 1970 + np.quantile(values, [0.01, 0.99]) / unit / _YEAR
        # Amounts of a billion or two are spread far more widely than this.
        recent = 2001 < first < last < min(first + 6, 2038) and len(values) >= 20
        if recent or (named and 1980 < first <= last < 2100) or (asked and last < 3000):
            return DateSpelling(pattern, True)
    return None


def doubt_year(name: str, spelling: DateSpelling, cells: Sequence[Any]) -> None:
    """Warn where dates such as 24-03-05 would be far closer together with the year first."""
    pattern = re.sub(r"^%[dm](\W)%[dm]\1%y", r"%y\1%m\1%d", spelling.pattern)
    if pattern == spelling.pattern:
        return
    some = [cell for cell in cells[:: 1 + len(cells) // 200] if spelling.read(cell) is not None]
    read, other = (
        np.array(list(map(own.read, some)), float) for own in (spelling, DateSpelling(pattern))
    )
    # The first or last days of months would seem to be of a few years too.
    if some and 3 * np.ptp(other) < np.ptp(read) and 2002 < 1970 + np.median(other) / _YEAR < 2028:
        warnings.warn(
            f"Column {name!r} is read as {spelling.pattern}, but {some[0]!r} may have its year"
            f" first. Settle it with types={{{name!r}: {pattern!r}}}, or the other pattern.",
            DataWarning,
            stacklevel=2,
        )


def placeholders_of(seen: ValueCounts) -> tuple[float, ...]:
    """Dates such as 1900-01-01 or 9999-12-31, which stand far from the rest for "unknown"."""
    values, found = seen.values, []
    for end, rest in ((0, values[1:]), (-1, values[:-1])) if len(values) > 3 else ():
        gap = abs(rest - values[end]).min()
        round_date = str(moments_of(values[end]))[5:10] in ("01-01", "12-31", "12-30")
        spread = np.ptp(np.quantile(rest, [0.1, 0.9]))
        if round_date and seen.counts[end] >= 3 and gap > max(_PLACEHOLDER_GAP, spread):
            found.append(float(values[end]))
    return tuple(found)


def read_date(
    cells: Floats,
    weights: Floats,
    spelling: DateSpelling,
    others: LazyFeatures,
    known: tuple[float, ...],
) -> Date:
    """`known` holds any placeholders that were found before."""
    sentinels = tuple(sorted({*known, *placeholders_of(ValueCounts.of(cells, weights))}))
    cells = np.where(np.isin(cells, sentinels), np.nan, cells)
    seen = ValueCounts.of(cells, weights)
    if len(seen.values) <= 2:
        return Date(read_number(seen, sentinels, True), spelling)
    low, high = seen.values[[0, -1]].tolist()
    step, day = step_of(seen.values), _day_of_month(seen.values)
    body = Continuous(Transform(), low, high, 1.0, step, Bound(low), Bound(high))
    lengths: dict[Cycle, bool] = {
        "season": True,
        "weekday": day is None and step.size <= DAY,
        "time of day": step.size <= 3600,
    }
    cycles = tuple(
        cycle
        for cycle, (_, period) in CYCLES.items()
        if lengths[cycle] and high - low > 1.9 * period and _matters(cycle, cells, weights, others)
    )
    return Date(Number(body, (), sentinels, True), spelling, cycles, day)


def _day_of_month(values: Floats) -> float | None:
    if (values % DAY).any():
        return None
    for shift in (0, 1):  # the day after the last of a month is the first
        days = moments_of(values + shift * DAY).astype("M8[D]")
        first, *others = np.unique((days - days.astype("M8[M]")).astype(int)).tolist()
        if not others and first < (1 if shift else 28):
            return -1.0 if shift else first + 1.0
    return None


def _matters(cycle: Cycle, cells: Floats, weights: Floats, others: LazyFeatures) -> bool:
    """Whether some phases are commoner than others, or tell of another column."""
    seen, length = cells == cells, CYCLES[cycle][0]
    codes = phases(np.nan_to_num(cells), cycle)
    counts = np.bincount(codes[seen], weights[seen], length)
    evenly = np.linspace(np.nanmin(cells), np.nanmax(cells), 9973)
    expected = np.bincount(phases(evenly, cycle), minlength=length) / len(evenly) * counts.sum()
    chi_square = ((counts - expected) ** 2 / expected).sum()
    if chi_square > max(scipy.special.chdtri(length - 1, LEVEL), 0.05 * counts.sum()):
        return True
    return others().without_trend(cells).depend_on(np.where(seen, codes, np.nan))
