"""One table cut into periods, each of which is compared with those before it."""

import math
import warnings
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from likely.api.comparing.column_drift import Finding
from likely.api.comparing.comparison import History, few_rows
from likely.api.comparing.evidence import Layout, of_rows
from likely.api.comparing.findings import findings, verdicts, worst_first
from likely.api.comparing.sides import Side
from likely.arrays import Floats, Integers
from likely.data.block import Block
from likely.data.cells.dates import DAY, moments_of
from likely.data.cells.labels import in_order
from likely.data.holding import as_sampled
from likely.errors import DataError, DataWarning, listed
from likely.models.table.reading.dates import numeric_spelling

UNITS = "year", "quarter", "month", "week", "day", "hour"
MOST_PERIODS = 1000
_ENOUGH_PERIODS = 4
# The earlier rows are thinned to this many times a period's, beyond which they add little power.
_REFERENCE, _FEWEST_EARLIER, _MOST_EARLIER = 8, 2**12, 2**17


def history(side: Side, names: list[str], every: Any, level: float, min_distance: float) -> History:
    """The first of `names` is the column of time."""
    over, layout = names[0], side.layout(names, names, [side.kinds(names)])
    block, layout = side.rows(names, layout._replace(clocks={0, *layout.clocks}), spanning=True)
    if (undated := np.isnan(block.cells[:, 0])).any():
        message = f"{undated.sum():,} of the rows have no {over!r}, and are in no period."
        warnings.warn(message, DataWarning, stacklevel=3)
        block = block.take(~undated)
    titles, periods = _periods(block.cells[:, 0], layout, every)
    if not 2 <= len(titles) <= MOST_PERIODS:
        raise DataError(
            f"Column {over!r} makes {len(titles):,} period{'s' * (len(titles) != 1)}, and there "
            f"must be from 2 to {MOST_PERIODS:,}. Choose another length with every=."
        )
    rows_of_each = np.split(periods.argsort(kind="stable"), np.bincount(periods).cumsum()[:-1])
    each = list(_findings(block, rows_of_each, layout, level, min_distance))
    found = [one for own in each for one in own]
    places = np.repeat(np.arange(1, len(titles)), len(each[0]))
    table = History(
        [few_rows(block.take(rows), len(titles)) for rows in rows_of_each], layout, titles
    )
    rows = {"period": np.array(titles, object)[places]} | verdicts(found, level, min_distance)
    table |= worst_first(rows, places)
    return table


def _periods(times: Floats, layout: Layout, every: Any) -> tuple[list[Any], Integers]:
    """The titles of the periods that have rows, in order, and each row's place among them."""
    over, dated = layout.names[0], 0 in layout.dates
    if isinstance(every, str) and not dated and 0 not in layout.labels and len(times):
        if every == "year" and 1000 < times.min() <= times.max() < 3000:
            every = 1
        elif times.min() > 1e7 and (spelling := numeric_spelling(over, np.unique(times), True)):
            seconds = spelling.of_numbers(times)
            times, dated = (times, False) if np.isnan(seconds).any() else (seconds, True)
    if dated:
        if every is None:
            enough = (u for u in UNITS if len(np.unique(_starts(times, u))) >= _ENOUGH_PERIODS)
            every = next(enough, "hour")
        if not (isinstance(every, str) and every in UNITS):
            raise DataError(f"For dates, every must be one of {listed(UNITS)}, not {every!r}.")
        starts, periods = np.unique(_starts(times, every), return_inverse=True)
        return [_title(start, every) for start in starts], periods
    if every is not None:
        width = isinstance(every, Real) and 0 < float(every) < math.inf
        if 0 in layout.labels or not width:
            kind, wish = ("labels", "") if 0 in layout.labels else ("numbers", "give a width, or ")
            raise DataError(
                f"Column {over!r} holds {kind} and not dates, so every={every!r} does not suit "
                f"it. {f'{wish}leave every out'.capitalize()} to make a period of each value."
            )
        times = np.floor(times / every + 1e-9) * every
    values, periods = np.unique(times, return_inverse=True)
    if 0 not in layout.labels:
        return [int(x) if x % 1 == 0 else float(f"{x:.15g}") for x in values.tolist()], periods
    met = [layout.labels[0][int(code)] for code in values]
    places = {label: place for place, label in enumerate(in_order(met))}
    return list(places), np.array([places[label] for label in met], np.intp)[periods]


def _starts(seconds: Floats, unit: str) -> Any:
    """The beginning of each date's period, as NumPy's dates. A week begins on Monday."""
    if unit == "week":
        return moments_of((seconds + 3 * DAY) // (7 * DAY) * 7 * DAY - 3 * DAY).astype("M8[D]")
    if unit == "quarter":
        return (moments_of(seconds).astype("M8[M]").astype(np.int64) // 3 * 3).astype("M8[M]")
    codes = {"year": "Y", "month": "M", "day": "D", "hour": "h"}
    return moments_of(seconds).astype(f"M8[{codes[unit]}]")


def _title(start: Any, unit: str) -> str:
    if unit == "quarter":
        return f"{start.astype('M8[Y]')}-Q{start.astype(np.int64) % 12 // 3 + 1}"
    return f"{start}:00".replace("T", " ") if unit == "hour" else str(start)


def _findings(
    block: Block,
    rows_of_each: Sequence[Integers],
    layout: Layout,
    level: float,
    min_distance: float,
) -> Iterator[list[tuple[str, Finding]]]:
    """Those of each period but the first.

    One odd period would make all the later ones differ from those before them. So a change counts
    only as far as it is also one from the earlier periods that were steady.
    """
    room = np.clip(_REFERENCE * len(block) / len(rows_of_each), _FEWEST_EARLIER, _MOST_EARLIER)
    priorities = room / (1 - np.random.default_rng([0, len(block)]).random(len(block)))
    earlier = steady = _Earlier(np.empty(0, np.intp), 0).after(rows_of_each[0], priorities)
    compared = slice(1, None if len(layout.names) > 2 else 2)  # neither the time, nor a lone joint
    for rows in rows_of_each[1:]:
        own = of_rows(block.take(rows), layout)
        found = findings(of_rows(earlier.sample(block), layout), own, layout)[compared]
        strictest = level / (len(found) * (len(rows_of_each) - 1))
        if steady.total < earlier.total and min(one.p_value for _, one in found) < level:
            others = findings(of_rows(steady.sample(block), layout), own, layout)[compared]
            found = [
                b if b[1].p_value > max(a[1].p_value, strictest) else a
                for a, b in zip(found, others, strict=True)
            ]
        yield found
        earlier = earlier.after(rows, priorities)
        if not any(one.p_value < strictest and one.distance >= min_distance for _, one in found):
            steady = steady.after(rows, priorities)


class _Earlier(NamedTuple):
    """The positions of a random few of `total` rows."""

    rows: Integers
    total: int

    def after(self, rows: Integers, priorities: Floats) -> "_Earlier":
        """A row stays until the count passes its priority."""
        every, count = np.r_[self.rows, rows], self.total + len(rows)
        return _Earlier(every[priorities[every] >= count], count)

    def sample(self, block: Block) -> Block:
        rows = block.take(self.rows)
        return as_sampled(rows) if len(rows) < self.total else rows
