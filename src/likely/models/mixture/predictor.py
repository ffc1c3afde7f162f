"""The predictor of a mixture that has a background."""

import numpy as np

from likely.arrays import Floats, Integers
from likely.core.distribution_predictor import DistributionPredictor
from likely.core.predictor import Conditional, Tail
from likely.data.block import Block
from likely.distributions.base import Distribution


class BackgroundPredictor(DistributionPredictor):
    """Rows are judged and filled by the clusters alone, since outliers may be at any distance."""

    def __init__(self, whole: Distribution, clusters: Distribution, names: tuple[str, ...]) -> None:
        super().__init__(whole, names, {})
        self._clusters = DistributionPredictor(clusters, names, {})
        self.mixes_exactly = False

    def tail(self, block: Block) -> Tail:
        probability = self._clusters.tail(block).probability
        return Tail(self.log_density(block), probability)

    def oddest(self, block: Block, level: float) -> tuple[Integers, Floats]:
        return self._clusters.oddest(block, level)

    def conditional(self, block: Block, column: int) -> Conditional:
        return self._clusters.conditional(block, column)

    def fill(self, block: Block, rng: np.random.Generator | None) -> Floats:
        return self._clusters.fill(block, rng)

    @property
    def component_numbers(self) -> Integers:
        return np.append(self._clusters.component_numbers, -1)
