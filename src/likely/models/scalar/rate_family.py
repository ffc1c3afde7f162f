"""The families of rates and proportions, each of which is its own estimator for a plain fit."""

from typing import TYPE_CHECKING

from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.request import ChosenColumns, Method, Request
from likely.data.rows import Rows
from likely.inference.em.components import Components
from likely.models.scalar.rates import Rates

if TYPE_CHECKING:
    from likely.data.survey import Survey


class RateFamily(Rates, Family):
    """Gives `Rates` any priors, the least distance, and mixtures."""

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if self.per_row or not request.component:  # a component's columns are independent
            columns.require_one(self.name)
        if request.method == "bhattacharyya" and not self.per_row:
            from likely.models.scalar.minimum_distance import MinimumDistance

            return MinimumDistance(self)
        if request.has_named_priors and not self.is_conjugate(request.prior):
            from likely.models.scalar.priors import RatePriors

            return RatePriors(self)
        return self

    def components(self, found: "Survey", rows: Rows, method: Method, shared: bool) -> Components:
        from likely.models.scalar.rate_components import RateComponents

        return RateComponents.of(self, found, rows)
