"""The normal distribution of a factor model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likely.arrays import Floats
from likely.distributions.gaussian.low_rank import LowRank
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.parameters import FINITE, NOT_NEGATIVE, checked
from likely.errors import DataError
from likely.registry import saveable


@saveable
class LowRankNormal(MultivariateNormal):
    """The Gaussian of `mean + loadings @ factors + residuals`, for standard normal factors.

    `loadings` is (variables, rank), and each variable's residual has a variance of its own.
    Densities, conditioning and draws never form the covariance, so there may be very many.

    >>> pair = LowRankNormal([0, 0], [[2], [1]], [1, 1], names=["x", "y"])
    >>> pair.condition({"x": 5}).marginal("y")
    Normal(mean=2, std=1.095445115)
    """

    _spread: LowRank

    def __init__(
        self, mean: Any, loadings: Any, residual_variances: Any, names: Sequence[str] | None = None
    ) -> None:
        loadings = np.array(checked("Each loading", loadings, FINITE))
        residuals = np.array(checked("Each residual variance", residual_variances, NOT_NEGATIVE))
        if loadings.ndim != 2 or not np.shape(mean) == loadings.shape[:1] == residuals.shape:
            raise DataError(
                "Each variable needs a mean, a row of loadings and a residual variance, but their "
                f"shapes are {np.shape(mean)}, {loadings.shape} and {residuals.shape}."
            )
        if loadings[residuals == 0].any():
            raise DataError(
                "A variable with loadings needs a residual variance above 0. For one without, use "
                "MultivariateNormal(mean, covariance)."
            )
        self._set("mean", mean, "covariance", LowRank(loadings, residuals), names)

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "mean": self._centre,
            "loadings": self.loadings,
            "residual_variances": self.residual_variances,
            "names": self.names,
        }

    _arguments = parameters

    @property
    def loadings(self) -> Floats:
        return self._spread.loadings

    @property
    def residual_variances(self) -> Floats:
        return self._spread.residuals
