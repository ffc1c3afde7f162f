"""The predictor of a fit whose rows come from one distribution."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Integers, Label
from likely.core.predictor import (
    ONE_COLUMN_GIVEN,
    Conditional,
    Given,
    NamedArrays,
    Predictor,
    Tail,
    by_name,
    is_soft,
)
from likely.data.block import Block
from likely.data.noise import is_noisy, noise_of
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.joint import Joint
from likely.distributions.label_codes import encoded
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.independent import NumberStack
from likely.distributions.rows.measured import measured
from likely.distributions.rows.tail_probability import TailProbability
from likely.errors import DataError


class DistributionPredictor(Predictor):
    """If rows differ by their side values, `for_rows` gives a component's distribution for them."""

    def __init__(
        self,
        distribution: Distribution,
        names: tuple[str, ...],
        labels: Mapping[int, tuple[Label, ...]],
        for_rows: Callable[[Any, Block], Any] | None = None,
    ) -> None:
        super().__init__(names, labels)
        self.distribution, self.for_rows = distribution, for_rows
        self.rows = RowWise(distribution)
        self.block_rows = min(self.rows.block_rows(len(names)), 2**15)
        self.mixes_exactly = not (labels or for_rows)

    def log_density(self, block: Block) -> Floats:
        return self._rows_for(block).log_density(self.known_cells(block))

    def tail(self, block: Block) -> Tail:
        rows, cells = self._rows_for(block), self.known_cells(block)
        log_density = rows.log_density(cells)
        tails = self._tails if rows is self.rows else TailProbability(rows)
        return Tail(log_density, tails(cells, log_density))

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        return self._rows_for(block).oddest(block.cells)

    def conditional(self, block: Block, column: int) -> Conditional:
        return self._rows_for(block).conditional(self.known_cells(block), column)

    def probabilities(self, block: Block, column: int) -> Floats:
        cells = self.known_cells(block, ignored=column)
        return self._rows_for(block).conditional(cells, column).probabilities()

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        return self._rows_for(block).filled(self.known_cells(block), rng)

    def draw(self, n: int, given: Given, rng: np.random.Generator) -> NamedArrays:
        whole = self.distribution
        if not given:
            if isinstance(whole, Joint):
                return self.columns(whole._draw_cells(n, rng))
            draws = whole.sample(n, rng)
            return dict(zip(self.names, draws.T if draws.ndim > 1 else [draws], strict=True))
        if not isinstance(whole, Joint):
            raise DataError(ONE_COLUMN_GIVEN)
        free = [at for at in range(whole.dimension) if at not in given or is_soft(given[at])]
        cells = np.empty((n, whole.dimension))
        cells[:, free] = whole.condition(by_name(given, whole))._draw_cells(n, rng)
        for at in given.keys() - free:
            labels = self.labels.get(at)
            cells[:, at] = encoded(given[at], labels, self.names[at]) if labels else given[at]
        return self.columns(cells)

    def responsibilities(self, block: Block) -> Floats:
        if not self._component_count:
            return super().responsibilities(block)
        return self._rows_for(block).responsibilities(self.known_cells(block))

    @property
    def component_numbers(self) -> Integers:
        return np.arange(self._component_count)

    @property
    def draw_rows(self) -> int:
        return 256 * self._component_count  # each costs a few calls

    @property
    def _component_count(self) -> int:
        return len(self.distribution.components) if isinstance(self.distribution, Mixture) else 0

    @cached_property
    def _tails(self) -> TailProbability:
        return TailProbability(self.rows)

    def _rows_for(self, block: Block) -> RowWise:
        """The distribution of these very rows."""
        if is_noisy(block.side):
            return measured(self.rows, noise_of(block))
        if self.for_rows is None:
            return self.rows
        parts = [self.for_rows(part, block) for part in self.rows.parts]
        return self.rows if parts[0] is None else RowWise(self.distribution, NumberStack(parts))
