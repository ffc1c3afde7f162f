"""A fitted mixture of one family."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Integers, Label
from likely.data.block import Block
from likely.data.fold import Blocks, NoRowsError, fold
from likely.data.rows import Rows
from likely.distributions.mixture import Mixture
from likely.errors import DataError
from likely.families.base import Family, Fit, Method, Record
from likely.families.mixtures.member import Member
from likely.families.mixtures.noise import NoisyComponents
from likely.families.questions import Columns, Questions
from likely.families.support import COLUMN_BLOCK, guard, placing_errors
from likely.families.uncertainty import Uncertainty
from likely.inference.components import Sums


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
    def component_numbers(self) -> Integers:
        return np.r_[: self.member.count, [-1][: self.member.junk]].astype(np.int64)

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

    @property
    def uncertainty(self) -> Uncertainty:
        if not (self.lone and self.family.name == "student_t"):
            return super().uncertainty
        if self.has_empty:
            raise DataError(
                "A Student t of several columns with empty cells has no standard errors."
            )
        from likely.families.mixtures.student_errors import StudentErrors

        return StudentErrors(self.distribution, self.record.weight, self.member.kind.df is None)

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return dict(enumerate(getattr(self.member.kind, "labels", ())))

    def questions(self, names: tuple[str, ...]) -> Questions:
        return (_BesideJunk if self.member.junk else Questions)(self, names)

    def one_belief(self, rng: np.random.Generator) -> Fit:
        if self.method != "bayes":
            return self
        return replace(self, member=self.posterior.drawn(rng), method="map")

    def faded(self, forget: float) -> "MixtureFit":
        member = self.member.faded(forget)
        record = self.record._replace(weight=member.weight)
        return replace(
            self, member=member, log_likelihood=self.log_likelihood * forget, record=record
        )

    def update(self, rows: Rows, forget: float) -> Fit:
        """Online EM: earlier rows keep the shares that they had when they came."""
        family: Family = self.family
        earlier = self.faded(forget)
        member, count, has_empty = earlier.member, 0, self.has_empty
        if noisy := "noise 0" in rows.side_names:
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
        likelihood = earlier.log_likelihood + log_likelihood(fit.questions(rows.names), rows)
        return replace(fit, log_likelihood=likelihood)


class _BesideJunk(Questions):
    """Predictions and fills come from the clusters alone, since junk may be arbitrarily far."""

    @cached_property
    def _clean(self) -> Questions:
        clean = Questions(self.fit, self.names)
        clean.rows = self.clusters
        return clean

    def predict(self, block: Block, column: int, level: float, probabilities: bool) -> Columns:
        return self._clean.predict(block, column, level, probabilities)

    def impute(self, block: Block, rng: np.random.Generator | None) -> Columns:
        return self._clean.impute(block, rng)


def log_likelihood(questions: Questions, rows: Blocks) -> float:
    """The total log density of the rows."""

    def of_block(block: Block) -> Sums:
        return Sums(np.sum(questions.log_density(block) * block.row_weights, keepdims=True))

    return float(fold(rows, of_block, questions.block_rows).values[0])
