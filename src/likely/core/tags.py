"""Values that JSON lacks, most of them labels. Each is saved as {tag: content}."""

import datetime
import importlib
import sys
import uuid
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np


class NeedsPandasError(Exception):
    """A file's labels are of a pandas type, and pandas is not installed."""


class Tag(NamedTuple):
    """The type, or the name of one in pandas; and the ways to its content and back."""

    kind: type | str
    written: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError:
        raise NeedsPandasError from None


def _interval(content: Any) -> Any:
    pandas, (left, right, closed) = _pandas(), content
    if isinstance(left, datetime.datetime):
        left, right = pandas.Timestamp(left), pandas.Timestamp(right)
        right = right.tz_convert(left.tz) if left.tz else right  # summer time may start between
    elif isinstance(left, datetime.timedelta):
        left, right = pandas.Timedelta(left), pandas.Timedelta(right)
    return pandas.Interval(left, right, closed)


def _ticks(value: Any) -> tuple[Any, ...]:
    return int(value.astype(np.int64)), *np.datetime_data(value.dtype)


# A subclass comes before its base. The tags are part of the file format.
TAGS = {
    "float": Tag(float, str, float),
    "timestamp": Tag("Timestamp", str, lambda text: _pandas().Timestamp(text)),
    "datetime": Tag(datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": Tag(datetime.date, str, datetime.date.fromisoformat),
    "time": Tag(datetime.time, str, datetime.time.fromisoformat),
    "duration": Tag("Timedelta", str, lambda text: _pandas().Timedelta(text)),
    "timedelta": Tag(
        datetime.timedelta,
        lambda span: (span.days, span.seconds, span.microseconds),
        lambda parts: datetime.timedelta(*parts),
    ),
    "datetime64": Tag(np.datetime64, _ticks, lambda parts: np.datetime64(parts[0], parts[1:])),
    "timedelta64": Tag(np.timedelta64, _ticks, lambda parts: np.timedelta64(parts[0], parts[1:])),
    "interval": Tag(
        "Interval", lambda interval: (interval.left, interval.right, interval.closed), _interval
    ),
    "period": Tag(
        "Period",
        lambda period: (period.ordinal, period.freqstr),
        lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    ),
    "decimal": Tag(Decimal, str, Decimal),
    "fraction": Tag(
        Fraction, Fraction.as_integer_ratio, lambda parts: Fraction(parts[0], parts[1])
    ),
    "complex": Tag(complex, str, complex),
    "bytes": Tag(bytes, bytes.hex, bytes.fromhex),
    "uuid": Tag(uuid.UUID, str, uuid.UUID),
    "path": Tag(PurePath, PurePath.as_posix, Path),
    "set": Tag(frozenset, lambda items: sorted(items, key=repr), frozenset),
}


def tagged(value: Any) -> tuple[str, Any] | None:
    """The tag and content of `value`, if it has any."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Timestamp) and not value.nanosecond:
        value = value.to_pydatetime()  # it is equal, and loads without pandas
    for name, (kind, written, _) in TAGS.items():
        if isinstance(value, getattr(pandas, kind, ()) if isinstance(kind, str) else kind):
            return name, written(value)
    return None
