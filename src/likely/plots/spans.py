"""How far an axis of numbers reaches, and on what scale."""

import math
from collections.abc import Sequence
from datetime import UTC
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.ticker import FuncFormatter, NullFormatter

from likely.arrays import Floats
from likely.data.cells.dates import DAY, moments_of
from likely.summaries.ordered import Ordered, ordered

_LEVELS = (np.arange(1000) + 0.5) / 1000
_SKEWED = 15  # the 99th percentile over the median, beyond which a linear axis shows only a spike


class Span(NamedTuple):
    """`bend` is None for a linear axis, 0 for a log, or where one turns into the other.

    The values on a `dated` axis are seconds since 1970.
    """

    low: float
    high: float
    bend: float | None = None
    dated: bool = False

    def straightened(self, x: Any) -> Any:
        """Values as distances along the axis."""
        if self.bend is None:
            return x
        return np.arcsinh(x / self.bend) if self.bend else np.log(x)

    def grid(self, count: int) -> Floats:
        even = np.linspace(self.straightened(self.low), self.straightened(self.high), count)
        if self.bend is None:
            return even
        return self.bend * np.sinh(even) if self.bend else np.exp(even)

    def stretch(self, x: Any) -> Any:
        """What a density must be multiplied by, so that its area on the page is a probability."""
        return 1.0 if self.bend is None else np.hypot(x, self.bend)

    def holds(self, x: Any) -> Any:
        return (x >= self.low) & (x <= self.high)

    def apply(self, ax: Any, which: str) -> None:
        if self.dated:
            getattr(ax, f"set_{which}ticks")(*_date_ticks(self.low, self.high))
        elif self.bend is not None:
            options = {"linear_width": self.bend} if self.bend else {}
            getattr(ax, f"set_{which}scale")("asinh" if self.bend else "log", **options)
            axis = getattr(ax, f"{which}axis")
            if self.bend:  # the usual ticks crowd around 0
                first, last = np.log10([2 * self.bend, self.high])
                powers = np.arange(np.ceil(first), last, 1 + (last - first) // 6)
                axis.set_ticks([0, *10**powers])
                axis.set_ticks([], minor=True)
            axis.set_major_formatter(FuncFormatter(lambda x, _: _short(x)))
            axis.set_minor_formatter(NullFormatter())
        getattr(ax, f"set_{which}lim")(self.low, self.high)


def _date_ticks(low: float, high: float) -> tuple[Floats, list[str]]:
    """Round dates between these seconds, and their texts."""
    untyped: Any = dates
    locator = untyped.AutoDateLocator(minticks=2, maxticks=6)
    ends = [end.replace(tzinfo=UTC) for end in moments_of(np.array([low, high])).tolist()]
    days = locator.tick_values(*ends)
    seconds = (days - untyped.date2num(np.datetime64(0, "s"))) * DAY
    return seconds, untyped.ConciseDateFormatter(locator).format_ticks(days)


def span_of(
    models: Sequence[Floats], seen: Ordered | None, tolerance: float = 3, linear: bool = False
) -> Span:
    """Room for the draws of each of `models`, and for the values `seen`.

    Values more than `tolerance` times the bulk's width from it are left off, since a few outliers
    would squeeze all the others into one pixel.
    """
    models = [finite for draws in models if len(finite := draws[np.isfinite(draws)])]
    values = np.empty(0) if seen is None else seen.values
    if not models and not len(values):
        return Span(0, 1)
    typical = np.concatenate(models) if seen is None or not len(values) else quantiles(seen)
    bend = None
    if (
        not linear
        and _skewed(typical, _SKEWED)
        and (not models or _skewed(np.concatenate(models), 4))
    ):
        positive = (values if len(values) else typical + math.ulp(0)).min() > 0
        bend = 0.0 if positive else float(np.median(typical)) / 4
        models = [draws[draws > 0] for draws in models if (draws > 0).any()]
        typical = typical[typical > 0] if positive else typical
    bulks = [np.quantile(draws, [0.05, 0.95]) for draws in models]
    bulks += [np.quantile(typical, [0.25, 0.75] if models else [0.05, 0.95])]
    straight = Span(0, 1, bend).straightened
    low, high = straight(np.min(bulks)), straight(np.max(bulks))
    width = high - low or np.ptp(straight(typical))

    def near(x: Floats, reach: float) -> Floats:
        return x[(straight(x) >= low - reach * width) & (straight(x) <= high + reach * width)]

    # Beside data, a model's tails need only be hinted at.
    tail = 0.01 if len(values) else 0.001
    tails = [near(np.quantile(draws, [tail, 1 - tail]), 1) for draws in models]
    shown = np.concatenate([*bulks, *tails, near(values, tolerance)])
    low, high = float(shown.min()), float(shown.max())
    if bend is not None:
        return Span(low / 1.3 if low > 0 else 1.3 * low - bend / 5, high * 1.3, bend)
    margin = 0.04 * (high - low) or abs(low) / 10 or 1
    return Span(low - margin, high + margin)


def span_around(values: Floats, tolerance: float = 12) -> Span:
    return span_of([], ordered(values[np.isfinite(values)]), tolerance, linear=True)


def quantiles(seen: Ordered, levels: Floats = _LEVELS) -> Floats:
    """The least values that have these shares of the weight at or below them."""
    places = np.searchsorted(seen.reached, levels * seen.weight)
    return seen.values[places.clip(max=len(seen.values) - 1)]


def _skewed(values: Floats, ratio: float) -> bool:
    low, middle, top = np.quantile(values, [0.05, 0.5, 0.99])
    return bool(top > ratio * middle > 0 and low > -middle)


def _short(x: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if size <= abs(x) < 1e12:
            return f"{x / size:g}{suffix}"
    return f"{x:g}"
