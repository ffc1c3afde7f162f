"""The passes over the rows of a regression with a family: a survey, and then one for each step."""

from typing import NamedTuple

import numpy as np

from likely.arrays import Floats
from likely.core.censoring import known_targets
from likely.core.link import Link
from likely.data.block import Block, joined
from likely.data.fold import Blocks, fold
from likely.errors import DataError
from likely.inference.optimisation.newton import Derivatives
from likely.kernels.design import widen_ranges
from likely.models.regression.design import Layout, Products
from likely.models.regression.terms import Key, Terms

_SAMPLED = 2**15  # the most rows that a survey keeps


def block_size(terms: Terms, link: Link) -> int:
    """Enough rows to outweigh Python, and few enough for the numbers to stay in cache."""
    return max(min(3 * 2**17 // (len(terms.columns) + len(link.parts) ** 2), 2**15), 1024)


def usable(terms: Terms, block: Block) -> tuple[Block, int]:
    """The rows with every predictor and a target, and how many of the others have any cell."""
    if not np.isnan(block.cells.min(initial=0)):
        return block, 0
    empty = np.isnan(block.cells)
    empty[:, terms.target] = ~known_targets(terms.targets(block))
    lacking = np.asarray(empty.any(axis=1))
    return block.take(~lacking), int(np.count_nonzero(lacking & ~empty.all(axis=1)))


class Survey(NamedTuple):
    """What a first pass finds of the usable rows.

    Attributes:
        gaps: whether any rows were not usable.
        keys: the predictors' labels that occur.
        constant: the part of the log-likelihood that no parameter changes.
        low: the least cell of each column, as `high` is the greatest.
        pieces: evenly spread rows, one for each `stride`.
    """

    weight: float
    rows: int
    skipped: int
    gaps: bool
    keys: frozenset[Key]
    constant: float
    low: Floats
    high: Floats
    pieces: tuple[Block, ...]
    stride: int = 1

    @classmethod
    def of(cls, terms: Terms, link: Link, block: Block) -> "Survey":
        low, high, gaps = _ranges(block.cells)
        own, skipped = usable(terms, block) if gaps else (block, 0)
        keys = frozenset(terms.labels_in(own))
        constant = np.sum(link.constant(terms.targets(own)) * own.row_weights) if len(own) else 0
        counts = own.total_weight, len(own), skipped, len(own) < len(block)
        return cls(*counts, keys, float(constant), low, high, (own,))

    def merge(self, other: "Survey") -> "Survey":
        stride = max(self.stride, other.stride)
        if self.rows + other.rows > _SAMPLED * stride:
            stride *= 2
        return Survey(
            self.weight + other.weight,
            self.rows + other.rows,
            self.skipped + other.skipped,
            self.gaps or other.gaps,
            self.keys | other.keys,
            self.constant + other.constant,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self._thinned(stride) + other._thinned(stride),
            stride,
        )

    def _thinned(self, stride: int) -> tuple[Block, ...]:
        if (step := stride // self.stride) == 1:
            return self.pieces
        return tuple(joined([piece.take(slice(None, None, step))]) for piece in self.pieces)


def _ranges(cells: Floats) -> tuple[Floats, Floats, bool]:
    """Each column's least and greatest value, and whether any cell is empty."""
    if cells.strides[0] == 8 and not np.isnan(low := cells.min(axis=0)).any():
        return low, cells.max(axis=0), False  # NumPy is the quicker, but only down columns
    low, high = np.full((2, cells.shape[1]), [[np.inf], [-np.inf]])
    return low, high, widen_ranges(cells, low, high)


class _Sums(NamedTuple):
    """`information` has an entry for each pair of slots, whose kind depends on theirs."""

    weight: float
    rows: int
    value: float
    gradient: Floats
    information: dict[tuple[int, int], Products | Floats]
    usual: Products | None

    def merge(self, other: "_Sums") -> "_Sums":
        information = {
            pair: mine.merge(theirs) if isinstance(mine, Products) else mine + theirs  # type: ignore[arg-type]
            for (pair, mine), theirs in zip(
                self.information.items(), other.information.values(), strict=True
            )
        }
        return _Sums(
            self.weight + other.weight,
            self.rows + other.rows,
            self.value + other.value,
            self.gradient + other.gradient,
            information,
            self.usual and other.usual and self.usual.merge(other.usual),
        )


class LinkedRows:
    """The log-likelihood of some rows. A point is each part's coefficients, and then the shared.

    Attributes:
        usual: Xᵀ W X, once there has been a pass.
    """

    def __init__(self, layout: Layout, link: Link, rows: Blocks, gaps: bool) -> None:
        self.layout, self.link, self.rows, self.gaps = layout, link, rows, gaps
        self.usual = np.empty((0, 0))

    def __call__(self, point: Floats) -> Derivatives:
        layout, link, gaps, first = self.layout, self.link, self.gaps, not self.usual.size

        def of_block(block: Block) -> _Sums | None:
            block = usable(layout.terms, block)[0] if gaps else block
            with np.errstate(all="ignore"):
                return _summed(layout, link, point, block, first) if len(block) else None

        try:
            sums: _Sums = fold(self.rows, of_block, block_size(layout.terms, link))  # type: ignore[type-var,assignment]
        except _NoDistributionError:
            return Derivatives(1.0, 0, -np.inf, 0 * point, np.zeros((len(point),) * 2))
        if sums.usual is not None:
            self.usual = layout.matrix(sums.usual)
        return Derivatives(sums.weight, sums.rows, sums.value, sums.gradient, self._hessian(sums))

    def _hessian(self, sums: _Sums) -> Floats:
        size, count, parts = len(sums.gradient), self.layout.count, len(self.link.parts)
        edges = np.r_[: count * parts : count, count * parts : size + 1]
        hessian = np.zeros((size, size))
        for (a, b), own in sums.information.items():
            down, across = slice(*edges[a : a + 2]), slice(*edges[b : b + 2])
            piece = self.layout.matrix(own) if isinstance(own, Products) else own[None]
            np.negative(piece, out=hessian[down, across])
            if a != b:
                np.negative(piece.T, out=hessian[across, down])
        return hessian


class _NoDistributionError(Exception):
    """A step went so far that the family's distribution refuses its parameters."""


def _summed(layout: Layout, link: Link, point: Floats, block: Block, first: bool) -> _Sums:
    design, parts, weights = layout.design(block, passing=True), len(link.parts), block.weights
    coefficients, coordinates = point[: parts * layout.count], point[parts * layout.count :]
    linear = np.array([design.linear(own) for own in coefficients.reshape(parts, -1)])
    try:
        found = link.derivatives(linear, coordinates, layout.terms.targets(block))
    except DataError:
        raise _NoDistributionError from None

    def weighted(values: Floats) -> Floats:
        return values if weights is None else values * weights

    def summed(values: Floats, slot: int) -> Floats:
        return (
            design.sums(weighted(values)) if slot < parts else weighted(values).sum(keepdims=True)
        )

    gradient = np.concatenate([summed(own, slot) for slot, own in enumerate(found.gradient)])
    information: dict[tuple[int, int], Products | Floats] = {
        (a, b): design.products(weighted(own)) if a < parts else summed(own, b)
        for (a, b), own in sorted(found.information.items())
    }
    usual = design.products(block.row_weights) if first else None
    value = float(weighted(found.value).sum())
    return _Sums(block.total_weight, len(block), value, gradient, information, usual)
