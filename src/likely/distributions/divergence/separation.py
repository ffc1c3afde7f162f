"""How far apart two distributions of one kind are, where there is a formula for it."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy

from likely.arrays import Floats
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.empirical.histogram import Histogram, common_masses
from likely.distributions.gaussian.elliptical import Elliptical
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal


class Separation(NamedTuple):
    """The Kullback-Leibler divergence and the Bhattacharyya distance, which both add over parts."""

    divergence: float
    distance: float

    def repeated(self, times: int) -> "Separation":
        return Separation(self.divergence * times, self.distance * times) if times else NONE


NONE, TOTAL = Separation(0.0, 0.0), Separation(math.inf, math.inf)


def by_formula(p: Any, q: Any) -> Separation | None:
    """The separation of two distributions whose variables and labels are in the same order."""
    match p, q:
        case Normal(), Normal():
            return _standardised(np.array([p.std / q.std]), np.array([q.whiten(p.mean)]))
        case Elliptical(), Elliptical() if not _share_a_subspace(p, q):
            return TOTAL
        case MultivariateNormal(), MultivariateNormal():
            axes, ratios, _ = np.linalg.svd(q._spread.whiten(p._spread.root.T).T)
            return _standardised(ratios, q.whiten(p.mean) @ axes)
        case Categorical(), Categorical():
            return _masses(p._values, q._values)
        case ProbabilityTable(), ProbabilityTable():
            return _masses(p.probabilities, q.probabilities)
        case Histogram(), Histogram():
            return _masses(*common_masses(p, q))
        case Multinomial(), Multinomial():
            same = p.trials == q.trials
            return _masses(p._values, q._values).repeated(p.trials) if same else TOTAL
        case (Bernoulli() | Binomial(), Bernoulli() | Binomial()):
            n, m = (one.parameters.get("trials", 1) for one in (p, q))
            if n == m:
                return _masses(np.array([p.p, 1 - p.p]), np.array([q.p, 1 - q.p])).repeated(n)
        case Poisson(), Poisson():
            gap = math.sqrt(p.rate) - math.sqrt(q.rate)
            return Separation(float(_excess(p.rate, q.rate)), gap * gap / 2)
        case (Gamma() | Exponential(), Gamma() | Exponential()):
            return _gammas(*(Gamma(one.parameters.get("shape", 1), one.rate) for one in (p, q)))
        case Dirichlet(), Dirichlet():
            return _dirichlets(p, q)
        case NormalInverseGamma(), NormalInverseGamma():
            return _normal_inverse_gammas(p, q)
        # The same one-to-one map of both changes nothing.
        case LogNormal(), LogNormal():
            return by_formula(Normal(p.log_mean, p.log_std), Normal(q.log_mean, q.log_std))
        case InverseGamma(), InverseGamma():
            return _gammas(Gamma(p.shape, p.scale), Gamma(q.shape, q.scale))
        case Beta(), Beta():
            return _dirichlets(Dirichlet([p.a, p.b]), Dirichlet([q.a, q.b]))
    return None


def _share_a_subspace(p: Elliptical, q: Elliptical) -> bool:
    if p._spread.rank != q._spread.rank or not q._spread.singular:
        return p._spread.rank == q._spread.rank
    directions = p._spread.root.T
    reaches = q._spread.squared_distances(directions, np.zeros_like(directions))
    return bool(np.isfinite(reaches).all()) and math.isfinite(q.mahalanobis(p.mode))


def _standardised(ratios: Floats, shifts: Floats) -> Separation:
    """Of independent normals with these stds and means, from standard ones."""
    divergence = (ratios - 1) * (ratios + 1) - 2 * np.log(ratios) + shifts**2
    widths = np.log1p((ratios - 1) / ratios * (ratios - 1) / 2)
    distance = widths + (shifts / np.hypot(1, ratios)) ** 2 / 2
    return Separation(divergence.sum() / 2, distance.sum() / 2)


def _excess(p: Any, q: Any) -> Any:
    """p log(p / q) - p + q, which is never negative."""
    return scipy.special.rel_entr(p, q) - (p - q)


def _masses(p: Floats, q: Floats) -> Separation:
    overlap, gap = np.sum(np.sqrt(p) * np.sqrt(q)), np.sum((np.sqrt(p) - np.sqrt(q)) ** 2) / 2
    return Separation(_excess(p, q).sum(), -np.log1p(-gap) if gap < 0.5 else -np.log(overlap))


def _in_family(p: Any, q: Any, midway: Any, curvature: Iterable[float]) -> Separation:
    """Of two members of an exponential family, from log densities that keep their digits.

    √(p q) is the Bhattacharyya coefficient times the member `midway` in natural parameters, at
    any point. The divergence is log(p / q) at p's mean, plus the `curvature` of its logarithms.
    """
    x = midway.mean
    distance = midway.logpdf(x) - (p.logpdf(x) + q.logpdf(x)) / 2
    return Separation(p.logpdf(p.mean) - q.logpdf(p.mean) + sum(curvature), distance)


def _log_gap(shape: Any) -> Any:
    """A gamma's mean log, less the log of its mean."""
    return np.where(shape > 1e7, -0.5 / shape, scipy.special.digamma(shape) - np.log(shape))


def _gammas(p: Gamma, q: Gamma) -> Separation:
    midway = Gamma((p.shape + q.shape) / 2, (p.rate + q.rate) / 2)
    return _in_family(p, q, midway, [(p.shape - q.shape) * _log_gap(p.shape)])


def _dirichlets(p: Dirichlet, q: Dirichlet) -> Separation:
    a, b = p._values, q._values
    return _in_family(p, q, Dirichlet((a + b) / 2), (a - b) * (_log_gap(a) - _log_gap(a.sum())))


def _normal_inverse_gammas(p: NormalInverseGamma, q: NormalInverseGamma) -> Separation:
    shift, ratio = p.location - q.location, math.sqrt(q.count / p.count)
    variances = _gammas(Gamma(p.shape, p.scale), Gamma(q.shape, q.scale))
    means = _standardised(np.array([ratio]), np.zeros(1))
    # The shift counts in proportion to 1 / variance, which is gamma distributed under p and midway.
    pull = shift * shift * p.count * q.count / (p.count + q.count) / 2
    distance = (p.shape + q.shape) / 2 * math.log1p(pull / (p.scale + q.scale))
    divergence = q.count * shift * shift * p.shape / p.scale / 2
    return Separation(*np.sum([variances, means, (divergence, distance)], axis=0))
