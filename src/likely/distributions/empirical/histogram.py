"""Histograms: a density that is level within each bin."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats, Integers
from likely.distributions import late
from likely.distributions.base import Distribution
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.joint import checked_names
from likely.distributions.numerics.pointwise import moment, pointwise, smaller_side
from likely.distributions.parameters import (
    FINITE,
    NOT_NEGATIVE,
    Real,
    checked,
    checked_list,
    read_only,
)
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.registry import saveable
from likely.summaries.bins import overlaps


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class Histogram(Distribution):
    """The probability of each bin, spread evenly over it. Counts may stand for the probabilities.

    A bin holds its lower edge, and the last holds its upper one too. For several variables,
    `edges` has a list for each, and `probabilities` an axis for each.

    >>> Histogram([0, 1, 3], [2, 6]).pdf([0.5, 2])
    array([0.25 , 0.375])
    """

    edges: Any
    probabilities: Any
    names: Any = None

    def __new__(cls, edges: Any = None, *_: Any, **__: Any) -> "Histogram":
        if cls is Histogram:
            nested = isinstance(edges, Collection) and len(edges) and all(map(np.iterable, edges))
            cls = late.JointHistogram if nested else NumberHistogram
        return object.__new__(cls)

    def __post_init__(self) -> None:
        lone = isinstance(self, Univariate)
        axes = tuple(map(checked_edges, [self.edges] if lone else self.edges))
        masses = normalised("Histogram's probabilities", self.probabilities)
        if masses.shape != (shape := tuple(len(edges) - 1 for edges in axes)):
            raise DataError(
                f"These edges make bins of shape {shape}, but the probabilities have shape "
                f"{masses.shape}. Give one more edge than there are bins."
            )
        if lone and self.names is not None:
            raise DataError("names are for a joint Histogram. Give its edges as a list of lists.")
        names = checked_names(self.names, len(axes))
        self.__dict__.update(edges=axes[0] if lone else axes, probabilities=masses, names=names)
        self.__dict__["_axes"] = axes

    if TYPE_CHECKING:  # the constructor gives one of two subclasses, which have these and more

        def logpdf(self, x: Any) -> Any: ...
        def _draw(self, n: int, rng: np.random.Generator) -> Any: ...
        def __getattr__(self, name: str) -> Any: ...

    _kind = "Histogram"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Histogram) or type(other) is not type(self):
            return NotImplemented
        mine, theirs = ((one.probabilities, *one._axes) for one in (self, other))
        return self.names == other.names and all(map(np.array_equal, mine, theirs))

    __hash__ = Distribution.__hash__

    def entropy(self) -> float:
        live = self.probabilities > 0
        return float(0.0 - self.probabilities[live] @ self._log_heights[live])

    @cached_property
    def _log_heights(self) -> Floats:
        log_volumes = sum(np.ix_(*(np.log(np.diff(edges)) for edges in self._axes)))
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities) - log_volumes

    @cached_property
    def _peak(self) -> Floats:
        """The middle of the densest bin."""
        place = np.unravel_index(self._log_heights.argmax(), self.probabilities.shape)
        return np.array([middles(edges)[at] for edges, at in zip(self._axes, place, strict=True)])


class NumberHistogram(Histogram, Univariate):
    """A histogram of one number."""

    @cached_property
    def support(self) -> tuple[Real, Real]:
        live = np.flatnonzero(self.probabilities)
        return float(self.edges[live[0]]), float(self.edges[live[-1] + 1])

    mean = moment(lambda self: self.probabilities @ middles(self.edges))
    mode = moment(lambda self: self._peak[0])

    @pointwise
    def logpdf(self, x: Real) -> Real:
        heights = np.append(self._log_heights, -np.inf)
        return np.where(np.isnan(x), x, heights[bin_of(self.edges, x)])

    def _tail(self, x: Real, upper: bool) -> Real:
        return np.interp(x, self.edges, self._sums[upper])

    def _log_tail(self, x: Real, upper: bool) -> Real:
        return smaller_side(np.log(self._tail(x, upper)), np.log(self._tail(x, not upper)))

    def _invert(self, p: Real, upper: bool) -> Real:
        sign = -1 if upper else 1
        sums, wanted = sign * self._sums[upper], sign * p
        at = np.clip(np.searchsorted(sums, wanted), 1, len(sums) - 1)
        fraction = (wanted - sums[at - 1]) / (sums[at] - sums[at - 1])
        return self.edges[at - 1] + fraction * (self.edges[at] - self.edges[at - 1])

    def _central_moment(self, order: int, unit: float) -> float:
        low, high = ((ends - self.mean) / unit for ends in (self.edges[:-1], self.edges[1:]))
        powers = sum(low**k * high ** (order - k) for k in range(order + 1))
        return float(self.probabilities @ powers / (order + 1))

    def _twin(self, stats: Any) -> Any:
        return stats.rv_histogram((self.probabilities, self.edges), density=False).freeze()

    @property
    def _jumps(self) -> Floats:
        return self.edges

    @cached_property
    def _landmarks(self) -> Floats:
        return self.edges[(self.edges >= self.support[0]) & (self.edges <= self.support[1])]

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """The probability below each edge, and above it."""
        below, above = (np.r_[0, self.probabilities[::way].cumsum()] for way in (1, -1))
        return below / below[-1], above[::-1] / above[-1]


def checked_edges(given: Any) -> Floats:
    edges = checked_list("Each of a histogram's edges", given, FINITE)
    if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise DataError(f"A histogram needs two or more edges that rise, not {edges!s:.80}.")
    return edges


def normalised(name: str, given: Any) -> Floats:
    """Counts or probabilities, over their total."""
    counts = np.asarray(checked(f"Each of {name}", given, NOT_NEGATIVE))
    if not 0 < (total := counts.sum()) < math.inf:
        raise DataError(f"{name} must have a finite total above 0, not {total}.")
    return counts if abs(total - 1) < 1e-13 else read_only(counts / total)


def counted(p: Any, q: Any) -> tuple[Any, Any]:
    """Two arrays of counts on the same bins, or two dicts of them, as distributions.

    Beside a histogram, an array is taken to be on its bins. Any other pair is left as it is.
    """
    if isinstance(p, Mapping) and isinstance(q, Mapping):
        p, q = (zip(c, normalised("the counts", list(c.values())), strict=True) for c in (p, q))
        return Categorical(dict(p)), Categorical(dict(q))
    raw = [isinstance(one, list | tuple) or hasattr(one, "__array__") for one in (p, q)]
    if all(raw):
        p, q = (np.atleast_1d(normalised("the counts", one)) for one in (p, q))
        if p.shape != q.shape:
            raise DataError(
                f"Counts must be on the same bins, not of shapes {p.shape} and {q.shape}."
            )
        edges = np.arange(p.size + 1)
        return Histogram(edges, p.ravel()), Histogram(edges, q.ravel())
    if raw[0] and isinstance(q, Histogram):
        return Histogram(q.edges, p, q.names), q
    return p, Histogram(p.edges, q, p.names) if raw[1] and isinstance(p, Histogram) else q


def middles(edges: Floats) -> Floats:
    return edges[:-1] + np.diff(edges) / 2


def bin_of(edges: Floats, x: Real) -> Integers:
    """Each value's bin. Outside them it is -1, or one past the last."""
    return np.searchsorted(edges, x, side="right") - 1 - (x == edges[-1])


def common_masses(p: Histogram, q: Histogram) -> Sequence[Floats]:
    """Each one's mass in the cells that both cover, then in what only `p` does, and only `q`."""
    pieces = [overlaps(a, b) for a, b in zip(p._axes, q._axes, strict=True)]
    found = []
    for side, one in enumerate((p, q)):
        inside = one.probabilities[np.ix_(*(piece[side] for piece in pieces))]
        log_shared = np.zeros(one.probabilities.shape)  # of each bin
        for axis, (edges, piece) in enumerate(zip(one._axes, pieces, strict=True)):
            along = (-1, *[1] * (len(pieces) - axis - 1))
            inside = inside * (piece[2] / np.diff(edges)[piece[side]]).reshape(along)
            other = (q, p)[side]._axes[axis]
            shared = np.diff(np.clip(edges, other[0], other[-1])) / np.diff(edges)
            log_shared += np.log(shared).reshape(along)
        alone = np.zeros(2)
        alone[side] = -np.sum(one.probabilities * np.expm1(log_shared))
        found.append(np.append(inside, alone))
    return found
