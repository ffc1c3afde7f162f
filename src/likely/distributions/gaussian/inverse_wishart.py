"""The conjugate priors of a covariance matrix, alone and with a mean."""

import math
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.base import Distribution
from likely.distributions.gaussian.covariance import Covariance, covariance_of
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.joint import checked_names
from likely.distributions.numerics.pointwise import plain, points
from likely.distributions.parameters import FINITE, POSITIVE, Real, check_single, checked_list
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.student_t import StudentT
from likely.errors import DataError, unknown
from likely.registry import saveable

_LATTICE = 17_711, 10_946  # Fibonacci numbers, which spread points evenly over a square


@saveable
class InverseWishart(Distribution):
    """Covariance matrices Σ: density ∝ det(Σ)^-((df + dimension + 1) / 2) exp(-tr(scale Σ⁻¹) / 2).

    >>> InverseWishart(5, [[4, 2], [2, 6]]).mean
    array([[2., 1.],
           [1., 3.]])
    """

    df: float
    _spread: Covariance
    _expectation_draws = 20_000

    def __init__(self, df: float, scale: Any) -> None:
        size = len(scale) if isinstance(scale, Sized) else 1
        self.__dict__.update(df=df, _spread=covariance_of(scale, size, "scale"))
        check_single(self, df=POSITIVE)
        if self._spread.singular:
            raise DataError(f"The scale must have rank {size}, but has rank {self._spread.rank}.")
        if self.df <= size - 1:
            raise DataError(f"df must be above {size - 1} for {size} variables, not {self.df:g}.")

    @property
    def parameters(self) -> dict[str, Any]:
        return {"df": self.df, "scale": self.scale}

    @property
    def scale(self) -> Floats:
        return self._spread.matrix

    @property
    def dimension(self) -> int:
        return len(self._spread.variances)

    @property
    def mean(self) -> Floats:
        room = self.df - self.dimension - 1
        return self.scale / room if room > 0 else np.full(self.scale.shape, np.inf)

    @property
    def mode(self) -> Floats:
        return self.scale / (self.df + self.dimension + 1)

    @property
    def std(self) -> Floats:
        """Of each entry."""
        n = self.df - self.dimension
        if n <= 3:
            return np.full(self.scale.shape, np.inf)
        spread = np.hypot(math.sqrt(n + 1) * self.scale, math.sqrt(n - 1) * self._bounds)
        return spread / (n - 1) / math.sqrt(n * (n - 3))

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Equal-tailed intervals of each entry: exact on the diagonal, and within 0.001 off it."""
        # With correlation r in the scale, an entry is g (r + t √(1 - r²)) times its bound.
        df = self.df - self.dimension + 2
        g, t = InverseGamma((df - 1) / 2, 0.5), StudentT(df, 0, df**-0.5)
        ends = np.multiply.outer(g.interval(level), self.scale)
        count, stride = _LATTICE
        evenly = (np.arange(count) + 0.5) / count
        gs, ts = g.quantile(evenly), t.quantile(evenly)[np.arange(count) * stride % count]
        tails, bounds = [(1 - level) / 2, (1 + level) / 2], self._bounds
        for a, b in zip(*np.triu_indices(self.dimension, 1), strict=True):
            r = self.scale[a, b] / bounds[a, b]
            entries = gs * (r + ts * math.sqrt(1 - r * r))
            ends[:, a, b] = ends[:, b, a] = bounds[a, b] * np.quantile(entries, tails)
        return ends[0], ends[1]

    def entropy(self) -> float:
        power = (self.df + self.dimension + 1) / 2
        return power * self._mean_log_determinant + self.df * self.dimension / 2 - self._log_factor

    def logpdf(self, x: Any) -> Real:
        whitener, log_determinant = self._factors(x)
        trace = np.square(whitener @ self._spread.root).sum(axis=(-2, -1))
        fall = ((self.df + self.dimension + 1) * log_determinant + trace) / 2
        return plain(self._log_factor - fall)

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        roots = self._roots(n, rng)
        return roots @ roots.mT

    def _roots(self, n: int, rng: np.random.Generator) -> Floats:
        """Square roots of draws, by Bartlett's decomposition."""
        size, at = self.dimension, np.arange(self.dimension)
        lower = np.tril(rng.standard_normal((n, size, size)))
        lower[:, at, at] = np.sqrt(np.maximum(rng.chisquare(self.df - at, (n, size)), 1e-200))
        return self._spread.root @ np.linalg.inv(lower.mT)

    def _factors(self, x: Any) -> tuple[Floats, Floats]:
        """Each matrix's whitener and log determinant, which is infinite if it is no covariance."""
        x = points(x)
        if x.shape[-2:] != self.scale.shape:
            raise DataError(f"Each matrix must have shape {self.scale.shape}, not {x.shape[-2:]}.")
        if not np.isfinite(x).all():
            raise DataError("Each entry of a covariance must be a finite number.")
        standard, scales = x / self._bounds, np.sqrt(self._spread.variances)
        values, vectors = np.linalg.eigh(standard)
        lopsided = abs(standard - standard.mT).max(axis=(-2, -1)) > 1e-7 * values[..., -1]
        valid = (values[..., 0] > 0) & ~lopsided
        values = np.where(valid[..., None], values, 1.0)
        log_determinant = np.log(values).sum(axis=-1) + 2 * np.log(scales).sum()
        whitener = vectors.mT / np.sqrt(values)[..., None] / scales
        return whitener, np.where(valid, log_determinant, np.inf)

    @property
    def _bounds(self) -> Floats:
        return np.outer(np.sqrt(self._spread.variances), np.sqrt(self._spread.variances))

    @property
    def _log_half_scale(self) -> float:
        return self._spread.log_determinant - self.dimension * math.log(2)

    @property
    def _log_factor(self) -> float:
        """The log of the constant that makes the density integrate to 1."""
        log_gamma = scipy.special.multigammaln(self.df / 2, self.dimension)
        return float(self.df / 2 * self._log_half_scale - log_gamma)

    @property
    def _mean_log_determinant(self) -> float:
        digammas = scipy.special.digamma((self.df - np.arange(self.dimension)) / 2)
        return float(self._log_half_scale - digammas.sum())


@saveable
class NormalInverseWishart(Distribution):
    """A multivariate normal's conjugate prior. Points are dicts of "mean" and "covariance".

    covariance ~ InverseWishart(df, scale), and mean ~ Normal(location, covariance / count).

    >>> NormalInverseWishart([0, 0], 2, 5, [[8, 0], [0, 32]]).marginal("mean").marginal(1)
    StudentT(df=4, location=0, scale=2)
    """

    location: Floats
    count: float
    df: float
    names: tuple[str, ...] | None
    _wishart: InverseWishart
    _expectation_draws = InverseWishart._expectation_draws

    def __init__(
        self, location: Any, count: float, df: float, scale: Any, names: Sequence[str] | None = None
    ) -> None:
        location, wishart = (
            checked_list("The location", location, FINITE),
            InverseWishart(df, scale),
        )
        if wishart.dimension != (size := len(location)):
            raise DataError(f"The scale must have shape {(size, size)}, not {wishart.scale.shape}.")
        names = checked_names(names, size)
        self.__dict__.update(location=location, count=count, df=wishart.df, names=names)
        self.__dict__["_wishart"] = wishart
        check_single(self, count=POSITIVE)

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("location", "count", "df", "scale", "names")}

    @property
    def scale(self) -> Floats:
        return self._wishart.scale

    @property
    def dimension(self) -> int:
        return len(self.location)

    @property
    def mean(self) -> dict[str, Floats]:
        return {key: self.marginal(key).mean for key in ("mean", "covariance")}

    @property
    def mode(self) -> dict[str, Floats]:
        """The joint peak."""
        return {"mean": self.location, "covariance": self.scale / (self.df + self.dimension + 2)}

    @property
    def _pieces(self) -> Sequence[Any]:
        return "mean", "covariance"

    def marginal(self, name: str) -> Any:
        """The distribution of the "mean" or of the "covariance"."""
        if name == "covariance":
            return self._wishart
        if name != "mean":
            raise unknown("parameter", name, ["mean", "covariance"])
        df = self.df - self.dimension + 1
        return MultivariateStudentT(df, self.location, self.scale / self.count / df, self.names)

    def entropy(self) -> float:
        of_mean = self.dimension * math.log(math.tau * math.e / self.count)
        return self._wishart.entropy() + (of_mean + self._wishart._mean_log_determinant) / 2

    def logpdf(self, x: Any) -> Real:
        if not isinstance(x, Mapping) or not {"mean", "covariance"} <= set(x):
            raise DataError("A point must be a dict with the keys 'mean' and 'covariance'.")
        mean = points(x["mean"])
        if mean.shape[-1:] != self.location.shape:
            raise DataError(f"Each mean must have {self.dimension} values, not shape {mean.shape}.")
        whitener, log_determinant = self._wishart._factors(x["covariance"])
        squared = np.square(whitener @ (mean - self.location)[..., None]).sum(axis=(-2, -1))
        width = self.dimension * math.log(math.tau / self.count) + log_determinant
        return plain(self._wishart.logpdf(x["covariance"]) - (self.count * squared + width) / 2)

    def _draw(self, n: int, rng: np.random.Generator) -> dict[str, Floats]:
        roots = self._wishart._roots(n, rng)
        steps = rng.normal(0, self.count**-0.5, (n, self.dimension, 1))
        return {"mean": self.location + (roots @ steps)[..., 0], "covariance": roots @ roots.mT}
