"""A fitted mixture of one family."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats, Label
from likely.data.fold import NoRowsError
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.distributions.mixture import Mixture
from likely.errors import DataError
from likely.families.base import Family, Fit, Method, Record
from likely.families.mixtures.member import Member
from likely.families.mixtures.noise import NoisyComponents
from likely.families.mixtures.predictor import BackgroundPredictor
from likely.families.predictor import Predictor
from likely.families.support import COLUMN_BLOCK, guard, placing_errors
from likely.families.uncertainty import Uncertainty


@dataclass(frozen=True)
class MixtureFit(Fit):
    """`lone` marks a family that is fitted as a mixture of one, and is shown as that component."""

    family: Any
    member: Member
    log_likelihood: float
    record: Record
    method: Method = "ml"
    lone: bool = False
    has_empty: bool = False
    noisy: bool | None = None  # None in files that did not record it
    information: Floats | None = None

    def __post_init__(self) -> None:
        _ = self.distribution

    @cached_property
    def distribution(self) -> Any:
        member = self.member
        if self.lone or not member.junk:
            return member.parts[0] if self.lone else member.mixture(slice(None))
        weights = np.r_[member.weights[: member.count], member.weights[member.count :].sum()]
        junk = member.mixture(slice(member.count, None))
        return Mixture(weights, [*member.parts[: member.count], junk])

    @property
    def clusters(self) -> Any:
        return self.member.mixture(slice(self.member.count)) if self.member.junk else None

    @property
    def free_parameters(self) -> int:
        member = self.member
        return member.kind.free_parameters(member.count) + len(member.table) - 1

    @property
    def posterior(self) -> Any:
        if self.method != "bayes":
            return super().posterior
        from likely.families.mixtures.posterior import MixturePosterior

        return MixturePosterior(self.member)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.lone:
            return self._lone_errors()
        inner = self.family.family
        sized = inner.per_row or inner.name == "multinomial"
        if sized or self.has_empty or self.noisy is not False:
            raise DataError(
                "A mixture's standard errors come from refitting it to rows drawn from itself, "
                "which cannot stand for empty cells, noise, exposure or varying totals. A file "
                "of an earlier release does not say whether there were any."
            )
        from likely.families.mixtures.errors import MixtureErrors

        return MixtureErrors(self)

    def informed(self, rows: Rows, earlier: Any) -> "MixtureFit":
        """For a lone normal with noise, the fit with these rows' information added to `earlier`."""
        if not (self.lone and self.family.name == "normal") or earlier is None:
            return self
        from likely.families.normals.noisy import information

        found = information(self.distribution, rows)
        return replace(self, information=None if found is None else earlier + found)

    def merge(self, other: Any) -> Fit:
        raise DataError(
            f"These fits of lk.{self.family.name}() cannot be merged: how much each row counts "
            "depends on the whole fit. Update one with the other's rows, or fit all the rows."
        )

    def _lone_errors(self) -> Uncertainty:
        if self.family.name == "normal":
            from likely.families.normals.noisy import MOST_COLUMNS, noisy_errors

            if self.information is None:
                raise DataError(
                    f"With noise, there are standard errors for at most {MOST_COLUMNS} columns, "
                    "and not in a file of an earlier release."
                )
            kind = self.family.family.covariance
            return noisy_errors(self.distribution, kind, self.information, self.record.weight)
        if self.has_empty:
            raise DataError(
                "A Student t of several columns with empty cells has no standard errors."
            )
        from likely.families.mixtures.student_errors import StudentErrors

        return StudentErrors(self.distribution, self.record.weight, self.member.kind.df is None)

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return dict(enumerate(getattr(self.member.kind, "labels", ())))

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        if self.member.junk:
            return BackgroundPredictor(self.distribution, self.clusters, names)
        return super().predictor(names)

    def one_belief(self, rng: np.random.Generator) -> Fit:
        if self.method != "bayes":
            return self
        return replace(self, member=self.posterior.drawn(rng), method="map")

    def faded(self, forget: float) -> "MixtureFit":
        member = self.member.faded(forget)
        record = self.record._replace(weight=member.weight)
        information = None if self.information is None else self.information * forget
        fit = replace(self, member=member, record=record, information=information)
        return replace(fit, log_likelihood=self.log_likelihood * forget)

    def update(self, rows: Rows, forget: float) -> Fit:
        """Online EM: earlier rows keep the shares that they had when they came."""
        family: Family = self.family
        earlier = self.faded(forget)
        member, count, has_empty = earlier.member, 0, self.has_empty
        if noisy := is_noisy(rows.side_names):
            member = replace(member, kind=NoisyComponents(member.kind))
        for block in rows.blocks(COLUMN_BLOCK):
            block = block.counted().informative()
            placing_errors(family, rows, lambda block=block: guard(family, block))  # type: ignore[misc]
            member, count = member.updated(block), count + len(block)
            has_empty |= bool(np.isnan(block.cells).any())
        if not count:
            raise NoRowsError("There are no rows to update with.")
        record = Record(self.record.rows + count, member.weight)
        member = replace(member, kind=member.kind.gaussians) if noisy else member
        fit = replace(self, member=member, record=record, has_empty=has_empty)
        fit = replace(fit, noisy=noisy or self.noisy).informed(rows, earlier.information)
        likelihood = earlier.log_likelihood + fit.predictor(rows.names).log_likelihood(rows)
        return replace(fit, log_likelihood=likelihood)
