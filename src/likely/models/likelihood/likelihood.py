"""What an estimator gives in order to be fitted with any priors."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Estimator, Fit, saved_without_rows
from likely.core.options import Options
from likely.core.predictor import Predictor
from likely.core.request import SEARCH_OPTIONS, Method
from likely.data.block import Block
from likely.distributions.base import Distribution
from likely.distributions.composite.mixture import Mixture
from likely.distributions.univariate import Univariate
from likely.errors import DataError, listed, unknown
from likely.inference.sampling.space import LogLikelihood, Space, Values, names_in
from likely.models.likelihood.digest import LogDensityRanks, RowDigest
from likely.summaries.summary import Summary
from likely.threads import ordered_map

Priors = dict[Any, Any]
Point = dict[str, Any]
Bounds = tuple[float, float]
ANY, POSITIVE, SHARE = (-np.inf, np.inf), (0.0, np.inf), (0.0, 1.0)

_CELLS = 2**16  # draws times rows at a time, which stay in cache


class Likelihood(Estimator):
    """Named parameters, and the log-likelihood of rows at many sets of them."""

    methods: ClassVar[tuple[Method, ...]] = ("ml", "map", "bayes")
    takes = SEARCH_OPTIONS

    @abstractmethod
    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        """The priors to use, or an error if these do not suit. See `within_ranges`."""

    @abstractmethod
    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        """The weighted total over `rows`. See `in_chunks`."""

    @abstractmethod
    def at(self, point: Point, summary: Any) -> Any:
        """The distribution of a row, at one set of `reported` parameters."""

    def summarise(self, rows: Block) -> Summary | None:
        """Any sums of these rows that `at` or `summed_likelihood` needs."""
        return None

    def summed_likelihood(self, summary: Any) -> LogLikelihood | None:
        """As `likelihood`, if the summary is a sufficient statistic."""
        return None

    def likelihood_of(self, held: Block | RowDigest, space: Space) -> LogLikelihood:
        if isinstance(held, Block):
            return self.likelihood(held, space)
        if held.summary is None or (summed := self.summed_likelihood(held.summary)) is None:
            raise saved_without_rows(self)
        return summed

    def ranks(self, fit: "LikelihoodFit", rows: Block) -> LogDensityRanks | None:
        """For an estimator whose tail probabilities are found among the fitted rows."""
        return None

    @property
    def has_users_code(self) -> bool:
        return False

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of any of its fits should know."""
        return ()

    def on(self, rows: Block) -> "Likelihood":
        """This estimator, if it must see the first rows to know its parameters."""
        return self

    def reported(self, values: Values) -> Values:
        """The parameters that users see, with any that are fixed or follow from `values`."""
        return values

    def usable(self, rows: Block, space: Space) -> Block:
        """The rows that have a say in the likelihood."""
        return rows.informative()

    def hint(self, rows: Block) -> Values | None:
        """A rough estimate to climb from, if there is one."""
        return None

    def predictive(self, weights: Floats, points: list[Point], summary: Any) -> Any:
        """The distribution of a row, averaged over these parameter sets."""
        parts = [self.at(point, summary) for point in points]
        return Mixture(weights, parts) if len(parts) > 1 else parts[0]

    def predictor(self, fit: "LikelihoodFit", names: tuple[str, ...]) -> Predictor:
        return Fit.predictor(fit, names)

    def restored(self, family: Options) -> "Likelihood | None":
        """This estimator with the code of `family`, if a file cannot hold all of it."""
        return None

    def could_give(self, summary: Summary | None, width: int) -> bool:
        """Whether `summarise` could have made this of so many columns, as a file may claim."""
        return summary is None

    def could_hold(self, rows: Block) -> bool:
        """Whether these have the labels and side values that its rows do, as a file may claim."""
        return True


class LikelihoodFit(Fit):
    """What a `Likelihood` may ask of its fit."""

    if TYPE_CHECKING:

        @property
        def space(self) -> Space: ...
        @property
        def summary(self) -> Summary | None: ...
        @property
        def ranks(self) -> LogDensityRanks | None: ...

    @property
    @abstractmethod
    def representatives(self) -> tuple[Floats, Values]:
        """A few weighted parameter sets that stand for the posterior."""


def within_ranges(
    estimator: Estimator, given: Priors, ranges: Mapping[str, Bounds], fixed: Collection[str] = ()
) -> Priors:
    """A prior for each of the numbers in `ranges`, cut to the values that it can take."""
    names = names_in(given)
    for name in names:
        if name in fixed:
            raise DataError(f"The {name} of lk.{estimator!r} is fixed, so it cannot have a prior.")
        if name not in ranges:
            raise unknown(f"parameter of lk.{estimator.name}() called", name, ranges)
    if lacking := [name for name in ranges if name not in names]:
        raise DataError(
            f"The prior of lk.{estimator.name}() lacks {listed(lacking)}. Give every parameter a "
            f"distribution, as in prior={{{lacking[0]!r}: lk.LogNormal(0, 2), ...}}, or fix it."
        )
    return {
        key: _cut(key, prior, ranges[key]) if key in ranges else prior
        for key, prior in given.items()
    }


def in_chunks(
    total: Callable[[Values], Floats], rows: int, threaded: bool = True
) -> Callable[[Values], Floats]:
    """`total` on a few draws at a time, with NaN for those that it refuses."""

    def forgiving(values: Values) -> Floats:
        count = draw_count(values)
        try:
            with np.errstate(all="ignore"):
                return total(values)
        except (ValueError, ArithmeticError):
            if count == 1:
                return np.array([np.nan])
        halves = slice(count // 2), slice(count // 2, None)
        return np.concatenate([forgiving(taken(values, half)) for half in halves])

    def at(values: Values) -> Floats:
        size = max(_CELLS // max(rows, 1), 1)
        parts = (taken(values, slice(at, at + size)) for at in range(0, draw_count(values), size))
        return np.concatenate(list((ordered_map if threaded else map)(forgiving, parts)))

    return at


def weighted_totals(logs: Floats, rows: Block) -> Floats:
    """The sum over the last axis, which is of the rows."""
    return np.einsum("...r,r->...", logs, rows.row_weights)


def with_fixed(values: Values, fixed: Mapping[str, float], order: Collection[str]) -> Values:
    count = draw_count(values)
    return {name: values[name] if name in values else np.full(count, fixed[name]) for name in order}


def taken(values: Values, which: Any) -> Values:
    return {name: draws[which] for name, draws in values.items()}


def draw_count(values: Values) -> int:
    return len(next(iter(values.values())))


def _cut(name: str, prior: Any, bounds: Bounds) -> Distribution:
    if not isinstance(prior, Univariate) or prior._shape:
        raise DataError(
            f"The prior of {name!r} must be a distribution of one number, such as "
            f"lk.LogNormal(0, 2), not {prior!r:.60}."
        )
    (low, high), (least, most) = prior.support, bounds
    if least <= low and high <= most:
        return prior
    if prior.cdf(most) <= prior.cdf(least) and prior.sf(least) <= prior.sf(most):
        raise DataError(
            f"The prior of {name!r}, {prior}, has no probability from {least:g} to {most:g}, "
            "where that parameter must lie. Choose another."
        )
    return prior.truncate(least, most)
