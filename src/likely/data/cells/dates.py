"""Dates and times as cells, which hold the seconds since 1970 in UTC."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.data.cells.spelling import is_null
from likely.registry import saveable

DAY = 86_400
EPOCH_UNITS = {"epoch seconds": 1, "epoch milliseconds": 1000}
COMPACT = "%Y%m%d"

_START = datetime(1970, 1, 1)
_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799  # the years 1 and 9999
_FIRST_YEAR = 1969  # of the hundred that `strptime` takes two digits for
_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(
        form.replace("%b", month)
        for form in (
            *(f"%d{mark}%b{mark}{year}" for mark in (" ", "-", "/", "") for year in ("%Y", "%y")),
            *("%b %d, %Y", "%b %d %Y", "%Y-%b-%d"),
        )
        for month in ("%b", "%B")
    ),
    *("%d. %m. %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
)
_MONTHS = "%Y-%m", "%Y/%m", "%m/%Y", "%Y %b", "%b %Y", "%B %Y", "%b-%Y"
_TIMES = "%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p"
_TIME = re.compile(r"(^|T|,? )(\d\d?:\d\d.*?)(?:(Z| UTC| GMT)|( ?)[-+]\d\d(?::?\d\d)?)?$")
_DAY_AND_MONTH = re.compile(r"^(%[dm])(\W+)(%[dm])")
_EXAMINED = 500  # distinct cells
_MOST_UNREAD = 0.05


@saveable
class DateSpelling(NamedTuple):
    """How a column writes its dates.

    Attributes:
        pattern: as for `strftime`, or a key of `EPOCH_UNITS`. It is empty for a date type.
        numeric: whether the dates are written as numbers.
        first_year: the earliest that a year of two digits stands for.
    """

    pattern: str = ""
    numeric: bool = False
    first_year: int = _FIRST_YEAR

    def checks(self) -> dict[str, bool]:
        of_numbers = self.pattern in (COMPACT, *EPOCH_UNITS)
        return {"pattern": of_numbers if self.numeric else is_pattern(self.pattern)}

    @property
    def swapped(self) -> "DateSpelling | None":
        """The spelling with day and month the other way round, if it starts with both."""
        pattern = _DAY_AND_MONTH.sub(r"\3\2\1", self.pattern)
        return None if pattern == self.pattern else self._replace(pattern=pattern)

    def is_shown_by(self, cells: Iterable[Any]) -> bool:
        """Whether these cells could not all have day and month the other way round."""
        other = self.swapped
        return not other or any(
            other.read(cell) is None and self.read(cell) is not None for cell in cells
        )

    def with_century(self, cells: Sequence[Any]) -> "DateSpelling":
        """With no break of a century in the midst of these cells' years, as from 1969 to 2068."""
        if "%y" not in self.pattern:
            return self
        seconds = np.array(list(map(self.read, cells)), float)
        years = 1970 + np.unique(
            moments_of(seconds[seconds == seconds]).astype("M8[Y]").astype(int)
        )
        if len(years) < 2:
            return self
        gaps, across = np.diff(years), years[0] + 100 - years[-1]
        if across > 10 or across >= gaps.max():
            return self
        return self._replace(first_year=int(years[gaps.argmax() + 1] - 100 - (gaps.max() - 1) // 2))

    def read(self, cell: Any) -> float | None:
        """NaN for an empty cell, and None for one that is no date. ISO 8601 is always read."""
        if is_null(cell):
            return np.nan
        if isinstance(cell, str):
            return self._parsed(cell.strip())
        if isinstance(cell, np.datetime64):
            return float(seconds_of(np.array(cell)))
        if isinstance(cell, date):
            return _seconds(cell)
        if self.numeric and isinstance(cell, int | float | np.number):
            seconds = float(self.of_numbers(np.array([cell], float))[0])
            return seconds if seconds == seconds else None
        return None

    def of_numbers(self, numbers: Floats) -> Floats:
        """The dates that numbers stand for, with NaN where there is none."""
        if not self.numeric:
            return np.full(len(numbers), np.nan)
        if self.pattern in EPOCH_UNITS:
            return numbers / EPOCH_UNITS[self.pattern]
        eight_digits = (numbers >= 10**7) & (numbers < 10**8)
        whole = np.where(eight_digits, numbers, 0).astype(np.int64)
        months = ((whole // 10_000 - 1970) * 12 + whole // 100 % 100 - 1).astype("M8[M]")
        seconds = seconds_of(months) + (whole % 100 - 1) * DAY
        return np.where(eight_digits & (_compact(seconds) == numbers), seconds, np.nan)

    def written(self, seconds: Floats) -> Any:
        """Cells as the column has them: numbers, text, or NumPy's dates."""
        if self.pattern in EPOCH_UNITS:
            return np.rint(seconds * EPOCH_UNITS[self.pattern])
        if self.numeric:
            return _compact(seconds)
        if not self.pattern:
            return moments_of(seconds)
        distinct, places = np.unique(moments_of(seconds), return_inverse=True)
        pattern = self.pattern.replace("%z", "+00:00")
        texts = [moment and moment.strftime(pattern) for moment in distinct.tolist()]
        # The array carries its spelling, since `as_moments` could not tell it from a few cells.
        return np.array(texts, np.dtype(object, metadata={"spelling": self}))[places]

    def _parsed(self, text: str) -> float | None:
        if self.numeric and text.isdecimal():
            return self.read(float(text))
        if text[4:5] == "-" and not self.pattern.startswith("%Y-%d"):
            with suppress(ValueError):
                return _seconds(datetime.fromisoformat(text.removesuffix(" UTC")))
        with suppress(ValueError):
            moment = datetime.strptime(text, self.pattern)
            if "%y" in self.pattern and moment.year >= self.first_year + 100:
                moment = moment.replace(year=moment.year - 100)
            return _seconds(moment)
        return None


def is_pattern(pattern: str) -> bool:
    """Whether `strptime` knows each of its directives, and none is repeated."""
    try:
        datetime.strptime(_START.replace(tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return True


def spelling_of(cells: Sequence[Any]) -> DateSpelling | None:
    """How these distinct, filled cells write dates, if all but a few do."""
    cells = cells[:: 1 + len(cells) // _EXAMINED]
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    if not texts:
        dated = len(cells) and all(isinstance(cell, date | np.datetime64) for cell in cells)
        return DateSpelling() if dated else None
    examples = {texts[len(texts) * quarter // 4] for quarter in (1, 2, 3)}
    patterns = dict.fromkeys(pattern for text in sorted(examples) for pattern in _patterns(text))
    best, best_rank = None, (-_MOST_UNREAD * len(cells), -np.inf)
    for pattern in patterns:
        spelling = DateSpelling(pattern).with_century(cells)
        read = [seconds for seconds in map(spelling.read, cells) if seconds is not None]
        # Where day and month could be either way round, the right way gives more regular gaps.
        rank = len(read) - len(cells), -len(np.unique(np.diff(np.unique(read)) // (4 * DAY)))
        if rank > best_rank:
            best, best_rank = spelling, rank
    return best


def spelled_like(dates: Any, cells: Sequence[Any]) -> Any:
    """NumPy's dates as objects, in the way that these filled cells write theirs."""
    spelling = spelling_of(cells) or DateSpelling()
    if spelling.pattern:
        return spelling.written(seconds_of(dates))
    whole_days = len(cells) and type(cells[0]) is date
    return dates.astype("M8[D]" if whole_days else "M8[us]").astype(object)


def as_moments(dates: Any) -> Any:
    """Dates that a `DateSpelling` wrote, as NumPy's."""
    if dates.dtype.kind == "M":
        return dates
    cells = [cell for cell in dates.tolist() if not is_null(cell)]
    spelling = (dates.dtype.metadata or {}).get("spelling") or spelling_of(cells) or DateSpelling()
    if dates.dtype.kind == "f" and cells:
        units = "epoch milliseconds" if cells[0] > 1e11 else "epoch seconds"
        spelling = DateSpelling(COMPACT if cells[0] < 1e8 else units, True)
    return moments_of(np.array(list(map(spelling.read, dates.tolist())), float))


def among_dates(answers: Any) -> Any:
    """Answers for a column of a date type, which a model may have spelt as text or as numbers."""
    return as_moments(answers) if answers.dtype.metadata or answers.dtype.kind == "f" else answers


def date_text(seconds: float) -> str:
    """A cell in ISO 8601, to the minute, or to the day if it is at midnight."""
    return (
        str(moments_of(np.array(seconds)).astype("M8[m]")).replace("T", " ").removesuffix(" 00:00")
    )


def seconds_of(moments: Any) -> Floats:
    """NumPy's dates as cells."""
    return (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def moments_of(seconds: Floats) -> Any:
    """Cells as NumPy's dates."""
    microseconds = np.rint(np.clip(np.nan_to_num(seconds), _EARLIEST, _LATEST) * 1e6)
    moments = microseconds.astype(np.int64).astype("M8[us]")
    return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), moments)


def _patterns(text: str) -> list[str]:
    """Those that read this text."""
    if not 4 <= len(text) <= 50 or sum(map(str.isdigit, text)) < 3:
        return []
    time = _TIME.search(text)
    if not time:
        return [pattern for pattern in (*_DAYS, *_MONTHS) if _matches(text, pattern)]
    days, gap = [""], time.start()
    if gap:
        days = [day + time[1] for day in _DAYS if _matches(text[:gap], day)]
    clocks = [clock for clock in _TIMES if _matches(time[2][:15], clock)]
    zone = time[3] or ("" if time[4] is None else time[4] + "%z")
    return [day + clock + zone for day in days for clock in clocks]


def _matches(text: str, pattern: str) -> bool:
    try:
        return datetime.strptime(text, pattern).year >= 1000
    except ValueError:
        return False


def _seconds(moment: date) -> float:
    if not isinstance(moment, datetime):
        return float((moment - _START.date()).days * DAY)
    start = _START if moment.tzinfo is None else _START.replace(tzinfo=UTC)
    return (moment - start) / timedelta(seconds=1)


def _compact(seconds: Floats) -> Floats:
    """Dates as numbers such as 20240131."""
    days = moments_of(np.nan_to_num(seconds)).astype("M8[D]")
    months = days.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    numbers = (years + 1970) * 10_000 + (month + 1) * 100 + (days - months).astype(np.int64) + 1
    return np.where(np.isnan(seconds), np.nan, numbers)
