"""`prior="pooled"`: groups whose common prior is learnt from them all."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import Verdicts, are_amounts, finite
from likely.core.estimator import Fit
from likely.core.exact import Conjugate, ConjugateFit
from likely.core.predictor import NamedArrays
from likely.core.request import Request
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.describing import MOST_ROWS
from likely.errors import DataError
from likely.models.grouped.base import Grouping, no_groups
from likely.models.grouped.summed import MadeOnRequest, Summed
from likely.models.grouped.sums import GroupSums
from likely.models.grouped.tables import estimates, scalars
from likely.outlines import Outline, Sheet
from likely.registry import saveable

_WHOLE = "A pooled group depends on all the others. Update or merge the model of them all."
_MOST_DESCRIBED = 2  # parameters


@saveable
@dataclass(frozen=True)
class PooledFit(ConjugateFit):
    """One group. Its posterior is `given`, since it allows for the doubt about the `prior`."""

    given: Distribution | None = None

    @cached_property
    def conjugate_posterior(self) -> Any:
        return self.estimator.posterior(
            self.given, self.seen.scaled(0)
        )  # which names its variables

    def update(self, rows: Rows, forget: float) -> Fit:
        raise DataError(_WHOLE)

    def merge(self, other: Any) -> Fit:
        raise DataError(_WHOLE)

    def checks(self) -> Verdicts:
        return super().checks() | {"given": self.estimator.checked_prior(self.given)}


@saveable
@dataclass(frozen=True)
class PooledGroups(Summed):
    """The arrays are those of `Pooled`, with a last row for a new group."""

    estimator: Grouping
    names: tuple[str, ...]
    request: Request
    sums: GroupSums
    posteriors: Floats
    borrowed: Floats
    shared: Floats

    forgetful = True  # there is no evidence to keep
    unfitted = property(lambda self: {})

    @classmethod
    def of(
        cls, estimator: Grouping, names: tuple[str, ...], request: Request, sums: GroupSums
    ) -> "PooledGroups":
        if not sums:
            raise no_groups(names[-1], {})
        conjugate: Any = sums.estimator
        summaries = list(sums)
        whole = _merged(summaries)
        with np.errstate(all="ignore"):
            found = conjugate.pooled(_aligned(sums, whole, summaries), whole, names[:-1])
        return cls(estimator, names, request, sums, *found)

    @cached_property
    def groups(self) -> Mapping[Label, Fit]:  # type: ignore[override]
        recoded = self.estimator.inner.recoded
        return MadeOnRequest(
            self.sums.labels, lambda at: recoded(self._own_fit(at, self._seen(at)))
        )

    @cached_property
    def newcomer(self) -> Fit:
        return self.estimator.inner.recoded(self._own_fit(-1, self._whole))

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        return self.sums.sizes

    @property
    def free_parameters(self) -> float:
        """A group's parameters count only as far as they are its own."""
        count = len(self.sums)
        own = min(1 + count - self.borrowed[:-1].sum(), count)
        return float(own * self.newcomer.free_parameters + count - 1)

    def estimates(self, level: float) -> NamedArrays:
        return self._estimates(len(self.sums), level)

    def loadings(self, parameter: str | None) -> Floats:
        """They are known for the first parameter, on which the mean depends."""
        return self.shared[:-1] * (parameter in (None, next(iter(self.newcomer.parameters))))

    def unpooled(self, label: Label) -> Fit | None:
        seen = self._seen(self.sums.labels.index(label))
        try:
            return self._conjugate.fit_of(seen, self.names[:-1], "ml", None, True)
        except DataError:
            return None

    def described(self, names: tuple[str, ...]) -> Outline:
        count = min(len(self.sums), MOST_ROWS)
        columns, new = self._estimates(count, 0.95), estimates([self.newcomer], 0.95)
        every = [name for name in columns if f"{name}_raw" in columns]
        free = [name for name in every if new[f"{name}_lower"] < new[f"{name}_upper"]]
        shown = (free or every)[:_MOST_DESCRIBED]
        headings = [(name, "raw", "2.5%", "97.5%") for name in shown]
        keys = [name + end for name in shown for end in ("", "_raw", "_lower", "_upper")]
        table = [[names[-1], "rows", *itertools.chain(*headings)]]
        for at, label in enumerate(self.sums.labels[:count]):
            figures = (_figure(columns[key][at]) for key in keys)
            table.append([str(label), f"{self.sizes[0][at]:,.0f}", *figures])
        table.append(["(a new one)", "0", *(_figure(new.get(key, [np.nan])[0]) for key in keys)])
        return [Sheet(table)]

    @property
    def notes(self) -> tuple[str, ...]:
        count, borrowed = len(self.sums), self.borrowed[:-1]
        least, most = (
            f"{share:.0%}" if share >= 0.01 else "<1%" for share in (borrowed.min(), borrowed.max())
        )
        amount = least if least == most else f"{least} to {most}"
        notes = [f"The prior is learnt from all the groups. Its weight in an estimate is {amount}."]
        if count > MOST_ROWS or self.newcomer.free_parameters > _MOST_DESCRIBED:
            notes.append(f"For all {count:,} groups and every parameter, see model.groups.table().")
        return *notes, *self.newcomer.notes

    def checks(self) -> Verdicts:
        count = len(self.sums) + 1
        return super().checks() | {
            "estimator": self.estimator.pooled and isinstance(self.sums.estimator, Conjugate),
            "posteriors": finite(self.posteriors, count, self.posteriors.shape[-1]),
            "borrowed": are_amounts(self.borrowed, count),
            "shared": are_amounts(self.shared, count) and self.shared.max() < 1,
        }

    @property
    def _conjugate(self) -> Any:
        return self.sums.estimator

    @cached_property
    def _whole(self) -> Any:
        return _merged(list(self.sums))

    @cached_property
    def _prior(self) -> Distribution:
        return self._conjugate.pooled_posterior(self.posteriors[-1], self._whole)

    def _of(self, sums: GroupSums, forgetful: bool) -> Fit:
        return self.of(self.estimator, self.names, self.request, sums)

    def _seen(self, at: int) -> Any:
        return _aligned(self.sums, self._whole, [self.sums[at]])[0]

    def _own_fit(self, at: int, seen: Any) -> Fit:
        given = self._conjugate.pooled_posterior(self.posteriors[at], seen)
        return PooledFit(
            self._conjugate, self.names[:-1], seen, True, self.method, self._prior, given
        )

    def _estimates(self, count: int, level: float) -> NamedArrays:
        fits = list(itertools.islice(self.groups.values(), count))
        raw = [self._conjugate.raw_parameters(self._seen(at), self.names) for at in range(count)]
        return estimates(fits, level, [*map(scalars, raw)])


def _merged(summaries: list[Any]) -> Any:
    return reduce(lambda whole, seen: whole.merge(seen), summaries)


def _aligned(sums: GroupSums, whole: Any, summaries: list[Any]) -> list[Any]:
    """The summaries, each with a count of 0 for any outcome that only other groups have."""
    if sums.estimator.stacking:
        return summaries
    nothing = whole.scaled(0)._replace(cells=0)
    return [nothing.merge(seen) for seen in summaries]


def _figure(value: float) -> str:
    return f"{value:.5g}" if value == value else ""
