"""How sure a regression is of its coefficients and its scale."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.core.uncertainty import Curvature, Intervals, Posterior, normal_reach
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.scalar.student_t import StudentT
from likely.inference.transforms import INVERSE
from likely.models.regression.line import Line
from likely.registry import saveable


@saveable
class Errors(NamedTuple):
    """Independent moves of one standard error each, in rows.

    Attributes:
        moves: of the coefficients, as the line holds them.
        noise: of the log of the scale, and then of the coordinate of df if there is one.
        df: the degrees of freedom of a coefficient's interval.
    """

    moves: Floats
    noise: Floats
    df: float

    @property
    def scale_df(self) -> float:
        """How many squared normal residuals would give the scale as precisely."""
        return 0.5 / max(float(np.sum(self.noise[:, 0] ** 2)), 1e-100)


@dataclass(frozen=True)
class LineErrors(Curvature):
    """Student intervals for coefficients, and chi-square ones for the scale."""

    line: Line
    errors: Errors

    @property
    def residual_df(self) -> float | None:
        return self.errors.df if self.errors.df < math.inf else None

    def directions(self) -> Floats:
        return scipy.linalg.block_diag(self.errors.moves, self.errors.noise)

    def moved(self, move: Floats) -> Line:
        line, count = self.line, len(self.line.coefficients)
        return replace(
            line,
            coefficients=line.coefficients + move[:count],
            scale=line.scale * math.exp(move[count]),
            df=self._df_moved(move[-1]),
        )

    def standard_errors(self) -> dict[str, Any]:
        errors = np.hypot.reduce(self._root, axis=0, initial=0).tolist()
        return dict(zip(self.line.parameters, errors, strict=True))

    def covariance(self) -> Floats:
        root = self._root
        known = np.where(np.isinf(root), 0, root)
        return known.T @ known + np.diag(np.where(np.isinf(root).any(axis=0), np.inf, 0))

    def intervals(self, level: float) -> Intervals:
        line, tail, scale_df = self.line, (1 - level) / 2, self.errors.scale_df
        reach, errors = StudentT(self.errors.df).isf(tail), self.standard_errors()
        ends = {
            n: (v - reach * errors[n], v + reach * errors[n]) for n, v in line.parameters.items()
        }
        squares = scipy.special.chdtri(scale_df, [tail, 1 - tail])
        with np.errstate(divide="ignore"):
            ends["scale"] = tuple((line.scale * np.sqrt(scale_df / squares)).tolist())
        if line.df is not None:
            move = normal_reach(level) * math.hypot(*self.errors.noise[:, 1])
            ends["df"] = self._df_moved(move), self._df_moved(-move)
        return ends

    def interval_of(self, function: Any, level: float) -> tuple[Any, Any]:
        reach = StudentT(self.errors.df).isf((1 - level) / 2) / normal_reach(level)
        wider = replace(self, errors=self.errors._replace(moves=self.errors.moves * reach))
        return Curvature.interval_of(wider, function, level)

    def _df_moved(self, move: float) -> Any:
        df = self.line.df
        return INVERSE.to_parameter(INVERSE.to_coordinate(df) + move) if df and move else df

    @property
    def _root(self) -> Floats:
        """`directions`, in the parameters themselves."""
        line, noise = self.line, self.errors.noise
        slopes = [line.scale, *([INVERSE.slope(INVERSE.to_coordinate(line.df))] if line.df else [])]
        noise = noise * np.where(noise == 0, 0, slopes)
        return scipy.linalg.block_diag(line.from_zero(self.errors.moves), noise)


@dataclass(frozen=True)
class LinePosterior(Posterior):
    """The coefficients are jointly Student t, and uncorrelated with the scale."""

    coefficients: MultivariateStudentT

    def covariance(self) -> Floats:
        scale = self.marginals["scale"]
        return scipy.linalg.block_diag(self.coefficients.covariance, scale.variance)
