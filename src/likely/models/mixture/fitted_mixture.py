"""One fitted mixture, in the form that EM can take up again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, is_amount, shaped
from likely.data.block import Block
from likely.data.fold import Blocks
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.errors import DataError
from likely.inference.em.components import Components
from likely.inference.em.em import EM, weights_of
from likely.registry import saveable

_BACKGROUND_SIZE = 1e9  # the background is fixed, as if it had been fitted to this many rows
_LEAST_STEP = 256


@saveable
@dataclass(frozen=True)
class FittedMixture:
    """Clusters, heaviest first, and then so many `backgrounds`.

    Attributes:
        table: (components, log weight and parameters).
        weight: of the rows behind it.
    """

    kind: Components
    table: Floats
    weight: float
    backgrounds: int = 0

    @classmethod
    def of(cls, em: EM, point: Floats) -> "FittedMixture":
        table = em.table(point[None])[0]
        count = len(table) - len(em.background)
        order = np.r_[np.argsort(-table[:count, 0], kind="stable"), count : len(table)]
        return cls(em.components, table[order], em.weight, len(em.background))

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self.table) - self.backgrounds

    @cached_property
    def weights(self) -> Floats:
        return weights_of(self.table[None])[0]

    @cached_property
    def parts(self) -> list[Any]:
        """The distribution of each component."""
        sizes = self.weight * self.weights
        sizes[self.count :] = _BACKGROUND_SIZE
        return self.kind.distributions(self.table[:, 1:], sizes)

    def mixture(self, chosen: slice) -> Mixture:
        weights = self.weights[chosen]
        return Mixture(weights / weights.sum(), self.parts[chosen])

    def em(self, rows: Blocks, **options: bool) -> EM:
        return EM(self.kind, rows, self.weight, self.table[self.count :, 1:], **options)

    def faded(self, forget: float) -> "FittedMixture":
        if not forget:
            raise DataError("With forget=0 nothing of a mixture is left. Fit the new rows afresh.")
        return replace(self, weight=self.weight * forget)

    def ready_for(self, block: Block) -> "FittedMixture":
        """Moved off any edge that EM could not leave in time for these rows.

        The background gets at least half a row, and components may leave their own bounds.
        """
        kind, table = self.kind, self.table.copy()
        if self.backgrounds:
            least = 0.5 / self.backgrounds / (self.weight + 10)
            floors = [0] * self.count + [least] * self.backgrounds
            table[:, 0] = np.log(np.maximum(self.weights, floors))
        kind, table[:, 1:] = kind.off_boundary(block, table[:, 1:])
        return replace(self, kind=kind, table=table)

    def updated(self, block: Block) -> "FittedMixture":
        """After steps of online EM, each on few enough rows that the mixture moves but little."""
        fitted, first = self.ready_for(block), 0
        while first < len(block):
            share = fitted.weight / 4 * len(block) / block.total_weight
            part = block.take(slice(first, first + max(int(share), _LEAST_STEP)))
            point = fitted.table.reshape(1, -1).copy()
            step = fitted.em(part, regroup=True, earlier=True)(point).step
            table = (point + step).reshape(self.table.shape)
            weight = fitted.weight + part.total_weight
            fitted.kind.at(table[:, 1:], weight * weights_of(table[None])[0])  # back within bounds
            fitted, first = replace(fitted, table=table, weight=weight), first + len(part)
        return fitted

    @cached_property
    def distribution(self) -> Mixture:
        """The clusters, and then any background as one component."""
        if not self.backgrounds:
            return self.mixture(slice(None))
        weights = np.r_[self.weights[: self.count], self.weights[self.count :].sum()]
        return Mixture(weights, [*self.parts[: self.count], self.mixture(slice(self.count, None))])

    @property
    def posteriors(self) -> Sequence[Distribution]:
        """Of each cluster's parameters."""
        sizes = self.weight * self.weights[: self.count]
        return self.kind.posteriors(self.table[: self.count, 1:], sizes)

    def checks(self) -> Verdicts:
        count = len(self.table)
        return {
            "table": shaped(self.table, count, 1 + self.kind.size)
            and not np.isnan(self.table).any(),
            "kind": self.kind.allows(self.table[:, 1:]),
            "weight": is_amount(self.weight),
            "backgrounds": self.backgrounds < count,
        }
