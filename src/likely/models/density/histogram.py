"""The histogram family."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, are_names, is_amount
from likely.core.estimator import Estimator, Fit
from likely.core.exact import Conjugate
from likely.core.family import Family
from likely.core.request import ChosenColumns, Method, Request
from likely.core.support import (
    COLUMN_BLOCK,
    guard,
    placing_errors,
    require_frequencies,
    require_range,
)
from likely.core.uncertainty import Uncertainty
from likely.data.block import Block
from likely.data.fold import fold
from likely.data.rows import Rows
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.empirical.histogram import Histogram, checked_edges
from likely.distributions.named import over_parameter
from likely.distributions.parameters import POSITIVE, checked
from likely.errors import DataError
from likely.inference.pooling.conjugate import Pooled, pooled_shares
from likely.models.density import edges as choosing
from likely.models.density.histogram_fit import DirichletHistogramFit, GridCounts, HistogramFit
from likely.models.density.options import by_column, frozen
from likely.models.labels.probabilities import REFERENCE_COUNT, ProbabilityErrors
from likely.registry import saveable
from likely.summaries.bins import Bins, bins_of
from likely.summaries.moments import Columns, column_moments
from likely.summaries.ordered import ordered

_SAMPLED = 2048  # rows of each block, where there are several, to find the quartiles from


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class histogram(Family):
    """A `Histogram` of one column or several.

    Args:
        bins: "auto", a number of equal bins over the values' range, or the edges; or one of those
            for each column, in a list or a dict. Unless the edges are given, later values outside
            the range widen it.

    Its prior is a `Dirichlet` with a count for each bin, or one count for them all.

    >>> from likely import fit
    >>> fit([0, 0.5, 0.7, 3], histogram([0, 1, 3])).distribution
    Histogram(edges=[0, 1, 3], probabilities=[0.75, 0.25])
    """

    bins: Any = "auto"

    def __post_init__(self) -> None:
        self.__dict__["bins"] = bins = frozen(self.bins)
        if not isinstance(bins, tuple):  # which may be edges, or counts for several columns
            for entry in bins.values() if isinstance(bins, Mapping) else [bins]:
                _checked_bins(entry)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        names = columns.names
        bins, width = self.bins, len(names)
        listed = isinstance(bins, tuple)
        if isinstance(bins, Mapping):
            bins = by_column(bins, names, "auto")
        elif listed and not all(isinstance(entry, Real) for entry in bins):
            if len(bins) != width:
                raise DataError(f"bins has {len(bins)} entries, but there are {width} columns.")
        elif not (listed and len(bins) == width > 1 and all(_is_count(entry) for entry in bins)):
            bins = (bins,) * width
        bins = tuple(map(_checked_bins, bins))
        least = [
            len(entry) - 1 if np.ndim(entry) else 2 if entry == "auto" else entry for entry in bins
        ]
        choosing.require_room(least)
        counts = BinCounts(bins, columns.own_names if width > 1 else None)
        if isinstance(request.prior, Real):
            return replace(
                counts, count=checked("A histogram's prior count", request.prior, POSITIVE)
            )
        return counts


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class BinCounts(Conjugate):
    """What `lk.histogram` is on known columns. `count` is the prior's for every bin."""

    bins: tuple[Any, ...]
    names: tuple[str, ...] | None
    count: float = REFERENCE_COUNT

    name = "histogram"
    needs = "values within the edges that were given (automatic bins widen by themselves)"
    prior_names = ("probabilities",)
    prior_kind = Dirichlet, "Dirichlet([1, 1, 1]), or one count for every bin"

    def checked_prior(self, prior: Any) -> Any:
        return (
            None if isinstance(prior, Real) else super().checked_prior(prior)
        )  # a number is `count`

    def outside(self, block: Block) -> Flags:
        low, high = np.transpose(
            [b[[0, -1]] if np.ndim(b) else [-np.inf, np.inf] for b in self.bins]
        )
        return (block.cells < low) | (block.cells > high)

    def summarise(self, block: Block, edges: tuple[Floats, ...] = ()) -> Bins:
        if (found := bins_of(block.cells, block.kernel_weights, edges)) is None:
            guard(self, block)
            raise DataError("The data changed between passes. Give the same rows each time.")
        return found

    def extended(
        self, earlier: Any, rows: Rows, method: Method, prior: Any, forgetful: bool
    ) -> Fit:
        edges = self.bins
        if not all(map(np.ndim, edges)):
            sampled = earlier is None and any(isinstance(entry, str) for entry in edges)
            glance = fold(rows, partial(_glance, sampled=sampled), COLUMN_BLOCK)
            if earlier is None:
                edges = tuple(self._chosen(glance, at, name) for at, name in enumerate(rows.names))
                choosing.require_room([len(along) - 1 for along in edges])
            else:
                edges = self.spanning(earlier, [(m.low, m.high) for m in glance.columns.each])
        size = min(max(COLUMN_BLOCK, math.prod(map(len, edges))), 2**21)
        summarise = partial(self.summarise, edges=edges)
        seen = placing_errors(self, rows, lambda: fold(rows, summarise, size))
        seen = seen if earlier is None else seen.merge(earlier)
        return self.fit_of(seen, rows.names, method, prior, forgetful)

    def spanning(self, seen: Bins, ranges: Sequence[Any]) -> tuple[Floats, ...]:
        """The edges of `seen`, with the automatic ones widened to take in these ranges."""
        edges, most = [], choosing.most_bins(len(ranges))
        for given, along, (low, high) in zip(self.bins, seen.edges, ranges, strict=True):
            room = max(most, 2 * given) if isinstance(given, int) else most
            edges.append(
                along if np.ndim(given) else choosing.extended_edges(along, low, high, room)
            )
        choosing.require_room([len(along) - 1 for along in edges])
        return tuple(edges)

    def fit_of(
        self, seen: Any, columns: tuple[str, ...], method: Method, prior: Any, forgetful: bool
    ) -> HistogramFit:
        if method == "ml":
            return HistogramFit(self, columns, seen, forgetful)
        return DirichletHistogramFit(self, columns, seen, forgetful, method, prior)

    def maximum(self, seen: Bins, columns: tuple[str, ...]) -> Histogram:
        return self.at(GridCounts(seen).completed(0.0), seen)

    def log_likelihood(self, seen: Bins, at: Histogram) -> float:
        total = GridCounts(seen).log_likelihood(at.probabilities)
        for axis, along in enumerate(seen.edges):
            counts = np.moveaxis(seen.slots, axis, 0).reshape(len(along), -1).sum(axis=1)
            total -= counts[:-1] @ np.log(np.diff(along))
        return total

    def curvature(self, seen: Bins, at: Histogram) -> Uncertainty:
        self.require_posterior(seen)
        probabilities = at.probabilities
        return ProbabilityErrors(
            probabilities, probabilities.ravel(), seen.weight, partial(self.at, seen=seen)
        )

    def free_parameters(self, seen: Bins) -> int:
        return math.prod(len(along) - 1 for along in seen.edges) - 1

    def proper_reference(self, seen: Bins) -> Dirichlet:
        return self.posterior(None, seen.scaled(0))

    def posterior(self, prior: Dirichlet | None, seen: Bins) -> Dirichlet:
        counts = GridCounts(seen)
        before = np.full(math.prod(counts.shape), self.count) if prior is None else prior._values
        if len(before) != math.prod(counts.shape):
            raise DataError(
                f"The prior has {len(before):,} counts, but there are {math.prod(counts.shape):,} "
                "bins. Give the edges with bins=, or one count for every bin, as in prior=0.5."
            )
        after = before + counts.completed(before.reshape(counts.shape) - 1).ravel()
        return over_parameter(Dirichlet(after), "probabilities")

    def summary_to_pool(self, rows: Rows) -> Bins:
        if not all(map(np.ndim, self.bins)):
            raise DataError("Pooled groups need the same bins. Give the edges, with bins=.")
        summarise = partial(self.summarise, edges=self.bins)
        return placing_errors(self, rows, lambda: fold(rows, summarise, COLUMN_BLOCK))

    def pooled(self, summaries: Sequence[Bins], whole: Bins, columns: tuple[str, ...]) -> Pooled:
        self.require_posterior(whole)
        return pooled_shares(np.array([GridCounts(s).completed(0.0).ravel() for s in summaries]))

    def pooled_posterior(self, row: Floats, seen: Bins) -> Dirichlet:
        return Dirichlet(row)

    def complete(self, seen: Bins) -> bool:
        return len(GridCounts(seen).margins) == 1

    def require_posterior(self, seen: Bins) -> None:
        if not self.complete(seen):
            raise DataError(
                "Some rows have empty cells, so the bins' uncertainty has no closed form. "
                "The estimates of method='ml' and method='map' are exact all the same; with "
                "'map', a prior count above 1 keeps every bin possible."
            )

    def predictive(self, posterior: Dirichlet, seen: Bins) -> Histogram:
        return self.at(posterior.mean, seen)

    def at(self, point: Floats, seen: Bins) -> Histogram:
        edges = seen.edges if len(seen.edges) > 1 else seen.edges[0]
        return Histogram(edges, point.reshape([len(along) - 1 for along in seen.edges]), self.names)

    def spans(self, width: int) -> bool:
        return width == len(self.bins) and are_names(self.names, width)

    def could_give(self, seen: Bins, width: int) -> bool:
        return len(seen.edges) == width

    def checks(self) -> Verdicts:
        for bins in self.bins:
            histogram(bins)
        return {"names": self.spans(len(self.bins)), "count": is_amount(self.count)}

    def _chosen(self, glance: "_FirstPass", at: int, column: str) -> Floats:
        given, whole = self.bins[at], glance.columns.each[at]
        if np.ndim(given):
            return given
        require_range(whole, column, "Give the edges with bins=.")
        if given != "auto":
            return np.unique(np.linspace(whole.low, whole.high, given + 1))
        require_frequencies(whole.weight, column, "give bins=")
        cells, weights = (np.concatenate(parts) for parts in zip(*glance.samples, strict=True))
        sample = ordered(cells[:, at], None if (weights == 1).all() else weights)
        if len(sample.values) < 2:  # the column is nearly all empty, or nearly all one value
            sample = ordered(np.array([whole.low, whole.high]))
        if len(glance.samples) > 1:  # or else each value would seem to be repeated
            sample = replace(sample, weights=sample.weights * (len(cells) / sample.weight))
        return choosing.automatic_edges(sample, whole, len(self.bins))


class _FirstPass(NamedTuple):
    """A first pass: each column's moments, and some rows with the weights that they stand for."""

    columns: Columns
    samples: tuple[tuple[Floats, Floats], ...]

    def merge(self, other: "_FirstPass") -> "_FirstPass":
        samples = tuple(itertools.starmap(_thinned, self.samples[:1])) + self.samples[1:]
        return _FirstPass(self.columns.merge(other.columns), samples + other.samples)


def _glance(block: Block, sampled: bool) -> _FirstPass:
    columns = Columns(column_moments(block.cells, block.kernel_weights))
    if not sampled:
        return _FirstPass(columns, ())
    if block.offset:
        return _FirstPass(columns, (_thinned(block.cells, block.weights),))
    return _FirstPass(columns, ((block.cells, block.row_weights),))  # these may be all the rows


def _thinned(cells: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """One row from each of `_SAMPLED` equal slices of the weight."""
    if len(cells) <= _SAMPLED:
        return cells, np.ones(len(cells)) if weights is None else weights
    places = (np.arange(_SAMPLED) + np.random.default_rng(0).random(_SAMPLED)) / _SAMPLED
    if weights is None:
        return cells[(places * len(cells)).astype(int)], np.full(_SAMPLED, len(cells) / _SAMPLED)
    reached = weights.cumsum()
    return cells[reached.searchsorted(places * reached[-1])], np.full(
        _SAMPLED, reached[-1] / _SAMPLED
    )


def _is_count(bins: Any) -> bool:
    return type(bins) is int and bins > 0


def _checked_bins(bins: Any) -> Any:
    if isinstance(bins, tuple | np.ndarray):
        return checked_edges(bins)
    if not (bins == "auto" or _is_count(bins)):
        raise DataError(f"bins must be 'auto', a whole number above 0, or edges, not {bins!r}.")
    return bins
