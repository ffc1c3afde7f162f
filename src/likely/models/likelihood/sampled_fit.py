"""Bayesian fits whose posterior is weighted draws."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts, are_amounts
from likely.core.estimator import Fit, Record
from likely.core.request import Request
from likely.core.uncertainty import Uncertainty, like
from likely.data.block import Block
from likely.distributions.empirical.samples import Samples
from likely.inference.sampling.importance import Sampled
from likely.inference.sampling.posterior import sampled
from likely.inference.sampling.space import Space, Target, Values
from likely.models.likelihood.digest import RowDigest
from likely.models.likelihood.errors import DrawnErrors
from likely.models.likelihood.fit import HeldFit
from likely.models.likelihood.likelihood import Likelihood, draw_count, taken
from likely.models.likelihood.optimum_fit import PeakFit
from likely.models.likelihood.reporting import points_of, representatives, samples_of
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False)
class SampledFit(HeldFit):
    """`passes` counts the stages of tempering, and is 0 for the short cut.

    The first of `values` is no draw, and has weight 0: `log_likelihood` is reported there.
    """

    weights: Floats
    evidence: float
    evidence_error: float
    effective_size: float = field()
    failure: str

    method = "bayes"

    @cached_property
    def posterior(self) -> Samples:
        reported = self.estimator.reported(self.values)
        return samples_of(reported | self.values, self.weights, self.space.labels)

    @cached_property
    def representatives(self) -> tuple[Floats, Values]:
        weights, chosen = representatives(self.space.locate(self.values), self.weights)
        return weights, taken(self.values, chosen)

    @cached_property
    def distribution(self) -> Any:
        weights, values = self.representatives
        points = points_of(self.estimator.reported(values), self.space.labels)
        return self.estimator.predictive(weights, points, self.summary)

    @property
    def parameters(self) -> dict[str, Any]:
        means, labels = self.posterior.mean, self.space.labels
        return {
            name: like(dict.fromkeys(labels[name]), means[name]) if name in labels else means[name]
            for name in self.estimator.reported(self._central)
        }

    @property
    def log_evidence(self) -> float | None:
        return None if self.forgetful else self.evidence

    @property
    def log_evidence_error(self) -> float | None:
        return None if self.forgetful else self.evidence_error

    @property
    def record(self) -> Record:
        record = super().record
        route = "a checked Laplace approximation"
        if self.passes:
            route = f"tempering in {self.passes} stage{'s' * (self.passes > 1)}"
        note = f"Sampled by {route}: effective sample size {self.effective_size:,.0f}"
        note += f", log evidence ± {self.evidence_error:.2g}." if not self.forgetful else "."
        return record._replace(iterations=1, notes=(*record.notes, note))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return DrawnErrors(self.estimator, self.summary, self.parameters, self.posterior)

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        return [self.failure] * bool(self.failure)

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        drawn = taken(self.values, [rng.choice(len(self.weights), p=self.weights)])
        shared = self.estimator, self.prior, self._digest
        return PeakFit(*shared, 0, 0, True, drawn, 0.0, 1, True, "map")

    def checks(self) -> Verdicts:
        weights = are_amounts(self.weights, draw_count(self.values))
        return super().checks() | {"weights": weights and abs(self.weights.sum() - 1) < 1e-8}

    def _refitted(self, held: Block | RowDigest, left_out: int, forget: float) -> HeldFit:
        rng, earlier = np.random.default_rng([self.seed, len(held)]), None
        if forget == 1:  # forgetting broadens the posterior, which old draws cannot follow
            points = self.space.locate(self.values, rng)
            sample = Sampled(points, self.weights, self.evidence, 0.0, 0.0, 0, self.failure)
            earlier = Target(self.space, self.likelihood), sample
        request = Request("bayes", self.prior, self.seed)
        found = fit_sampled(self.estimator, held, request, left_out, rng, earlier)
        return replace(found, forgetful=self.forgetful or forget < 1)


def fit_sampled(
    estimator: Likelihood,
    held: Block | RowDigest,
    request: Request,
    left_out: int,
    rng: np.random.Generator,
    earlier: tuple[Target, Sampled] | None,
) -> SampledFit:
    space = Space(request.prior)
    target = Target(space, estimator.likelihood_of(held, space))
    found = sampled(target, rng, earlier)
    # The log-likelihood is reported at the mean, unless that lies off a ridge or between modes.
    mean = {
        k: np.tensordot(found.weights, v, 1)[None] for k, v in space.values(found.points).items()
    }
    trials = np.r_[space.locate(mean), found.points[:: len(found.points) // 200 + 1]]
    logs = target.terms(trials)[2]
    best = 0 if logs[0] >= np.median(logs) and not space.whole.any() else int(logs.argmax())
    values = space.values(np.r_[trials[[best]], found.points])
    weights = np.r_[0, found.weights / found.weights.sum()]
    shared = (
        estimator,
        request.prior,
        held,
        request.seed,
        left_out,
        False,
        values,
        float(logs[best]),
    )
    figures = found.log_evidence, found.error, found.effective_size, found.warning
    return SampledFit(*shared, found.stages, not found.warning, weights, *figures)
