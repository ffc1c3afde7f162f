"""The standard errors of a fitted multivariate Student t."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.uncertainty import Curvature, Intervals, normal_reach
from likely.distributions.base import Distribution
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.errors import DataError
from likely.models.normal.errors import NormalErrors

_MOST_DF = 1e3


@dataclass(frozen=True)
class StudentErrors(Curvature):
    """From the expected information of complete rows. A move is in log df, location and scale."""

    at: MultivariateStudentT
    weight: float
    free_df: bool

    def standard_errors(self) -> dict[str, Any]:
        errors, width = np.hypot.reduce(self.directions(), axis=0), self.at.dimension
        return {
            "df": float(self.at.df * errors[0]) if self.free_df else 0.0,
            "location": errors[1 : 1 + width],
            "scale": errors[1 + width :].reshape(width, width),
        }

    def intervals(self, level: float) -> Intervals:
        at, errors, reach = self.at, self.standard_errors(), normal_reach(level)
        ends = []
        for sign in (-reach, reach):
            scale = at.scale + sign * errors["scale"]
            relative = errors["scale"].diagonal() / at.scale.diagonal()
            np.fill_diagonal(scale, at.scale.diagonal() * np.exp(sign * relative))
            df = at.df * float(np.exp(min(sign * errors["df"] / at.df, 700)))
            ends.append((df, at.location + sign * errors["location"], scale))
        return dict(zip(errors, zip(*ends, strict=True), strict=True))

    def covariance(self) -> Floats:
        directions = self.directions()
        if self.free_df:
            directions[:, 0] *= self.at.df
        return directions.T @ directions

    def directions(self) -> Floats:
        """A normal's, wider, but for the scale's overall size, which trades against df."""
        df, width = min(self.at.df, 1e12), self.at.dimension
        if self.free_df and df > _MOST_DF:
            raise DataError(
                "The tails are no heavier than a normal's, so df has no standard error. "
                "Fix df, or fit lk.normal()."
            )
        total, kept = df + width, (df + width) / (df + width + 2)
        normal = self._normal.directions() / kept**0.5
        size = np.r_[np.zeros(width), self.at.scale.ravel()]
        precision = np.r_[np.zeros(width), np.linalg.inv(self.at.scale).ravel()]
        normal -= np.outer(normal @ precision / width, size)
        trigammas = scipy.special.zeta(2, np.array([df, total]) / 2)
        of_df = (trigammas[0] - trigammas[1]) / 4 - width * (total + 4) / (
            2 * df * total * (total + 2)
        )
        both = -df * width / total / (total + 2)
        information = np.array([[width * df / 2 / (total + 2), both], [both, df * df * of_df]])
        count = 1 + self.free_df
        moves = np.linalg.inv(np.linalg.cholesky(self.weight * information[:count, :count]))
        axes = np.array([np.r_[0, size], np.r_[1, 0 * size]])
        return np.vstack([np.pad(normal, ((0, 0), (1, 0))), moves @ axes[:count]])

    def moved(self, move: Floats) -> Distribution:
        normal: Any = self._normal.moved(move[1:])
        df = self.at.df * np.exp(move[0])
        return MultivariateStudentT(df, normal.mean, normal.covariance, self.at.names)

    @cached_property
    def _normal(self) -> NormalErrors:
        return NormalErrors(MultivariateNormal(self.at.location, self.at.scale), self.weight, {})
