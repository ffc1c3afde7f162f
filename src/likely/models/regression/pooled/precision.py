"""The precision of standardised intercepts, H = I + Λ Zᵀ W Z Λ, with as little fill as is easy.

Z has a column for each level of each factor, and Λ holds their spreads. The factor with the most
levels is diagonal in H, and is eliminated. Its Schur complement is dense only among levels that
rows connect, so nested factors leave many small blocks, and crossed ones a single block.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from likely.arrays import Floats, Integers
from likely.errors import DataError
from likely.kernels.schur import multiply_at_entries, subtract_outer_products

_MOST_CROSSED = 10_000  # levels in one dense block
_WORTH_LAPACK = 64


class Levels:
    """Each row's level of each factor, numbered together. Those of the largest factor come first.

    Attributes:
        of_rows: (factors, rows), with the largest factor first.
        places: for each factor in the order given, the numbers of its levels.
        factor_of: the factor of each level.
    """

    def __init__(self, codes: list[Integers]) -> None:
        sizes = [int(own.max()) + 1 for own in codes]
        order = sorted(range(len(codes)), key=lambda k: -sizes[k])
        firsts = dict(zip(order, np.cumsum([0, *(sizes[k] for k in order)]).tolist(), strict=False))
        self.count, self.leading = sum(sizes), sizes[order[0]]
        self.of_rows = np.array([codes[k] + firsts[k] for k in order])
        numbers = np.arange(self.count)
        if len(codes) > 1:
            numbers[self.leading :] = self.leading + self._arrange_in_blocks()
            self.of_rows = numbers[self.of_rows]
            self._find_entries()
        self.places = [numbers[firsts[k] : firsts[k] + size] for k, size in enumerate(sizes)]
        self.factor_of = np.empty(self.count, np.int64)
        for factor, places in enumerate(self.places):
            self.factor_of[places] = factor

    def sums(self, values: Floats) -> Floats:
        """Zᵀ values."""
        first, *others = (np.bincount(own, values, self.count) for own in self.of_rows)
        return sum(others, first).astype(float, copy=False)

    def spread(self, values: Floats) -> Floats:
        """Z values."""
        return sum(map(values.take, self.of_rows[1:]), values.take(self.of_rows[0]))

    def _arrange_in_blocks(self) -> Integers:
        """The new number of each other level, so that blocks of one size are side by side."""
        first, *others = self.of_rows
        ends = np.tile(first, len(others)), np.concatenate(others)
        graph = scipy.sparse.coo_array((np.ones(len(ends[0])), ends), (self.count,) * 2)
        blocks = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][self.leading :]
        sizes = np.bincount(blocks)[blocks]
        if sizes.max() > _MOST_CROSSED:
            raise DataError(
                f"Beside the column with the most labels, the pooled columns cross {sizes.max():,} "
                f"labels, and the most is {_MOST_CROSSED:,}. Pool fewer columns, or join labels."
            )
        order = np.lexsort([blocks, sizes])
        sizes, blocks = sizes[order], blocks[order]
        changes = np.r_[True, blocks[1:] != blocks[:-1]]
        block_firsts = np.maximum.accumulate(np.arange(len(sizes)) * changes)
        self.starts = (sizes.cumsum() - sizes - block_firsts).astype(np.int64)
        self.runs = [(int(s), int(n // s)) for s, n in zip(*np.unique_counts(sizes), strict=True)]
        self.cells = int(sizes.sum())
        return np.argsort(order)

    def _find_entries(self) -> None:
        """Those between the first factor and the others, by rows, and each row's among them."""
        rest, width = self.of_rows[1:] - self.leading, self.count - self.leading
        keys, entries = np.unique(self.of_rows[0] * width + rest, return_inverse=True)
        self.entries = entries.reshape(rest.shape)
        self.rows, self.columns = np.divmod(keys, width)
        self.pointers = self.rows.searchsorted(np.arange(self.leading + 1))
        self.pairs = [(a, b, self.starts[a] + b) for a, b in itertools.permutations(rest, 2)]


class Precision:
    """H, ready to solve with. It raises `LinAlgError` unless H is positive definite.

    Args:
        spreads: of each level.
        weights: W, of each row.
    """

    def __init__(self, levels: Levels, spreads: Floats, weights: Floats) -> None:
        self.levels, self.spreads, self.weights = levels, spreads, weights
        diagonal = 1 + spreads**2 * levels.sums(weights)
        self._pivots = diagonal[: levels.leading]
        if not self._pivots.min() > 0:
            raise np.linalg.LinAlgError
        self.log_determinant = float(np.log(self._pivots).sum())
        if levels.count > levels.leading:
            self._eliminate(diagonal[levels.leading :])

    def solve(self, values: Floats) -> Floats:
        """H⁻¹ values, for a matrix with a row for each level."""
        first, rest = np.split(values, [self.levels.leading])
        if not len(rest):
            return first / self._pivots[:, None]
        rest = rest - self._ratios.T @ first
        done = 0
        for blocks in self._blocks(self._inverse):
            part = rest[done : (done := done + blocks.shape[0] * blocks.shape[1])]
            part[:] = (blocks @ part.reshape(*blocks.shape[:2], -1)).reshape(part.shape)
        return np.vstack([first / self._pivots[:, None] - self._ratios @ rest, rest])

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of H⁻¹."""
        levels = self.levels
        if levels.count == levels.leading:
            return 1 / self._pivots
        shared = np.bincount(levels.rows, self._ratios.data * self._crossed, levels.leading)
        return np.r_[1 / self._pivots + shared, self._inverse[self._diagonal]]

    def row_variances(self) -> Floats:
        """The diagonal of Z Λ H⁻¹ Λ Zᵀ: how unsure the sum of each row's intercepts is."""
        levels = self.levels
        found = levels.spread(self.spreads**2 * self.variances)
        if levels.count > levels.leading:
            others = self.spreads[levels.leading :]
            found -= 2 * (self._entry_spreads * self._crossed)[levels.entries].sum(axis=0)
            for a, b, places in levels.pairs:
                found += others[a] * others[b] * self._inverse[places]
        return found

    def _eliminate(self, diagonal: Floats) -> None:
        levels, others = self.levels, self.spreads[self.levels.leading :]
        self._entry_spreads = self.spreads[levels.rows] * others[levels.columns]
        totals = sum(np.bincount(own, self.weights, len(levels.rows)) for own in levels.entries)
        between, pivots = self._entry_spreads * totals, self._pivots[levels.rows]
        layout = levels.columns, levels.pointers
        shape = levels.leading, len(others)
        self._ratios = scipy.sparse.csr_array((between / pivots, *layout), shape)
        self._diagonal = levels.starts + np.arange(len(others))
        self._inverse = schur = np.zeros(levels.cells)
        schur[self._diagonal] = diagonal
        for a, b, places in levels.pairs:
            np.add.at(schur, places, others[a] * others[b] * self.weights)
        scaled = between / np.sqrt(pivots)
        subtract_outer_products(levels.pointers, levels.columns, scaled, levels.starts, schur)
        self.log_determinant += sum(map(_invert, self._blocks(schur)))

    def _blocks(self, flat: Floats) -> Iterator[Floats]:
        """Views of (blocks, size, size), one for each size."""
        done = 0
        for size, count in self.levels.runs:
            yield flat[done : (done := done + count * size * size)].reshape(count, size, size)

    @cached_property
    def _crossed(self) -> Floats:
        """Minus H⁻¹, at the entries between the first factor and the others."""
        levels, out = self.levels, np.empty(len(self.levels.rows))
        sparse = levels.pointers, levels.columns, self._ratios.data
        multiply_at_entries(*sparse, levels.starts, self._inverse, out)
        return out


def _invert(blocks: Floats) -> float:
    """In place. The result is the sum of their log determinants."""
    if blocks.shape[1] < _WORTH_LAPACK:
        roots = np.linalg.cholesky(blocks).diagonal(axis1=1, axis2=2)
        blocks[:] = np.linalg.inv(blocks)
        return 2 * float(np.log(roots).sum())
    total = 0.0
    for block in blocks:
        root, failed = scipy.linalg.lapack.dpotrf(block.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        total += 2 * float(np.log(root.diagonal()).sum())
        half = scipy.linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
        block[:] = half + half.T
        block.flat[:: len(block) + 1] /= 2
    return total
