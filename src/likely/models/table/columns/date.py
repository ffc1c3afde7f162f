"""Columns of dates and times."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from likely.arrays import Flags, Floats, Integers, Label
from likely.data.cells.dates import DAY, DateSpelling, date_text, moments_of, seconds_of
from likely.models.table.columns.base import ColumnType, Encoded
from likely.models.table.columns.bodies import Body
from likely.models.table.columns.number import Number
from likely.models.table.columns.steps import Step
from likely.registry import saveable

Cycle = Literal["season", "weekday", "time of day"]
# Each cycle's number of phases, and its period in seconds.
CYCLES: dict[Cycle, tuple[int, float]] = {
    "season": (12, 365.25 * DAY),
    "weekday": (7, 7 * DAY),
    "time of day": (24, DAY),
}


@saveable
@dataclass(frozen=True)
class Date(ColumnType):
    """The seconds since 1970 as a number, and a latent label for the phase of each cycle.

    Attributes:
        day: the day of the month that every date has, with -1 for the last; or else None.
    """

    trend: Number
    spelling: DateSpelling
    cycles: tuple[Cycle, ...] = ()
    day: float | None = None

    labels, clock = (), True

    def checks(self) -> dict[str, bool]:
        return {
            "cycles": not (self.cycles and self.trend.piles),
            "day": self.day is None or self.day in (-1, *range(1, 29)),
        }

    @property
    def kind(self) -> str:
        return "constant" if self.trend.kind == "constant" else "date"

    @property
    def body(self) -> Body | None:
        return self.trend.body

    @property
    def state_counts(self) -> tuple[int, ...]:
        return self.trend.state_counts or tuple(CYCLES[cycle][0] for cycle in self.cycles)

    @property
    def piles(self) -> tuple[float, ...]:
        return self.trend.piles

    @property
    def sentinels(self) -> tuple[float, ...]:
        return self.trend.sentinels

    @property
    def step(self) -> Step:
        return self.trend.step

    def misfits(self, cells: Floats) -> Flags:
        return self.trend.misfits(cells)

    def known(self, cells: Floats) -> Floats:
        return self.trend.known(cells)

    def encode(self, cells: Floats) -> Encoded:
        encoded, cells = self.trend.encode(cells), self.known(cells)
        states = [phases(np.nan_to_num(cells), cycle) + 0 * cells for cycle in self.cycles]
        return encoded._replace(states=states or encoded.states)

    def log_factors(self, cells: Floats) -> Floats:
        """A phase follows from the date, so it adds only how much likelier it is than most."""
        evenly = sum(math.log(CYCLES[cycle][0]) for cycle in self.cycles)
        return self.trend.log_factors(cells) + evenly * ~np.isnan(self.known(cells))

    def novelties(self, cells: Floats) -> Floats:
        return self.trend.novelties(cells)

    def decode(
        self, latent: Encoded, count: int, rng: np.random.Generator, centres: Floats | None
    ) -> Floats:
        """The nearest date to the trend's that has the drawn phases."""
        if not self.cycles:
            return self.nearest(self.trend.decode(latent, count, rng, centres))
        cells = self.trend.decode(latent._replace(states=()), count, rng, centres)
        low, high = self.trend.support
        inside = (low <= cells) & (cells <= high)
        for cycle, wanted in zip(self.cycles, latent.states, strict=True):
            length = CYCLES[cycle][0]
            moves = (wanted.astype(np.int64) - phases(cells, cycle) + length // 2) % length
            moves -= length // 2
            moved = _moved(cells, cycle, moves)
            moves += length * inside * ((moved < low).astype(np.int64) - (moved > high))
            cells = _moved(cells, cycle, moves)
        return self.nearest(np.where(inside, np.clip(cells, low, high), cells))

    def nearest(self, seconds: Floats) -> Floats:
        """The nearest dates that the column could hold."""
        if self.day is None:
            return self.trend.nearest(seconds)
        offset = (self.day - (self.day > 0)) * DAY
        return seconds_of(moments_of(seconds - offset + 15 * DAY).astype("M8[M]")) + offset

    def updated(self, cells: Floats, weights: Floats, labels: tuple[Label, ...]) -> Self:
        seen = self.known(cells)
        seen = seen[seen == seen]
        day = self.day if np.array_equal(self.nearest(seen), seen) else None
        return replace(self, trend=self.trend.updated(cells, weights, labels), day=day)

    def faded(self, forget: float) -> Self:
        return replace(self, trend=self.trend.faded(forget))

    def written(self, cells: Floats) -> Any:
        return self.spelling.written(self.nearest(cells) if self.body else cells)

    def shown(self, cell: float) -> str:
        if self.spelling.pattern.startswith(("%H", "%I")):
            return f"{date_text(cell)} 00:00"[11:16]
        low, high = self.trend.support
        return date_text(cell if high - low < 7 * DAY else cell // DAY * DAY)

    def described(self) -> str:
        if self.kind == "constant":
            return f"always {self.shown(self.trend.piles[0])}"
        spelled = f" as {self.spelling.pattern}" * bool(self.spelling.pattern)
        return ", ".join([f"date{spelled}", *(f"by {cycle}" for cycle in self.cycles)])


def phases(seconds: Floats, cycle: Cycle) -> Integers:
    """The month from January, the weekday from Monday, or the hour."""
    if cycle == "season":
        return moments_of(seconds).astype("M8[M]").astype(np.int64) % 12
    if cycle == "weekday":
        return (seconds // DAY + 3).astype(np.int64) % 7
    return (seconds // 3600).astype(np.int64) % 24


def _moved(seconds: Floats, cycle: Cycle, moves: Integers) -> Floats:
    if cycle != "season":
        return seconds + moves * (DAY if cycle == "weekday" else 3600)
    months = moments_of(seconds).astype("M8[M]")
    start, end = (seconds_of(months + moves + later) for later in (0, 1))
    return start + (seconds - seconds_of(months)) % (end - start)
