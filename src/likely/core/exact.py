"""Families with sufficient statistics: one pass, and updating is merging."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from likely.arrays import Floats
from likely.checks import Verdicts
from likely.core.estimator import Estimator, Fit, Record
from likely.core.request import Method, Request
from likely.core.support import COLUMN_BLOCK, checked_fold
from likely.core.surface import MOST_ROWS, Surface, pointwise
from likely.core.uncertainty import Posterior, Uncertainty, estimated, like
from likely.data.block import Block
from likely.data.rows import Rows
from likely.distributions.base import Distribution
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.univariate import Univariate
from likely.errors import DataError, unknown
from likely.registry import saveable
from likely.summaries.held import Held
from likely.summaries.summary import Statistics

if TYPE_CHECKING:
    from likely.inference.pooling.conjugate import Pooled
    from likely.summaries.stacking import Stacking


class Exact(Estimator):
    """An estimator whose likelihood depends on the rows only through their `Statistics`."""

    block_cells: ClassVar[int] = 2 * COLUMN_BLOCK

    @abstractmethod
    def summarise(self, block: Block) -> Any: ...

    @abstractmethod
    def maximum(self, seen: Any, columns: tuple[str, ...]) -> Distribution:
        """The maximum likelihood fit, or an error that says why there is none."""

    @abstractmethod
    def log_likelihood(self, seen: Any, at: Any) -> float: ...

    @abstractmethod
    def curvature(self, seen: Any, at: Any) -> Uncertainty:
        """The standard errors of the maximum likelihood fit `at`."""

    @abstractmethod
    def free_parameters(self, seen: Any) -> int: ...

    def fit(self, rows: Rows, request: Request) -> Fit:
        fit = self.extended(None, rows, request.method, request.prior, False)
        return fit if request.prior is None else checked(fit)

    def extended(
        self, earlier: Any, rows: Rows, method: Method, prior: Any, forgetful: bool
    ) -> Fit:
        """The fit to these rows and to those in the summary `earlier`."""
        seen = self.summary(rows)
        seen = seen if earlier is None else earlier.merge(seen)
        return self.fit_of(seen, rows.names, method, prior, forgetful)

    def summary(self, rows: Rows) -> Any:
        return checked_fold(
            self, rows, self.summarise, max(self.block_cells // len(rows.names), 2048)
        )

    def fit_of(
        self, seen: Any, columns: tuple[str, ...], method: Method, prior: Any, forgetful: bool
    ) -> "ExactFit":
        return ExactFit(self, columns, seen, forgetful)

    def without_rows(self, fit: "ExactFit") -> Fit:
        """For a family whose summary is the values themselves."""
        return fit

    def labels_in(self, seen: Any) -> tuple[tuple[Any, ...], ...]:
        """Each column's labels, if the columns are of labels."""
        return ()

    def notes(self, seen: Any, at: Any) -> tuple[str, ...]:
        """What a reader should know of this fit."""
        return ()

    def could_give(self, seen: Any, width: int) -> bool:
        """Whether `summarise` could have made this of so many columns, as a file may claim."""
        return True

    def mean_posterior(self, fit: "ExactFit") -> Univariate | None:
        return None

    # For `by=`.

    @property
    def stacking(self) -> "Stacking | None":
        """How one table holds the summaries of many groups, if it can."""
        return None

    def stacks(self, rows: Rows) -> bool:
        return self.stacking is not None and not rows.censored

    def stacked_values(self, block: Block) -> Any:
        """What the `stacking` takes of each row."""
        return block.cells[:, 0]

    def stacked_estimates(self, table: Floats, level: float) -> Mapping[str, Any] | None:
        """For all groups at once: each parameter's maximum, and the two ends of its interval."""
        return None


class Conjugate(Exact):
    """An exact estimator whose posterior is of the same kind as its prior."""

    methods: ClassVar[tuple[Method, ...]] = ("ml", "map", "bayes")
    prior_names: Any = ()  # the parameter that a prior given as a dict may name

    @property
    @abstractmethod
    def prior_kind(self) -> tuple[type[Distribution], str]:
        """The conjugate prior's class, and an example of one."""

    @abstractmethod
    def posterior(self, prior: Any, seen: Any) -> Any:
        """The posterior after the rows in `seen`. A prior of None is the reference prior."""

    @abstractmethod
    def predictive(self, posterior: Any, seen: Any) -> Distribution: ...

    @abstractmethod
    def at(self, point: Any, seen: Any) -> Distribution:
        """The distribution of a row, at one point of the posterior's variables."""

    def proper_reference(self, seen: Any) -> Any:
        """The reference prior, if it is a distribution."""
        return None

    def complete(self, seen: Any) -> bool:
        """False if empty cells were filled in, so that `posterior` is well placed but too sure."""
        return True

    def require_posterior(self, seen: Any) -> None:
        """Refuse rows that are not `complete`, if there is no `incomplete_posterior` for them."""

    def incomplete_posterior(self, posterior: Any, seen: Any) -> Any:
        """The posterior after rows that are not `complete`."""
        return posterior

    def checked_prior(self, prior: Any) -> Any:
        if isinstance(prior, Mapping) and len(prior) == 1:
            ((name, prior),) = prior.items()
            if name not in self.prior_names:
                raise unknown("parameter with a conjugate prior called", name, self.prior_names)
        kind, example = self.prior_kind
        if prior is not None and not isinstance(prior, kind):
            given = prior._kind if isinstance(prior, Distribution) else type(prior).__name__
            raise DataError(
                f"The prior of this lk.{self.name}() must be a {kind.__name__}, "
                f"such as lk.{example}, not a {given}."
            )
        if isinstance(prior, Univariate) and prior._shape:
            raise DataError("A prior's parameters must be plain numbers, not arrays.")
        return prior

    def is_conjugate(self, priors: Mapping[Any, Any]) -> bool:
        """Whether a dict of priors only names the conjugate one."""
        kind = self.prior_kind[0]
        return len(priors) == 1 and all(
            name in self.prior_names and isinstance(prior, kind) for name, prior in priors.items()
        )

    def central_point(self, posterior: Any) -> Any:
        """The posterior's mean, unless that may not exist."""
        return posterior.mean

    def mean_posterior(self, fit: "ExactFit") -> Univariate | None:
        posterior = fit.conjugate_posterior if isinstance(fit, ConjugateFit) else None
        try:
            return self.posterior_of_mean(posterior or self.posterior(None, fit.seen))
        except DataError:  # it is improper
            return None

    def posterior_of_mean(self, posterior: Any) -> Univariate | None:
        """The distribution of a row's mean, for each unit of its trials or exposure."""
        return None

    # For `prior="pooled"`.

    @abstractmethod
    def pooled(self, summaries: Sequence[Any], whole: Any, columns: tuple[str, ...]) -> "Pooled":
        """The groups' posteriors under a prior learnt from them all. `whole` is their merge."""

    @abstractmethod
    def pooled_posterior(self, row: Floats, seen: Any) -> Distribution:
        """The distribution that a row of `Pooled.posteriors` stands for."""

    def summary_to_pool(self, rows: Rows) -> Any:
        """The summary of one group, where there is no `stacking`."""
        return self.summary(rows)

    def raw_parameters(self, seen: Any, columns: tuple[str, ...]) -> dict[str, Any]:
        """Whatever estimates one group's own rows give."""
        try:
            return estimated(self.maximum(seen, columns))
        except DataError:
            return {}

    def fit_of(
        self, seen: Any, columns: tuple[str, ...], method: Method, prior: Any, forgetful: bool
    ) -> "ExactFit":
        if method == "ml":
            return ExactFit(self, columns, seen, forgetful)
        return ConjugateFit(self, columns, seen, forgetful, method, prior)


@saveable
@dataclass(frozen=True)
class ExactFit(Fit):
    """A maximum likelihood fit, all of which follows from its summary."""

    estimator: Exact
    columns: tuple[str, ...]
    seen: Statistics
    forgetful: bool
    _: KW_ONLY
    passes: int = 1
    converged: bool = True

    def __post_init__(self) -> None:
        if not self.seen.weight:
            raise DataError("There are no usable rows: every cell to be fitted is empty.")
        # So that a fit that cannot be made fails now.
        self.__dict__["estimate"] = self.estimator.maximum(self.seen, self.columns)

    @cached_property
    def estimate(self) -> Any:
        """The distribution of a row at the point estimate. A pickle does not hold it."""
        return self.estimator.maximum(self.seen, self.columns)

    @cached_property
    def distribution(self) -> Any:
        return self.estimate

    @cached_property
    def prior(self) -> Any:
        return None

    @property
    def record(self) -> Record:
        notes = self.estimator.notes(self.seen, self.estimate)
        return Record(
            int(self.seen.cells), self.seen.weight, self.passes, self.converged, "", notes
        )

    @cached_property
    def log_likelihood(self) -> float:
        return float(self.estimator.log_likelihood(self.seen, self.estimate))

    @property
    def free_parameters(self) -> int:
        return self.estimator.free_parameters(self.seen)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self.estimator.curvature(self.seen, self.estimate)

    @property
    def labels(self) -> Mapping[int, Any]:
        return dict(enumerate(self.estimator.labels_in(self.seen)))

    def likelihood_surface(self, names: Sequence[str], rows: Block | None) -> Surface | None:
        if isinstance(self.seen, Held) and self.record.rows > MOST_ROWS:
            return None
        total = self.estimator.log_likelihood
        return pointwise(lambda new: total(self.seen, replace(self.estimate, **new)), names)

    def mean_posterior(self) -> Univariate | None:
        return self.estimator.mean_posterior(self)

    def update(self, rows: Rows, forget: float) -> Fit:
        earlier = self.seen if forget == 1 else self.seen.scaled(forget)
        forgetful = self.forgetful or forget < 1
        return self.estimator.extended(earlier, rows, self.method, self.prior, forgetful)

    def without_rows(self) -> Fit:
        return self.estimator.without_rows(self)

    def faded(self, forget: float) -> Fit:
        return self.estimator.fit_of(
            self.seen.scaled(forget), self.columns, self.method, self.prior, True
        )

    def warnings(self, unconverged_by_choice: bool) -> list[str]:
        return [] if self.converged else super().warnings(unconverged_by_choice)

    def merge(self, other: Any) -> Fit:
        if not isinstance(other, ExactFit):
            return other.merge(self)
        if self.prior != other.prior:
            raise DataError(
                f"The models have different priors, {self.prior} and {other.prior}. "
                "A merge counts one prior once, so fit both with the same."
            )
        seen, forgetful = self.seen.merge(other.seen), self.forgetful or other.forgetful
        return self.estimator.fit_of(seen, self.columns, self.method, self.prior, forgetful)

    @property
    def width(self) -> int:
        return len(self.columns)

    def checks(self) -> Verdicts:
        estimator, width = self.estimator, self.width
        return {"columns": estimator.spans(width), "seen": estimator.could_give(self.seen, width)}


@saveable
@dataclass(frozen=True)
class ConjugateFit(ExactFit):
    """A MAP or Bayesian fit. Either has a `conjugate_posterior`."""

    estimator: Conjugate
    method: Method = "bayes"
    prior: Any = None

    def __post_init__(self) -> None:
        if self.method == "bayes":
            self.estimator.require_posterior(self.seen)
        if self.method == "map":
            _ = self.estimate
        elif self.prior is None:  # only then can the posterior be improper
            _ = self.conjugate_posterior

    @cached_property
    def conjugate_posterior(self) -> Any:
        return self.estimator.posterior(self.prior, self.seen)

    @cached_property
    def estimate(self) -> Any:
        return self.estimator.at(
            self.conjugate_posterior.mode if self.method == "map" else self._inside, self.seen
        )

    @cached_property
    def distribution(self) -> Any:
        if self.method == "map":
            return self.estimate
        return self.estimator.predictive(self.conjugate_posterior, self.seen)

    @property
    def parameters(self) -> dict[str, Any]:
        values = estimated(self.estimate)
        if self.method == "map":
            return values
        return {
            name: like(value, self.conjugate_posterior.marginal(name).mean)
            for name, value in values.items()
        }

    @property
    def posterior(self) -> Any:
        return Delta(self.parameters) if self.method == "map" else self._full_posterior

    @cached_property
    def log_evidence(self) -> float | None:
        """Likelihood times prior over posterior, which is the same at every point."""
        prior = self.prior or self.estimator.proper_reference(self.seen)
        if prior is None or self.forgetful or not self.estimator.complete(self.seen):
            return None
        point = self._inside
        likelihood = self.estimator.log_likelihood(self.seen, self.estimator.at(point, self.seen))
        return float(
            likelihood
            + prior.logpdf(_for(prior, self.conjugate_posterior, point))
            - self.conjugate_posterior.logpdf(point)
        )

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return Posterior(estimated(self.estimate), self._marginals, self._draws)

    def prior_and_posterior(self) -> tuple[Any, Any]:
        return self.prior, self.conjugate_posterior

    def at_posterior_draw(self, rng: np.random.Generator) -> Fit:
        if self.method == "map":
            return self
        drawn = ConjugateFit(self.estimator, self.columns, self.seen, True, "bayes", self.prior)
        drawn.__dict__["distribution"] = self._draws(1, rng)[0]
        return drawn

    def checks(self) -> Verdicts:
        self.estimator.checked_prior(self.prior)
        return super().checks()

    @cached_property
    def _full_posterior(self) -> Any:
        estimator, posterior = self.estimator, self.conjugate_posterior
        estimator.require_posterior(self.seen)
        return (
            posterior
            if estimator.complete(self.seen)
            else estimator.incomplete_posterior(posterior, self.seen)
        )

    @property
    def _inside(self) -> Any:
        return self.estimator.central_point(self.conjugate_posterior)

    @property
    def _marginals(self) -> dict[str, Any]:
        return {name: self._full_posterior.marginal(name) for name in estimated(self.estimate)}

    def _draws(self, n: int, rng: np.random.Generator) -> list[Distribution]:
        posterior = self._full_posterior
        if isinstance(posterior, Univariate):  # one draw from each slice is far steadier
            points = posterior.quantile((np.arange(n) + rng.random(n)) / n)
        elif isinstance(points := posterior.sample(n, rng), dict):
            points = [{name: points[name][at] for name in points} for at in range(n)]
        return [self.estimator.at(point, self.seen) for point in points]


def checked(fit: Fit) -> Fit:
    """`fit`, once its prior is known to suit its rows, which updates then need not check."""
    if isinstance(fit, ConjugateFit):
        _ = fit.conjugate_posterior
    return fit


def _for(prior: Any, posterior: Any, point: Any) -> Any:
    """A point of the posterior, by label if the prior has its labels in another order."""
    if isinstance(prior, Dirichlet) and isinstance(prior.counts, Mapping):
        return like(posterior.counts, point)
    return point


def improper(cause: str, example: str) -> DataError:
    return DataError(
        f"Without a prior the posterior is improper, since {cause}. "
        f"Give one, such as prior=lk.{example}."
    )
