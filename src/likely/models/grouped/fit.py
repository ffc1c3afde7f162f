"""Groups that are each fitted to their own rows, as any family can be."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from likely.arrays import Label
from likely.checks import Verdicts, all_equal
from likely.core.estimator import Fit, Record
from likely.core.request import Request
from likely.core.support import SupportError
from likely.data.cells.labels import in_order
from likely.data.rows import Rows
from likely.errors import DataError
from likely.models.grouped.base import Grouping, JoinedFits, no_groups, require_alike
from likely.models.grouped.splitting import split
from likely.registry import saveable

_MOST_WARNINGS = 5


@saveable
@dataclass(frozen=True)
class GroupedFit(JoinedFits):
    """The fit of each group.

    Attributes:
        request: kept for a group that first appears in an update.
        failures: why some rows of a group could not be fitted. Later ones may have been.
    """

    estimator: Grouping
    names: tuple[str, ...]
    groups: dict[Label, Fit] = field()
    request: Request
    failures: dict[Label, str] | None = None

    newcomer = None

    @cached_property
    def unfitted(self) -> dict[Label, str]:
        failures = self.failures or {}
        return {label: why for label, why in failures.items() if label not in self.groups}

    @cached_property
    def record(self) -> Record:
        records = {label: fit.record for label, fit in self.groups.items()}
        rows, weights, passes, converged, *_ = zip(*records.values(), strict=True)
        said = [f"Group {label!r}: {own.warning}" for label, own in records.items() if own.warning]
        said += [
            f"Group {label!r} lacks its first rows, which could not be fitted on their own."
            for label in self.failures or ()
            if label in self.groups
        ]
        if (more := len(said) - _MOST_WARNINGS) > 0:
            said[_MOST_WARNINGS:] = [f"There are warnings for {more:,} more groups."]
        warning = " ".join([self._unfitted_warning(), *said]).strip()
        return Record(sum(rows), sum(weights), max(passes), all(converged), warning)

    def checks(self) -> Verdicts:
        fits, width = self.groups.values(), len(self.names) - 1
        alike = all_equal(frozenset(fit.labels) for fit in fits)
        return {
            "names": self.estimator.spans(width),
            "groups": fits and alike and all(fit.width == width for fit in fits),
        }

    def without_rows(self) -> Fit:
        return replace(
            self, groups={label: fit.without_rows() for label, fit in self.groups.items()}
        )

    def faded(self, forget: float) -> Fit:
        return replace(
            self, groups={label: fit.faded(forget) for label, fit in self.groups.items()}
        )

    def update(self, rows: Rows, forget: float) -> Fit:
        return self.joined_by(rows, forget, self.request)

    def merge(self, other: Any) -> Fit:
        require_alike(self.estimator, other.estimator)
        theirs = dict(other.groups)
        both = {
            label: fit.merge(theirs[label]) for label, fit in self.groups.items() if label in theirs
        }
        failures = other.failures if isinstance(other, GroupedFit) else other.unfitted
        return self._of(self.groups | theirs | both, failures or {})

    def joined_by(self, rows: Rows, forget: float, request: Request) -> "GroupedFit":
        """With these rows too. A new group that cannot be fitted does not stop the others."""
        groups, failures = {}, {}
        for label, own in split(rows):
            earlier = self.groups.get(label)
            try:
                groups[label] = (
                    earlier.update(own, forget)
                    if earlier
                    else self.estimator.inner.fit(own, request)
                )
            except DataError as error:
                if earlier or isinstance(error, SupportError):
                    raise DataError(f"In group {label!r}: {error}") from None
                failures[label] = str(error)
        idle = {label: fit for label, fit in self.groups.items() if forget and label not in groups}
        groups |= {label: fit if forget == 1 else fit.faded(forget) for label, fit in idle.items()}
        if not groups:
            raise no_groups(rows.names[-1], failures)
        return self._of(groups, failures)

    def _of(self, groups: dict[Label, Fit], failures: Mapping[Label, str]) -> "GroupedFit":
        ordered = {label: groups[label] for label in in_order(groups)}
        return replace(self, groups=ordered, failures={**(self.failures or {}), **failures} or None)
