"""The hurdle family."""

from dataclasses import dataclass, replace
from typing import Any

from likely.core.estimator import Estimator
from likely.core.family import Family, checked_family
from likely.core.link import Link
from likely.core.request import ChosenColumns, Request
from likely.errors import DataError
from likely.models.hurdle.fit import PoissonRate, ZerosAndRest, split_prior
from likely.models.scalar.binomial import bernoulli
from likely.models.scalar.family import NumberFamily
from likely.models.scalar.poisson import poisson
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class hurdle(Family):
    """A `Hurdle`, for costs or counts that are often exactly 0.

    The parameters are `zero`, which is the chance of that, and those of the rest.

    Args:
        family: of the values above 0, such as `lk.gamma()` or `lk.poisson()`.

    >>> from likely import exponential, fit
    >>> fit([0, 0, 0, 1, 3], hurdle(exponential())).parameters
    {'zero': 0.6, 'rate': 0.5}
    """

    family: Family

    def __post_init__(self) -> None:
        rest = checked_family(self.family)
        positive = isinstance(rest, NumberFamily) and (rest.whole or rest.lowest >= 0)
        if not (positive or isinstance(rest, poisson)):
            raise DataError(
                "lk.hurdle() needs a family of positive values, such as lk.gamma(), "
                f"lk.lognormal() or lk.poisson(), not lk.{rest}."
            )

    @property
    def side(self) -> dict[str, Any]:
        return self.family.side

    def with_side(self, **side: Any) -> Family:
        return replace(self, family=self.family.with_side(**side))

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        columns.require_one(self.name)
        rest: Any = self.family
        if request.component or request.method == "bhattacharyya":
            raise DataError(
                "lk.hurdle() is fitted by its likelihood, alone or as the family of a regression."
            )
        if isinstance(rest, poisson):
            if rest.per_row:
                raise DataError("With a hurdle, an exposure is for lk.regression(..., family=).")
            rest = PoissonRate()
        zero, other = (request._replace(prior=own) for own in split_prior(request.prior))
        return ZerosAndRest(bernoulli().bind(columns, zero), rest.bind(columns, other), rest.whole)

    def __repr__(self) -> str:
        return f"hurdle({self.family!r})"

    @property
    def link(self) -> Link:
        from likely.models.hurdle.link import HurdleLink

        rest = self.family
        counts = rest.whole if isinstance(rest, NumberFamily) else True
        return HurdleLink(bernoulli().link, rest.link, counts)
