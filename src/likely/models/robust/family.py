"""The robust family."""

from dataclasses import dataclass

from likely.core.estimator import Estimator, Fit
from likely.core.family import Family
from likely.core.option_limits import require_option
from likely.core.request import ChosenColumns, Request
from likely.data.rows import Rows
from likely.errors import unknown
from likely.models.robust.options import ESTIMATORS, RobustOptions
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class robust(RobustOptions, Family):
    """A `Normal` or `MultivariateNormal` that outliers do not move.

    Args:
        estimator: "mcd" (the reweighted minimum covariance determinant), "huber" or "tukey".
        cutoff: of "huber" (1.5) or "tukey" (4.685), in standard deviations of one column.

    >>> from likely import fit
    >>> fit([9, 10, 10.5, 11, 12, 500], robust()).parameters["mean"]
    10.5
    """

    def __post_init__(self) -> None:
        if self.estimator not in tuple(ESTIMATORS):
            raise unknown("estimator", self.estimator, ESTIMATORS)
        require_option("cutoff", self.cutoff, "estimator", self.estimator, ["huber", "tukey"])
        if self.estimator != "mcd":
            self.__dict__["takes"] = frozenset({"max_iterations", "tolerance"})

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        return self

    def fit(self, rows: Rows, request: Request) -> Fit:
        from likely.models.robust.estimators import fit_robust

        return fit_robust(self, rows, request)
