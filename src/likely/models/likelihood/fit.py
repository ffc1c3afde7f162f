"""Fits through the likelihood alone. They hold their rows, or once saved, a digest of them."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_codes
from likely.core.censoring import bounded
from likely.core.estimator import Estimator, Fit, Record, saved_without_rows
from likely.core.options import Options
from likely.core.predictor import Predictor
from likely.core.support import held_rows
from likely.core.surface import MOST_ROWS, Surface
from likely.data.block import Block, joined
from likely.data.censored import limits
from likely.data.fold import NoRowsError
from likely.data.noise import is_noisy
from likely.data.rows import Rows
from likely.distributions.label_codes import translated
from likely.errors import DataError
from likely.inference.sampling.space import LogLikelihood, Space, Values
from likely.models.likelihood.digest import LogDensityRanks, RowDigest, layout_of, middle_row
from likely.models.likelihood.likelihood import Likelihood, LikelihoodFit, Priors, draw_count, taken
from likely.outlines import counted
from likely.summaries.summary import Summary

_Rows = TypeVar("_Rows", Block, RowDigest)


@dataclass(frozen=True, eq=False)
class HeldFit(LikelihoodFit):
    """`values` are of the priors' own variables, with a leading axis of draws."""

    estimator: Likelihood
    prior: Priors
    held: Block | RowDigest
    seed: int
    left_out: int
    forgetful: bool
    values: Values
    log_likelihood: float
    passes: int
    converged: bool

    lists_parameters = True

    @abstractmethod
    def _refitted(self, held: Block | RowDigest, left_out: int, forget: float) -> "HeldFit": ...

    @cached_property
    def space(self) -> Space:
        return Space(self.prior)

    @property
    def likelihood(self) -> LogLikelihood:
        return self.estimator.likelihood_of(self.held, self.space)

    @property
    def summary(self) -> Summary | None:
        return self._digest.summary

    @cached_property
    def ranks(self) -> LogDensityRanks | None:
        held = self.held
        return held.ranks if isinstance(held, RowDigest) else self.estimator.ranks(self, held)

    @property
    def record(self) -> Record:
        held, count = self.held, self.left_out
        notes = self.estimator.notes
        if count:
            notes += (f"{counted(count, 'row')} left out for an empty cell.",)
        return Record(len(held), held.total_weight, self.passes, self.converged, "", notes)

    @property
    def free_parameters(self) -> int:
        return self.space.size

    @property
    def width(self) -> int:
        return layout_of(self.held).cells.shape[1]

    @property
    def labels(self) -> Mapping[int, Any]:
        return layout_of(self.held).labels

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        return self.estimator.predictor(self, names)

    def prior_and_posterior(self) -> tuple[Any, Any]:
        return self.prior, self.posterior

    @property
    def estimated_names(self) -> Collection[str]:
        return self.values

    def likelihood_surface(self, names: Sequence[str], rows: Block | None) -> Surface | None:
        try:
            likelihood = self.likelihood
        except DataError:  # a file holds no user's function, and may hold no rows
            return None

        def surface(points: Floats) -> Floats:
            usual = {name: at.repeat(len(points), axis=0) for name, at in self._central.items()}
            return likelihood.at(usual | dict(zip(names, points.T, strict=True)))

        return surface if self.record.rows <= MOST_ROWS else None

    def update(self, rows: Rows, forget: float) -> Fit:
        new = bounded_rows(self.estimator, rows)
        if not len(new):
            raise NoRowsError
        return self._extended(new, forget)

    def without_rows(self) -> Fit:
        if isinstance(self.held, RowDigest) or not self.estimator.has_users_code:
            return replace(self, held=self._digest)
        probe = middle_row(self.held)
        found = self._on_probe(self.estimator, probe)
        digest = replace(self._digest, probe=probe, probe_log_likelihood=found, ranks=self.ranks)
        return replace(self, held=digest)

    def faded(self, forget: float) -> Fit:
        return self._extended(layout_of(self.held).take(slice(0)), forget)

    def merge(self, other: Any) -> Fit:
        if not isinstance(other, HeldFit) or (
            self.method != "ml" and self._stated != other._stated
        ):
            raise DataError(
                "The models have different priors. A merge counts one prior once, so fit both with "
                "the same."
            )
        if self.labels.keys() != other.labels.keys():
            raise DataError("A column holds labels in one model, and numbers in the other.")
        other._require_made_by(self.estimator, "The models are of different functions")
        labels = {
            at: tuple(dict.fromkeys(known + other.labels[at])) for at, known in self.labels.items()
        }
        both = replace(
            self,
            left_out=self.left_out + other.left_out,
            forgetful=self.forgetful or other.forgetful,
        )
        if isinstance(other.held, RowDigest):
            if self.labels != other.labels and self.summary is not None:
                raise DataError("The models have different labels. Fit all the rows together.")
            return both._summed(other.held, 0, 1)
        return both._extended(relabelled(other.held, labels), 1)

    def with_family(self, family: Options) -> Fit:
        if (restored := self.estimator.restored(family)) is None:
            return super().with_family(family)
        self._require_made_by(restored, "This is not the function that the model was fitted with")
        return replace(self, estimator=restored)

    def checks(self) -> Verdicts:
        estimator, space, layout = self.estimator, self.space, layout_of(self.held)
        estimator.reported(self.values)  # every parameter is either fixed or has values
        usual = space.values(space.draw(1, np.random.default_rng(0)))
        draws = draw_count(self.values)
        summed = isinstance(self.held, Block) or estimator.could_give(self.held.summary, self.width)
        coded = {name: labels for name, labels in space.labels.items() if usual[name].ndim == 1}
        return {
            "held": len(self.held)
            and summed
            and estimator.spans(self.width)
            and estimator.could_hold(layout),
            "values": self.values.keys() == usual.keys()
            and all(
                self.values[name].shape == (draws, *one.shape[1:]) for name, one in usual.items()
            )
            and all(are_codes(self.values[name], len(labels)) for name, labels in coded.items()),
        }

    @property
    def _stated(self) -> set[str]:
        return {f"{key}{prior!r}" for key, prior in self.prior.items()}

    @property
    def _central(self) -> Values:
        """The parameter set that `log_likelihood` is at."""
        return taken(self.values, [0])

    @cached_property
    def _digest(self) -> RowDigest:
        held = self.held
        return held if isinstance(held, RowDigest) else _digest_of(self.estimator, held)

    def _on_probe(self, estimator: Likelihood, probe: Block) -> float:
        likelihood = estimator.likelihood(probe, self.space)
        try:
            with np.errstate(all="ignore"):
                return float(likelihood.at(self._central)[0])
        except Exception:  # a user's function need not work on a lone row, as of a time series
            return math.nan

    def _require_made_by(self, estimator: Likelihood, cause: str) -> None:
        if isinstance(held := self.held, Block):
            estimator.priors(self.prior, held, self.method)
            with np.errstate(all="ignore"):
                found = estimator.likelihood(held, self.space).at(self._central)[0]
            expected = self.log_likelihood
        elif estimator.has_users_code:
            found, expected = self._on_probe(estimator, held.probe), held.probe_log_likelihood
        else:
            return
        if not np.isclose(found, expected, rtol=1e-7, atol=1e-7, equal_nan=True):
            raise DataError(
                f"{cause}: the same rows and parameters have a log-likelihood of {found:.8g}, and "
                f"not {expected:.8g}. Use the same function, or fit afresh."
            )

    def _summed(self, new: RowDigest | None, left_out: int, forget: float) -> "HeldFit":
        """The fit to the earlier rows' sums and these."""
        both = self._digest
        if both.summary is None or (new is not None and new.summary is None):
            raise saved_without_rows(self.estimator)
        if new is None and forget == 1:
            return replace(self, left_out=self.left_out + left_out)
        both = both.scaled(forget) if new is None else both.scaled(forget).merge(new)
        return self._refitted(require_rows(both), self.left_out + left_out, forget)

    def _extended(self, new: Block, forget: float) -> "HeldFit":
        if isinstance(old := self.held, RowDigest):
            if old.summary is None:
                raise saved_without_rows(self.estimator)
            usable = self.estimator.usable(new, self.space) if len(new) else new
            digest = _digest_of(self.estimator, usable) if len(usable) else None
            return self._summed(digest, len(new) - len(usable), forget)
        if forget != 1:
            old = old.weighted(old.row_weights * forget).counted()
        both = _appended(old, new)
        held = self.estimator.usable(both, self.space)
        if len(held) == len(old) and forget == 1:
            return replace(self, left_out=self.left_out + len(new))
        require_rows(held)
        return self._refitted(held, self.left_out + len(both) - len(held), forget)


def _digest_of(estimator: Likelihood, rows: Block) -> RowDigest:
    layout = Block(np.empty((0, rows.cells.shape[1])), labels=rows.labels)
    return RowDigest(len(rows), rows.total_weight, layout, estimator.summarise(rows))


def bounded_rows(estimator: Estimator, rows: Rows) -> Block:
    """A copy of every row with any weight, and any value or bound."""
    block = held_rows(estimator, rows)
    return bounded(_with_limits(block)) if rows.censored else block


def relabelled(block: Block, labels: Mapping[int, tuple[Any, ...]]) -> Block:
    """The block with its codes as positions among `labels`, which hold all that occur in it."""
    cells = block.cells.copy()
    for at, known in block.labels.items():
        cells[:, at] = translated(cells[:, at], known, labels[at])
    return replace(block, cells=cells, labels=labels)


def _with_limits(block: Block) -> Block:
    """Censored rows in the one form that any others can join."""
    return replace(
        block, side=dict(zip(("upper", "entry", "exit"), limits(block)[1:], strict=True))
    )


def _appended(old: Block, new: Block) -> Block:
    if is_noisy(old.side) and not new.side:  # rows that come without noise are exact
        new = replace(new, side={name: np.zeros(len(new)) for name in old.side})
    parts = [old, new] if old.side.keys() == new.side.keys() else [*map(_with_limits, (old, new))]
    if old.weights is not None or new.weights is not None:
        parts = [part.weighted(part.row_weights) for part in parts]
    return joined(parts)


def require_rows(block: _Rows) -> _Rows:
    if not len(block):
        raise DataError("There are no usable rows: every one is empty, or has been forgotten.")
    return block
