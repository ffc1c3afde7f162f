"""What a table model keeps for drawing rows, and how that follows its updates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likely.arrays import Flags, Floats
from likely.checks import Verdicts, are_amounts
from likely.data.block import Block
from likely.data.fold import Blocks
from likely.data.survey import EVENLY, survey
from likely.models.table.chain.chain import Chain
from likely.models.table.columns.base import ColumnType
from likely.models.table.columns.extremes import FEWEST_ROWS
from likely.models.table.ruled import Ruled
from likely.models.table.wide import WIDE
from likely.models.trees.sample import hashes
from likely.registry import saveable

FEWEST_CHAINED = 500  # rows. With fewer, the mixture's draws are the better ones
_FEWEST_ADDED = 200  # rows, for those of an update to get a chain of their own
_MOST_UNCHAINED = 0.03  # of the weight
_MOST_ROWS, _MOST_CELLS = 2**15, 2**20  # that one chain learns from
_MOST_PATTERNS = 32

# Rows with their gaps, from these chains alone, or with none, from the mixture.
Rehearse = Callable[[tuple[Chain, ...], int], Floats]


@saveable
@dataclass(frozen=True)
class GapPatterns:
    """Where cells are empty, for rows that come from the mixture.

    Each row of `chances` has each cell's chance of being empty: 0 or 1 in a common pattern, and in
    the first, its share among the rows of all other patterns.
    """

    chances: Floats
    weights: Floats

    @classmethod
    def of(cls, chances: Floats, weights: Floats) -> Self:
        kinds, places = np.unique(chances, axis=0, return_inverse=True)
        weights = np.bincount(places.ravel(), weights).astype(float)
        common = (weights >= FEWEST_ROWS) & (kinds % 1 == 0).all(axis=1)
        common[np.argsort(-weights, kind="stable")[_MOST_PATTERNS:]] = False
        rest = weights * ~common
        shares = (kinds * rest[:, None]).sum(axis=0) / (rest.sum() or 1)
        shares *= (kinds * weights[:, None]).sum(axis=0) >= FEWEST_ROWS
        return cls(np.vstack([shares, kinds[common]]), np.r_[rest.sum(), weights[common]])

    def checks(self) -> Verdicts:
        sound = self.chances.ndim == 2 and are_amounts(self.weights, len(self.chances))
        return {"weights": sound and self.weights.sum() > 0}

    def drawn(self, count: int, rng: np.random.Generator) -> Flags:
        picks = rng.choice(len(self.weights), count, p=self.weights / self.weights.sum())
        return rng.random((count, self.chances.shape[1])) < self.chances[picks]


@saveable
@dataclass(frozen=True)
class Synthesis:
    """Chains that each stand for some of the rows, heaviest first. With none, the mixture draws.

    An update's rows get a chain of their own. Chains of like weight are then merged, by fitting one
    to draws from both, so that a row is rehearsed only as often as the weight doubles.
    """

    chains: tuple[Chain, ...]
    patterns: GapPatterns

    @classmethod
    def of(cls, rows: Blocks, ruled: Ruled) -> Self:
        cells, weight = _evenly(rows, ruled)
        chains = (Chain.of(cells, ruled, weight),) if _suit_a_chain(cells, FEWEST_CHAINED) else ()
        return cls(chains, GapPatterns.of(*_gaps(cells, ruled, weight)))

    def checks(self) -> dict[str, bool]:
        return {"chains": not self.chains or any(chain.weight for chain in self.chains)}

    def suits(self, columns: Sequence[ColumnType]) -> bool:
        return self.patterns.chances.shape[1] == len(columns) and all(
            variable.suits(columns) for chain in self.chains for variable in chain.variables
        )

    def faded(self, forget: float) -> Self:
        chains = tuple(replace(c, weight=c.weight * forget) for c in self.chains)
        weights = self.patterns.weights * forget
        return replace(self, chains=chains, patterns=replace(self.patterns, weights=weights))

    def updated(self, rows: Blocks, ruled: Ruled, earlier: float, rehearse: Rehearse) -> Self:
        """`earlier` is the weight of the old rows. Too few new ones are left to the mixture."""
        cells, weight = _evenly(rows, ruled)
        chances, weights = _gaps(cells, ruled, weight)
        old, chains = self.patterns, self.chains
        patterns = GapPatterns.of(np.r_[old.chances, chances], np.r_[old.weights, weights])
        per_row, total = weight / len(cells), earlier + weight
        if not _suit_a_chain(cells, _FEWEST_ADDED) or total < FEWEST_CHAINED * min(per_row, 1):
            current = sum(chain.weight for chain in chains) >= (1 - _MOST_UNCHAINED) * total
            return replace(self, chains=chains if current else (), patterns=patterns)
        kept, joined = len(chains), weight if chains else total
        # Rows that lack a column cannot draw it by themselves.
        lacking = ((cells == cells).sum(axis=0) < 2 * FEWEST_ROWS).any()
        while kept and (lacking or chains[kept - 1].weight < 2 * joined):
            kept, joined = kept - 1, joined + chains[kept - 1].weight
        # Each row of the sample must stand for the same weight.
        count = min(round(joined / per_row), _room(ruled))
        cells = cells[: round(count * weight / joined)]
        if count > len(cells):
            cells = np.r_[cells, rehearse(chains[kept:], count - len(cells))]
            cells = cells[np.random.default_rng(0).permutation(len(cells))]
        chains = *chains[:kept], Chain.of(cells, ruled, joined)
        return replace(self, chains=chains, patterns=patterns)


def _suit_a_chain(cells: Floats, fewest: int) -> bool:
    return len(cells) >= fewest and 1 < cells.shape[1] <= WIDE


def _room(ruled: Ruled) -> int:
    return int(np.clip(_MOST_CELLS // len(ruled.encoding.columns), 4096, _MOST_ROWS))


def _evenly(rows: Blocks, ruled: Ruled) -> tuple[Floats, float]:
    """Rows that count equally, in an order that only their cells decide, and the whole weight."""
    found = survey(rows, len(ruled.encoding.columns), room := _room(ruled), 0, reference=EVENLY)
    sample: Block = found.sample(room)
    cells = ruled.encoding.known(sample.cells)
    order = hashes(cells).argsort(kind="stable")
    ends, count = (
        sample.row_weights[order].cumsum(),
        min(max(round(found.weight), found.rows), room),
    )
    picks = order[ends[:-1].searchsorted((np.arange(count) + 0.5) * ends[-1] / count)]
    return np.asfortranarray(cells[np.random.default_rng(0).permutation(picks)]), found.weight


def _gaps(cells: Floats, ruled: Ruled, weight: float) -> tuple[Floats, Floats]:
    """The patterns of the cells that apply but are empty, and the weight of each."""
    share, cells = weight / min(len(cells), 2048), cells[:2048]
    empty = np.isnan(cells)
    if empty.any():
        empty &= ~ruled.deduced(cells)[1]
    packed = np.packbits(np.ascontiguousarray(empty), axis=1)
    _, first, counts = np.unique(
        packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True
    )
    return empty[first] * 1.0, counts.astype(float) * share
