"""The links of the families of one number, each of which ties one parameter to the predictors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from likely.arrays import Flags, Floats
from likely.core.link import Link, RowDerivatives, Side, bounded_exp
from likely.data.block import Block
from likely.data.censored import is_censored, limits
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.numerics.pointwise import times_log
from likely.distributions.parameters import Real
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.transforms import BEND, IDENTITY, LOG
from likely.models.scalar import censoring
from likely.models.scalar.estimator import ABOVE_ZERO, OneNumber


class ParameterLink(Link):
    """The linear predictor is the parameter `linked`, or its log or logit if that is bounded."""

    def __init__(self, family: OneNumber, linked: str, ratio: str | None = None) -> None:
        if linked in family.fixed:
            raise DataError(
                f"In a regression, the predictors decide the {linked} of lk.{family.name}(), so "
                "it cannot be fixed."
            )
        self.family, self.linked, self.transform = family, linked, family.transforms[linked]
        self.others = {name: own for name, own in family.free.items() if name != linked}
        self.shared = self.others
        self.censors = "censored" in family.takes
        self.needs = f"{family.needs} for lk.{family.name}()"
        if family.lowest == ABOVE_ZERO:
            self.needs += f", or 0 too for lk.hurdle(lk.{family.name}())"
        bounds = self.transform.bounds
        usual = {LOG.bounds: f"{linked} ratio", (0, 1): "odds ratio"}.get(bounds, "")
        self.ratios = (usual if ratio is None else ratio,)
        finite_ends = sum(map(math.isfinite, bounds))
        scale = {0: "", 1: "log of the ", 2: "logit of the "}[finite_ends]
        self.meaning = f"The coefficients are of the {scale}{linked}."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        values = self.family.fixed | dict(zip(self.others, shared, strict=True))
        return self.family.kind(**values | self.decided(linear[0], values, side))

    def decided(self, linear: Floats, others: dict[str, Real], side: Side) -> dict[str, Real]:
        """The parameters that follow from the linear predictor."""
        low, high = self.transform.bounds
        if math.isfinite(high - low):
            return {self.linked: low + (high - low) * scipy.special.expit(linear)}
        if math.isfinite(low):
            return {self.linked: low + bounded_exp(linear)}
        return {self.linked: high - bounded_exp(linear) if math.isfinite(high) else linear}

    def linear_at(self, at: Any) -> float:
        """The reverse of `decided`."""
        return self.transform.to_coordinate(at.parameters[self.linked])

    def start(self, targets: Block) -> Floats:
        at = self.rough_fit(targets)
        shared = [own.to_coordinate(at.parameters[name]) for name, own in self.others.items()]
        return np.array([self.linear_at(at), *shared])

    def rough_fit(self, targets: Block) -> Univariate:
        if is_censored(targets.side):
            targets = censoring.split(self.family, targets)[2].informative()
        return self.family.guess(targets)

    def outside(self, targets: Block) -> Flags | None:
        return self.family.outside(targets if self.censors else replace(targets, side={}))

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        """A parameter without bounds is taken to be in the target's own units."""
        open_ended = [t.bounds == IDENTITY.bounds for t in (self.transform, *self.shared.values())]
        if not any(open_ended):
            return super().units(linear, coordinates)
        at = self.distribution(linear.mean(axis=1), self.values(coordinates), {})
        low, high = at.interval(0.5)
        if at.support[0] > -np.inf:  # so it is no location, and may be a log of one
            return np.where(open_ended, (high - low) / (abs(high) + abs(low) or 1) or 1, 1)
        return np.where(open_ended, high - low or 1, 1)


class MeanLink(ParameterLink):
    """For a family with a rate: the linear predictor is the log of the mean."""

    def __init__(self, family: OneNumber, ratio: str) -> None:
        super().__init__(family, "rate", ratio)
        self.meaning = "The coefficients are of the log of the mean."

    def decided(self, linear: Floats, others: dict[str, Real], side: Side) -> dict[str, Real]:
        return {"rate": others.get("shape", 1.0) / bounded_exp(linear)}

    def linear_at(self, at: Any) -> float:
        return math.log(at.mean)


class GammaLink(MeanLink):
    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        if is_censored(targets.side):
            return super().derivatives(linear, coordinates, targets)
        (shape,) = self.values(coordinates) or [self.family.fixed["shape"]]
        logs = np.log(targets.cells[:, 0])
        excess = np.expm1(logs - linear[0])  # of the target over its mean
        gap = shape * (logs - linear[0] - excess)
        peak = Gamma(shape, shape).logpdf(1.0)
        by_shape = gap + shape * (math.log(shape) - scipy.special.digamma(shape))
        bend = shape * (shape * scipy.special.zeta(2, shape) - 1) - by_shape
        information = {(0, 0): shape * (1 + excess), (1, 0): -shape * excess, (1, 1): bend}
        return _of_free(self, gap + peak - logs, [shape * excess, by_shape], information)


class WeibullLink(ParameterLink):
    """An accelerated failure time model."""

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        (shape,) = self.values(coordinates) or [self.family.fixed["shape"]]
        found = _by_hazard(self, linear[0], shape, targets)
        return found or super().derivatives(linear, coordinates, targets)


class ExponentialLink(MeanLink):
    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        found = _by_hazard(self, linear[0], 1.0, targets)
        return found or super().derivatives(linear, coordinates, targets)


class BetaLink(ParameterLink):
    """The linear predictor is the logit of the mean, and the rows share `precision` = a + b."""

    def __init__(self, family: OneNumber) -> None:
        super().__init__(family, next(iter(family.fixed), "a"), "odds ratio")
        self.shared, self.needs = {"precision": LOG}, f"{family.needs} for lk.beta()"
        self.meaning = "The coefficients are of the logit of the mean."

    def distribution(self, linear: Floats, shared: Sequence[Real], side: Side) -> Univariate:
        odds = bounded_exp(linear[0])
        return Beta(shared[0] / (1 + 1 / odds), shared[0] / (1 + odds))

    def start(self, targets: Block) -> Floats:
        at = self.rough_fit(targets).parameters
        return np.log([at["a"] / at["b"], at["a"] + at["b"]])


class NegativeBinomialLink(ParameterLink):
    """The linear predictor is the log of the mean in one unit of exposure."""

    def __init__(self, family: OneNumber, rates: Link, exposure: float) -> None:
        super().__init__(family, "mean", "rate ratio")
        self.rates, self.exposure = rates, exposure
        self.needs, self.meaning = rates.needs, rates.meaning

    def decided(self, linear: Floats, others: dict[str, Real], side: Side) -> dict[str, Real]:
        return {"mean": bounded_exp(linear) * side.get("exposure", self.exposure)}

    def start(self, targets: Block) -> Floats:
        return np.r_[self.rates.start(targets), [t.to_coordinate(2) for t in self.shared.values()]]

    def outside(self, targets: Block) -> Flags | None:
        return self.rates.outside(targets)

    def units(self, linear: Floats, coordinates: Floats) -> Floats:
        """Near the Poisson limit, what matters of the size is its ratio to the mean."""
        near = BEND / bounded_exp(linear.mean())
        return np.r_[1.0, np.minimum(coordinates + near, 1)]

    def log_likelihoods(self, linear: Floats, shared: Sequence[Real], targets: Block) -> Floats:
        """Small counts have a table at the mean 1, from which the rest is elementary."""
        counts, (size,) = targets.cells[:, 0], shared or [self.family.fixed["size"]]
        if np.ndim(size) or counts.max(initial=0) > 1e4:
            return super().log_likelihoods(linear, shared, targets)
        mean, size = self.decided(linear[0], {}, targets.side)["mean"], min(size, 1e50)
        moved = times_log(counts, mean) - (size + counts) * np.log1p((mean - 1) / (size + 1))
        return NegativeBinomial(size, 1).logpdf(counts) + moved

    @property
    def expected(self) -> Link:
        return _ExpectedNegativeBinomial(self.family, self.rates, self.exposure)


class _ExpectedNegativeBinomial(NegativeBinomialLink):
    """In expectation, the mean and the size are orthogonal."""

    def derivatives(self, linear: Floats, coordinates: Floats, targets: Block) -> RowDerivatives:
        found = super().derivatives(linear, coordinates, targets)
        at = self.distribution(linear, self.values(coordinates), targets.side).parameters
        information = {pair: own for pair, own in found.information.items() if pair == (1, 1)}
        information[0, 0] = at["mean"] / (1 + at["mean"] / at["size"])
        return found._replace(information=information)


def _by_hazard(link: Link, linear: Floats, shape: float, targets: Block) -> RowDerivatives | None:
    """For a cumulative hazard exp(shape (log t - linear)), if no row has an upper bound."""
    times, seen, entry = targets.cells[:, 0], np.ones(len(targets)), None
    if is_censored(targets.side):
        _, upper, entry, exit_ = limits(targets)
        if ((times != upper) & (upper < np.inf) | (exit_ < np.inf)).any():
            return None
        seen, times = (times == upper).astype(float), np.maximum(times, entry)

    def moments(ages: Floats) -> tuple[Floats, Floats, Floats]:
        logs = np.log(np.maximum(ages, 1e-300))
        z = shape * (logs - linear)
        hazard = np.exp(z)
        by_shape = hazard * z
        return logs, z, np.array([hazard, by_shape, by_shape * z])

    logs, z, sums = moments(times)
    if entry is not None and entry.max() > 0:
        sums -= moments(entry)[2] * (entry > 0)
    hazard, first, second = sums
    by_linear, by_shape = shape * (hazard - seen), seen * z - first
    information = {
        (0, 0): shape * shape * hazard,
        (1, 0): -by_linear - shape * first,
        (1, 1): second - by_shape,
    }
    value = seen * (math.log(shape) + z - logs) - hazard
    return _of_free(link, value, [by_linear, seen + by_shape], information)


def _of_free(
    link: Link, value: Floats, gradient: list[Floats], information: dict[tuple[int, int], Floats]
) -> RowDerivatives:
    """Without the second slot, if that parameter is fixed."""
    if link.shared:
        return RowDerivatives(value, gradient, information)
    return RowDerivatives(value, gradient[:1], {(0, 0): information[0, 0]})
