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

_JUNK_SIZE = 1e9  # the background is fixed, as if it had been fitted to this many rows
_LEAST_STEP = 256


@saveable
@dataclass(frozen=True)
class Member:
    """Clusters, heaviest first, and then `junk` components of background.

    Attributes:
        table: (components, log weight and parameters).
        weight: of the rows behind it.
    """

    kind: Components
    table: Floats
    weight: float
    junk: int = 0

    @classmethod
    def of(cls, em: EM, point: Floats) -> "Member":
        table = em.table(point[None])[0]
        count = len(table) - len(em.background)
        order = np.r_[np.argsort(-table[:count, 0], kind="stable"), count : len(table)]
        return cls(em.components, table[order], em.weight, len(em.background))

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self.table) - self.junk

    @cached_property
    def weights(self) -> Floats:
        return weights_of(self.table[None])[0]

    @cached_property
    def parts(self) -> list[Any]:
        """The distribution of each component."""
        sizes = np.r_[self.weight * self.weights[: self.count], [_JUNK_SIZE] * self.junk]
        return self.kind.distributions(self.table[:, 1:], sizes)

    def mixture(self, chosen: slice) -> Mixture:
        weights = self.weights[chosen]
        return Mixture(weights / weights.sum(), self.parts[chosen])

    def em(self, rows: Blocks, **options: bool) -> EM:
        return EM(self.kind, rows, self.weight, self.table[self.count :, 1:], **options)

    def faded(self, forget: float) -> "Member":
        if not forget:
            raise DataError("With forget=0 nothing of a mixture is left. Fit the new rows afresh.")
        return replace(self, weight=self.weight * forget)

    def ready_for(self, block: Block) -> "Member":
        """Moved off any edge that EM could not leave in time for these rows.

        The background gets at least half a row, and components may have `widened` for their own.
        """
        kind, table = self.kind, self.table.copy()
        if self.junk:
            least = 0.5 / self.junk / (self.weight + 10)
            table[:, 0] = np.log(np.maximum(self.weights, [0] * self.count + [least] * self.junk))
        kind, table[:, 1:] = kind.off_boundary(block, table[:, 1:])
        return replace(self, kind=kind, table=table)

    def updated(self, block: Block) -> "Member":
        """After steps of online EM, each on few enough rows that the mixture moves but little."""
        fitted, first = self.ready_for(block), 0
        while first < len(block):
            share = fitted.weight / 4 * len(block) / block.total_weight
            part = block.take(slice(first, first + max(int(share), _LEAST_STEP)))
            point = fitted.table.reshape(1, -1).copy()
            step = fitted.em(part, regroup=True, earlier=True)(point).step
            table, weight = (
                (point + step).reshape(self.table.shape),
                fitted.weight + part.total_weight,
            )
            fitted.kind.at(table[:, 1:], weight * weights_of(table[None])[0])  # back within bounds
            fitted, first = replace(fitted, table=table, weight=weight), first + len(part)
        return fitted

    @cached_property
    def distribution(self) -> Mixture:
        """The clusters, and then any background as one component."""
        if not self.junk:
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
            "junk": self.junk < count,
        }
