"""Tail probabilities from a log density alone, whose place and scale are not known."""

from collections.abc import Callable

import numpy as np

from likely.arrays import Floats
from likely.distributions.numerics.pointwise import log_cumulative, smaller_side
from likely.distributions.numerics.roots import halfway
from likely.errors import DataError

LogDensity = Callable[[Floats], Floats]

_FARTHEST = 2.0**1020
_NEGLIGIBLE = -750.0  # the log of a probability that no float holds
_MOST_PEAKS = 16
_MOST_PANELS = 4000  # to split at one time, which only a noisy density reaches
_MOST_COUNTS = 2**20  # on either side of a peak
_POINTS_AT_ONCE = 4096

# The tanh-sinh rule on [0, 1], whose nodes crowd into steep and infinite ends.
_STEPS = np.arange(-26, 27) / 8
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_STEPS)))
_WEIGHTS = np.pi / 8 * np.cosh(_STEPS) * _NODES * _NODES[::-1]


class Accumulated:
    """The probability on either side of each of some edges, between which the density is smooth."""

    def __init__(self, logpdf: LogDensity, low: float, high: float, discrete: bool, name: str):
        self._logpdf, self._discrete = logpdf, discrete
        low, high = max(low, -_FARTHEST), min(high, _FARTHEST)
        if discrete:
            self._edges = _counts(logpdf, low, high)
            log_masses = logpdf(self._edges)
        else:
            self._edges, log_masses = _panels(logpdf, low, high)
        self._log_total = np.logaddexp.reduce(log_masses)
        if not abs(self._log_total) < 1e-5:
            raise DataError(
                f"The probabilities of {name} add up to {np.exp(self._log_total):.6g}, not 1. "
                "Check its logpdf and support. If they are right, define its cdf and sf too."
            )
        self._below, self._above = log_cumulative(log_masses - self._log_total)

    def log_tail(self, x: Floats, upper: bool) -> Floats:
        """log P(X > x) if `upper`, else log P(X ≤ x), for `x` with one axis."""
        if self._discrete:
            logs = (self._above if upper else self._below)[self._edges.searchsorted(x, "right")]
        else:
            batches = np.array_split(x.clip(*self._edges[[0, -1]]), 1 + len(x) // _POINTS_AT_ONCE)
            logs = np.concatenate([self._within_panels(batch, upper) for batch in batches])
        return np.where(np.isnan(x), x, logs)

    def _within_panels(self, x: Floats, upper: bool) -> Floats:
        at = self._edges[1:-1].searchsorted(x)
        before = _log_integrals(self._logpdf, self._edges[at], x)[0] - self._log_total
        after = _log_integrals(self._logpdf, x, self._edges[at + 1])[0] - self._log_total
        below = np.logaddexp(self._below[at], before)
        above = np.logaddexp(self._above[at + 1], after)
        return smaller_side(above, below) if upper else smaller_side(below, above)


def _counts(logpdf: LogDensity, low: float, high: float) -> Floats:
    """The whole numbers about the peaks, as far out as they have any probability."""
    runs = []
    for peak in np.floor(_peaks(lambda x: logpdf(np.floor(x)), low, high)):
        reach = 16
        while reach < _MOST_COUNTS and logpdf(peak + np.array([-reach, reach])).max() > _NEGLIGIBLE:
            reach *= 2
        runs.append(np.arange(max(peak - reach, low), min(peak + reach, high) + 1))
    return np.unique(np.concatenate(runs))


def _panels(logpdf: LogDensity, low: float, high: float) -> tuple[Floats, Floats]:
    """Edges, added until the rule is exact between them, and the log of each panel's mass."""
    edges = _ladder(np.r_[0, low, high, _peaks(logpdf, low, high)], low, high, doublings=12)
    left, right, starts, log_masses = edges[:-1], edges[1:], [], []
    while len(left):
        logs, errors = _log_integrals(logpdf, left, right)
        middle = halfway(left, right)
        rough = (errors > 1e-7) & (logs > _NEGLIGIBLE) & (left < middle) & (middle < right)
        rough &= np.count_nonzero(rough) < _MOST_PANELS
        starts.append(left[~rough])
        log_masses.append(logs[~rough])
        left, right = np.r_[left[rough], middle[rough]], np.r_[middle[rough], right[rough]]
    edges, first = np.unique(np.concatenate(starts), return_index=True)
    return np.r_[edges, high], np.concatenate(log_masses)[first]


def _peaks(logpdf: LogDensity, low: float, high: float) -> Floats:
    """The highest local maxima. A log density points to them even from very far away."""
    x = _ladder(np.array([0, low, high]), low, high, doublings=1)
    logs = np.r_[-np.inf, logpdf(x), -np.inf]
    rises, falls = logs[1:-1] - logs[:-2], logs[1:-1] - logs[2:]
    tops = np.flatnonzero((rises >= 0) & (falls >= 0) & (rises + falls > 1e-6))
    tops = np.union1d(tops[np.argsort(-logs[tops + 1])[:_MOST_PEAKS]], logs[1:-1].argmax())
    peaks, ends = x[tops], (np.r_[low, x][tops, None], np.r_[x, high][tops + 1, None])
    for zoom in range(18):
        near = (peaks[:, None] + (ends[1] - ends[0]) / 8**zoom * np.linspace(-1, 1, 17)).clip(*ends)
        peaks = near[np.arange(len(near)), logpdf(near).argmax(axis=1)]
    return peaks


def _ladder(origins: Floats, low: float, high: float, doublings: int) -> Floats:
    """Sorted points at distances of every size from each origin."""
    distances = 2.0 ** np.arange(-1020, 1021, doublings)
    return np.unique((origins[:, None] + np.r_[-distances, 0, distances]).clip(low, high))


def _log_integrals(logpdf: LogDensity, left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The log of each panel's mass, and the relative error of a rule with half the nodes."""
    logs = logpdf(left[:, None] + (right - left)[:, None] * _NODES)
    logs = np.where(logs < np.inf, logs, -np.inf)  # a node may round onto an infinite edge
    highest = np.maximum(logs.max(axis=1), -_FARTHEST)
    terms = np.exp(logs - highest[:, None]) * _WEIGHTS
    fine, coarse = terms.sum(axis=1), 2 * terms[:, ::2].sum(axis=1)
    return highest + np.log(fine) + np.log(right - left), abs(coarse / fine - 1)
