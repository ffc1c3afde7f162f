"""The groups' own predictors, and the three ways to put a question to many of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Flags, Floats, Integers, Label
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.estimator import Fit
from likely.core.predictor import Conditional, Predictor
from likely.data.block import Block
from likely.data.noise import is_noisy
from likely.distributions.composite.mixture import Mixture
from likely.distributions.label_codes import translated
from likely.distributions.numerics.roots import mixture_quantile
from likely.distributions.rows.answers import RowWise
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.kernels.tiles import scratch
from likely.models.grouped.blending import blended_fill, blended_interval
from likely.models.grouped.splitting import sorting


class Members:
    """Groups that are asked one at a time. Blocks come without the group's column.

    Args:
        fit_at: gives the fit of each code. One past the `shares` is for a new group.
        labels: of each column, in all the groups together.
    """

    def __init__(
        self,
        fit_at: Callable[[int], Fit],
        shares: Floats,
        names: tuple[str, ...],
        labels: Mapping[int, tuple[Label, ...]],
    ) -> None:
        self.fit_at, self.shares, self.names, self.labels = fit_at, shares, names, labels
        self._made: dict[int, Predictor] = {}

    def __len__(self) -> int:
        return len(self.shares)

    def __getitem__(self, code: int) -> Predictor:
        if code not in self._made:
            self._made[code] = self.fit_at(code).predictor(self.names)
        return self._made[code]

    def __iter__(self) -> Iterator[Predictor]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def own_rows(self) -> int:
        """How many rows any one group can be asked about at a time."""
        return min(self[code].block_rows for code in range(min(len(self), 256)))

    @property
    def block_rows(self) -> int:
        """Enough for each call to a group to be worth making."""
        return max(self.own_rows, min(256 * len(self), 2**22 // (len(self.names) + 3)))

    def apart(self, codes: Integers) -> Iterator[tuple[Predictor, Integers]]:
        """Each group that has rows, with their positions. With no rows, the first has them all."""
        order = sorting(codes)
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield self[int(codes[rows[0]]) if len(rows) else 0], rows

    def answering(self, codes: Integers, block: Block) -> Iterator[tuple[Predictor, Integers]]:
        """As `apart`, for a block's rows. One predictor may answer for those of many groups."""
        for group, rows in self.apart(codes):
            for first in range(0, len(rows) or 1, self.own_rows):
                yield group, rows[first : first + self.own_rows]

    def seen_by(self, group: Predictor, block: Block) -> tuple[Block, Flags]:
        """The block as one group reads it, and the cells whose labels only other groups have.

        Those are emptied, unless the group scores new labels itself.
        """
        part = _recoded(block, group.labels)
        foreign = np.zeros(part.cells.shape, dtype=bool)
        if not group.scores_new_labels:
            for at, known in group.labels.items():
                elsewhere = block.cells[:, at] < len(self.labels[at])
                foreign[:, at] = elsewhere & (part.cells[:, at] >= len(known))
        if foreign.any():
            part = replace(part, cells=np.where(foreign, np.nan, part.cells))
        return part, foreign

    def log_density(self, group: Predictor, block: Block) -> Floats:
        part, foreign = self.seen_by(group, block)
        return np.where(foreign.any(axis=1), -np.inf, group.log_density(part))

    def log_densities(self, block: Block) -> Floats:
        """(groups, rows)."""
        return np.array([self.log_density(group, block) for group in self])

    def filled(self, group: Predictor, block: Block, rng: np.random.Generator | None) -> Floats:
        part = self.seen_by(group, block)[0]
        cells = group.fill(part, rng)
        for at in group.labels:
            cells[:, at] = self.shared_codes(part, cells[:, at], at)
        return cells

    def shared_codes(self, part: Block, codes: Floats, column: int) -> Floats:
        """One group's codes, as those of the whole model."""
        return translated(codes, part.labels[column], self.labels[column])

    def mixed(self, block: Block, column: int, posterior: Floats) -> Conditional:
        """A column's distribution over all the groups, by their `posterior` for each row."""
        return _Blend(self, block, column, posterior)

    def mixed_fill(self, block: Block, posterior: Floats) -> Floats:
        """The same for every empty cell. Only the columns of numbers mean anything."""
        fills = np.array([self.filled(group, block, None) for group in self])
        columns = range(len(self.names))
        return np.column_stack([blended_fill(fills[:, :, at], posterior) for at in columns])


class ExactMembers(Members):
    """Groups of plain distributions of numbers, which mix exactly."""

    def mixed(self, block: Block, column: int, posterior: Floats) -> Conditional:
        if block.side or not self._mixture.stackable:
            return super().mixed(block, column, posterior)
        return self._mixture.conditional(block.cells, column)

    def mixed_fill(self, block: Block, posterior: Floats) -> Floats:
        if block.side or not self._mixture.stackable:
            return super().mixed_fill(block, posterior)
        return self._mixture.filled(block.cells)

    def log_densities(self, block: Block) -> Floats:
        if block.side or not self._mixture.stackable or len(self._mixture.parts) != len(self):
            return super().log_densities(block)
        out = scratch(len(self), len(block))
        self._mixture.stack.log_densities(block.cells, out)
        return np.fmax(out[:, : len(block)], -np.inf)

    @cached_property
    def _mixture(self) -> RowWise:
        parts = [self.fit_at(code).distribution for code in range(len(self))]
        return RowWise(Mixture(self.shares, parts))


class NumberMembers(Members):
    """Groups of one number, as one distribution `every` whose parameters are arrays."""

    block_rows = 2**15

    def __init__(self, members: Members, every: Univariate) -> None:
        super().__init__(members.fit_at, members.shares, members.names, members.labels)
        self.every, self._first = every, members.fit_at(0)

    def answering(self, codes: Integers, block: Block) -> Iterator[tuple[Predictor, Integers]]:
        if is_noisy(block.side):
            return super().answering(codes, block)
        whole = DistributionPredictor(
            self._first.distribution, self.names, {}, lambda _, rows: self._for_rows(codes, rows)
        )
        return iter([(whole, np.arange(len(codes)))])

    def log_densities(self, block: Block) -> Floats:
        if is_noisy(block.side):
            return super().log_densities(block)
        values = block.cells[:, 0]
        return np.where(np.isnan(values), 0, self._each_group(block).logpdf(values))

    def mixed(self, block: Block, column: int, posterior: Floats) -> Conditional:
        if is_noisy(block.side):
            return super().mixed(block, column, posterior)
        return _Mixed(self._each_group(block), self.shares[:, None], len(block))

    def mixed_fill(self, block: Block, posterior: Floats) -> Floats:
        return self.mixed(block, 0, posterior).mean()[:, None]

    def _each_group(self, block: Block) -> Univariate:
        """With parameters that are (groups, rows or 1)."""
        return self._for_rows(np.arange(len(self))[:, None], block)

    def _for_rows(self, codes: Integers, block: Block) -> Any:
        taken, estimator = self.every._take(codes), self._first.estimator
        return (estimator.per_row and estimator.for_rows(taken, block)) or taken


def stacked(parts: Sequence[Any]) -> Univariate | None:
    """One distribution whose parameters are arrays, if the `parts` are of one plain kind."""
    first = parts[0]
    if not isinstance(first, Univariate) or any(type(one) is not type(first) for one in parts):
        return None
    names = first.parameters
    if not all(type(value) in (int, float) for value in names.values()):
        return None
    try:
        return replace(first, **{n: np.array([vars(one)[n] for one in parts]) for n in names})
    except DataError:  # some kinds take no arrays
        return None


@dataclass(frozen=True)
class _Blend:
    members: Members
    block: Block
    column: int
    posterior: Floats

    def mean(self) -> Floats:
        return (self.posterior * np.array([one.mean() for one in self._each()])).sum(axis=0)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        low, high = blended_interval(self._each(), self.posterior, level)
        return low, high

    def _each(self) -> Iterator[Conditional]:
        for group in self.members:
            yield group.conditional(self.members.seen_by(group, self.block)[0], self.column)


@dataclass(frozen=True)
class _Mixed:
    """`parts` has parameters that are (groups, rows or 1)."""

    parts: Univariate
    shares: Floats
    rows: int

    def mean(self) -> Floats:
        centres = self.parts.mean if np.isfinite(self.parts.mean).all() else self.parts.median
        return np.broadcast_to((self.shares * centres).sum(axis=0), self.rows)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    def _quantile(self, p: float) -> Floats:
        def excess(x: Floats, rows: Any) -> Floats:
            return (self.shares * self.parts._take((slice(None), rows)).cdf(x)).sum(axis=0) - p

        ends = self.parts.quantile(p)
        found = mixture_quantile(excess, ends, self.shares, 1e-12, self.parts.discrete)
        return np.broadcast_to(found, self.rows)


def _recoded(block: Block, labels: Mapping[int, tuple[Label, ...]]) -> Block:
    """The block in the codes of one group, whose labels may be fewer and in another order."""
    for at, known in labels.items():
        if block.labels[at][: len(known)] != known:
            every = (*known, *(label for label in block.labels[at] if label not in known))
            cells = block.cells.copy()
            cells[:, at] = translated(cells[:, at], block.labels[at], every)
            block = replace(block, cells=cells, labels={**block.labels, at: every})
    return block
