"""The standard errors of a robust normal, from its influence function where the rows are normal."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.uncertainty import DeltaMethod, Uncertainty
from likely.distributions.scalar.normal import Normal
from likely.inference.transforms import IDENTITY, LOG
from likely.models.normal.errors import NormalErrors
from likely.models.robust.options import RobustOptions


class Inflation(NamedTuple):
    """Variances over those of maximum likelihood: of the mean, and the covariance's two parts."""

    mean: float = 1.0
    shape: float = 1.0
    size: float = 1.0


def robust_errors(options: RobustOptions, at: Any, weight: float) -> Uncertainty:
    if isinstance(at, Normal):
        more = _inflation(options, 1)
        information = weight * np.diag([at.std**-2 / more.mean, 2 / more.size])
        return DeltaMethod(at.parameters, {"mean": IDENTITY, "std": LOG}, information, Normal)
    return _Inflated(at, weight, {}, more=_inflation(options, at.dimension))


def _inflation(options: RobustOptions, width: int) -> Inflation:
    """Each influence is a function of a row's squared distance, times the row or its products."""
    loss, radii = options.loss_and_radii(width)
    squares = np.linspace(1e-9, math.sqrt(width) + 9, 40_000) ** 2
    masses = scipy.special.softmax((width - 1) / 2 * np.log(squares) - squares / 2)
    fourths = squares**2 / (width * (width + 2))

    def response(influences: Floats) -> Floats:
        """How far each estimate moves with the distribution. A consistent one moves by 1."""
        return (influences * [squares / width, fourths, (squares - width) / 2] @ masses)[:, None]

    weights = loss.weight(np.sqrt(squares) / radii[-1])
    size_weights = np.ones(len(squares)) if options.estimator == "huber" else weights
    scatter = weights**2 if options.estimator == "huber" else weights
    kept, spread = size_weights @ masses, (scatter * squares) @ masses
    size = scatter * squares / spread - size_weights / kept
    direct = np.array([weights / kept, scatter * width / spread, size])
    if options.estimator == "mcd":  # the rest of the response comes through the raw estimate
        beyond = squares - scipy.special.chdtri(width, 0.5)
        raw = (beyond < 0) * np.array([beyond**0, beyond**0, beyond])
        raw[2] -= raw[2] @ masses
        influences = direct + (1 - response(direct)) * raw / response(raw)
    else:
        influences = direct / response(direct)
    return Inflation(*influences**2 * [squares / width, fourths, squares**0 * width / 2] @ masses)


@dataclass(frozen=True)
class _Inflated(NormalErrors):
    more: Inflation = Inflation()  # noqa: RUF009

    def standard_errors(self) -> dict[str, Any]:
        plain, (mean, shape, size) = super().standard_errors(), self.more
        along = 2 * self._correlations**2 / (1 + self._correlations**2) / self.at.dimension
        return {
            "mean": plain["mean"] * math.sqrt(mean),
            "covariance": plain["covariance"] * np.sqrt(shape + (size - shape) * along),
        }

    @cached_property
    def _standard_directions(self) -> Floats:
        width, (mean, shape, size) = self.at.dimension, np.sqrt(self.more)
        plain = NormalErrors(self.at, self.weight, {})._standard_directions
        swelling = plain[:, width:] @ np.linalg.inv(self._correlations).ravel() / width
        along = np.outer(swelling, self._correlations)
        spreads = shape * (plain[:, width:] - along) + size * along
        return np.hstack([mean * plain[:, :width], spreads])
