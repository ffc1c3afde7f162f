"""Rows in units of each column's own spread, and normals fitted to weighted sets of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.data.block import Block, joined
from likely.data.fold import each
from likely.data.survey import grouped
from likely.distributions.rows.gaussian import FullStack
from likely.errors import DataError
from likely.kernels.gaussian_moments import gaussian_sums
from likely.kernels.tiles import room_for
from likely.summaries.ranks import centre_and_spread
from likely.threads import ordered_map

_FURTHEST = 1e50  # spreads; a row further out is drawn in along its own direction
_PIECE = 2**14  # rows for one thread at a time
_GLANCED = 2048


class StandardisedRows:
    """Rows, each with an observed cell. Empty cells are completed by the normal at hand."""

    def __init__(self, block: Block) -> None:
        self.block, self.cells, self.weights = block, block.cells, block.weights
        self.weight, self.width = block.total_weight, block.cells.shape[1]

    @cached_property
    def observed(self) -> Any:
        """How many cells each row has: one number, if none is empty."""
        empty = np.isnan(self.cells)
        return self.width - empty.sum(axis=1) if empty.any() else self.width

    @property
    def has_empty(self) -> bool:
        return not isinstance(self.observed, int)

    def squared_radii(self, inside: float) -> Any:
        """For each row, the squared distance that holds this much of a normal of its cells."""
        return self.by_row(scipy.special.chdtri(np.arange(1.0, self.width + 1), 1 - inside))

    def by_row(self, values: Floats) -> Any:
        """Each row's value, from those for 1, 2 and more observed cells."""
        return values[self.observed - 1]

    def squared_distances(self, stack: FullStack) -> Floats:
        """(normals, rows). They are infinite under a normal that is singular."""
        pieces = list(
            ordered_map(lambda rows: stack.squared_distances(self.cells[rows]), self._pieces)
        )
        return np.fmin(np.concatenate(pieces, axis=1), np.inf)

    def moments(
        self, stack: FullStack, row_weights: Floats, cells: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """For each normal and row of `row_weights`: the mean deviation, and their mean product."""
        cells = self.cells if cells is None else cells

        def of_piece(rows: slice) -> Floats:
            weights = row_weights[:, rows]
            sums = np.zeros((len(row_weights), self.width + 1, self.width))
            padded = np.zeros((len(weights), room_for(weights.shape[1])))
            padded[:, : weights.shape[1]] = weights
            gaussian_sums(cells[rows], padded, padded, stack.means, stack.precisions, sums)
            return sums

        sums = np.sum(list(ordered_map(of_piece, self._pieces)), axis=0)
        sums /= row_weights.sum(axis=1)[:, None, None]
        lower = np.tri(self.width, dtype=bool)
        return sums[:, -1], np.where(lower, sums[:, :-1], sums[:, :-1].transpose(0, 2, 1))

    @property
    def _pieces(self) -> list[slice]:
        return [slice(first, first + _PIECE) for first in range(0, len(self.cells), _PIECE)]


def standardised(block: Block, names: Sequence[str]) -> tuple[StandardisedRows, Floats, Floats]:
    """The rows less each column's median, over its spread; and those medians and spreads."""
    few = block.take(slice(None, None, len(block) // _GLANCED + 1))
    centres, units = np.empty((2, len(names)))
    for at, name in enumerate(names):
        column = few.cells[:, at]
        source = few if len(np.unique(column[column == column])) > 100 else block
        seen = source.cells[:, at] == source.cells[:, at]
        if not seen.any():
            raise DataError(f"Every cell of column {name!r} is empty. Leave it out with columns=.")
        weights = None if source.weights is None else source.weights[seen]
        centres[at], units[at] = centre_and_spread(source.cells[seen, at], weights)

    def of_piece(piece: Block) -> Block:
        with np.errstate(over="ignore"):
            cells = np.clip((piece.cells - centres) / units, -1e300, 1e300)
        if (abs(cells) > _FURTHEST).any():
            cells /= np.maximum(np.nanmax(abs(cells), axis=1, keepdims=True) / _FURTHEST, 1)
        return Block(cells, piece.weights)

    return StandardisedRows(grouped(joined(list(each(block, of_piece, 4096))))), centres, units


def normals(means: Floats, covariances: Floats) -> FullStack:
    return FullStack(means, covariances.reshape(len(means), -1))
