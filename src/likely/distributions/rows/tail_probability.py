"""How unusual a row is: the chance that a row from the model, lacking the same cells, is as rare.

Without a formula, that is the probability of a density as low. It is read from a table, made by
weighing fixed points that reach far into the tails of the observed columns' own distribution.
"""

import math
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats
from likely.distributions.joint import Joint
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.probes import probe_variable
from likely.kernels.interpolation import tabled_tails
from likely.kernels.patterns import observed_cells
from likely.kernels.tiles import room_for

POINTS, _FEWEST_POINTS, _MOST_CELLS = 16384, 1024, 2**22
# Where more patterns than this lack the same number of cells, they share a table, made from a few.
_MOST_PATTERNS = 32
_POOLED_PATTERNS = 61
# With more components, a pattern reuses the points of all the columns, and makes none of its own.
_MOST_MARGINALS = 16


class TailProbability:
    """The tail probabilities of one distribution, with the tables made so far.

    Each is made from about so many `points`, which are `rounded` as the rows' cells would be.
    """

    def __init__(
        self, rows: RowWise, points: int = POINTS, rounded: Callable[[Floats], Floats] = np.asarray
    ) -> None:
        self._rows, self._rounded = rows, rounded
        self._points = max(min(points, _MOST_CELLS // rows.distribution._width), _FEWEST_POINTS)
        self._tables: dict[bytes | int, tuple[Floats, Floats]] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker makes its own tables, since a lock cannot be sent."""
        return TailProbability, (self._rows, self._points, self._rounded)

    def __call__(self, cells: Floats, log_density: Floats) -> Floats:
        if len(self._rows.weights) == 1 or self._rows.stack.bounds_mixtures:
            exact = self._rows.stack.tail_at(cells, log_density)
            if exact is not None:
                return exact
        if self._rows.varies:
            return self._two_sided(cells)
        width = cells.shape[1]
        if not np.isnan(cells.min(initial=0)):
            return self._looked_up(np.ones(width, bool), log_density)
        observed, tails = cells == cells, np.ones(len(cells))
        counts = observed_cells(cells)[: len(cells)].astype(np.intp)
        for count in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
            rows = np.flatnonzero(counts == count)
            if math.comb(width, count) > _MOST_PATTERNS:
                level = log_density[rows] - self._rows.typical_log_density(cells[rows])
                tails[rows] = self._looked_up(count, level, width)
                continue
            keys = observed[rows] @ np.exp2(np.arange(width) % 53)
            for key in np.unique(keys):
                alike = rows[keys == key]
                tails[alike] = self._looked_up(observed[alike[0]], log_density[alike])
        return tails

    def _two_sided(self, cells: Floats) -> Floats:
        """For one number, where every row has a mixture of its own and no table can serve."""
        stack: Any = self._rows.stack
        x = cells[:, 0]
        with np.errstate(all="ignore"):
            sides = np.array([[part.cdf(x), np.exp(part._log_at_least(x))] for part in stack.parts])
        return np.fmin(2 * np.einsum("k,ksr->sr", self._rows.weights, sides).min(axis=0), 1)

    def _looked_up(self, pattern: Flags | int, levels: Floats, width: int = 0) -> Floats:
        key = pattern if isinstance(pattern, int) else pattern.tobytes()
        with self._lock:
            if key not in self._tables:
                self._tables[key] = self._table(pattern, width)
        tails = np.zeros(room_for(len(levels)))
        tails[: len(levels)] = levels
        tabled_tails(*self._tables[key], tails)
        return tails[: len(levels)]

    def _table(self, pattern: Flags | int, width: int) -> tuple[Floats, Floats]:
        """Log densities in rising order, and the log of the probability at or below each."""
        rng = np.random.default_rng(0)
        if isinstance(pattern, int):
            cells, masses = self._whole_probe
            patterns = np.array([rng.permutation(width) < pattern for _ in range(_POOLED_PATTERNS)])
            observed = patterns[np.arange(len(cells)) % _POOLED_PATTERNS]
            cells = self._rounded(np.where(observed, cells, np.nan))
            levels = self._rows.log_density(cells) - self._rows.typical_log_density(cells)
        else:
            cells, masses = self._probe(pattern, rng)
            levels = self._rows.log_density(self._rounded(cells))
        kept = np.isfinite(levels) & (masses > 0)
        # Outcomes that are equally likely but for rounding count as ties.
        knots, which = np.unique(np.floor(levels[kept] * 1e9) / 1e9, return_inverse=True)
        below = np.bincount(which, masses[kept]).cumsum()
        return knots - 1e-9, np.log(below / below[-1])

    @cached_property
    def _whole_probe(self) -> tuple[Floats, Floats]:
        whole: Any = self._rows.distribution
        return whole._probe(self._points // (3 if whole._labels else 1), np.random.default_rng(0))

    def _probe(self, observed: Flags, rng: np.random.Generator) -> tuple[Floats, Floats]:
        whole: Any = self._rows.distribution
        if not isinstance(whole, Joint):
            points, masses = probe_variable(whole, self._points)
        elif observed.all() or len(self._rows.parts) > _MOST_MARGINALS:
            points, masses = self._whole_probe[0][:, observed], self._whole_probe[1]
        else:
            marginal = whole._marginal(np.flatnonzero(observed).tolist())
            points, masses = marginal._probe(self._points, rng)
        cells = np.full((len(points), len(observed)), np.nan)
        cells[:, observed] = points
        return cells, masses
