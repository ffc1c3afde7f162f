"""The families of one column of numbers, each of which is its own estimator for a plain fit."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Estimator, Fit
from likely.core.exact import Conjugate, ExactFit
from likely.core.family import Family
from likely.core.link import Link
from likely.core.request import SEARCH_OPTIONS, ChosenColumns, Method, Request
from likely.data.block import Block
from likely.data.rows import Rows
from likely.data.short import ShortColumn
from likely.distributions.univariate import Univariate
from likely.errors import DataError
from likely.inference.em.components import Components
from likely.inference.optimisation.newton import Derivatives, newton_step
from likely.models.scalar.estimator import ExactOneNumber, OneNumber
from likely.models.scalar.newton_fit import as_quadratic, fit_by_newton

if TYPE_CHECKING:
    from likely.data.survey import Survey
    from likely.models.scalar.priors import NumberPriors

_LINKED = "location", "mean", "scale", "rate"


class NumberFamily(OneNumber, Family):
    """Gives a `OneNumber` any priors, the least distance, and mixtures."""

    ranked_as = "density"

    def for_bare_column(self, column: ChosenColumns, request: Request) -> Estimator | None:
        return None if self.side else self.bind(column, request)

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        columns.require_one(self.name)
        if request.method == "bhattacharyya":
            from likely.models.scalar.minimum_distance import MinimumDistance

            return MinimumDistance(self)
        if not request.has_named_priors:
            return self
        if isinstance(self, Conjugate) and self.is_conjugate(request.prior):
            return self
        return self.with_any_priors()

    @property
    def link(self) -> Link:
        """The predictors decide its location, or else its mean, scale, rate or first parameter."""
        from likely.models.scalar.links import ParameterLink

        if self.sharp_ends or not self.smooth:
            return super().link
        usual = [name for name in _LINKED if name in self.transforms]
        return ParameterLink(self, (usual or list(self.transforms))[0])

    def with_any_priors(self) -> "NumberPriors":
        from likely.models.scalar.priors import NumberPriors

        return NumberPriors(self)

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        from likely.models.scalar.components import NumberComponents

        return NumberComponents.of(self, found, rows)


class ExactNumber(NumberFamily, ExactOneNumber):
    """A family with sufficient statistics. Censored rows have none, and take Newton's method."""

    def fit(self, rows: Rows, request: Request) -> Fit:
        if type(rows) is ShortColumn and request.method == "ml":  # too short for a fold to pay
            return ExactFit(self, rows.names, self.summarise(rows.block), False)
        if not rows.censored or self.sums_censored(rows):
            return super().fit(rows, request)
        if request.prior is not None:  # it is conjugate for exact rows, but not for these
            general = self.with_any_priors()
            return general.fit(rows, request._replace(prior=general.named(request.prior)))
        if request.method != "ml":
            raise DataError(
                f"For these censored rows, lk.{self.name}() has no reference prior. Give a prior."
            )
        return fit_by_newton(self, rows, request)

    def extended(
        self, earlier: Any, rows: Rows, method: Method, prior: Any, forgetful: bool
    ) -> Fit:
        if not rows.censored or self.sums_censored(rows):
            return super().extended(earlier, rows, method, prior, forgetful)
        fit = self.fit_of(earlier, rows.names, method, prior, forgetful)
        return as_quadratic(fit).update(rows, 1)

    def sums_censored(self, rows: Rows) -> bool:
        """Whether the summary can take these censored rows."""
        return False


class Iterated(NumberFamily):
    """A family whose summary is the log-likelihood's `Derivatives` at the current parameters."""

    takes, iterated = SEARCH_OPTIONS | {"censored"}, True

    @abstractmethod
    def summarise_at(self, block: Block, current: Any) -> Derivatives: ...

    def fit(self, rows: Rows, request: Request) -> Fit:
        return fit_by_newton(self, rows, request)

    def m_step(self, seen: Derivatives, current: Univariate) -> tuple[Floats, Floats]:
        return newton_step(seen, self.coordinates(current) - self.least), seen.gradient

    def row_information(self, at: Univariate, typical: Block) -> Floats:
        return abs(self.summarise_at(typical, at).hessian.diagonal()) / len(typical)

    def derivatives(
        self, sums: list[float], value: float, gradient: Any, hessian: Any
    ) -> Derivatives:
        """From a kernel's rows and weight, and derivatives in all the coordinates."""
        free = self.of_free(np.array(gradient)), self.of_free(np.array(hessian))
        return Derivatives(sums[1], sums[0], value, *free)
