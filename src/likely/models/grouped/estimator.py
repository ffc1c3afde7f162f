"""`by=`: a fit for each group of rows, joined into one model that also classifies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from likely.arrays import Flags, Label
from likely.core.estimator import Estimator, Fit
from likely.core.exact import Conjugate, Exact
from likely.core.request import Request
from likely.data.block import Block
from likely.data.rows import Rows
from likely.errors import DataError
from likely.models.grouped.base import Grouping
from likely.models.grouped.fit import GroupedFit
from likely.models.grouped.pooled import PooledGroups
from likely.models.grouped.splitting import without_group
from likely.models.grouped.summed import SummedGroups
from likely.models.grouped.sums import GroupSums
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ByGroup(Grouping):
    """`inner` for each label of the last column."""

    takes = property(lambda self: self.inner.takes)

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {**self.inner.known_labels(columns[:-1]), columns[-1]: ()}

    def outside(self, block: Block) -> Flags | None:
        refused = self.inner.outside(without_group(block))
        return None if refused is None else refused & ~np.isnan(block.cells[:, -1:])

    def fit(self, rows: Rows, request: Request) -> Fit:
        kept, core = request._replace(start=None), self.inner.uncoded
        if self.pooled:
            return PooledGroups.of(self, rows.names, kept, GroupSums.of_rows(self, rows))
        if isinstance(core, Exact) and core.stacks(rows):
            return SummedGroups(self, rows.names, kept, GroupSums.of_rows(self, rows), False)
        return GroupedFit(self, rows.names, {}, kept).joined_by(rows, 1, request)


def require_pooling(prior: str, by: Any, method: Any) -> None:
    if prior != "pooled":
        raise DataError(
            f"A prior is a distribution, a dict of them, or 'pooled', not {prior!r:.60}."
        )
    if by is None:
        raise DataError("prior='pooled' is learnt from several groups. Name their column with by=.")
    if method not in (None, "bayes", "map"):
        raise DataError(f"method={method!r} uses no prior. Leave out one of them.")


def require_poolable(estimator: Estimator) -> None:
    if not isinstance(estimator.uncoded, Conjugate):
        raise DataError(
            f"prior='pooled' needs a family with a conjugate prior, and this lk.{estimator.name}() "
            "has none. For an intercept in each group, use lk.regression(..., pooled=)."
        )
