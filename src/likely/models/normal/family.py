"""The normal family, which hands its work to the form that suits the columns."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.link import Link
from likely.core.request import ChosenColumns, Request
from likely.errors import DataError, unknown
from likely.models.normal.univariate import FIXED_FOR_ONE_COLUMN, NormalNumber
from likely.registry import saveable

if TYPE_CHECKING:
    from likely.models.normal.diagonal import NormalColumns
    from likely.models.normal.full import NormalVector

_COVARIANCES = ("full", "diagonal", "isotropic", "low_rank")


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class normal(Family):
    """A `Normal` for one column, or a `MultivariateNormal` for several.

    Args:
        covariance: "full", "diagonal" (independent columns), "isotropic" (one variance too), or
            "low_rank": a `LowRankNormal` of a few factors, for many columns.
        unbiased: divide the scatter by the total weight less 1, and not by the total weight.
        mean: fixes the mean of one column.
        std: fixes its standard deviation.
        rank: the number of factors of "low_rank", or "auto" to let the data choose.

    >>> from likely import fit
    >>> fit([1, 3, 5], normal(unbiased=True)).distribution
    Normal(mean=3, std=2)
    """

    covariance: str = "full"
    unbiased: bool = False
    mean: float | None = None
    std: float | None = None
    rank: Any = "auto"

    ranked_as = "density"

    def __post_init__(self) -> None:
        if self.covariance not in _COVARIANCES:
            raise unknown("covariance", self.covariance, _COVARIANCES)
        if not (isinstance(self.rank, str) and self.rank == "auto"):
            if (
                isinstance(self.rank, bool)
                or not isinstance(self.rank, Integral)
                or int(self.rank) < 0
            ):
                raise DataError(f"rank must be 'auto' or a whole number, not {self.rank!r}.")
            if self.covariance != "low_rank":
                raise DataError(f"rank is for covariance='low_rank', not {self.covariance!r}.")
            self.__dict__["rank"] = int(self.rank)
        if self.unbiased and self.covariance == "low_rank":
            raise DataError("A low-rank normal has no unbiased form. Leave out unbiased=True.")
        self.__dict__["_number"] = NormalNumber(self.mean, self.std, self.unbiased)

    def for_bare_column(self, column: ChosenColumns, request: Request) -> Estimator | None:
        return self.__dict__["_number"]

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        if self.unbiased and request.component:
            raise DataError("unbiased=True is for one normal. A mixture has no unbiased form.")
        if self.unbiased and request.method != "ml":
            raise DataError("unbiased=True is for method='ml'.")
        number: NormalNumber = self.__dict__["_number"]
        if len(columns.names) > 1 and number.fixed:
            raise DataError(FIXED_FOR_ONE_COLUMN)
        if self.covariance == "low_rank" and len(columns.names) > 1:
            from likely.models.normal.low_rank import NormalLowRank

            if request.noisy:
                raise DataError(
                    "A low-rank normal takes no noise=: its residuals stand for the errors. Leave "
                    "that out, or fit a full or diagonal covariance."
                )
            return NormalLowRank(self.rank)
        if request.noisy and request.method != "bhattacharyya":
            return self._noisy(columns, request)
        if len(columns.names) == 1 and (number.fixed or not request.component):
            return number.bind(columns, request)
        vector = self._vector(columns)
        if request.has_named_priors:
            from likely.models.normal.priors import VectorPriors

            return VectorPriors(vector)
        return vector

    @property
    def link(self) -> Link:
        return self.__dict__["_number"].link

    def _noisy(self, columns: ChosenColumns, request: Request) -> Estimator:
        number: NormalNumber = self.__dict__["_number"]
        if request.method != "ml" or request.prior is not None:
            from likely.models.normal.priors import NoisyPriors, VectorPriors

            if len(columns.names) == 1:
                return NoisyPriors(number.with_any_priors())
            return NoisyPriors(VectorPriors(self._vector(columns)))
        if number.fixed:
            raise DataError("noise= is for normal components with no fixed mean= or std=.")
        from likely.models.normal.one_component import NoisyNormal

        return self._vector(columns) if request.component else NoisyNormal(self._vector(columns))

    def _vector(self, columns: ChosenColumns) -> "NormalVector | NormalColumns":
        if self.covariance == "full":
            from likely.models.normal.full import NormalVector

            return NormalVector(columns.own_names, self.unbiased)
        from likely.models.normal.diagonal import NormalColumns

        return NormalColumns(columns.own_names, self.covariance == "isotropic", self.unbiased)
