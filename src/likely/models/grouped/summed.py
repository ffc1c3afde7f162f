"""Groups that are held as their sufficient statistics, from which each one's fit follows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, ValuesView
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts
from likely.core.estimator import Fit
from likely.core.exact import checked
from likely.core.predictor import NamedArrays
from likely.core.request import Request
from likely.data.rows import Rows
from likely.errors import DataError
from likely.models.grouped.base import Grouping, JoinedFits, no_groups, require_alike
from likely.models.grouped.fit import GroupedFit
from likely.models.grouped.sums import GroupSums
from likely.models.grouped.tables import columns_of
from likely.registry import saveable


class Summed(JoinedFits):
    """Updating and merging add the summaries, and so are exact."""

    estimator: Grouping
    sums: GroupSums
    forgetful: bool

    def update(self, rows: Rows, forget: float) -> Fit:
        earlier = self.sums if forget == 1 else self.sums.scaled(forget)
        sums = earlier.merge(GroupSums.of_rows(self.estimator, rows))
        return self._of(sums, self.forgetful or forget < 1)

    def faded(self, forget: float) -> Fit:
        return self._of(self.sums.scaled(forget), True)

    def merge(self, other: Any) -> Fit:
        require_alike(self.estimator, other.estimator)
        if not isinstance(other, Summed):
            return other.merge(self)
        if (mine := self.request.prior) != (theirs := other.request.prior):
            raise DataError(
                f"The models have different priors, {mine} and {theirs}. "
                "A merge counts one prior once, so fit both with the same."
            )
        return self._of(self.sums.merge(other.sums), self.forgetful or other.forgetful)

    def checks(self) -> Verdicts:
        width, core = len(self.names) - 1, self.sums.estimator
        some = [self.sums[0]] if core.stacking else self.sums
        sound = core == self.estimator.inner.uncoded and all(
            core.could_give(s, width) for s in some
        )
        return {"names": self.estimator.spans(width), "sums": sound}

    @abstractmethod
    def _of(self, sums: GroupSums, forgetful: bool) -> Fit: ...


@saveable
@dataclass(frozen=True)
class SummedGroups(Summed):
    """A group that cannot be fitted keeps its summary, so that later rows may complete it."""

    estimator: Grouping
    names: tuple[str, ...]
    request: Request
    sums: GroupSums
    forgetful: bool

    newcomer = None

    def __post_init__(self) -> None:
        if not self.groups:
            raise no_groups(self.names[-1], self.unfitted)
        checked(self._own_fit(self._fitted[0]))

    @cached_property
    def unfitted(self) -> dict[Label, str]:
        table: Any = self.sums.held
        stacking: Any = self.sums.estimator.stacking
        found = {}
        for at in np.flatnonzero(~stacking.ordinary(table)).tolist():
            try:
                self._own_fit(self.sums[at])
            except DataError as error:
                found[self.sums.labels[at]] = str(error)
        return found

    @cached_property
    def groups(self) -> Mapping[Label, Fit]:  # type: ignore[override]
        fitted, recoded = self._fitted, self.estimator.inner.recoded
        return MadeOnRequest(fitted.labels, lambda at: recoded(self._own_fit(fitted[at])))

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        return self._fitted.sizes

    def estimates(self, level: float) -> NamedArrays:
        table: Any = self._fitted.held
        found = self.method == "ml" and self.sums.estimator.stacked_estimates(table, level)
        return columns_of(found) if found else super().estimates(level)

    def update(self, rows: Rows, forget: float) -> Fit:
        if self.sums.estimator.stacks(rows):
            return super().update(rows, forget)
        fits, failures = dict(self.groups), self.unfitted or None
        return GroupedFit(self.estimator, self.names, fits, self.request, failures).update(
            rows, forget
        )

    @cached_property
    def _fitted(self) -> GroupSums:
        if not self.unfitted:
            return self.sums
        kept = [label not in self.unfitted for label in self.sums.labels]
        return self.sums.taken(np.flatnonzero(kept))

    def _of(self, sums: GroupSums, forgetful: bool) -> Fit:
        return SummedGroups(self.estimator, self.names, self.request, sums, forgetful)

    def _own_fit(self, seen: Any) -> Fit:
        method, prior = self.request[:2]
        return self.sums.estimator.fit_of(seen, self.names[:-1], method, prior, self.forgetful)


class MadeOnRequest(Mapping[Label, Fit]):
    """The fit of each label, from its position."""

    def __init__(self, labels: tuple[Label, ...], make: Callable[[int], Fit]) -> None:
        self._labels, self._make = labels, make

    @cached_property
    def _places(self) -> dict[Label, int]:
        return {label: at for at, label in enumerate(self._labels)}

    def __getitem__(self, label: Label) -> Fit:
        return self._make(self._places[label])

    def __contains__(self, label: object) -> bool:
        return label in self._places

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def values(self) -> ValuesView[Fit]:
        return _InOrder(self)


class _InOrder(ValuesView[Fit]):
    """Without looking up any label."""

    _mapping: MadeOnRequest

    def __iter__(self) -> Iterator[Fit]:
        return map(self._mapping._make, range(len(self)))
