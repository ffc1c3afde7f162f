"""A fitted mixture of one family."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from likely.arrays import Label
from likely.checks import Verdicts
from likely.core.estimator import Fit, Record, Wrapper
from likely.core.mixable import Mixable
from likely.core.predictor import Predictor
from likely.core.request import SEARCH_OPTIONS, Method
from likely.core.support import COLUMN_BLOCK, guard, placing_errors
from likely.core.uncertainty import Uncertainty
from likely.data.fold import NoRowsError
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.errors import DataError
from likely.models.mixture.fitted_mixture import FittedMixture
from likely.models.mixture.predictor import BackgroundPredictor
from likely.registry import saveable


@dataclass(frozen=True, eq=False, repr=False)
class OfComponents(Wrapper):
    """An estimator that runs EM on components of `inner`."""

    inner: Mixable

    takes = property(lambda self: SEARCH_OPTIONS | ({"noise"} if self.inner.mixes_noise else set()))
    found_options = property(lambda self: {})

    def spans(self, width: int) -> bool:
        return True


@saveable
@dataclass(frozen=True)
class MixtureFit(Fit):
    """One mixture. Its components are kept as those of exact rows, even if the rows were noisy."""

    estimator: OfComponents
    fitted: FittedMixture
    log_likelihood: float
    record: Record
    method: Method = "ml"
    has_empty: bool = False
    noisy: bool | None = None  # None in files that did not record it

    def __post_init__(self) -> None:
        _ = self.distribution

    @property
    def distribution(self) -> Any:
        return self.fitted.distribution

    @property
    def width(self) -> int:
        return self.fitted.kind.width

    @property
    def clusters(self) -> Any:
        return self.fitted.mixture(slice(self.fitted.count)) if self.fitted.backgrounds else None

    @property
    def free_parameters(self) -> int:
        fitted = self.fitted
        return fitted.kind.free_parameters(fitted.count) + len(fitted.table) - 1

    @property
    def posterior(self) -> Any:
        if self.method != "bayes":
            return super().posterior
        from likely.models.mixture.posterior import MixturePosterior

        return MixturePosterior(self.fitted)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if reason := self.estimator.inner.without_errors:
            raise DataError(reason)
        if not self.estimator.inner.draws_like_rows or self.has_empty or self.noisy is not False:
            raise DataError(
                "A mixture's standard errors come from refitting it to rows drawn from itself, "
                "which cannot stand for empty cells, noise, exposure or varying totals. A file "
                "of an earlier release does not say whether there were any."
            )
        from likely.models.mixture.bootstrap import MixtureErrors

        return MixtureErrors(self.fitted)

    def merge(self, other: Any) -> Fit:
        raise DataError(
            f"These fits of lk.{self.estimator.name}() cannot be merged: how much each row counts "
            "depends on the whole fit. Update one with the other's rows, or fit all the rows."
        )

    @property
    def labels(self) -> Mapping[int, tuple[Label, ...]]:
        return dict(enumerate(self.fitted.kind.column_labels))

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.record.notes, *self.fitted.kind.notes

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        if self.fitted.backgrounds:
            return BackgroundPredictor(self.distribution, self.clusters, names)
        return super().predictor(names)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        if self.method != "bayes":
            return self
        return replace(self, fitted=self.posterior.drawn(rng), method="map")

    def faded(self, forget: float) -> Self:
        fitted = self.fitted.faded(forget)
        record = self.record._replace(weight=fitted.weight)
        return replace(
            self, fitted=fitted, record=record, log_likelihood=self.log_likelihood * forget
        )

    def update(self, rows: Rows, forget: float) -> Self:
        """Online EM: earlier rows keep the responsibilities that they had when they came."""
        estimator, earlier = self.estimator, self.faded(forget)
        fitted, count, has_empty = earlier.fitted, 0, self.has_empty
        if noisy := is_noisy(rows.side_names):
            fitted = replace(fitted, kind=estimator.inner.measured(fitted.kind))
        for block in rows.blocks(COLUMN_BLOCK):
            block = block.counted().informative()
            placing_errors(estimator, rows, lambda block=block: guard(estimator, block))  # type: ignore[misc]
            fitted, count = fitted.updated(block), count + len(block)
            has_empty |= bool(np.isnan(block.cells).any())
        if not count:
            raise NoRowsError("There are no rows to update with.")
        record = Record(self.record.rows + count, fitted.weight)
        fitted = replace(fitted, kind=fitted.kind.without_noise())
        fit = replace(earlier, fitted=fitted, record=record, has_empty=has_empty)
        fit = replace(fit, noisy=noisy or self.noisy)
        likelihood = earlier.log_likelihood + fit.predictor(rows.names).log_likelihood(rows)
        return replace(fit, log_likelihood=likelihood)

    def checks(self) -> Verdicts:
        kind = self.fitted.kind
        declared = self.estimator.known_labels([str(at) for at in range(kind.width)])
        return {"estimator": tuple(declared.values()) == kind.column_labels}
