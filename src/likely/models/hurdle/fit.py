"""A hurdle's likelihood is that of its zeros times that of the rest, so each has its own fit."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.core.estimator import Estimator, Fit, Record
from likely.core.request import Method, Request
from likely.core.uncertainty import Intervals, Uncertainty
from likely.data.block import Block
from likely.data.fold import NoRowsError
from likely.data.recoded import Recoded
from likely.data.rows import Rows
from likely.distributions.composite.hurdle import Hurdle
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.empirical.samples import Samples
from likely.distributions.joint import Joint
from likely.distributions.numerics.pointwise import plain
from likely.distributions.scalar.beta import Beta
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.models.scalar.numerical import ScalarFamily
from likely.registry import saveable


@saveable
class PoissonRate(ScalarFamily):
    """A Poisson that is fitted by its likelihood, which can then be truncated."""

    name = "poisson"
    distribution = Poisson
    ranges: ClassVar = {"rate": (0, np.inf)}

    def rough_fit(self, values: Floats, weights: Floats) -> Poisson:
        return Poisson(np.average(values, weights=weights))


def split_prior(prior: Any) -> tuple[Any, Any]:
    """The priors of the zeros and of the rest. Without one for `zero`, it has Jeffreys'."""
    if not isinstance(prior, Mapping):
        return None if prior is None else Beta(0.5, 0.5), prior
    rest = {name: own for name, own in prior.items() if name != "zero"}
    return {"p": prior.get("zero", Beta(0.5, 0.5))}, rest or None


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class ZerosAndRest(Estimator):
    """`counts` says whether `rest` could give 0 itself, and so must be truncated there."""

    zeros: Estimator
    rest: Estimator
    counts: bool

    name = "hurdle"

    def accept(self, request: Request) -> Request:
        if request.start is not None:
            raise DataError("lk.hurdle() takes no start, since each of its parts finds its own.")
        zero, rest = split_prior(request.prior)
        accepted = self.rest.accept(request._replace(prior=rest))
        zeros = self.zeros.accept(Request(accepted.method, zero, method_given=True))
        return accepted._replace(prior=(zeros.prior, accepted.prior))

    def fit(self, rows: Rows, request: Request) -> Fit:
        zero, rest = request.prior
        zeros = self.zeros.fit(Recoded(rows, _flagged), Request(request.method, zero, request.seed))
        try:
            found = self.rest.fit(self.above_zero(rows), request._replace(prior=rest))
        except NoRowsError:
            raise DataError(
                f"Every value of column {rows.names[0]!r} is 0, so a hurdle has no rest to fit."
            ) from None
        return HurdleFit(self, zeros, found)

    def above_zero(self, rows: Rows) -> Rows:
        if self.counts:
            return Recoded(rows, _truncated, ("observed", "entry"))
        return Recoded(rows, _positive)

    def spans(self, width: int) -> bool:
        return width == 1


@saveable
@dataclass(frozen=True)
class HurdleFit(Fit):
    estimator: ZerosAndRest
    zeros: Fit
    rest: Fit

    lists_parameters = True
    log_likelihood = property(lambda self: self.zeros.log_likelihood + self.rest.log_likelihood)
    free_parameters = property(lambda self: 1 + self.rest.free_parameters)
    effective_size = property(lambda self: self.rest.effective_size or self.zeros.effective_size)

    def checks(self) -> Verdicts:
        return {"zeros": self.zeros.parameters.keys() == {"p"}, "rest": self.rest.width == 1}

    @cached_property
    def method(self) -> Method:
        return self.rest.method

    @cached_property
    def distribution(self) -> Hurdle:
        rest = self.rest.distribution
        if self.estimator.counts and isinstance(rest, Mixture):  # each draw is truncated alone
            weights = rest.weights / np.array([part.sf(0) for part in rest.components])
            rest = Mixture(weights / weights.sum(), rest.components)
        assert isinstance(rest, Univariate)
        return Hurdle(self.zeros.distribution.mean, rest)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"zero": self.zeros.parameters["p"], **self.rest.parameters}

    @property
    def posterior(self) -> Any:
        if self.method != "bayes":
            return super().posterior
        zero, rest = self.zeros.posterior.marginal("p"), self.rest.posterior
        if isinstance(rest, Samples):
            zeros = zero.sample(len(rest.weights), seed=0)
            return Samples({"zero": zeros, **rest.values}, rest.weights)
        names = rest.names if isinstance(rest, Joint) else self.rest.estimated_names
        return Product([zero, rest], ["zero", *(names or ())])

    @property
    def log_evidence(self) -> float | None:
        zeros, rest = self.zeros.log_evidence, self.rest.log_evidence
        return None if zeros is None or rest is None else zeros + rest

    @property
    def log_evidence_error(self) -> float | None:
        zeros, rest = self.zeros.log_evidence_error, self.rest.log_evidence_error
        return None if zeros is None or rest is None else float(np.hypot(zeros, rest))

    @property
    def record(self) -> Record:
        return self.rest.record._replace(
            rows=self.zeros.record.rows, weight=self.zeros.record.weight
        )

    @property
    def uncertainty(self) -> Uncertainty:
        return _Errors(self.distribution, self.zeros.uncertainty, self.rest.uncertainty)

    def tested_on(self, rows: Rows) -> tuple[Fit, Rows]:
        return self.rest, self.estimator.above_zero(rows)

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        return self.rest.warnings(unconverged_by_choice)

    def without_rows(self) -> Fit:
        return replace(self, zeros=self.zeros.without_rows(), rest=self.rest.without_rows())

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        zeros, rest = self.zeros.at_posterior_draw(rng), self.rest.at_posterior_draw(rng)
        return replace(self, zeros=zeros, rest=rest)

    def faded(self, forget: float) -> Fit:
        return replace(self, zeros=self.zeros.faded(forget), rest=self.rest.faded(forget))

    def update(self, rows: Rows, forget: float) -> Fit:
        zeros = self.zeros.update(Recoded(rows, _flagged), forget)
        with suppress(NoRowsError):
            rest = self.rest.update(self.estimator.above_zero(rows), forget)
            return replace(self, zeros=zeros, rest=rest)
        return replace(
            self, zeros=zeros, rest=self.rest if forget == 1 else self.rest.faded(forget)
        )

    def merge(self, other: Any) -> Fit:
        return replace(self, zeros=self.zeros.merge(other.zeros), rest=self.rest.merge(other.rest))


@dataclass(frozen=True)
class _Errors(Uncertainty):
    """The two parts' errors are independent."""

    at: Hurdle
    zeros: Uncertainty
    rest: Uncertainty

    def standard_errors(self) -> dict[str, Any]:
        return {"zero": self.zeros.standard_errors()["p"], **self.rest.standard_errors()}

    def intervals(self, level: float) -> Intervals:
        return {"zero": self.zeros.intervals(level)["p"], **self.rest.intervals(level)}

    def covariance(self) -> Floats:
        return scipy.linalg.block_diag(self.zeros.covariance(), self.rest.covariance())

    def interval_of(self, function: Callable[[Any], Any], level: float) -> tuple[Any, Any]:
        """On each side, the reaches of the two parts add in squares."""
        centre = np.asarray(function(self.at), dtype=float)
        by_zeros = self.zeros.interval_of(lambda at: function(Hurdle(at.p, self.at.rest)), level)
        by_rest = self.rest.interval_of(lambda at: function(Hurdle(self.at.zero, at)), level)
        below, above = np.hypot(np.array(by_zeros) - centre, np.array(by_rest) - centre)
        return plain(centre - below), plain(centre + above)


def _flagged(block: Block) -> Block:
    return replace(block, cells=np.where(np.isnan(block.cells), np.nan, block.cells == 0))


def _positive(block: Block) -> Block:
    """A row of weight 0 has no say, and keeps its place for messages."""
    return block.weighted(block.row_weights * (abs(block.cells[:, 0]) > 0))


def _truncated(block: Block) -> Block:
    side = {"observed": np.ones(len(block)), "entry": np.zeros(len(block))}
    return replace(_positive(block), side=side)
