"""Judging a row that is later than any that the model has seen."""

from collections.abc import Iterator

import numpy as np

from likely.arrays import Flags, Floats
from likely.models.table.columns.date import CYCLES, Date
from likely.models.table.encoding import Encoding
from likely.models.table.latent import LatentMixture

_RECENT = 0.75, 0.9, 0.6, 0.45  # quantiles of the times that were seen


class Clocks:
    """A table's dates and running numbers. A later row is judged as if it were a recent one."""

    def __init__(self, encoding: Encoding, mixture: LatentMixture) -> None:
        clocks = [(at, c) for at, c in enumerate(encoding.columns) if c.clock and c.body]
        self._mixture = mixture
        self._places = np.array([encoding.numbers[at] for at, _ in clocks], np.intp)
        self._dated = np.array([column.kind == "date" for _, column in clocks], bool)
        self._latest = np.array([column.body.high for _, column in clocks if column.body])
        # The place of the month of each date that follows the seasons, by the place of its trend.
        self._months = {
            encoding.numbers[at]: encoding.states[at][0]
            for at, column in clocks
            if isinstance(column, Date) and "season" in column.cycles
        }

    def later(self, latent: Floats) -> Flags:
        return np.asarray((latent[:, self._places] > self._latest).any(axis=1))

    def brought_back(self, latent: Floats) -> Iterator[Floats]:
        """Later rows as they would have been: if trends have gone on, and if they have stopped.

        Several dates move together, so that the spans between them are still judged.
        """
        places, dates = self._places, self._places[self._dated]
        unjudged = [*(places[~self._dated] if len(dates) > 1 else places), *self._months.values()]
        for share in _RECENT if len(dates) > 1 else _RECENT[:1]:
            recent = [self._mixture.number(place).quantiles(np.array(share)) for place in places]
            gaps = latent[:, places] - recent
            going_on, stopped = latent.copy(), latent.copy()
            going_on[:, : self._mixture.width] -= self._trends(gaps)
            stopped[:, dates] -= self._trends(np.where(self._dated, gaps, np.nan))[:, dates]
            going_on[:, unjudged] = stopped[:, unjudged] = np.nan
            yield from (going_on, stopped)

    def seasons_back(self, latent: Floats) -> Floats | None:
        """What to take from later rows' numbers to put them in the same season of the last year."""
        if not self._months or not self.later(latent).any():
            return None
        year, seasonal = CYCLES["season"][1], np.isin(self._places, list(self._months))
        gaps = np.ceil((latent[:, self._places] - self._latest) / year) * year
        return self._trends(np.where(seasonal, gaps, np.nan))

    def _trends(self, gaps: Floats) -> Floats:
        """(rows, numbers): how far each number moves with the clock that is furthest ahead."""
        covariance = self._mixture.covariances(self._places)
        stds = np.sqrt(self._mixture.variances[self._places])
        ahead = np.fmax(gaps / stds, 0)
        return ahead.max(axis=1)[:, None] * (covariance / stds[:, None])[ahead.argmax(axis=1)]
