"""The families of rates and shares, each of which is its own estimator for a plain fit."""

from typing import TYPE_CHECKING

from likely.data.rows import Rows
from likely.families.base import Family
from likely.families.estimator import Estimator
from likely.families.rates import Rates
from likely.families.request import ChosenColumns, Method, Request
from likely.inference.components import Components

if TYPE_CHECKING:
    from likely.data.survey import Survey


class RateFamily(Rates, Family):
    """Gives `Rates` any priors, the least distance, and mixtures."""

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if self.per_row or not request.component:  # a component's columns are independent
            columns.require_one(self.name)
        if request.method == "bhattacharyya" and not self.per_row:
            from likely.families.empirical.closest import Closest

            return Closest(self)
        if request.has_named_priors and not self.is_conjugate(request.prior):
            from likely.families.general.parametric import RatePriors

            return RatePriors(self)
        return self

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        from likely.families.mixtures.rates import RateComponents

        return RateComponents.of(self, found, rows)
