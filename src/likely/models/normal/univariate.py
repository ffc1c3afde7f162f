"""The normal family on one column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.exact import Conjugate, improper
from likely.core.request import Method
from likely.core.support import has_spread, require_spread, require_values
from likely.core.uncertainty import normal_reach
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.named import over_parameter
from likely.distributions.scalar.inverse_gamma import InverseGamma, RootInverseGamma
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.em.components import Components
from likely.inference.pooling.conjugate import Pooled, pooled_means, pooled_normals, pooled_rates
from likely.inference.transforms import IDENTITY, LOG
from likely.models.scalar.family import ExactNumber
from likely.registry import saveable
from likely.summaries.moments import Moments
from likely.summaries.stacking import StackedMoments

if TYPE_CHECKING:
    from likely.data.survey import Survey

FIXED_FOR_ONE_COLUMN = "mean= and std= fix one column's own parameter. Choose it with columns=."


class NormalLike(ExactNumber, Conjugate):
    """The normal's formulas, for any family whose parameters are a normal's mean and std."""

    unbiased, has_variance = False, True
    stacking = StackedMoments()

    @cached_property
    def _fixed_pair(self) -> tuple[Any, Any]:
        mean, std = (self.fixed.get(name) for name in self.transforms)
        return mean, std

    def summarise(self, block: Block) -> Moments:
        return self.moments(block)

    def maximum(self, seen: Moments, columns: tuple[str, ...]) -> Univariate:
        mean, std = self._fixed_pair
        require_values(seen, columns[0])
        if std is None and mean in (None, seen.mean) and not has_spread(seen):
            remedy = f"Give a prior, such as prior=lk.{self.prior_kind[1]}."
            require_spread(self._as_given(seen), columns[0], remedy)
        divisor = unbiased_divisor(seen.weight, self.unbiased and mean is None)
        mean = seen.mean if mean is None else mean
        return self._of(mean, std or math.sqrt(_squares(seen, mean) / divisor))

    def log_likelihood(self, seen: Moments, at: Any) -> float:
        return normal_log_likelihood(seen, *at.parameters.values())

    def transformed_information(self, seen: Moments, at: Any) -> Floats:
        _, std = at.parameters.values()
        return np.array([[seen.weight / std / std, 0], [0, 2 * seen.weight]])

    @property
    def prior_kind(self) -> tuple[type[Distribution], str]:
        mean, std = self._fixed_pair
        if std is not None:
            return Normal, "Normal(0, 10) for the mean"
        if mean is not None:
            return InverseGamma, "InverseGamma(2, 1) for the variance"
        return NormalInverseGamma, "NormalInverseGamma(0, 1, 2, 1)"

    @property
    def prior_names(self) -> tuple[str, ...]:
        mean, std = self._fixed_pair
        return tuple(self.free) if std is not None else ("variance",) * (mean is not None)

    def posterior(self, prior: Any, seen: Moments) -> Any:
        (mean_name, std_name), (mean, std) = self.transforms, self._fixed_pair
        if not self.free:
            raise DataError(f"Every parameter of lk.{self!r} is fixed, so none can have a prior.")
        if std is not None:
            return over_parameter(_of_mean(prior, seen, std), mean_name, self.fixed)
        if mean is not None:
            variance = _of_variance(prior, seen, mean)
            others = self.fixed | {std_name: RootInverseGamma(variance.shape, variance.scale)}
            return over_parameter(variance, "variance", others)
        both = _of_both(prior, seen)
        if mean_name == "mean":
            return both
        return over_parameter(
            both, "", {mean_name: both.marginal(0), std_name: both.marginal("std")}
        )

    def predictive(self, posterior: Any, seen: Moments) -> Distribution:
        mean, std = self._fixed_pair
        if std is not None:
            return self._of(posterior.mean, math.hypot(std, posterior.std))
        variance = posterior.scale / posterior.shape
        if mean is None:
            mean, variance = posterior.location, variance * (1 + 1 / posterior.count)
        return StudentT(2 * posterior.shape, mean, math.sqrt(variance))

    def at(self, point: Any, seen: Moments) -> Distribution:
        mean, std = self._fixed_pair
        if std is not None:
            return self._of(point, std)
        mean, variance = point if mean is None else (mean, point)
        return self._of(mean, math.sqrt(variance))

    def central_point(self, posterior: Any) -> Any:
        return posterior.mode

    def posterior_of_mean(self, posterior: Any) -> Univariate | None:
        return posterior.marginal("mean")

    def stacked_estimates(self, table: Floats, level: float) -> dict[str, Any] | None:
        if self.fixed:
            return None
        weight, _, mean, scatter = table.T[:4]
        std = np.sqrt(scatter / (weight - self.unbiased))
        reach = normal_reach(level) / np.sqrt(weight)
        ratio = np.exp(reach / math.sqrt(2))
        found = (
            (mean.copy(), mean - reach * std, mean + reach * std),
            (std, std / ratio, std * ratio),
        )
        return dict(zip(self.transforms, found, strict=True))

    def pooled(
        self, summaries: Sequence[Moments], whole: Moments, columns: tuple[str, ...]
    ) -> Pooled:
        self.posterior(None if self.fixed else NormalInverseGamma(0, 1, 1, 1), whole)
        mean, std = self._fixed_pair
        weights, means, scatters = np.array(summaries).T[:3]
        if std is not None:
            return pooled_means(weights, means, std)
        if mean is not None:  # the precision is a rate, with half an event in each row
            return pooled_rates(weights / 2, (scatters + weights * (means - mean) ** 2) / 2)
        require_spread(self._as_given(whole), columns[0], "There is nothing to pool.")
        return pooled_normals(weights, means[:, None], scatters[:, None, None])

    def pooled_posterior(self, row: Floats, seen: Moments) -> Distribution:
        if self.fixed:
            return self.prior_kind[0](*row.tolist())
        location, count, df, scale = row.tolist()
        return NormalInverseGamma(location, count, df / 2, scale / 2)

    def raw_parameters(self, seen: Moments, columns: tuple[str, ...]) -> dict[str, Any]:
        own_mean = {next(iter(self.transforms)): seen.mean}
        return super().raw_parameters(seen, columns) or own_mean | self.fixed

    def _of(self, mean: float, std: float) -> Univariate:
        return self.kind(mean, std)  # type: ignore[call-arg]

    def _as_given(self, seen: Moments) -> Moments:
        """The summary with its range in the user's own units, for a message."""
        return seen


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class NormalNumber(NormalLike):
    """What `lk.normal` is on one column."""

    mean: float | None = None
    std: float | None = None
    unbiased: bool = False

    kind = Normal
    transforms: ClassVar = {"mean": IDENTITY, "std": LOG}
    name = "normal"

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        if shared:
            raise DataError(FIXED_FOR_ONE_COLUMN)
        return super().components(found, rows, method, shared)


def normal_log_likelihood(seen: Moments, mean: float, std: float) -> float:
    return -seen.weight * math.log(std * math.sqrt(math.tau)) - _squares(seen, mean) / std / std / 2


def unbiased_divisor(weight: float, unbiased: bool) -> float:
    if unbiased and weight <= 1:
        raise DataError(
            f"unbiased=True divides by the total weight less 1, but that total is {weight:.6g}. "
            "Weights are frequencies, so give more rows or larger weights."
        )
    return weight - unbiased


def _squares(seen: Moments, mean: float) -> float:
    return seen.scatter + seen.weight * (seen.mean - mean) * (seen.mean - mean)


def _of_both(prior: NormalInverseGamma | None, seen: Moments) -> NormalInverseGamma:
    """The belief about a normal's mean and variance. The reference prior is 1 / variance."""
    if prior is None:
        if seen.weight <= 1 or seen.low == seen.high:
            raise improper("the values do not vary", "NormalInverseGamma(0, 1, 2, 1)")
        return NormalInverseGamma(seen.mean, seen.weight, (seen.weight - 1) / 2, seen.scatter / 2)
    count, gap = prior.count + seen.weight, seen.mean - prior.location
    return NormalInverseGamma(
        prior.location + gap * (seen.weight / count),
        count,
        prior.shape + seen.weight / 2,
        prior.scale + (seen.scatter + gap * (prior.count * seen.weight / count) * gap) / 2,
    )


def _of_mean(prior: Normal | None, seen: Moments, std: float) -> Normal:
    """The belief about the mean where the std is known. The reference prior is flat."""
    worth, mean = (0.0, seen.mean) if prior is None else ((std / prior.std) ** 2, prior.mean)
    count = worth + seen.weight
    if not count:
        raise improper("there are no values", "Normal(0, 10)")
    return Normal(seen.mean + (mean - seen.mean) * (worth / count), std / math.sqrt(count))


def _of_variance(prior: InverseGamma | None, seen: Moments, mean: float) -> InverseGamma:
    shape, scale = (0.0, 0.0) if prior is None else (prior.shape, prior.scale)
    if not scale + _squares(seen, mean):
        raise improper("every value equals the mean", "InverseGamma(2, 1)")
    return InverseGamma(shape + seen.weight / 2, scale + _squares(seen, mean) / 2)
