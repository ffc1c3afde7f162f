"""One link of a chain: the piece of a variable, given those of the variables before it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from likely.arrays import Bytes, Flags, Floats, Integers
from likely.checks import Verdicts, are_positions, finite, typed
from likely.kernels.choices import (
    FIRST,
    LAST,
    LINE,
    MIDDLE,
    MOST_LEAVES,
    NOISE_BITS,
    SIZE,
    Classes,
    draw_choices,
    fit_choices,
)
from likely.kernels.row_sets import WORD
from likely.kernels.serial import eigen
from likely.kernels.tree_growth import FEATURE, GROUP, LEAF
from likely.models.table.chain.pieces import Pieces
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.trees.lines import Moments, regress
from likely.registry import saveable
from likely.summaries.scatter import scatter_of

# The squared z score of a split. Chance seldom clears the first. Where many splits do, the lines
# are missing much, and rows are more lifelike with the second.
_STRICT, _LENIENT, _MANY_SPLITS = 15.0, 5.0, 4
_MOST_FEATURES = 64
_MOST_LINES, _ROWS_PER_LINE = 12, 100
_LOGISTIC = scipy.special.logit((np.arange(2**NOISE_BITS) + 0.5) / 2**NOISE_BITS)
NO_WEIGHTS = np.empty(0)


class Layout:
    """Where each variable's features and terms start among those of them all."""

    def __init__(self, pieces: Sequence[Pieces]) -> None:
        self.pieces = pieces
        self.features = np.cumsum([0, *(len(own.features[1]) for own in pieces)])
        self.terms = np.cumsum([0, *(len(own.terms) for own in pieces)])

    def set_bins(self, at: int, classes: Classes, bins: Bytes) -> None:
        for feature, table in enumerate(self.pieces[at].features[0], self.features[at]):
            table.take(classes, out=bins[feature], mode="clip")

    def tables(self, terms: Integers, coefficients: Floats) -> tuple[Integers, Floats]:
        """Lines as a table of values for each variable that they read, as `draw_choices` takes."""
        owners = self.terms.searchsorted(terms, "right") - 1
        read, tables = np.unique(owners), [np.empty((len(coefficients), 0))]
        for at in read.tolist():
            own = self.pieces[at].terms[terms[owners == at] - self.terms[at]]
            tables.append(np.einsum("lt,tp->lp", coefficients[:, owners == at], own))
        starts = np.cumsum([table.shape[1] for table in tables])[:-1]
        return np.column_stack([read, starts]).astype(np.int64), np.ascontiguousarray(
            np.hstack(tables)
        )


@saveable
@dataclass(frozen=True)
class ChainLink:
    """A hierarchy of choices among the pieces, taken in `order`. See `kernels.choices`.

    Attributes:
        coefficients: (lines, terms), of the `terms` of earlier variables.
    """

    order: Integers
    terms: Integers
    coefficients: Floats
    nodes: Integers
    slopes: Floats
    splits: Integers
    intercepts: Floats

    def checks(self) -> Verdicts:
        count, nodes, lines = len(self.order), self.nodes, len(self.coefficients)
        sound = (
            are_positions(nodes, 2**16, len(self.slopes), 5)
            and (nodes[:, SIZE] < MOST_LEAVES).all()
        )
        sizes = nodes[:, SIZE] if sound else np.zeros(0, np.int64)
        made = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        return {
            "order": typed(self.order, np.int64, count)
            and len(set(self.order) & set(range(count))) == count,
            "terms": are_positions(self.terms, 2**32, self.terms.size),
            "nodes": sound and _is_hierarchy(nodes, count),
            "coefficients": finite(self.coefficients, lines, self.terms.size)
            and sound
            and set(nodes[:, LINE].tolist()) == set(range(lines)),
            "slopes": finite(self.slopes, len(nodes)),
            "splits": typed(self.splits, np.int64, len(made), 3)
            and self.splits[:, [LEAF, FEATURE]].min(initial=0) >= 0
            and bool((self.splits[:, LEAF] <= made).all()),
            "intercepts": finite(self.intercepts, len(made) + len(nodes)),
        }

    def pruned(self) -> "ChainLink":
        """Without the nodes at and below which nothing depends on the row, or their lines."""
        nodes, sizes = self.nodes, self.nodes[:, SIZE]
        telling = np.sort(nodes[(self.slopes != 0) | (sizes > 0), MIDDLE])
        kept = telling.searchsorted(nodes[:, LAST]) > telling.searchsorted(nodes[:, FIRST], "right")
        nodes, terms = nodes[kept], self.terms[: len(self.terms) * kept.any()]
        lines, nodes[:, LINE] = np.unique(nodes[:, LINE], return_inverse=True)
        coefficients = self.coefficients[lines, : len(terms)]
        intercepts = self.intercepts[np.flatnonzero(kept.repeat(sizes + 1))]
        splits = self.splits[: sizes.sum()].copy()
        return ChainLink(
            self.order, terms, coefficients, nodes, self.slopes[kept], splits, intercepts
        )

    def suits(self, layout: Layout, at: int) -> bool:
        """Whether it is of this variable, and reads only earlier ones."""
        return (
            len(self.order) == len(layout.pieces[at])
            and bool((self.terms < layout.terms[at]).all())
            and bool((self.splits[:, FEATURE] < layout.features[at]).all())
        )


def _is_hierarchy(nodes: Integers, count: int) -> bool:
    ends = {0: count}
    for first, middle, last in nodes[:, :LINE].tolist():
        if not first < middle < last == ends.get(first):
            return False
        ends[first], ends[middle] = middle, last
    return True


class Drawer:
    """A link, ready to draw from."""

    def __init__(self, link: ChainLink, layout: Layout, at: int) -> None:
        self._link, self._counts = link, layout.pieces[at].counts[link.order]
        self._lines = layout.tables(link.terms, link.coefficients)
        self._order = link.order.astype(np.uint16)
        self._overall = np.r_[0, self._counts.cumsum()]

    def draw(
        self,
        bins: Bytes,
        classes: Classes,
        rng: np.random.Generator,
        likelihoods: Floats | None = None,
        weights: Floats = NO_WEIGHTS,
    ) -> Classes:
        """With each piece's `likelihoods`, the `weights` take up the chance of the evidence."""
        link, tilted, drawn = self._link, self._overall, np.empty(bins.shape[1], np.uint16)
        if likelihoods is not None:
            tilted = np.r_[0, (self._counts * likelihoods[link.order]).cumsum()]
            weights *= tilted[-1] / self._overall[-1]
        choices = link.nodes, link.slopes, link.splits, link.intercepts
        chances, seed = (self._overall, tilted, _LOGISTIC), int(rng.integers(2**62))
        draw_choices(bins, classes, *self._lines, *choices, *chances, seed, weights, drawn)
        return self._order.take(drawn)


class _Hierarchy(NamedTuple):
    order: Integers
    nodes: Integers
    coefficients: Floats


class Lessons:
    """Rows as their pieces, (variables, rows), and what every link reads from them."""

    def __init__(self, pieces: Sequence[Pieces], classes: Classes) -> None:
        self.layout, self.classes = Layout(pieces), classes
        self.bins = np.empty((self.layout.features[-1], classes.shape[1]), np.uint8)
        for at, own in enumerate(classes):
            self.layout.set_bins(at, own, self.bins)
        self.ordered: Flags = np.concatenate([own.features[1] for own in pieces])
        self.design = np.empty((self.layout.terms[-1], classes.shape[1]))
        for own, first, row in zip(pieces, self.layout.terms, classes, strict=False):
            own.terms.take(
                row, axis=1, out=self.design[first : first + len(own.terms)], mode="clip"
            )
        width = len(self.design)
        sums = scatter_of(self.design.T, np.ones(classes.shape[1]), np.zeros(width), np.eye(width))
        self.moments = Moments(sums, sums)

    def link(self, at: int) -> ChainLink:
        pieces, own = self.layout.pieces[at], self.classes[at]
        rows, features = np.flatnonzero(own < len(pieces)), self._features(at)
        terms, (order, nodes, coefficients) = self._lines(at, rows)
        ranks = order.argsort().astype(np.uint16)[own[rows]]
        rows = np.pad(rows[ranks.argsort(kind="stable")], (0, -len(rows) % WORD))
        ends = np.r_[0, pieces.counts[order].cumsum()].astype(np.int64)
        bins = self.bins[np.r_[features, features[:1]]].take(rows, axis=1)
        indexes = np.einsum("lt,tr->lr", coefficients, self.design[terms]).take(rows, axis=1)
        lessons = bins, *self._slots(features), indexes, ends, FEWEST_ROWS

        counts = ends[nodes[:, LAST]] - ends[nodes[:, FIRST]]
        room = np.minimum(counts // FEWEST_ROWS, MOST_LEAVES).sum()
        slopes, intercepts = np.zeros(len(nodes)), np.zeros(room + len(nodes))
        splits = np.zeros((room, 3), np.int64)
        for hurdle in _STRICT, _LENIENT:
            fit_choices(*lessons, hurdle, nodes, slopes, splits, intercepts)
            if (made := nodes[:, SIZE].sum()) < _MANY_SPLITS + len(nodes) / 100:
                break
        splits[:made, FEATURE] = features[splits[:made, FEATURE]]
        return ChainLink(order, terms, coefficients, nodes, slopes, splits, intercepts).pruned()

    def _slots(self, features: Integers) -> tuple[Integers, Floats]:
        """Their positions, in whole groups, and what `grow` must know of each."""
        slots = np.minimum(np.arange(len(features) + -len(features) % GROUP), len(features) - 1)
        about = np.zeros((4, len(slots)))
        about[0] = self.ordered[features[slots]]
        about[1] = self._sizes[features[slots[::GROUP]]].repeat(GROUP)
        return slots, about

    @cached_property
    def _sizes(self) -> Integers:
        return self.bins.max(axis=1) + 1

    def _features(self, at: int) -> Integers:
        """Those of the earlier variables that correlate most with this one, largest first."""
        layout = self.layout
        features = np.arange(layout.features[at])
        if len(features) > _MOST_FEATURES:
            own = self.moments.whole.scatter[layout.terms[at] : layout.terms[at + 1]]
            strengths = np.zeros(at)
            owners = np.repeat(np.arange(at), np.diff(layout.terms[: at + 1]))
            np.maximum.at(strengths, owners, (own[:, : len(owners)] ** 2).sum(axis=0))
            strengths = strengths.repeat(np.diff(layout.features[: at + 1]))
            features = np.argsort(-strengths.astype(np.float32), kind="stable")[:_MOST_FEATURES]
        return features[np.argsort(-self._sizes[features].astype(np.int64), kind="stable")]

    def _lines(self, at: int, rows: Integers) -> tuple[Integers, _Hierarchy]:
        """A number has one line, on the scale that is best predicted. Labels have discriminants."""
        pieces, (first, last) = self.layout.pieces[at], self.layout.terms[at : at + 2]
        if first in (0, last):
            return np.zeros(0, np.int64), _halved(pieces.counts, np.zeros((1, 0)))
        line = regress(self.moments, np.arange(first), np.arange(first, last), len(rows))[0]
        if not pieces.labelled:
            slopes = line.coefficients[:, 1:]
            explained = (slopes * self.moments.whole.scatter[first:last, line.terms]).sum(axis=1)
            scales = (np.diff(pieces.terms[:, :-1]) != 0).sum(axis=1) > 2
            best = np.where(scales, explained, 0).astype(np.float32).argmax()
            return line.terms, _halved(pieces.counts, slopes[[best]])
        sums = [np.bincount(self.classes[at], x, len(pieces) + 1) for x in self.design[line.terms]]
        means = np.array(sums).T[:-1] / pieces.counts[:, None]
        return line.terms, _discriminated(
            pieces.counts, means, np.linalg.cholesky(line.precision).astype(float)
        )


def _halved(counts: Floats, coefficients: Floats) -> _Hierarchy:
    nodes = _halvings(np.r_[0, counts.cumsum()], [(0, len(counts), 0)])
    return _Hierarchy(
        np.arange(len(counts)), np.array(nodes, np.int64).reshape(-1, 5), coefficients
    )


def _halvings(ends: Floats, ranges: list[tuple[int, int, int]]) -> list[tuple[int, ...]]:
    """Nodes that part each range of classes, with its line, into halves of equal weight."""
    nodes, middles = list[tuple[int, ...]](), (ends[1:] + ends[:-1]) / 2
    while ranges:
        first, last, line = ranges.pop()
        if last - first > 1:
            middle = int(middles.searchsorted((ends[first] + ends[last]) / 2))
            middle = min(max(middle, first + 1), last - 1)
            nodes.append((first, middle, last, line, 0))
            ranges += [(middle, last, line), (first, middle, line)]
    return nodes


def _discriminated(counts: Floats, means: Floats, whitener: Floats) -> _Hierarchy:
    """Part labels where their rows' `means` differ most, so that like labels stay together."""
    order, points = np.arange(len(counts)), np.einsum("kt,ts->ks", means, whitener)
    nodes, lines, rest = list[tuple[int, ...]](), [np.zeros(len(whitener))], []
    waiting = deque([(0, len(counts), 0)])
    while waiting:
        first, last, line = waiting.popleft()
        own = order[first:last]
        if len(own) < 2 or (
            nodes and (len(lines) > _MOST_LINES or counts[own].sum() < _ROWS_PER_LINE)
        ):
            rest.append((first, last, line))
            continue
        centred = points[own] - np.average(points[own], axis=0, weights=counts[own])
        axis = eigen(np.einsum("k,ks,kt->st", counts[own], centred, centred))[1][:, -1]
        scores = (centred * axis).sum(axis=1).round(9)
        scores *= np.sign(scores[np.argmax(scores != 0)])
        own[:], scores = own[scores.argsort(kind="stable")], np.sort(scores)
        below, pulls = counts[own].cumsum(), (counts[own] * scores).cumsum()[:-1]
        cut = 1 + int((pulls**2 / below[:-1] / (below[-1] - below[:-1])).round(12).argmax())
        lower, upper = (
            np.average(points[s], axis=0, weights=counts[s]) for s in np.split(own, [cut])
        )
        nodes.append((first, first + cut, last, len(lines), 0))
        waiting += [(first, first + cut, len(lines)), (first + cut, last, len(lines))]
        lines.append(whitener @ (upper - lower))
    every = [*nodes, *_halvings(np.r_[0, counts[order].cumsum()], rest)]
    return _Hierarchy(order, np.array(every, np.int64).reshape(-1, 5), np.array(lines))
